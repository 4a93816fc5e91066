"""What an engine hands to a method after reading the source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeAlias

from polars_roc._ranking.block import Block
from polars_roc._ranking.layout import Grouped, Segments, View
from polars_roc._ranking.ranking import EmptyRanking, MemoryRanking, Ranking
from polars_roc._ranking.records import Records

Feed: TypeAlias = tuple[Ranking, Callable[[Block], Records]]


class Dataset(ABC):
    """The segments and rankings of a `Layout`, by the position of its groupings and views."""

    @abstractmethod
    def segments(self, grouping: int) -> Segments: ...

    @abstractmethod
    def ranking(self, grouping: int, view: int) -> Ranking: ...

    @abstractmethod
    def rerank(self, feeds: Sequence[Feed], n_segments: int, *, whole_ties: bool) -> Ranking:
        """Turn the blocks of some rankings into new records, and rank those together.

        With `whole_ties`, each tie's records arrive in one block, however many they are.
        """


class MemoryDataset(Dataset):
    """A source that fits in one batch. Each ranking is sorted when it is asked for."""

    def __init__(self, prepared: Sequence[Grouped], views: Sequence[View]) -> None:
        self._prepared, self._views = prepared, views

    def segments(self, grouping: int) -> Segments:
        return self._prepared[grouping].segments

    def ranking(self, grouping: int, view: int) -> Ranking:
        grouped = self._prepared[grouping]
        if not len(grouped.rows):
            return EmptyRanking(grouped.segments.size)
        return MemoryRanking(self._views[view](grouped), grouped.segments.size)

    def rerank(self, feeds: Sequence[Feed], n_segments: int, *, whole_ties: bool) -> Ranking:
        parts = [part for ranking, convert in feeds for part in ranking.map(convert)]
        return (
            MemoryRanking(Records.concat(parts), n_segments) if parts else EmptyRanking(n_segments)
        )
