"""Jeffreys' test that a predicted rate is too low, as banks use it for each rating grade."""

import numpy as np

from polars_roc._inference.score_interval import z_value
from polars_roc._util.arrays import Array, ratio


def jeffreys_test(
    predicted: Array, rate: Array, size: Array | None, bounds: tuple[Array, Array], level: float
) -> Array:
    """Return the posterior probability that the true rate is at most the predicted one.

    Weighted or clustered rows have no `size`. They count as so many plain ones as would give a
    Wilson interval with these `bounds`.
    """
    from scipy.special import betainc

    if size is None:
        low, high = bounds
        spread = ratio(rate**2 + (1 - rate) ** 2, low * high + (1 - low) * (1 - high)) - 1
        size = np.where(spread > 0, ratio(z_value(level) ** 2, spread), np.nan)
    return betainc(rate * size + 0.5, (1 - rate) * size + 0.5, predicted)
