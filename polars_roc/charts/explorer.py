"""A threshold to move or type, linked to the curve, the distributions and the confusion matrix.

The slider counts the drawn points from the start, so it reaches each of them whatever the scale of
the scores, and every model starts at its own threshold.
"""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import product
from typing import Any, TypeAlias

import altair as alt
import numpy as np
import polars as pl

from polars_roc._inputs.thresholds import ThresholdValue
from polars_roc._methods.results import CURVE, MATRIX_WITH_BOUNDS
from polars_roc._util.numbers import as_typed
from polars_roc.charts import _theme as theme
from polars_roc.charts._curves import CURVE_COLUMNS, HUGE, Line, read_curves
from polars_roc.charts._histogram import Histogram, bars
from polars_roc.charts._series import Keys, Result
from polars_roc.charts.matrix import SIDE, matrix
from polars_roc.charts.roc import chance, roc_plane
from polars_roc.engines.base import Frame
from polars_roc.errors import InputError

MAX_CURVES = 600
_CAPTION_WIDTH = 280  # A longer name would push the other panels aside.
_SMALL_FPR = 0.02  # A start below this gets a log axis.
_FLAGGED = "(datum.tp + datum.fp)"
_PRECISION = f"{_FLAGGED} ? {theme.percent(f'datum.tp / {_FLAGGED}')} : 'undefined'"
_RATES = f"'Precision ' + ({_PRECISION}) + ', flagged ' + " + theme.percent(
    f"{_FLAGGED} / (datum.pos + datum.neg)"
)
_RULE = (
    "datum.order ? 'Flag scores ' + (datum.sign > 0 ? '\u2265 ' : '\u2264 ') + datum.text "
    ": 'Nothing flagged'"
)

Start: TypeAlias = ThresholdValue | Mapping[str, ThresholdValue | None] | pl.DataFrame | None


def explorer_chart(result: Frame, by: Keys, title: str, start: Start = None) -> alt.ConcatChart:
    table = Result.of(result, [CURVE], CURVE_COLUMNS, "`curve`", by)
    if not isinstance(start, pl.DataFrame):
        _check_start(start, table)
    curves, notes = read_curves(table, MAX_CURVES)
    if not curves:
        return theme.grid([matrix(theme.chart([]))], title, notes)
    curves.sort(key=lambda curve: not curve.series.is_overall)
    rows = _rows(curves, _starts(curves, start, table.keys))
    shown, is_reached, remark, controls = _controls(rows)
    chosen = theme.chart(rows).transform_filter(f"datum.curve === {shown}")
    points = (
        chosen.transform_calculate(order="sequence(length(datum.tp))")
        .transform_flatten(["order", "cut", "place", "text", "tp", "fp"])
        .transform_calculate(
            tpr="datum.tp / datum.pos",
            fpr="datum.fp / datum.neg",
            fn="datum.pos - datum.tp",
            tn="datum.neg - datum.fp",
        )
    )
    current = (
        points.transform_filter(f"!datum.order || ({is_reached})")
        .transform_joinaggregate(last="max(order)")
        .transform_filter("datum.order === datum.last")
    )
    first = rows[0]
    plane = roc_plane(curves, log_fpr=0 < first["fp"][first["start"]] < _SMALL_FPR * first["neg"])
    roc = [
        plane.place(points.mark_line(color=theme.BLUE, strokeJoin="round")).encode(order="order:Q"),
        chance(plane),
        plane.place(current.mark_circle(size=130, color=theme.INK, opacity=1)),
        _caption(current, _RULE, -14, bold=True),
        _caption(current, remark, SIDE + 52),
        *([_caption(current, "datum.series", -30)] if rows[1:] else []),
    ]
    # Each model has a scale of its own, so this axis is drawn from the data.
    x: dict[str, Any] = {"scale": {"domain": [0, 1]}, "axis": None}
    ticks = chosen.transform_flatten(["tick", "label"])
    under: Any = {"y": SIDE + 11, "color": theme.MUTED, "fontSize": 11}
    distributions = [
        bars(chosen, x),
        ticks.mark_text(**under).encode(x=alt.X("tick:Q", **x), text="label:N"),
        chosen.mark_text(**under | {"y": SIDE + 28, "x": SIDE / 2, "color": theme.INK}).encode(
            text="axis:N"
        ),
        current.mark_rule(color=theme.INK, strokeWidth=2).encode(x=alt.X("place:Q", **x)),
    ]
    counts = matrix(current)
    counts.layer.append(_caption(current, _RATES, SIDE + 16))
    panels = [
        theme.holding(alt.LayerChart(width=SIDE, height=SIDE), layers)
        for layers in (roc, distributions)
    ]
    chart = theme.grid([*panels, counts], title, notes)
    chart.params = [control.param for control in controls]
    return chart


def _check_start(start: Start, result: Result) -> None:
    for value in start.values() if isinstance(start, Mapping) else [start]:
        if not isinstance(value, int | float | Decimal | str | np.generic | None) or value != value:
            raise InputError(f"`start` is {value!r}. Give a value of the score.")
    if not isinstance(start, Mapping) or not result.series:
        return
    if "model" not in result.frame:
        if len(start) > 1:
            raise InputError(
                f"`start` names {list(start)}, but the result does not say which model it is of. "
                "Give one value."
            )
        return
    models = list(dict.fromkeys(series.model for series in result.series))
    if unknown := [name for name in start if theme.safe(name) not in models]:
        raise InputError(f"`start` names {unknown[0]!r}, which is no model. Use one of {models}.")


def _controls(rows: Sequence[dict[str, Any]]) -> tuple[str, str, str, list[alt.Parameter]]:
    """Return the shown curve's parameter name, two Vega expressions, and the inputs.

    The expressions give whether a point is flagged, and why it is not the typed one.
    """
    shown, steps, typed, model, typed_at = (
        theme.unique_name(name) for name in ("shown", "steps", "typed", "model", "at")
    )
    moved_at = f"{typed}_outdated"  # By this name, charts.js knows to empty the box.
    menu = alt.binding_select(
        options=list(range(len(rows))), labels=[row["series"] for row in rows], name="Show "
    )
    slider = alt.binding_range(
        min=-max(row["start"] for row in rows),
        max=max(len(row["tp"]) - 1 - row["start"] for row in rows),
        step=1,
        name="Points to flag, fewer or more ",
    )
    box = alt.binding(input="text", name="Or type a threshold ", autocomplete="off")
    controls = [
        alt.param(shown, 0, menu if rows[1:] else alt.Undefined),
        alt.param(steps, 0, slider),
        alt.param(typed, "", box),
        alt.param(model, expr=f"{[row['model'] for row in rows]}[{shown}]"),
        # Vega-Lite cannot link two inputs, so the one that changed last holds.
        alt.param(typed_at, expr=f"[{typed}, now()][1]"),
        alt.param(moved_at, expr=f"[{steps}, {model}, now()][2]"),
    ]
    grade = f"indexof(datum.grades, trim({typed}))"
    value = f"(length(datum.grades) ? ({grade} < 0 ? NaN : {grade}) : toNumber(trim({typed})))"
    is_typed = f"{typed_at} >= {moved_at} && isValid({value})"
    is_reached = f"datum.sign * datum.cut >= datum.sign * {value}"
    remark = (
        f"!trim({typed}) ? '' : !isValid({value}) ? 'Not used: type a score such as '"
        " + datum.example "
        f": !({is_typed}) ? 'The typed threshold no longer holds' "
        f": datum.order && datum.cut != {value} ? 'The nearest drawn point that flags no more' : ''"
    )
    is_flagged = f"{is_typed} ? {is_reached} : datum.order <= datum.start + {steps}"
    return shown, is_flagged, remark, controls


def _caption(current: alt.Chart, text: str, y: int, *, bold: bool = False) -> alt.Chart:
    weight: Any = "bold" if bold else "normal"
    mark = current.mark_text(
        x=0,
        y=y,
        align="left",
        color=theme.INK,
        fontSize=12,
        fontWeight=weight,
        limit=_CAPTION_WIDTH,
    )
    return mark.transform_calculate(caption=text).encode(text="caption:N")


def _rows(curves: Sequence[Line], starts: Sequence[float]) -> list[dict[str, Any]]:
    by_model, rows = Histogram.by_model(curves), []
    names = theme.abbreviate([curve.series.name for curve in curves])
    for number, full in enumerate(curves):
        model, keep = full.series.model, full.selection(len(curves))
        first = max(0, int(np.sum(full.sign * full.cuts >= full.sign * starts[number])) - 1)
        keep[first] = True
        curve, bins = full.filter(keep), by_model[model]
        cuts, dtype, ticks = curve.cuts, curve.points["threshold"].dtype, bins.ticks()
        if dtype in (pl.Float16, pl.Float32):
            cuts = np.array([float(as_typed(c, dtype)) if abs(c) < HUGE else c for c in cuts])
        tp, fp = (curve.points[name].to_list() for name in ("tp", "fp"))
        row = {
            "curve": number,
            "series": names[curve.series.name],
            "model": list(by_model).index(model),
            "start": int(keep[:first].sum()),
            "sign": curve.sign,
            "grades": list(bins.grades),
            "cut": cuts.tolist(),
            "text": (texts := curve.texts()),
            "example": texts[len(texts) // 2],
            "tp": tp,
            "fp": fp,
            "pos": tp[-1],
            "neg": fp[-1],
            "place": bins.scale.place(cuts - curve.sign * bins.step / 2).round(4).tolist(),
            "tick": bins.scale.place(np.array(list(ticks))).tolist(),
            "label": list(ticks.values()),
            "axis": bins.scale.labelled("Score"),
        }
        rows.append(bins.row(full, is_placed=True) | row)
    return rows


def _starts(curves: Sequence[Line], start: Start, keys: Sequence[str]) -> list[float]:
    """Return each curve's first threshold: its own from a frame, or else that of its model."""
    if not isinstance(start, pl.DataFrame):
        firsts = {curve.series.model: curve for curve in reversed(curves)}
        by_model = {model: _start(curve, start) for model, curve in firsts.items()}
        return [by_model[curve.series.model] for curve in curves]
    shared = [key for key in keys if key in start]
    points = Result.of(start, [MATRIX_WITH_BOUNDS], ["threshold"], "`threshold`", shared)
    given = {(one.segment, one.model): row["threshold"] for one, row in points.rows()}
    starts = []
    for curve in curves:
        segment, model = curve.series.segment, curve.series.model
        own = next(
            (given[key] for key in product((segment, ""), (model, "")) if key in given), None
        )
        starts.append(float(curve.cuts[0]) if own is None else _start(curve, own))
    return starts


def _start(curve: Line, start: Start) -> float:
    """Return the first threshold, on the scale of `Line.cuts`. A model's None flags nothing."""
    dtype = curve.points["threshold"].dtype
    given = start
    if isinstance(start, Mapping):
        by_name = {theme.safe(name): value for name, value in start.items()}
        model = curve.series.model or next(iter(by_name), "")
        if (given := by_name.get(model)) is None and model in by_name:
            return float(curve.cuts[0])
    if given is None:
        return float(curve.cuts[(curve["tpr"] - curve["fpr"]).argmax()])
    value = pl.Series([given]).cast(
        dtype if dtype.is_float() or dtype == pl.Enum else pl.Float64, strict=False
    )
    if value.has_nulls():
        raise InputError(f"`start` is {given!r}. Give a value of the score.")
    return float(np.clip(value.to_physical().cast(pl.Float64).item(), -HUGE, HUGE))
