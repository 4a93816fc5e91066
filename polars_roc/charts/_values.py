"""Which column of a result holds the estimate, and what is known about it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from polars_roc._methods import results
from polars_roc._methods.results import Declaration
from polars_roc._metrics.catalog import METRICS
from polars_roc.charts._series import Keys, Result, recognise

_ESTIMATES = [results.EVALUATION, results.TREND, results.BOOTSTRAP]


@dataclass(frozen=True)
class Measure:
    """`guide` is its value for scores that know nothing."""

    kinds: Sequence[Declaration]
    source: str
    column: str
    title: str
    better: str | None = "higher"
    guide: float | None = None

    @staticmethod
    def named(name: str) -> Measure:
        """A metric in a column of its own name."""
        metric = METRICS[name]
        kinds = [results.value(name), results.SUMMARY, results.comparison(name)]
        title = metric.title[0].upper() + metric.title[1:]
        return Measure(kinds, f"`{name}` or `summary`", name, title, metric.better, metric.chance)

    @staticmethod
    def of(frame: pl.DataFrame) -> Measure:
        """Whichever one number a result holds."""
        source = "`evaluate`, `trend`, `bootstrap` or a method such as `auc`"
        if "estimate" in frame:
            names = set(frame["metric"]) & METRICS.keys() if "metric" in frame else set()
            is_known = len(names) == 1
            known = Measure.named(names.pop()) if is_known else Measure([], "", "", "Estimate")
            return replace(
                known, kinds=[recognise(frame, _ESTIMATES)], source=source, column="estimate"
            )
        if "gauc" in frame:
            return Measure([results.GAUC], source, "gauc", "Mean AUC of the groups", guide=0.5)
        name = next((name for name in frame.columns if name in METRICS), "auc")
        return replace(Measure.named(name), source=source)

    def read(
        self, frame: pl.DataFrame | pl.LazyFrame, by: Keys, without: Sequence[str] = ()
    ) -> Result:
        return Result.of(frame, self.kinds, [self.column], self.source, by, without=without)
