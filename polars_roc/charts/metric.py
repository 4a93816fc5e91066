"""Any result's one number: by segment, or along a key, with a panel for each metric."""

import altair as alt

from polars_roc._methods.results import TREND
from polars_roc.charts import _theme as theme
from polars_roc.charts._series import Keys
from polars_roc.charts._values import Measure
from polars_roc.charts.intervals import value_chart
from polars_roc.charts.trend import trend_chart
from polars_roc.engines.base import Frame


def metric_chart(
    frame: Frame, by: Keys, title: str | None, x: str | None
) -> alt.LayerChart | alt.ConcatChart:
    table = frame.lazy().collect()
    if "estimate" in table and "metric" in table and table["metric"].n_unique() > 1:
        parts = table.partition_by("metric")
        panels = [measure_chart(part, Measure.of(part), by, None, x) for part in parts]
        return theme.grid(panels, "Metrics" if title is None else title, [], columns=2)
    measure = Measure.of(table)
    if x is None and measure.kinds == [TREND]:
        x = table.columns[table.columns.index("estimate") - 1]
    return measure_chart(table, measure, by, title, x)


def measure_chart(
    frame: Frame, measure: Measure, by: Keys, title: str | None, x: str | None
) -> alt.LayerChart:
    if title is None:
        title = measure.title if x is None else f"{measure.title} by {x}"
    if x is None:
        return value_chart(frame, measure, by, title)
    return trend_chart(frame, measure, by, title, x)
