"""Rank more records than fit in memory.

Each batch is sorted into a run. Samples of the runs give splitters, which cut every run at the
same scores. A range, the slices of all runs between two splitters, then fits in memory again.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from operator import or_

import numpy as np

from polars_roc._arrays import Array, constant, group_offsets, is_constant, take
from polars_roc._ranking.context import Context, Edges, contexts
from polars_roc._ranking.pieces import locate, sorted_pieces
from polars_roc._ranking.records import Records
from polars_roc._ranking.sort import sort
from polars_roc._ranking.ties import merge_ties
from polars_roc._threads import parallel

_SAMPLES_PER_RUN = 1024
_GOLDEN_RATIO = 0.6180339887


@dataclass(frozen=True, slots=True)
class Splitter:
    """A position just before, or just after, one score of one segment."""

    segment: int
    key: object
    after: bool = False


@dataclass(slots=True)
class Cuts:
    """Where the splitters fall in one run, and the edges of the slices that hold records."""

    positions: Array
    edges: dict[int, Edges]


@dataclass(slots=True)
class Range:
    """The slices that some runs have between splitter `index - 1` and splitter `index`."""

    index: int
    runs: list[int]
    context: Context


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
    """Splitters about `capacity` records apart. A tie of half that size gets its own range."""
    pooled = sort(Records.concat(samples))
    assert pooled.count is not None
    ties = group_offsets(pooled.key, pooled.segment)
    passed = np.append(0, pooled.count.cumsum())[ties]
    is_heavy = np.diff(passed) > capacity // 2
    starts_range = np.diff(passed[:-1] // capacity, prepend=0) > 0

    splitters = []
    for tie in (is_heavy | starts_range).nonzero()[0]:
        segment, key = int(pooled.segment[ties[tie]]), pooled.key[ties[tie]]
        splitters.append(Splitter(segment, key))
        if is_heavy[tie]:
            splitters.append(Splitter(segment, key, after=True))
    return splitters


def cut(run: Records, splitters: Sequence[Splitter]) -> Cuts:
    positions = [0, *(locate(run, s.segment, s.key, after=s.after) for s in splitters), len(run)]
    edges = {
        index: Edges.of(run[start:stop])
        for index, (start, stop) in enumerate(pairwise(positions))
        if start < stop
    }
    return Cuts(np.array(positions), edges)


def plan_ranges(
    cuts: Sequence[Cuts], splitters: Sequence[Splitter], capacity: int, *, whole_ties: bool
) -> list[Range]:
    """The ranges in order.

    Records with different tags cannot merge, so a tie of them may exceed `capacity`. Unless
    `whole_ties`, it is served a few runs at a time.
    """
    indices = sorted({index for run in cuts for index in run.edges})
    members = [[n for n, run in enumerate(cuts) if index in run.edges] for index in indices]
    edges = [
        reduce(or_, (cuts[n].edges[index] for n in runs))
        for index, runs in zip(indices, members, strict=True)
    ]

    ranges = []
    for index, runs, edge, context in zip(indices, members, edges, contexts(edges), strict=True):
        if whole_ties or index == len(splitters) or not splitters[index].after:
            ranges.append(Range(index, runs, context))
            continue
        sizes = np.array([np.diff(cuts[n].positions[index : index + 2])[0] for n in runs])
        for start, stop in pairwise(group_offsets((sizes.cumsum() - sizes) // capacity).tolist()):
            sliced = replace(context, tie=edge.head, is_repeat=start > 0)
            ranges.append(Range(index, runs[start:stop], sliced))
    return ranges
