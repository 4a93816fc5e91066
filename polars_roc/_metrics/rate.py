"""Metrics that are a formula of the four cells at a threshold."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._metrics.metric import Metric, Slopes, SumMetric
from polars_roc._metrics.restated import Restated
from polars_roc._reduce.sums.flags import Flags
from polars_roc._reduce.sums.sums import Cells, Sums, over_cells
from polars_roc._reduce.sums.views import Summand
from polars_roc._util.arrays import Array, ratio
from polars_roc.errors import InputError

_NUDGE = 1e-100


@dataclass(frozen=True)
class RateMetric(SumMetric):
    """`depends_on_prevalence` is false for one that takes each class on its own."""

    takes = ("threshold",)
    depends_on_prevalence = True

    @abstractmethod
    def formula(self, cells: Cells) -> Array:
        """In plain arithmetic, which is also given complex numbers."""

    def of_cells(self, cells: Cells) -> Array:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            value = self.formula(cells)
        return np.where(np.isfinite(value), value.clip(*self.limits), np.nan)

    def check(self, inputs: Inputs) -> None:
        assert inputs.thresholds is not None
        if inputs.thresholds.count != 1:
            raise InputError(f"`{self.name}` takes one `threshold`. `confusion` takes a list.")
        inputs.thresholds.dtype(inputs.all_scores)

    def summand(self, score: Column, inputs: Inputs) -> Summand:
        assert inputs.thresholds is not None
        return Flags(score, inputs.thresholds)

    def estimate(self, sums: Sums) -> Array:
        return self.of_cells(Cells.of(sums.amount))

    def influence(self, sums: Sums) -> Slopes:
        """The delta method. An imaginary nudge to a cell gives its derivative to the last digit."""
        shares = ratio(sums.amount, over_cells(sums.amount)[:, None, None])
        slopes = np.empty(shares.shape)
        for cell in np.ndindex(2, 2):
            nudged = shares.astype(np.complex128)
            nudged[:, *cell] += _NUDGE * 1j
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                slopes[:, *cell] = self.formula(Cells.of(nudged)).imag / _NUDGE
        return Slopes(np.where(np.isnan(self.estimate(sums))[:, None, None], np.nan, slopes))

    def at_prevalence(self, prevalence: float) -> Metric:
        return Restated(self, prevalence) if self.depends_on_prevalence else self
