"""Each period against the reference periods of its series."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polars_roc._inference.contrasts import against_others
from polars_roc._inference.estimate import Estimate, weighted_mean
from polars_roc._inference.inference import MIN_UNITS, Inference
from polars_roc._inference.score_interval import difference_reach
from polars_roc._inference.variation import Series
from polars_roc._util.arrays import Array, ratio
from polars_roc.engines.grouping import Grouping

_MISS = 0.05  # The chance that any of a series' periods at chance seems not to be.


class PeriodTest(NamedTuple):
    """Each period against the mean of the `others` in its reference.

    `band` gives, for a p-value, the values between which a period's own would be larger.
    """

    others: Array
    diff_low: Array
    diff_high: Array
    p_value: Array
    band: Callable[[float], tuple[Array, Array]]


def textbook_test(
    grouping: Grouping, estimate: Estimate, weight: Array, inference: Inference
) -> PeriodTest:
    """Return Welch's test against the mean of the others by `weight`."""
    contrast = against_others(grouping, estimate, weight, inference.level)
    test, reference = inference.test(contrast), contrast.second.value

    def band(p_value: float) -> tuple[Array, Array]:
        reach = _quantile(p_value, contrast.freedom) * test.diff_se
        return reference - reach, reference + reach

    return PeriodTest(reference, test.diff_low, test.diff_high, test.p_value, band)


def robust_test(
    series: Series, estimate: Estimate, weight: Array, inference: Inference
) -> PeriodTest:
    """Return a test that needs a period to stand out from both sampling and ordinary variation.

    The first keeps rare events right, for which a logit is far from normal.
    """
    from scipy.special import stdtr

    grouping, scale, independent = series.grouping, series.scale, estimate.as_independent()
    contrast = against_others(grouping, independent, weight, inference.level)
    by_sampling, reference = inference.test(contrast), contrast.second.value
    is_large = independent.units.min(axis=0) >= MIN_UNITS
    variance, freedom = series.ordinary_variance(is_large)
    centre, error = _against_reference(series, variance, weight)
    # Where there is neither variation nor a cluster, sampling is all.
    error = np.where((variance > series.sampling) | bool(estimate.rerank), error, np.nan)
    by_variation = 2 * stdtr(freedom, -np.abs(series.x - centre) / error)
    p_value = np.maximum(by_sampling.p_value, np.nan_to_num(by_variation))
    fall = _FallToChance.of(grouping, independent, is_large & (weight > 0))

    def band(p_value: float) -> tuple[Array, Array]:
        z, reach = _quantile(p_value, np.inf), _quantile(p_value, freedom) * error
        down = difference_reach(z, contrast.second, contrast.first, contrast.correlation)
        up = difference_reach(z, contrast.first, contrast.second, contrast.correlation)
        low = np.fmin(scale.inverse(centre - reach), reference - down)
        return fall.narrowed(low, np.fmax(scale.inverse(centre + reach), reference + up), z)

    reach = _quantile(1 - inference.level, freedom) * error
    ends = scale.inverse(series.x + np.array([-reach, reach])) - scale.inverse(series.x)
    low, high = np.clip(by_sampling.diff + ends, scale.low - reference, scale.high - reference)
    bounds = np.fmin(by_sampling.diff_low, low), np.fmax(by_sampling.diff_high, high)
    return PeriodTest(reference, *bounds, np.minimum(p_value, fall.p_value), band)


def _against_reference(series: Series, variance: Array, weight: Array) -> tuple[Array, Array]:
    """Return the mean of the other reference periods, and the error of a difference from it."""

    def others(values: Array) -> Array:
        values = np.where(weight > 0, values, 0)
        return series.grouping.sum_by_parent(values)[series.grouping.parent_codes] - values

    # The reference periods vary by as much as this period's yardstick says.
    excess = np.nan_to_num(variance - series.sampling)
    of_reference = others(weight**2 * series.sampling) + others(weight**2) * excess
    error = np.sqrt(variance + np.maximum(ratio(of_reference, others(weight) ** 2), 0))
    return weighted_mean(series.x, weight, others), error


class _FallToChance(NamedTuple):
    """The test that a period at chance lies below even the worst reference period.

    Values are multiplied by `sign`, so that higher is better, and one below `chance` counts as at
    it. `ceiling` is the most that is not clearly above chance, and `error` that of the difference
    from the `worst`.
    """

    sign: int
    chance: float
    value: Array
    ceiling: Array
    worst: Array
    error: Array

    @staticmethod
    def of(grouping: Grouping, estimate: Estimate, is_reference: Array) -> _FallToChance:
        metric, parent = estimate.metric, grouping.parent_codes
        sign = -1 if metric.better == "lower" else 1
        chance = np.nan if metric.chance is None else metric.chance
        value, model = np.maximum(sign * estimate.value, sign * chance), estimate.score_model(None)
        at_chance = model.variance(np.full(len(value), chance))
        z = _quantile(ratio(_MISS, grouping.sum_by_parent(~np.isnan(value))), np.inf)
        ceiling = sign * chance + z[parent] * np.sqrt(at_chance)
        order = np.lexsort((np.where(is_reference, value, np.inf), parent))
        lowest = order[parent.searchsorted(parent)]
        worst = np.where(is_reference[lowest], value[lowest], np.nan)
        error = np.sqrt(at_chance + model.variance()[lowest])
        return _FallToChance(sign, sign * chance, value, ceiling, worst, error)

    @property
    def p_value(self) -> Array:
        from scipy.special import ndtr

        is_tested = (self.value <= self.ceiling) & (self.value < self.worst)
        return np.where(is_tested, 2 * ndtr(ratio(self.value - self.worst, self.error)), 1)

    def narrowed(self, low: Array, high: Array, z: Array) -> tuple[Array, Array]:
        """Return a band without the values that this test finds at `z`."""
        edge = np.minimum(self.ceiling, self.worst - z * self.error)
        edge = self.sign * np.where(edge > self.chance, edge, np.nan)
        return (np.fmax(low, edge), high) if self.sign > 0 else (low, np.fmin(high, edge))


def _quantile(p_value: Array | float, freedom: Array | float) -> Array:
    """Return the statistic with this two-sided p-value."""
    from scipy.special import stdtrit

    return -stdtrit(freedom, p_value / 2)
