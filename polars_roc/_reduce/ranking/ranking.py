"""The seam between engines, which supply blocks, and metrics, which consume them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from polars_roc._reduce.ranking.block import Block, make_block, make_rises
from polars_roc._reduce.ranking.carry import Carry, Edges, carries
from polars_roc._reduce.ranking.records import Piece, Records
from polars_roc._reduce.ranking.sort import sorted_pieces
from polars_roc._reduce.ranking.steps import Steps
from polars_roc._reduce.ranking.ties import merge_common_ties
from polars_roc._util.arrays import constant, is_constant
from polars_roc._util.threads import parallel, parallel_stream

T = TypeVar("T")


class Ranking(ABC):
    """All records of one view in (segment, key) order, wherever they are kept."""

    n_segments: int

    @cached_property
    def cache(self) -> dict[object, Any]:
        """A cache of what has been computed from it, for other methods that share it."""
        return {}

    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        """Apply `function` to every block, and yield the results in order."""
        return self.map_pieces(lambda piece, carry: function(make_block(piece, carry)))

    def map_rises(self, function: Callable[[Steps], T]) -> Iterator[T]:
        """Like `map` but quicker, for a function that needs only the steps with a positive."""
        return self.map_pieces(lambda piece, carry: function(make_rises(piece, carry)))

    @abstractmethod
    def map_pieces(self, function: Callable[[Piece, Carry | None], T]) -> Iterator[T]: ...

    @abstractmethod
    def within(self, window: slice) -> Ranking:
        """Return the ranking of only these segments, numbered from 0."""


class EmptyRanking(Ranking):
    """Segments without a single usable row."""

    def __init__(self, n_segments: int) -> None:
        self.n_segments = n_segments

    def map_pieces(self, function: Callable[[Piece, Carry | None], T]) -> Iterator[T]:
        return iter(())

    def within(self, window: slice) -> Ranking:
        return EmptyRanking(window.stop - window.start)


class MemoryRanking(Ranking):
    """Records that fit in memory: all of them, or with a `carry` one range of them.

    They are sorted when they are first asked for.
    """

    def __init__(self, records: Records, n_segments: int, carry: Carry | None = None) -> None:
        self.n_segments, self._carry = n_segments, carry
        self._unsorted: Records | None = records
        self._pieces: list[tuple[Piece, Carry | None]] = []

    def map_pieces(self, function: Callable[[Piece, Carry | None], T]) -> Iterator[T]:
        if self._unsorted is not None:
            self._pieces, self._unsorted = self._sort(self._unsorted), None
        return parallel_stream(lambda piece: function(*piece), self._pieces)

    def within(self, window: slice) -> MemoryRanking:
        assert self._unsorted is not None
        records, carry, start = self._unsorted, self._carry, window.start
        if is_constant(records.segment):
            segment = int(records.segment[0])
            records = records if start <= segment < window.stop else records[:0]
            records = replace(records, segment=constant(max(segment - start, 0), len(records)))
        else:
            rows = np.flatnonzero((records.segment >= start) & (records.segment < window.stop))
            records = records.take(rows)
            records.segment = records.segment - start if len(rows) else records.segment
        if carry:
            carry = replace(carry, first=carry.first - start, last=carry.last - start)
        return MemoryRanking(records, window.stop - start, carry)

    def _sort(self, records: Records) -> list[tuple[Piece, Carry | None]]:
        pieces, outer = sorted_pieces(merge_common_ties(records)), self._carry
        if not pieces or (outer.tie is not None if outer else len(pieces) == 1):
            return [(piece, outer) for piece in pieces]
        return list(zip(pieces, carries(parallel(Edges.of_piece, pieces), outer), strict=True))
