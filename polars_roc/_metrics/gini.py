"""The Gini coefficient, or accuracy ratio: the AUC on a scale from -1 to 1."""

from polars_roc._metrics.auc import Area, Auc
from polars_roc._metrics.metric import Whole
from polars_roc._ranking.steps import Steps, Totals
from polars_roc._util.arrays import Array


class Gini(Auc):
    name, title = "gini", "Gini"
    limits, chance = (-1.0, 1.0), 0.0

    def estimate(self, sums: Area, totals: Totals) -> Array:
        return 2 * super().estimate(sums, totals) - 1

    def influence(self, steps: Steps, whole: Whole[Array]) -> tuple[Array, Array]:
        halves = super().influence(steps, whole._replace(estimate=(whole.estimate + 1) / 2))
        return 2 * halves[0], 2 * halves[1]
