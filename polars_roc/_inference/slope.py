"""The straight line through the segments of each parent, by their precision."""

from typing import NamedTuple

import numpy as np

from polars_roc._inference.contrasts import reference_weights
from polars_roc._inference.estimate import Estimate
from polars_roc._inference.inference import MIN_UNITS
from polars_roc._inference.score_interval import DOWN, UP, ScoreModel, with_floor, z_value
from polars_roc._util.arrays import Array, ratio, share
from polars_roc._util.noise import without_noise
from polars_roc.engines.grouping import Grouping

_HALF_TRUSTED = 300  # The size at which a segment's own variance counts as much as the typical one.


class Slope(NamedTuple):
    """Per parent."""

    change: Array
    p_value: Array


def fit_slope(grouping: Grouping, estimate: Estimate, place: Array, level: float) -> Slope:
    """`place` is each segment's position along the line, or NaN.

    Precisions are those at the parent's mean value: a segment's own would go with its value.
    """
    from scipy.special import ndtr

    add, parent = grouping.sum_by_parent, grouping.parent_codes
    effective = reference_weights(estimate, ~np.isnan(place))
    # Where heavy rows are rare, the effective size falls with each that a segment happens to hold.
    rows, uneven = ratio(1.0, ratio(1.0, estimate.by_row.rows).sum(axis=0)), estimate.unevenness**2
    size = np.where(effective > 0, effective ** (1 - uneven) * rows**uneven, 0)
    value, place = (np.where(size > 0, own, 0) for own in (estimate.value, place))
    mean = share(add(size * value), add(size))
    model = estimate.score_model(level)
    variance = np.where(size > 0, model.variance(mean[parent]), 0)
    # A small segment whose rows happen to agree must not outweigh the rest.
    typical = share(share(add(size**2 * variance), add(size))[parent], size)
    trust = effective / (effective + _HALF_TRUSTED) * (1 - uneven)
    variance = trust * variance + (1 - trust) * typical
    weight = np.where(variance > 0, ratio(1.0, variance), size)

    centred = place - share(add(weight * place), add(weight))[parent]
    part = share(weight * centred, add(weight * centred**2)[parent])
    change = np.where(add(size > 0) > 1, without_noise(add(part * value)), np.nan)
    units = np.min([add(own * (size > 0)) for own in estimate.units], axis=0)

    # Together, small segments tell their variance well enough to do without each one's floor.
    observed = np.where(size > 0, _observed_variance(estimate, model, level, variance), 0)
    modelled = add(part**2 * variance)
    separate = modelled * with_floor(share(add(part**2 * observed), modelled), units / 2)
    joint = separate + add(part * estimate.covariance(grouping, part).jackknife)
    statistic = np.where(change == 0, 0, ratio(change, np.sqrt(np.maximum(joint, separate / 100))))
    return Slope(change, np.where(units >= 2 * MIN_UNITS, 2 * ndtr(-np.abs(statistic)), np.nan))


def _observed_variance(
    estimate: Estimate, model: ScoreModel, level: float, otherwise: Array
) -> Array:
    """A segment that lacks the heavy rows of the others shows too little, so it gets a floor."""
    observed = estimate.jackknife_variance
    z = z_value(level)
    unseen = np.maximum(model.unseen_reach(z, DOWN), model.unseen_reach(z, UP)) / z
    floor = (unseen * estimate.unevenness**2) ** 2
    return np.fmax(np.where(observed > 0, observed, otherwise), floor)
