"""The report's answer, and its section that compares the models."""

import numpy as np
import polars as pl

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

_CROSSING_GAP = 0.05  # The least gap in recall for which curves are said to cross.
_CROSSING_AUC_GAP = 0.005  # The same in AUC.
_NEAR_CHANCE = 0.52  # A lower AUC is called barely better than guessing.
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


def answer(evaluation: Evaluation, weak_places: list[str]) -> str:
    """Return the opening paragraph: which model to use, and where it falls short.

    `weak_places` are the segments in which the leading model has an alarm.
    """
    if not evaluation.has_both_classes:
        return "No model can be judged: the rows do not hold both positives and negatives."
    lead, exceptions = evaluation.lead, losses(evaluation)
    sentences = (
        _overall(evaluation)
        if evaluation.request.models[1:]
        else [f"{lead} {_standing(evaluation, lead)}."]
    )
    sentences += _doubts(evaluation)
    if evaluation.request.has_operating_point and evaluation.metric == "auc":
        sentences.append("This goes by AUC, since a segment or a model has no threshold.")
    elif evaluation.metric == "tpr" and evaluation.request.models[1:]:
        silent = evaluation["confusion"].filter("is_overall", flag_rate=0)["model"].to_list()
        sentences += [f"Nothing at all is flagged by {listing(silent)}."] if silent else []
    if len(exceptions):
        sentences.append(f"But {lead} loses in {listing(loss_places(evaluation, exceptions), 3)}.")
    elif evaluation.request.is_paired and evaluation.n_segments:
        does = "find more" if evaluation.metric == "tpr" else "rank better"
        sentences.append(f"In no segment does another model clearly {does}.")
    sentences += extra_false_alarms(evaluation)
    sentences += [finding.text for finding in missing.findings(evaluation)]
    small = evaluation.segments("chance", lead).filter(verdict="too few")
    if n_small := len(small.join(missing.emptied(evaluation), "name", "anti")):
        sentences.append(
            f"Too small to judge: {n_small:,} of {counted(evaluation.n_segments, 'segment')}."
        )
    if weak_places:
        places = listing(list(map(evaluation.place, weak_places)), 3)
        sentences.append(f"{lead} is weaker than elsewhere in {places}.")
    return " ".join(sentences)


def _doubts(evaluation: Evaluation) -> list[str]:
    """Return a warning if even the leading model ranks little better than guessing."""
    row = evaluation.overall("chance", lead := evaluation.lead)
    if row["verdict"] != "better":
        return [f"These rows do not show that {lead} ranks better than guessing."]
    if row["auc"] < _NEAR_CHANCE:
        return [f"{lead} ranks barely better than guessing (AUC {figure('auc', row['auc'])})."]
    return []


def section(evaluation: Evaluation) -> Section:
    section, models = Section("models", "The models against each other"), evaluation.request.models
    if "compare" in evaluation:
        subject = models[1] if len(models) == 2 else "Models"
        section.charts["compare"] = PlotNamespace(evaluation["compare"]).diff(
            title=f"AUC: {subject} against {models[0]}"
        )
    if "rivals tpr" in evaluation:
        title = f"Recall: the others against {evaluation.lead}"
        section.charts["compare_recall"] = PlotNamespace(evaluation["rivals tpr"]).diff(title=title)
    if not evaluation.has_both_classes:
        return section
    if len(rows := losses(evaluation)):
        text = f"{evaluation.lead} loses in {listing(loss_places(evaluation, rows))}."
        section.findings.append(Finding(text, total_harm(rows)))
    section.findings += [*_crossings(evaluation), *map(Finding, extra_false_alarms(evaluation))]
    section.findings += [
        Finding(f"{model} {_standing(evaluation, model, 'auc')}.")
        for model in models
        if models[1:] or evaluation.metric != "auc"
    ]
    return section


def _overall(evaluation: Evaluation) -> list[str]:
    """Return the sentences that compare the leading model with each other one, on all rows."""
    lead, metric = evaluation.lead, evaluation.metric
    if evaluation.unequal_rows:
        return [
            "The models cannot be compared, since they were not scored on the same rows: "
            f"{evaluation.unequal_rows}.",
            f"{lead} {_standing(evaluation, lead)}.",
        ]
    rows = _paired(evaluation) if evaluation.request.is_paired else _unpaired(evaluation)
    at = " at the threshold" if metric == "tpr" else ""

    rivals: dict[tuple[int, int] | None, list[str]] = {verdict: [] for verdict in _SENTENCES}
    for row in rows:
        figures = against(metric, row["leader"], row["rival"])
        rivals[row["verdict"]].append(f"{row['model']} ({TITLES[metric]} {figures})")
    is_useful = not _doubts(evaluation)
    if is_useful and len(rivals[_BEATEN]) == len(rows):
        return [f"Use {lead}:{at} it beats {listing(rivals[_BEATEN])}."]
    words = {"lead": lead, "at": at, "units": evaluation.request.units}
    sentences = [
        _SENTENCES[verdict].format(rivals=listing(names), **words)
        for verdict, names in rivals.items()
        if names
    ]
    is_settled = is_useful and len(rivals[_BEATEN] + rivals[0, 1]) == len(rows)
    return [f"Use {lead}.", *sentences] if is_settled else sentences


def _verdict(gain: int, saving: int) -> tuple[int, int]:
    """Return the key of `_SENTENCES`. A saving that agrees with the gain goes unmentioned."""
    return gain, 0 if gain == saving else saving


def _paired(evaluation: Evaluation) -> list[Row]:
    """Return a row for each other model, with the `verdict` of a paired test on all rows."""
    # Any of the others could have led, as in `compare` without a baseline.
    allowed = (1 - evaluation.request.level) / (len(evaluation.request.models) - 1)
    rows = beside_leader(evaluation, evaluation.metric).filter("is_overall").to_dicts()
    is_given = evaluation.metric == "tpr" and "given" in evaluation
    for row in rows:
        if "rivals at budget" in evaluation:  # This test allows for the choice of the thresholds.
            row["p_value"] = evaluation.overall("rivals at budget", row["model"])["p_value"]
        if row["p_value"] is None:
            row["verdict"] = _TOO_FEW
            continue
        gain = (row["p_value"] < allowed) * (1 if row["leader"] > row["rival"] else -1)
        row["verdict"] = _verdict(gain, _saving(evaluation, row) if is_given else 0)
    return rows


def _saving(evaluation: Evaluation, recalls: Row) -> int:
    """Return 1 if the leader raises clearly fewer false alarms than a rival, -1 if more, else 0.

    A few more do not count if, by its curve, they explain little of its lead.
    """
    costs = evaluation.overall("rivals fpr", recalls["model"])
    leader_fpr, rival_fpr = costs["baseline_fpr"], costs["fpr"]
    curve = evaluation["curve"].filter(model=evaluation.lead, is_overall=True)
    [recall_gained] = np.diff(np.interp([rival_fpr, leader_fpr], curve["fpr"], curve["tpr"]))
    if (
        leader_fpr < LEAST_RATIO["fpr"] * rival_fpr
        and recall_gained < (recalls["leader"] - recalls["rival"]) / 4
    ):
        return int(costs["verdict"] == "worse")
    return (costs["verdict"] == "worse") - (costs["verdict"] == "better")


def _unpaired(evaluation: Evaluation) -> list[Row]:
    """Return rows like `_paired` for tallies, which cannot be paired.

    A difference counts as clear where the two intervals do not overlap.
    """
    metric, table = evaluation.metric, "summary" if evaluation.metric == "auc" else "confusion"
    leader, rows = evaluation.overall(table, evaluation.lead), []
    for model in evaluation.request.models:
        rival = evaluation.overall(table, model)
        saving = _above(rival, leader, "fpr") if metric == "tpr" and "given" in evaluation else 0
        verdict = _verdict(_above(leader, rival, metric), saving)
        rows.append(
            {"model": model, "leader": leader[metric], "rival": rival[metric], "verdict": verdict}
        )
    return [row for row in rows if row["model"] != evaluation.lead]


def _above(first: Row, second: Row, metric: str) -> int:
    """Return 1 if the first interval lies wholly above the second, -1 if below, else 0."""
    low, high = f"{metric}_low", f"{metric}_high"
    return (first[low] > second[high]) - (first[high] < second[low])


def _crossings(evaluation: Evaluation) -> list[Finding]:
    """Return an alarm for each rival that AUC and the operating point rank differently."""
    lead, allowed = evaluation.lead, risk(evaluation.request.level, "choice", 3)
    auc = {
        model: evaluation.overall("summary", model)["auc"] for model in evaluation.request.models
    }
    if "rivals at low fpr" in evaluation:
        rows = evaluation["rivals at low fpr"].filter(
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
            f"{against('tpr', row['rival'], row['leader'])}).",
            row["leader"] - row["rival"],
        )
        for row in (_paired(evaluation) if "rivals tpr" in evaluation else [])
        if row["verdict"] == _BEATEN
        and row["p_value"] < allowed
        and auc[row["model"]] > auc[lead] + _CROSSING_AUC_GAP
    ]


def _standing(evaluation: Evaluation, model: str, metric: str | None = None) -> str:
    """Return the rest of a sentence about a model: its overall metric, with the interval."""
    metric = metric or evaluation.metric
    row = evaluation.overall("summary" if metric == "auc" else "confusion", model)
    value, low, high = (figure(metric, row[metric + end]) for end in ("", "_low", "_high"))
    bounds = f"({evaluation.request.level * 100:g}% interval {low} to {high})"
    if metric == "auc":
        return f"has an AUC of {value} {bounds}"
    return (
        f"finds {value} of the positives {bounds} and flags {percent(row['fpr'])} of the negatives"
    )
