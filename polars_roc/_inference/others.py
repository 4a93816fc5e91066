"""Hold each segment against the mean of the other segments of its parent."""

from functools import partial

import numpy as np

from polars_roc._dataset.grouping import Grouping
from polars_roc._inference.clusters import (
    N_SUMS,
    Clusters,
    ClusterSums,
    feed,
    sum_clusters,
    with_clusters,
)
from polars_roc._inference.inference import Contrast
from polars_roc._inference.measure import measure
from polars_roc._inference.score_interval import ScoreModel, correlation
from polars_roc._inference.variance import Estimate, real_variance, row_estimates
from polars_roc._inputs.columns import Column
from polars_roc._metrics.metric import Metric
from polars_roc._util.arrays import Array, differences, group_sum, ratio, share
from polars_roc._util.noise import without_noise


def against_others(
    grouping: Grouping, metric: Metric, score: Column, is_reference: Array | None, level: float
) -> tuple[Estimate, Contrast]:
    """The others are those that are `is_reference`, or else all."""
    [measured] = measure(grouping, [metric], score, spread=True)
    [own] = row_estimates([measured])
    weight = own.totals.rows.sum(axis=0) if is_reference is None else is_reference
    weight, cross = np.where(np.isnan(own.value), 0.0, weight), np.zeros(grouping.size)
    if grouping.inputs.cluster:
        feeds = [feed(measured, grouping.parent_codes, np.arange(grouping.size))]
        sizes, terms = (grouping.parents.size, grouping.size), partial(_terms, weight)
        *sums, cross = sum_clusters(grouping.dataset, feeds, *sizes, terms, N_SUMS + 1)
        own = with_clusters(own, ClusterSums(*sums))
    return own, _contrast(own, weight, cross, grouping, level)


def _terms(weight: Array, clusters: Clusters) -> list[Array]:
    """Also a cluster's influence on a segment, times its weighted influence on the others."""
    influence = clusters.influence.sum(axis=0)
    weighted = weight[clusters.member] * influence
    total = group_sum(weighted, clusters.offsets).repeat(differences(clusters.offsets))
    return [*ClusterSums.of(clusters.influence, clusters.share), influence * (total - weighted)]


def _contrast(
    own: Estimate, weight: Array, cross: Array, grouping: Grouping, level: float
) -> Contrast:
    def others(values: Array) -> Array:
        values = np.where(weight > 0, values, 0)
        return grouping.sum_by_parent(values)[grouping.parent_codes] - values

    def mean_of_variances(values: Array) -> Array:
        return np.maximum(others(weight**2 * values), 0) / rest**2

    model, rest = ScoreModel.of(own, level), others(weight)
    rest = np.where(rest > 0, rest, np.nan)
    values = np.clip(others(weight * own.value) / rest, *own.metric.limits)
    # A cohort with one row in a class has no variance of its own; the model's stands in.
    separate = mean_of_variances(np.where(np.isnan(own.variance), model.variance(), own.variance))
    between = (others(weight * cross) - weight * cross) / rest**2
    variance = real_variance(without_noise(separate + between, separate))
    covariance = cross / rest
    scale = np.where(separate > 0, share(variance, separate), 1)
    reference = ScoreModel(
        values, *(mean_of_variances(v) * scale for v in (model.flat, model.curved))
    )

    units = np.minimum(own.units.min(axis=0), np.minimum(*map(others, own.units)))
    sizes = own.totals.rows.sum(axis=0) if own.clusters is None else own.clusters
    both = own.variance + variance
    welch = ratio(
        both**2, ratio(own.variance**2, sizes - 1) + ratio(variance**2, others(sizes) - 1)
    )
    return Contrast(
        model,
        reference,
        real_variance(without_noise(both - 2 * covariance, both)),
        correlation(own.variance, variance, covariance, units),
        units,
        np.where(welch > 0, welch, np.inf),
    )
