"""Which model, and where not?"""

import numpy as np
import polars as pl

from polars_roc._inference.budget import slope_at, within_budget
from polars_roc.charts.plot import PlotNamespace
from polars_roc.report import missing
from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import (
    LEAST_RATIO,
    Finding,
    Section,
    risk,
    total_harm,
)
from polars_roc.report.rivals import beside_leader, extra_false_alarms, loss_places, losses
from polars_roc.report.tables import LOW_FPR
from polars_roc.report.words import TITLES, Row, against, counted, figure, listing, percent

_CROSSING_GAP = 0.05
_NEAR_CHANCE = 0.52
_COST = " so the choice depends on their cost. A budget such as `max_fpr` compares like with like."
# By whether the leader is clearly better (1) or worse (-1): in the metric, and in false alarms.
_BEATEN, _TOO_FEW = (1, 0), None
_SENTENCES = {
    (0, 0): "The data cannot tell {lead} from {rivals}.",
    (0, 1): "{lead} raises fewer false alarms than {rivals}, and finds about as much.",
    (0, -1): "{lead} raises more false alarms than {rivals}, and finds about as much.",
    (1, -1): "{lead} finds more than {rivals}, but also raises more false alarms," + _COST,
    (-1, 1): "{lead} finds less than {rivals}, but also raises fewer false alarms," + _COST,
    (-1, 0): "{lead} finds less than {rivals}.",
    _TOO_FEW: "There are too few {units} to tell {lead} from {rivals}.",
    _BEATEN: "{lead} beats {rivals}{at}.",
}


def answer(found: Evaluation, weak_places: list[str]) -> str:
    """`weak_places` are those where the leading model has an alarm."""
    if not found.has_both_classes:
        return "No model can be judged: the rows do not hold both positives and negatives."
    lead, exceptions = found.lead, losses(found)
    sentences = (
        _overall(found) if found.request.models[1:] else [f"{lead} {_standing(found, lead)}."]
    )
    sentences += _doubts(found)
    if found.request.has_operating_point and found.metric == "auc":
        sentences.append("This goes by AUC, since a segment or a model has no threshold.")
    elif found.metric == "tpr" and found.request.models[1:]:
        silent = found["confusion"].filter("is_overall", flag_rate=0)["model"].to_list()
        sentences += [f"Nothing at all is flagged by {listing(silent)}."] if silent else []
    if len(exceptions):
        sentences.append(f"But {lead} loses in {listing(loss_places(found, exceptions), 3)}.")
    elif found.request.is_paired and found.n_segments:
        does = "find more" if found.metric == "tpr" else "rank better"
        sentences.append(f"In no segment does another model clearly {does}.")
    sentences += extra_false_alarms(found)
    sentences += [finding.text for finding in missing.findings(found)]
    small = found.segments("chance", lead).filter(verdict="too few")
    if n_small := len(small.join(missing.emptied(found), "name", "anti")):
        sentences.append(
            f"Too small to judge: {n_small:,} of {counted(found.n_segments, 'segment')}."
        )
    if weak_places:
        sentences.append(
            f"{lead} is weaker than elsewhere in {listing(list(map(found.place, weak_places)), 3)}."
        )
    return " ".join(sentences)


def _doubts(found: Evaluation) -> list[str]:
    """Whether even the leader is of any use."""
    row = found.overall("chance", lead := found.lead)
    if row["verdict"] != "better":
        return [f"These rows do not show that {lead} ranks better than guessing."]
    if row["auc"] < _NEAR_CHANCE:
        return [f"{lead} ranks barely better than guessing (AUC {figure('auc', row['auc'])})."]
    return []


def section(found: Evaluation) -> Section:
    own, models = Section("models", "The models against each other"), found.request.models
    if "compare" in found:
        subject = models[1] if len(models) == 2 else "Models"
        own.charts["compare"] = PlotNamespace(found["compare"]).diff(
            title=f"AUC: {subject} against {models[0]}"
        )
    if "rivals tpr" in found:
        title = f"Recall: the others against {found.lead}"
        own.charts["compare_recall"] = PlotNamespace(found["rivals tpr"]).diff(title=title)
    if not found.has_both_classes:
        return own
    if len(rows := losses(found)):
        text = f"{found.lead} loses in {listing(loss_places(found, rows))}."
        own.findings.append(Finding(text, total_harm(rows)))
    own.findings += [*_crossings(found), *map(Finding, extra_false_alarms(found))]
    own.findings += [
        Finding(f"{model} {_standing(found, model, 'auc')}.")
        for model in models
        if models[1:] or found.metric != "auc"
    ]
    return own


def _overall(found: Evaluation) -> list[str]:
    lead, metric = found.lead, found.metric
    if found.unequal_rows:
        return [
            "The models cannot be compared, since they were not scored on the same rows: "
            f"{found.unequal_rows}.",
            f"{lead} {_standing(found, lead)}.",
        ]
    rows = _paired(found) if found.request.is_paired else _unpaired(found)
    at = " at the threshold" if metric == "tpr" else ""

    rivals: dict[tuple[int, int] | None, list[str]] = {verdict: [] for verdict in _SENTENCES}
    for row in rows:
        figures = against(metric, row["own"], row["rival"])
        rivals[row["verdict"]].append(f"{row['model']} ({TITLES[metric]} {figures})")
    is_useful = not _doubts(found)
    if is_useful and len(rivals[_BEATEN]) == len(rows):
        return [f"Use {lead}:{at} it beats {listing(rivals[_BEATEN])}."]
    words = {"lead": lead, "at": at, "units": found.request.units}
    sentences = [
        _SENTENCES[verdict].format(rivals=listing(own), **words)
        for verdict, own in rivals.items()
        if own
    ]
    is_settled = is_useful and len(rivals[_BEATEN] + rivals[0, 1]) == len(rows)
    return [f"Use {lead}."] * is_settled + sentences


def _verdict(gain: int, saving: int) -> tuple[int, int]:
    return gain, 0 if gain == saving else saving


def _paired(found: Evaluation) -> list[Row]:
    n_models = len(found.request.models)
    allowed = (1 - found.request.level) / (n_models * (n_models - 1) / 2)  # Any could have led.
    rows = beside_leader(found, found.metric).filter("is_overall").to_dicts()
    is_given = found.metric == "tpr" and "given" in found
    for row in rows:
        if found.metric == "tpr" and not is_given and row["p_value"] is not None:
            costs = found.overall("rivals fpr", row["model"])
            curve = found["curve"].filter(model=found.lead, is_overall=True)
            slope = slope_at(
                costs["baseline_fpr"], curve["fpr"].to_numpy(), curve["tpr"].to_numpy()
            )
            row["p_value"] = within_budget(
                row["p_value"], row["diff"], row["diff_se"], costs["diff_se"] or 0, slope
            )
        if row["p_value"] is None:
            row["verdict"] = _TOO_FEW
            continue
        gain = (row["p_value"] < allowed) * (1 if row["own"] > row["rival"] else -1)
        row["verdict"] = _verdict(gain, _saving(found, row) if is_given else 0)
    return rows


def _saving(found: Evaluation, recalls: Row) -> int:
    """Whether the leader raises clearly fewer false alarms (1) or more (-1) than a rival.

    A few more do not count if, by its curve, they explain little of its lead.
    """
    costs = found.overall("rivals fpr", recalls["model"])
    own, rival = costs["baseline_fpr"], costs["fpr"]
    curve = found["curve"].filter(model=found.lead, is_overall=True)
    [bought] = np.diff(np.interp([rival, own], curve["fpr"], curve["tpr"]))
    if own < LEAST_RATIO["fpr"] * rival and bought < (recalls["own"] - recalls["rival"]) / 4:
        return int(costs["verdict"] == "worse")
    return (costs["verdict"] == "worse") - (costs["verdict"] == "better")


def _unpaired(found: Evaluation) -> list[Row]:
    """Tallies cannot be paired. Intervals that do not meet still settle it."""
    metric, table = found.metric, "summary" if found.metric == "auc" else "confusion"
    own, rows = found.overall(table, found.lead), []
    for model in found.request.models:
        rival = found.overall(table, model)
        saving = _above(rival, own, "fpr") if metric == "tpr" and "given" in found else 0
        verdict = _verdict(_above(own, rival, metric), saving)
        rows.append(
            {"model": model, "own": own[metric], "rival": rival[metric], "verdict": verdict}
        )
    return [row for row in rows if row["model"] != found.lead]


def _above(first: Row, second: Row, metric: str) -> int:
    low, high = f"{metric}_low", f"{metric}_high"
    return (first[low] > second[high]) - (first[high] < second[low])


def _crossings(found: Evaluation) -> list[Finding]:
    """The AUC and the operating point disagree."""
    lead, allowed = found.lead, risk(found.request.level, "choice", 3)
    auc = {model: found.overall("summary", model)["auc"] for model in found.request.models}
    if "rivals at low fpr" in found:
        rows = found["rivals at low fpr"].filter(
            pl.col("p_adjusted") < allowed / 4, pl.col("diff") > _CROSSING_GAP
        )
        return [
            Finding(
                f"The curves cross: {lead} has the higher AUC, but with at most {LOW_FPR:.0%} "
                "false alarms "
                f"{row['model']} finds more (recall "
                f"{against('tpr', row['tpr'], row['baseline_tpr'])}). "
                "Give a budget such as `max_fpr` to judge them where you work.",
                row["diff"] / 2,
            )
            for row in rows.iter_rows(named=True)
        ]
    return [
        Finding(
            f"The curves cross: {row['model']} has the higher AUC "
            f"({against('auc', auc[row['model']], auc[lead])}), "
            f"but at the threshold it finds less than {lead} (recall "
            f"{against('tpr', row['rival'], row['own'])}).",
            row["own"] - row["rival"],
        )
        for row in (_paired(found) if "rivals tpr" in found else [])
        if row["verdict"] == _BEATEN
        and row["p_value"] < allowed
        and auc[row["model"]] > auc[lead] + 0.005
    ]


def _standing(found: Evaluation, model: str, metric: str | None = None) -> str:
    metric = metric or found.metric
    row = found.overall("summary" if metric == "auc" else "confusion", model)
    value, low, high = (figure(metric, row[metric + end]) for end in ("", "_low", "_high"))
    bounds = f"({found.request.level * 100:g}% interval {low} to {high})"
    if metric == "auc":
        return f"has an AUC of {value} {bounds}"
    return (
        f"finds {value} of the positives {bounds} and flags {percent(row['fpr'])} of the negatives"
    )
