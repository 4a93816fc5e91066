"""Precision averaged over the positives: the step-wise area under the precision-recall curve."""

from dataclasses import dataclass

import numpy as np

from polars_roc._inputs.rows import Inputs
from polars_roc._metrics.method import CLASS_SIZES, Schema, Scope, SegmentMethod, Values, floats
from polars_roc._metrics.partials import (
    Partial,
    Partials,
    class_sizes,
    gather,
    if_both_classes,
    integer_dot,
)
from polars_roc._ranking.block import Steps
from polars_roc._ranking.ranking import Ranking
from polars_roc._util.arrays import Array, ratio

_FIXED_POINT = 2.0**60


@dataclass(frozen=True)
class AveragePrecision(SegmentMethod):
    def schema(self, inputs: Inputs) -> Schema:
        return floats("average_precision") | CLASS_SIZES

    def measure(self, ranking: Ranking, scope: Scope) -> Values:
        partials = gather(ranking, precision_sum)
        return {"average_precision": average_precision(partials), **class_sizes(partials)}


def precision_sum(steps: Steps) -> Partial:
    flagged = steps.tp + steps.fp
    flagged += flagged == 0  # Only a resample can have points where nothing is flagged yet.
    precision = steps.tp / flagged
    if steps.pos.dtype.kind == "f":
        return {"precision": steps.sum(precision * steps.pos), "recalled": steps.sum(steps.pos)}
    precision *= _FIXED_POINT  # As integers, they add up the same on every engine.
    return integer_dot("fixed", steps, steps.pos, precision.astype(np.int64), np.inf)


def average_precision(partials: Partials) -> Array:
    if "precision" in partials:
        mean = ratio(partials.sum("precision"), partials.sum("recalled"))
    else:
        mean = ratio(partials.integer_sum("fixed") / _FIXED_POINT, partials.max("total_pos"))
    return if_both_classes(partials, mean)
