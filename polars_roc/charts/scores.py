"""The two classes' score distributions."""

import altair as alt
import numpy as np

from polars_roc._methods.results import CURVE
from polars_roc._util.numbers import percent
from polars_roc.charts import _theme as theme
from polars_roc.charts._curves import CURVE_COLUMNS, read_curves
from polars_roc.charts._histogram import Histogram, bars
from polars_roc.charts._series import Keys, Result
from polars_roc.engines.base import Frame

MAX_PANELS = 12


def scores_chart(result: Frame, by: Keys, title: str) -> alt.LayerChart | alt.ConcatChart:
    curves, notes = read_curves(
        Result.of(result, [CURVE], CURVE_COLUMNS, "`curve`", by), MAX_PANELS
    )
    curves.sort(key=lambda curve: not curve.series.is_overall)
    by_model, panels = Histogram.by_model(curves), []
    width, height = (theme.SIDE, 220) if len(curves) == 1 else (220, 130)
    for curve in curves:
        bins = by_model[curve.series.model]
        ticks = bins.ticks()
        labels = f"{theme.literal(list(ticks.values()))}[indexof({list(ticks)}, datum.value)]"
        axis = theme.axis(
            bins.scale.labelled("Score"), values=list(ticks), labelExpr=labels, grid=False
        )
        layer = bars(theme.chart([bins.row(curve)]), {"scale": bins.scale.spec(), "axis": axis})
        chart = theme.panel([layer], width, height)
        # One less the KS statistic. Unlike the bars' common area, no rescaling changes it.
        overlap = f"Overlap {percent(1 - np.abs(curve['tpr'] - curve['fpr']).max())}"
        if len(curves) == 1:
            name = [curve.series.name] if curve.series.segment or curve.series.model else []
            return theme.titled(chart, title, [*name, overlap, *notes])
        panels.append(theme.named_panel(chart, curve.series.name, [overlap]))
    return theme.grid(panels, title, notes)
