"""Rankings whose runs and ranges lie on Dask's workers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from operator import attrgetter, itemgetter
from typing import Any, TypeAlias, TypeVar
from weakref import WeakSet

import dask.dataframe as dd
import distributed
import polars as pl

from polars_roc._ranking import runs
from polars_roc._ranking.block import Block
from polars_roc._ranking.census import Census
from polars_roc._ranking.dataset import Dataset, Feed
from polars_roc._ranking.layout import Layout, Segments
from polars_roc._ranking.ranking import Ranking
from polars_roc._threads import spans
from polars_roc.engines import _worker
from polars_roc.errors import InputError

T = TypeVar("T")
Future: TypeAlias = Any

_FAN_IN = 16
_PATIENCE = 0.2


class Tasks:
    """The tasks of one query. Closing lets go of them, so that Dask drops them and their data."""

    def __init__(self, client: Any, checkpoint: Callable[[], None], window: int) -> None:
        self._client, self._checkpoint, self._window = client, checkpoint, window
        self._futures: WeakSet[Future] = WeakSet()

    def submit(self, function: Callable[..., Any], *futures: Future, **values: Any) -> Future:
        """`values` travel inside the function, where Dask does not take them apart."""
        future = self._client.submit(partial(function, **values), *futures, pure=False)
        self._futures.add(future)
        return future

    def share(self, value: Any) -> Future:
        """Send a value once, for many tasks. Unlike `scatter`, this survives a worker's death."""
        return self.submit(_same, value=value)

    def reduce(self, merge: Callable[[list[Any]], Any], futures: Sequence[Future]) -> Future:
        """Merge in a tree, so that only the total need reach the client."""
        merged = [self.submit(merge, futures[group]) for group in spans(len(futures), _FAN_IN)]
        return merged[0] if len(merged) == 1 else self.reduce(merge, merged)

    def shuffle(
        self, parcels: Sequence[Future], finish: Sequence[Callable[[Any], Any]]
    ) -> list[Future]:
        """Bring the parcels of each range together, and apply that range's `finish` to them.

        Dask's peer-to-peer shuffle needs a task per input and one per output, not one per pair.
        """
        frame = dd.from_delayed(list(parcels), meta=_worker.parcel_frame({}), verify_meta=False)
        divisions = [*range(len(finish)), len(finish) - 1]
        outputs = frame.set_index("range", divisions=divisions, shuffle_method="p2p").to_delayed()
        delivered = self._client.compute(outputs)
        self._futures.update(delivered)
        return [self.submit(*pair) for pair in zip(finish, delivered, strict=True)]

    def result(self, future: Future) -> Any:
        while not future.done():
            self._checkpoint()
            with suppress(TimeoutError):
                distributed.wait(future, _PATIENCE)
        return future.result()

    def results(self, futures: Iterable[Future]) -> Iterator[Any]:
        """The results in order, drawing on `futures` only a little ahead of the consumer."""
        running: deque[Future] = deque()
        for future in futures:
            running.append(future)
            if len(running) > self._window:
                yield self.result(running.popleft())
        while running:
            yield self.result(running.popleft())

    def close(self) -> None:
        # Not `Client.cancel`, which can race with releases and cost the client its connection.
        for future in list(self._futures):
            future.release()


def _same(value: T) -> T:
    return value


class ClusterDataset(Dataset):
    def __init__(
        self, tasks: Tasks, parts: Sequence[pl.LazyFrame], layout: Layout, capacity: int
    ) -> None:
        self._tasks, self._layout, self._capacity = tasks, layout, capacity
        queries = [tasks.share(part) for part in parts]
        counts = [tasks.submit(_worker.count_rows, query, batch_rows=capacity) for query in queries]
        sizes, checksums = zip(*tasks.results(counts), strict=True)

        shared, numbers, batches = tasks.share(layout), count(), []
        for query, size in zip(queries, sizes, strict=True):
            even = -(-size // -(-size // capacity)) if size > capacity else 0
            for rows in spans(size, even) if even else [None]:
                batches.append(
                    tasks.submit(_worker.read, query, shared, rows=rows, number=next(numbers))
                )

        def field(position: int) -> list[Future]:
            return [tasks.submit(itemgetter(position), batch) for batch in batches]

        census = tasks.reduce(partial(Census.merge, inputs=layout.inputs), field(0))
        checksum = tasks.reduce(sum, field(1))
        self._rankings: list[_Ranges] = []
        for grouping in range(len(layout.groupings)):
            for _ in layout.views:
                own = field(2 + len(self._rankings))
                relabelled = [
                    tasks.submit(_worker.relabel, run, census, grouping=grouping) for run in own
                ]
                self._rankings.append(_Ranges(tasks, relabelled, capacity, layout.whole_ties))
        del batches[:], own, relabelled

        self._census: Census = tasks.result(census)
        if tasks.result(checksum) != sum(checksums):
            raise InputError(
                f"A part of over {capacity:,} rows is read in slices, but its rows changed from "
                "one read to the next, as after a join or group-by. Write it to Parquet first, or "
                "pass smaller parts."
            )

    def segments(self, grouping: int) -> Segments:
        return self._census.segments[grouping]

    def ranking(self, grouping: int, view: int) -> Ranking:
        ranking = self._rankings[grouping * len(self._layout.views) + view]
        ranking.n_segments = self.segments(grouping).size
        return ranking

    def rerank(self, feeds: Sequence[Feed], n_segments: int, *, whole_ties: bool) -> Ranking:
        found: list[Future] = []
        for ranking, function in feeds:
            assert isinstance(ranking, _Ranges)
            shared = self._tasks.share(function)
            for part, records in ranking.ranges():
                found.append(
                    self._tasks.submit(
                        _worker.convert, records, shared, part=part, number=len(found)
                    )
                )
        result = _Ranges(self._tasks, found, self._capacity, whole_ties)
        result.n_segments = n_segments
        return result


class _Ranges(Ranking):
    def __init__(self, tasks: Tasks, found: list[Future], capacity: int, whole_ties: bool) -> None:
        self._tasks, self._runs, self._capacity, self._whole_ties = (
            tasks,
            found,
            capacity,
            whole_ties,
        )
        self._samples = [tasks.submit(attrgetter("sample"), run) for run in found]
        self._ranges: list[tuple[runs.Range, Future]] | None = None

    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        tasks, shared = self._tasks, self._tasks.share(function)
        futures = (
            tasks.submit(_worker.evaluate, records, shared, part=part)
            for part, records in self.ranges()
        )
        for results in tasks.results(futures):
            yield from results

    def ranges(self) -> list[tuple[runs.Range, Future]]:
        """Each range and its records. The runs are shuffled once, on first use."""
        if self._ranges is None:
            self._ranges = self._shuffle()
            self._runs, self._samples = [], []
        return self._ranges

    def _shuffle(self) -> list[tuple[runs.Range, Future]]:
        tasks = self._tasks
        samples = [sample for sample in tasks.results(self._samples) if sample]
        if not samples:
            return []
        splitters = tasks.share(runs.choose_splitters(samples, self._capacity))
        surveys = [
            tasks.submit(_worker.survey, run, splitters, number=n)
            for n, run in enumerate(self._runs)
        ]
        contents = tasks.result(tasks.reduce(runs.Contents.merge, surveys))
        ranges = runs.plan_ranges(contents, self._capacity, whole_ties=self._whole_ties)

        shared = tasks.share(ranges)
        parcels = [
            tasks.submit(_worker.parcels, run, splitters, shared, number=n)
            for n, run in enumerate(self._runs)
        ]
        unpack = [partial(_worker.unpack, part=part) for part in ranges]
        return list(zip(ranges, tasks.shuffle(parcels, unpack), strict=True))
