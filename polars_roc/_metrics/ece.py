"""The expected calibration error: the bias within ten equal-width bins, without its sign."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polars_roc._inputs.batch import Batch
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.scores import read_probabilities
from polars_roc._metrics.means import BIAS, ProbabilityMetric
from polars_roc._reduce.sums.sums import Sums, over_cells
from polars_roc._reduce.sums.views import Summand, Terms
from polars_roc._util.arrays import Array, ratio

_BINS = 10


class _Ece(ProbabilityMetric):
    def summand(self, score: Column, inputs: Inputs) -> Summand:
        return _BinnedErrors(score)

    def estimate(self, sums: Sums) -> Array:
        assert sums.total is not None
        return ratio(np.abs(sums.total.sum(axis=2)).sum(axis=1), over_cells(sums.amount))


@dataclass(frozen=True)
class _BinnedErrors(Summand):
    score: Column

    n_bins = _BINS

    def terms(self, batch: Batch) -> Callable[[slice], Terms]:
        scores, positive = batch[self.score], batch.rows.class_array()

        def of_rows(rows: slice) -> Terms:
            probability = read_probabilities(scores[rows], self.score)
            bins = np.minimum((probability * _BINS).astype(np.int8), _BINS - 1)
            return Terms(bins, BIAS.term(probability, positive[rows]))

        return of_rows


# Noise alone makes it positive, by more than it varies, so an interval would mislead.
ECE = _Ece(
    name="ece", title="calibration error", term=BIAS.term, better="lower", has_variance=False
)
