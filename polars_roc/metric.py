"""Metrics of your own, which work wherever the name of a metric does."""

from math import inf
from typing import Any

import numpy as np

from polars_roc._inputs.options import check_choice
from polars_roc._methods.results import RESERVED_NAMES
from polars_roc._metrics.catalog import METRICS, USER_METRICS
from polars_roc._metrics.custom import ExpressionMetric, OfShares, Term, columns_of
from polars_roc._metrics.metric import Better, Metric
from polars_roc._metrics.rates import Formula, ThresholdMetric
from polars_roc.errors import InputError

__all__ = ["Metric", "mean_metric", "threshold_metric"]


def threshold_metric(
    name: str,
    formula: Formula,
    *,
    better: Better = "higher",
    limits: tuple[float, float] | None = None,
) -> Metric:
    """A metric of the confusion matrix at a `threshold`, or within a budget.

    Parameters
    ----------
    name
        What results and charts call it.
    formula
        `formula(tp, fp, fn, tn)` on NumPy arrays that hold the four cells as shares of the segment.
        It need not be smooth. Where it divides by zero, the metric is null.
    better
        `"higher"`, `"lower"`, or None if neither is.
    limits
        The least and the most that it can be, either of which may be infinite. Intervals keep
        within them, and are more exact near them.

    Returns
    -------
    Metric

    Examples
    --------
    >>> import polars as pl
    >>> profit = threshold_metric("profit", lambda tp, fp, fn, tn: 40 * tp - 5 * fp)
    >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1]})
    >>> frame.roc.evaluate("y", "s", metric=profit, threshold=2)["metric", "estimate"].rows()
    [('profit', 18.75)]
    """
    declared = _declaration(name, formula, better, limits)
    of_shares = OfShares(name, formula, declared["limits"])
    USER_METRICS[name] = ThresholdMetric(formula=of_shares, **declared)
    return USER_METRICS[name]


def mean_metric(
    name: str, term: Term, *, better: Better = "lower", limits: tuple[float, float] | None = None
) -> Metric:
    """A metric that is the mean of a term of each row, such as its loss or cost.

    Parameters
    ----------
    name, better
        As on `threshold_metric`.
    term
        `term(label, score)` on Polars expressions, with the label as 0 or 1. It may use the frame's
        other columns through `pl.col`, but no other rows, and must be finite in every row.
    limits
        The least and the most that a term can be, either of which may be infinite.

    Returns
    -------
    Metric

    Examples
    --------
    >>> import polars as pl
    >>> lost = mean_metric("lost", lambda label, score: label * (score < 3) * pl.col("amount"))
    >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1], "amount": [5, 6, 70, 8]})
    >>> frame.roc.evaluate("y", "s", metric=lost)["metric", "estimate"].rows()
    [('lost', 17.5)]
    """
    declared = _declaration(name, term, better, limits)
    USER_METRICS[name] = ExpressionMetric(term=term, columns=columns_of(term), **declared)
    return USER_METRICS[name]


def _declaration(
    name: str, function: object, better: Better, limits: tuple[float, float] | None
) -> dict[str, Any]:
    if not isinstance(name, str) or not name or name in METRICS or name in RESERVED_NAMES:
        raise InputError(
            f"`name` is {name!r}. Give text that no metric or result column of ours has."
        )
    if not callable(function):
        raise InputError(f"`{name}` needs a function, not {function!r}.")
    check_choice("better", better, ("higher", "lower", None))
    bounds = np.array((-inf, inf) if limits is None else limits)
    if bounds.shape != (2,) or bounds.dtype.kind not in "if" or not bounds[0] < bounds[1]:
        raise InputError(f"`limits` is {limits!r}. Give two rising numbers, as in (0, math.inf).")
    return {"name": name, "title": name, "better": better, "limits": tuple(map(float, bounds))}
