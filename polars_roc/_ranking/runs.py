"""Rank more records than fit in memory.

Each batch is sorted into a run. Samples of the runs give splitters, which cut every run at the
same scores. A range, the slices of all runs between two splitters, then fits in memory again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from polars_roc._arrays import Array, concatenate, constant, group_offsets, is_constant, take
from polars_roc._ranking.context import Context, Edges, contexts
from polars_roc._ranking.pieces import locate, segment_span, sorted_pieces
from polars_roc._ranking.records import Records
from polars_roc._ranking.sort import sort
from polars_roc._ranking.ties import merge_ties
from polars_roc._threads import parallel

_SAMPLES_PER_RUN = 1024
_GOLDEN_RATIO = 0.6180339887


@dataclass(frozen=True, slots=True)
class Splitter:
    """The start of a segment, or with a `key` the position just before or after that score."""

    segment: int
    key: object = None
    after: bool = False


@dataclass(slots=True)
class Contents:
    """What some runs hold between the splitters, by the index of the splitter that follows.

    Attributes
    ----------
    ties
        For the stretches that are one heavy tie: how many records each run has there.
    """

    edges: dict[int, Edges]
    ties: dict[int, dict[int, int]]

    @staticmethod
    def merge(parts: Iterable[Contents]) -> Contents:
        merged = Contents({}, {})
        for part in parts:
            for index, edges in part.edges.items():
                merged.edges[index] = (
                    merged.edges[index] | edges if index in merged.edges else edges
                )
            for index, sizes in part.ties.items():
                merged.ties.setdefault(index, {}).update(sizes)
        return merged


@dataclass(slots=True)
class Range:
    """The slices of the runs between splitter `index - 1` and splitter `index`.

    Attributes
    ----------
    segment
        Set where the range holds just one.
    runs
        Set where it takes its slices from only these.
    """

    index: int
    context: Context
    segment: int | None
    runs: frozenset[int] | None = None

    def slice_of(self, run: Records, number: int, positions: Sequence[int]) -> Records | None:
        start, stop = positions[self.index : self.index + 2]
        is_taken = start < stop and (self.runs is None or number in self.runs)
        return run[start:stop] if is_taken else None

    def join(
        self, slices: Sequence[Records], join: Callable[[list[Array]], Array] = concatenate
    ) -> Records:
        if self.segment is not None:
            slices = [replace(s, segment=constant(self.segment, len(s))) for s in slices]
        return Records.concat(slices, join)


def make_run(records: Records) -> list[Records]:
    """Sort a batch into pieces. Long ties are merged: no range could hold one from every run."""
    pieces = sorted_pieces(records) if len(records) else [records]
    stride = max(1, sum(map(len, pieces)) // _SAMPLES_PER_RUN)

    def compact(piece: Records) -> Records:
        probe = piece[::stride]
        is_tied = len(group_offsets(probe.key, probe.segment)) <= len(probe)
        return merge_ties(piece) if is_tied else piece

    return parallel(compact, pieces)


def sample(run: Sequence[Records], number: int) -> Records:
    """Evenly spaced records, each counting those it stands for.

    The start varies with the run's `number`, or similar runs would all report the same scores.
    """
    stride = max(1, sum(map(len, run)) // _SAMPLES_PER_RUN)
    start, samples = int(number * _GOLDEN_RATIO % 1 * stride), []
    for piece in run:
        rows = np.arange(start, len(piece), stride)
        samples.append(Records(piece.segment, piece.key, piece.positive).take(rows))
        start = (start - len(piece)) % stride
    pooled = Records.concat(samples)
    return replace(pooled, count=np.full(len(pooled), stride))


def relabel(segment: Array, codes: Array) -> Array:
    """Replace a batch's own segment codes by those of the whole data set."""
    if is_constant(segment):
        return constant(codes[segment[0]], len(segment))
    return take(np.ascontiguousarray(codes), segment)


def choose_splitters(samples: Sequence[Records], capacity: int) -> list[Splitter]:
    """Splitters at most about `capacity` records apart.

    A tie of half that size gets its own range. So does a large segment, since one segment
    sorts faster than several.
    """
    pooled = sort(Records.concat(samples))
    assert pooled.count is not None
    passed, segments = np.append(0, pooled.count.cumsum()), group_offsets(pooled.segment)
    sizes = np.diff(passed[segments])
    large = pooled.segment[segments[:-1]][sizes > capacity // 8].tolist()
    splitters = {Splitter(start) for segment in large for start in (segment, segment + 1)}

    # Count from the start of each large segment, and divide it evenly.
    ties = group_offsets(pooled.key, pooled.segment)
    home = segments.searchsorted(ties[:-1], "right") - 1
    is_large = (sizes > capacity // 8)[home]
    step = np.where(is_large, (sizes / np.ceil(sizes / capacity))[home], capacity)
    position = (passed[ties[:-1]] - is_large * passed[segments[home]]) // step
    is_heavy = np.diff(passed[ties]) > capacity // 2
    for tie in (is_heavy | (np.diff(position, prepend=0) > 0)).nonzero()[0]:
        segment, key = int(pooled.segment[ties[tie]]), pooled.key[ties[tie]]
        splitters |= {Splitter(segment, key), Splitter(segment, key, after=bool(is_heavy[tie]))}
    return sorted(splitters, key=lambda s: (s.segment, () if s.key is None else (s.key, s.after)))


def locate_splitters(run: Records, splitters: Sequence[Splitter]) -> list[int]:
    """Where each range starts in a run, followed by the run's length."""

    def position(at: Splitter) -> int:
        if at.key is None:
            return segment_span(run, at.segment)[0]
        return locate(run, at.segment, at.key, after=at.after)

    return [0, *map(position, splitters), len(run)]


def survey(
    run: Records, number: int, splitters: Sequence[Splitter], positions: Sequence[int]
) -> Contents:
    contents = Contents({}, {})
    for index, (start, stop) in enumerate(pairwise(positions)):
        if start < stop:
            contents.edges[index] = Edges.of(run[start:stop])
            if index < len(splitters) and splitters[index].after:
                contents.ties[index] = {number: stop - start}
    return contents


def plan_ranges(contents: Contents, capacity: int, *, whole_ties: bool) -> list[Range]:
    """The ranges in order.

    Records with different tags cannot merge, so a tie of them may exceed `capacity`. Unless
    `whole_ties`, it is served a few runs at a time.
    """
    indices, ranges = sorted(contents.edges), []
    edges = [contents.edges[index] for index in indices]
    for index, edge, context in zip(indices, edges, contexts(edges), strict=True):
        segment = edge.first if edge.first == edge.last else None
        if whole_ties or index not in contents.ties:
            ranges.append(Range(index, context, segment))
            continue
        runs, sizes = np.array(sorted(contents.ties[index].items())).T
        for start, stop in pairwise(group_offsets((sizes.cumsum() - sizes) // capacity).tolist()):
            sliced = replace(context, tie=edge.head, is_repeat=start > 0)
            ranges.append(Range(index, sliced, segment, frozenset(runs[start:stop].tolist())))
    return ranges
