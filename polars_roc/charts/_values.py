"""Which column of a result holds the estimate, and what is known about its metric."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from polars_roc._methods import results
from polars_roc._methods.results import Declaration
from polars_roc._metrics.catalog import METRICS, USER_METRICS
from polars_roc._metrics.metric import Metric
from polars_roc.charts._series import Keys, Result


@dataclass(frozen=True)
class Measure:
    """The `column` to draw of a `kind` of result, which the methods named in `source` give."""

    kind: Declaration
    source: str
    column: str
    metric: Metric

    @staticmethod
    def of(frame: pl.DataFrame, source: str, column: str | None = None) -> Measure:
        """Return what a result of one metric declares: by its `metric` column, or by its kind."""
        kind = results.recognise(frame.columns, results.of_metrics(frame.columns, METRICS))
        names = (
            frame["metric"].unique().to_list() if "metric" in frame and "metric" in kind.own else []
        )
        metric = _metric(names[0] if len(names) == 1 else kind.metric or "estimate")
        if kind is results.STABILITY:
            metric = replace(metric, title="PSI", better="lower")
        elif kind is results.GAUC:
            metric = replace(metric, title="mean AUC of the groups")
        elif "baseline" in kind.own and "diff" not in kind.own:
            metric = replace(metric, title=f"difference in {metric.title}", chance=0.0)
        estimate = kind.headline if kind is results.GAUC else kind.metric or "estimate"
        return Measure(kind, source, column or estimate, metric)

    @property
    def title(self) -> str:
        return self.metric.title[0].upper() + self.metric.title[1:]

    def read(self, frame: pl.DataFrame, by: Keys, without: Sequence[str] = ()) -> Result:
        return Result.of(frame, [self.kind], [self.column], self.source, by, without=without)


def by_metric(frame: pl.DataFrame) -> list[pl.DataFrame]:
    """Return a result's rows for each of its metrics."""
    kind = results.recognise(frame.columns, results.of_metrics(frame.columns, METRICS))
    has_several = "metric" in kind.own and "metric" in frame and frame["metric"].n_unique() > 1
    return frame.partition_by("metric") if has_several else [frame]


def _metric(name: str) -> Metric:
    """Return the metric of that name. Of one declared in another process, only that is known."""
    return METRICS.get(name) or USER_METRICS.get(name) or Metric(name=name, title=name)
