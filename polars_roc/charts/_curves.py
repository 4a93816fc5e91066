"""The curves in a result, as arrays thin enough to draw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from polars_roc._inference.inference import MIN_UNITS
from polars_roc._methods import curve_thinning as thinning
from polars_roc._util.arrays import Array, group_offsets
from polars_roc._util.numbers import threshold_text
from polars_roc.charts._series import Result, Series, drawable, undefined_note
from polars_roc.charts._styles import Styles
from polars_roc.charts._theme import safe
from polars_roc.errors import InputError

CURVE_COLUMNS = "threshold", "fpr", "tpr", "tp", "fp", "auc"
HUGE = 1e300  # JSON has no infinity.
MAX_CURVES = 200
_FEW_POINTS = 200  # A longer curve is taken to be thinned.
_LEAST_POINTS, _POINTS_PER_CURVE = 50, 1000
_POINTS_PER_CHART = 10_000


@dataclass(slots=True)
class Line:
    """The rows of one curve, from the origin up.

    Attributes
    ----------
    sign
        1 where high scores are flagged, and -1 where low ones are.
    beyond
        After `filter`: for each point, the nearest score that it does not flag, where known.
    """

    series: Series
    points: pl.DataFrame
    sign: int = 1
    beyond: pl.Series | None = None

    def __getitem__(self, column: str) -> Array:
        return self.points[column].cast(pl.Float64).to_numpy()

    def last(self, column: str) -> float:
        return float(self.points[column][-1])

    @property
    def size(self) -> float:
        return self.last("tp") + self.last("fp") if "tp" in self.points else 0

    @property
    def cuts(self) -> Array:
        """The thresholds as finite numbers. Grades stand at their rank."""
        thresholds = self.points["threshold"]
        numbers = thresholds.to_physical() if thresholds.dtype == pl.Enum else thresholds
        return numbers.cast(pl.Float64).clip(-HUGE, HUGE).fill_null(2 * HUGE * self.sign).to_numpy()

    @property
    def is_whole(self) -> bool:
        """Whether the curve is short, and has lost no point that would change its area."""
        return len(self.points) <= _FEW_POINTS and self.has_its_area

    @property
    def has_its_area(self) -> bool:
        return bool(abs(np.trapezoid(self["tpr"], self["fpr"]) - self.last("auc")) < 1e-12)

    def texts(self) -> list[str]:
        """Return the thresholds as text, each as a number that flags the same rows."""
        return threshold_texts(self.points["threshold"], self._beyond())

    def _beyond(self) -> pl.Series:
        """Return the nearest score that each point does not flag, or null if that is unknown.

        Points may be left out, so the next point holds that score only if it adds one row.
        """
        if self.beyond is not None:
            return self.beyond
        if not self.is_counted:
            return pl.Series().clear(len(self.points))
        added = (pl.col("tp") + pl.col("fp")).diff().shift(-1)
        return self.points.select(
            pl.when(added == 1).then(pl.col("threshold").shift(-1))
        ).to_series()

    @property
    def is_small(self) -> bool:
        """Whether a class has so few rows that an extreme AUC means little."""
        return self.is_counted and min(self.last("tp"), self.last("fp")) < MIN_UNITS

    @property
    def is_counted(self) -> bool:
        return "tp" in self.points and self.points["tp"].dtype.is_integer()

    def selection(self, n_curves: int) -> Array:
        """Return a mask of the points to draw in a chart of `n_curves`."""
        limit = min(_POINTS_PER_CURVE, max(_POINTS_PER_CHART // n_curves, _LEAST_POINTS))
        if len(self.points) <= limit:
            return np.ones(len(self.points), np.bool_)
        fpr, tpr = self["fpr"], self["tpr"]
        sizes = (
            1 / rate[[rate.searchsorted(0, "right").clip(max=len(rate) - 1)]] for rate in (fpr, tpr)
        )
        n_neg, n_pos = (np.maximum(np.minimum(size, 1e9), len(fpr) / 2) for size in sizes)
        cells = thinning.cells(fpr, tpr, n_neg, n_pos, limit - 1)
        keep = thinning.select(np.diff(cells, prepend=-1))
        keep[-1] = True
        return keep

    def filter(self, keep: Array) -> Line:
        mask = pl.Series(keep)
        return replace(self, points=self.points.filter(mask), beyond=self._beyond().filter(mask))

    def numbers(self, column: str) -> list[float | None]:
        """Return a column for the spec, at more precision than a screen or tooltip shows."""
        return self.points[column].cast(pl.Float64).round_sig_figs(6).to_list()


def threshold_texts(thresholds: pl.Series, beyond: pl.Series | None = None) -> list[str]:
    others = [None] * len(thresholds) if beyond is None else beyond
    return [
        "none flagged" if value is None else safe(threshold_text(value, thresholds.dtype, other))
        for value, other in zip(thresholds, others, strict=True)
    ]


def curve_styles(
    curves: Sequence[Line], result: Result, column: str, measure: str, **options: Any
) -> Styles:
    series, values = [curve.series for curve in curves], [curve.last(column) for curve in curves]
    small = [curve.series for curve in curves if curve.is_small]
    return Styles(series, values, measure, result.key_title, small=small, **options)


def read_curves(result: Result, limit: int = MAX_CURVES) -> tuple[list[Line], list[str]]:
    """Return the curves that can be drawn, and notes on those that are not."""
    frame, codes, signs = result.frame, result.codes, np.where(result.is_lower, -1, 1)
    fpr, tpr = frame["fpr"].to_numpy(), frame["tpr"].to_numpy()
    is_backwards = (fpr[1:] < fpr[:-1]) | (tpr[1:] < tpr[:-1])
    if (codes[1:] < codes[:-1]).any() or (is_backwards & (codes[1:] == codes[:-1])).any():
        order = np.lexsort((tpr, fpr, codes))
        frame, codes, signs = frame[order], codes[order], signs[order]

    offsets = group_offsets(codes)
    ends = frame[offsets[1:] - 1]
    is_defined = (ends["fpr"].is_not_null() & ends["tpr"].is_not_null()).to_numpy()
    notes = undefined_note([result.series[i].name for i in (~is_defined).nonzero()[0]])
    defined = is_defined.nonzero()[0]
    sizes = (ends["tp"] + ends["fp"]).to_numpy()[defined] if "tp" in ends else defined * 0
    kept, left_out = drawable([result.series[i] for i in defined], sizes.tolist(), limit)
    curves = [
        Line(result.series[i], frame[offsets[i] : offsets[i + 1]], int(signs[offsets[i]]))
        for i in defined[kept]
    ]
    n_origins = (((curve["fpr"] == 0) & (curve["tpr"] == 0)).sum() for curve in curves)
    if "tp" in frame and any(count > 1 for count in n_origins):
        raise InputError(
            "Several curves share the same keys. Name the column that differs in `by`."
        )
    return curves, notes + left_out
