"""Stretches of a ranking with each class's amounts, and a stream of them cut between segments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from polars_roc._reduce.ranking.block import Block
from polars_roc._util.arrays import Array, differences, fieldwise, group_sum, share
from polars_roc._util.threads import PIECE


class _Segmented(Protocol):
    @property
    def segment(self) -> Array: ...


P = TypeVar("P", bound=_Segmented)


class ClassSums(NamedTuple):
    """The rows and weight of each stretch, for negatives and then positives. All fields add up.

    `squares` is the sum of the squared weights over the class's total, which cannot overflow.
    """

    rows: Array
    weight_sum: Array | None
    squares: Array | None

    @staticmethod
    def of(block: Block, offsets: Array) -> ClassSums:
        """Return the sums of the stretches of points that start at `offsets`."""
        amount = np.column_stack([group_sum(side, offsets) for side in (block.neg, block.pos)])
        records = block.records
        if records.weight_sum is None:
            return ClassSums(amount, None, None)
        starts = offsets if block.points is None else block.points[offsets]

        def by_class(values: Array) -> Array:
            of_positives = values * records.positive
            sums = [group_sum(side, starts) for side in (values - of_positives, of_positives)]
            return np.column_stack(sums)

        count = np.ones(len(records), np.int64) if records.count is None else records.count
        squares = records.shares(block.of_class(block.totals.pos, block.totals.neg))
        squares *= records.weight_sum if records.mean_weight is None else records.mean_weight
        return ClassSums(by_class(count), amount, by_class(squares))

    @property
    def amount(self) -> Array:
        return self.rows if self.weight_sum is None else self.weight_sum

    def mean_weight(self, totals: Array) -> Array:
        """Return each stretch's weighted mean weight, given the class totals behind `squares`."""
        assert self.squares is not None
        means = share(self.squares, share(self.amount, totals))
        return means.clip(share(self.amount, self.rows), self.amount)


def segments_at(block: Block, points: Array) -> Array:
    """Return the segment of each of some points, which ascend."""
    return block.segments.repeat(differences(points.searchsorted(block.offsets)))


def whole_segments(
    streams: Sequence[Iterable[P]], n_segments: int
) -> Iterator[tuple[slice, list[P | None]]]:
    """Yield consecutive windows of segments, each with every stream's part of it, or None."""
    sources = [(part for part in stream if len(part.segment)) for stream in streams]
    buffered: list[list[P]] = [[] for _ in streams]
    reached, start, size = [0] * len(streams), 0, 0
    while start < n_segments:
        slowest = reached.index(min(reached))
        if (part := next(sources[slowest], None)) is None:
            reached[slowest] = n_segments
        else:
            buffered[slowest].append(part)
            reached[slowest], size = int(part.segment[-1]), size + len(part.segment)
        stop = min(reached)
        if stop == n_segments or (stop > start and size > PIECE // 4):
            halves = [_split(parts, stop) for parts in buffered]
            buffered = [[] if rest is None else [rest] for _, rest in halves]
            yield slice(start, stop), [ready for ready, _ in halves]
            start, size = stop, 0


def pick(columns: P, rows: Array | slice) -> P:
    """Return the same rows of each of some named arrays."""
    if isinstance(rows, slice):
        return fieldwise(lambda arrays: arrays[0][rows], [columns])
    return fieldwise(lambda arrays: arrays[0].take(rows, axis=0), [columns])


def _split(parts: Sequence[P], segment: int) -> tuple[P | None, P | None]:
    """Return the parts joined, and cut in two where `segment` starts. An empty side is None."""
    if not parts:
        return None, None
    joined = fieldwise(np.concatenate, parts)
    cut = int(joined.segment.searchsorted(segment))
    rest = pick(joined, slice(cut, None)) if cut < len(joined.segment) else None
    return pick(joined, slice(cut)) if cut else None, rest
