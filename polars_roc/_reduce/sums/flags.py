"""Rows binned by the thresholds that they meet, or by the edges that they lie between."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_roc._inputs.batch import Batch
from polars_roc._inputs.columns import Column
from polars_roc._inputs.thresholds import Thresholds, comparison_dtype
from polars_roc._reduce.ranking.keys import to_keys
from polars_roc._reduce.sums.sums import Moments, Sums
from polars_roc._reduce.sums.views import Summand, Terms
from polars_roc._util.arrays import Array
from polars_roc._util.series import map_pieces, to_array
from polars_roc._util.threads import PIECE

_LINEAR_SEARCH = 127  # Up to this many thresholds, comparing with each beats bisection.


@dataclass(frozen=True)
class Flags(Summand):
    """Bins rows by thresholds: a row's bin is the number that its score falls short of."""

    score: Column
    thresholds: Thresholds

    @property
    def n_bins(self) -> int:
        return self.thresholds.count + 1

    def terms(self, batch: Batch) -> Callable[[slice], Terms]:
        batch = self._keyed(batch)
        scores, cuts, is_lower = batch[self.score], self._cuts(batch), self.score.is_lower
        if self.thresholds.count > 1:
            ordered = np.sort(to_keys(cuts, is_lower))
            return lambda rows: Terms(
                count_exceeded(to_keys(scores[rows].cast(cuts.dtype), is_lower), ordered)
            )

        def of_rows(rows: slice) -> Terms:
            row_cuts = cuts if len(cuts) == 1 else cuts.gather(batch.codes[rows])
            return Terms(to_array(_falls_short(scores[rows], row_cuts, is_lower)).view(np.int8))

        return of_rows

    def shortcut(self, batch: Batch, *, with_variance: bool) -> Sums | None:
        """Return the four cells straight from Polars' bitmaps, without a byte per row."""
        batch, rows = self._keyed(batch), batch.rows
        if batch.segments.size > 1 or self.n_bins > 2 or rows.count is not None:
            return None
        if with_variance and rows.weight is not None:
            return None
        cut = self._cuts(batch)

        def of_piece(scores: pl.Series, span: slice) -> list[list[float]]:
            missed, positive = _falls_short(scores, cut, self.score.is_lower), rows.classes[span]
            masks = [a & b for a in (~missed, missed) for b in (~positive, positive)]
            sums = [[mask.sum() for mask in masks]]
            if rows.weight is not None:
                weight = pl.Series(rows.weight[span])
                sums.append([weight.filter(mask).sum() for mask in masks])
            return sums  # type: ignore[return-value]

        size = 16 * PIECE if rows.weight is None else 2 * PIECE
        pieces = map_pieces(of_piece, batch[self.score], size)
        counts, *weight_sums = np.sum(pieces, axis=0).reshape(-1, 1, 2, 2)
        moments = Moments(np.ones(counts.shape)) if with_variance else None
        return Sums(counts.astype(np.int64), weight_sums[0] if weight_sums else None, None, moments)

    def _keyed(self, batch: Batch) -> Batch:
        return batch.with_keys(self.thresholds.pooled_keys(batch.by))

    def _cuts(self, batch: Batch) -> pl.Series:
        cuts = self.thresholds.cuts(self.score, batch.by, batch.segments.keys)
        if cuts.is_known is None:
            return cuts.values
        return cuts.values.cast(comparison_dtype(self.score, cuts.values.dtype))


def bin_positions(cuts: pl.Series, is_lower: bool) -> Array:
    """Return, for each threshold, the last bin that it flags."""
    keys = to_keys(cuts, is_lower)
    return np.sort(keys).searchsorted(keys)


def _falls_short(scores: pl.Series, cuts: pl.Series, is_lower: bool) -> pl.Series:
    scores = scores if scores.dtype == cuts.dtype else scores.cast(cuts.dtype)
    short = scores > cuts if is_lower else scores < cuts
    return short.fill_null(True) if short.has_nulls() else short


def count_exceeded(keys: Array, ordered: Array) -> Array:
    """Return how many of the ascending `ordered` lie below each key."""
    if len(ordered) > _LINEAR_SEARCH:
        return ordered.searchsorted(keys).astype(np.int32)
    bins = np.zeros(len(keys), np.int8)
    for position in range(len(ordered)):
        bins += (keys > ordered[position]).view(np.int8)
    return bins


@dataclass(frozen=True)
class Intervals(Summand):
    """Bins rows between `edges`, closed on the left, most positive first. The term is the score."""

    score: Column
    edges: tuple[float, ...]

    has_extremes = True

    @property
    def n_bins(self) -> int:
        return len(self.edges) + 1

    def terms(self, batch: Batch) -> Callable[[slice], Terms]:
        scores, negated = batch[self.score], np.negative(self.edges[::-1])

        def of_rows(rows: slice) -> Terms:
            values = to_array(scores[rows]).astype(np.float64, copy=False)
            above = count_exceeded(-values, negated)
            return Terms(len(negated) - above if self.score.is_lower else above, values)

        return of_rows
