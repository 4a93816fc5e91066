"""Merge what each block found into one value per segment.

A measure turns a block into a partial result: an array with an entry for each of the block's
segments, or a named tuple of such arrays.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple, TypeVar, cast

import numpy as np

from polars_roc._ranking.block import Block
from polars_roc._ranking.ranking import Ranking
from polars_roc._ranking.steps import Place, Steps, Totals
from polars_roc._util.arrays import Array, concatenate, differences, fieldwise, group_offsets

P = TypeVar("P")
S = TypeVar("S", bound=Steps)


class _Found(NamedTuple):
    segments: Array
    start: Place | None
    results: tuple[object, ...]


class Partials:
    """The partial results of all blocks, looked up by their measure."""

    def __init__(self, blocks: Sequence[_Found], measures: Sequence[object], size: int) -> None:
        self._blocks, self._measures, self.n_segments = blocks, measures, size
        self.is_empty = not blocks
        if self.is_empty:
            self.totals = Totals(*np.zeros((4, size), np.int64))
            return
        self.segment = concatenate([block.segments for block in blocks])
        self._offsets = group_offsets(self.segment)
        self.totals = self.max(_totals)

    def joined(self, measure: Callable[[Block], P]) -> P:
        """The blocks' results end to end, in step with `segment`."""
        return fieldwise(concatenate, self.each(measure))

    def sum(self, measure: Callable[[Block], P]) -> P:
        return fieldwise(partial(self._reduce, np.add), self.each(measure))

    def max(self, measure: Callable[[Block], P]) -> P:
        return fieldwise(partial(self._reduce, np.maximum), self.each(measure))

    def sums_after(self, measure: Callable[[Block], P]) -> dict[Place, P]:
        """For each place where a segment passes between blocks, its sum from there on."""
        found: dict[Place, P] = {}
        later: Place | None = None
        for block, result in zip(self._blocks[::-1], self.each(measure)[::-1], strict=True):
            if block.start:
                head = fieldwise(lambda arrays: arrays[0][:1], [result])
                rest = [found[later]] if later and later[0] == block.start[0] else []
                found[block.start] = fieldwise(np.add.reduce, [head, *rest])
            later = block.start
        return found

    def each(self, measure: Callable[[Block], P]) -> list[P]:
        pick = itemgetter(self._measures.index(measure))
        return [cast(P, pick(block.results)) for block in self._blocks]

    def _reduce(self, operation: np.ufunc, parts: Sequence[Array]) -> Array:
        """A segment without blocks gets 0."""
        values, starts = concatenate(parts), self._offsets[:-1]
        if len(starts) < len(values):
            values = _reduce_repeats(operation, values, self._offsets)
        if len(values) == self.n_segments:
            return values
        complete = np.zeros((self.n_segments, *values.shape[1:]), values.dtype)
        complete[self.segment[starts]] = values
        return complete


def gather_rises(ranking: Ranking, *measures: Callable[[Steps], object]) -> Partials:
    """Apply measures in one pass, to at least the steps with a positive. Totals come unasked."""
    return _gather(ranking.map_rises, ranking.n_segments, measures, with_repeats=False)


def gather(ranking: Ranking, *measures: Callable[[Block], object]) -> Partials:
    """Like `gather_rises`, for measures that need every step."""
    return _gather(ranking.map, ranking.n_segments, measures, with_repeats=False)


def gather_records(ranking: Ranking, *measures: Callable[[Block], object]) -> Partials:
    """Like `gather`, for measures of a block's records: they see every slice of a large tie."""
    return _gather(ranking.map, ranking.n_segments, measures, with_repeats=True)


def _gather(
    map_steps: Callable[[Callable[[S], _Found | None]], Iterator[_Found | None]],
    n_segments: int,
    measures: Sequence[Callable[[S], object]],
    *,
    with_repeats: bool,
) -> Partials:
    measures = [_totals, *measures]

    def of_steps(steps: S) -> _Found | None:
        if steps.is_repeat and not with_repeats:
            return None
        return _Found(steps.segments, steps.start, tuple(measure(steps) for measure in measures))

    return Partials(list(filter(None, map_steps(of_steps))), measures, n_segments)


def _totals(steps: Steps) -> Totals:
    return steps.totals


def _reduce_repeats(operation: np.ufunc, values: Array, offsets: Array) -> Array:
    """`reduceat`, which is slow per group, on just the segments that span blocks."""
    if len(values) < 1000:
        return operation.reduceat(values, offsets[:-1])
    reduced = values[offsets[:-1]]
    for group in (differences(offsets) > 1).nonzero()[0]:
        reduced[group] = operation.reduce(values[offsets[group] : offsets[group + 1]])
    return reduced
