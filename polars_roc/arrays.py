"""One number from bare arrays, for training loops and scikit-learn's `make_scorer`."""

from typing import Any, TypeAlias

import polars as pl
from numpy.typing import ArrayLike

from polars_roc._inputs.options import only_one
from polars_roc._inputs.scores import Direction
from polars_roc._metrics.auc import Auc
from polars_roc._metrics.average_precision import AveragePrecision
from polars_roc._metrics.partial_auc import PartialAuc
from polars_roc._query.arrays import value_of
from polars_roc._query.call import Call
from polars_roc.options import Missing

Values: TypeAlias = ArrayLike | pl.Series


def auc(
    label: Values,
    score: Values,
    *,
    positive: object = None,
    direction: Direction = "higher",
    weight: Values | None = None,
    count: Values | None = None,
    trials: Values | None = None,
    missing: Missing = "raise",
    sample_weight: Values | None = None,
    pos_label: object = None,
) -> float:
    """The area under the ROC curve.

    Parameters
    ----------
    label, score
        NumPy arrays, Polars or pandas Series, or lists, matched by position.
    positive, direction, weight, count, trials, missing
        As on frames, with values in place of columns; see `FrameMethods`.
    sample_weight, pos_label
        scikit-learn's names for `weight` and `positive`. Give `make_scorer` the second: from it,
        the scorer knows which class's probabilities to pass.

    Returns
    -------
    float
        NaN where it is undefined.

    Examples
    --------
    >>> auc([0, 1, 0, 1], [1, 2, 3, 4])
    0.75
    """
    call = _call(positive, pos_label, direction, missing)
    arrays = _arrays(label, score, weight, sample_weight, count, trials)
    return value_of(Auc(), call, arrays)


def average_precision(
    label: Values,
    score: Values,
    *,
    positive: object = None,
    direction: Direction = "higher",
    weight: Values | None = None,
    count: Values | None = None,
    trials: Values | None = None,
    missing: Missing = "raise",
    sample_weight: Values | None = None,
    pos_label: object = None,
) -> float:
    """Precision averaged over the positives.

    Parameters
    ----------
    label, score, positive, direction, weight, count, trials, missing, sample_weight, pos_label
        As on `auc`.

    Returns
    -------
    float
        NaN where it is undefined.

    Examples
    --------
    >>> average_precision([1, 0, 0, 1], [4, 3, 2, 1])
    0.75
    """
    call = _call(positive, pos_label, direction, missing)
    arrays = _arrays(label, score, weight, sample_weight, count, trials)
    return value_of(AveragePrecision(), call, arrays)


def partial_auc(
    label: Values,
    score: Values,
    *,
    max_fpr: float | None = None,
    min_tpr: float | None = None,
    standardize: bool = True,
    positive: object = None,
    direction: Direction = "higher",
    weight: Values | None = None,
    count: Values | None = None,
    trials: Values | None = None,
    missing: Missing = "raise",
    sample_weight: Values | None = None,
    pos_label: object = None,
) -> float:
    """The area under part of the ROC curve.

    Parameters
    ----------
    label, score, positive, direction, weight, count, trials, missing, sample_weight, pos_label
        As on `auc`.
    max_fpr, min_tpr, standardize
        As on `FrameMethods.partial_auc`.

    Returns
    -------
    float
        NaN where it is undefined.

    Examples
    --------
    >>> partial_auc([1, 0, 1, 0], [4, 3, 2, 1], max_fpr=0.5, standardize=False)
    0.25
    """
    call = _call(positive, pos_label, direction, missing)
    arrays = _arrays(label, score, weight, sample_weight, count, trials)
    return value_of(
        PartialAuc(max_fpr=max_fpr, min_tpr=min_tpr, standardize=standardize), call, arrays
    )


def _call(positive: object, pos_label: object, direction: Direction, missing: Missing) -> Call:
    positive = _either(positive=positive, pos_label=pos_label)
    return Call("label", "score", positive, direction, missing=missing)


def _arrays(
    label: object,
    score: object,
    weight: object,
    sample_weight: object,
    count: object,
    trials: object,
) -> dict[str, object]:
    weight = _either(weight=weight, sample_weight=sample_weight)
    return {"label": label, "score": score, "weight": weight, "count": count, "trials": trials}


def _either(**options: Any) -> Any:
    return options.get(only_one(**options) or "")
