"""Metrics that are the mean of a term of each row's probability and label."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polars_roc._inputs.batch import Batch
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.scores import check_probability, read_probabilities
from polars_roc._metrics.metric import Basis, Metric, Slopes, SumMetric
from polars_roc._metrics.restated import Restated
from polars_roc._reduce.sums.sums import Sums, over_cells
from polars_roc._reduce.sums.views import Summand, Terms
from polars_roc._util.arrays import Array, ratio

_SURE = 0.99


@dataclass(frozen=True)
class MeanMetric(SumMetric):
    is_mean = True
    basis = (Basis.ALL,)

    @abstractmethod
    def term(self, probability: Array, positive: Array) -> Array:
        """Each row's term, as Float64. The probabilities keep their own float dtype."""

    def check(self, inputs: Inputs) -> None:
        for score in inputs.all_scores:
            check_probability(score, self.name)

    def summand(self, score: Column, inputs: Inputs) -> Summand:
        return _RowTerms(self, score)

    def estimate(self, sums: Sums) -> Array:
        assert sums.total is not None
        return ratio(over_cells(sums.total), over_cells(sums.amount))

    def influence(self, sums: Sums) -> Slopes:
        return Slopes(np.broadcast_to(-self.estimate(sums)[:, None, None], sums.rows.shape))

    @property
    def extreme_terms(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """Those of a sure guess, right and wrong."""
        sure = np.array([1 - _SURE, _SURE])
        negative, positive = (tuple(self.term(sure, np.full(2, y)).tolist()) for y in (False, True))
        return negative, positive

    def at_prevalence(self, prevalence: float) -> Metric:
        return Restated(self, prevalence)


@dataclass(frozen=True)
class _RowTerms(Summand):
    metric: MeanMetric
    score: Column

    def terms(self, batch: Batch) -> Callable[[slice], Terms]:
        scores, positive = batch[self.score], batch.rows.class_array()
        return lambda rows: Terms(
            term=self.metric.term(read_probabilities(scores[rows], self.score), positive[rows])
        )
