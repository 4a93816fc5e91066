"""The two classes' score distributions, recovered from a curve."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_roc._results.declarations import CURVE
from polars_roc._util.arrays import Array
from polars_roc.charts import _theme as theme
from polars_roc.charts._curves import Line, read_curves
from polars_roc.charts._series import Keys, Result
from polars_roc.engines.base import Frame

CURVE_COLUMNS = "threshold", "fpr", "tpr", "tp", "fp", "auc"
MAX_PANELS = 12
_BINS = 40
_TAIL = 0.002
_FEW_POINTS = 200
_HUGE = 1e300  # JSON has no infinity.


def scores_chart(result: Frame, by: Keys, title: str) -> alt.LayerChart | alt.ConcatChart:
    curves, notes = read_curves(
        Result.of(result, [CURVE], CURVE_COLUMNS, "`curve`", by), MAX_PANELS
    )
    curves.sort(key=lambda curve: not curve.series.is_overall)
    spans, panels = model_ranges(curves), []
    for curve in curves:
        row = histogram(curve, spans[curve.series.model])
        overlap = f"Overlap {np.minimum(row['Positives'], row['Negatives']).sum():.0%}"
        size = (460, 240) if len(curves) == 1 else (220, 130)
        chart = alt.LayerChart(
            layer=[bars(theme.chart([row]), curve)], width=size[0], height=size[1]
        )
        if len(curves) == 1:
            return theme.titled(chart, title, [overlap, *notes])
        panels.append(theme.titled(chart, curve.series.name, [overlap], is_panel=True))
    return theme.titled(alt.ConcatChart(concat=panels, columns=3), title, notes)


def positions(curve: Line) -> Array:
    """The thresholds as finite numbers, descending. Grades stand at their rank."""
    thresholds = curve.points["threshold"]
    numbers = (thresholds.to_physical() if thresholds.dtype == pl.Enum else thresholds).cast(
        pl.Float64
    )
    return numbers.clip(-_HUGE, _HUGE).fill_null(2 * _HUGE).to_numpy()


def is_whole(curve: Line) -> bool:
    """Whether the scores are grades or whole numbers, in whatever dtype."""
    return bool((positions(curve) % 1 == 0).all())


def score_range(curves: Sequence[Line]) -> tuple[float, float]:
    """The scores between the thin outer tails of both classes."""
    ends: list[float] = []
    for curve in curves:
        cuts, rates = positions(curve), (curve["tpr"], curve["fpr"])
        first = min(rate.searchsorted(_TAIL) for rate in rates)
        last = max(rate.searchsorted(1 - _TAIL) for rate in rates)
        inner = cuts[first : last + 1]
        ends += (
            inner[np.abs(inner) < _HUGE][[0, -1]].tolist() if (np.abs(inner) < _HUGE).any() else []
        )
    low, high = min(ends, default=0.0), max(ends, default=1.0)
    return (
        (low, high) if low < high else (low - max(0.5, abs(low) / 2), high + max(0.5, abs(low) / 2))
    )


def model_ranges(curves: Sequence[Line]) -> dict[str, tuple[float, float]]:
    """One range per model, so that its segments can be compared."""
    models = dict.fromkeys(curve.series.model for curve in curves)
    return {m: score_range([c for c in curves if c.series.model == m]) for m in models}


def histogram(curve: Line, span: tuple[float, float]) -> dict[str, Any]:
    """Each class's share in equal bins over `span`. The end bins hold the tails."""
    low, high = span
    n_bins = _BINS
    if high - low < _BINS and low % 1 == high % 1 == 0 and is_whole(curve):
        low, high, n_bins = low - 0.5, high + 0.5, int(high - low) + 1
    edges, cuts = np.linspace(low, high, n_bins + 1), positions(curve)
    # Where points have been dropped, the rows between two thresholds lie somewhere in between.
    area = np.trapezoid(curve["tpr"], curve["fpr"]) if len(cuts) <= _FEW_POINTS else np.nan
    is_exact = n_bins < _BINS or abs(area - curve.last("auc")) < 1e-12
    row: dict[str, Any] = {"start": low, "width": (high - low) / n_bins, "whole": n_bins < _BINS}
    for name, rate in (("Positives", curve["tpr"]), ("Negatives", curve["fpr"])):
        if is_exact:
            above = rate[np.searchsorted(-cuts, -edges, "right") - 1]
        else:
            above = np.interp(edges, cuts[::-1], rate[::-1])
        above[0], above[-1] = 1, 0
        row[name] = (above[:-1] - above[1:]).round(4).tolist()
    return row


def bars(rows: alt.Chart, example: Line | None) -> alt.Chart:
    """Overlapping histograms from rows that `histogram` made."""
    ticks: dict[str, Any] = {"tickCount": 5, "grid": False}
    if example and isinstance(dtype := example.points["threshold"].dtype, pl.Enum):
        names = theme.literal(dtype.categories.to_list())
        ticks |= {
            "values": list(range(len(dtype.categories))),
            "labelExpr": f"{names}[datum.value]",
        }
    colours: Any = {"domain": ["Positives", "Negatives"], "range": [theme.VERMILION, theme.BLUE]}
    scale: Any = {"zero": False, "nice": False}
    return (
        rows.transform_calculate(bin="sequence(length(datum.Positives))")
        .transform_flatten(["bin", "Positives", "Negatives"])
        .transform_fold(["Negatives", "Positives"], as_=["class", "share"])
        .transform_calculate(x="datum.start + datum.bin * datum.width", x2="datum.x + datum.width")
        .mark_rect(opacity=0.55)
        .encode(
            x=alt.X("x:Q", scale=scale, axis=theme.axis("Score", **ticks)),
            x2="x2:Q",
            y=alt.Y(
                "share:Q", axis=theme.axis("Share of the class", format=theme.PERCENT, tickCount=4)
            ),
            y2=alt.datum(0),
            color=alt.Color(
                "class:N", scale=colours, legend=theme.legend(None, orient="top", offset=6)
            ),
            tooltip=[
                theme.tip("class", "Class"),
                theme.tip("x", "From", ".4~g"),
                theme.tip("x2", "To", ".4~g"),
                theme.tip("share", "Share", ".1%"),
            ],
        )
    )
