"""How the report was made, and what it could not judge."""

from collections.abc import Iterator

import polars as pl

from polars_roc._inference.inference import MIN_UNITS
from polars_roc.report import missing
from polars_roc.report.evaluation import Evaluation, over_time
from polars_roc.report.findings import LEAST_GAP, LEAST_RATIO, Finding, Section
from polars_roc.report.words import counted, listing, percent


def section(evaluation: Evaluation) -> Section:
    parts = _rows, _missing, _unjudged, _threshold, _not_probabilities, _alarms
    section = Section(
        "method", "How this was made", [text for part in parts for text in part(evaluation)]
    )
    section.findings += [
        Finding(
            f"{model} has only two values, as hard predictions do. Its scores would give a higher "
            "AUC and a choice of thresholds, if it has any."
        )
        for model in evaluation.request.models
        if evaluation.is_hard(model)
    ]
    section.findings += missing.findings(evaluation)
    return section


def scope(evaluation: Evaluation) -> str:
    """Return the line under the title: the number of rows and positives, and the keys."""
    row, keys = evaluation.overall("summary", evaluation.lead), evaluation.request.keys.values()
    rows = f"{counted(row['n_pos'] + row['n_neg'], 'row')}, {row['n_pos']:,} of them positive"
    return rows + (f", by {', '.join(keys)}." if keys else ".")


def _rows(evaluation: Evaluation) -> Iterator[str]:
    request, inputs = evaluation.request, evaluation.request.inputs
    if inputs.is_tallied:
        yield (
            "It rests on tallies, so rates are within their tolerance of those of the rows, and "
            "models cannot be paired."
        )
    if counts := [column.name for column in (inputs.trials, inputs.count) if column]:
        yield f"Each row stands for as many as {' times '.join(counts)} says."
    if inputs.is_weighted:
        by = f" by {inputs.weight.name}" if inputs.weight else ""
        yield f"All rates and AUCs are weighted{by}. The numbers of rows are not."
    else:
        yield "All rows weigh the same."
    if inputs.cluster:
        yield f"Rows that share their {inputs.cluster.name} are not taken to be independent."
    elif request.time_unit:
        yield f"Whole {request.time_unit}, and not rows, are taken to be independent."
    else:
        yield "Rows are taken to be independent."
    lower = [model for model in request.models if request.score(model).is_lower]
    others = "; of the others, a higher one" if len(lower) < len(request.models) else ""
    yield (
        f"A lower score of {listing(lower)} means more positive{others}."
        if lower
        else "A higher score means more positive."
    )


def _missing(evaluation: Evaluation) -> Iterator[str]:
    overall = evaluation["summary"].filter("is_overall")
    if evaluation.unscored is not None:
        rows = overall.select("model", "n_missing", share=pl.col("n_missing") / missing.ALL_ROWS)
        texts = {m: f"{counted(n, 'row')} ({percent(share)})" for m, n, share in rows.rows()}
        by_model = [f"{text} of {model}" for model, text in texts.items()]
        is_shared = len(set(texts.values())) == 1
        left_out = texts[evaluation.lead] if is_shared else listing(by_model)
        yield f"Left out for a missing value: {left_out}."
    else:
        yield "No row was left out for a missing value."
    if time := evaluation.request.time:
        untimed = evaluation["trend"].filter(
            evaluation["trend"][time].is_null(), model=evaluation.lead
        )
        if n_untimed := int((untimed["n_pos"] + untimed["n_neg"]).sum()):
            yield f"Without a time, and so in no period: {counted(n_untimed, 'row')}."
        if evaluation.request.keys and over_time("trend", "tpr", True) not in evaluation:
            yield "Segments have no trends of their own here."


def _unjudged(evaluation: Evaluation) -> Iterator[str]:
    rows = evaluation.segments("chance", evaluation.lead)
    undefined = rows.filter(pl.col("auc").is_null())["name"].to_list()
    small = rows.filter(pl.col("auc").is_not_null(), verdict="too few")["name"].to_list()
    if undefined:
        yield f"No AUC, because a class has no usable rows: {listing(undefined)}."
    if small:
        units = f"{MIN_UNITS} {evaluation.request.units}"
        yield f"Too small to judge, with under {units} in a class: {listing(small)}."
    if len(rows) and not undefined and not small:
        yield "Every segment is large enough to judge."


def _threshold(evaluation: Evaluation) -> Iterator[str]:
    rule = evaluation.request.rule
    if "threshold" not in evaluation:
        yield "The thresholds were given."
        if not evaluation.request.shares_thresholds:
            yield "Each segment has its own, which its rows also meet in the overall figures."
        return
    aim = "has the widest gap between recall and false positive rate (Youden's rule)"
    if rule.option == "max_flagged":
        aim = f"flags the top scores, up to {rule.bound:,g} alerts in all"
    elif rule.option == "max_flag_rate":
        aim = f"flags the top scores, up to {rule.bound * 100:g}% of all rows"
    elif rule.option:
        aim = (
            f"finds the most positives while flagging at most {rule.bound * 100:g}% of all "
            "negatives"
        )
    yield (
        f"Each model's threshold {aim}. It was chosen on these same rows, so it may do a little "
        "worse on new ones."
    )


def _not_probabilities(evaluation: Evaluation) -> Iterator[str]:
    others = [model for model in evaluation.request.models if model not in evaluation.probabilities]
    if others and evaluation.has_both_classes:
        yield (
            f"Calibration was not checked for {listing(others)}: that takes graded scores within 0 "
            "and 1."
        )


def _alarms(evaluation: Evaluation) -> Iterator[str]:
    false_alarm_rate = 1 - evaluation.request.level
    yield (
        f"The tests are set so that about {false_alarm_rate * 100:.3g}% of reports raise "
        "an alarm where nothing is wrong, however many segments and periods there are. A verdict "
        "in a chart allows only for that chart. Unless it is about a broken budget, an alarm also "
        f"needs a gap of {LEAST_GAP['auc']} in AUC, {LEAST_GAP['tpr'] * 100:g} points or half of "
        f"the recall, {LEAST_RATIO['fpr']} times the false positive rate, or "
        f"{LEAST_RATIO['bias']} times the predicted odds."
    )
