"""Any metrics in every resample of every segment."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from polars_roc._inference.replicates import Replicates, Sampler, Units
from polars_roc._inference.sides import RecordTerms, Side, canonical
from polars_roc._metrics.metric import Metric, RankMetric, SumMetric
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.ranking import Ranking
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
    """The values by segment, metric and resample; NaN for the segments that are not `wanted`."""
    values = np.full((len(wanted), len(metrics), resamples), np.nan)
    at_once = min(_RESAMPLES_AT_ONCE, max(1, _VALUES_AT_ONCE // len(metrics)))
    for some in spans(resamples, at_once) if wanted.any() else []:
        sampler = Sampler(seed, resamples, some.start, some.stop)
        resampler = _Resampler(metrics, side.units, side.terms, sampler, wanted)
        for segment, found in resampler.values(side.ranking):
            values[segment, :, some] = found
    return values


class _Reduced(NamedTuple):
    """Each resample's totals, if the metrics are ranked, and the partial result of each metric."""

    totals: Totals | None
    sums: list[Any]


@dataclass(frozen=True)
class _Resampler:
    metrics: Sequence[Metric]
    units: Callable[[Block], Units]
    terms: Callable[[Block], RecordTerms] | None
    sampler: Sampler
    wanted: Array

    def values(self, ranking: Ranking) -> Iterator[tuple[int, Array]]:
        surroundings = None if self.terms else self._surroundings(ranking)

        def of_block(block: Block) -> list[tuple[int, Array | _Reduced]]:
            found: list[tuple[int, Array | _Reduced]] = []
            if not self.wanted[block.segments].any():
                return found
            block = canonical(block)
            terms = self.terms(block) if self.terms else None
            for place, is_whole, replicates in self._replicates(block):
                around = (None, None) if is_whole or surroundings is None else surroundings[place]
                reduced = self._reduce(replicates, around, terms)
                found.append((place[0], self._finish(reduced) if is_whole else reduced))
            return found

        parts = (part for found in ranking.map(of_block) for part in found)
        for segment, group in groupby(parts, key=lambda part: part[0]):
            result = reduce(_add, (part for _, part in group))
            yield segment, self._finish(result) if isinstance(result, _Reduced) else result

    def _surroundings(self, ranking: Ranking) -> dict[Place, Surroundings]:
        """For the segments that span blocks."""

        def of_block(block: Block) -> list[tuple[Place, Array]]:
            if not block.continues and not block.goes_on:
                return []
            spanning = self._replicates(canonical(block), only_spanning=True)
            return [(place, replicates.totals()) for place, _, replicates in spanning]

        found: dict[Place, Surroundings] = {}
        parts = (part for totals in ranking.map(of_block) for part in totals)
        for _, group in groupby(parts, key=lambda part: part[0][0]):
            places, amounts = zip(*group, strict=True)
            sums = np.cumsum([np.zeros_like(amounts[0]), *amounts], axis=0)
            found |= {p: (before, sums[-1]) for p, before in zip(places, sums, strict=False)}
        return found

    def _replicates(
        self, block: Block, *, only_spanning: bool = False
    ) -> Iterator[tuple[Place, bool, Replicates]]:
        """Where each wanted segment of the block starts, and whether it lies in there whole."""
        is_whole = np.ones(len(block.segments), np.bool_)
        is_whole[0] &= not block.continues
        is_whole[-1] &= not block.goes_on
        units = self.units(block)
        each_positive = any(isinstance(m, RankMetric) and not m.is_area for m in self.metrics)
        for position in np.flatnonzero(
            self.wanted[block.segments] & ~(is_whole & only_spanning)
        ).tolist():
            place = (position == 0 and block.start) or (int(block.segments[position]), 0)
            replicates = Replicates(
                block, position, units, self.sampler, each_positive=each_positive
            )
            yield place, is_whole[position], replicates

    def _reduce(
        self, replicates: Replicates, around: Surroundings, terms: RecordTerms | None
    ) -> _Reduced:
        def of_batch(batch: slice) -> list[Any]:
            if terms:
                return [None, replicates.sums(batch, *terms)]
            steps = replicates.steps(batch, *around)
            return [
                steps.totals,
                *(m.reduce(steps) for m in self.metrics if isinstance(m, RankMetric)),
            ]

        by_field = zip(*parallel(of_batch, replicates.batches()), strict=True)
        totals, *sums = (fieldwise(np.concatenate, batches) for batches in by_field)
        return _Reduced(totals, sums)

    def _finish(self, reduced: _Reduced) -> Array:
        values = []
        for metric, sums in zip(self.metrics, reduced.sums, strict=True):
            if isinstance(metric, RankMetric) and reduced.totals:
                values.append(metric.estimate(sums, reduced.totals))
            elif isinstance(metric, SumMetric):
                values.append(metric.estimate(sums))
        return np.array(values)


def _add(first: Array | _Reduced, second: Array | _Reduced) -> _Reduced:
    assert isinstance(first, _Reduced)
    assert isinstance(second, _Reduced)
    pairs = zip(first.sums, second.sums, strict=True)
    return first._replace(sums=[fieldwise(np.add.reduce, pair) for pair in pairs])
