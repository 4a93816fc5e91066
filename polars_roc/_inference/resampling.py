"""Any metrics in every resample of every segment."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from polars_roc._inference.replicates import Replicates, Sampler, Units
from polars_roc._inference.sides import Side, canonical
from polars_roc._metrics.metric import Metric, RankMetric, SumMetric, by_reduction
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import TagName
from polars_roc._reduce.ranking.steps import Place, Totals
from polars_roc._util.arrays import Array, fieldwise
from polars_roc._util.threads import parallel, spans

# Each resample's totals before a block, and in all.
Surroundings: TypeAlias = tuple[Array, Array] | tuple[None, None]

# Each pass over a ranking takes at most so many resamples, and resamples times metrics.
_RESAMPLES_AT_ONCE = 1024
_VALUES_AT_ONCE = 1 << 15


def resample(
    side: Side, metrics: Sequence[Metric], wanted: Array, seed: int, resamples: int
) -> Array:
    """Return the values by segment, metric and resample; NaN where they are not `wanted`."""
    values = np.full((len(wanted), len(metrics), resamples), np.nan)
    ranked, summed = by_reduction(metrics)
    order = list(map([*ranked, *summed].index, metrics))
    at_once = min(_RESAMPLES_AT_ONCE, max(1, _VALUES_AT_ONCE // len(metrics)))
    for some in spans(resamples, at_once) if wanted.any() else []:
        sampler = Sampler(seed, resamples, some.start, some.stop)
        resampler = _Resampler(ranked, summed, side.units, side.term_tags, sampler, wanted)
        for segment, by_metric in resampler.values(side.ranking):
            values[segment, :, some] = by_metric[order]
    return values


class _Reduced(NamedTuple):
    """Each resample's totals, if the metrics are ranked, and the partial result of each metric."""

    totals: Totals | None
    sums: list[Any]


@dataclass(frozen=True)
class _Resampler:
    ranked: Sequence[RankMetric[Any]]
    summed: Sequence[SumMetric]
    units: Callable[[Block], Units]
    term_tags: Sequence[TagName]
    sampler: Sampler
    wanted: Array

    def values(self, ranking: Ranking) -> Iterator[tuple[int, Array]]:
        surroundings = self._surroundings(ranking) if self.ranked else None

        def of_block(block: Block) -> list[tuple[int, Array | _Reduced]]:
            parts: list[tuple[int, Array | _Reduced]] = []
            if not self.wanted[block.segments].any():
                return parts
            block = canonical(block)
            terms = [block.records.tags[tag] for tag in self.term_tags]
            for place, is_whole, replicates in self._replicates(block):
                around = (None, None) if is_whole or surroundings is None else surroundings[place]
                reduced = self._reduce(replicates, around, terms)
                parts.append((place[0], self._finish(reduced) if is_whole else reduced))
            return parts

        parts = (part for some in ranking.map(of_block) for part in some)
        for segment, group in groupby(parts, key=lambda part: part[0]):
            result = reduce(self._merge, (part for _, part in group))
            yield segment, self._finish(result) if isinstance(result, _Reduced) else result

    def _surroundings(self, ranking: Ranking) -> dict[Place, Surroundings]:
        """Return those of the segments that span blocks, by the place where each block starts."""

        def of_block(block: Block) -> list[tuple[Place, Array]]:
            if not block.continues and not block.ends_later:
                return []
            spanning = self._replicates(canonical(block), only_spanning=True)
            return [(place, replicates.totals()) for place, _, replicates in spanning]

        surroundings: dict[Place, Surroundings] = {}
        parts = (part for totals in ranking.map(of_block) for part in totals)
        for _, group in groupby(parts, key=lambda part: part[0][0]):
            places, amounts = zip(*group, strict=True)
            sums = np.cumsum([np.zeros_like(amounts[0]), *amounts], axis=0)
            surroundings |= {p: (before, sums[-1]) for p, before in zip(places, sums, strict=False)}
        return surroundings

    def _replicates(
        self, block: Block, *, only_spanning: bool = False
    ) -> Iterator[tuple[Place, bool, Replicates]]:
        """Yield where each wanted segment starts, whether it is here whole, and its draws."""
        is_whole = np.ones(len(block.segments), np.bool_)
        is_whole[0] &= not block.continues
        is_whole[-1] &= not block.ends_later
        units = self.units(block)
        needs = {metric.needs for metric in self.ranked}
        for position in np.flatnonzero(
            self.wanted[block.segments] & ~(is_whole & only_spanning)
        ).tolist():
            place = (position == 0 and block.start) or (int(block.segments[position]), 0)
            replicates = Replicates(block, position, units, self.sampler, needs)
            yield place, is_whole[position], replicates

    def _reduce(
        self, replicates: Replicates, around: Surroundings, terms: Sequence[Array]
    ) -> _Reduced:
        def of_batch(batch: slice) -> list[Any]:
            sums = [replicates.sums(batch, tag) for tag in terms]
            if not self.ranked:
                return [None, *sums]
            steps = replicates.steps(batch, *around)
            return [steps.totals, *(metric.reduce(steps) for metric in self.ranked), *sums]

        by_field = zip(*parallel(of_batch, replicates.batches()), strict=True)
        totals, *sums = (fieldwise(np.concatenate, batches) for batches in by_field)
        return _Reduced(totals, sums)

    def _finish(self, reduced: _Reduced) -> Array:
        sums, totals = iter(reduced.sums), cast(Totals, reduced.totals)
        of_ranked = [metric.estimate(next(sums), totals) for metric in self.ranked]
        return np.array([*of_ranked, *(metric.estimate(next(sums)) for metric in self.summed)])

    def _merge(self, first: Array | _Reduced, second: Array | _Reduced) -> _Reduced:
        assert isinstance(first, _Reduced)
        assert isinstance(second, _Reduced)
        merges = [*(metric.merge for metric in self.ranked), *[np.add] * len(self.summed)]
        parts = zip(merges, first.sums, second.sums, strict=True)
        return first._replace(sums=[fieldwise(merge.reduce, pair) for merge, *pair in parts])
