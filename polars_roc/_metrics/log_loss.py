"""Log loss: the mean negative logarithm of the probability given to the true class."""

import numpy as np

from polars_roc._metrics.mean import MeanMetric
from polars_roc._util.arrays import Array


class LogLoss(MeanMetric):
    name, title, better = "log_loss", "log loss", "lower"
    limits = 0.0, np.inf

    def term(self, probability: Array, positive: Array) -> Array:
        given = np.subtract(probability, ~positive, dtype=np.float64)
        # As in scikit-learn, certainty is one step of the score's dtype short of 0 and 1.
        step = float(np.finfo(probability.dtype).eps)
        np.abs(given, out=given).clip(step, 1 - step, out=given)
        return np.negative(np.log(given, out=given), out=given)
