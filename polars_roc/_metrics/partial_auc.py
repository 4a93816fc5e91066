"""The area over a range of false, or true, positive rates."""

from dataclasses import dataclass

import numpy as np

from polars_roc._inputs.options import check_flag, check_number, only_one
from polars_roc._metrics.metric import RankMetric
from polars_roc._ranking.steps import Steps, Totals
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
        """The part of the range that lies to the right of each rise, times the positives."""
        before = steps.of_negatives(steps.fp - steps.neg)
        across = steps.of_negatives(steps.neg)
        if self.max_fpr is not None:
            room = np.maximum(self.max_fpr - before, 0)
            inside = np.minimum(room, across)
            return steps.dot(steps.pos, room - inside + inside * share(inside, across) / 2)
        inside = np.clip(steps.tp - steps.spread(steps.totals.pos * self.min_tpr), 0, steps.pos)
        return steps.dot(inside, 1 - before - across * (1 - share(inside, steps.pos) / 2))

    def estimate(self, sums: Array, totals: Totals) -> Array:
        width = 1 - (self.min_tpr or 0) if self.max_fpr is None else self.max_fpr
        raw = totals.if_both_classes(np.minimum(ratio(sums, totals.pos), width))
        chance = width**2 / 2
        return (1 + (raw - chance) / (width - chance)) / 2 if self.standardize else raw
