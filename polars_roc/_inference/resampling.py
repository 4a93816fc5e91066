"""Any metrics in every resample of every segment."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from polars_roc._dataset.grouping import Grouping
from polars_roc._inference.replicates import Replicates, Sampler, Units
from polars_roc._inputs.batch import Batch
from polars_roc._inputs.columns import Column
from polars_roc._inputs.rows import Inputs
from polars_roc._metrics.metric import RankMetric
from polars_roc._ranking.block import Block, make_block
from polars_roc._ranking.piece import Piece
from polars_roc._ranking.ranking import Ranking
from polars_roc._ranking.records import Records, Tag
from polars_roc._ranking.steps import Place, Totals
from polars_roc._ranking.ties import merge_ties
from polars_roc._ranking.views import ByScore
from polars_roc._util.arrays import Array, fieldwise
from polars_roc._util.threads import parallel, spans

UnitsOf: TypeAlias = Callable[[Block], Units]

# Each pass over a ranking takes at most so many resamples, and resamples times metrics.
_RESAMPLES_AT_ONCE = 1024
_VALUES_AT_ONCE = 1 << 15


@dataclass(frozen=True)
class _ByUnit(ByScore):
    """Tags keep apart all rows that a resample could tell apart."""

    whole_ties = True

    def records(self, batch: Batch) -> Records:
        records, weight = super().records(batch), batch.rows.weight
        if weight is None or self.cluster:
            return records
        return replace(records, tags={**records.tags, Tag.WEIGHT: weight.view(np.int64)})


class Side(NamedTuple):
    """A score's ranking, and how to tell its units."""

    score: Column
    ranking: Ranking
    units: UnitsOf


def side_views(score: Column, inputs: Inputs) -> list[ByScore]:
    if inputs.cluster:
        return [_ByUnit(side, inputs.cluster) for side in filter(None, (score, inputs.baseline))]
    return [_ByUnit(score, other=inputs.baseline)]


def sides(grouping: Grouping, score: Column) -> list[Side]:
    """The model, then the baseline if there is one."""
    inputs = grouping.inputs
    views = side_views(score, inputs)
    if inputs.cluster:
        return [Side(view.score, grouping.ranking(view), Units.of_clusters) for view in views]
    model = Side(score, grouping.ranking(views[0]), Units.of_rows)
    if not inputs.baseline:
        return [model]

    def by_baseline(block: Block) -> Records:
        block = _merged(block)
        tags = {Tag.UNIT: Units.of_rows(block).identity}
        return block.records.plain(block.records.tags[Tag.OTHER_KEY], tags)

    ranking = grouping.dataset.rerank(
        [(model.ranking, by_baseline)], grouping.size, whole_ties=True
    )
    return [
        model,
        Side(inputs.baseline, ranking, lambda b: Units.of_rows(b, b.records.tags[Tag.UNIT])),
    ]


def resample(
    side: Side, metrics: Sequence[RankMetric[Any]], wanted: Array, seed: int, resamples: int
) -> Array:
    """The values by segment, metric and resample; NaN for the segments that are not `wanted`."""
    values = np.full((len(wanted), len(metrics), resamples), np.nan)
    at_once = min(_RESAMPLES_AT_ONCE, max(1, _VALUES_AT_ONCE // len(metrics)))
    for some in spans(resamples, at_once) if wanted.any() else []:
        resampler = _Resampler(
            metrics, side.units, Sampler(seed, resamples, some.start, some.stop), wanted
        )
        for segment, found in resampler.values(side.ranking):
            values[segment, :, some] = found
    return values


class _Reduced(NamedTuple):
    """Each resample's totals, and the partial result of each metric."""

    totals: Totals
    sums: list[object]


@dataclass(frozen=True)
class _Resampler:
    metrics: Sequence[RankMetric[Any]]
    units: UnitsOf
    sampler: Sampler
    wanted: Array

    def values(self, ranking: Ranking) -> Iterator[tuple[int, Array]]:
        surroundings = self._surroundings(ranking)

        def of_block(block: Block) -> list[tuple[int, Array | _Reduced]]:
            found: list[tuple[int, Array | _Reduced]] = []
            for place, is_whole, replicates in self._replicates(block):
                reduced = self._reduce(
                    replicates, *((None, None) if is_whole else surroundings[place])
                )
                found.append((place[0], self._finish(reduced) if is_whole else reduced))
            return found

        parts = (part for found in ranking.map(of_block) for part in found)
        for segment, group in groupby(parts, key=lambda part: part[0]):
            result = reduce(_add, (part for _, part in group))
            yield segment, self._finish(result) if isinstance(result, _Reduced) else result

    def _surroundings(self, ranking: Ranking) -> dict[Place, tuple[Array, Array]]:
        """For segments that span blocks: each resample's totals before a block, and in all."""

        def of_block(block: Block) -> list[tuple[Place, Array]]:
            return [(p, r.totals()) for p, _, r in self._replicates(block, only_spanning=True)]

        found: dict[Place, tuple[Array, Array]] = {}
        parts = (part for totals in ranking.map(of_block) for part in totals)
        for _, group in groupby(parts, key=lambda part: part[0][0]):
            places, amounts = zip(*group, strict=True)
            sums = np.cumsum([amounts[0] * 0, *amounts], axis=0)
            found |= {p: (before, sums[-1]) for p, before in zip(places, sums, strict=False)}
        return found

    def _replicates(
        self, block: Block, *, only_spanning: bool = False
    ) -> Iterator[tuple[Place, bool, Replicates]]:
        """Where each wanted segment of the block starts, and whether it lies in there whole."""
        is_whole = np.ones(len(block.segments), np.bool_)
        is_whole[0] &= not block.continues
        is_whole[-1] &= not block.goes_on
        wanted = self.wanted[block.segments] & ~(is_whole & only_spanning)
        if not wanted.any():
            return
        block = _merged(block)
        units, each_positive = self.units(block), not all(m.is_area for m in self.metrics)
        for position in wanted.nonzero()[0].tolist():
            place = (position == 0 and block.start) or (int(block.segments[position]), 0)
            replicates = Replicates(
                block, position, units, self.sampler, each_positive=each_positive
            )
            yield place, is_whole[position], replicates

    def _reduce(
        self, replicates: Replicates, before: Array | None, total: Array | None
    ) -> _Reduced:
        def of_batch(batch: slice) -> list[object]:
            steps = replicates.steps(batch, before, total)
            return [steps.totals, *(metric.reduce(steps) for metric in self.metrics)]

        by_field = zip(*parallel(of_batch, replicates.batches()), strict=True)
        totals, *sums = (fieldwise(np.concatenate, batches) for batches in by_field)
        return _Reduced(totals, sums)

    def _finish(self, reduced: _Reduced) -> Array:
        both = zip(self.metrics, reduced.sums, strict=True)
        return np.array([metric.estimate(sums, reduced.totals) for metric, sums in both])


def _add(first: Array | _Reduced, second: Array | _Reduced) -> _Reduced:
    assert isinstance(first, _Reduced)
    assert isinstance(second, _Reduced)
    pairs = zip(first.sums, second.sums, strict=True)
    return first._replace(sums=[fieldwise(np.add.reduce, pair) for pair in pairs])


def _merged(block: Block) -> Block:
    """The block with its records in one canonical form, however the engine held them."""
    return make_block(Piece.of(merge_ties(block.records.plain())), block.carry)
