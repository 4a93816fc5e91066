"""Steps: a stretch of curve that a metric can evaluate on its own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from polars_roc._reduce.ranking.carry import AMOUNT, ROWS, Carry
from polars_roc._util.arrays import Array, broadcast, group_sum, is_constant, ratio, reduce_groups

# A segment, and a number of its rows.
Place: TypeAlias = tuple[int, int]
_WORD = 2.0**64


class Totals(NamedTuple):
    """Per segment: the amount of each class, and its rows."""

    pos: Array
    neg: Array
    n_pos: Array
    n_neg: Array

    @property
    def is_weighted(self) -> bool:
        return self.pos.dtype.kind == "f"

    @property
    def rows(self) -> Array:
        """The rows of each segment's positives, then of its negatives."""
        return np.array([self.n_pos, self.n_neg])

    @property
    def amounts(self) -> Array:
        """Positives, then negatives."""
        return np.array([self.pos, self.neg])

    def if_both_classes(self, values: Array) -> Array:
        """Return `values`, with NaN for the segments that lack a class."""
        return np.where((self.pos > 0) & (self.neg > 0), values, np.nan)


@dataclass(slots=True)
class Steps:
    """Points of one or more curves, highest score first.

    Amounts are Int64 counts of rows, or Float64 sums of weights.

    Attributes
    ----------
    segments, offsets
        The segments present, and where each one's points start.
    pos, neg
        Per point: the amount of each class at this score.
    tp, fp
        Per point: the amount at or above this score, earlier blocks included.
    totals
        Per segment, over all blocks.
    carry
        None where the segments are here whole.
    """

    segments: Array
    offsets: Array
    pos: Array
    neg: Array
    tp: Array
    fp: Array
    totals: Totals
    carry: Carry | None

    @property
    def is_weighted(self) -> bool:
        return self.totals.is_weighted

    def sum(self, values: Array) -> Array:
        """Return each segment's sum of per-point values."""
        return group_sum(values, self.offsets)

    def dot(self, left: Array, right: Array) -> Array:
        """Return the sum of products in each segment."""
        if is_constant(left):
            return self.sum(right) * left[0]
        return self.sum(left * right)

    def max(self, values: Array) -> Array:
        """Return each segment's largest per-point value; 0 for one without points."""
        return reduce_groups(np.maximum, values, self.offsets)

    def broadcast(self, values: Array) -> Array:
        """Repeat each segment's value for its points."""
        return broadcast(values, self.offsets)

    def of_positives(self, amounts: Array) -> Array:
        """Return per-point amounts as shares of their segment's positives; 0 without any."""
        return amounts / self.broadcast(_nonzero(self.totals.pos))

    def of_negatives(self, amounts: Array) -> Array:
        """Return per-point amounts as shares of their segment's negatives; 0 without any."""
        return amounts / self.broadcast(_nonzero(self.totals.neg))

    @property
    def is_repeat(self) -> bool:
        """Whether an earlier block had the same steps, with other records of that tie."""
        return self.carry is not None and self.carry.is_repeat

    @property
    def continues(self) -> bool:
        """Whether the first segment began in an earlier block."""
        return self.carry is not None and bool(self.carry.before[ROWS].any())

    @property
    def ends_later(self) -> bool:
        """Whether the last segment ends in a later block."""
        return self.has_more(True) or self.has_more(False)

    def has_more(self, is_positive: bool) -> bool:
        """Return whether later blocks hold rows of this class of the last segment."""
        carry, cell = self.carry, (ROWS, 0 if is_positive else 1)
        return carry is not None and bool(carry.through[cell] < carry.last_total[cell])

    @property
    def start(self) -> Place | None:
        """Where the block takes up a segment that it `continues`."""
        if self.carry is None or not self.continues:
            return None
        return self.carry.first, int(self.carry.before[ROWS].sum())

    @property
    def end(self) -> Place | None:
        """Where the block leaves a segment that `ends_later`: the `start` of the next."""
        if self.carry is None or not self.ends_later:
            return None
        return self.carry.last, int(self.carry.through[ROWS].sum())

    @property
    def before(self) -> Array:
        """The first segment's `tp` and `fp` ahead of the block's first point."""
        return np.zeros(2) if self.carry is None else self.carry.before[AMOUNT]


def _nonzero(totals: Array) -> Array:
    return np.where(totals == 0, 1.0, totals)


class Products(NamedTuple):
    """A sum of products. For integers it is exact, whatever the order of summation.

    Past 2^63 it wraps, and the `rough` float sum then tells how many times.
    """

    total: Array
    rough: Array

    @staticmethod
    def of(
        dot: Callable[[Array, Array], Array], amounts: Array, values: Array, largest: float
    ) -> Products:
        """Return each segment's sum of products, by `dot`. None may exceed `largest`."""
        total = dot(amounts, values)
        may_wrap = total.dtype.kind == "i" and largest > _WORD / 4
        return Products(total, dot(amounts.astype(float), values) if may_wrap else total * 1.0)

    def over(self, divisor: Array) -> Array:
        """Return the sum, with any wrapping undone, divided by `divisor`."""
        return ratio(self.total + np.rint((self.rough - self.total) / _WORD) * _WORD, divisor)
