"""The straight line through the segments of each parent, by their precision."""

from typing import NamedTuple

import numpy as np

from polars_roc._dataset.grouping import Grouping
from polars_roc._inference.inference import MIN_UNITS
from polars_roc._inference.measure import Measured
from polars_roc._inference.models import score_model, with_floor
from polars_roc._inference.others import reference_weights, siblings
from polars_roc._inference.variance import Estimate
from polars_roc._util.arrays import Array, ratio, share
from polars_roc._util.noise import without_noise

_HALF_TRUSTED = 300  # The size at which a segment's own variance counts as much as the typical one.


class Slope(NamedTuple):
    """Per parent."""

    change: Array
    p_value: Array


def fit_slope(
    grouping: Grouping, measured: Measured, estimate: Estimate, place: Array, level: float
) -> Slope:
    """`place` is each segment's position along the line, or NaN.

    Precisions are those at the parent's mean value: a segment's own would go with its value.
    """
    from scipy.special import ndtr

    add, parent = grouping.sum_by_parent, grouping.parent_codes
    size = reference_weights(estimate, ~np.isnan(place))
    value, place = (np.where(size > 0, own, 0) for own in (estimate.value, place))
    mean = share(add(size * value), add(size))
    variance = np.where(size > 0, score_model(estimate, level).variance(mean[parent]), 0)
    # A small segment whose rows happen to agree must not outweigh the rest.
    typical = share(share(add(size**2 * variance), add(size))[parent], size)
    trust = size / (size + _HALF_TRUSTED)
    variance = trust * variance + (1 - trust) * typical
    weight = np.where(variance > 0, ratio(1.0, variance), size)

    centred = place - share(add(weight * place), add(weight))[parent]
    part = share(weight * centred, add(weight * centred**2)[parent])
    change = np.where(add(size > 0) > 1, without_noise(add(part * value)), np.nan)
    units = np.min([add(own * (size > 0)) for own in estimate.units], axis=0)
    # Together, small segments tell their variance well enough to do without each one's floor.
    modelled = add(part**2 * variance)
    observed = estimate.clustering.leveraged if estimate.clustering else estimate.variance
    observed = add(part**2 * np.where(observed > 0, observed, variance))
    separate = modelled * with_floor(share(observed, modelled), units / 2)
    joint = separate + add(part * siblings(grouping, measured, estimate, part).leveraged_cross)
    statistic = np.where(change == 0, 0, ratio(change, np.sqrt(np.maximum(joint, separate / 100))))
    return Slope(change, np.where(units >= 2 * MIN_UNITS, 2 * ndtr(-np.abs(statistic)), np.nan))
