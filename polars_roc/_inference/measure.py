"""Any metrics of one score, with at most one ranking between them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._metrics.metric import FirstPass, Metric, RankMetric, Slopes, SumMetric
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.partials import Partials, gather, gather_rises
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.steps import Steps, Totals
from polars_roc._reduce.ranking.views import ByScore, View
from polars_roc._reduce.sums.sums import NEGATIVE, POSITIVE, Sums
from polars_roc._reduce.sums.views import ByBin, Summand, SumView, bin_of
from polars_roc._util.arrays import Array, ratio, take
from polars_roc.engines.grouping import Grouping

P = TypeVar("P")
# From a block to each record's influence, per share of its class.
Influence: TypeAlias = Callable[[Block], Array]


@dataclass
class Ranked:
    """A metric's value in each segment, from a ranking."""

    metric: RankMetric[object]
    value: Array
    totals: Totals
    ranking: Ranking
    partials: Partials

    def influences(self) -> tuple[Ranking, Influence]:
        if self.partials.is_empty:
            return self.ranking, lambda block: np.zeros(len(block.records))
        sums = self.metric.influence_sums
        whole: FirstPass[Any] = FirstPass(
            self.value, self.partials.sum(sums), self.partials.sums_after(sums)
        )
        return self.ranking, partial(_by_point, self.metric, whole)


@dataclass
class Summed:
    """A metric's value in each segment, from sums."""

    metric: SumMetric
    value: Array
    totals: Totals
    grouping: Grouping
    summand: Summand
    sums: Sums

    def influences(self) -> tuple[Ranking, Influence]:
        """Only clusters need them record by record."""
        ranking = self.grouping.ranking(ByBin(self.summand, self.grouping.inputs.cluster))
        return ranking, partial(_by_cell, self.metric.influence(self.sums))


Measured: TypeAlias = Ranked | Summed


def views_for(
    metrics: Sequence[Metric], score: Column, inputs: Inputs, *, with_variance: bool = False
) -> Iterator[View | SumView]:
    """What `measure` needs; with `with_variance`, also what variances do."""
    for metric in metrics:
        if isinstance(metric, SumMetric):
            yield SumView(summand := metric.summand(score, inputs), with_variance)
            if with_variance and inputs.cluster and metric.has_variance:
                yield ByBin(summand, inputs.cluster)
        else:
            yield ByScore(score, inputs.cluster)


def measure(
    grouping: Grouping, metrics: Sequence[Metric], score: Column, *, with_variance: bool = False
) -> list[Measured]:
    ranked = [metric for metric in metrics if isinstance(metric, RankMetric)]
    found: list[Measured] = []
    if ranked:
        ranking = grouping.ranking(ByScore(score, grouping.inputs.cluster))
        found += measure_ranking(ranking, ranked, with_variance=with_variance)
    for position, metric in enumerate(metrics):
        if isinstance(metric, SumMetric):
            summand = metric.summand(score, grouping.inputs)
            sums = grouping.sums(SumView(summand, with_variance))
            value = metric.estimate(sums)
            if (
                "threshold" in metric.takes
                and (is_known := grouping.cuts(score).is_known) is not None
            ):
                value = np.where(is_known, value, np.nan)
            found.insert(position, Summed(metric, value, totals_of(sums), grouping, summand, sums))
    return found


def measure_ranking(
    ranking: Ranking,
    metrics: Sequence[RankMetric[Any]],
    *,
    with_variance: bool = False,
    of_rises: Sequence[Callable[[Steps], object]] = (),
    of_blocks: Sequence[Callable[[Block], object]] = (),
) -> list[Ranked]:
    """In one pass, which also applies the other measures. `with_variance` prepares for influences."""
    measures = [*(metric.reduce for metric in metrics), *of_rises]
    measures += [metric.influence_sums for metric in metrics if with_variance]
    partials = (
        gather(ranking, *measures, *of_blocks) if of_blocks else gather_rises(ranking, *measures)
    )
    return [Ranked(m, _estimate(m, partials), partials.totals, ranking, partials) for m in metrics]


def totals_of(sums: Sums) -> Totals:
    amount, rows = (
        table[:, 0] if table.shape[1] == 1 else table.sum(axis=1)
        for table in (sums.amount, sums.rows)
    )
    return Totals(amount[:, POSITIVE], amount[:, NEGATIVE], rows[:, POSITIVE], rows[:, NEGATIVE])


def _estimate(metric: RankMetric[P], partials: Partials) -> Array:
    if partials.is_empty:
        return np.full(partials.n_segments, np.nan)
    return metric.estimate(partials.sum(metric.reduce), partials.totals)


def _by_point(metric: RankMetric[P], whole: FirstPass[Array], block: Block) -> Array:
    of_positive, influence = map(block.per_record, metric.influence(block, whole))
    positives = block.records.positive.nonzero()[0]  # Three times as fast as `np.where`.
    influence[positives] = take(of_positive, positives)
    return influence


def _by_cell(slopes: Slopes, block: Block) -> Array:
    records = block.records
    cell = records.segment, bin_of(block), records.positive.view(np.uint8)
    influence = slopes.offset[cell]
    if records.value is not None:
        influence += records.value * np.broadcast_to(slopes.slope, slopes.offset.shape)[cell]
    total = block.totals.pos + block.totals.neg
    return influence * block.of_class(
        ratio(block.totals.pos, total), ratio(block.totals.neg, total)
    )
