"""The highest TPR within a cap on the FPR, with the threshold chosen anew for each curve."""

from dataclasses import dataclass

import numpy as np

from polars_roc._inputs.options import check_number
from polars_roc._metrics.metric import RankMetric
from polars_roc._reduce.ranking.steps import Steps, Totals
from polars_roc._util.arrays import Array, ratio
from polars_roc._util.noise import at_most


@dataclass(frozen=True, kw_only=True)
class TprAtFpr(RankMetric[Array]):
    name: str = "tpr"
    title: str = "TPR at an FPR"
    has_variance: bool = False
    max_fpr: float

    def __post_init__(self) -> None:
        check_number("max_fpr", self.max_fpr, 0, 1)

    def reduce(self, steps: Steps) -> Array:
        is_within = at_most(
            steps.of_negatives(steps.fp), self.max_fpr, is_weighted=steps.is_weighted
        )
        return steps.sum(steps.pos * is_within)

    def estimate(self, sums: Array, totals: Totals) -> Array:
        return totals.if_both_classes(np.minimum(ratio(sums, totals.pos), 1))
