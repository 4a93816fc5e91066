"""The report as an object and as a page."""

from __future__ import annotations

import os
from pathlib import Path

from markupsafe import Markup

from polars_roc.charts.export import render, replace_file, to_spec
from polars_roc.errors import InputError
from polars_roc.report import calibration, choice, method, periods, segments, spots
from polars_roc.report.evaluation import Evaluation

_SECTIONS = (
    choice.section,
    segments.ranking_section,
    segments.curves_section,
    segments.threshold_section,
    periods.section,
    calibration.section,
    spots.section,
    method.section,
)


class Report:
    """The result of `.roc.report`. A notebook displays it.

    Attributes
    ----------
    answer
        Which model, and where not.
    findings
        The `alarms`, the most harmful first, and then the plain facts.
    alarms
        The findings that something is wrong.
    tables
        Result frames by name: `summary`, `curve`, `confusion`, `evaluate`, `bins`, and where they
        apply `threshold`, `compare`, `cohorts`, `trend` and `weak_spots`.
    charts
        Altair charts by name: `auc`, `curve`, `explorer`, and others where they apply, such as
        `compare`, `cohorts` and `trend`. Replace one to change the page.
    """

    def __init__(self, evaluation: Evaluation, title: str) -> None:
        self.title, self.tables, self._scope = title, evaluation.tables, method.scope(evaluation)
        self._sections = [build(evaluation) for build in _SECTIONS]
        findings = [finding for section in self._sections for finding in section.findings]
        alarms = sorted((f for f in findings if f.harm is not None), key=lambda f: -(f.harm or 0))
        weak_segments = segments.weak(evaluation, evaluation.lead, evaluation.metric)
        weak_places = weak_segments["name"].to_list()
        changes = [finding.text for finding in alarms if finding.changed == evaluation.lead]
        self.answer = " ".join([choice.answer(evaluation, weak_places), *changes[:1]])
        self.alarms = [finding.text for finding in alarms]
        self.findings = self.alarms + [f.text for f in findings if f.harm is None] or [self.answer]
        self.charts = {
            name: chart for section in self._sections for name, chart in section.charts.items()
        }

    def to_html(self) -> str:
        """The whole page, which needs no network.

        Returns
        -------
        str
        """
        return render(
            "report.html",
            title=self.title,
            scope=self._scope,
            answer=self.answer,
            findings=[(text, text in self.alarms) for text in self.findings if text != self.answer],
            sections=[section for section in self._sections if section.charts or section.notes],
            specs={name: to_spec(chart, validate=False) for name, chart in self.charts.items()},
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
        findings = (f"- {text}" for text in self.findings if text != self.answer)
        return "\n".join([self.title, self.answer, *findings])
