"""The two classes' score distributions, recovered from a curve, on a scale that shows them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_roc._util.arrays import Array
from polars_roc.charts import _theme as theme
from polars_roc.charts._curves import HUGE, Line
from polars_roc.charts._scales import LINEAR, LOG, LOGIT, SIGNED_LOG, Scale

_BINS = 40
_CLASS_COLOURS = ["#9b4fd1", "#8c8c8c"]  # None of those that segments and models have.
_TAIL = 0.005  # The share of a class that may lie beyond either end of the axis.
_COARSE_LEVELS = 2000  # On a finer grid, scores count as continuous.
_WORTH_A_TRANSFORM = 0.5  # The gain in entropy that it takes: bars over 1.65 times as many bins.


@dataclass(frozen=True)
class Histogram:
    """One model's bins, of equal width on the `scale`. The end bins hold the tails."""

    scale: Scale
    count: int = _BINS
    step: float = 0.0
    grades: Sequence[str] = ()

    @staticmethod
    def by_model(curves: Sequence[Line]) -> dict[str, Histogram]:
        """Return each model's bins, which all its segments share so that they can be compared."""
        models = dict.fromkeys(curve.series.model for curve in curves)
        return {m: _best([c for c in curves if c.series.model == m]) for m in models}

    @property
    def edges(self) -> Array:
        return self.scale.spaced(self.count + 1)

    def ticks(self) -> dict[float, str]:
        if self.grades:
            short, every = theme.abbreviate(self.grades, 10), -(-len(self.grades) // 7)
            return {
                n: theme.safe(short[name]) for n, name in enumerate(self.grades) if not n % every
            }
        is_logit = self.scale.transform is LOGIT
        ticks = self.scale.ticks(4 if is_logit else 5)
        if self.step >= 1:
            ticks = [tick for tick in ticks if tick % 1 == 0]
        texts = {
            tick: f"1\u2212{1 - tick:.0e}" if is_logit and tick > 0.9995 else f"{tick:.15g}"
            for tick in ticks
        }
        return {tick: text.replace("e-0", "e-").replace("e+0", "e") for tick, text in texts.items()}

    def shares(self, curve: Line) -> Array:
        """Return each bin's share of the positives, and of the negatives."""
        edges, sign = self.edges, curve.sign
        forward = self.scale.place
        by_class = []
        for rate in (curve["tpr"], curve["fpr"]):
            if curve.is_whole or (self.step and curve.has_its_area):
                flagged = rate[np.searchsorted(-sign * curve.cuts, -sign * edges, "right") - 1]
            elif self.step:  # A point flags the whole of its own level.
                ends = curve.cuts[1:] - sign * self.step / 2
                ends = np.append(curve.cuts[1] + sign * self.step / 2, ends)
                flagged = np.interp(edges, ends[::-sign], rate[::-sign])
            else:  # The rows between two of its points lie somewhere in between.
                flagged = np.interp(forward(edges), forward(curve.cuts)[::-sign], rate[::-sign])
            above = flagged if sign > 0 else 1 - flagged
            above[0], above[-1] = 1, 0
            by_class.append(above[:-1] - above[1:])
        return np.array(by_class)

    def row(self, curve: Line, *, is_placed: bool = False) -> dict[str, Any]:
        """Return the data row for `bars`. With `is_placed`, its edges run from 0 to 1."""
        positives, negatives = self.shares(curve).round(4).tolist()
        ends = zip(self.edges[:-1] + self.step / 2, self.edges[1:] - self.step / 2, strict=True)
        digits = 4 + max(0, int(np.log10(abs(self.scale.high) / np.diff(self.edges).max() + 1)))
        spans = [" to ".join(dict.fromkeys(f"{end:.{digits}g}" for end in pair)) for pair in ends]
        scores = curve.cuts[1:]
        spans[0] += " or less" * bool(scores.min() < self.scale.low)
        spans[-1] += " or more" * bool(scores.max() > self.scale.high)
        edges = (np.linspace(0, 1, self.count + 1) if is_placed else self.edges).tolist()
        names = [theme.safe(name) for name in self.grades] or spans
        return {"Positives": positives, "Negatives": negatives, "edges": edges, "span": names}


def bars(rows: alt.Chart, x: dict[str, Any]) -> alt.Chart:
    """Return the two classes' overlapping histograms."""
    colours: Any = {"domain": ["Positives", "Negatives"], "range": _CLASS_COLOURS}
    share = theme.axis("Share of the class", format=theme.PERCENT, tickCount=4)
    return (
        rows.transform_calculate(bin="sequence(length(datum.Positives))")
        .transform_flatten(["bin", "Positives", "Negatives", "span"])
        .transform_fold(["Negatives", "Positives"], as_=["class", "share"])
        .transform_calculate(x="datum.edges[datum.bin]", x2="datum.edges[datum.bin + 1]")
        .mark_rect(opacity=0.55)
        .encode(
            x=alt.X("x:Q", **x),
            x2="x2:Q",
            y=alt.Y("share:Q", axis=share),
            y2=alt.Y2Datum(0),
            color=alt.Color(
                "class:N",
                scale=colours,
                legend=theme.legend(None, orient="top", direction="horizontal", offset=6),
            ),
            tooltip=[
                theme.tip("class", "Class"),
                theme.tip("span", "Scores"),
                theme.tip("share", "Share", ".1%"),
            ],
        )
    )


def _best(curves: Sequence[Line]) -> Histogram:
    """Return the bins, on a linear or transformed scale, that spread the bars most evenly."""
    if isinstance(dtype := curves[0].points["threshold"].dtype, pl.Enum):
        grades = dtype.categories.to_list()
        return Histogram(Scale(LINEAR, -0.5, len(grades) - 0.5), len(grades), 1, grades)
    scores = np.unique(np.concatenate([curve.cuts for curve in curves]))
    scores = scores[np.abs(scores) < HUGE]
    if len(scores) < 2:
        middle = float(scores[0]) if len(scores) else 0.0
        return Histogram(
            Scale(LINEAR, middle - max(1, abs(middle)), middle + max(1, abs(middle))), 5
        )
    ends = np.array([_body(curve) for curve in curves]).clip(scores[0], scores[-1])
    low, high = (ends.min(), ends.max()) if np.ptp(ends) else scores[[0, -1]]
    choices = [_linear(float(low), float(high), _step(scores))]
    inside = scores[(scores >= low) & (scores <= high)]
    for transform, applies, usable in (
        (LOG, low >= 0 and scores[-1] > 1, inside[inside > 0]),
        (LOGIT, 0 <= scores[0] < scores[-1] <= 1, inside[(inside > 0) & (inside < 1)]),
        (SIGNED_LOG, low < 0, inside),
    ):
        if applies and len(usable) > _BINS:
            least = float(usable[0])
            if transform is LOGIT and usable[-1] > 1e-8:
                least = max(least, 1e-16)
            choices.append(Histogram(Scale(transform, least, float(usable[-1]))))
    largest = max(curves, key=lambda curve: curve.size)
    return max(choices, key=lambda b: _entropy(b, largest) + _WORTH_A_TRANSFORM * (b is choices[0]))


def _body(curve: Line) -> Array:
    """Return the two scores between which both classes lie, but for their thin tails."""
    rates = curve["tpr"], curve["fpr"]
    first = min(rate.searchsorted(_TAIL) for rate in rates)
    return curve.cuts[[first, max(rate.searchsorted(1 - _TAIL) for rate in rates)]]


def _step(scores: Array) -> float:
    """Return the spacing of a grid that all scores lie on, such as hundredths, or else 0."""
    for step in (float(f"{np.diff(scores).min():.6g}"), 1.0):
        levels = (scores - scores[0]) / step
        if levels[-1] < _COARSE_LEVELS and np.abs(levels - levels.round()).max() < 0.01:
            return step
    return 0.0


def _linear(low: float, high: float, step: float) -> Histogram:
    """Return linear bins. On a grid each holds equally many levels, or the bars form a comb."""
    if not step:
        return Histogram(Scale(LINEAR, low, high))
    levels = round((high - low) / step) + 1
    each = -(-levels // _BINS)
    count = -(-levels // each)
    return Histogram(Scale(LINEAR, low - step / 2, low + step * (each * count - 0.5)), count, step)


def _entropy(bins: Histogram, curve: Line) -> float:
    shares = bins.shares(curve)
    return float(-(shares * np.log(np.maximum(shares, 1e-12))).sum() / 2)
