"""The table that a metric without a sort is reduced to. Tables merge by summing again."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from polars_roc._inputs.weights import Amounts
from polars_roc._util.arrays import Array, fieldwise, share, take
from polars_roc._util.scratch import scratch

NEGATIVE, POSITIVE = 0, 1


class Moments(NamedTuple):
    """The weighted means, in each cell, that a variance needs.

    Means, unlike sums of squared weights, neither overflow nor underflow.

    Attributes
    ----------
    mean_weight, first, second
        The means of the weight, of the weight times the term, and of that times the term again.
    term_over_weight
        The mean of the term over the weight, which shows how weight varies with the term.
    """

    mean_weight: Array
    first: Array | None = None
    second: Array | None = None
    term_over_weight: Array | None = None


class Sums(NamedTuple):
    """Arrays by segment, bin and class.

    Attributes
    ----------
    rows, weight_sum
        The number of rows, and their total weight; None for unweighted data.
    total
        The sum of the rows' terms, each times its amount; None without terms.
    least, most
        The extremes of the terms, where they are asked for. They mean nothing in an empty cell.
    """

    rows: Array
    weight_sum: Array | None = None
    total: Array | None = None
    moments: Moments | None = None
    least: Array | None = None
    most: Array | None = None

    @staticmethod
    def of(
        cell: Array,
        shape: tuple[int, int],
        amounts: Amounts,
        term: Array | None,
        *,
        with_variance: bool,
    ) -> Sums:
        """Add up entries by their flat `cell`, in a table of so many segments and bins."""

        def add(values: Array | None) -> Array:
            if cell.dtype == np.bool_:
                return _by_class(cell, values)
            sums = np.bincount(cell, values, 2 * shape[0] * shape[1]).reshape(*shape, 2)
            return sums if values is None or len(cell) else sums * 1.0  # Or it would be integer.

        count, weight_sum, mean_weight = amounts
        amount = count if weight_sum is None else weight_sum
        sums = Sums(
            add(count).astype(np.int64, copy=False),
            None if weight_sum is None else add(weight_sum),
            None if term is None else add(term if amount is None else term * amount),
        )
        if not with_variance:
            return sums
        if weight_sum is None:
            ones = np.ones(sums.rows.shape)
            if term is None or sums.total is None:
                return sums._replace(moments=Moments(ones))
            squares = add(term * term if count is None else term * term * count)
            return sums._replace(
                moments=Moments(ones, share(sums.total, sums.rows), share(squares, sums.rows))
            )

        of_cell = take(sums.amount.ravel(), cell.astype(np.intp, copy=False))
        part = weight_sum / of_cell * (weight_sum if mean_weight is None else mean_weight)
        if term is None:
            return sums._replace(moments=Moments(add(part)))
        term_over_weight = share(add(term if count is None else term * count), sums.amount)
        return sums._replace(
            moments=Moments(add(part), add(part := part * term), add(part * term), term_over_weight)
        )

    def with_extremes(self, cell: Array, term: Array | None, known: Sums | None) -> Sums:
        """Return these sums with `least` and `most`, the extremes of each cell's terms.

        Few terms lie beyond those `known` from other rows, and only they need the slow `at`.
        """
        assert term is not None
        cell = cell.astype(np.intp, copy=False)
        if known is None or known.least is None or known.most is None:
            least, most = (np.full(self.rows.shape, start) for start in (np.inf, -np.inf))
        else:
            least, most = known.least.copy(), known.most.copy()
            is_beyond = term < take(least.ravel(), cell)
            is_beyond |= term > take(most.ravel(), cell)
            cell, term = cell[rows := is_beyond.nonzero()[0]], term[rows]
        np.minimum.at(least.ravel(), cell, term)
        np.maximum.at(most.ravel(), cell, term)
        return self._replace(least=least, most=most)

    @staticmethod
    def merge(parts: Iterable[tuple[Array | slice, Sums]], n_segments: int) -> Sums:
        """Add up at least one table, each with the distinct segments that its rows stand for."""
        merged: Sums | None = None
        for segments, part in parts:
            merged = merged or fieldwise(
                lambda a: np.zeros((n_segments, *a[0].shape[1:]), a[0].dtype), [part]
            )
            merged.add(segments, part)
        assert merged is not None
        return merged

    @property
    def amount(self) -> Array:
        """Each cell's total weight, or its rows if the data is unweighted."""
        return self.rows if self.weight_sum is None else self.weight_sum

    def within(self, window: slice) -> Sums:
        return fieldwise(lambda arrays: arrays[0][window], [self])

    def add(self, segments: Array | slice, part: Sums) -> None:
        """Add `part` to these distinct segments, in place."""
        for held, added, pick in (
            (self.least, part.least, np.minimum),
            (self.most, part.most, np.maximum),
        ):
            if held is not None and added is not None:
                both = np.where(part.rows > 0, pick(held[segments], added), held[segments])
                held[segments] = np.where(self.rows[segments] > 0, both, added)
        if self.moments and part.moments:
            whole = self.amount[segments] + part.amount
            old, new = share(self.amount[segments], whole), share(part.amount, whole)
            for mean, other in zip(self.moments, part.moments, strict=True):
                if mean is not None:
                    mean[segments] = mean[segments] * old + other * new
        self.rows[segments] += part.rows
        for summed, other in (self.weight_sum, part.weight_sum), (self.total, part.total):
            if summed is not None:
                summed[segments] += other


def _by_class(positive: Array, values: Array | None) -> Array:
    """Return the table of a lone segment and bin, for which `bincount` would be slow."""
    if values is None:
        n_pos = np.count_nonzero(positive)
        return np.array([[[len(positive) - n_pos, n_pos]]])
    of_positives = np.multiply(values, positive, out=scratch(len(values), np.float64))
    total = of_positives.sum()
    return np.array([[[np.subtract(values, of_positives, out=of_positives).sum(), total]]])


def over_cells(table: Array) -> Array:
    """Return each segment's sum over bins and classes."""
    by_bin = table[:, :, NEGATIVE] + table[:, :, POSITIVE]
    return by_bin[:, 0] if by_bin.shape[1] == 1 else by_bin.sum(axis=1)


def at_each_threshold(sums: Sums) -> Sums:
    """Return a table of `Flags` as two bins, with a row for each segment and threshold."""

    def split(table: Array) -> Array:
        flagged, missed = table.cumsum(axis=1)[:, :-1], table[:, ::-1].cumsum(axis=1)[:, -2::-1]
        return np.stack([flagged, missed], axis=2).reshape(-1, 2, 2)

    if sums.rows.shape[1] == 2:
        return sums
    weight_sum = None if sums.weight_sum is None else split(sums.weight_sum)
    if sums.moments is None:
        return Sums(split(sums.rows), weight_sum)
    part = share(sums.amount, sums.amount.sum(axis=1, keepdims=True))
    mean_weight = share(split(part * sums.moments.mean_weight), split(part))
    return Sums(split(sums.rows), weight_sum, moments=Moments(mean_weight))


class Cells(NamedTuple):
    """The four cells of the confusion matrix as Float64, NaN where there is no answer."""

    tp: Array
    fp: Array
    tn: Array
    fn: Array

    @staticmethod
    def of(table: Array) -> Cells:
        """Return the cells of a table of one threshold's `Flags`."""
        amounts = table.astype(np.float64, copy=False)
        flagged, missed = amounts.transpose(1, 2, 0)
        return Cells(flagged[POSITIVE], flagged[NEGATIVE], missed[NEGATIVE], missed[POSITIVE])
