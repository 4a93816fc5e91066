"""The curves in a result, as arrays thin enough to draw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from polars_roc._inference.inference import MIN_UNITS
from polars_roc._results import thinning
from polars_roc._util.arrays import Array, group_offsets
from polars_roc.charts._series import Result, Series, drawable, undefined_note
from polars_roc.charts._styles import Styles
from polars_roc.errors import InputError

MAX_CURVES = 200
_POINTS_PER_CURVE = 1000
_POINTS_PER_CHART = 10_000


@dataclass(slots=True)
class Line:
    """The rows of one curve, from the origin up."""

    series: Series
    points: pl.DataFrame

    def __getitem__(self, column: str) -> Array:
        return self.points[column].cast(pl.Float64).to_numpy()

    def last(self, column: str) -> float:
        return float(self.points[column][-1])

    @property
    def size(self) -> float:
        return self.last("tp") + self.last("fp") if "tp" in self.points else 0

    @property
    def is_minor(self) -> bool:
        """Whether a class has so few rows that an extreme AUC means little."""
        is_counted = "tp" in self.points and self.points["tp"].dtype.is_integer()
        return is_counted and min(self.last("tp"), self.last("fp")) < MIN_UNITS

    def selection(self, n_curves: int) -> Array:
        """Which points to draw in a chart of `n_curves`."""
        limit = min(_POINTS_PER_CURVE, _POINTS_PER_CHART // n_curves)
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
        return replace(self, points=self.points.filter(pl.Series(keep)))

    def numbers(self, column: str) -> list[float | None]:
        """A column for the spec, at more precision than a screen or tooltip shows."""
        return self.points[column].cast(pl.Float64).round_sig_figs(6).to_list()


def curve_styles(
    curves: Sequence[Line], result: Result, column: str, measure: str, **options: Any
) -> Styles:
    series, values = [curve.series for curve in curves], [curve.last(column) for curve in curves]
    minor = [curve.series for curve in curves if curve.is_minor]
    return Styles(series, values, measure, result.key_title, minor=minor, **options)


def read_curves(result: Result, limit: int = MAX_CURVES) -> tuple[list[Line], list[str]]:
    """The curves that can be drawn, and notes on those that are not."""
    frame, codes = result.frame, result.codes
    fpr, tpr = frame["fpr"].to_numpy(), frame["tpr"].to_numpy()
    is_backwards = (fpr[1:] < fpr[:-1]) | (tpr[1:] < tpr[:-1])
    if (codes[1:] < codes[:-1]).any() or (is_backwards & (codes[1:] == codes[:-1])).any():
        cuts = frame["threshold"].rank().fill_null(np.inf) if "tp" in frame else frame["fpr"]
        order = np.lexsort((-cuts.to_numpy(), tpr, fpr, codes))
        frame, codes = frame[order], codes[order]

    offsets = group_offsets(codes)
    ends = frame[offsets[1:] - 1]
    is_defined = (ends["fpr"].is_not_null() & ends["tpr"].is_not_null()).to_numpy()
    notes = undefined_note([result.series[i].name for i in (~is_defined).nonzero()[0]])
    defined = is_defined.nonzero()[0]
    sizes = (ends["tp"] + ends["fp"]).to_numpy()[defined] if "tp" in ends else defined * 0
    kept, left_out = drawable([result.series[i] for i in defined], sizes.tolist(), limit)
    curves = [Line(result.series[i], frame[offsets[i] : offsets[i + 1]]) for i in defined[kept]]
    if any(
        ((c.points["fpr"] == 0) & (c.points["tpr"] == 0)).sum() > 1 for c in curves if "tp" in frame
    ):
        raise InputError(
            "Several curves share the same keys. Name the column that differs in `by`."
        )
    return curves, notes + left_out
