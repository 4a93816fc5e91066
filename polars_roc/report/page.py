"""The report as an object and as a page."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import polars as pl
from markupsafe import Markup

from polars_roc._results.declarations import CURVE
from polars_roc._util.series import literal_column
from polars_roc.charts.export import render, replace_file
from polars_roc.charts.plot import PlotNamespace
from polars_roc.errors import InputError
from polars_roc.report.findings import findings
from polars_roc.report.listings import auc_listing, threshold_listing, threshold_note
from polars_roc.report.omissions import omissions
from polars_roc.report.tables import Evaluation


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

    def __init__(self, evaluation: Evaluation, title: str) -> None:
        self._evaluation, self.title = evaluation, title
        self.tables = evaluation.tables
        self.findings = findings(evaluation)
        self.charts = _charts(evaluation)

    def to_html(self) -> str:
        """The whole page, which needs no network.

        Returns
        -------
        str
        """
        evaluation = self._evaluation
        overall = evaluation.overall_row("summary", evaluation.lead)
        scope = (
            f"{overall['n_pos'] + overall['n_neg']:,} rows, {overall['n_pos']:,} of them positive"
        )
        return render(
            "report.html",
            title=self.title,
            scope=scope
            + (f", by {', '.join(evaluation.keys.values())}." if evaluation.keys else "."),
            level=f"{evaluation.request.level * 100:g}%",
            has_segments=bool(evaluation.keys),
            findings=self.findings,
            omissions=omissions(evaluation),
            specs={name: chart.to_dict(validate=False) for name, chart in self.charts.items()},
            auc_table=auc_listing(evaluation),
            threshold_table=threshold_listing(evaluation),
            threshold_note=threshold_note(evaluation),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file. If that fails, an existing file stays as it was.

        Parameters
        ----------
        path
            A name that ends in `.html`.
        """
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


def _charts(evaluation: Evaluation) -> dict[str, Any]:
    tables, lead = evaluation.tables, evaluation.lead
    is_lead = pl.col("model") == lead
    curves = _with_points(tables["curve"], tables["confusion"]).sort(~is_lead, maintain_order=True)
    budget = evaluation.request.max_fpr
    is_budget_tight = budget is not None and budget <= 0.02
    shared = dict(evaluation.overall("confusion")["model", "threshold"].iter_rows())
    starts = {model: value for model, value in shared.items() if not isinstance(value, str)}
    charts: dict[str, Any] = {
        "auc": PlotNamespace(tables["summary"]).auc(),
        "curve": PlotNamespace(tables["curve"]).curve(
            points=tables["confusion"], log_fpr=is_budget_tight
        ),
        "explorer": PlotNamespace(curves).explorer(start=starts),
    }
    if "compare" in tables:
        models = evaluation.models
        subject = models[1] if len(models) == 2 else "Models"
        charts["compare"] = PlotNamespace(tables["compare"]).diff(
            title=f"{subject} against {models[0]}"
        )
    if "cohorts" in tables:
        title = f"Each cohort against the others: {lead}"
        charts["cohorts"] = PlotNamespace(tables["cohorts"].filter(is_lead)).diff(title=title)
    if "trend" in tables:
        charts["trend"] = PlotNamespace(tables["trend"]).auc(
            x=evaluation.time, title="AUC over time"
        )
    return charts


def _with_points(curves: pl.DataFrame, points: pl.DataFrame) -> pl.DataFrame:
    """Thinned curves with the shared threshold's points, so that explorer and table agree."""
    if points.schema["threshold"] != curves.schema["threshold"]:
        return curves
    keys = [name for name in curves.columns if name not in CURVE.columns]
    points = points.filter(pl.col("flag_rate") > 0)
    joined = pl.concat(
        [curves, points[[name for name in curves.columns if name in points]]], how="diagonal"
    )
    return joined.with_columns(pl.col("auc").max().over(map(literal_column, keys)))
