"""Rankings whose runs lie in a spill file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from polars_roc._ranking import runs
from polars_roc._ranking.block import Block
from polars_roc._ranking.census import Census, codes_in, key_frame
from polars_roc._ranking.dataset import Dataset, Feed
from polars_roc._ranking.layout import Grouped, Layout, Segments
from polars_roc._ranking.ranking import MemoryRanking, Ranking
from polars_roc._ranking.records import Records
from polars_roc._util.arrays import Array
from polars_roc._util.threads import prefetched
from polars_roc.engines._progress import Progress
from polars_roc.engines._spill_file import SpillFile

T = TypeVar("T")


class SpilledDataset(Dataset):
    """Takes prepared batches one at a time; `finish` then makes the rankings readable."""

    def __init__(self, layout: Layout, file: SpillFile, capacity: int, progress: Progress) -> None:
        self._layout, self.file, self.capacity, self.progress = layout, file, capacity, progress
        self._rankings = [
            [_Runs(self, layout.whole_ties) for _ in layout.views] for _ in layout.groupings
        ]
        self._batch_keys: list[list[Array]] = [[] for _ in layout.groupings]
        self._counts: list[Census] = []

    def add(self, prepared: Sequence[Grouped]) -> None:
        self._counts.append(Census.of(prepared))
        if sum(census.n_keys for census in self._counts[1:]) >= self._counts[0].n_keys:
            self._counts = [Census.merge(self._counts, self._layout.inputs)]
        if not len(prepared[0].rows):
            return
        for grouped, rankings, keys in zip(prepared, self._rankings, self._batch_keys, strict=True):
            keys.append(self.file.store_frame(key_frame(grouped.segments.keys)))
            for ranking, view in zip(rankings, self._layout.views, strict=True):
                ranking.add(view(grouped))

    def finish(self) -> None:
        self._counts = [Census.merge(self._counts, self._layout.inputs)]
        for grouping, rankings in enumerate(self._rankings):
            segments = self.segments(grouping)
            for batch, keys in enumerate(self._batch_keys[grouping]):
                codes = codes_in(segments, self.file.load_frame(keys).get_columns())
                if codes is None:
                    continue
                for ranking in rankings:
                    ranking.relabel(batch, codes)
            for ranking in rankings:
                ranking.n_segments = segments.size

    def segments(self, grouping: int) -> Segments:
        return self._counts[0].segments[grouping]

    def ranking(self, grouping: int, view: int) -> Ranking:
        return self._rankings[grouping][view]

    def rerank(self, feeds: Sequence[Feed], n_segments: int, *, whole_ties: bool) -> Ranking:
        result = _Runs(self, whole_ties, n_segments)
        held: list[Records] = []
        for ranking, convert in feeds:
            for records in ranking.map(convert):
                held.append(records)
                # A range of the feed is in memory as well.
                if sum(map(len, held)) >= self.capacity // 2:
                    records, held = Records.concat(held), []
                    result.add(records)
        if held:
            result.add(Records.concat(held))
        return result


class _Runs(Ranking):
    def __init__(self, dataset: SpilledDataset, whole_ties: bool, n_segments: int = 0) -> None:
        self.n_segments = n_segments
        self._file, self._progress = dataset.file, dataset.progress
        self._capacity, self._whole_ties = dataset.capacity, whole_ties
        self._runs: list[Records] = []
        self._samples: list[Records] = []
        self._slices: list[dict[runs.Address, slice]] = []
        self._ranges: list[runs.Range] | None = None

    def add(self, records: Records) -> None:
        run = runs.make_run(records)
        self._samples.append(runs.sample(run, len(self._runs)))
        self._file.settle()  # One run at a time waits in memory to be written.
        self._runs.append(Records.concat(run, self._file.store))

    def relabel(self, number: int, codes: Array) -> None:
        self._file.settle()
        run, sample = self._runs[number], self._samples[number]
        run.segment = self._file.store([runs.relabel(self._file.load([run.segment]), codes)])
        self._samples[number] = replace(sample, segment=runs.relabel(sample.segment, codes))

    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        if self._ranges is None:
            self._ranges = self._plan()
        self._progress.begin("Ranking", sum(map(len, self._runs)))
        for part, records in prefetched(self._load, self._ranges):
            size, ranking = len(records), MemoryRanking(records, self.n_segments, part.context)
            del records
            yield from ranking.map(function)
            del ranking
            self._progress.advance(size)

    def _load(self, part: runs.Range) -> Records:
        cut = zip(self._runs, self._slices, strict=True)
        slices = [run[own[part.address]] for run, own in cut if part.address in own]
        return part.join(slices, self._file.load)

    def _plan(self) -> list[runs.Range]:
        if not any(map(len, self._runs)):
            return []
        self._file.settle()
        splitters = runs.choose_splitters(
            self._samples, self._capacity, whole_ties=self._whole_ties
        )
        self._samples = []

        def survey(number: int) -> runs.Contents:
            run = self._runs[number].apply(self._file.mapped)
            self._slices.append(runs.cut(run, number, splitters))
            return runs.survey(run, self._slices[number])

        return runs.plan_ranges(runs.merge_contents(map(survey, range(len(self._runs)))))
