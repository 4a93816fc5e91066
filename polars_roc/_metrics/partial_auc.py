"""The area over a range of false, or true, positive rates."""

from dataclasses import dataclass

import numpy as np

from polars_roc._inputs.options import check_flag, check_number, only_one
from polars_roc._metrics.metric import RankMetric
from polars_roc._ranking.block import Steps
from polars_roc._ranking.partials import Totals
from polars_roc._util.arrays import Array, ratio, share
from polars_roc.errors import InputError


@dataclass(frozen=True)
class PartialAuc(RankMetric[Array]):
    name, title = "partial_auc", "partial AUC"

    max_fpr: float | None = None
    min_tpr: float | None = None
    standardize: bool = True

    def __post_init__(self) -> None:
        check_flag("standardize", self.standardize)
        match only_one(max_fpr=self.max_fpr, min_tpr=self.min_tpr):
            case "max_fpr":
                check_number("max_fpr", self.max_fpr, 0, 1, ends="(]")
            case "min_tpr":
                check_number("min_tpr", self.min_tpr, 0, 1, ends="[)")
            case _:
                raise InputError("`partial_auc` needs a range. Pass `max_fpr` or `min_tpr`.")

    def reduce(self, steps: Steps) -> Array:
        """The part of each trapezoid that lies in the range.

        For `min_tpr` the curve is mirrored: the area is that under specificity, along the TPR.
        """
        if self.max_fpr is not None:
            inside = steps.spread(steps.total_neg * self.max_fpr) - (steps.fp - steps.neg)
            along, across, base = steps.neg, steps.pos, steps.tp - steps.pos
        else:
            inside = steps.tp - steps.spread(steps.total_pos * self.min_tpr)
            along, across, base = steps.pos, steps.neg, steps.spread(steps.total_neg) - steps.fp
        if inside.max() <= 0:
            return np.zeros(len(steps.segments))
        inside = np.clip(inside, 0, along)
        height = base + across * share(inside, along) / 2
        to_rate = steps.of_negatives if self.max_fpr is None else steps.of_positives
        return steps.sum(inside * to_rate(height))

    def estimate(self, sums: Array, totals: Totals) -> Array:
        total = totals.pos if self.max_fpr is None else totals.neg
        width = 1 - (self.min_tpr or 0) if self.max_fpr is None else self.max_fpr
        raw = totals.if_both_classes(np.minimum(ratio(sums, total), width))
        chance = width**2 / 2
        return (1 + (raw - chance) / (width - chance)) / 2 if self.standardize else raw
