"""The models on all rows: which one leads, and any that is plainly broken."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import LEAST_RATIO, Finding, faults, risk
from polars_roc.report.words import Row

_CROSSING_GAP = 0.05  # The least gap in recall for which curves are said to cross.
_CROSSING_AUC_GAP = 0.005  # The same in AUC.
_NEAR_CHANCE = 0.52  # A lower AUC is called barely better than guessing.
# By whether the leader is clearly better (1) or worse (-1): in the metric, and in false alarms.
_VERDICTS = {
    (1, 1): "better",
    (1, 0): "better",
    (1, -1): "more at a cost",
    (0, 1): "cheaper",
    (0, 0): "tied",
    (0, -1): "costlier",
    (-1, 1): "less at a saving",
    (-1, 0): "worse",
    (-1, -1): "worse",
}


def check(evaluation: Evaluation) -> Iterator[Finding]:
    models, lead = evaluation.request.models, evaluation.lead
    yield from (Finding("two values", model) for model in models if evaluation.is_hard(model))
    if not evaluation.has_both_classes:
        return
    comparisons = [] if evaluation.unequal_rows else _comparisons(evaluation)
    yield from comparisons
    yield from _crossings(evaluation, comparisons)
    row = evaluation.overall("chance", lead)
    if row["verdict"] != "better" or row["auc"] < _NEAR_CHANCE:
        yield Finding("near chance", lead, "auc", row["auc"], 0.5, row["p_adjusted"], details=row)
    for model in models:
        row = evaluation.overall("summary", model)
        yield Finding("standing", model, "auc", row["auc"], details=row)
        yield from _reversals(evaluation, model)
        yield from _at_threshold(evaluation, model)


def _comparisons(evaluation: Evaluation) -> list[Finding]:
    """Return the leading model against each other one, with a `verdict` among the details."""
    rows = _paired(evaluation) if evaluation.request.is_paired else _unpaired(evaluation)
    return [
        Finding(
            "comparison",
            evaluation.lead,
            evaluation.metric,
            row["estimate"],
            row["reference"],
            row.get("p_adjusted"),
            rival=row["rival"],
            details=row,
        )
        for row in rows
    ]


def _paired(evaluation: Evaluation) -> Iterator[Row]:
    request, metric = evaluation.request, evaluation.metric
    for row in evaluation.against_rivals(metric).filter("is_overall").iter_rows(named=True):
        if "rivals at budget" in evaluation:  # This test allows for the choice of the thresholds.
            row["p_value"] = evaluation.overall("rivals at budget", row["rival"])["p_value"]
        if row["p_value"] is None:
            yield row | {"verdict": "too few", "p_adjusted": None}
            continue
        # Any of the others could have led, as in `compare` without a baseline.
        p_adjusted = min(row["p_value"] * (len(request.models) - 1), 1)
        gain = (p_adjusted < 1 - request.level) * (1 if row["estimate"] > row["reference"] else -1)
        saving = _saving(evaluation, row) if metric == "tpr" and "given" in evaluation else 0
        yield row | {"verdict": _VERDICTS[gain, saving], "p_adjusted": p_adjusted}


def _saving(evaluation: Evaluation, recalls: Row) -> int:
    """Return 1 if the leader raises clearly fewer false alarms than a rival, -1 if more, else 0.

    A few more do not count if, by its curve, they explain little of its lead.
    """
    rows = evaluation.against_rivals("fpr").filter("is_overall", rival=recalls["rival"])
    own, other, verdict = rows["estimate", "reference", "verdict"].row(0)
    if verdict not in ("better", "worse"):
        return 0
    curve = evaluation["curve"].filter(model=evaluation.lead, is_overall=True)
    [gained] = np.diff(np.interp([other, own], curve["fpr"], curve["tpr"]))
    is_slight = own < LEAST_RATIO["fpr"] * other
    is_slight &= gained < (recalls["estimate"] - recalls["reference"]) / 4
    return 1 if own < other else 0 if is_slight else -1


def _unpaired(evaluation: Evaluation) -> Iterator[Row]:
    """Yield rows like `_paired` for tallies: a difference is clear if two intervals lie apart."""
    metric, table = evaluation.metric, "summary" if evaluation.metric == "auc" else "confusion"
    leader = evaluation.overall(table, evaluation.lead)
    for model in evaluation.request.models:
        if model != evaluation.lead:
            rival = evaluation.overall(table, model)
            saving = (
                _above(rival, leader, "fpr") if metric == "tpr" and "given" in evaluation else 0
            )
            verdict = _VERDICTS[_above(leader, rival, metric), saving]
            sides = {"estimate": leader[metric], "reference": rival[metric]}
            yield {"rival": model, "verdict": verdict, **sides}


def _above(first: Row, second: Row, metric: str) -> int:
    """Return 1 if the first interval lies wholly above the second, -1 if below, else 0."""
    low, high = f"{metric}_low", f"{metric}_high"
    return (first[low] > second[high]) - (first[high] < second[low])


def _crossings(evaluation: Evaluation, comparisons: list[Finding]) -> list[Finding]:
    """Return an alarm for each model with the higher AUC that finds less than a rival."""
    lead, allowed = evaluation.lead, risk(evaluation.request.level, "models", 3)
    if "rivals at low fpr" in evaluation:
        rows = evaluation["rivals at low fpr"].filter(
            pl.col("p_adjusted") < allowed / 4, pl.col("diff") > _CROSSING_GAP
        )
        sides = {"estimate": "baseline_tpr", "reference": "tpr", "rival": "model"}
        rows = rows.with_columns(**sides, model=pl.lit(lead), harm=pl.col("diff") / 2)
        return faults("crossing", "tpr", rows)
    auc = {m: evaluation.overall("summary", m)["auc"] for m in evaluation.request.models}
    return [
        Finding(
            "crossing",
            row["rival"],
            "tpr",
            row["reference"],
            row["estimate"],
            row["p_adjusted"],
            rival=lead,
            harm=row["estimate"] - row["reference"],
            is_alarm=True,
        )
        for row in (comparison.details for comparison in comparisons)
        if evaluation.metric == "tpr"
        and row["verdict"] == "better"
        and row.get("p_value", 1) < allowed
        and auc[row["rival"]] > auc[lead] + _CROSSING_AUC_GAP
    ]


def _reversals(evaluation: Evaluation, model: str) -> list[Finding]:
    """Return alarms where the model ranks clearly worse than guessing: overall, or in segments."""
    is_clear = pl.col("p_adjusted") < risk(evaluation.request.level, "segments", 8)
    rows = evaluation.named("chance").filter(is_clear, pl.col("auc") < 0.5, model=model)
    rows = rows.filter(pl.col("is_overall") == pl.col("is_overall").any())
    lost = 2 * pl.col("n_pos") / evaluation.whole["n_pos"]
    return faults("reversed", "auc", rows.with_columns(estimate="auc", reference=0.5, harm=lost))


def _at_threshold(evaluation: Evaluation, model: str) -> Iterator[Finding]:
    row = evaluation.overall("confusion", model)
    if row["tpr"] is None or row["fpr"] is None:
        return
    if row["flag_rate"] == 0:
        yield Finding("flags none", model, "flag_rate", 0.0, harm=1.0, is_alarm=True)
    elif row["flag_rate"] == 1:
        yield Finding("flags all", model, "flag_rate", 1.0, harm=1.0, is_alarm=True)
    else:
        yield Finding("threshold", model, "tpr", row["tpr"], details=row)
