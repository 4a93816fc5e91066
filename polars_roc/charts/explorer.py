"""A threshold slider, linked to the curve, the score distributions and the confusion matrix."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_roc._arrays import Array
from polars_roc.charts import _theme as theme
from polars_roc.charts._curves import Curve, read_curves
from polars_roc.charts._series import Keys, Result
from polars_roc.charts.matrix import SIDE, matrix
from polars_roc.charts.roc import chance, roc_plane
from polars_roc.charts.scores import (
    CURVE_COLUMNS,
    bars,
    histogram,
    model_ranges,
    positions,
    score_range,
)
from polars_roc.engines.base import Frame

MAX_CURVES = 120
_STOPS = 400
_EXACT_STOPS = 12_000

_PRECISION = "datum.tp + datum.fp ? format(datum.tp / (datum.tp + datum.fp), '.1%') : 'undefined'"
_FLAGGED = "format((datum.tp + datum.fp) / (datum.pos + datum.neg), '.1%')"
_RATES = f"'Precision ' + ({_PRECISION}) + ', flagged ' + {_FLAGGED}"
_THRESHOLD = "datum.names ? datum.names[datum.order] : datum.cut"
_RULE = f"datum.order ? 'Flag scores \u2265 ' + ({_THRESHOLD}) : 'Nothing flagged'"


def explorer_chart(result: Frame, by: Keys, title: str, start: object = None) -> alt.ConcatChart:
    """The slider begins at `start`, or else at the first curve's best point by Youden's rule."""
    curves, notes = read_curves(Result.of(result, CURVE_COLUMNS, "`curve`", by), MAX_CURVES)
    if not curves:
        return theme.titled(alt.ConcatChart(concat=[matrix(theme.chart([]))]), title, notes)
    curves.sort(key=lambda curve: not curve.series.is_overall)
    stops, step = _stops(curves)
    first = curves[0]
    if not isinstance(start, int | float):
        best = positions(first)[(first["tpr"] - first["fpr"]).argmax()]
        start = stops[max(0, stops.searchsorted(best, "right") - 1)]

    slider = alt.param(
        name=theme.unique_name("threshold"),
        value=float(np.clip(start, -1e300, 1e300)),
        bind=alt.binding_range(min=stops[0], max=stops[-1], step=step, name="Threshold "),
    )
    names = [curve.series.name for curve in curves]
    menu = alt.binding_select(options=list(range(len(names))), labels=names, name="Show ")
    shown = alt.param(
        name=theme.unique_name("shown"), value=0, bind=menu if names[1:] else alt.Undefined
    )

    rows = _rows(curves, stops)
    chosen = theme.chart(rows).transform_filter(f"datum.curve === {shown.name}")
    points = (
        chosen.transform_calculate(order="sequence(length(datum.tp))")
        .transform_flatten(["order", "cut", "tp", "fp"])
        .transform_calculate(
            tpr="datum.tp / datum.pos",
            fpr="datum.fp / datum.neg",
            fn="datum.pos - datum.tp",
            tn="datum.neg - datum.fp",
        )
    )
    current = (
        points.transform_filter(f"datum.cut >= {slider.name}")
        .transform_joinaggregate(last="max(order)")
        .transform_filter("datum.order === datum.last")
    )

    plane = roc_plane(curves)
    roc = [
        chance(plane),
        plane.place(points.mark_line(color=theme.BLUE, strokeJoin="round")).encode(order="order:Q"),
        plane.place(current.mark_circle(size=130, color=theme.INK, opacity=1)),
        _caption(current, _RULE, -14, bold=True),
    ]
    cut = current.transform_calculate(
        x="clamp(datum.cut, datum.start, datum.start + datum.width * length(datum.Positives))"
    )
    distributions = [
        bars(chosen, first),
        cut.mark_rule(color=theme.INK, strokeWidth=2).encode(x="x:Q"),
    ]
    counts = matrix(current)
    counts.layer.append(_caption(current, _RATES, SIDE + 16))
    panels = [
        alt.LayerChart(layer=layers, width=SIDE, height=SIDE) for layers in (roc, distributions)
    ]
    chart = alt.ConcatChart(concat=[*panels, counts], columns=3).resolve_legend(color="independent")
    return theme.titled(
        chart.resolve_scale(color="independent").add_params(shown, slider), title, notes
    )


def _caption(current: alt.Chart, text: str, y: int, *, bold: bool = False) -> alt.Chart:
    weight: Any = "bold" if bold else "normal"
    mark = current.mark_text(
        x=0, y=y, align="left", color=theme.INK, fontSize=12, fontWeight=weight
    )
    return mark.transform_calculate(caption=text).encode(text="caption:N")


def _stops(curves: Sequence[Curve]) -> tuple[Array, float]:
    """Round, evenly spaced thresholds for the slider, and their spacing."""
    low, high = score_range(curves)
    rough = max((high - low) / _STOPS, abs(high) * 1e-13, 1e-300)
    power = int(np.floor(np.log10(rough)))
    dtype = curves[0].points["threshold"].dtype
    digit = next(d for d in (1, 2, 5, 10) if d * 10.0**power >= rough)
    if not (dtype.is_float() or dtype == pl.Decimal) and power < 0:
        digit, power = 1, 0
    step = float(f"{digit}e{power}")
    multiples = range(int(np.floor(low / step)), int(np.ceil(high / step)) + 2)
    return np.array([float(f"{m * digit}e{power}") for m in multiples]), step


def _rows(curves: Sequence[Curve], stops: Array) -> list[dict[str, Any]]:
    spans, rows = model_ranges(curves), []
    for number, full in enumerate(curves):
        keep = full.selection(len(curves))
        if len(curves) * len(stops) <= _EXACT_STOPS:
            keep[np.searchsorted(-positions(full), -stops, "right") - 1] = True
        curve, thresholds = full.filter(keep), full.points["threshold"].filter(pl.Series(keep))
        cuts, row = positions(curve), histogram(full, spans[full.series.model])
        if thresholds.dtype in (pl.Float16, pl.Float32):
            # The shortest decimal that reads back as the same score: 0.7, not 0.699999988.
            shortest = thresholds.cast(pl.String).cast(pl.Float64).to_numpy()
            cuts = np.where(np.isfinite(shortest), shortest, cuts)
        if not thresholds.dtype.is_float() or thresholds.is_infinite().any():
            row["names"] = [theme.safe(name or "") for name in thresholds.cast(pl.String)]
        counts = {name: curve.points[name].to_list() for name in ("tp", "fp")}
        totals = {"pos": counts["tp"][-1], "neg": counts["fp"][-1]}
        rows.append({"curve": number, "cut": cuts.tolist(), **counts, **totals, **row})
    return rows
