"""How far each period's scores lie from those of the reference periods: PSI and KS.

The reference periods are ranked together. As much of that ranking as fits in memory is then looked
up from each period's own.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column, IntoColumn, Resolver
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_integer_field
from polars_roc._inputs.periods import check_periods, resolve_time
from polars_roc._methods.bin_edges import MAX_BINS, of_equal_amounts
from polars_roc._methods.method import PerModel, Views
from polars_roc._methods.reference_periods import check_reference, chosen, reference_periods
from polars_roc._methods.result_rows import ResultRows
from polars_roc._methods.results import STABILITY
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.keys import to_keys
from polars_roc._reduce.ranking.partials import gather
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import Records
from polars_roc._reduce.ranking.stretches import segments_at
from polars_roc._reduce.ranking.views import ByScore
from polars_roc._util.arrays import Array, changes, concatenate, group_offsets
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

_LEAST_SHARE = 1e-4  # Of a bin, which keeps its logarithm finite.
_POINT_BYTES = 64
_STRIDE = 64  # Gaps are first taken at points this far apart, and then where they can be larger.


class _Steps(NamedTuple):
    """A stretch of one segment's reference: its keys, and the share of the rows ahead of each.

    `shares` has one more entry, for all through the last key. `after` is the key before the first.
    """

    key: Array
    shares: Array
    after: Any
    goes_on: bool


@dataclass(frozen=True)
class Stability(PerModel):
    time: IntoColumn
    every: str | timedelta | None = None
    reference: pl.Expr | None = None
    n: int = 10

    result = STABILITY
    relates_segments = True

    def __post_init__(self) -> None:
        check_integer_field(self, "n", 2, MAX_BINS)
        check_reference(self.reference)

    def check(self, inputs: Inputs) -> None:
        if self.n != Stability.n and all(map(_is_graded, inputs.scores)):
            raise InputError("An Enum gets a bin for each grade. Leave out `n`.")

    def inner_keys(self, resolver: Resolver) -> Sequence[Sequence[Column]]:
        time = resolve_time(resolver, self.time, self.every)
        if self.reference is not None:
            chosen(pl.Series(dtype=time.dtype), time.name, self.reference)
        return [[time]]

    def views(self, inputs: Inputs) -> Views:
        return map(ByScore, inputs.scores)

    def copies(self, inputs: Inputs) -> int:
        return 3

    def rows(self, grouping: Grouping, score: Column) -> Iterable[ResultRows]:
        [time], parent = grouping.inner, grouping.parent_codes
        periods = grouping.segments.keys[-1].cast(time.dtype)
        check_periods(periods, time.name)
        by_period = grouping.ranking(ByScore(score))
        is_reference = reference_periods(grouping, periods, self.reference)
        feed = by_period, partial(_pooled, parent, is_reference)
        reference = grouping.dataset.rerank([feed], grouping.parents.size, whole_ties=False)
        edges = self._edges(reference, score)
        n_bins = 1 + max(map(len, edges.values()), default=0)
        reach = partial(_reach, parent, edges, n_bins)
        partials = gather(by_period, reach)
        psi, ks = np.full((2, grouping.size), np.nan)
        if edges:
            for steps in _in_memory(reference, grouping.dataset.spare_bytes // _POINT_BYTES):
                gaps = partial(_largest_gaps, parent, steps)
                ks = np.fmax(ks, gather(by_period, gaps).max(gaps))
            own_reach = partial(_reach, np.arange(grouping.parents.size), edges, n_bins)
            expected = gather(reference, own_reach).max(own_reach)
            then, now = (
                np.diff(shares, prepend=0).clip(_LEAST_SHARE)
                for shares in (expected[parent], partials.max(reach))
            )
            psi = ((now - then) * np.log(now / then)).sum(axis=1)
        is_defined = np.isin(parent, list(edges)) & (partials.totals.n_neg > 0)
        values = {"psi": np.where(is_defined, psi, np.nan), "ks": np.where(is_defined, ks, np.nan)}
        schema = {time.name: time.dtype} | STABILITY.schema(grouping.inputs)
        counts = {"n_rows": partials.totals.n_neg, "n_missing": grouping.n_missing(score)}
        return [ResultRows.of(schema, values | counts | {time.name: periods}, parent)]

    def _edges(self, reference: Ranking, score: Column) -> dict[int, Array]:
        """Return the keys at which each segment's bins but the last end.

        A constant reference has its key twice: its value is a bin, between one above and one below.
        """

        def ends(block: Block) -> tuple[Array, Array]:
            def cell(at: Array) -> Array:
                return segments_at(block, at) * MAX_BINS + of_equal_amounts(self.n).at(block, at)

            first, cells = changes(cell, len(block.neg))
            return cells, block.keys_at(np.append(first[1:], len(block.neg)) - 1)

        if not (parts := list(reference.map(ends))):
            return {}
        cells, keys = map(np.concatenate, zip(*parts, strict=True))
        last = group_offsets(cells)[1:] - 1
        segment, keys = cells[last] // MAX_BINS, keys[last]
        if _is_graded(score):
            grades = np.sort(to_keys(score.dtype.categories.cast(score.dtype)))  # type: ignore[attr-defined]
            return dict.fromkeys(segment.tolist(), grades[:-1])
        return {
            int(segment[start]): keys[start : stop - 1]
            if stop - start > 1
            else keys[[start, start]]
            for start, stop in pairwise(group_offsets(segment))
        }


def _is_graded(score: Column) -> bool:
    return isinstance(score.dtype, pl.Enum) and len(score.dtype.categories) <= MAX_BINS


def _pooled(parent: Array, is_reference: Array, block: Block) -> Records:
    """Return the records of the reference periods, each under its period's parent."""
    is_kept = is_reference[block.segments]
    if not is_kept.any():
        return block.records.to_records(block.keys_at(np.zeros(0, np.intp)))[:0]
    records = block.records.to_records()
    if not is_kept.all():
        records = records.take(np.flatnonzero(is_reference[records.segment]))
    records.segment = parent[records.segment]
    return records


def _by_segment(block: Block) -> Iterator[tuple[int, Array, Array]]:
    """Yield each segment of a block with its keys, and the shares ahead of each and through all."""
    keys = block.keys_at()
    for position, (start, stop) in enumerate(pairwise(block.offsets.tolist())):
        before = block.before[1] if position == 0 else 0
        shares = np.append(before, block.fp[start:stop]) / block.totals.neg[position]
        yield int(block.segments[position]), keys[start:stop], shares


def _reach(parent: Array, edges: dict[int, Array], n_bins: int, block: Block) -> Array:
    """Return each period's share through each edge, as far as this block shows it."""
    reached = np.ones((len(block.segments), n_bins))
    for row, (period, keys, shares) in zip(reached, _by_segment(block), strict=True):
        if parent[period] in edges:
            ends = edges[parent[period]]
            n_before = keys.searchsorted(ends, "right")
            if len(ends) == 2 and ends[0] == ends[1]:
                n_before[:1] = keys.searchsorted(ends[:1], "left")
            row[: len(n_before)] = np.where(n_before > 0, shares[n_before], 0)
    return reached


def _in_memory(reference: Ranking, n_points: int) -> Iterator[dict[int, _Steps]]:
    """Yield the steps of each segment, about so many points at a time."""
    held: dict[int, list[tuple[Array, Array]]] = {}
    size, after = 0, dict[int, Any]()

    def joined(segment: int, goes_on: bool) -> _Steps:
        keys, shares = zip(*held[segment], strict=True)
        all_shares = concatenate([shares[0], *(each[1:] for each in shares[1:])])
        return _Steps(concatenate(keys), all_shares, after.get(segment), goes_on)

    for segment, keys, shares in chain.from_iterable(reference.map(lambda b: list(_by_segment(b)))):
        if held and size >= n_points:
            steps = {each: joined(each, each == segment) for each in held}
            yield steps
            held, size, after = {}, 0, {segment: steps[segment].key[-1]} if segment in held else {}
        held.setdefault(segment, []).append((keys, shares))
        size += len(keys)
    if held:
        yield {segment: joined(segment, False) for segment in held}


def _largest_gaps(parent: Array, reference: dict[int, _Steps], block: Block) -> Array:
    """Return each period's largest gap to the reference, at its own keys within these steps."""
    gaps = np.zeros(len(block.segments))
    for position, (period, keys, shares) in enumerate(_by_segment(block)):
        if (steps := reference.get(parent[period])) is not None:
            start = 0 if steps.after is None else keys.searchsorted(steps.after, "right")
            stop = keys.searchsorted(steps.key[-1], "right") if steps.goes_on else len(keys)
            if start < stop:
                gaps[position] = _largest_gap(keys[start:stop], shares[start : stop + 1], steps)
    return gaps


def _largest_gap(keys: Array, shares: Array, steps: _Steps) -> float:
    def at(points: Array) -> tuple[float, Array, Array]:
        """Return the largest gap just before or after these, and the reference's shares there."""
        ahead, through = (
            steps.shares[steps.key.searchsorted(keys[points], side)] for side in ("left", "right")
        )
        gaps = np.maximum(ahead - shares[points], shares[points + 1] - through)
        return gaps.max(initial=0), ahead, through

    marks = np.append(np.arange(0, len(keys), _STRIDE), len(keys) - 1)
    gap, ahead, through = at(marks)
    most = np.maximum(ahead[1:] - shares[marks[:-1] + 1], shares[marks[1:]] - through[:-1])
    between = marks[:-1][most > gap, None] + np.arange(1, _STRIDE)
    return max(gap, at(between[between < len(keys)])[0])
