"""The columns of a confusion matrix, from its four cells."""

from typing import NamedTuple

import numpy as np
import polars as pl

from polars_roc._inputs.options import check_level
from polars_roc._inputs.rows import Inputs
from polars_roc._metrics.method import Schema, Values, floats
from polars_roc._util.arrays import Array, ratio
from polars_roc.errors import InputError

RATES_WITH_INTERVALS = ("tpr", "fpr", "precision")


class Cells(NamedTuple):
    """Float64 amounts, NaN where there is no answer."""

    tp: Array
    fp: Array
    tn: Array
    fn: Array


def check_interval_options(level: float | None, cluster: object) -> None:
    if level is not None:
        check_level(level)
    elif cluster is not None:
        raise InputError("`cluster` only affects intervals. Pass `level` too, such as 0.95.")


def schema(threshold: pl.DataType, inputs: Inputs, level: float | None) -> Schema:
    bounds = [f"{rate}_{side}" for rate in RATES_WITH_INTERVALS for side in ("low", "high")]
    return {
        "threshold": threshold,
        **dict.fromkeys(Cells._fields, inputs.amount_dtype),
        **floats("tpr", "fpr", "specificity", "precision", "npv", "f1", "accuracy", "mcc"),
        **floats("flag_rate", *(bounds if level else ())),
    }


def rates(cells: Cells) -> Values:
    tp, fp, tn, fn = cells
    total = (tp + fp) + (tn + fn)
    tpr, fpr, specificity = ratio(tp, tp + fn), ratio(fp, fp + tn), ratio(tn, fp + tn)
    precision, npv = ratio(tp, tp + fp), ratio(tn, tn + fn)
    # Matthews' coefficient from rates alone: a product of four amounts could overflow.
    errors = fpr * ratio(fn, tp + fn) * ratio(fp, tp + fp) * ratio(fn, tn + fn)
    return {
        **cells._asdict(),
        "tpr": tpr,
        "fpr": fpr,
        "specificity": specificity,
        "precision": precision,
        "npv": npv,
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "accuracy": ratio(tp + tn, total),
        "mcc": np.sqrt(tpr * specificity * precision * npv) - np.sqrt(errors),
        "flag_rate": ratio(tp + fp, total),
    }
