"""What an engine hands back after reading the source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias, TypeVar

from polars_roc._inputs.batch import Batch, Segments
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.ranking import EmptyRanking, MemoryRanking, Ranking
from polars_roc._reduce.ranking.records import Records
from polars_roc._reduce.ranking.views import View
from polars_roc._reduce.sums.sums import Sums
from polars_roc._reduce.sums.views import SumView
from polars_roc._util.threads import PIECE, parallel

T = TypeVar("T")
R = TypeVar("R")

# A ranking, and a function that turns each of its blocks into new records.
Feed: TypeAlias = tuple[Ranking, Callable[[Block], Records]]


class Rerank(Protocol):
    """See `Dataset.rerank`."""

    def __call__(self, feeds: Sequence[Feed], n_segments: int, *, whole_ties: bool) -> Ranking: ...


class Dataset(ABC):
    """The segments, rankings and sums of a `Plan`, by the position of its groupings.

    Attributes
    ----------
    spare_bytes
        The memory that a method may use for tables of its own.
    labels
        The values of the label that occur, unless it is Boolean.
    """

    spare_bytes: int
    labels: set[object]

    @abstractmethod
    def segments(self, grouping: int) -> Segments: ...

    @abstractmethod
    def ranking(self, grouping: int, view: View) -> Ranking: ...

    def window(self, grouping: int, view: View, window: slice) -> Ranking:
        """Return some segments of a ranking whose other segments will be asked for too."""
        return self.ranking(grouping, view).within(window)

    def offer(self, grouping: int, view: View, ranking: Ranking) -> None:  # noqa: B027
        """Offer a ranking of the view's records, with other tags, that may stand in for it."""

    def each(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Return the results of independent jobs on the data, such as one for each model."""
        return list(map(function, items))

    @abstractmethod
    def sums(self, grouping: int, view: SumView) -> Sums: ...

    @abstractmethod
    def rerank(self, feeds: Sequence[Feed], n_segments: int, *, whole_ties: bool) -> Ranking:
        """Turn the blocks of some rankings into new records, and rank those together.

        With `whole_ties`, each tie's records arrive in one block, however many they are.
        """


class MemoryDataset(Dataset):
    """A source that fits in one batch. Each view is worked out when it is asked for."""

    def __init__(
        self, batches: Sequence[Batch], spare_bytes: int, *, keeps_rankings: bool = False
    ) -> None:
        self._batches, self.spare_bytes, self.labels = batches, spare_bytes, batches[0].rows.labels
        self._keeps_rankings = keeps_rankings
        self._kept: dict[tuple[int, View], Ranking] = {}
        self._sums: dict[tuple[int, SumView], Sums] = {}

    def segments(self, grouping: int) -> Segments:
        return self._batches[grouping].segments

    def ranking(self, grouping: int, view: View) -> Ranking:
        ranking = self._kept.get((grouping, view)) or self._unsorted(grouping, view)
        self.offer(grouping, view, ranking)
        return ranking

    def window(self, grouping: int, view: View, window: slice) -> Ranking:
        return self._unsorted(grouping, view).within(window)

    def offer(self, grouping: int, view: View, ranking: Ranking) -> None:
        if self._keeps_rankings:
            self._kept = {key: kept for key, kept in self._kept.items() if key[0] == grouping}
            self._kept.setdefault((grouping, view), ranking)

    def each(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        # One job on few rows cannot keep the threads busy, and several take little memory.
        is_small = PIECE // 4 < len(self._batches[0]) <= 8 * PIECE and not self._keeps_rankings
        return parallel(function, items) if is_small else super().each(function, items)

    def _unsorted(self, grouping: int, view: View) -> Ranking:
        batch = self._batches[grouping]
        records, size = view.of(batch), batch.segments.size
        return EmptyRanking(size) if records is None else MemoryRanking(records, size)

    def sums(self, grouping: int, view: SumView) -> Sums:
        if (grouping, view) not in self._sums:
            self._sums[grouping, view] = view.sums(self._batches[grouping])
        return self._sums[grouping, view]

    def rerank(self, feeds: Sequence[Feed], n_segments: int, *, whole_ties: bool) -> Ranking:
        return rerank_in_memory(feeds, n_segments, whole_ties=whole_ties)


def rerank_in_memory(feeds: Sequence[Feed], n_segments: int, *, whole_ties: bool) -> Ranking:
    parts = [part for ranking, convert in feeds for part in ranking.map(convert) if len(part)]
    return MemoryRanking(Records.concat(parts), n_segments) if parts else EmptyRanking(n_segments)
