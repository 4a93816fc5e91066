"""The range in which the true value of one more group would lie: a prediction interval.

With few groups, the variance between them is itself uncertain. So the interval averages over its
confidence distribution, after Nagashima, Noma and Furukawa (2019).
"""

import numpy as np

from polars_roc._inference.group_mean import GroupMean
from polars_roc._inference.score_interval import z_value
from polars_roc._inference.variation import Scale
from polars_roc._util.arrays import Array, ratio, share

_LEAST_GROUPS = 3
_QUANTILES = (np.arange(64)[:, None] + 0.5) / 64  # Of that distribution.
_BISECTIONS = 50
_TINY = 1e-12


def new_group_range(mean: GroupMean, level: float) -> tuple[Array, Array]:
    """Return each segment's bounds, NaN with fewer than three groups."""
    from scipy.special import chdtri, ndtr

    groups, add = mean.groups, mean.grouping.groups.sum_by_parent
    parent, is_used = mean.grouping.groups.parent_codes, ~np.isnan(groups.value)
    count, value = np.maximum(add(is_used), 2), np.nan_to_num(groups.value)
    # A group's own variance goes with its value, so all take the typical one for their size.
    size = np.where(is_used, np.nan_to_num(groups.size), 0)
    own = np.where(np.isnan(groups.variance), 0, size)
    typical = share(add(own * size * np.nan_to_num(groups.variance)), add(own))
    sampling = np.maximum(share(typical[parent], size), _TINY**2)

    between = np.zeros(len(count))
    for _ in range(
        2
    ):  # DerSimonian and Laird's estimate, and again with the weights that it gives.
        weight = is_used / (sampling + between[parent])
        total = add(weight)
        squares = add(weight * (value - share(add(weight * value), total)[parent]) ** 2)
        observed, of_sampling = share(squares * count, total), share(count, total) - between
        excess = squares - (count - 1)
        between = np.maximum(between + share(excess, total - share(add(weight**2), total)), 0)
    between = np.maximum(observed / chdtri(count - 1, _QUANTILES) - of_sampling, 0)
    deviation = np.sqrt(between * (1 + add(mean.weight**2)) + add(mean.weight**2 * sampling))

    low, high = np.zeros(len(count)), z_value(level) * deviation.max(axis=0)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        is_enough = ndtr(ratio(middle, deviation)).mean(axis=0) >= (1 + level) / 2
        low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
    scale = Scale(*mean.metric.limits)
    centre = scale.inside(mean.value, _TINY)
    reach = np.where(
        (mean.n_groups >= _LEAST_GROUPS) & (typical > 0), high * scale.stretch(centre), np.nan
    )
    return scale.inverse(scale.forward(centre) - reach), scale.inverse(
        scale.forward(centre) + reach
    )
