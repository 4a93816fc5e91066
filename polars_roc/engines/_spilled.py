"""A source of several batches: its sums are folded in memory, and its runs lie in a spill file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from polars_roc._inputs.batch import Batch, Segments
from polars_roc._reduce.ranking import runs
from polars_roc._reduce.ranking.carry import Carry
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import Piece, Records
from polars_roc._reduce.ranking.views import View
from polars_roc._reduce.sums.sums import Sums
from polars_roc._reduce.sums.views import SumView
from polars_roc._util.arrays import Array, constant
from polars_roc._util.threads import PIECE, parallel_stream, prefetched
from polars_roc.engines._batches import Budget
from polars_roc.engines._census import Census, codes_in, key_frame
from polars_roc.engines._progress import Progress
from polars_roc.engines._spill_file import SpillFile
from polars_roc.engines._stored import StoredColumn, StoredRecords
from polars_roc.engines.dataset import Dataset, Feed
from polars_roc.engines.plan import Plan

T = TypeVar("T")


class SpilledDataset(Dataset):
    """Takes prepared batches one at a time; `finish` then makes the results readable."""

    def __init__(self, plan: Plan, file: SpillFile, budget: Budget, progress: Progress) -> None:
        self._plan, self._file, self._progress = plan, file, progress
        self._capacity, self.spare_bytes = budget.range_records, budget.spare_bytes
        self._runs = [
            {view: _Runs(file, self._capacity, view.whole_ties) for view in needs.ranked}
            for needs in plan.groupings
        ]
        self._batch_keys: list[list[StoredColumn]] = [[] for _ in plan.groupings]
        self._counts: list[Census] = []

    def add(self, batches: Sequence[Batch]) -> None:
        self._counts.append(Census.of(batches, self._plan))
        if sum(census.n_keys for census in self._counts[1:]) >= self._counts[0].n_keys:
            self._counts = [Census.merge(self._counts, self._plan.inputs)]
        for batch, by_view, keys in zip(batches, self._runs, self._batch_keys, strict=True):
            if not len(batch) or not by_view:
                continue
            # A small batch, as of many models, is too little for several threads.
            each = parallel_stream if len(batch) < 2 * PIECE else map
            made = each(partial(_make_run, batch), list(by_view))
            for own in by_view.values():
                own.add(next(made), len(keys))
            keys.append(self._file.store_frame(key_frame(batch.segments.keys)))

    def finish(self) -> None:
        self._counts = [Census.merge(self._counts, self._plan.inputs)]
        self.labels = self._counts[0].labels
        for grouping, by_view in enumerate(self._runs):
            for number, keys in enumerate(self._batch_keys[grouping]):
                codes = codes_in(self.segments(grouping), self._file.load_frame(keys).get_columns())
                if codes is not None:
                    for own in by_view.values():
                        own.relabel(number, codes)

    def segments(self, grouping: int) -> Segments:
        return self._counts[0].segments[grouping]

    def sums(self, grouping: int, view: SumView) -> Sums:
        return self._counts[0].sums[grouping][self._plan.groupings[grouping].summed.index(view)]

    def ranking(self, grouping: int, view: View) -> Ranking:
        own = self._runs[grouping][view]
        return _Ranges(own, own.ranges(), self.segments(grouping).size, self._progress)

    def rerank(self, feeds: Sequence[Feed], n_segments: int, *, whole_ties: bool) -> Ranking:
        result = _Runs(self._file, self._capacity, whole_ties)
        held: list[Records] = []
        for ranking, convert in feeds:
            for records in ranking.map(convert):
                held.append(records)
                # A range of the feed is in memory as well.
                if sum(map(len, held)) >= self._capacity // 2:
                    records, held = Records.concat(held), []
                    result.add(runs.make_run(records))
        if held:
            result.add(runs.make_run(Records.concat(held)))
        return _Ranges(result, result.ranges(), n_segments, self._progress)


def _make_run(batch: Batch, view: View) -> list[Records]:
    return [] if (records := view.of(batch)) is None else runs.make_run(records)


class _Runs:
    """The runs of one ranking, and where to cut them."""

    def __init__(self, file: SpillFile, capacity: int, whole_ties: bool) -> None:
        self._file, self._capacity, self._whole_ties = file, capacity, whole_ties
        self._runs: list[StoredRecords] = []
        self._numbers: dict[int, int] = {}  # The run of each batch that gave one.
        self._samples: list[StoredRecords] = []
        self._splitters: list[runs.Splitter] = []
        self._cuts: list[Array] = []
        self._ranges: list[runs.Range] = []

    def add(self, run: Sequence[Records], batch: int = 0) -> None:
        if not run:
            return
        self._numbers[batch] = len(self._runs)
        sample = runs.sample(run, len(self._runs), self._capacity)
        self._file.settle()  # One run at a time waits in memory to be written.
        self._samples.append(StoredRecords.of([sample], self._file.store))
        self._runs.append(StoredRecords.of(run, self._file.store))

    def relabel(self, batch: int, codes: Array) -> None:
        if (number := self._numbers.get(batch)) is None:
            return
        self._file.settle()
        for stored in (self._runs[number], self._samples[number]):
            segment = runs.relabel(self._file.load([stored.segment]), codes)
            stored.segment = self._file.store([segment])

    def ranges(self) -> list[runs.Range]:
        if self._samples:
            self._file.settle()
            sample, self._samples = StoredRecords.load(self._samples, self._file.load), []
            self._splitters = runs.choose_splitters(
                sample, self._capacity, whole_ties=self._whole_ties
            )
            contents = runs.merge_contents(map(self._survey, range(len(self._runs))))
            self._ranges = runs.plan_ranges(contents)
        return self._ranges

    def load(self, part: runs.Range) -> Records:
        slices = []
        for number, (run, cuts) in enumerate(zip(self._runs, self._cuts, strict=True)):
            rows = runs.slice_at(part.address, cuts, number, self._splitters)
            slices += [run[rows]] if rows.start < rows.stop else []
        if part.carry.first == part.carry.last:
            slices = [replace(s, segment=constant(part.carry.first, len(s))) for s in slices]
        return StoredRecords.load(slices, self._file.load)

    def _survey(self, number: int) -> runs.Contents:
        run = StoredRecords.load([self._runs[number]], lambda c: self._file.mapped(c[0]))
        self._cuts.append(runs.cut(run, self._splitters))
        return runs.survey(run, runs.slices(self._cuts[number], number, self._splitters))


class _Ranges(Ranking):
    def __init__(
        self, source: _Runs, ranges: Sequence[runs.Range], n_segments: int, progress: Progress
    ) -> None:
        self._source, self._ranges, self._progress = source, ranges, progress
        self.n_segments = n_segments

    def map_pieces(self, function: Callable[[Piece, Carry | None], T]) -> Iterator[T]:
        self._progress.begin("Ranking", len(self._ranges), "ranges")
        for part, records in prefetched(self._source.load, self._ranges):
            ranking = part.rank(records)
            del records
            yield from ranking.map_pieces(function)
            del ranking
            self._progress.advance(1)

    def within(self, window: slice) -> Ranking:
        ranges = runs.ranges_within(self._ranges, window)
        return _Ranges(self._source, ranges, window.stop - window.start, self._progress)
