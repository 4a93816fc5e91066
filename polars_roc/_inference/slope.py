"""The straight line through the periods of each series, and its test."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polars_roc._inference.estimate import Estimate
from polars_roc._inference.inference import MIN_UNITS
from polars_roc._inference.variation import Series, with_variation
from polars_roc._util.arrays import Array, ratio, share
from polars_roc._util.noise import without_noise
from polars_roc.engines.grouping import Grouping


class Slope(NamedTuple):
    """Per series."""

    change: Array
    p_value: Array


def textbook_slope(grouping: Grouping, estimate: Estimate, place: Array) -> Slope:
    """Return weighted least squares on the periods' own variances, with a z test."""
    add, variance = grouping.sum_by_parent, np.where(np.isnan(place), np.nan, estimate.variance)
    part, change = _fit(grouping, estimate.value, variance, place)
    cross = estimate.covariance(grouping, part).plain
    error = np.sqrt(np.maximum(add(part**2 * np.nan_to_num(variance) + part * cross), 0))
    return Slope(change, _p_value(change, error, np.inf))


def robust_slope(series: Series, estimate: Estimate) -> Slope:
    """Return the slope, tested against the variation around the line and its autocorrelation."""
    # A slope is an average, and needs no scale. A logit would let periods near a limit sway it.
    series = replace(series, x=estimate.value, sampling=series.sampling / series.stretch**2)
    grouping, place, x = series.grouping, series.place, series.x
    add, parent, is_used = grouping.sum_by_parent, grouping.parent_codes, ~np.isnan(place)
    sampling, n = np.where(is_used, series.sampling, np.nan), add(is_used)

    precision = np.nan_to_num(1 / sampling)
    squares, count = add(precision * _residuals(series, sampling) ** 2), np.maximum(n - 2, 0)
    # What the line leaves of the precision, were that the same in all periods.
    sums = squares, add(precision) * share(count, n), count, count
    variance, freedom = with_variation(sampling, *(each[parent] for each in sums))
    part, change = _fit(grouping, x, variance, place)
    of_sampling, of_all = (add(part**2 * np.nan_to_num(each)) for each in (sampling, variance))

    # Only the variation carries over from one period to the next, so its own autocorrelation is
    # the one seen over its share of the variance. Each further lag multiplies by that.
    excess = 1 - share(of_sampling, of_all)
    rho = np.minimum(_autocorrelation(series, variance), excess).clip(0)
    fading = 1 - share(rho, excess)
    n_effective = n * ratio(fading, fading + 2 * rho)
    freedom = ratio(np.maximum(n_effective - 2, 1), excess**2)
    of_all = of_all * share(np.maximum(n - 2, 1), np.maximum(n_effective - 2, 1))

    # Clusters that span periods make their sampling errors agree.
    stretch = np.sqrt(share(np.nan_to_num(sampling), np.nan_to_num(estimate.jackknife_variance)))
    cross = add(part * stretch * estimate.covariance(grouping, part * stretch).jackknife)
    error = np.sqrt(np.maximum(of_all, of_sampling + cross))

    units = np.min([add(each * is_used) for each in estimate.units], axis=0)
    p_value = np.where(units >= 2 * MIN_UNITS, _p_value(change, error, freedom), np.nan)
    return Slope(change, p_value)


def _fit(grouping: Grouping, value: Array, variance: Array, place: Array) -> tuple[Array, Array]:
    """Return each period's coefficient in the slope of weighted least squares, and the slope."""
    add, parent = grouping.sum_by_parent, grouping.parent_codes
    weight = np.where(variance > 0, ratio(1.0, variance), 0)
    place = np.where(weight > 0, place, 0)
    centred = place - share(add(weight * place), add(weight))[parent]
    part = share(weight * centred, add(weight * centred**2)[parent])
    change = without_noise(add(part * np.nan_to_num(value)))
    return part, np.where(add(weight > 0) > 1, change, np.nan)


def _residuals(series: Series, variance: Array) -> Array:
    """Return each period's distance from the line, and 0 for one that has no part in it."""
    add, parent = series.grouping.sum_by_parent, series.grouping.parent_codes
    _, change = _fit(series.grouping, series.x, variance, series.place)
    level, weight = (
        np.nan_to_num(series.x - change[parent] * series.place),
        np.nan_to_num(1 / variance),
    )
    return np.where(weight > 0, level - share(add(weight * level), add(weight))[parent], 0)


def _autocorrelation(series: Series, variance: Array) -> Array:
    """Return that of neighbouring residuals, less the bias that fitting a line gives it."""
    grouping, (first, second) = series.grouping, series.neighbours(~np.isnan(series.x))
    z = np.nan_to_num(_residuals(series, variance) / np.sqrt(variance))
    products = np.bincount(
        grouping.parent_codes[first], z[first] * z[second], grouping.parents.size
    )
    r, n = share(products, grouping.sum_by_parent(z**2)), grouping.sum_by_parent(z != 0)
    return r + share(2 + 4 * r, n)


def _p_value(change: Array, error: Array, freedom: Array | float) -> Array:
    from scipy.special import stdtr

    return 2 * stdtr(freedom, -np.abs(np.where(change == 0, 0, ratio(change, error))))
