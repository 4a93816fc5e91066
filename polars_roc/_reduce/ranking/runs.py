"""Rank more records than fit in memory.

Each batch is sorted into a run. Samples of the runs give splitters, which cut every run at the
same scores. A range, the slices of all runs between two splitters, then fits in memory again.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby
from operator import or_
from typing import TypeAlias

import numpy as np

from polars_roc._reduce.ranking.carry import Carry, Edges, carries
from polars_roc._reduce.ranking.keys import as_keys
from polars_roc._reduce.ranking.ranking import MemoryRanking, Ranking
from polars_roc._reduce.ranking.records import Piece, Records, segment_span
from polars_roc._reduce.ranking.sort import sort, sorted_pieces
from polars_roc._reduce.ranking.ties import merge_common_ties, merge_ties
from polars_roc._util.arrays import Array, constant, group_offsets, is_constant, take
from polars_roc._util.threads import parallel

_SAMPLES_PER_RANGE = 512
_PROBES_PER_RUN = 1024


# A range: the splitter that it ends at, and which of that splitter's `shares` it is.
Address: TypeAlias = tuple[int, int]
# The first and last segment, with their totals, of each range that holds records.
Contents: TypeAlias = dict[Address, Edges]


@dataclass(frozen=True, slots=True)
class Splitter:
    """The start of a segment, or with a `key` the position just before or after that score.

    Records with different tags cannot merge, so a tie of them may not fit in memory. The
    splitter after such a tie deals it out in several `shares`, run by run.
    """

    segment: int
    key: object = None
    after: bool = False
    shares: int = 1


@dataclass(slots=True)
class Range:
    """The slices of all runs that have one address; with a `window`, only those segments."""

    address: Address
    carry: Carry
    window: slice | None = None

    def rank(self, records: Records) -> MemoryRanking:
        if self.carry.first == self.carry.last:
            records = replace(records, segment=constant(self.carry.first, len(records)))
        ranking = MemoryRanking(records, self.carry.last + 1, self.carry)
        return ranking if self.window is None else ranking.within(self.window)


@dataclass
class RangedRanking(Ranking):
    """A ranking that is held as ranges. Each engine's subclass knows where their records are."""

    ranges: Sequence[Range]
    n_segments: int

    def within(self, window: slice) -> Ranking:
        ranges = [
            replace(part, window=window)
            for part in self.ranges
            if part.carry.first < window.stop and part.carry.last >= window.start
        ]
        return replace(self, ranges=ranges, n_segments=window.stop - window.start)


def make_run(records: Records) -> list[Records]:
    """Sort a batch into pieces. Long ties are merged: no range could hold one from every run."""
    pieces = sorted_pieces(merge_common_ties(records))
    stride = max(1, sum(map(len, pieces)) // _PROBES_PER_RUN)

    def compact(piece: Piece) -> Records:
        plain = piece.to_records()
        probe = plain[::stride]
        is_tied = len(group_offsets(probe.key, probe.segment)) <= len(probe)
        return merge_ties(plain) if is_tied else plain

    return parallel(compact, pieces)


def arrange(records: Records, splitters: Sequence[Splitter]) -> Records:
    """Return a run for known splitters. If all lie between segments, keys are left unsorted."""
    if records.segment.itemsize > 2 or any(splitter.key is not None for splitter in splitters):
        return Records.concat(make_run(records))
    records = merge_common_ties(records)
    records = records.take(records.segment.argsort(kind="stable"))
    return replace(records, key=as_keys(records.key))


def sample(pieces: Sequence[Records], number: int, capacity: int) -> Records:
    """Return random records of run `number`, each with the count that it stands for."""
    ends = np.cumsum([len(piece) for piece in pieces])
    rows = np.arange(0, ends[-1], max(1, capacity // _SAMPLES_PER_RANGE))
    counts = np.diff(rows, append=ends[-1])
    rows += np.random.default_rng(number).integers(counts)
    taken = zip(pieces, np.split(rows, rows.searchsorted(ends[:-1])), ends, strict=True)
    pooled = Records.concat(
        [piece.take(picked - (end - len(piece))) for piece, picked, end in taken]
    )
    return Records(pooled.segment, as_keys(pooled.key), pooled.positive, counts, tags=pooled.tags)


def relabel(segment: Array, codes: Array) -> Array:
    """Replace a batch's own segment codes by those of the whole data set."""
    if is_constant(segment):
        return constant(codes[segment[0]], len(segment))
    return take(np.ascontiguousarray(codes), segment)


def choose_splitters(samples: Records, capacity: int, *, whole_ties: bool) -> list[Splitter]:
    """Return splitters that lie at most about `capacity` records apart.

    A tie of half that size gets its own range. So does a large segment, since one segment
    sorts faster than several.
    """
    pooled = sort(samples)
    assert pooled.count is not None
    passed, segments = np.append(0, pooled.count.cumsum()), group_offsets(pooled.segment)
    sizes = np.diff(passed[segments])
    is_large = sizes > capacity // 8
    large = pooled.segment[segments[:-1]][is_large].tolist()
    splitters = {Splitter(start) for segment in large for start in (segment, segment + 1)}

    # Count from the start of each large segment, and divide it evenly.
    ties = group_offsets(pooled.key, pooled.segment)
    home = segments.searchsorted(ties[:-1], "right") - 1
    step = np.where(is_large, sizes / np.ceil(sizes / capacity), capacity)[home]
    position = (passed[ties[:-1]] - is_large[home] * passed[segments[home]]) // step
    tie_sizes = np.diff(passed[ties])
    is_heavy = tie_sizes > capacity // 2
    for tie in (is_heavy | (np.diff(position, prepend=0) > 0)).nonzero()[0]:
        segment, key = int(pooled.segment[ties[tie]]), pooled.key[ties[tie]]
        splitters.add(Splitter(segment, key))
        if is_heavy[tie]:
            shares = 1 if whole_ties or not pooled.tags else int(-(-tie_sizes[tie] // capacity))
            splitters.add(Splitter(segment, key, after=True, shares=shares))
    return sorted(splitters, key=lambda s: (s.segment, () if s.key is None else (s.key, s.after)))


def addresses(splitters: Sequence[Splitter]) -> list[Address]:
    """Return every range that the splitters can give, in order."""
    return [(index, share) for index, n in enumerate(_shares(splitters)) for share in range(n)]


def cut(run: Records, splitters: Sequence[Splitter]) -> Array:
    """Return the run's rows at the start, at each splitter and at the end."""

    def position(at: Splitter) -> int:
        start, stop = segment_span(run, at.segment)
        if at.key is None:
            return start
        key = np.array(at.key, run.key.dtype)
        return start + int(run.key[start:stop].searchsorted(key, "right" if at.after else "left"))

    return np.array([0, *map(position, splitters), len(run)], np.uint32)


def slice_at(address: Address, cuts: Array, number: int, splitters: Sequence[Splitter]) -> slice:
    """Return the rows that the run with this `number` and these `cuts` gives to a range."""
    index, share = address
    contributes = index == len(splitters) or number % splitters[index].shares == share
    return slice(*cuts[index : index + 2].tolist()) if contributes else slice(0, 0)


def slices(cuts: Array, number: int, splitters: Sequence[Splitter]) -> dict[Address, slice]:
    """Return `slice_at` for every range that the run gives rows to."""
    by_address = ((a, slice_at(a, cuts, number, splitters)) for a in addresses(splitters))
    return {address: rows for address, rows in by_address if rows.start < rows.stop}


def _shares(splitters: Sequence[Splitter]) -> list[int]:
    """Return how many ranges end at each splitter, and the one that follows the last."""
    return [*(splitter.shares for splitter in splitters), 1]


def contents_of(run: Records, parts: Mapping[Address, slice]) -> Contents:
    """Return the `Edges` of each of a run's slices."""
    return {address: Edges.of(run[rows]) for address, rows in parts.items()}


def merge_contents(parts: Iterable[Contents]) -> Contents:
    merged: Contents = {}
    for part in parts:
        for address, edges in part.items():
            merged[address] = merged[address] | edges if address in merged else edges
    return merged


def plan_ranges(contents: Contents) -> list[Range]:
    """Return the ranges that hold records, in order."""
    stretches = [list(shares) for _, shares in groupby(sorted(contents), key=lambda a: a[0])]
    edges = [reduce(or_, (contents[address] for address in shares)) for shares in stretches]
    ranges = []
    for shares, edge, carry in zip(stretches, edges, carries(edges), strict=True):
        tie = edge.head if len(shares) > 1 else None
        for position, address in enumerate(shares):
            ranges.append(Range(address, replace(carry, tie=tie, is_repeat=position > 0)))
    return ranges
