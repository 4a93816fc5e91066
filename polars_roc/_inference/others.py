"""Hold each segment against the mean of other segments of its parent."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from polars_roc._inference.clusters import (
    N_SUMS,
    Clusters,
    ClusterSums,
    at_members,
    feed,
    leveraged,
    prevalences,
    sum_clusters,
    with_clusters,
)
from polars_roc._inference.inference import Contrast
from polars_roc._inference.measure import Measured
from polars_roc._inference.models import score_model
from polars_roc._inference.score_interval import correlation
from polars_roc._inference.variance import Estimate, real_variance
from polars_roc._util.arrays import Array, differences, group_sum, ratio, share
from polars_roc._util.noise import without_noise
from polars_roc.engines.grouping import Grouping


class Siblings(NamedTuple):
    """An estimate, and each segment's covariance with the others' sum under some weights.

    Only clusters that span segments give one. It comes without and with leverage.
    """

    estimate: Estimate
    cross: Array
    leveraged_cross: Array


def siblings(grouping: Grouping, measured: Measured, by_row: Estimate, weight: Array) -> Siblings:
    if not grouping.inputs.cluster or not by_row.metric.has_variance:
        return Siblings(by_row, *np.zeros((2, grouping.size)))
    feeds = [feed(measured, grouping.parent_codes, np.arange(grouping.size))]
    sizes, terms = (
        (grouping.parents.size, grouping.size),
        partial(_terms, weight, prevalences(by_row)),
    )
    *sums, cross, leveraged_cross = sum_clusters(grouping.dataset, feeds, *sizes, terms, N_SUMS + 2)
    estimate = with_clusters(by_row, ClusterSums(*sums))
    units = np.maximum(estimate.units.min(axis=0), 1)
    return Siblings(estimate, cross, leveraged_cross * (units - 1) / units)


def reference_weights(by_row: Estimate, is_reference: Array | None) -> Array:
    """By size, not by observed precision, which goes with the value."""
    weight = np.where(np.isnan(by_row.value), 0, by_row.size)
    return weight if is_reference is None else weight * is_reference


def against_others(grouping: Grouping, found: Siblings, weight: Array, level: float) -> Contrast:
    """Each segment against the mean, by `weight`, of the others."""
    own, model = found.estimate, score_model(found.estimate, level)

    def others(values: Array) -> Array:
        values = np.where(weight > 0, values, 0)
        return grouping.sum_by_parent(values)[grouping.parent_codes] - values

    rest = np.where(others(weight > 0) > 0, others(weight), np.nan)

    def of_mean(variances: Array) -> Array:
        return np.maximum(others(weight**2 * variances), 0) / rest**2

    def reference_variances(variances: Array, cross: Array) -> tuple[Array, Array]:
        """Were the others independent, and as they are."""
        # A segment with one row in a class has no variance of its own; the model's stands in.
        separate = of_mean(np.where(np.isnan(variances), model.variance(), variances))
        between = (others(weight * cross) - weight * cross) / rest**2
        return separate, real_variance(without_noise(separate + between, separate))

    robust = own.clustering.leveraged if own.clustering else own.variance
    separate, joint = reference_variances(robust, found.leveraged_cross)
    value = np.clip(others(weight * own.value) / rest, *own.metric.limits)
    reference = replace(
        model.apply(of_mean), value=value, blend=others(weight * model.blend) / rest
    )
    reference = reference.scaled(np.where(separate > 0, share(joint, separate), 1))

    units = np.min([*own.units, *map(others, own.units)], axis=0)
    # A high correlation narrows the interval, but few units estimate it poorly.
    rho, few = correlation(robust, joint, found.leveraged_cross / rest), np.maximum(units, 1)
    rho = np.clip(1 - (1 - rho) * (1 + 4 / few), np.minimum(rho, 0), 1 - 1 / few**2.0)

    plain = reference_variances(own.variance, found.cross)[1]
    both = own.variance + plain
    sizes = own.clustering.count if own.clustering else own.totals.rows.sum(axis=0)
    welch = ratio(both**2, ratio(own.variance**2, sizes - 1) + ratio(plain**2, others(sizes) - 1))
    variance = real_variance(without_noise(both - 2 * found.cross / rest, both))
    return Contrast(model, reference, variance, rho, units, np.where(welch > 0, welch, np.inf))


def _terms(weight: Array, prevalence: Array | None, clusters: Clusters) -> list[Array]:
    """Also a cluster's influence on a segment, times its weighted influence on the others."""
    sums = clusters.influence, clusters.share, at_members(prevalence, clusters)

    def cross(influence: Array) -> Array:
        weighted = weight[clusters.member] * influence
        total = group_sum(weighted, clusters.offsets).repeat(differences(clusters.offsets))
        return influence * (total - weighted)

    return [
        *ClusterSums.of(*sums),
        cross(clusters.influence.sum(axis=0)),
        cross(leveraged(*sums)[0].sum(axis=0)),
    ]
