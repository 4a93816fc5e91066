"""The page's first screen: each model's key figures, and a grid of segments by checks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from polars_roc._util.text import OVERALL
from polars_roc.charts._theme import abbreviate
from polars_roc.report import listings
from polars_roc.report.checks.calibration import rates
from polars_roc.report.evaluation import Evaluation, over_time
from polars_roc.report.events import Event
from polars_roc.report.findings import Finding
from polars_roc.report.sentences import sentence
from polars_roc.report.words import DASH, TITLES, figure

MOST_SEGMENTS = 7
_BY_KIND = {
    "loses": "Rivals",
    "crossing": "Rivals",
    "calibration": "Calibration",
    **dict.fromkeys(["change", "drift", "overtaken", "scores moved"], "Over time"),
    **dict.fromkeys(["no rows", "no labels", "no scores"], "Rows"),
    **dict.fromkeys(["flags none", "flags all"], "Recall"),
}
_BY_METRIC = {"auc": "AUC", "tpr": "Recall", "fpr": "False positives"}


class Cell(NamedTuple):
    """`state` is "alarm", "noted" for another fault, or empty. A fault has a `link` and words."""

    text: str
    state: str = ""
    link: str = ""
    words: str = ""


class Grid(NamedTuple):
    """`rows` have a segment's short name, its full name and its cells."""

    caption: str
    headings: list[str]
    rows: list[tuple[str, str, list[Cell]]]


def key_figures(evaluation: Evaluation) -> listings.Listing:
    auc, counts = (evaluation.named(name).filter("is_overall") for name in ("summary", "confusion"))
    rows = auc.select("model", "auc").hstack(counts["tpr", "fpr", "precision"])
    cells = {"AUC": listings.number("auc", "auc"), "Recall": listings.number("tpr")}
    cells |= {"False positives": listings.number("fpr"), "Precision": listings.number("precision")}
    return listings.listed(
        rows.with_columns(is_overall=pl.col("model") == evaluation.lead), {"Model": "model"}, cells
    )


def grid(evaluation: Evaluation, events: Sequence[Event]) -> Grid:
    """Return the leading model's figures in all rows and the segments with the worst faults."""
    lead, columns = evaluation.lead, _columns(evaluation)
    faults: dict[tuple[str | None, str | None], Finding] = {}
    for event in events:
        for fault in event:
            is_slice = fault.kind == "weak spot" and fault.segment is None
            if fault.harm and fault.model in (None, lead) and not is_slice:
                heading = _BY_KIND.get(fault.kind) or _BY_METRIC.get(str(fault.metric))
                # An event is marked as an alarm in its own place only.
                is_alarm = fault.is_alarm and fault.segment == event[0].segment
                faults.setdefault((fault.segment, heading), replace(fault, is_alarm=is_alarm))
    by_size = evaluation.segments("summary", lead).sort(
        "n_pos", descending=True, maintain_order=True
    )
    own_faults = sorted(faults.values(), key=lambda fault: (not fault.is_alarm, -fault.harm))
    names = dict.fromkeys([None, *(fault.segment for fault in own_faults), *by_size["segment"]])

    def cell(name: str | None, heading: str) -> Cell:
        text = columns[heading].get(name, DASH)
        if (fault := faults.get((name, heading))) is None:
            return Cell(text)
        state, words = "alarm" if fault.is_alarm else "noted", sentence(evaluation, [fault])
        return Cell(
            "worse" if heading == "Over time" else text, state, evidence(evaluation, fault), words
        )

    shown = list(names)[: MOST_SEGMENTS + 1]
    short = abbreviate([name or OVERALL for name in shown], 26)
    caption = f"{lead} at a glance"
    if len(names) > len(shown):
        caption += f": {MOST_SEGMENTS} of {len(names) - 1:,} segments, the most troubled first"
    rows = [
        (short[n or OVERALL], n or OVERALL, [cell(n, heading) for heading in columns])
        for n in shown
    ]
    return Grid(caption, list(columns), rows)


def evidence(evaluation: Evaluation, finding: Finding) -> str:
    """Return the id of the chart or table on the page that shows a finding."""
    match finding.kind:
        case "change" | "drift" | "overtaken":
            return f"{trend_name(evaluation, finding)}-chart"
        case "loses" | "comparison" if evaluation.request.is_paired:
            return f"{chart_name('compare', str(finding.metric))}-chart"
        case "crossing":
            return "curve-chart"
        case "weak spot":
            return "weak-spots"
        case "calibration":
            return "calibration"
        case "scores moved":
            return "stability-chart"
        case "steady":
            return "trend"
        case "no scores" | "left out" if finding.span is None:
            return "auc"
    if finding.span:
        return "periods"
    return "auc" if finding.metric in ("auc", None) else "threshold"


def chart_name(kind: str, metric: str) -> str:
    return kind + {"auc": "", "tpr": "_recall", "fpr": "_fpr"}[metric]


def trend_name(evaluation: Evaluation, finding: Finding) -> str:
    """Return the name of the chart over time that has a finding's model, metric and segment."""
    name = chart_name("trend", str(finding.metric))
    if finding.segment is None:
        return name
    if (finding.model, finding.metric) == (evaluation.lead, evaluation.metric):
        return "trend_by_segment"
    return f"{name}_by_segment_{evaluation.request.models.index(str(finding.model))}"


def _columns(evaluation: Evaluation) -> dict[str, dict[str | None, str]]:
    """Return the leading model's figure for each check and segment."""
    lead, metric = evaluation.lead, evaluation.metric

    def texts(rows: pl.DataFrame, value: str | pl.Expr, form: str = "") -> dict[str | None, str]:
        figures = rows.filter(model=lead).select("segment", value=value).drop_nulls("value").rows()
        return {name: form.format(x) if "{" in form else figure(form, x) for name, x in figures}

    summary, counts = evaluation.named("summary"), evaluation.named("confusion")
    columns = {"AUC": texts(summary, "auc", "auc"), "Recall": texts(counts, "tpr")}
    columns["False positives"] = texts(counts, "fpr")
    if evaluation.request.is_paired:
        ahead = (pl.col("estimate") - pl.col("reference")).min().over("segment")
        in_points = metric != "auc"
        columns["Rivals"] = texts(
            evaluation.against_rivals(metric),
            ahead * (100 if in_points else 1),
            "{:+.1f}" if in_points else "{:+.3f}",
        )
    if lead in evaluation.probabilities:
        ratio = pl.when(pl.col("reference") > 0).then(pl.col("estimate") / pl.col("reference"))
        columns["Calibration"] = texts(rates(evaluation), ratio, "{:.2f}\N{MULTIPLICATION SIGN}")
    if "trend" in evaluation:
        tables = "trend", over_time("trend", "tpr", True)
        tested = (evaluation.named(t).drop_nulls("p_value") for t in tables if t in evaluation)
        columns["Over time"] = {name: "no fall" for rows in tested for name in rows["segment"]}
    return columns | {"Rows": texts(summary, pl.col("n_pos") + pl.col("n_neg"), "{:,}")}


def legend(evaluation: Evaluation) -> str:
    """Return what the grid's less obvious columns hold."""
    unit = "points of " if evaluation.metric == "tpr" else ""
    parts = ["\N{BLACK UP-POINTING TRIANGLE} marks an alarm."]
    if evaluation.request.is_paired:
        parts.append(
            f"Rivals: the lead over the best other model, in {unit}{TITLES[evaluation.metric]}."
        )
    if evaluation.lead in evaluation.probabilities:
        parts.append("Calibration: predicted over observed positives.")
    return " ".join(parts)
