"""The same sorted order under resampled weights.

Each unit, a row or a cluster, enters a resample a Poisson(1) number of times. Its draws are a
window of one long seeded sequence, starting where a hash of the unit says. So every block, and
both models of a pair, find the same draws for it without any communication.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from polars_roc._metrics.metric import Points
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.carry import ROWS
from polars_roc._reduce.ranking.keys import WIDE, split_wide
from polars_roc._reduce.ranking.records import Tag
from polars_roc._reduce.ranking.steps import Steps, Totals
from polars_roc._reduce.sums.sums import NEGATIVE, POSITIVE, Sums
from polars_roc._util.arrays import Array, group_cumsum, group_offsets, take
from polars_roc._util.threads import PIECE, spans

_WINDOW_BITS = 18


@dataclass(frozen=True, slots=True)
class Sampler:
    """Some of the `resamples`: those numbered from `start` to `stop`."""

    seed: int
    resamples: int
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    def sequence(self, bit: int) -> Array:
        """Return draws for `2**bit` identical rows together."""
        return _sequence(self.seed, bit, (1 << _WINDOW_BITS) + self.resamples)[self.start :]


@dataclass(slots=True)
class Units:
    """Per record: who it is, how many rows of it are drawn separately, and what a draw weighs."""

    identity: Array
    count: Array | None
    weight: Array | None

    @staticmethod
    def of_clusters(block: Block) -> Units:
        return Units(block.records.tags[Tag.CLUSTER], None, block.records.amount)

    @staticmethod
    def of_rows(block: Block, identity: Array | None = None) -> Units:
        """Rows are known by their rank in their class, which no row order or engine changes."""
        records = block.records
        if identity is None:
            count = 1 if records.count is None else records.count
            ranks = []
            for side, is_member in enumerate((records.positive, ~records.positive)):
                rank = group_cumsum(
                    np.multiply(is_member, count, dtype=np.int64), block.records.offsets
                )
                if block.carry:
                    rank[: block.records.offsets[1]] += int(block.carry.before[ROWS, side])
                ranks.append(2 * rank + side)
            identity = np.where(records.positive, *ranks)
        if records.mean_weight is None or records.weight_sum is None:
            return Units(identity, records.count, records.weight_sum)
        # A tally's entry is as so many rows of equal weight as would vary as much.
        draws = np.maximum(np.rint(records.weight_sum / records.mean_weight), 1)
        return Units(identity, draws.astype(np.int64), records.weight_sum / draws)


class Replicates:
    """The resamples of one segment of a block."""

    def __init__(
        self, block: Block, segment: int, units: Units, sampler: Sampler, needs: Collection[Points]
    ) -> None:
        self._sampler = sampler
        points = slice(*block.offsets[segment : segment + 2])
        rows = slice(*block.records.offsets[segment : segment + 2])
        has_pos, has_neg = block.pos[points] > 0, block.neg[points] > 0
        # A point inside a straight stretch of one class changes no area.
        is_corner = np.append(has_pos[:-1] | has_pos[1:], True)
        if "all" in needs:
            is_corner[:] = True
        elif "each positive" not in needs:
            is_corner[:-1] &= has_neg[:-1] | has_neg[1:]
        ends = is_corner.nonzero()[0] + points.start + 1
        ends = (ends if block.points is None else block.points[ends]) - rows.start

        self._batch = max(1, PIECE // (rows.stop - rows.start))
        self._sides, self._members = [], []
        for is_member in (block.records.positive[rows], ~block.records.positive[rows]):
            members = is_member.nonzero()[0]
            draw = self._drawer(units, members + rows.start)
            self._members.append(members + rows.start)
            self._sides.append((draw, members.searchsorted(np.append(0, ends))))

    def batches(self) -> list[slice]:
        return spans(len(self._sampler), self._batch)

    def totals(self) -> Array:
        """Return each class's amount in each resample, of shape (2, resamples)."""
        return np.array(
            [
                np.concatenate([draw(b).sum(axis=1, dtype=np.float64) for b in self.batches()])
                for draw, _ in self._sides
            ]
        )

    def steps(self, batch: slice, before: Array | None, totals: Array | None) -> Steps:
        """Return one curve for each resample of `batch`, posing as the segments of a block."""
        by_class = []
        for side, (draw, ends) in enumerate(self._sides):
            amounts = draw(batch)
            dtype = np.float64 if amounts.dtype.kind == "f" else np.int64
            sums = np.empty((len(amounts), amounts.shape[1] + 1), dtype)
            sums[:, 0] = 0 if before is None else before[side, batch]
            sums[:, 1:] = amounts
            sums = sums.cumsum(axis=1, out=sums).take(ends, axis=1, mode="wrap")
            total = sums[:, -1].copy() if totals is None else totals[side, batch].astype(dtype)
            by_class.append(((sums[:, 1:] - sums[:, :-1]).ravel(), sums[:, 1:].ravel(), total))
        (pos, tp, total_pos), (neg, fp, total_neg) = by_class
        offsets = np.arange(len(total_pos) + 1) * (len(tp) // len(total_pos))
        of_batch = Totals(total_pos, total_neg, total_pos, total_neg)
        return Steps(np.arange(batch.start, batch.stop), offsets, pos, neg, tp, fp, of_batch, None)

    def sums(self, batch: slice, tag: Array) -> Sums:
        """Return a table with a row for each resample of `batch`, given the records' `Tag.TERM`."""
        has_terms = tag.dtype == np.int64
        amount, total = np.zeros((2, batch.stop - batch.start, 1 if has_terms else 2, 2))
        for side, (draw, _), rows in zip(
            (POSITIVE, NEGATIVE), self._sides, self._members, strict=True
        ):
            amounts = draw(batch).astype(np.float64)
            if has_terms:
                amount[:, 0, side] = amounts.sum(axis=1)
                total[:, 0, side] = (amounts * tag[rows].view(np.float64)).sum(axis=1)
            elif len(rows):
                # Bins follow the scores, so they come in few stretches of the records.
                starts = group_offsets(tag[rows])[:-1]
                cells: Any = slice(None), tag[rows[starts]], side
                np.add.at(amount, cells, np.add.reduceat(amounts, starts, axis=1))
        return Sums(amount, None, total if has_terms else None)

    def _drawer(self, units: Units, rows: Array) -> Callable[[slice], Array]:
        """Return a function from a batch of resamples to the amounts of `rows` in each."""
        window = (
            _window(units.identity[rows]) + np.arange(min(self._batch, len(self._sampler)))[:, None]
        )
        weight = None if units.weight is None else units.weight[rows]
        counts = None if units.count is None else units.count[rows]
        first = self._sampler.sequence(0)
        parts = [] if counts is None else list(self._by_bit(counts, window))

        def draw(batch: slice) -> Array:
            size = batch.stop - batch.start
            if counts is None:
                draws = take(first[batch.start :], window[:size])
            else:
                draws = np.zeros((size, len(rows)), np.int64)
                for sequence, columns, places in parts:
                    draws[:, columns] += take(sequence[batch.start :], places[:size])
            return draws if weight is None else draws * weight

        return draw

    def _by_bit(self, counts: Array, window: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Poisson(count) as a sum of Poisson(2**bit) over the bits of the count."""
        for bit in range(int(counts.max(initial=0)).bit_length()):
            if len(columns := (counts >> bit & 1).nonzero()[0]):
                yield self._sampler.sequence(bit), columns, window[:, columns]


@lru_cache(maxsize=16)
def _sequence(seed: int, bit: int, length: int) -> Array:
    draws = np.random.default_rng([seed, bit]).poisson(1 << bit, length)
    return draws.astype(np.min_scalar_type(-draws.max() - 1))


def _window(identity: Array) -> Array:
    """Scatter identities over the sequence, by rounds of xor-shift and multiply."""
    if identity.dtype == WIDE:
        identity = np.bitwise_xor(*split_wide(identity))
    mixed = identity.astype(np.int64).view(np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ mixed >> 31) * np.uint64(multiplier)
    return (mixed >> 64 - _WINDOW_BITS).astype(np.intp)
