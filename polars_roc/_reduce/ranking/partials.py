"""Merge the results of all blocks into one value per segment.

A measure turns a block into a partial result: an array with an entry for each of the block's
segments, or a named tuple of such arrays.
"""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple, TypeVar, cast

import numpy as np

from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.steps import Place, Steps, Totals
from polars_roc._util.arrays import Array, concatenate, fieldwise

P = TypeVar("P")
S = TypeVar("S", bound=Steps)


class _BlockResults(NamedTuple):
    segments: Array
    start: Place | None
    is_repeat: bool
    results: tuple[object, ...]


class Partials:
    """The partial results of all blocks, looked up by their measure."""

    def __init__(
        self, blocks: Sequence[_BlockResults], measures: Sequence[object], size: int
    ) -> None:
        self._blocks, self._measures, self.n_segments = blocks, measures, size
        self.is_empty = not blocks
        self.totals = self.max(_totals) if blocks else Totals(*np.zeros((4, size), np.int64))

    @property
    def segment(self) -> Array:
        """The segment of each partial result."""
        return concatenate([block.segments for block in self._blocks])

    def joined(self, measure: Callable[[Block], P]) -> P:
        """Return the blocks' results end to end, in step with `segment`."""
        return fieldwise(concatenate, self.each(measure))

    def sum(self, measure: Callable[[Block], P]) -> P:
        return self.merge(np.add, measure)

    def max(self, measure: Callable[[Block], P]) -> P:
        return self.merge(np.maximum, measure)

    def sums_after(self, measure: Callable[[Block], P]) -> dict[Place, P]:
        """Return, for each place where a segment crosses blocks, its sum from there on."""
        sums: dict[Place, P] = {}
        later: Place | None = None
        for block, result in zip(self._blocks[::-1], self.each(measure)[::-1], strict=True):
            if block.start:
                head = fieldwise(lambda arrays: arrays[0][:1], [result])
                rest = [sums[later]] if later and later[0] == block.start[0] else []
                sums[block.start] = fieldwise(np.add.reduce, [head, *rest])
            later = block.start
        return sums

    def each(self, measure: Callable[[Block], P]) -> list[P]:
        pick = itemgetter(self._measures.index(measure))
        return [cast(P, pick(block.results)) for block in self._blocks]

    def merge(self, operation: np.ufunc, measure: Callable[[Block], P]) -> P:
        """Return each segment's results combined by `operation`, and 0 for one without blocks."""
        parts = self.each(measure)
        if len(parts) == 1 and len(self.segment) == self.n_segments:
            return parts[0]

        def of_field(arrays: Sequence[Array]) -> Array:
            values = np.zeros((self.n_segments, *arrays[0].shape[1:]), arrays[0].dtype)
            for block, result in zip(self._blocks, arrays, strict=True):
                first, last = block.segments[0], block.segments[-1]
                earlier = values[first].copy()
                is_dense = last - first + 1 == len(result)
                values[slice(first, last + 1) if is_dense else block.segments] = result
                if block.start or block.is_repeat:
                    values[first] = operation(earlier, result[0])
            return values

        return fieldwise(of_field, parts)


def gather_rises(ranking: Ranking, *measures: Callable[[Steps], object]) -> Partials:
    """Apply measures in one pass, to at least the steps with a positive.

    The class totals are always gathered too.
    """
    return _gather(ranking.map_rises, ranking.n_segments, measures, with_repeats=False)


def gather(ranking: Ranking, *measures: Callable[[Block], object]) -> Partials:
    """Like `gather_rises`, for measures that need every step."""
    return _gather(ranking.map, ranking.n_segments, measures, with_repeats=False)


def gather_records(ranking: Ranking, *measures: Callable[[Block], object]) -> Partials:
    """Like `gather`, for measures of a block's records: they see every slice of a large tie."""
    return _gather(ranking.map, ranking.n_segments, measures, with_repeats=True)


def _gather(
    map_steps: Callable[[Callable[[S], _BlockResults | None]], Iterator[_BlockResults | None]],
    n_segments: int,
    measures: Sequence[Callable[[S], object]],
    *,
    with_repeats: bool,
) -> Partials:
    measures = [_totals, *measures]

    def of_steps(steps: S) -> _BlockResults | None:
        if steps.is_repeat and not with_repeats:
            return None
        results = tuple(measure(steps) for measure in measures)
        return _BlockResults(steps.segments, steps.start, steps.is_repeat, results)

    return Partials(list(filter(None, map_steps(of_steps))), measures, n_segments)


def _totals(steps: Steps) -> Totals:
    return steps.totals
