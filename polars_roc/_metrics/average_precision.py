"""Precision averaged over the positives: the step-wise area under the precision-recall curve."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polars_roc._metrics.metric import RankMetric
from polars_roc._ranking.products import Products
from polars_roc._ranking.steps import Steps, Totals
from polars_roc._util.arrays import Array

_FIXED_POINT = 2.0**60  # As integers, precisions add up the same on every engine.


class Precisions(NamedTuple):
    """The sum of the positives' precisions, and with weights the sum of those."""

    total: Products
    recalled: Array | None


@dataclass(frozen=True)
class AveragePrecision(RankMetric[Precisions]):
    name, title = "average_precision", "average precision"
    is_area = False

    def reduce(self, steps: Steps) -> Precisions:
        flagged = steps.tp + steps.fp
        flagged += flagged == 0  # Only a resample can have points where nothing is flagged yet.
        precision = steps.tp / flagged
        if steps.is_weighted:
            return Precisions(Products.of(steps.dot, steps.pos, precision, 0), steps.sum(steps.pos))
        precision *= _FIXED_POINT
        return Precisions(
            Products.of(steps.dot, steps.pos, precision.astype(np.int64), np.inf), None
        )

    def estimate(self, sums: Precisions, totals: Totals) -> Array:
        whole = totals.pos * _FIXED_POINT if sums.recalled is None else sums.recalled
        return totals.if_both_classes(sums.total.over(whole))
