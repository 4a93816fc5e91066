"""How the report was made, in words."""

from collections.abc import Iterator

import polars as pl

from polars_roc.report.evaluation import Evaluation, over_time
from polars_roc.report.findings import LEAST_GAP, LEAST_RATIO
from polars_roc.report.words import TITLES, counted, listing, percent

_WHY_NO_PROBABILITIES = {
    "ranks": "spread evenly from 0 to 1, as percentile ranks are",
    "other": "not graded values within 0 and 1",
}


def notes(evaluation: Evaluation) -> list[str]:
    parts = _rows, _missing, _threshold, _probabilities, _alarms
    return [text for part in parts for text in part(evaluation)]


def scope(evaluation: Evaluation) -> str:
    """Return the line under the title: the rows and positives, the keys and the time."""
    row, keys = evaluation.overall("summary", evaluation.lead), evaluation.request.keys.values()
    timeline = evaluation.timeline
    rows = f"{counted(row['n_pos'] + row['n_neg'], 'row')}, {row['n_pos']:,} of them positive"
    rows += f", by {', '.join(keys)}" if keys else ""
    return rows + (f", over {counted(len(timeline), timeline.unit)}." if len(timeline) else ".")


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
    if "n_missing" in overall and overall["n_missing"].sum():
        all_rows = pl.sum_horizontal("n_missing", "n_pos", "n_neg")
        rows = overall.select("model", "n_missing", share=pl.col("n_missing") / all_rows)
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


def _probabilities(evaluation: Evaluation) -> Iterator[str]:
    """Yield what was decided about the scores that `probability` left open."""
    by_kind: dict[str, list[str]] = {}
    for model in evaluation.request.models if evaluation.has_both_classes else []:
        if model not in evaluation.request.probability:
            by_kind.setdefault(evaluation.score_kind(model), []).append(model)
    for kind, models in by_kind.items():
        if reason := _WHY_NO_PROBABILITIES.get(kind):
            yield f"Calibration was not checked for {listing(models)}: the scores are {reason}."
        else:
            yield f"The scores of {listing(models)} are taken for probabilities."


def _alarms(evaluation: Evaluation) -> Iterator[str]:
    request, timeline = evaluation.request, evaluation.timeline
    if request.has_operating_point and evaluation.metric == "auc":
        yield "The models are judged by AUC, since a segment or a model has no threshold."
    if timeline.first_new is not None:
        yield (
            f"Only what began or got clearly worse from {timeline.name(timeline.first_new)} on is "
            "an alarm. Older faults and standing differences are plain findings."
        )
    sizes = {
        "auc": f"a gap of {LEAST_GAP['auc']} in AUC",
        "tpr": f"{LEAST_GAP['tpr'] * 100:g} points or half of the recall",
        "fpr": f"{LEAST_RATIO['fpr']} times the false positive rate",
        "bias": f"{LEAST_RATIO['bias']} times the predicted odds",
    }
    sizes |= {m: f"a gap of {gap:g} in {TITLES.get(m, m)}" for m, gap in request.min_gap.items()}
    yield (
        f"The tests are set so that about {(1 - request.level) * 100:.3g}% of reports raise an "
        "alarm where nothing is wrong, however many segments and periods there are. A verdict in "
        "a chart allows only for that chart. Unless it is about a broken budget, an alarm also "
        f"needs {listing(list(sizes.values()), last='or')}."
    )
