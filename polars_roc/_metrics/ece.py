"""The expected calibration error: the bias within ten equal-width bins, without its sign."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polars_roc._inputs.batch import Batch
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.scores import read_probabilities
from polars_roc._metrics.bias import Bias
from polars_roc._reduce.sums.sums import Sums, over_cells
from polars_roc._reduce.sums.views import Summand, Terms
from polars_roc._util.arrays import Array, ratio

_BINS = 10


class Ece(Bias):
    """Noise alone makes it positive, by more than its spread, so an interval would mislead."""

    name, title, better = "ece", "calibration error", "lower"
    limits, ideal = (0.0, 1.0), None
    is_mean = has_variance = False

    def summand(self, score: Column, inputs: Inputs) -> Summand:
        return _BinnedErrors(self, score)

    def estimate(self, sums: Sums) -> Array:
        assert sums.total is not None
        return ratio(np.abs(sums.total.sum(axis=2)).sum(axis=1), over_cells(sums.amount))


@dataclass(frozen=True)
class _BinnedErrors(Summand):
    metric: Ece
    score: Column

    n_bins = _BINS

    def terms(self, batch: Batch) -> Callable[[slice], Terms]:
        scores, positive = batch[self.score], batch.rows.class_array()

        def of_rows(rows: slice) -> Terms:
            probability = read_probabilities(scores[rows], self.score)
            bins = np.minimum((probability * _BINS).astype(np.int8), _BINS - 1)
            return Terms(bins, self.metric.term(probability, positive[rows]))

        return of_rows
