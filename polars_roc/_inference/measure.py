"""Estimates of any metrics, alone or in pairs, with at most one ranking of each score."""

from collections.abc import Iterator, Sequence

from polars_roc._inference.estimate import Estimate, Pair, clustered_pair
from polars_roc._inference.group_mean import GroupMean
from polars_roc._inference.rank_estimate import fill_row_variances, rank_estimates, rank_pairs
from polars_roc._inference.sum_estimate import difference_view, sum_estimate, sum_pair
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._metrics.metric import Metric, by_reduction
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.views import ByScore, View
from polars_roc._reduce.sums.views import ByBin, SumView
from polars_roc.engines.grouping import Grouping


def measure_views(
    metrics: Sequence[Metric], score: Column, inputs: Inputs, *, with_variance: bool = True
) -> Iterator[View | SumView]:
    """Yield the views that `measure` needs."""
    ranked, summed = by_reduction(metrics)
    if ranked:
        yield ByScore(score, inputs.cluster)
    for metric in summed:
        summand = metric.summand(score, inputs)
        yield SumView(summand, with_variance and not inputs.group)
        if inputs.cluster and metric.has_variance:
            yield ByBin(summand, inputs.cluster)


def measure(
    grouping: Grouping,
    metrics: Sequence[Metric],
    score: Column,
    *,
    with_variance: bool = True,
    ranking: Ranking | None = None,
) -> list[Estimate]:
    """Return an estimate for each metric. Without `with_variance`, it has only its value.

    A `ranking` of the score is used in place of the grouping's.
    """
    if grouping.inputs.group:
        # The variance comes from the groups' values, or with a `cluster` from their influences.
        of_groups = _measure(grouping.groups, metrics, score, None, with_variance=False)
        return [GroupMean.of(estimate, grouping) for estimate in of_groups]
    return _measure(grouping, metrics, score, ranking, with_variance=with_variance)


def _measure(
    grouping: Grouping,
    metrics: Sequence[Metric],
    score: Column,
    ranking: Ranking | None,
    *,
    with_variance: bool,
) -> list[Estimate]:
    (ranked, summed), cluster = by_reduction(metrics), grouping.inputs.cluster
    estimates: list[Estimate] = [
        sum_estimate(grouping, metric, score, with_variance=with_variance) for metric in summed
    ]
    if ranked:
        ranking = ranking or grouping.ranking(ByScore(score, cluster))
        of_ranking = rank_estimates(ranking, ranked, with_influence=with_variance or bool(cluster))
        estimates += of_ranking
        if with_variance:
            fill_row_variances(of_ranking)
    for estimate in estimates:
        if cluster and estimate.metric.has_variance:
            estimate.rerank = grouping.dataset.rerank
    by_metric = {estimate.metric: estimate for estimate in estimates}
    return [by_metric[metric] for metric in metrics]


def pair_views(
    metrics: Sequence[Metric], score: Column, inputs: Inputs
) -> Iterator[View | SumView]:
    """Yield the views that `measure_pairs` needs."""
    assert inputs.baseline is not None
    ranked, summed = by_reduction(metrics)
    for side in (score, inputs.baseline):
        yield from measure_views(metrics if inputs.has_clusters else summed, side, inputs)
    if not inputs.has_clusters:
        yield from [ByScore(inputs.baseline, other=score)] if ranked else []
        yield from (difference_view(metric, score, inputs) for metric in summed)


def measure_pairs(grouping: Grouping, metrics: Sequence[Metric], score: Column) -> list[Pair]:
    """Return, for each metric, the pair of a score and the call's baseline."""
    (ranked, summed), baseline = by_reduction(metrics), grouping.inputs.baseline
    assert baseline is not None
    if grouping.inputs.has_clusters:
        sides = (measure(grouping, metrics, side) for side in (score, baseline))
        return list(map(clustered_pair, *sides))
    pairs = rank_pairs(grouping, ranked, score, baseline) if ranked else []
    pairs += [sum_pair(grouping, metric, score, baseline) for metric in summed]
    by_metric = {pair.model.metric: pair for pair in pairs}
    return [by_metric[metric] for metric in metrics]
