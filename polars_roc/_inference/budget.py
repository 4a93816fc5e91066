"""The paired test of two recalls whose thresholds were chosen for a budget on the same rows."""

from statistics import NormalDist

import numpy as np

from polars_roc._util.arrays import Array

_SPAN = 1.5


def slope_at(fpr: float, curve_fpr: Array, curve_tpr: Array) -> float:
    """Of a curve, over a stretch on both sides of `fpr`."""
    ends = np.array([fpr / _SPAN, min(fpr * _SPAN, 1)])
    return float(np.ptp(np.interp(ends, curve_fpr, curve_tpr)) / np.ptp(ends)) if fpr else 0.0


def within_budget(p_value: float, gap: float, tpr_se: float, fpr_se: float, slope: float) -> float:
    """From the p-value for fixed thresholds. Their true FPRs differ, and that buys recall."""
    error = float(np.hypot(tpr_se, slope * fpr_se))
    return max(p_value, 2 * NormalDist().cdf(-abs(gap) / error)) if error > 0 else p_value
