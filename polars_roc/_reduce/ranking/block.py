"""From a sorted piece to its steps: all of them as a block, or only those that rise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_roc._reduce.ranking.carry import AMOUNT, ROWS, Carry, anchor
from polars_roc._reduce.ranking.records import Piece
from polars_roc._reduce.ranking.steps import Steps, Totals
from polars_roc._util.arrays import (
    Array,
    broadcast,
    constant,
    differences,
    group_cumsum,
    group_sum,
    take,
)
from polars_roc._util.scratch import counting


@dataclass(slots=True)
class Block(Steps):
    """A step for every distinct score, together with the records behind them.

    Attributes
    ----------
    points
        Where each point's records start; None where every record is a point.
    """

    records: Piece
    points: Array | None

    def keys_at(self, points: Array | None = None) -> Array:
        """Return the keys of these points, or of all."""
        if self.points is None:
            return self.records.keys_at(slice(None) if points is None else points)
        return self.records.keys_at(self.points[:-1] if points is None else self.points[points])

    def dot_records(self, left: Array, right: Array) -> Array:
        """Return each segment's sum of products over its records. This overwrites `left`."""
        return group_sum(np.multiply(left, right, out=left), self.records.offsets)

    def per_record(self, values: Array) -> Array:
        """Repeat each point's value for its records."""
        if self.records.starts is None:
            return values
        # `repeat` would hold the GIL, and is slow for many short ties.
        point = self.records.starts[:-1].astype(np.intp)
        point[0] = 0
        return values.take(point.cumsum(out=point), axis=0, mode="wrap")

    def of_segment(self, values: Array) -> Array:
        """Repeat each segment's value for its records."""
        return broadcast(values, self.records.offsets)

    def of_class(self, positives: Array, negatives: Array) -> Array:
        """Return for each record the value of its segment and class."""
        cell = self.records.positive.astype(np.intp)
        if len(positives) > 1:
            cell += self.of_segment(np.arange(0, 2 * len(positives), 2))
        return take(np.column_stack([negatives, positives]).ravel(), cell)


def make_block(records: Piece, carry: Carry | None) -> Block:
    points = None if records.starts is None else records.starts.nonzero()[0]
    offsets = records.offsets if points is None else points.searchsorted(records.offsets)

    pos, neg = _amounts(records.amount, records.positive, points)
    if carry and carry.tie is not None:
        pos, neg = carry.tie[AMOUNT].astype(pos.dtype)[:, None]
    tp, total_pos = _accumulate(pos, offsets, carry, 0)
    fp, total_neg = _accumulate(neg, offsets, carry, 1)

    n_pos, n_neg = total_pos, total_neg
    if records.weight_sum is not None:
        n_pos, n_neg = _rows(*_amounts(records.count, records.positive, records.offsets), carry)
    totals = Totals(total_pos, total_neg, n_pos, n_neg)
    return Block(records.segments, offsets, pos, neg, tp, fp, totals, carry, records, points)


def make_rises(records: Piece, carry: Carry | None) -> Steps:
    """Return the steps with a positive, and perhaps others.

    Where each record is one row, a positive's position alone tells how many negatives precede it.
    """
    if records.amount is not None or (carry and carry.tie is not None):
        return make_block(records, carry)
    place = records.positive.nonzero()[0]
    offsets = place.searchsorted(records.offsets)
    n_pos, first = differences(offsets), offsets[:-1].copy()
    n_neg, first_negative = differences(records.offsets) - n_pos, records.offsets[:-1] - first
    if carry:
        first[0] -= int(carry.before[ROWS, 0])
        first_negative[0] -= int(carry.before[ROWS, 1])

    rank = counting(len(place))
    pos, neg = (constant(amount, len(place), np.int64) for amount in (1, 0))
    if records.starts is not None:
        rank, pos, neg = _merged_ties(records.starts, records.positive, place)
        place, offsets = take(place, rank), rank.searchsorted(offsets)

    tp, fp = rank - broadcast(first - 1, offsets), np.subtract(place, rank, out=place)
    fp -= broadcast(first_negative, offsets)
    n_pos, n_neg = _rows(n_pos, n_neg, carry)
    return Steps(
        records.segments, offsets, pos, neg, tp, fp, Totals(n_pos, n_neg, n_pos, n_neg), carry
    )


def _merged_ties(starts: Array, positive: Array, place: Array) -> tuple[Array, Array, Array]:
    """Return the rank of the last positive of each tie, and the tie's positives and negatives."""
    rank = take(starts[1:], place).nonzero()[0]
    pos, neg = rank + 1, np.zeros(len(rank), np.int64)
    pos[1:] = differences(rank)
    edges = np.flatnonzero(starts[1:] != starts[:-1])  # The first and last of each longer tie.
    sizes = (differences(edges)[::2] + 1).compress(take(positive, edges[1::2]))
    longer = (~take(starts, take(place, rank))).nonzero()[0]
    neg[longer] = sizes - take(pos, longer)
    return rank, pos, neg


def _rows(n_pos: Array, n_neg: Array, carry: Carry | None) -> tuple[Array, Array]:
    """Return each class's rows per segment, with those in other blocks included."""
    if carry:
        n_pos[0], n_neg[0] = carry.first_total[ROWS]
        n_pos[-1], n_neg[-1] = carry.last_total[ROWS]
    return n_pos, n_neg


def _amounts(amount: Array | None, positive: Array, groups: Array | None) -> tuple[Array, Array]:
    """Return each class's amount in each group of records."""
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
    """Return the `group_sum` of integers, faster than it does for many small groups."""
    running = np.empty(len(values) + 1, np.int64)
    running[0] = 0
    values.cumsum(out=running[1:])
    return differences(running.take(groups, mode="wrap"))


def _accumulate(
    steps: Array, offsets: Array, carry: Carry | None, side: int
) -> tuple[Array, Array]:
    """Return one class's running sums per point, and its totals per segment."""
    sums = group_cumsum(steps, offsets)
    totals = sums[offsets[1:] - 1]
    if carry is None:
        return sums, totals

    before = carry.before[AMOUNT, side]
    totals[0], totals[-1] = carry.first_total[AMOUNT, side], carry.last_total[AMOUNT, side]
    head, tail = sums[: offsets[1]], sums[offsets[-2] :]
    if steps.dtype.kind != "f":
        head += int(before)
    elif len(totals) == 1:
        sums = anchor(sums, before, carry.through[AMOUNT, side])
    else:
        head[:] = anchor(head, before, totals[0])
        tail[:] = anchor(tail, np.zeros(()), carry.through[AMOUNT, side])
    return sums, totals
