"""The difference between each segment and the weighted mean of the others of its parent."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polars_roc._inference.estimate import Estimate, weighted_mean
from polars_roc._inference.score_interval import ScoreModel, correlation
from polars_roc._util.arrays import Array, ratio, share
from polars_roc._util.noise import real_variance, without_noise
from polars_roc.engines.grouping import Grouping

_CORRELATION_DOUBT = 4  # Over the units: the share by which 1 less a correlation may be too low.


class Contrast(NamedTuple):
    """Two values per segment, from different rows, to be told apart.

    Attributes
    ----------
    variance, correlation
        Of the difference, and between the two.
    units
        The fewest independent units of a kind in the basis, on either side.
    freedom
        Welch's degrees of freedom.
    """

    first: ScoreModel
    second: ScoreModel
    variance: Array
    correlation: Array
    units: Array
    freedom: Array | float = np.inf


def reference_weights(estimate: Estimate, is_reference: Array | None) -> Array:
    """Return weights by size. The observed precision would go with the value."""
    weight = np.where(np.isnan(estimate.value), 0, estimate.size)
    return weight if is_reference is None else weight * is_reference


def against_others(grouping: Grouping, estimate: Estimate, weight: Array, level: float) -> Contrast:
    """Return each segment against the mean, by `weight`, of the others."""
    covariance, model = estimate.covariance(grouping, weight), estimate.score_model(level)

    def others(values: Array) -> Array:
        values = np.where(weight > 0, values, 0)
        return grouping.sum_by_parent(values)[grouping.parent_codes] - values

    rest = np.where(others(weight > 0) > 0, others(weight), np.nan)

    def of_mean(variances: Array) -> Array:
        return np.maximum(others(weight**2 * variances), 0) / rest**2

    def reference_variances(variances: Array, cross: Array) -> tuple[Array, Array]:
        """Return that of the mean were the others independent, and as they are."""
        # A segment with one row in a class has no variance of its own; the model's stands in.
        separate = of_mean(np.where(np.isnan(variances), model.variance(), variances))
        between = (others(weight * cross) - weight * cross) / rest**2
        return separate, real_variance(without_noise(separate + between, separate))

    separate, joint = reference_variances(estimate.jackknife_variance, covariance.jackknife)
    value = np.where(np.isnan(rest), np.nan, weighted_mean(estimate.value, weight, others))
    reference = replace(
        model.apply(of_mean),
        value=value.clip(*model.limits),
        skew=others(weight * model.skew) / rest,
    )
    reference = reference.scaled(np.where(separate > 0, share(joint, separate), 1))
    units = np.min([*estimate.units, *map(others, estimate.units)], axis=0)
    # A high correlation narrows the interval, but few units estimate it poorly.
    rho = correlation(estimate.jackknife_variance, joint, covariance.jackknife / rest)
    few = np.maximum(units, 1)
    rho = np.clip(
        1 - (1 - rho) * (1 + _CORRELATION_DOUBT / few), np.minimum(rho, 0), 1 - 1 / few**2.0
    )

    of_first, (_, of_second) = (
        estimate.variance,
        reference_variances(estimate.variance, covariance.plain),
    )
    both = of_first + of_second
    sizes = estimate.clustering.count if estimate.clustering else estimate.totals.rows.sum(axis=0)
    welch = ratio(both**2, ratio(of_first**2, sizes - 1) + ratio(of_second**2, others(sizes) - 1))
    variance = real_variance(without_noise(both - 2 * covariance.plain / rest, both))
    return Contrast(model, reference, variance, rho, units, np.where(welch > 0, welch, np.inf))
