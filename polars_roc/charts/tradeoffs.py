"""Other views of the same curve: precision-recall, detection error, gains and net benefit."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import polars as pl

from polars_roc._inference.score_interval import Z95
from polars_roc._inputs.scores import PROBABILITY_RANGE
from polars_roc._methods.results import CURVE
from polars_roc._util.arrays import Array, share
from polars_roc.charts import _theme as theme
from polars_roc.charts._curves import CURVE_COLUMNS, Line, curve_styles, read_curves
from polars_roc.charts._lines import FPR, Plane, band, lines, style_notes
from polars_roc.charts._scales import LINEAR, PROBIT, Axis, Scale, log_rates, round_up
from polars_roc.charts._series import Keys, Result
from polars_roc.engines.base import Frame
from polars_roc.errors import InputError

_RISKS = 201  # Under two pixels apart.
_BANDED_LINES = 4
_LIFTS = (1, 2, 5)
# Below this average precision and prevalence, curves would hug the floor of a linear axis.
_LOW_PRECISION, _RARE = 0.25, 0.05
_MAX_RATE = 0.95  # Where the axes of error rates and of threshold probabilities end.


class _View(NamedTuple):
    plane: Plane
    guides: list[alt.Chart]
    notes: Sequence[str] = ()
    band: Callable[[Line], list[dict[str, Any]]] | None = None


def tradeoff_chart(
    frame: Frame,
    by: Keys,
    title: str,
    view: Callable[[Sequence[Line]], _View],
    measure: tuple[str, str] = ("auc", "AUC"),
) -> alt.LayerChart:
    """Return one view of the curves. `measure` is the column and name of the legend's figure."""
    column, name = measure
    result = Result.of(frame, [CURVE], (*CURVE_COLUMNS, "precision", column), "`curve`", by)
    curves, notes = read_curves(result)
    styles = curve_styles(curves, result, column, name)
    plane, guides, view_notes, band_of = view(curves)
    if band_of:
        rows = [
            row | styles.band_fields(curve.series) for curve in curves for row in band_of(curve)
        ]
        guides.append(plane.place(band(rows)))
    layers = [*guides, *lines(curves, styles, plane, len(curves))]
    notes = [*view_notes, *notes, *style_notes(styles, name)]
    return theme.titled(theme.panel(layers), title, notes)


def precision_recall(curves: Sequence[Line]) -> _View:
    def precision(curve: Line) -> dict[str, list[Any]]:
        # The first step's precision holds from a recall of 0, where none is defined.
        values = curve.numbers("precision")
        return {"precision": [values[1] if value is None else value for value in values]}

    prevalences = np.array([curve.last("precision") for curve in curves])
    typical = np.median([curve.last("average_precision") for curve in curves] or [1])
    is_on_the_floor = typical < _LOW_PRECISION and np.median(prevalences) < _RARE
    scale = log_rates(prevalences) if is_on_the_floor else Scale(LINEAR, 0, 1)
    plane = Plane(
        Axis("Recall (true positive rate)", "datum.tpr"),
        Axis.of_rates("Precision", "datum.precision", scale),
        precision,
        [theme.tip("precision", "Precision", ".3~p")],
        line={"interpolate": "step-before"},
    )
    chance = [{"tpr": x, "precision": c.last("precision")} for c in _pooled(curves) for x in (0, 1)]
    return _View(plane, [plane.guide(chance)])


def detection_errors(curves: Sequence[Line]) -> _View:
    """Return the DET view. On its normal-deviate axes, normal scores give straight lines."""
    rates = np.concatenate([np.zeros((2, 0)), *([c["fpr"], 1 - c["tpr"]] for c in curves)], axis=1)
    rates, scales = rates[:, (rates < _MAX_RATE).all(axis=0)], []
    for axis_rates, other_rates in (rates, rates[::-1]):
        least, most = (
            axis_rates[axis_rates > 0].min(initial=0.05),
            axis_rates[other_rates > 0].max(initial=0),
        )
        low = max((tick for tick in PROBIT.ticks if tick <= max(least, 1e-7)), default=1e-7)
        scales.append(
            Scale(PROBIT, low, min(t for t in PROBIT.ticks if t >= most and t > 1.1 * low))
        )
    x = Axis.of_rates(FPR, "datum.fpr", scales[0])
    y = Axis.of_rates("False negative rate", "1 - datum.tpr", scales[1], is_vertical=True)
    plane = Plane(x, y, line={"clip": True})
    ends = max(scales[0].low, 1 - scales[1].high), min(scales[0].high, 1 - scales[1].low)
    chance = [{"fpr": rate, "tpr": rate} for rate in ends] if ends[0] < ends[1] else []
    return _View(plane, [plane.guide(chance)])


def cumulative_gains(curves: Sequence[Line]) -> _View:
    def gains(curve: Line) -> dict[str, list[Any]]:
        flagged = (curve["tp"] + curve["fp"]) / curve.size
        return {"flagged": _short(flagged), "lift": share(curve["tpr"], flagged).round(2).tolist()}

    axes = (
        Axis("Share of rows flagged", "datum.flagged"),
        Axis("Share of positives found", "datum.tpr"),
    )
    tips = [theme.tip("flagged", "Flagged", ".3~p"), theme.tip("lift", "Lift", ".2f")]
    plane = Plane(*axes, gains, tips)
    rays = [{"guide": lift, "flagged": y / lift, "tpr": y} for lift in _LIFTS for y in (0, 1)]
    names = [{"name": f"lift {lift}", "flagged": 1 / lift, "tpr": 1} for lift in _LIFTS]
    text = theme.chart(names).mark_text(dy=-7, color=theme.MUTED, fontSize=10, aria=False)
    return _View(plane, [plane.guide(rays), plane.place(text).encode(text="name:N")])


def net_benefit(curves: Sequence[Line]) -> _View:
    """Return Vickers and Elkin's decision curve.

    A threshold of `p` says that a false positive costs as much as `p / (1 - p)` true positives
    gain.
    """

    def risks(curve: Line) -> Array:
        given = curve.cuts[1:]
        if (
            curve.points["threshold"].dtype == pl.Enum
            or (given != given.clip(*PROBABILITY_RANGE)).any()
        ):
            raise InputError("`net_benefit` needs the curve of probabilities, within 0 and 1.")
        scores = given.clip(0, 1)
        return np.append(1, scores if curve.sign > 0 else 1 - scores)

    def benefit(tp: Array | float, fp: Array | float, risk: Array, size: float) -> Array:
        return np.maximum((tp - fp * risk / np.maximum(1 - risk, 1e-9)) / size, -1)

    def columns(curve: Line) -> dict[str, list[Any]]:
        risk = curve.cuts if curve.sign > 0 else 1 - curve.cuts
        return {
            "risk": _short(risk),
            "benefit": _short(benefit(curve["tp"], curve["fp"], risk, curve.size)),
        }

    large = [curve for curve in curves if not curve.is_small] or curves  # These set the axes.
    top = round_up(max((curve.last("precision") for curve in large), default=1))
    reaches = {c.series: risks(c)[c["tpr"].searchsorted(0.05)] for c in curves}
    reach = max((reaches[curve.series] for curve in large), default=1)
    right = min(round_up(max(reach, 1e-9)), _MAX_RATE)
    x_scale, y_scale = {"domain": [0, right]}, {"domain": [-top / 5, top], "nice": False}
    axes = (
        Axis("Threshold probability", "datum.risk", x_scale, {"format": "~p", "tickCount": 5}),
        Axis("Net benefit per row", "datum.benefit", y_scale, {"tickCount": 5}),
    )
    # A curve's own points can lie far apart on this axis.
    grid = np.linspace(0, right, _RISKS)
    tips = [theme.tip("benefit", "Net benefit", ".3~g")]
    plane = Plane(*axes, columns, tips, {"clip": True}, lambda curve: _at_each(curve, grid))
    rows = [{"guide": "none", "risk": risk, "benefit": 0} for risk in (0, right)]
    for curve in _pooled(curves):
        risk = np.union1d(grid, np.linspace(0, min(right, 2 * top), 50))
        every = benefit(curve.last("tp"), curve.last("fp"), risk, curve.size)
        rows += [
            {"guide": "all", "risk": x, "benefit": y} for x, y in zip(risk, every, strict=True)
        ]
    note = "Dashed: flagging no row" + (" (flat) or every row" if _pooled(curves) else "")
    if len(curves) > _BANDED_LINES or not curves or not all(curve.is_counted for curve in curves):
        return _View(plane, [plane.guide(rows)], [note])

    def interval(curve: Line) -> list[dict[str, Any]]:
        """Return Wald's bounds, with one more true and false positive for when there are few."""
        points = _at_each(curve, grid)
        risk = np.array(columns(points)["risk"])
        tp, fp, odds, size = points["tp"], points["fp"], risk / (1 - risk), curve.size
        value = benefit(tp, fp, risk, size)
        reach = Z95 * np.sqrt(np.maximum((tp + 1 + (fp + 1) * odds**2) / size - value**2, 0) / size)
        low, high = (_short(np.clip(end, -top / 5, top)) for end in (value - reach, value + reach))
        return [
            {"risk": x, "benefit": a, "high": b} for x, a, b in zip(risk, low, high, strict=True)
        ]

    return _View(
        plane,
        [plane.guide(rows)],
        [note, "Band: 95% intervals, were the rows independent"],
        interval,
    )


def _at_each(curve: Line, risks: Array) -> Line:
    """Return the points at these probabilities, interpolated if the curve was thinned."""
    cuts = np.sort(risks if curve.sign > 0 else 1 - risks).round(12)[:: -curve.sign]
    known, wanted = -curve.sign * curve.cuts, -curve.sign * cuts
    rows = np.searchsorted(known, wanted, "right") - 1
    points = curve.points[rows].with_columns(threshold=cuts)
    if not curve.has_its_area:
        points = points.with_columns(
            pl.Series(name, np.interp(wanted, known, curve[name]) * (rows > 0))
            for name in ("tp", "fp", "tpr", "fpr")
        )
    return Line(curve.series, points, curve.sign)


def _pooled(curves: Sequence[Line]) -> list[Line]:
    """Return a list of the curve of all rows, or an empty one if there is none."""
    is_alone = len({curve.series.segment for curve in curves}) == 1
    return [curve for curve in curves if curve.series.is_overall or is_alone][:1]


def _short(values: Array) -> list[float]:
    return [float(f"{value:.6g}") for value in values]
