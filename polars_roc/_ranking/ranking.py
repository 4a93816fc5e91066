"""The seam between engines, which supply blocks, and metrics, which consume them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TypeVar

from polars_roc._ranking.block import Block, tally
from polars_roc._ranking.context import Context, Edges, contexts
from polars_roc._ranking.pieces import sorted_pieces
from polars_roc._ranking.records import Records
from polars_roc._util.threads import parallel, parallel_stream

T = TypeVar("T")


class Ranking(ABC):
    """All records of one score in (segment, score) order, wherever they are kept."""

    n_segments: int

    @abstractmethod
    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        """Apply `function` to every block, and yield the results in order."""


class EmptyRanking(Ranking):
    """Segments without a single usable row."""

    def __init__(self, n_segments: int) -> None:
        self.n_segments = n_segments

    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        return iter(())


class MemoryRanking(Ranking):
    """Records that fit in memory: all of them, or with a `context` one range of them."""

    def __init__(self, records: Records, n_segments: int, context: Context | None = None) -> None:
        self.n_segments = n_segments
        pieces = sorted_pieces(records) if len(records) else []
        if len(pieces) < 2 or (context and context.tie is not None):
            self._pieces = [(piece, context) for piece in pieces]
        else:
            around = contexts(parallel(Edges.of, pieces), context)
            self._pieces = list(zip(pieces, around, strict=True))

    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        return parallel_stream(lambda piece: function(tally(*piece)), self._pieces)
