"""The four cells of a confusion matrix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from polars_roc._sums.sums import NEGATIVE, POSITIVE
from polars_roc._util.arrays import Array


class Cells(NamedTuple):
    """Float64 amounts, NaN where there is no answer."""

    tp: Array
    fp: Array
    tn: Array
    fn: Array

    @staticmethod
    def of(table: Array) -> Cells:
        """From a table of one threshold's `Flags`."""
        flagged, missed = table.astype(np.result_type(table, np.float64), copy=False).transpose(
            1, 2, 0
        )
        return Cells(flagged[POSITIVE], flagged[NEGATIVE], missed[NEGATIVE], missed[POSITIVE])

    @property
    def positives(self) -> Array:
        return self.tp + self.fn

    @property
    def negatives(self) -> Array:
        return self.fp + self.tn

    @property
    def flagged(self) -> Array:
        return self.tp + self.fp

    @property
    def unflagged(self) -> Array:
        return self.tn + self.fn

    @property
    def total(self) -> Array:
        return self.flagged + self.unflagged
