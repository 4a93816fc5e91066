"""The four cells of a confusion matrix, and the rates that follow from them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from polars_roc._sums.sums import NEGATIVE, POSITIVE
from polars_roc._util.arrays import Array, ratio


class Cells(NamedTuple):
    """Float64 amounts, NaN where there is no answer."""

    tp: Array
    fp: Array
    tn: Array
    fn: Array

    @staticmethod
    def of(table: Array) -> Cells:
        """By segment and threshold, from a table of `Flags`. Threshold `j` flags bins 0 to `j`."""
        table = table.astype(np.float64, copy=False)
        flagged, missed = table[:, :1], table[:, 1:]
        if table.shape[1] > 2:
            flagged, missed = table.cumsum(axis=1)[:, :-1], table[:, ::-1].cumsum(axis=1)[:, -2::-1]
        return Cells(
            flagged[..., POSITIVE],
            flagged[..., NEGATIVE],
            missed[..., NEGATIVE],
            missed[..., POSITIVE],
        )

    def rates(self) -> dict[str, Array]:
        """The columns of a confusion matrix."""
        tp, fp, tn, fn = self
        total = (tp + fp) + (tn + fn)
        tpr, fpr, specificity = ratio(tp, tp + fn), ratio(fp, fp + tn), ratio(tn, fp + tn)
        precision, npv = ratio(tp, tp + fp), ratio(tn, tn + fn)
        # Matthews' coefficient from rates alone: a product of four amounts could overflow.
        errors = fpr * ratio(fn, tp + fn) * ratio(fp, tp + fp) * ratio(fn, tn + fn)
        return {
            **self._asdict(),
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
