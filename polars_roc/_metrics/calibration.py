"""The metrics of a validation: the calibration line, observed over expected, and Brier skill."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.scores import check_probability
from polars_roc._metrics.logistic_fit import Line, fit_line
from polars_roc._metrics.means import BRIER, ProbabilityMetric
from polars_roc._metrics.metric import FirstPass, Metric, RankMetric, Slopes
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.steps import Steps, Totals
from polars_roc._reduce.sums.sums import POSITIVE, Sums, over_cells
from polars_roc._util.arrays import Array, ratio, share
from polars_roc.errors import InputError

_LABELS = np.arange(2)  # Along a table's classes.


@dataclass(frozen=True, kw_only=True)
class _LineMetric(RankMetric[Array]):
    """A coefficient of the logistic regression of the label on the score's logit (Cox 1958).

    Once it is `fitted` to a ranking it holds the `line`, and still equals its declaration.
    """

    is_slope: bool
    line: tuple[Line, Column] | None = field(default=None, compare=False, repr=False)

    better: None = None
    limits: tuple[float, float] = (-np.inf, np.inf)
    is_fitted = True

    def check(self, inputs: Inputs) -> None:
        for score in inputs.all_scores:
            check_probability(score, self.name)

    def at_prevalence(self, prevalence: float) -> Metric:
        raise InputError(f"`{self.name}` cannot be restated for a `prevalence`. Pass a `weight`.")

    def fitted(self, ranking: Ranking, score: Column) -> _LineMetric:
        if (Line, self) not in ranking.cache:
            ranking.cache[Line, self] = fit_line(ranking, score, is_slope_fixed=not self.is_slope)
        return replace(self, line=(ranking.cache[Line, self], score))

    def reduce(self, steps: Steps) -> Array:
        return np.zeros(len(steps.segments))

    def estimate(self, sums: Array, totals: Totals) -> Array:
        assert self.line is not None
        centre, reach, level, tilt, _ = self.line[0]
        return tilt / reach if self.is_slope else np.where(np.isnan(tilt), np.nan, level - centre)

    def influence(self, steps: Steps, first: FirstPass) -> tuple[Array, Array]:
        """A row's residual, through the inverse of the information: the sandwich estimator."""
        assert self.line is not None
        assert isinstance(steps, Block)
        line, score = self.line
        z, fitted = line.predictions(steps, score)
        flat, cross, square = line.information[:, steps.segments]
        gain, leverage = ratio(1.0, flat), np.ones(1)
        if self.is_slope:
            gain = ratio(flat, (flat * square - cross**2) * line.reach[steps.segments])
            leverage = z - steps.broadcast(ratio(cross, flat))
        amounts = steps.totals.amounts
        pos, neg = (steps.broadcast(gain * part) for part in ratio(amounts, amounts.sum(axis=0)))
        return (1 - fitted) * leverage * pos, -fitted * leverage * neg


class _ObservedExpected(ProbabilityMetric):
    def estimate(self, sums: Sums) -> Array:
        rate, expected = _rate(sums), super().estimate(sums)
        return np.where(expected > 0, ratio(rate, expected), np.nan)

    def influence(self, sums: Sums) -> Slopes:
        value = self.estimate(sums)[:, None, None]
        expected = np.where(np.isnan(value), np.nan, super().estimate(sums)[:, None, None])
        return Slopes(np.broadcast_to(_LABELS / expected, sums.rows.shape), -value / expected)

    def extreme_terms(self, sums: Sums, side: int) -> Sequence[Array | float]:
        """Return the mean score: a row's label moves the ratio far more than its score does."""
        return [super().estimate(sums)[:, None, None]]


class _BrierSkill(ProbabilityMetric):
    def estimate(self, sums: Sums) -> Array:
        return 1 - super().estimate(sums) / _label_variance(sums)

    def influence(self, sums: Sums) -> Slopes:
        brier, rate, variance = (
            each[:, None, None]
            for each in (super().estimate(sums), _rate(sums), _label_variance(sums))
        )
        offset = brier / variance * (1 + (1 - 2 * rate) * (_LABELS - rate) / variance)
        return Slopes(np.broadcast_to(offset, sums.rows.shape), -1 / variance)

    def extreme_terms(self, sums: Sums, side: int) -> Sequence[Array | float]:
        """Return a typical row's term. One that is sure and wrong would swamp a rare class."""
        assert sums.total is not None
        return [share(sums.total, sums.amount)[:, :, side, None]]


def _rate(sums: Sums) -> Array:
    return ratio(sums.amount[:, :, POSITIVE].sum(axis=1), over_cells(sums.amount))


def _label_variance(sums: Sums) -> Array:
    """Return the Brier score of always predicting the share of positives; NaN for one class."""
    variance = _rate(sums) * (1 - _rate(sums))
    return np.where(variance > 0, variance, np.nan)


def _probability(probability: Array, _: Array) -> Array:
    return probability.astype(np.float64, copy=False)


SLOPE = _LineMetric(name="calibration_slope", title="calibration slope", is_slope=True, ideal=1.0)
INTERCEPT = _LineMetric(
    name="calibration_intercept", title="calibration intercept", is_slope=False, ideal=0.0
)
OBSERVED_EXPECTED = _ObservedExpected(
    name="observed_expected",
    title="observed over expected",
    term=_probability,
    better=None,
    ideal=1.0,
    limits=(0.0, np.inf),
)
BRIER_SKILL = _BrierSkill(
    name="brier_skill", title="Brier skill", term=BRIER.term, limits=(-np.inf, 1.0), chance=0.0
)
