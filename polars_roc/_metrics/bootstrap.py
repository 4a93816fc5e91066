"""Percentile intervals from resamples, for the metrics that have no formula for one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from polars_roc._inputs.columns import Column
from polars_roc._inputs.options import check_choice, check_level, settle_integer
from polars_roc._inputs.rows import Inputs
from polars_roc._metrics import delong
from polars_roc._metrics.auc import area, auc
from polars_roc._metrics.average_precision import average_precision, precision_sum
from polars_roc._metrics.method import Chunk, Method, Schema, Scope, Values, floats, score_view
from polars_roc._metrics.partial_auc import PartialAuc
from polars_roc._metrics.partials import Partial, Partials, gather, if_both_classes, totals
from polars_roc._metrics.replicates import Replicates, Sampler, Units
from polars_roc._metrics.threshold import Rule
from polars_roc._ranking.block import Block, Steps, tally
from polars_roc._ranking.context import ROWS
from polars_roc._ranking.layout import Grouped, View
from polars_roc._ranking.ranking import Ranking
from polars_roc._ranking.records import Records
from polars_roc._ranking.ties import merge_ties
from polars_roc._util.arrays import Array, ratio
from polars_roc._util.threads import parallel
from polars_roc.errors import InputError

BootstrapMetric: TypeAlias = Literal["auc", "average_precision", "tpr"]
UnitsOf: TypeAlias = Callable[[Block], Units]

MIN_UNITS = 30
MAX_RESAMPLES = 100_000
MAX_VALUES = 1_000_000  # Resamples times values of `max_fpr`.


class _Statistic(NamedTuple):
    measure: Callable[[Steps], Partial]
    finish: Callable[[Partials], Array]


@dataclass(frozen=True)
class Bootstrap(Method):
    metric: BootstrapMetric = "auc"
    max_fpr: Sequence[float] | None = None
    resamples: int = 1000
    seed: int = 0
    level: float = 0.95

    whole_ties = True

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, get_args(BootstrapMetric))
        settle_integer(self, "resamples", 2, MAX_RESAMPLES)
        settle_integer(self, "seed", 0, 2**64 - 1)
        check_level(self.level)
        if self.max_fpr is None and self.metric == "tpr":
            raise InputError('`metric="tpr"` is the TPR at an FPR. Pass `max_fpr`.')
        if self.max_fpr is not None and self.metric == "average_precision":
            raise InputError("`max_fpr` does not apply to average precision. Leave it out.")
        if self.max_fpr is not None and not 1 <= len(self.max_fpr) <= MAX_VALUES // self.resamples:
            raise InputError(
                f"`max_fpr` lists {len(self.max_fpr):,} values. With {self.resamples:,} resamples, "
                f"give 1 to {MAX_VALUES // self.resamples:,}."
            )
        self._statistics()

    def schema(self, inputs: Inputs) -> Schema:
        return floats(*(() if self.max_fpr is None else ("max_fpr",)), "estimate", "low", "high")

    def records_per_row(self, inputs: Inputs) -> int:
        return 4

    def views(self, inputs: Inputs) -> Sequence[View]:
        if inputs.cluster:
            scores = [*inputs.scores, *filter(None, [inputs.baseline])]
            return [score_view(score, inputs.cluster) for score in scores]
        return [partial(_row_view, score, inputs.baseline) for score in inputs.scores]

    def evaluate(self, scope: Scope) -> Sequence[Iterable[Chunk]]:
        return [[self._intervals(scope, model)] for model in range(len(scope.inputs.scores))]

    def _statistics(self) -> list[_Statistic]:
        if self.max_fpr is None:
            is_auc = self.metric == "auc"
            return [
                _Statistic(area, auc) if is_auc else _Statistic(precision_sum, average_precision)
            ]
        if self.metric == "tpr":
            return [_Statistic(partial(_best_tp, Rule(max_fpr=cap)), _tpr) for cap in self.max_fpr]
        areas = [PartialAuc(max_fpr=cap) for cap in self.max_fpr]
        return [_Statistic(method.area, method.finish) for method in areas]

    def _intervals(self, scope: Scope, model: int) -> Chunk:
        statistics, sides = self._statistics(), _sides(scope, model)
        ranking = sides[0][0]
        is_enough = delong.estimate(ranking, scope).units.min(axis=0) >= MIN_UNITS
        estimates = [_estimates(ranking, statistics) for ranking, _ in sides]
        bounds = np.full((2, ranking.n_segments, len(statistics)), np.nan)
        tails = (1 - self.level) / 2, (1 + self.level) / 2
        resampler = _Resampler(
            statistics, Sampler(self.seed, self.resamples), is_enough, self.metric
        )
        streams = [resampler.values(*side) for side in sides]
        for segment, *resampled in zip(is_enough.nonzero()[0], *streams, strict=True):
            bounds[:, segment] = np.nanquantile(_contrast(resampled), tails, axis=1)

        values: Values = {
            "max_fpr": np.tile(np.array(self.max_fpr or [], float), ranking.n_segments),
            "estimate": _contrast(estimates).T.ravel(),
            "low": bounds[0].ravel(),
            "high": bounds[1].ravel(),
        }
        segments = np.arange(ranking.n_segments).repeat(len(statistics))
        return Chunk.of(self.schema(scope.inputs), values, segments)


@dataclass(frozen=True)
class _Resampler:
    statistics: Sequence[_Statistic]
    sampler: Sampler
    is_enough: Array
    metric: BootstrapMetric

    def values(self, ranking: Ranking, units: UnitsOf) -> Iterator[Array]:
        """For each segment that is large enough, every statistic in every resample."""
        surroundings = self._surroundings(ranking, units)

        def of_block(block: Block) -> list[tuple[int, Array | list[Partial]]]:
            found: list[tuple[int, Array | list[Partial]]] = []
            for place, replicates in self._replicates(block, units):
                partials = self._measure(replicates, *surroundings.get(place, (None, None)))
                found.append(
                    (place[0], partials if place in surroundings else self._finish([partials]))
                )
            return found

        parts = (part for found in ranking.map(of_block) for part in found)
        for _, group in groupby(parts, key=lambda part: part[0]):
            results = [result for _, result in group]
            yield results[0] if len(results) == 1 else self._finish(results)  # type: ignore[arg-type, misc]

    def _surroundings(
        self, ranking: Ranking, units: UnitsOf
    ) -> dict[tuple[int, int], tuple[Array, Array]]:
        """For segments that span blocks: each resample's totals before a block, and in all."""

        def of_block(block: Block) -> list[tuple[tuple[int, int], Array]]:
            return [(p, r.totals()) for p, r in self._replicates(block, units, only_spanning=True)]

        found: dict[tuple[int, int], tuple[Array, Array]] = {}
        parts = (part for totals in ranking.map(of_block) for part in totals)
        for _, group in groupby(parts, key=lambda part: part[0][0]):
            places, amounts = zip(*group, strict=True)
            sums = np.cumsum([amounts[0] * 0, *amounts], axis=0)
            found |= {
                place: (before, sums[-1]) for place, before in zip(places, sums, strict=False)
            }
        return found

    def _replicates(
        self, block: Block, units_of: UnitsOf, *, only_spanning: bool = False
    ) -> Iterator[tuple[tuple[int, int], Replicates]]:
        """The block's segments, each named by its code and the number of its rows before."""
        wanted = self.is_enough[block.segments]
        if only_spanning:
            is_spanning = np.zeros_like(wanted)
            is_spanning[0] |= block.continues
            is_spanning[-1] |= block.goes_on
            wanted &= is_spanning
        if not wanted.any():
            return
        block = _merged(block)
        units, each_positive = units_of(block), self.metric == "average_precision"
        for position in wanted.nonzero()[0].tolist():
            before = block.context.before[ROWS].sum() if block.context and position == 0 else 0
            replicates = Replicates(
                block, position, units, self.sampler, each_positive=each_positive
            )
            yield (int(block.segments[position]), int(before)), replicates

    def _measure(
        self, replicates: Replicates, before: Array | None, total: Array | None
    ) -> list[Partial]:
        def of_batch(batch: slice) -> list[Partial]:
            steps = replicates.steps(batch, before, total)
            return [totals(steps) | statistic.measure(steps) for statistic in self.statistics]

        by_statistic = zip(*parallel(of_batch, replicates.batches()), strict=True)
        return [
            {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
            for batches in by_statistic
        ]

    def _finish(self, blocks: Sequence[list[Partial]]) -> Array:
        values = []
        for statistic, parts in zip(self.statistics, zip(*blocks, strict=True), strict=True):
            joined = {name: np.column_stack([p[name] for p in parts]).ravel() for name in parts[0]}
            values.append(statistic.finish(Partials([joined], self.sampler.resamples)))
        return np.array(values)


def _sides(scope: Scope, model: int) -> list[tuple[Ranking, UnitsOf]]:
    """The model's ranking, then the baseline's if there is one, each with its units."""
    ranking, inputs = scope.ranking(model), scope.inputs
    if inputs.cluster:
        baselines = [scope.ranking(len(inputs.scores))] if inputs.baseline else []
        return [(side, Units.of_clusters) for side in (ranking, *baselines)]
    if not inputs.baseline:
        return [(ranking, Units.of_rows)]

    def by_baseline(block: Block) -> Records:
        block = _merged(block)
        return replace(
            block.records, key=block.records.tags[0], tags=(Units.of_rows(block).identity,)
        )

    baseline = scope.dataset.rerank([(ranking, by_baseline)], ranking.n_segments, whole_ties=True)
    return [(ranking, Units.of_rows), (baseline, lambda b: Units.of_rows(b, b.records.tags[0]))]


def _row_view(score: Column, baseline: Column | None, grouped: Grouped) -> Records:
    """Tags keep apart all rows that a resample could tell apart."""
    weight = grouped.rows.weight
    tags = [grouped.keys(baseline)] if baseline else []
    return grouped.records(
        grouped.keys(score), *tags, *([] if weight is None else [weight.view(np.int64)])
    )


def _merged(block: Block) -> Block:
    """The block with its records in one canonical form, however the engine held them."""
    return tally(merge_ties(block.records), block.context)


def _estimates(ranking: Ranking, statistics: Sequence[_Statistic]) -> Array:
    return np.array(
        [statistic.finish(gather(ranking, statistic.measure)) for statistic in statistics]
    )


def _contrast(values: Sequence[Array]) -> Array:
    return values[0] if len(values) == 1 else values[0] - values[1]


def _best_tp(rule: Rule, steps: Steps) -> Partial:
    merit = rule.merit(
        steps.tp, steps.fp, steps.spread(steps.total_pos), steps.spread(steps.total_neg)
    )
    return {"tp": np.maximum(steps.max(merit), 0)}


def _tpr(partials: Partials) -> Array:
    return if_both_classes(partials, ratio(partials.max("tp"), partials.max("total_pos")))
