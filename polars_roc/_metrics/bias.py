"""Calibration in the large: the mean probability less the share of positives."""

from typing import ClassVar

import numpy as np

from polars_roc._metrics.mean import MeanMetric
from polars_roc._metrics.metric import Better
from polars_roc._util.arrays import Array


class Bias(MeanMetric):
    name, title = "bias", "bias"
    better: ClassVar[Better] = None
    ideal: ClassVar[float | None] = 0.0
    limits = -1.0, 1.0
    subtracts_rate = True

    def term(self, probability: Array, positive: Array) -> Array:
        return np.subtract(probability, positive, dtype=np.float64)
