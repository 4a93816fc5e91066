"""Rankings whose ranges lie on Dask's workers.

A first read of the parts keeps only totals and samples. Each ranking then reads them again, and
sends its runs straight into the shuffle. Stored in between, the runs would go to disk several
times: Dask writes a value out again after each task that touches it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

import polars as pl

from polars_roc._ranking import runs
from polars_roc._ranking.block import Block
from polars_roc._ranking.census import Census
from polars_roc._ranking.dataset import Dataset, Feed
from polars_roc._ranking.layout import Layout, Segments
from polars_roc._ranking.ranking import Ranking
from polars_roc._ranking.records import Records
from polars_roc._util.threads import even_spans
from polars_roc.engines import _worker
from polars_roc.engines._tasks import Call, Future, Tasks
from polars_roc.errors import InputError

T = TypeVar("T")


class ClusterDataset(Dataset):
    def __init__(
        self, tasks: Tasks, parts: Sequence[pl.LazyFrame], layout: Layout, capacity: int
    ) -> None:
        self._tasks, self._capacity, self._whole_ties = tasks, capacity, layout.whole_ties
        queries, shared = [tasks.share(part) for part in parts], tasks.share(layout)
        counts = [tasks.submit(_worker.count_rows, query, batch_rows=capacity) for query in queries]

        self._batches: list[tuple[Future, Future, Future, slice]] = []
        checks = []
        for query, (size, checksum) in zip(queries, tasks.results(counts), strict=True):
            own = []
            for rows in [slice(None)] if checksum is None else even_spans(size, capacity):
                seen = tasks.submit(
                    _worker.preview, query, shared, rows=rows, number=len(self._batches)
                )
                self._batches.append((query, shared, seen, rows))
                own.append(seen)
            if checksum is not None:
                checks.append((self._total(own, "checksum", sum), checksum))

        previews = [seen for _, _, seen, _ in self._batches]
        self._whole = self._total(previews, "census", partial(Census.merge, inputs=layout.inputs))
        self._census: Census = tasks.result(self._whole)
        if any(tasks.result(found) != expected for found, expected in checks):
            raise InputError(_worker.UNSTABLE)

    def segments(self, grouping: int) -> Segments:
        return self._census.segments[grouping]

    def ranking(self, grouping: int, view: int) -> Ranking:
        which: dict[str, Any] = {"grouping": grouping, "view": view}
        samples, makers = [], []
        for query, layout, seen, rows in self._batches:
            samples.append(
                self._tasks.submit(partial(_worker.sample_of, **which), seen, self._whole)
            )
            makers.append(
                Call(partial(_worker.read, rows=rows, **which), (query, layout, seen, self._whole))
            )
        return self._rank(samples, makers, self.segments(grouping).size, self._whole_ties)

    def rerank(self, feeds: Sequence[Feed], n_segments: int, *, whole_ties: bool) -> Ranking:
        samples: list[Future] = []
        makers = []
        for ranking, function in feeds:
            assert isinstance(ranking, _Ranges)
            shared = self._tasks.share(function)
            for part, records in ranking.ranges:
                sample = partial(_worker.sample_converted, part=part, number=len(samples))
                samples.append(self._tasks.submit(sample, records, shared))
                makers.append(Call(partial(_worker.convert, part=part), (records, shared)))
        return self._rank(samples, makers, n_segments, whole_ties)

    def _total(self, previews: Sequence[Future], field: str, merge: Callable[..., Any]) -> Future:
        return self._tasks.reduce(
            merge, [self._tasks.submit(attrgetter(field), p) for p in previews]
        )

    def _rank(
        self, samples: Sequence[Future], makers: Sequence[Call], n_segments: int, whole_ties: bool
    ) -> Ranking:
        """Shuffle the records that `makers` give into ranges."""
        tasks = self._tasks
        found = [sample for sample in tasks.results(samples) if sample]
        if not found:
            return _Ranges(tasks, [], n_segments)
        splitters = runs.choose_splitters(found, self._capacity, whole_ties=whole_ties)
        shared, addresses = tasks.share(splitters), runs.addresses(splitters)
        senders = [
            Call(
                partial(_worker.send, make=maker.function, number=number), (shared, *maker.futures)
            )
            for number, maker in enumerate(makers)
        ]
        merges: list[Any] = [runs.merge_contents, *[Records.concat] * len(addresses)]
        contents, *received = tasks.shuffle(
            senders, [partial(_worker.receive, merge=m) for m in merges]
        )
        parts = runs.plan_ranges(tasks.result(contents))
        records = dict(zip(addresses, received, strict=True))
        return _Ranges(tasks, [(part, records[part.address]) for part in parts], n_segments)


class _Ranges(Ranking):
    def __init__(
        self, tasks: Tasks, ranges: list[tuple[runs.Range, Future]], n_segments: int
    ) -> None:
        self._tasks, self.ranges, self.n_segments = tasks, ranges, n_segments

    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        shared = self._tasks.share(function)
        evaluate = partial(self._tasks.submit, _worker.evaluate, urgent=True)
        for results in self._tasks.results(
            evaluate(r, shared, part=part) for part, r in self.ranges
        ):
            yield from results
