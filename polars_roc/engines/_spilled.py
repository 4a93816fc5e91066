"""A source of several batches: its sums are folded in memory, and its runs lie in a spill file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar, cast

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
from polars_roc.engines._batches import Budget, quick_size
from polars_roc.engines._census import Census, codes_in, key_frame
from polars_roc.engines._progress import Progress
from polars_roc.engines._spill_file import SpillFile
from polars_roc.engines._stored import StoredColumn
from polars_roc.engines.dataset import Dataset, Feed
from polars_roc.engines.plan import Plan

T = TypeVar("T")


class SpilledDataset(Dataset):
    """Takes prepared batches one at a time; `finish` then makes the results readable."""

    def __init__(self, plan: Plan, file: SpillFile, budget: Budget, progress: Progress) -> None:
        self._plan, self._file, self._progress = plan, file, progress
        self._capacity, self.spare_bytes = budget.range_records, budget.spare_bytes
        self._runs = [
            {view: _Runs(file, self._capacity, view.whole_ties) for view in grouping.ranked}
            for grouping in plan.groupings
        ]
        self._batch_keys: list[list[StoredColumn]] = [[] for _ in plan.groupings]
        self._censuses: list[Census] = []

    def add(self, batches: Sequence[Batch]) -> None:
        self._censuses.append(Census.of(batches, self._plan))
        if sum(census.n_keys for census in self._censuses[1:]) >= self._censuses[0].n_keys:
            self._censuses = [Census.merge(self._censuses, self._plan.inputs)]
        for batch, by_view, keys in zip(batches, self._runs, self._batch_keys, strict=True):
            if not len(batch) or not by_view:
                continue
            # A small batch, as of many models, is too little for several threads.
            each = parallel_stream if len(batch) < 2 * PIECE else map
            made = each(partial(_make_run, batch), list(by_view))
            for view_runs in by_view.values():
                view_runs.add(next(made), len(keys))
            keys.append(self._file.store_frame(key_frame(batch.segments.keys)))

    def finish(self) -> None:
        self._censuses = [Census.merge(self._censuses, self._plan.inputs)]
        self.labels = self._censuses[0].labels
        for grouping, by_view in enumerate(self._runs):
            for number, keys in enumerate(self._batch_keys[grouping]):
                codes = codes_in(self.segments(grouping), self._file.load_frame(keys).get_columns())
                if codes is not None:
                    for view_runs in by_view.values():
                        view_runs.relabel(number, codes)

    def segments(self, grouping: int) -> Segments:
        return self._censuses[0].segments[grouping]

    def sums(self, grouping: int, view: SumView) -> Sums:
        return self._censuses[0].sums[grouping][self._plan.groupings[grouping].summed.index(view)]

    def ranking(self, grouping: int, view: View) -> Ranking:
        view_runs, n_segments = self._runs[grouping][view], self.segments(grouping).size
        return _SpilledRanking(view_runs.ranges(), n_segments, view_runs, self._progress)

    def rerank(self, feeds: Sequence[Feed], n_segments: int, *, whole_ties: bool) -> Ranking:
        new_runs = _Runs(self._file, self._capacity, whole_ties)
        held: list[Records] = []
        for ranking, convert in feeds:
            for records in ranking.map(convert):
                held.append(records)
                # A range of the feed is in memory as well.
                if sum(map(len, held)) >= min(self._capacity // 2, quick_size(0)):
                    records, held = Records.concat(held), []
                    new_runs.add(runs.make_run(records))
        if held:
            new_runs.add(runs.make_run(Records.concat(held)))
        return _SpilledRanking(new_runs.ranges(), n_segments, new_runs, self._progress)


def _make_run(batch: Batch, view: View) -> list[Records]:
    return [] if (records := view.of(batch)) is None else runs.make_run(records)


class _Runs:
    """The stored runs of one ranking, and where to cut them."""

    def __init__(self, file: SpillFile, capacity: int, whole_ties: bool) -> None:
        self._file, self._capacity, self._whole_ties = file, capacity, whole_ties
        self._runs: list[Records] = []
        self._numbers: dict[int, int] = {}  # The run of each batch that gave one.
        self._samples: list[Records] = []
        self._splitters: list[runs.Splitter] = []
        self._cuts: list[Array] = []
        self._ranges: list[runs.Range] = []

    def add(self, run: Sequence[Records], batch: int = 0) -> None:
        if not run:
            return
        self._numbers[batch] = len(self._runs)
        sample = runs.sample(run, len(self._runs), self._range_size())
        self._file.wait_for_writes()  # One run at a time waits in memory to be written.
        self._samples.append(self._file.store_records([sample]))
        self._runs.append(self._file.store_records(run))

    def relabel(self, batch: int, codes: Array) -> None:
        if (number := self._numbers.get(batch)) is None:
            return
        self._file.wait_for_writes()
        for stored in (self._runs[number], self._samples[number]):
            segment = runs.relabel(self._file.load([stored.segment]), codes)
            stored.segment = cast(Array, self._file.store([segment]))

    def ranges(self) -> list[runs.Range]:
        if self._samples:
            self._file.wait_for_writes()
            sample, self._samples = self._file.load_records(self._samples), []
            self._splitters = runs.choose_splitters(
                sample, self._range_size(), whole_ties=self._whole_ties
            )
            contents = runs.merge_contents(map(self._cut, range(len(self._runs))))
            self._ranges = runs.plan_ranges(contents)
        return self._ranges

    def _range_size(self) -> int:
        return min(self._capacity, quick_size(sum(map(len, self._runs))))

    def load(self, part: runs.Range) -> Records:
        slices = []
        for number, (run, cuts) in enumerate(zip(self._runs, self._cuts, strict=True)):
            rows = runs.slice_at(part.address, cuts, number, self._splitters)
            slices += [run[rows]] if rows.start < rows.stop else []
        if part.carry.first == part.carry.last:
            slices = [replace(s, segment=constant(part.carry.first, len(s))) for s in slices]
        return self._file.load_records(slices)

    def _cut(self, number: int) -> runs.Contents:
        """Note where the splitters cut a run, and return the `Edges` of its slices."""
        run = self._runs[number].apply(self._file.mapped)
        self._cuts.append(runs.cut(run, self._splitters))
        return runs.contents_of(run, runs.slices(self._cuts[number], number, self._splitters))


@dataclass
class _SpilledRanking(runs.RangedRanking):
    source: _Runs
    progress: Progress

    def map_pieces(self, function: Callable[[Piece, Carry | None], T]) -> Iterator[T]:
        self.progress.begin("Ranking", len(self.ranges), "ranges")
        for part, records in prefetched(self.source.load, self.ranges):
            ranking = part.rank(records)
            del records
            yield from ranking.map_pieces(function)
            del ranking
            self.progress.advance(1)
