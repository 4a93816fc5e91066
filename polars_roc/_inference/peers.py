"""A segment's period against the other segments in that period, whose shared swings then cancel."""

import numpy as np

from polars_roc._inference.inference import MIN_UNITS
from polars_roc._util.arrays import Array, ratio, share


def gap_to_peers(value: Array, size: Array, is_reference: Array) -> Array:
    """Return the p-value that each gap to the other segments lies below those in reference periods.

    The tables have a line for each segment and a column for each period. This is the prediction
    interval of Student's t. A period smaller than usual gets a larger variance in proportion.
    """
    from scipy.special import stdtr

    size = np.where(np.isnan(value) | (size < MIN_UNITS), 0, size)
    weighted, of_others = size * np.nan_to_num(value), size.sum(axis=0) - size
    gap = value - ratio(weighted.sum(axis=0) - weighted, of_others)
    precision = share(size * of_others, size + of_others)
    weight = precision * is_reference
    n, total = (each.sum(axis=1, keepdims=True) for each in (weight > 0, weight))
    deviation = gap - ratio((weight * np.nan_to_num(gap)).sum(axis=1, keepdims=True), total)
    squares = ratio((weight * np.nan_to_num(deviation) ** 2).sum(axis=1, keepdims=True), n - 1)
    variance = squares * (ratio(1.0, np.minimum(precision, ratio(total, n))) + ratio(1.0, total))
    statistic = ratio(deviation, np.sqrt(np.abs(variance)))
    return np.where(
        (n >= MIN_UNITS) & (precision > 0), stdtr(np.maximum(n - 1, 1), statistic), np.nan
    )
