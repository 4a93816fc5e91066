"""A threshold slider, linked to the curve, the score distributions and the confusion matrix."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import altair as alt
import numpy as np
import polars as pl

from polars_roc._results.declarations import CURVE
from polars_roc._util.arrays import Array
from polars_roc.charts import _theme as theme
from polars_roc.charts._curves import Line, read_curves
from polars_roc.charts._series import Keys, Result
from polars_roc.charts.matrix import SIDE, matrix
from polars_roc.charts.roc import chance, roc_plane
from polars_roc.charts.scores import (
    CURVE_COLUMNS,
    bars,
    histogram,
    is_whole,
    model_ranges,
    positions,
    score_range,
)
from polars_roc.engines.base import Frame

MAX_CURVES = 120
_STOPS = 400
_NARROW = pl.Float16, pl.Float32
_EXACT_STOPS = 12_000

_PRECISION = "datum.tp + datum.fp ? format(datum.tp / (datum.tp + datum.fp), '.1%') : 'undefined'"
_FLAGGED = "format((datum.tp + datum.fp) / (datum.pos + datum.neg), '.1%')"
_RATES = f"'Precision ' + ({_PRECISION}) + ', flagged ' + {_FLAGGED}"
_THRESHOLD = "datum.names ? datum.names[datum.order] : datum.cut"
_RULE = f"datum.order ? 'Flag scores \u2265 ' + ({_THRESHOLD}) : 'Nothing flagged'"


Start: TypeAlias = float | Mapping[str, float] | None


class _Slider(NamedTuple):
    models: list[str]
    stops: Array
    start: float
    param: alt.Parameter


def explorer_chart(result: Frame, by: Keys, title: str, start: Start = None) -> alt.ConcatChart:
    curves, notes = read_curves(
        Result.of(result, [CURVE], CURVE_COLUMNS, "`curve`", by), MAX_CURVES
    )
    if not curves:
        return theme.titled(alt.ConcatChart(concat=[matrix(theme.chart([]))]), title, notes)
    curves.sort(key=lambda curve: not curve.series.is_overall)
    scales = _scales(curves)
    sliders = [_slider(alike, start, is_named=len(scales) > 1) for alike in scales]
    position = f"[{', '.join(slider.param.name for slider in sliders)}][datum.slider]"
    names = [curve.series.name for curve in curves]
    short = theme.abbreviate(names)
    menu = alt.binding_select(
        options=list(range(len(names))), labels=list(short.values()), name="Show "
    )
    shown = alt.param(
        name=theme.unique_name("shown"), value=0, bind=menu if names[1:] else alt.Undefined
    )

    rows = _rows(curves, sliders)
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
        points.transform_filter(f"datum.cut >= {position}")
        .transform_joinaggregate(last="max(order)")
        .transform_filter("datum.order === datum.last")
    )

    plane = roc_plane(curves)
    roc = [
        chance(plane),
        plane.place(points.mark_line(color=theme.BLUE, strokeJoin="round")).encode(order="order:Q"),
        plane.place(current.mark_circle(size=130, color=theme.INK, opacity=1)),
        _caption(current, _RULE, -14, bold=True),
        *([_caption(current, "datum.series", -30)] if names[1:] else []),
    ]
    end = "datum.start + datum.width * length(datum.Positives)"
    cut = current.transform_calculate(x=f"clamp(datum.cut - datum.whole / 2, datum.start, {end})")
    distributions = [
        bars(chosen, curves[0]),
        cut.mark_rule(color=theme.INK, strokeWidth=2).encode(x="x:Q"),
    ]
    counts = matrix(current)
    counts.layer.append(_caption(current, _RATES, SIDE + 16))
    panels = [
        alt.LayerChart(layer=layers, width=SIDE, height=SIDE) for layers in (roc, distributions)
    ]
    chart = alt.ConcatChart(concat=[*panels, counts], columns=3).resolve_legend(color="independent")
    return theme.titled(
        chart.resolve_scale(color="independent").add_params(shown, *(s.param for s in sliders)),
        title,
        notes,
    )


def _caption(current: alt.Chart, text: str, y: int, *, bold: bool = False) -> alt.Chart:
    weight: Any = "bold" if bold else "normal"
    mark = current.mark_text(
        x=0, y=y, align="left", color=theme.INK, fontSize=12, fontWeight=weight
    )
    return mark.transform_calculate(caption=text).encode(text="caption:N")


def _scales(curves: Sequence[Line]) -> list[list[Line]]:
    """The curves in groups that can share a slider: each model fills a fair part of it."""
    groups: list[tuple[tuple[float, float], list[Line]]] = []
    for model, (low, high) in model_ranges(curves).items():
        own = [curve for curve in curves if curve.series.model == model]
        for (first, last), alike in groups:
            if max(high, last) - min(low, first) < 3 * min(high - low, last - first):
                alike += own
                break
        else:
            groups.append(((low, high), own))
    return [alike for _, alike in groups]


def _slider(curves: Sequence[Line], start: Start, *, is_named: bool) -> _Slider:
    (stops, step), first = _stops(curves), curves[0]
    models = list(dict.fromkeys(curve.series.model for curve in curves))
    value = start.get(first.series.model) if isinstance(start, Mapping) else start
    if value is None:
        best = positions(first)[(first["tpr"] - first["fpr"]).argmax()]
        value = stops[max(0, stops.searchsorted(best, "right") - 1)]
    elif first.points["threshold"].dtype in _NARROW:
        value = _decimals(pl.Series([float(value)]).cast(first.points["threshold"].dtype))[0]
    value = float(np.clip(float(value), -1e300, 1e300))
    name = f"Threshold ({theme.listing(models, 2)}) " if is_named else "Threshold "
    binding = alt.binding_range(min=stops[0], max=stops[-1], step=step, name=name)
    return _Slider(models, stops, value, alt.param(theme.unique_name("threshold"), value, binding))


def _decimals(thresholds: pl.Series) -> Array:
    """The shortest decimals that read back as the same narrow floats: 0.7, not 0.699999988."""
    return thresholds.cast(pl.String).cast(pl.Float64).to_numpy()


def _stops(curves: Sequence[Line]) -> tuple[Array, float]:
    """Round, evenly spaced thresholds for the slider, and their spacing."""
    low, high = score_range(curves)
    rough = max((high - low) / _STOPS, abs(high) * 1e-13, 1e-300)
    power = int(np.floor(np.log10(rough)))
    digit = next(d for d in (1, 2, 5, 10) if d * 10.0**power >= rough)
    if power < 0 and all(map(is_whole, curves)):
        digit, power = 1, 0
    step = float(f"{digit}e{power}")
    multiples = range(int(np.floor(low / step)), int(np.ceil(high / step)) + 2)
    return np.array([float(f"{m * digit}e{power}") for m in multiples]), step


def _rows(curves: Sequence[Line], sliders: Sequence[_Slider]) -> list[dict[str, Any]]:
    spans, rows = model_ranges(curves), []
    for number, curve in enumerate(curves):
        index, slider = next(s for s in enumerate(sliders) if curve.series.model in s[1].models)
        thresholds, cuts = curve.points["threshold"], positions(curve)
        stops = np.append(
            slider.stops if len(curves) * _STOPS <= _EXACT_STOPS else [], slider.start
        )
        is_narrow = thresholds.dtype in _NARROW
        exact = pl.Series(stops).cast(thresholds.dtype).to_numpy() if is_narrow else stops
        keep = curve.selection(len(curves))
        keep[np.searchsorted(-cuts, -exact, "right") - 1] = True
        points, cuts = curve.filter(keep).points, cuts[keep]
        thresholds, row = points["threshold"], histogram(curve, spans[curve.series.model])
        if is_narrow:
            cuts = np.where(np.isfinite(shortest := _decimals(thresholds)), shortest, cuts)
        if not thresholds.dtype.is_float() or thresholds.is_infinite().any():
            row["names"] = [theme.safe(name or "") for name in thresholds.cast(pl.String)]
        counts = {name: points[name].to_list() for name in ("tp", "fp")}
        [name] = theme.abbreviate([curve.series.name]).values()
        row |= {"curve": number, "series": name, "slider": index, "cut": cuts.tolist()}
        rows.append(row | counts | {"pos": counts["tp"][-1], "neg": counts["fp"][-1]})
    return rows
