"""How many rows a study needs."""

from math import ceil, exp, pi, sqrt
from statistics import NormalDist

import numpy as np
import polars as pl

from polars_roc._inference.score_interval import z_value
from polars_roc._inputs.options import check_level, check_number, only_one
from polars_roc.errors import InputError
from polars_roc.frame import FrameMethods

_MANY = 1000  # Rows of a class, from which the default interval is the normal one.
_CORRECTIONS = 8


def sample_size(
    *,
    auc: float,
    prevalence: float,
    width: float | None = None,
    baseline_auc: float | None = None,
    correlation: float | None = None,
    power: float | None = None,
    level: float = 0.95,
) -> int:
    """The rows needed for an interval of some width, or to tell an AUC from a baseline.

    It takes the rows to be independent, and each class's scores to be normal with one variance, on
    some scale. With clusters, multiply by their design effect.

    Parameters
    ----------
    auc, prevalence
        The AUC and the share of positives that you expect.
    width
        From the interval's low bound to its high one.
    baseline_auc
        Or the AUC to tell it from, by a two-sided test.
    correlation
        Of the two models' scores within a class, on the same rows. Without it, `baseline_auc` is a
        known number.
    power
        The chance that the test finds the difference; by default 0.8.
    level
        Of the interval, or one less the test's risk.

    Returns
    -------
    int

    Examples
    --------
    >>> sample_size(auc=0.8, prevalence=0.1, width=0.1)
    816
    """
    check_level(level)
    for name, value in {"auc": auc, "prevalence": prevalence}.items():
        check_number(name, value, 0, 1, ends="()")
    only_one(width=width, baseline_auc=baseline_auc)
    per_row, z = 1 / (prevalence * (1 - prevalence)), z_value(level)
    if width is not None and correlation is None and power is None:
        check_number("width", width, 0, 1, ends="()")
        n_rows = per_row * _covariance(auc, auc, 1) * (2 * z / width) ** 2
        if n_rows * min(prevalence, 1 - prevalence) < _MANY:  # There our interval is wider.
            for _ in range(_CORRECTIONS):
                n_rows *= _typical_width(auc, prevalence, n_rows, level) / width
        return ceil(n_rows)
    if baseline_auc is None:
        raise InputError("Pass `width`; or `baseline_auc`, with any `correlation` and `power`.")
    check_number("baseline_auc", baseline_auc, 0, 1, ends="()")
    check_number("power", power := 0.8 if power is None else power, 0.5, 1, ends="[)")
    if baseline_auc == auc:
        raise InputError("`auc` equals `baseline_auc`, so no number of rows tells them apart.")
    own, other = _covariance(auc, auc, 1), _covariance(baseline_auc, baseline_auc, 1)
    if correlation is not None:
        check_number("correlation", correlation, -1, 1, ends="[)")
        own = other = own + other - 2 * _covariance(auc, baseline_auc, correlation)
    reach = z * sqrt(other) + NormalDist().inv_cdf(power) * sqrt(own)
    return ceil(per_row * (reach / (auc - baseline_auc)) ** 2)


def _typical_width(auc: float, prevalence: float, n_rows: float, level: float) -> float:
    """Return the width of the default interval, where each class's scores are normal quantiles."""
    from scipy.special import ndtri

    classes = []
    for is_positive, size in (True, n_rows * prevalence), (False, n_rows * (1 - prevalence)):
        n_scores = min(max(round(size), 2), _MANY)
        scores = ndtri((np.arange(n_scores) + 0.5) / n_scores) + is_positive * sqrt(2) * ndtri(auc)
        counts = np.diff(np.linspace(0, max(size, n_scores), n_scores + 1).round()).astype(int)
        classes.append(pl.DataFrame({"y": is_positive, "s": scores, "n": counts}))
    summary = FrameMethods[pl.DataFrame](classes).summary("y", "s", count="n", level=level)
    return summary["auc_high"].item() - summary["auc_low"].item()


def _covariance(first: float, second: float, correlation: float) -> float:
    """Return that of one row's influences on two AUCs, by Plackett's identity for normal scores."""
    from scipy.integrate import quad

    a, b = map(NormalDist().inv_cdf, (first, second))

    def density(r: float) -> float:
        return exp(-(a * a - 2 * r * a * b + b * b) / (2 - 2 * r * r)) / (2 * pi * sqrt(1 - r * r))

    return quad(density, 0, correlation / 2)[0]
