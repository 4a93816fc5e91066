"""Rankings whose ranges lie on Dask's workers.

A first read of the parts keeps only sums and samples. Each ranking then reads them again, and
sends its runs straight into the shuffle. Stored in between, the runs would go to disk several
times: Dask writes a value out again after each task that touches it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

import polars as pl

from polars_roc._inputs.batch import Segments
from polars_roc._reduce.ranking import runs
from polars_roc._reduce.ranking.carry import Carry
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import Piece, Records
from polars_roc._reduce.ranking.views import View
from polars_roc._reduce.sums.sums import Sums
from polars_roc._reduce.sums.views import SumView
from polars_roc._util.threads import even_spans
from polars_roc.engines import _worker
from polars_roc.engines._batches import Budget
from polars_roc.engines._census import Census
from polars_roc.engines._tasks import Call, Future, Tasks
from polars_roc.engines.dataset import Dataset, Feed
from polars_roc.engines.plan import Plan
from polars_roc.errors import InputError

T = TypeVar("T")


class ClusterDataset(Dataset):
    def __init__(
        self, tasks: Tasks, parts: Sequence[pl.LazyFrame], plan: Plan, budget: Budget
    ) -> None:
        self._tasks, self._plan, self._capacity = tasks, plan, budget.range_records
        self.spare_bytes, capacity = budget.spare_bytes, budget.batch_rows
        self._shuffled: dict[tuple[int, View], Ranking] = {}
        queries, shared = [tasks.share(part) for part in parts], tasks.share(plan)
        counts = [tasks.submit(_worker.count_rows, query, batch_rows=capacity) for query in queries]

        self._batches: list[tuple[Future, Future, Future, slice]] = []
        checks = []
        for query, (size, checksum) in zip(queries, tasks.results(counts), strict=True):
            of_part = []
            for rows in [slice(None)] if checksum is None else even_spans(size, capacity):
                preview = partial(_worker.preview, rows=rows, capacity=self._capacity)
                future = tasks.submit(preview, query, shared, number=len(self._batches))
                self._batches.append((query, shared, future, rows))
                of_part.append(future)
            if checksum is not None:
                checks.append((self._total(of_part, "checksum", sum), checksum))

        previews = [future for _, _, future, _ in self._batches]
        self._whole = self._total(previews, "census", partial(Census.merge, inputs=plan.inputs))
        self._census: Census = tasks.result(self._whole)
        self.labels = self._census.labels
        if any(tasks.result(total) != expected for total, expected in checks):
            raise InputError(_worker.UNSTABLE)

    def segments(self, grouping: int) -> Segments:
        return self._census.segments[grouping]

    def sums(self, grouping: int, view: SumView) -> Sums:
        return self._census.sums[grouping][self._plan.groupings[grouping].summed.index(view)]

    def ranking(self, grouping: int, view: View) -> Ranking:
        position = self._plan.groupings[grouping].ranked.index(view)
        which: dict[str, Any] = {"grouping": grouping, "view": position}
        samples, makers = [], []
        for query, plan, preview, rows in self._batches:
            samples.append(self._tasks.submit(_worker.sample_of, preview, self._whole, **which))
            read = partial(_worker.read, rows=rows, **which)
            makers.append(Call(read, (query, plan, preview, self._whole)))
        return self._rank(samples, makers, self.segments(grouping).size, view.whole_ties)

    def window(self, grouping: int, view: View, window: slice) -> Ranking:
        if (grouping, view) not in self._shuffled:
            self._shuffled[grouping, view] = self.ranking(grouping, view)
        return self._shuffled[grouping, view].within(window)

    def rerank(self, feeds: Sequence[Feed], n_segments: int, *, whole_ties: bool) -> Ranking:
        samples: list[Future] = []
        makers = []
        for ranking, function in feeds:
            assert isinstance(ranking, _ClusterRanking)
            shared = self._tasks.share(function)
            for part in ranking.ranges:
                records = ranking.records[part.address]
                sample = partial(_worker.sample_converted, part=part, capacity=self._capacity)
                samples.append(self._tasks.submit(sample, records, shared, number=len(samples)))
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
        filled = [sample for sample in tasks.results(samples) if sample]
        if not filled:
            return _ClusterRanking([], n_segments, tasks, {})
        pooled = Records.concat(filled)
        splitters = runs.choose_splitters(pooled, self._capacity, whole_ties=whole_ties)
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
        by_address = dict(zip(addresses, received, strict=True))
        return _ClusterRanking(parts, n_segments, tasks, by_address)


@dataclass
class _ClusterRanking(runs.RangedRanking):
    tasks: Tasks
    records: Mapping[runs.Address, Future]

    def map_pieces(self, function: Callable[[Piece, Carry | None], T]) -> Iterator[T]:
        shared = self.tasks.share(function)
        evaluate = partial(self.tasks.submit, _worker.evaluate, urgent=True)
        futures = (evaluate(self.records[part.address], shared, part=part) for part in self.ranges)
        for results in self.tasks.results(futures):
            yield from results
