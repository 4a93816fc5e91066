"""Precision averaged over the positives: the step-wise area under the precision-recall curve."""

from dataclasses import dataclass

from polars_roc._arrays import Array, ratio
from polars_roc._inputs.rows import Inputs
from polars_roc._metrics.method import CLASS_SIZES, Schema, Scope, SegmentMethod, Values, floats
from polars_roc._metrics.partials import Partial, Partials, class_sizes, gather, if_both_classes
from polars_roc._ranking.block import Steps
from polars_roc._ranking.ranking import Ranking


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
    precision *= steps.pos
    return {"precision": steps.sum(precision), "recalled": steps.sum(steps.pos)}


def average_precision(partials: Partials) -> Array:
    return if_both_classes(partials, ratio(partials.sum("precision"), partials.sum("recalled")))
