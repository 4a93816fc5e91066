"""Any result's one number: by segment, or along a key, with a panel for each metric."""

from dataclasses import replace
from itertools import pairwise

import altair as alt
import polars as pl

from polars_roc._metrics.catalog import METRICS
from polars_roc.charts import _theme as theme
from polars_roc.charts._series import Keys
from polars_roc.charts._values import Measure, by_metric
from polars_roc.charts.intervals import value_chart
from polars_roc.charts.trend import trend_chart
from polars_roc.engines.base import Frame
from polars_roc.errors import InputError

_SOURCE = "`evaluate`, `trend`, `bootstrap` or a method such as `auc`"


def metric_chart(
    frame: Frame, by: Keys, title: str | None, x: str | None
) -> alt.LayerChart | alt.ConcatChart:
    parts = by_metric(table := frame.lazy().collect())
    if x is None and (kind := Measure.of(table, _SOURCE).kind).shows_inner_keys:
        # Its periods come just before its own columns.
        x = next((a for a, b in pairwise(table.columns) if b in kind.columns), None)
    if len(parts) == 1:
        return measure_chart(table, Measure.of(table, _SOURCE), by, title, x)
    panels = [measure_chart(part, Measure.of(part, _SOURCE), by, None, x) for part in parts]
    return theme.grid(panels, "Metrics" if title is None else title, [], columns=2)


def forest_chart(groups: Frame, mean: Frame, title: str | None) -> alt.LayerChart | alt.ConcatChart:
    means = mean.lazy().collect() if isinstance(mean, Frame) else pl.DataFrame()
    if "group_low" not in means or len(means) > means.n_unique(
        [c for c in ("model", "metric") if c in means]
    ):
        raise InputError("`mean` must be the result of `evaluate` with `group`, and without `by`.")
    parts, panels = by_metric(groups.lazy().collect()), []
    for part in parts:
        measure = Measure.of(part, _SOURCE)
        if (own := means.filter(metric=measure.metric.name)).is_empty() and len(part):
            raise InputError(f"`mean` lacks the metric {measure.metric.name!r}. Evaluate the same.")
        panels.append(
            value_chart(
                part, measure, None, measure.title if title is None or parts[1:] else title, own
            )
        )
    return (
        theme.grid(panels, "Groups" if title is None else title, [], columns=2)
        if panels[1:]
        else panels[0]
    )


def auc_chart(frame: Frame, by: Keys, title: str, x: str | None) -> alt.LayerChart:
    table = frame.lazy().collect()
    measure = Measure.of(table, "`auc` or `summary`", "auc")
    return measure_chart(table, replace(measure, metric=METRICS["auc"]), by, title, x)


def measure_chart(
    frame: pl.DataFrame, measure: Measure, by: Keys, title: str | None, x: str | None
) -> alt.LayerChart:
    if title is None:
        title = measure.title if x is None else f"{measure.title} by {x}"
    if x is None:
        return value_chart(frame, measure, by, title)
    return trend_chart(frame, measure, by, title, x)
