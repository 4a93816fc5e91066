"""The area under the curve: the share of (positive, negative) pairs in the right order."""

from dataclasses import dataclass

import numpy as np

from polars_roc._inputs.rows import Inputs
from polars_roc._metrics.method import CLASS_SIZES, Schema, Scope, SegmentMethod, Values, floats
from polars_roc._metrics.partials import Partial, Partials, class_sizes, gather, integer_dot
from polars_roc._ranking.block import Steps
from polars_roc._ranking.ranking import Ranking
from polars_roc._util.arrays import Array, ratio


@dataclass(frozen=True)
class Auc(SegmentMethod):
    def schema(self, inputs: Inputs) -> Schema:
        return floats("auc") | CLASS_SIZES

    def measure(self, ranking: Ranking, scope: Scope) -> Values:
        partials = gather(ranking, area)
        return {"auc": auc(partials), **class_sizes(partials)}


def area(steps: Steps) -> Partial:
    """The trapezoids under the steps."""
    if steps.pos.dtype.kind == "f":
        heights = steps.of_positives(steps.tp - steps.pos / 2)
        return {"area": steps.sum(steps.neg * heights), "width": steps.sum(steps.neg)}

    # Twice the area is an integer.
    heights = steps.tp + steps.tp
    heights -= steps.pos
    largest = 2.0 * steps.total_pos.max() * steps.total_neg.max()
    return integer_dot("doubled", steps, steps.neg, heights, largest)


def auc(partials: Partials) -> Array:
    """The AUC of each segment, from the partial results of `area`."""
    total_pos = partials.max("total_pos")
    if "area" in partials:
        return np.where(total_pos > 0, ratio(partials.sum("area"), partials.sum("width")), np.nan)
    pairs = 2.0 * total_pos * partials.max("total_neg")
    return np.minimum(ratio(partials.integer_sum("doubled"), pairs), 1)
