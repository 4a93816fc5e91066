"""The AUC with its interval, and the other one-number summaries of a curve."""

from dataclasses import dataclass

import numpy as np

from polars_roc._inputs.rows import Inputs
from polars_roc._metrics import delong
from polars_roc._metrics.auc import area
from polars_roc._metrics.average_precision import average_precision, precision_sum
from polars_roc._metrics.inference import Inference
from polars_roc._metrics.method import CLASS_SIZES, Schema, Scope, SegmentMethod, Values, floats
from polars_roc._metrics.partials import Partial, class_sizes, gather, if_both_classes
from polars_roc._ranking.block import Steps
from polars_roc._ranking.ranking import Ranking


@dataclass(frozen=True)
class Summary(SegmentMethod):
    inference: Inference

    def schema(self, inputs: Inputs) -> Schema:
        names = "auc", "auc_se", "auc_low", "auc_high", "gini", "ks", "average_precision"
        return floats(*names) | CLASS_SIZES

    def measure(self, ranking: Ranking, scope: Scope) -> Values:
        partials = gather(ranking, area, precision_sum, _largest_gap)
        estimate = delong.estimate(ranking, scope, partials)
        low, high = self.inference.interval(estimate)
        return {
            "auc": estimate.auc,
            "auc_se": np.sqrt(estimate.variance),
            "auc_low": low,
            "auc_high": high,
            "gini": 2 * estimate.auc - 1,
            "ks": if_both_classes(partials, partials.max("gap")),
            "average_precision": average_precision(partials),
            **class_sizes(partials),
        }


def _largest_gap(steps: Steps) -> Partial:
    return {"gap": steps.max(np.abs(steps.of_positives(steps.tp) - steps.of_negatives(steps.fp)))}
