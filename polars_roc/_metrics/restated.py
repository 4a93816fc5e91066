"""A metric of sums at another share of positives: each class is reweighted as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._metrics.metric import CLASSES, Slopes, SumMetric
from polars_roc._reduce.sums.sums import Sums, over_cells
from polars_roc._reduce.sums.views import Summand
from polars_roc._util.arrays import Array, ratio


def restated(metric: SumMetric, prevalence: float) -> SumMetric:
    """Return the metric at this share of positives. It then rests on both classes apart."""
    declaration: dict[str, Any] = metric.declaration | {"basis": CLASSES, "subtracts_rate": False}
    return _Restated(metric=metric, prevalence=prevalence, **declaration)


@dataclass(frozen=True, kw_only=True)
class _Restated(SumMetric):
    metric: SumMetric
    prevalence: float

    def extreme_terms(self, sums: Sums, side: int) -> Sequence[Array | float]:
        return self.metric.extreme_terms(sums, side)

    def check(self, inputs: Inputs) -> None:
        self.metric.check(inputs)

    def summand(self, score: Column, inputs: Inputs) -> Summand:
        return self.metric.summand(score, inputs)

    def estimate(self, sums: Sums) -> Array:
        return self.metric.estimate(self._reweighted(sums))

    def influence(self, sums: Sums) -> Slopes:
        """With the classes' shares fixed, a row only counts by how it differs from its class."""
        offset, slope = self.metric.influence(self._reweighted(sums))
        of_class = sums.amount.sum(axis=1, keepdims=True)
        moved = sums.amount * offset + (0 if sums.total is None else sums.total * slope)
        centred = offset - ratio(moved.sum(axis=1, keepdims=True), of_class)
        gain = self._shares * ratio(over_cells(sums.amount)[:, None, None], of_class)
        return Slopes(centred * gain, slope * gain)

    @property
    def _shares(self) -> Array:
        return np.array([1 - self.prevalence, self.prevalence])

    def _reweighted(self, sums: Sums) -> Sums:
        """Return the sums with the classes in their new shares, NaN where one is absent."""
        of_class = sums.amount.sum(axis=1, keepdims=True)
        weight_sum = ratio(sums.amount, of_class) * self._shares
        total = None if sums.total is None else ratio(sums.total, of_class) * self._shares
        return Sums(sums.rows, weight_sum, total)
