"""The metrics at a threshold. Each is one formula of the four cells, so they share a file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._metrics.metric import Basis, Metric, Slopes, SumMetric
from polars_roc._metrics.restated import restated
from polars_roc._reduce.sums.flags import Flags
from polars_roc._reduce.sums.sums import Cells, Sums, over_cells
from polars_roc._reduce.sums.views import Summand
from polars_roc._util.arrays import Array, ratio, share
from polars_roc.errors import InputError

Formula: TypeAlias = Callable[[Array, Array, Array, Array], Array]

# The five-point rule for a derivative: each multiple of the step, and its coefficient. With a step
# of this share of the cell, its own error and that of rounding are both near 1e-12.
_STENCIL = {1: 8 / 12, 2: -1 / 12}
_STEP = 1e-3


@dataclass(frozen=True, kw_only=True)
class ThresholdMetric(SumMetric):
    """A `formula(tp, fp, fn, tn)` that gives the same for any multiple of the cells.

    `depends_on_prevalence` is false for one that takes each class on its own.
    """

    formula: Formula
    depends_on_prevalence: bool = True
    is_smooth: bool = False

    takes = ("threshold",)

    def of_cells(self, cells: Cells) -> Array:
        value = self._unclipped(cells)
        return np.where(np.isfinite(value), value.clip(*self.limits), np.nan)

    def check(self, inputs: Inputs) -> None:
        assert inputs.thresholds is not None
        if inputs.thresholds.count != 1:
            raise InputError(f"`{self.name}` takes one `threshold`. `confusion` takes a list.")

    def summand(self, score: Column, inputs: Inputs) -> Summand:
        assert inputs.thresholds is not None
        return Flags(score, inputs.thresholds)

    def estimate(self, sums: Sums) -> Array:
        return self.of_cells(Cells.of(sums.amount))

    def influence(self, sums: Sums) -> Slopes:
        """Return the derivative in each cell that has rows, by differences: the delta method."""
        shares = ratio(sums.amount, over_cells(sums.amount)[:, None, None])
        # All four cells are varied at once, along a new first axis.
        steps = _STEP * shares * np.eye(4).reshape(4, 1, 2, 2)
        rises = np.zeros(4 * len(shares))
        for multiple, coefficient in _STENCIL.items():
            above, below = (
                self._unclipped(Cells.of((shares + sign * multiple * steps).reshape(-1, 2, 2)))
                for sign in (1, -1)
            )
            with np.errstate(invalid="ignore"):
                rises += coefficient * (above - below)
        slopes = share(rises.reshape(4, -1).T.reshape(shares.shape), _STEP * shares)
        return Slopes(np.where(np.isnan(self.estimate(sums))[:, None, None], np.nan, slopes))

    def at_prevalence(self, prevalence: float) -> Metric:
        return restated(self, prevalence) if self.depends_on_prevalence else self

    def _unclipped(self, cells: Cells) -> Array:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return self.formula(cells.tp, cells.fp, cells.fn, cells.tn)


def _mcc(tp: Array, fp: Array, fn: Array, tn: Array) -> Array:
    """From rates alone, since a product of four amounts could overflow."""
    informedness = tp / (tp + fn) - fp / (fp + tn)
    return informedness * np.sqrt(((tp + fn) / (tp + fp)) * ((fp + tn) / (tn + fn)))


TPR = ThresholdMetric(
    name="tpr",
    title="TPR",
    formula=lambda tp, fp, fn, tn: tp / (tp + fn),
    basis=(Basis.POSITIVES,),
    depends_on_prevalence=False,
)
FPR = ThresholdMetric(
    name="fpr",
    title="FPR",
    formula=lambda tp, fp, fn, tn: fp / (fp + tn),
    better="lower",
    basis=(Basis.NEGATIVES,),
    depends_on_prevalence=False,
)
SPECIFICITY = ThresholdMetric(
    name="specificity",
    title="specificity",
    formula=lambda tp, fp, fn, tn: tn / (fp + tn),
    basis=(Basis.NEGATIVES,),
    depends_on_prevalence=False,
)
PRECISION = ThresholdMetric(
    name="precision",
    title="precision",
    formula=lambda tp, fp, fn, tn: tp / (tp + fp),
    basis=(Basis.FLAGGED,),
)
NPV = ThresholdMetric(
    name="npv", title="NPV", formula=lambda tp, fp, fn, tn: tn / (tn + fn), basis=(Basis.UNFLAGGED,)
)
F1 = ThresholdMetric(
    name="f1",
    title="F1",
    formula=lambda tp, fp, fn, tn: 2 * tp / ((tp + fn) + (tp + fp)),
    basis=(Basis.POSITIVES,),
)
ACCURACY = ThresholdMetric(
    name="accuracy",
    title="accuracy",
    formula=lambda tp, fp, fn, tn: (tp + tn) / ((tp + fp) + (tn + fn)),
    basis=(Basis.ALL,),
)
BALANCED_ACCURACY = ThresholdMetric(
    name="balanced_accuracy",
    title="balanced accuracy",
    formula=lambda tp, fp, fn, tn: (tp / (tp + fn) + tn / (fp + tn)) / 2,
    chance=0.5,
    depends_on_prevalence=False,
)
MCC = ThresholdMetric(name="mcc", title="MCC", formula=_mcc, limits=(-1.0, 1.0), chance=0.0)
FLAG_RATE = ThresholdMetric(
    name="flag_rate",
    title="flag rate",
    formula=lambda tp, fp, fn, tn: (tp + fp) / ((tp + fp) + (tn + fn)),
    better=None,
    basis=(Basis.ALL,),
)
LIFT = ThresholdMetric(
    name="lift",
    title="lift",
    formula=lambda tp, fp, fn, tn: (tp / (tp + fp)) / ((tp + fn) / ((tp + fp) + (tn + fn))),
    limits=(0.0, np.inf),
    chance=1.0,
    basis=(Basis.POSITIVES, Basis.FLAGGED),
)
LR_POS = ThresholdMetric(
    name="lr_pos",
    title="positive likelihood ratio",
    formula=lambda tp, fp, fn, tn: (tp / (tp + fn)) / (fp / (fp + tn)),
    limits=(0.0, np.inf),
    chance=1.0,
    depends_on_prevalence=False,
)
LR_NEG = ThresholdMetric(
    name="lr_neg",
    title="negative likelihood ratio",
    formula=lambda tp, fp, fn, tn: (fn / (tp + fn)) / (tn / (fp + tn)),
    better="lower",
    limits=(0.0, np.inf),
    chance=1.0,
    depends_on_prevalence=False,
)
