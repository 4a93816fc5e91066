"""What the tables say, in plain sentences."""

from collections.abc import Iterator

import polars as pl

from polars_roc._inference.inference import MIN_UNITS
from polars_roc._util.noise import at_most
from polars_roc._util.text import MISSING
from polars_roc.report.tables import Evaluation
from polars_roc.report.words import Row, listing, percent, threshold_text


def findings(evaluation: Evaluation) -> list[str]:
    if evaluation.overall_row("summary", evaluation.lead)["auc"] is None:
        return ["No AUC can be computed: the rows do not hold both positives and negatives."]
    parts = _headline, _comparisons, _cohorts, _threshold, _trend
    return [sentence for part in parts for sentence in part(evaluation)]


def _headline(evaluation: Evaluation) -> Iterator[str]:
    lead = evaluation.overall_row("summary", evaluation.lead)
    verb = "has the highest AUC," if evaluation.models[1:] else "has an AUC of"
    yield (
        f"{evaluation.lead} {verb} {lead['auc']:.3f} ({evaluation.request.level * 100:g}% interval "
        f"{lead['auc_low']:.3f} to {lead['auc_high']:.3f})."
    )
    if lead["auc_high"] < 0.5:
        yield "That is worse than guessing: check that a higher score means more positive."


def _comparisons(evaluation: Evaluation) -> Iterator[str]:
    baseline = evaluation.models[0]
    for model in evaluation.models[1:]:
        overall = evaluation.overall_row("compare", model)
        gap = format(overall["diff"], "+.3f" if abs(overall["diff"]) >= 0.001 else "+.2g")
        sentence = {
            "better": f"{model} beats {baseline} overall (AUC {gap}).",
            "worse": f"{model} loses to {baseline} overall (AUC {gap}).",
            "too few": f"There are too few rows to tell {model} from {baseline}.",
        }.get(
            overall["verdict"],
            f"{model} and {baseline} show no clear difference overall (AUC {gap}).",
        )
        segments = evaluation.segments("compare", model)
        judged = (segments["verdict"] != "too few").sum()
        for verdict, verb in (("worse", "loses"), ("better", "wins")):
            rows = segments.filter(verdict=verdict).sort(-pl.col("diff").abs(), maintain_order=True)
            if len(rows) and verdict == overall["verdict"]:
                sentence += f" It {verb} in {len(rows):,} of {judged:,} segments."
            elif len(rows):
                sentence += f" It {verb} in {listing(rows, _gap)}."
            elif len(segments) and {verdict, overall["verdict"]} == {"better", "worse"}:
                sentence += f" There is no segment where it clearly {verb}."
        yield sentence


def _cohorts(evaluation: Evaluation) -> Iterator[str]:
    if "cohorts" not in evaluation.tables:
        return
    rows = evaluation.tables["cohorts"].filter(model=evaluation.lead)
    weak = rows.filter(verdict="below others").sort("diff", maintain_order=True)
    if len(weak):
        yield f"{evaluation.lead} is weaker than elsewhere for {listing(weak, _cohort)}."
    elif rows["p_value"].count():
        yield f"No cohort is clearly weaker than the others for {evaluation.lead}."


def _threshold(evaluation: Evaluation) -> Iterator[str]:
    model, budget = evaluation.lead, evaluation.request.max_fpr
    overall = evaluation.overall_row("confusion", model)
    if overall["tpr"] is None:
        return
    if overall["threshold"] is None:
        reason = (
            "does better than flagging nothing"
            if budget is None
            else "finds a positive within the budget"
        )
        yield f"No threshold of {model} {reason}."
        return
    yield (
        f"At the shared threshold of {threshold_text(overall)}, {model} finds "
        f"{percent(overall['tpr'])} of positives and flags {percent(overall['fpr'])} of negatives."
    )
    if overall["flag_rate"] in (0, 1):
        yield f"That threshold lies outside the scores of {model}."
        return
    is_large = evaluation.segments("summary", model)["n_neg"] >= MIN_UNITS
    rows = evaluation.segments("confusion", model).filter(is_large)
    rows = rows.sort("fpr", descending=True, maintain_order=True)
    if len(rows) > 1 and budget is None:
        lowest, highest = listing(rows.tail(1), _rate), listing(rows.head(1), _rate)
        yield f"Its false positive rate ranges from {lowest} to {highest}."
    elif len(rows) and budget is not None:
        yield from _breaches(rows.filter(exceeds(rows["fpr"], budget)), budget)


def exceeds(rates: pl.Series, budget: float) -> pl.Series:
    return pl.Series(~at_most(rates.fill_null(0).to_numpy(), budget, is_weighted=True))


def _breaches(above: pl.DataFrame, budget: float) -> Iterator[str]:
    is_clear, limit = pl.col("fpr_low") > budget, f"the false positive budget of {budget * 100:g}%"
    if len(clear := above.filter(is_clear)):
        yield f"That threshold breaks {limit}: {listing(clear, _rate)}."
    if len(unclear := above.filter(~is_clear)):
        yield f"Above {limit}, but within sampling error: {listing(unclear, _rate)}."
    if not len(above):
        yield f"Every segment with enough negatives stays within {limit}."


def _trend(evaluation: Evaluation) -> Iterator[str]:
    if evaluation.time is None:
        return
    has_period = evaluation.tables["trend"][evaluation.time].is_not_null()
    rows = evaluation.named("trend").filter(has_period, model=evaluation.lead)
    # A period that has only just begun would make a poor end point.
    size = pl.min_horizontal("n_pos", "n_neg")
    rows = rows.filter(size >= pl.max_horizontal(MIN_UNITS, size.median() / 4))
    if len(rows) > 1:
        first, last = rows.row(0, named=True), rows.row(-1, named=True)
        change = "shows no clear change"
        if last["auc_high"] < first["auc_low"] or last["auc_low"] > first["auc_high"]:
            change = "fell" if last["auc"] < first["auc"] else "rose"
        yield (
            f"The AUC of {evaluation.lead} {change} from {first['auc']:.3f} ({first['name']}) to "
            f"{last['auc']:.3f} ({last['name']})."
        )


def _gap(row: Row) -> str:
    return f"{row['name']} ({row['diff']:+.3f})"


def _cohort(row: Row) -> str:
    cohort = MISSING if row["cohort"] is None else row["cohort"]
    return f"{row['dimension']} {cohort} (AUC {row['auc']:.3f} against {row['reference_auc']:.3f})"


def _rate(row: Row) -> str:
    return f"{percent(row['fpr'])} in {row['name']}"
