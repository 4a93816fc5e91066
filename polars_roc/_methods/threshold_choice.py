"""Find the best point of each curve: by a merit of its counts, or by the rows' own costs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from polars_roc._inputs.batch import Batch
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.partials import Partials, gather
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import Records
from polars_roc._reduce.ranking.steps import Totals
from polars_roc._reduce.ranking.views import ByScore
from polars_roc._util.arrays import Array, broadcast, group_cumsum, group_offsets, group_sum
from polars_roc._util.noise import SUM_NOISE

# Maps an array with a value per segment to one with a value per point.
At: TypeAlias = Callable[[Array], Array]
# Scores points from `tp`, `fp` and the classes' totals. Minus infinity rules a point out.
Merit: TypeAlias = Callable[[Array, Array, Array, Array, At], Array]


class Choice(NamedTuple):
    """The chosen point of each segment.

    `flags` is false at the origin, where nothing is flagged. Without an answer, `tp` and `fp` are
    NaN.
    """

    key: Array
    flags: Array
    tp: Array
    fp: Array
    totals: Totals


class _Point(NamedTuple):
    key: Array
    tp: Array
    fp: Array
    merit: Array


class _Saving(NamedTuple):
    """A block's best point, what flagging the whole block saves, and the sum of its costs."""

    point: _Point
    saved: Array
    at_stake: Array


@dataclass(frozen=True)
class WithCosts(ByScore):
    """A ranking in which each record's value is the cost of misclassifying it."""

    def records(self, batch: Batch) -> Records:
        return replace(super().records(batch), value=batch.rows.cost)


def choose(
    ranking: Ranking,
    merit: Merit,
    tolerance: float = 0,
    *,
    prefers_lowest: bool = False,
    needs_both_classes: bool = True,
) -> Choice | None:
    """Return each segment's point of highest merit, or None if no segment has a row."""

    def of_block(block: Block) -> _Point:
        totals = block.broadcast(block.totals.pos), block.broadcast(block.totals.neg)
        merits = merit(
            block.tp, block.fp, *totals, lambda values: block.broadcast(values[block.segments])
        )
        return _point(block, merits, tolerance, prefers_lowest)

    partials = gather(ranking, of_block)
    if partials.is_empty:
        return None
    totals, zeros = partials.totals, np.zeros_like(partials.totals.pos)
    at_origin = merit(zeros, zeros, totals.pos, totals.neg, lambda values: values)
    tolerances = np.full(len(zeros), tolerance)
    points = partials.joined(of_block)
    return _best_of(partials, points, at_origin, tolerances, prefers_lowest, needs_both_classes)


def cheapest(ranking: Ranking) -> Choice | None:
    """Return each segment's point of least cost, from a ranking `WithCosts`.

    A point's merit is what it saves over flagging nothing.
    """

    def of_block(block: Block) -> _Saving:
        records = block.records
        stake = records.value * records.shares(
            block.of_segment(block.totals.pos + block.totals.neg)
        )
        gain = np.where(records.positive, stake, -stake)
        gain = gain if block.points is None else group_sum(gain, block.points)
        saved, at_stake = group_cumsum(gain, block.offsets), group_sum(stake, records.offsets)
        best = _point(block, saved, SUM_NOISE * at_stake, False)
        return _Saving(best, saved[block.offsets[1:] - 1], at_stake)

    partials = gather(ranking, of_block)
    if partials.is_empty:
        return None
    points, saved, at_stake = partials.joined(of_block)
    earlier = group_cumsum(saved, group_offsets(partials.segment)) - saved
    tolerances = SUM_NOISE * np.bincount(partials.segment, at_stake, partials.n_segments)
    points = points._replace(merit=points.merit + earlier)
    return _best_of(partials, points, np.zeros(partials.n_segments), tolerances, False, True)


def _point(block: Block, merit: Array, tolerance: Array | float, prefers_lowest: bool) -> _Point:
    best = _best(merit, block.offsets, tolerance, prefers_lowest)
    return _Point(block.keys_at(best), block.tp[best], block.fp[best], merit[best])


def _best(merit: Array, offsets: Array, tolerance: Array | float, prefers_lowest: bool) -> Array:
    """Return the position of each group's first best point, or its last if `prefers_lowest`."""
    highest = np.maximum.reduceat(merit, offsets[:-1])
    equals = (merit >= broadcast(highest - tolerance, offsets)).nonzero()[0]
    if prefers_lowest:
        return equals[equals.searchsorted(offsets[1:]) - 1]
    return equals[equals.searchsorted(offsets[:-1])]


def _best_of(
    partials: Partials,
    points: _Point,
    at_origin: Array,
    tolerance: Array,
    prefers_lowest: bool,
    needs_both_classes: bool,
) -> Choice:
    """Return the best of the blocks' best points and the origin, which comes before them all."""
    offsets, totals = group_offsets(partials.segment), partials.totals
    present, best = partials.segment[offsets[:-1]], np.zeros(partials.n_segments, np.intp)
    best[present] = _best(points.merit, offsets, tolerance[present], prefers_lowest)
    key, tp, fp, merit = (column[best] for column in points)
    flags = merit >= at_origin - tolerance if prefers_lowest else merit > at_origin + tolerance
    amount = (np.minimum if needs_both_classes else np.maximum)(totals.pos, totals.neg)
    has_answer = (amount > 0) & (np.maximum(merit, at_origin) > -np.inf)
    flags &= has_answer
    tp, fp = (np.where(has_answer, amount * flags, np.nan) for amount in (tp, fp))
    return Choice(key, flags, tp, fp, totals)
