"""How much a metric ordinarily varies from period to period, beyond its sampling error.

Weather, campaigns and fraud rings make whole days easy or hard. That variation is measured from
successive differences (von Neumann 1941), which a step or a slow drift hardly changes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polars_roc._inference.contrasts import reference_weights
from polars_roc._inference.estimate import Estimate, weighted_mean
from polars_roc._util.arrays import Array, group_offsets, ratio, share
from polars_roc.engines.grouping import Grouping

_TINY, _LARGEST_LOG = 1e-12, 700
_MEDIAN_OF_SQUARES = 0.455  # Of a standard normal variable.
# So many robust standard deviations make a difference an event, and not ordinary. Single periods
# have heavy tails, so a jump needs more than a step that lasts.
_JUMP, _STEP = 5, 3
# Variation counts once its test has this p-value. The risk is high, as is usual before pooling
# variances (Bancroft 1944), for ignoring real variation costs more than seeing false.
_EVIDENCE = 0.2
_FREEDOM_PER_DIFFERENCE = 2 / 3  # Neighbouring differences share a period.


class Scale(NamedTuple):
    """The scale on which a metric has no limits: the logit, the logarithm, or its own."""

    low: float
    high: float

    def forward(self, value: Array) -> Array:
        below, above = self._distances(value)
        return np.log(below / above) if np.isfinite(self).any() else value

    def inverse(self, x: Array) -> Array:
        from scipy.special import expit

        if np.isfinite(self).all():
            return self.low + (self.high - self.low) * expit(x)
        if np.isfinite(self).any():
            x = x.clip(-_LARGEST_LOG, _LARGEST_LOG)
            return self.low + np.exp(x) if np.isfinite(self.low) else self.high - np.exp(-x)
        return x

    def stretch(self, value: Array) -> Array:
        """Return the derivative of `forward`."""
        below, above = self._distances(value)
        return (self.high - self.low if np.isfinite(self).all() else 1) / (below * above)

    def inside(self, value: Array, margin: Array | float) -> Array:
        """Return the value, but at least this far from the limits."""
        margin = np.minimum(margin, (self.high - self.low) / 4)
        return value.clip(self.low + margin, self.high - margin)

    def _distances(self, value: Array) -> list[Array]:
        ones = np.ones(len(value))
        return [np.abs(value - limit) if np.isfinite(limit) else ones for limit in self]


@dataclass
class Series:
    """The periods of each parent, on a `Scale`. All arrays have an entry for each period.

    Attributes
    ----------
    x, sampling
        The value, and its sampling variance were it at the mean of its series.
    stretch
        The scale's derivative at that mean.
    place
        Its position in time, NaN if it has none or no value.
    """

    grouping: Grouping
    scale: Scale
    x: Array
    sampling: Array
    stretch: Array
    place: Array

    @staticmethod
    def of(grouping: Grouping, estimate: Estimate, place: Array) -> Series:
        """Clusters enter by their design effect in the whole series: a week has too few days."""
        parent, add = grouping.parent_codes, grouping.sum_by_parent
        independent, scale = estimate.as_independent(), Scale(*estimate.metric.limits)
        size = reference_weights(estimate, None)
        mean = scale.inside(weighted_mean(estimate.value, size, add)[parent], _TINY)
        # A period's own variance goes with its value, and is 0 if its rows happen to agree.
        variance = independent.score_model(None).variance(mean)
        typical = share(weighted_mean(variance * size, size, add)[parent], size)
        variance = np.where(variance > 0, variance, typical)
        clustered, by_row = estimate.jackknife_variance, independent.jackknife_variance
        weight = np.where(clustered + by_row > 0, size**2, 0)
        design = ratio(*(weighted_mean(each, weight, add) for each in (clustered, by_row)))
        variance = np.maximum(variance * np.where(design > 0, design, 1)[parent], _TINY**2)
        stretch = scale.stretch(mean)
        # For a proportion this margin is half a row.
        x = scale.forward(scale.inside(estimate.value, np.maximum(variance * stretch / 2, _TINY)))
        return Series(
            grouping, scale, x, variance * stretch**2, stretch, np.where(np.isnan(x), np.nan, place)
        )

    def neighbours(self, is_used: Array, lag: int = 1) -> tuple[Array, Array]:
        """Return the pairs of used periods of one series that are so many apart."""
        used, parent = np.flatnonzero(is_used & ~np.isnan(self.place)), self.grouping.parent_codes
        first, second = used[:-lag], used[lag:]
        is_pair = parent[first] == parent[second]
        return first[is_pair], second[is_pair]

    def ordinary_variance(self, is_used: Array) -> tuple[Array, Array]:
        """Return each period's variance as the other used ones show it, and its degrees of freedom.

        Real variation has heavy tails. The freedom is lowered as for Student's t of that kurtosis.
        """
        parent, n_parents = self.grouping.parent_codes, self.grouping.parents.size

        def squares(x: Array, first: Array, second: Array) -> Array:
            return (x[second] - x[first]) ** 2 / (self.sampling[first] + self.sampling[second])

        (first, second), (before, after) = self.neighbours(is_used), self.neighbours(is_used, 2)
        medians = _medians(squares(self.x, first, second), parent[first], n_parents)
        typical = np.maximum(medians / _MEDIAN_OF_SQUARES, 1)[parent]
        between, level = second[first.searchsorted(before)], self.x.copy()
        level[between] = np.median(self.x[np.array([before, between, after])], axis=0)

        def terms(first: Array, second: Array) -> Array:
            square, of_level = squares(self.x, first, second), squares(level, first, second)
            is_ordinary = np.maximum(square / _JUMP**2, of_level / _STEP**2) <= typical[first]
            precision = 2 / (self.sampling[first] + self.sampling[second])
            return np.array([np.ones(len(first)), square, square**2, precision]) * is_ordinary

        # Each period is left out of its own yardstick, and its two neighbours are joined.
        of_pairs = terms(first, second)
        sums = np.array(
            [np.bincount(parent[first], term, n_parents)[parent] for term in of_pairs], float
        )
        sums[:, first] -= of_pairs
        sums[:, second] -= of_pairs
        sums[:, between] += terms(before, after)
        count, square, fourth, precision = sums
        variance, freedom = with_variation(
            self.sampling, square, precision, count, count * _FREEDOM_PER_DIFFERENCE
        )
        # A difference of two periods has half of their excess kurtosis, which is 6 / (freedom - 4).
        kurtosis = 2 * np.maximum(share(fourth * count, square**2) - 3, 0)
        return variance, ratio(1.0, 1 / freedom + kurtosis / (4 * kurtosis + 6))


def with_variation(
    sampling: Array, squares: Array, precision: Array, count: Array, freedom: Array
) -> tuple[Array, Array]:
    """Return variances raised by any clear excess of squared deviations, and their freedom.

    `squares` is a sum of `count` squares, each over its sampling variance, and `precision` the sum
    of the inverses of those. The excess may be the same for all periods (DerSimonian and Laird) or
    in proportion to their sampling variance, so each gets the larger. The degrees of freedom are
    Satterthwaite's, with the sampling variance taken as known.
    """
    from scipy.special import chdtrc

    factor, freedom = share(squares, count), np.maximum(freedom, 1)
    is_clear = (factor > 1) & (chdtrc(freedom, factor * freedom) < _EVIDENCE)
    excess = np.where(
        is_clear, np.maximum(share(squares - count, precision), (factor - 1) * sampling), 0
    )
    return sampling + excess, freedom / np.maximum(share(excess, sampling + excess), _TINY) ** 2


def _medians(values: Array, group: Array, n_groups: int) -> Array:
    """Return the lower median of each group's values, and 0 for a group without any."""
    medians = np.zeros(n_groups)
    if len(values):
        offsets = group_offsets(group)
        middle = (offsets[:-1] + offsets[1:] - 1) // 2
        medians[group[middle]] = values[np.lexsort((values, group))[middle]]
    return medians
