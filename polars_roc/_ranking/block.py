"""The block: a stretch of curve that a metric can evaluate on its own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from polars_roc._ranking.carry import MASS, ROWS, Carry, anchor
from polars_roc._ranking.records import Records
from polars_roc._util.arrays import (
    Array,
    differences,
    group_cumsum,
    group_offsets,
    group_sum,
    spread,
    starts_group,
    take,
)

# A segment, and a number of its rows.
Place: TypeAlias = tuple[int, int]


@dataclass(slots=True)
class Steps:
    """Consecutive points of one or more curves: one point per distinct score, highest first.

    Amounts are Int64 counts of rows, or Float64 sums of weights.

    Attributes
    ----------
    segments, offsets
        The segments present, and where each one's points start.
    pos, neg
        Per point: the amount of each class at this score.
    tp, fp
        Per point: the amount at or above this score, earlier blocks included.
    total_pos, total_neg
        Per segment: the amount in all blocks.
    """

    segments: Array
    offsets: Array
    pos: Array
    neg: Array
    tp: Array
    fp: Array
    total_pos: Array
    total_neg: Array

    @property
    def is_weighted(self) -> bool:
        return self.pos.dtype.kind == "f"

    def sum(self, values: Array) -> Array:
        """From per point to per segment."""
        return group_sum(values, self.offsets)

    def dot(self, left: Array, right: Array) -> Array:
        """The sum of products in each segment."""
        if len(self.segments) == 1 and not self.is_weighted and left.dtype.kind == "i":
            return np.array([left @ right])
        return self.sum(left * right)

    def max(self, values: Array) -> Array:
        """From per point to per segment."""
        return np.maximum.reduceat(values, self.offsets[:-1])

    def spread(self, values: Array) -> Array:
        """From per segment to per point."""
        return spread(values, self.offsets)

    def of_positives(self, amounts: Array) -> Array:
        """Per-point amounts as shares of their segment's positives, or 0 if it has none."""
        return amounts / self.spread(_nonzero(self.total_pos))

    def of_negatives(self, amounts: Array) -> Array:
        """Per-point amounts as shares of their segment's negatives, or 0 if it has none."""
        return amounts / self.spread(_nonzero(self.total_neg))


@dataclass(slots=True)
class Block(Steps):
    """Steps together with the sorted records that they tally.

    Attributes
    ----------
    n_pos, n_neg
        Per segment: the rows in all blocks.
    records, record_offsets
        The records, and where each segment's records start.
    points
        Where each point's records start; None where every record is a point.
    carry
        None where the block holds its segments whole.
    """

    n_pos: Array
    n_neg: Array
    records: Records
    record_offsets: Array
    points: Array | None
    carry: Carry | None

    @property
    def keys(self) -> Array:
        """The key of each point."""
        return self.records.key if self.points is None else self.records.key[self.points[:-1]]

    @property
    def is_repeat(self) -> bool:
        """Whether an earlier block had the same steps, with other records of that tie."""
        return self.carry is not None and self.carry.is_repeat

    @property
    def continues(self) -> bool:
        """Whether the first segment began in an earlier block."""
        return self.carry is not None and bool(self.carry.before[ROWS].any())

    @property
    def goes_on(self) -> bool:
        """Whether the last segment ends in a later block."""
        carry = self.carry
        return carry is not None and bool((carry.through[ROWS] < carry.last_total[ROWS]).any())

    @property
    def start(self) -> Place | None:
        """Where the block takes up a segment that it `continues`."""
        if self.carry is None or not self.continues:
            return None
        return self.carry.first, int(self.carry.before[ROWS].sum())

    @property
    def end(self) -> Place | None:
        """Where the block leaves a segment that `goes_on`: the `start` of the next."""
        if self.carry is None or not self.goes_on:
            return None
        return self.carry.last, int(self.carry.through[ROWS].sum())

    @property
    def before(self) -> Array:
        """The first segment's `tp` and `fp` ahead of the block's first point."""
        return np.zeros(2) if self.carry is None else self.carry.before[MASS]

    def per_record(self, values: Array) -> Array:
        """From per point to per record."""
        return values if self.points is None else values.repeat(differences(self.points))

    def of_segment(self, values: Array) -> Array:
        """From per segment to per record."""
        return spread(values, self.record_offsets)

    def of_class(self, positives: Array, negatives: Array) -> Array:
        """From per segment and class to per record."""
        cell = self.of_segment(np.arange(0, 2 * len(positives), 2)) + self.records.positive
        return take(np.column_stack([negatives, positives]).ravel(), cell)


def make_block(records: Records, carry: Carry | None) -> Block:
    """Count sorted records into a block."""
    record_offsets = group_offsets(records.segment)
    starts = starts_group(records.key)
    starts[record_offsets] = True
    points = None if starts.all() else starts.nonzero()[0]
    offsets = record_offsets if points is None else points.searchsorted(record_offsets)

    pos, neg = _amounts(records.amount, records.positive, points)
    if carry and carry.tie is not None:
        pos, neg = carry.tie[MASS].astype(pos.dtype)[:, None]
    tp, total_pos = _accumulate(pos, offsets, carry, 0)
    fp, total_neg = _accumulate(neg, offsets, carry, 1)

    n_pos, n_neg = total_pos, total_neg
    if records.mass is not None:
        n_pos, n_neg = _amounts(records.count, records.positive, record_offsets)
        if carry:
            n_pos[0], n_neg[0] = carry.first_total[ROWS]
            n_pos[-1], n_neg[-1] = carry.last_total[ROWS]

    segments = records.segment[record_offsets[:-1]].astype(np.int64)
    steps = segments, offsets, pos, neg, tp, fp, total_pos, total_neg
    return Block(*steps, n_pos, n_neg, records, record_offsets, points, carry)


def _amounts(amount: Array | None, positive: Array, groups: Array | None) -> tuple[Array, Array]:
    """Each class's amount in each group of records."""
    if amount is None:
        pos = positive.astype(np.int64)
        if groups is None:
            return pos, 1 - pos
        pos = _integer_sums(pos, groups)
        return pos, differences(groups) - pos
    pos = amount * positive
    neg = amount - pos
    return (pos, neg) if groups is None else (group_sum(pos, groups), group_sum(neg, groups))


def _integer_sums(values: Array, groups: Array) -> Array:
    """`group_sum`, faster for many small groups."""
    running = np.empty(len(values) + 1, np.int64)
    running[0] = 0
    values.cumsum(out=running[1:])
    return differences(running.take(groups, mode="wrap"))


def _accumulate(
    steps: Array, offsets: Array, carry: Carry | None, side: int
) -> tuple[Array, Array]:
    """One class's running sums per point, and its totals per segment."""
    sums = group_cumsum(steps, offsets)
    totals = sums[offsets[1:] - 1]
    if carry is None:
        return sums, totals

    before = carry.before[MASS, side]
    totals[0], totals[-1] = carry.first_total[MASS, side], carry.last_total[MASS, side]
    head, tail = sums[: offsets[1]], sums[offsets[-2] :]
    if steps.dtype.kind != "f":
        head += int(before)
    elif len(totals) == 1:
        sums = anchor(sums, before, carry.through[MASS, side])
    else:
        head[:] = anchor(head, before, totals[0])
        tail[:] = anchor(tail, np.zeros(()), carry.through[MASS, side])
    return sums, totals


def _nonzero(totals: Array) -> Array:
    return np.where(totals == 0, 1.0, totals)
