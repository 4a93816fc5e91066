"""The metrics that are the mean of a term of each row's probability and label."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from polars_roc._inputs.batch import Batch
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.scores import check_probability, read_probabilities
from polars_roc._metrics.metric import Basis, Metric, Slopes, SumMetric
from polars_roc._metrics.restated import restated
from polars_roc._reduce.sums.sums import POSITIVE, Sums, over_cells
from polars_roc._reduce.sums.views import Summand, Terms
from polars_roc._util.arrays import Array, ratio

_SURE = 0.99  # The probability of an unseen row that is sure of its class, rightly or wrongly.


@dataclass(frozen=True, kw_only=True)
class MeanMetric(SumMetric):
    """The mean of its summand's terms."""

    basis: tuple[Basis, ...] = (Basis.ALL,)

    def estimate(self, sums: Sums) -> Array:
        assert sums.total is not None
        return ratio(over_cells(sums.total), over_cells(sums.amount))

    def influence(self, sums: Sums) -> Slopes:
        return Slopes(np.broadcast_to(-self.estimate(sums)[:, None, None], sums.rows.shape))

    def at_prevalence(self, prevalence: float) -> Metric:
        return restated(self, prevalence)


@dataclass(frozen=True, kw_only=True)
class ProbabilityMetric(MeanMetric):
    """`term(probability, positive)` gives Float64. The probabilities keep their float dtype."""

    term: Callable[[Array, Array], Array]

    def check(self, inputs: Inputs) -> None:
        for score in inputs.all_scores:
            check_probability(score, self.name)

    def summand(self, score: Column, inputs: Inputs) -> Summand:
        return _ProbabilityTerms(self, score)

    def row_term(self, score: Column, inputs: Inputs) -> Summand | None:
        return self.summand(score, inputs)

    def extreme_terms(self, sums: Sums, side: int) -> Sequence[Array | float]:
        return self.term(np.array([1 - _SURE, _SURE]), np.full(2, side == POSITIVE)).tolist()


@dataclass(frozen=True)
class _ProbabilityTerms(Summand):
    metric: ProbabilityMetric
    score: Column

    def terms(self, batch: Batch) -> Callable[[slice], Terms]:
        scores, positive = batch[self.score], batch.rows.class_array()
        return lambda rows: Terms(
            term=self.metric.term(read_probabilities(scores[rows], self.score), positive[rows])
        )


def _error(probability: Array, positive: Array) -> Array:
    return np.subtract(probability, positive, dtype=np.float64)


def _squared_error(probability: Array, positive: Array) -> Array:
    error = _error(probability, positive)
    return np.square(error, out=error)


def _negative_log_likelihood(probability: Array, positive: Array) -> Array:
    of_truth = _error(probability, ~positive)
    # As in scikit-learn, certainty is one step of the score's dtype short of 0 and 1.
    step = float(np.finfo(probability.dtype).eps)
    np.abs(of_truth, out=of_truth).clip(step, 1 - step, out=of_truth)
    return np.negative(np.log(of_truth, out=of_truth), out=of_truth)


BRIER = ProbabilityMetric(name="brier", title="Brier score", term=_squared_error, better="lower")
LOG_LOSS = ProbabilityMetric(
    name="log_loss",
    title="log loss",
    term=_negative_log_likelihood,
    better="lower",
    limits=(0.0, np.inf),
)
# Calibration in the large: the mean probability less the share of positives.
BIAS = ProbabilityMetric(
    name="bias",
    title="bias",
    term=_error,
    better=None,
    ideal=0.0,
    limits=(-1.0, 1.0),
    subtracts_rate=True,
)
