"""The report as an object and as a page."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
from markupsafe import Markup

from polars_roc.charts.export import render, replace_file, to_spec
from polars_roc.errors import InputError
from polars_roc.report import method, overview, sections
from polars_roc.report.answer import answer
from polars_roc.report.evaluation import Evaluation
from polars_roc.report.events import events
from polars_roc.report.findings import Finding
from polars_roc.report.markdown import markdown
from polars_roc.report.sentences import event_text, sentence

_FIRST_SCREEN = 5  # Alarms.


class Report:
    """The result of `.roc.report`. A notebook displays it.

    Attributes
    ----------
    answer
        Which model, and the main exception, in two sentences.
    alarms
        A text for each place or event that calls for action, the most harmful first.
    findings
        The `alarms`, then the other faults, and then the plain facts.
    passed
        Whether every row of the gate passed; None without a `margin`.
    tables
        Result frames by name: `findings`, `summary`, `curve`, `confusion`, `evaluate`, `bins`, and
        where they apply `threshold`, `compare`, `gate`, `cohorts`, `trend`, `calibration`,
        `stability` and `weak_spots`.
    charts
        Altair charts by name: `auc`, `curve`, `explorer`, and others where they apply, such as
        `compare`, `cohorts` and `trend`. Replace one to change the page.
    """

    def __init__(self, evaluation: Evaluation, title: str) -> None:
        self.title, self._evaluation, self._events = title, evaluation, events(evaluation)
        self._found = [finding for event in self._events for finding in event]
        self.tables = {"findings": _as_frame(evaluation, self._found), **evaluation.tables}
        self.answer = answer(evaluation, self._events)
        self._texts = [event_text(evaluation, event) for event in self._events]
        self.alarms = self._texts[: sum(event[0].is_alarm for event in self._events)]
        self.findings = list(self._texts) or [self.answer]
        self.passed = self.tables["gate"]["passed"].all() if "gate" in self.tables else None

    @cached_property
    def charts(self) -> dict[str, Any]:
        return {name: chart for part in self._sections for name, chart in part.charts.items()}

    @cached_property
    def _sections(self) -> list[sections.Section]:
        return sections.sections(self._evaluation, self._found)

    def to_html(self) -> str:
        """The whole page, which needs no network.

        Returns
        -------
        str
        """
        evaluation = self._evaluation

        def linked(text: str, finding: Finding) -> tuple[str, bool, str]:
            return text, finding.is_alarm, overview.evidence(evaluation, finding)

        summaries = [linked(t, e[0]) for t, e in zip(self._texts, self._events, strict=True)]
        parts = [[linked(sentence(evaluation, [f]), f) for f in event] for event in self._events]
        return render(
            "report.html",
            title=self.title,
            scope=method.scope(evaluation),
            answer=self.answer,
            passed=self.passed,
            n_alarms=len(self.alarms),
            n_shown=min(len(self.alarms), _FIRST_SCREEN),
            events=list(zip(summaries, parts, strict=True)),
            key_figures=overview.key_figures(evaluation),
            grid=overview.grid(evaluation, self._events),
            legend=overview.legend(evaluation),
            sections=self._sections,
            method=method.notes(evaluation),
            specs={name: to_spec(chart, validate=False) for name, chart in self.charts.items()},
        )

    def to_markdown(self) -> str:
        """The answer, the gate and the main findings, to fit a pull request or a chat message.

        Returns
        -------
        str
        """
        gate = None if self.passed is None else sections.gate(self._evaluation)
        return markdown(self.title, self.answer, gate, self.alarms, self._texts[len(self.alarms) :])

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
        return "\n".join([self.title, self.answer, *(f"- {text}" for text in self._texts)])


def _as_frame(evaluation: Evaluation, findings: list[Finding]) -> pl.DataFrame:
    """Return a row for each finding. One about all rows has null keys."""

    def column(name: str, dtype: type[pl.DataType]) -> pl.Series:
        return pl.Series(name, [getattr(finding, name) for finding in findings], dtype)

    def positions(values: list[int | None]) -> pl.Series:
        return pl.Series(values, dtype=pl.Int64)

    periods, numbers = (
        evaluation.timeline.periods,
        {n: i for i, n in enumerate(evaluation.segment_names)},
    )
    segments = positions([numbers.get(finding.segment) for finding in findings])
    rest = [
        *(column(name, pl.String) for name in ("slice", "metric")),
        *(
            periods.gather(positions([f.span and f.span[end] for f in findings])).alias(name)
            for end, name in enumerate(("start", "end"))
        ),
        *(column(name, pl.Float64) for name in ("estimate", "reference", "p_adjusted")),
        column("is_alarm", pl.Boolean),
        pl.Series("text", [sentence(evaluation, [finding]) for finding in findings], pl.String),
    ]
    taken = {"kind", *(each.name for each in rest)}
    keys = (
        key.gather(segments).alias(f"{key.name} (key)" if key.name in taken else key.name)
        for key in evaluation.segment_keys
    )
    return pl.DataFrame([column("kind", pl.String), column("model", pl.String), *keys, *rest])
