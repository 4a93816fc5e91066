"""Estimates with their variances, by row or by cluster as the call says: alone, and in pairs."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from polars_roc._inference.clusters import (
    N_SUMS,
    Clusters,
    ClusterSums,
    at_members,
    clustered,
    feed,
    prevalences,
    sum_clusters,
    with_clusters,
)
from polars_roc._inference.measure import Measured, Summed, measure, measure_ranking, views_for
from polars_roc._inference.variance import (
    Estimate,
    bessel,
    ranked_estimate,
    ranked_spread,
    row_estimates,
    summed_variance,
)
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._metrics.metric import Metric, RankMetric, Slopes, SumMetric
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.records import Records, Tag
from polars_roc._reduce.ranking.views import ByScore, View
from polars_roc._reduce.sums.sums import over_cells
from polars_roc._reduce.sums.views import Difference, SumView
from polars_roc._util.arrays import Array, share
from polars_roc.engines.grouping import Grouping


class Pair(NamedTuple):
    """Two estimates on the same rows, and the variance of their difference, also with leverage."""

    model: Estimate
    baseline: Estimate
    variance: Array
    leveraged: Array


def estimates(grouping: Grouping, measured: Sequence[Measured]) -> list[Estimate]:
    """The estimates of metrics of one score."""
    by_row = row_estimates(measured)
    if grouping.inputs.cluster is None:
        return by_row
    return [clustered(*both, grouping.dataset) for both in zip(by_row, measured, strict=True)]


def pair_views(metric: Metric, score: Column, inputs: Inputs) -> Iterator[View | SumView]:
    """What `estimate_pair` needs."""
    assert inputs.baseline is not None
    if isinstance(metric, RankMetric) and not inputs.cluster:
        yield ByScore(inputs.baseline, other=score)
        return
    for side in (score, inputs.baseline):
        yield from views_for([metric], side, inputs, with_variance=True)
    if isinstance(metric, SumMetric) and metric.has_variance and not inputs.cluster:
        summands = (metric.summand(side, inputs) for side in (score, inputs.baseline))
        yield SumView(Difference(score, *summands), with_variance=True)


def estimate_pair(grouping: Grouping, metric: Metric, score: Column) -> Pair:
    inputs = grouping.inputs
    assert inputs.baseline is not None
    if isinstance(metric, RankMetric) and not inputs.cluster:
        return _pair_ranked(grouping, metric, score, inputs.baseline)
    [model], [baseline] = (
        measure(grouping, [metric], side, with_variance=True) for side in (score, inputs.baseline)
    )
    if not metric.has_variance:
        unknown = np.full(grouping.size, np.nan)
        return Pair(row_estimates([model])[0], row_estimates([baseline])[0], unknown, unknown)
    if inputs.cluster:
        return _pair_clusters(grouping, model, baseline)
    assert isinstance(model, Summed)
    assert isinstance(baseline, Summed)
    return _pair_summed(grouping, model, baseline)


def _pair_ranked(grouping: Grouping, metric: RankMetric[Any], score: Column, other: Column) -> Pair:
    """Rank by the baseline with the model's key riding along, then the other way round.

    Each record then knows both its influences, and no row needs an identity.
    """
    [baseline] = measure_ranking(
        grouping.ranking(ByScore(other, other=score)), [metric], with_variance=True
    )
    ranking, of_baseline = baseline.influences()
    grouping.offer(ByScore(other), ranking)

    def by_model(block: Block) -> Records:
        tags = {Tag.OTHER_INFLUENCE: of_baseline(block).view(np.int64)}
        return block.records.plain(block.records.tags[Tag.OTHER_KEY], tags)

    ranking = grouping.dataset.rerank([(ranking, by_model)], grouping.size, whole_ties=False)
    baseline.ranking = ranking  # This lets go of the first.
    grouping.offer(ByScore(score), ranking)
    [model] = measure_ranking(ranking, [metric], with_variance=True)
    of_model = model.influences()[1]

    def influences(block: Block) -> list[Array]:
        own, other = of_model(block), block.records.tags[Tag.OTHER_INFLUENCE].view(np.float64)
        return [own, other, own - other]

    spread = ranked_spread(ranking, influences, 3)
    own, of_other, paired = spread.variances
    estimates = (
        ranked_estimate(model, own, spread),
        ranked_estimate(baseline, of_other, spread),
    )
    ranking.known[metric] = estimates[0]
    return Pair(*estimates, paired, paired)


def _pair_summed(grouping: Grouping, model: Summed, baseline: Summed) -> Pair:
    difference = Difference(model.summand.score, model.summand, baseline.summand)
    sums = grouping.sums(SumView(difference, with_variance=True))
    first, second = (side.metric.influence(side.sums).offset for side in (model, baseline))
    offsets = (first[:, :, None] - second[:, None, :]).reshape(len(first), first.shape[1] ** 2, 2)
    slopes = Slopes(np.broadcast_to(offsets, sums.rows.shape))
    own, other = row_estimates([model, baseline])
    if sums.total is not None:  # Models that mostly agree exactly differ by whole steps.
        own.coarseness = share(sums.rows[:, 0].sum(axis=1), over_cells(sums.rows))
    # The crossed bins are not those of a basis, so the two sides lend their small-sample factor.
    factor = bessel(np.minimum(own.rows, other.rows).min(axis=0))
    variance = np.where(
        np.isnan(own.variance + other.variance), np.nan, summed_variance(sums, slopes) * factor
    )
    return Pair(own, other, variance, variance)


def _pair_clusters(grouping: Grouping, model: Measured, baseline: Measured) -> Pair:
    segments = np.arange(grouping.size, dtype=np.uint32)
    feeds = [feed(one, segments, 2 * segments + side) for side, one in enumerate((model, baseline))]

    [own], [other] = row_estimates([model]), row_estimates([baseline])
    prevalence = None if (shares := prevalences(own)) is None else shares.repeat(2)

    def terms(clusters: Clusters) -> list[Array]:
        # Both models see every cluster, so their sums alternate.
        influence = clusters.influence
        difference = (influence[:, 0::2] - influence[:, 1::2]).repeat(2, axis=1)
        rest = clusters.share, at_members(prevalence, clusters)
        return [*ClusterSums.of(influence, *rest), *ClusterSums.of(difference, *rest)]

    sums = sum_clusters(
        grouping.dataset, feeds, grouping.size, 2 * grouping.size, terms, 2 * N_SUMS
    )
    paired = with_clusters(own, ClusterSums(*sums[N_SUMS:, 0::2])).clustering
    assert paired is not None
    return Pair(
        with_clusters(own, ClusterSums(*sums[:N_SUMS, 0::2])),
        with_clusters(other, ClusterSums(*sums[:N_SUMS, 1::2])),
        paired.variance,
        paired.leveraged,
    )
