"""Estimates of any metrics, alone or in pairs, with at most one ranking of each score."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from polars_roc._inference.estimate import Estimate, Pairing, Pairs, clustered_pair
from polars_roc._inference.group_mean import GroupMean
from polars_roc._inference.rank_estimate import fill_row_variances, rank_estimates, rank_pairs
from polars_roc._inference.sum_estimate import difference_view, sum_estimate, sum_pairs
from polars_roc._inference.tally_error import Companions, tally_error
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._metrics.metric import Metric, by_reduction
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.views import ByScore, View
from polars_roc._reduce.sums.views import ByBin, SumView
from polars_roc.engines.grouping import Grouping


def measure_views(
    metrics: Sequence[Metric],
    score: Column,
    inputs: Inputs,
    *,
    with_variance: bool = True,
    with_range: bool = False,
) -> Iterator[View | SumView]:
    """Yield the views that `measure` needs."""
    ranked, summed = by_reduction(metrics)
    if with_variance and _has_tally_error(metrics, inputs):
        yield SumView(Companions(score))
    if ranked:
        yield ByScore(score, inputs.cluster)
    for metric in summed:
        summand = metric.summand(score, inputs)
        yield SumView(summand, with_variance and (with_range or not inputs.group))
        if inputs.cluster and metric.has_variance:
            yield ByBin(summand, inputs.cluster)


def measure(
    grouping: Grouping,
    metrics: Sequence[Metric],
    score: Column,
    *,
    with_variance: bool = True,
    with_range: bool = False,
    ranking: Ranking | None = None,
) -> list[Estimate]:
    """Return an estimate for each metric. Without `with_variance`, it has only its value.

    A `ranking` of the score is used in place of the grouping's. `with_range` lets groups have
    variances of their own, for the range of a new one.
    """
    if grouping.inputs.group:
        # The variance comes from the groups' values, or with a `cluster` from their influences.
        of_groups = _measure(grouping.groups, metrics, score, None, with_variance=with_range)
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
        ranked = [metric.fitted(ranking, score) for metric in ranked]
        of_ranking = rank_estimates(ranking, ranked, with_influence=with_variance or bool(cluster))
        estimates += of_ranking
        if with_variance:
            fill_row_variances(of_ranking)
    for estimate in estimates:
        if cluster and estimate.metric.has_variance:
            estimate.rerank = grouping.dataset.rerank
        if with_variance and _has_tally_error([estimate.metric], grouping.inputs):
            estimate.tally_error = tally_error(estimate, grouping.sums(SumView(Companions(score))))
    by_metric = {estimate.metric: estimate for estimate in estimates}
    return [by_metric[metric] for metric in metrics]


def _has_tally_error(metrics: Sequence[Metric], inputs: Inputs) -> bool:
    return inputs.is_tallied and not all(metric.is_smooth for metric in metrics)


def pair_views(
    metrics: Sequence[Metric], scores: Sequence[Column], inputs: Inputs
) -> Iterator[View | SumView]:
    """Yield the views that `measure_pairs` needs."""
    ranked, summed = by_reduction(metrics)
    for score in scores:
        yield from measure_views(metrics if inputs.has_clusters else summed, score, inputs)
    if not inputs.has_clusters:
        yield from [ByScore(scores[0], others=tuple(scores[1:]))] if ranked else []
        for metric, pair in product(summed, combinations(scores, 2)):
            yield difference_view(metric, pair, inputs)


def measure_pairs(
    grouping: Grouping, metrics: Sequence[Metric], scores: Sequence[Column], pairing: Pairing
) -> list[Pairs]:
    """Return, for each metric, the pairs of the scores that `pairing` asks for."""
    if grouping.inputs.has_clusters:
        by_score = (measure(grouping, metrics, score) for score in scores)
        return [
            {(a, b): clustered_pair(estimates[a], estimates[b]) for a, b in pairing(estimates)}
            for estimates in zip(*by_score, strict=True)
        ]
    ranked, summed = by_reduction(metrics)
    pairs = rank_pairs(grouping, ranked, scores, pairing) if ranked else []
    pairs += [sum_pairs(grouping, metric, scores, pairing) for metric in summed]
    by_metric = dict(zip([*ranked, *summed], pairs, strict=True))
    return [by_metric[metric] for metric in metrics]
