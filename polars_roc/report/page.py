"""The report as an object and as a page."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from markupsafe import Markup

from polars_roc._util.series import literal_column
from polars_roc.charts.export import render, replace_file
from polars_roc.charts.plot import PlotNamespace
from polars_roc.errors import InputError
from polars_roc.report.analysis import NAME, Analysis
from polars_roc.report.findings import findings, omissions, percent, threshold_text

_TABLE_ROWS = 120


class Report:
    """The result of `.roc.report`. A notebook displays it.

    Attributes
    ----------
    findings
        The sentences that the page opens with.
    tables
        Result frames by name: `summary`, `curve`, `confusion`, and where they apply `threshold`,
        `compare`, `cohorts` and `trend`.
    charts
        Altair charts by name: `auc`, `curve`, `explorer`, and where they apply `compare`,
        `cohorts` and `trend`. Replace one to change the page.
    """

    def __init__(self, analysis: Analysis, title: str) -> None:
        self._analysis, self.title = analysis, title
        self.tables = analysis.tables
        self.findings = findings(analysis)
        self.charts = _charts(analysis)

    def to_html(self) -> str:
        """The whole page, which needs no network."""
        analysis = self._analysis
        [overall] = analysis.rows("summary", is_overall=True, model=analysis.lead)
        scope = (
            f"{overall['n_pos'] + overall['n_neg']:,} rows, {overall['n_pos']:,} of them positive"
        )
        return render(
            "report.html",
            title=self.title,
            scope=scope + (f", by {', '.join(analysis.keys)}." if analysis.keys else "."),
            level=f"{analysis.level * 100:g}%",
            has_segments=bool(analysis.keys),
            findings=self.findings,
            omissions=omissions(analysis),
            specs={name: chart.to_dict(validate=False) for name, chart in self.charts.items()},
            auc_table=_auc_table(analysis),
            threshold_table=_threshold_table(analysis),
            threshold_note=_threshold_note(analysis),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to an `.html` file."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"Cannot write {os.fspath(path)!r}. A report's name ends in .html.")
        replace_file(path, self.to_html())

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        style = "width:100%;height:720px;border:0"
        frame = f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{{}}"></iframe>'
        return str(Markup(frame).format(self.to_html()))

    def __repr__(self) -> str:
        return "\n".join([self.title, *(f"- {finding}" for finding in self.findings)])


def _charts(analysis: Analysis) -> dict[str, Any]:
    tables, lead = analysis.tables, analysis.lead
    is_lead = pl.col("model") == lead
    curves = _with_points(tables["curve"], tables["confusion"]).sort(~is_lead, maintain_order=True)
    is_budget_tight = analysis.max_fpr is not None and analysis.max_fpr <= 0.02
    shared = {row["model"]: row["threshold"] for row in analysis.rows("confusion", is_overall=True)}
    starts = {model: value for model, value in shared.items() if not isinstance(value, str)}
    charts: dict[str, Any] = {
        "auc": PlotNamespace(tables["summary"]).auc(),
        "curve": PlotNamespace(tables["curve"]).curve(
            points=tables["confusion"], log_fpr=is_budget_tight
        ),
        "explorer": PlotNamespace(curves).explorer(start=starts),
    }
    if "compare" in tables:
        models = analysis.models
        subject = models[1] if len(models) == 2 else "Models"
        charts["compare"] = PlotNamespace(tables["compare"]).diff(
            title=f"{subject} against {models[0]}"
        )
    if "cohorts" in tables:
        title = f"Each cohort against the others: {lead}"
        charts["cohorts"] = PlotNamespace(tables["cohorts"].filter(is_lead)).diff(title=title)
    if "trend" in tables:
        charts["trend"] = PlotNamespace(tables["trend"]).auc(x=analysis.time, title="AUC over time")
    return charts


def _with_points(curves: pl.DataFrame, points: pl.DataFrame) -> pl.DataFrame:
    """Thinned curves with the shared threshold's points, so that explorer and table agree."""
    if points.schema["threshold"] != curves.schema["threshold"]:
        return curves
    keys = curves.columns[: curves.columns.index("threshold")]
    points = points.filter(pl.col("flag_rate") > 0)
    joined = pl.concat([curves, points[curves.columns[:-2]]], how="diagonal")
    return joined.with_columns(pl.col("auc").max().over(map(literal_column, keys)))


class _Row(NamedTuple):
    cells: list[str]
    emphasis: str


@dataclass
class _Table:
    headings: list[str]
    text_columns: int
    rows: list[_Row]
    left_out: str


def _table(
    analysis: Analysis,
    rows: Sequence[dict[str, Any]],
    columns: Mapping[str, Callable[[dict[str, Any]], str]],
) -> _Table:
    names = {" / ".join(analysis.keys): NAME} if analysis.keys else {}
    fields = [*names.values(), "model"]
    budget = analysis.max_fpr

    def emphasis(row: dict[str, Any]) -> str:
        is_breach = budget is not None and (row.get("fpr") or 0) > budget and "tp" in row
        return "overall" if row["is_overall"] else "breach" if is_breach else ""

    shown = sorted(rows, key=lambda row: not row["is_overall"])[:_TABLE_ROWS]
    return _Table(
        [*names, "Model", *columns],
        len(fields),
        [
            _Row(
                [*(row[f] for f in fields), *(cell(row) for cell in columns.values())],
                emphasis(row),
            )
            for row in shown
        ],
        f"The first {len(shown)} of {len(rows):,} rows; the rest are in `.tables`."
        * (len(rows) > len(shown)),
    )


def _auc_table(analysis: Analysis) -> _Table:
    def number(name: str) -> Callable[[dict[str, Any]], str]:
        return lambda row: "\N{EN DASH}" if row[name] is None else f"{row[name]:.3f}"

    columns = {
        "AUC": number("auc"),
        "Low": number("auc_low"),
        "High": number("auc_high"),
        "Average precision": number("average_precision"),
        "Positives": lambda row: f"{row['n_pos']:,}",
        "Negatives": lambda row: f"{row['n_neg']:,}",
    }
    return _table(analysis, analysis.rows("summary"), columns)


def _threshold_table(analysis: Analysis) -> _Table:
    """The segments that are surest to have many false alarms come first."""

    def interval(row: dict[str, Any]) -> str:
        bounds = row["fpr_low"], row["fpr_high"]
        return "" if None in bounds else " to ".join(map(percent, bounds))

    rows = analysis.rows("confusion")
    worst = {row[NAME]: row["fpr_low"] or 0 for row in rows if row["model"] == analysis.lead}
    columns = {
        "False positive rate": lambda row: percent(row["fpr"]),
        "Its interval": interval,
        "Positives found": lambda row: percent(row["tpr"]),
        "Precision": lambda row: percent(row["precision"]),
        "Flagged": lambda row: percent(row["flag_rate"]),
        "Threshold": threshold_text,
    }
    return _table(analysis, sorted(rows, key=lambda row: -worst[row[NAME]]), columns)


def _threshold_note(analysis: Analysis) -> str:
    if analysis.is_threshold_given:
        return "The threshold was given."
    if analysis.max_fpr is None:
        return "Each model's threshold has the widest gap between the two rates (Youden's rule)."
    return (
        f"Each model's threshold finds the most positives while flagging at most "
        f"{analysis.max_fpr * 100:g}% of all negatives. Shaded rows exceed that."
    )
