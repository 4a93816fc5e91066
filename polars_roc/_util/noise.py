"""Tell a real quantity from the rounding of the sums behind it."""

import numpy as np

from polars_roc._util.arrays import Array

# Sums of weights that are taken in different orders agree to this, relative to their size.
SUM_NOISE = 1e-12
# A formula on exact counts is off by at most this, as is a typed bound such as `1 - 0.9`.
FORMULA_NOISE = 1e-15


def without_noise(values: Array, size: Array | float = 1.0) -> Array:
    """Return `values`, with 0 for the rounding error left when numbers of this `size` cancel."""
    return np.where(np.abs(values) <= 10 * SUM_NOISE * size, 0.0, values)


def at_most(rates: Array, bound: float, *, is_weighted: bool = False) -> Array:
    return rates <= _as_typed(bound) + _slack(bound, is_weighted)


def at_least(rates: Array, bound: float, *, is_weighted: bool = False) -> Array:
    return rates >= _as_typed(bound) - _slack(bound, is_weighted)


def _as_typed(bound: float) -> float:
    """Return `bound` as the user typed it: a Float32 0.7 means 0.7, not 0.69999999."""
    return float(str(bound)) if isinstance(bound, np.floating) else float(bound)


def _slack(bound: float, is_weighted: bool) -> float:
    """Return by how much a rate may pass `bound` and still meet it. A bound of 0 gets none."""
    return min(FORMULA_NOISE, float(bound) * 1e-6) + float(bound) * SUM_NOISE * is_weighted


def real_variance(variance: Array) -> Array:
    """Return 0 for a variance that is only rounding noise."""
    return np.where(variance < SUM_NOISE**2, 0.0, variance)
