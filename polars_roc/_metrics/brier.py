"""The Brier score: the mean squared error of the probabilities."""

import numpy as np

from polars_roc._metrics.mean import MeanMetric
from polars_roc._util.arrays import Array


class Brier(MeanMetric):
    name, title, better = "brier", "Brier score", "lower"

    def term(self, probability: Array, positive: Array) -> Array:
        error = np.subtract(probability, positive, dtype=np.float64)
        return np.square(error, out=error)
