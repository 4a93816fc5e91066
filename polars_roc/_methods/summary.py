"""The AUC with its interval, and the other one-number summaries of a curve."""

from dataclasses import dataclass

import numpy as np

from polars_roc._inference.inference import Inference
from polars_roc._inference.rank_estimate import rank_estimates
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._methods.method import PerSegment, Views
from polars_roc._methods.result_rows import Values, row_counts
from polars_roc._methods.results import SUMMARY
from polars_roc._metrics.auc import Auc
from polars_roc._metrics.average_precision import AveragePrecision
from polars_roc._reduce.ranking.steps import Steps
from polars_roc._reduce.ranking.views import ByScore
from polars_roc._util.arrays import Array
from polars_roc.engines.grouping import Grouping


@dataclass(frozen=True)
class Summary(PerSegment):
    inference: Inference

    result = SUMMARY

    def views(self, inputs: Inputs) -> Views:
        return (ByScore(score, inputs.cluster) for score in inputs.scores)

    def values(self, grouping: Grouping, score: Column) -> Values:
        ranking = grouping.ranking(ByScore(score, grouping.inputs.cluster))
        metrics = Auc(), AveragePrecision()
        measures = [_largest_gap, metrics[0].influence_sums]
        auc, precision = rank_estimates(ranking, metrics, of_rises=measures)
        auc.rerank = grouping.dataset.rerank if grouping.inputs.cluster else None
        low, high = self.inference.interval(auc)
        gap = auc.value if auc.partials.is_empty else auc.partials.max(_largest_gap)
        return {
            "auc": auc.value,
            "auc_se": np.sqrt(auc.variance),
            "auc_low": low,
            "auc_high": high,
            "gini": 2 * auc.value - 1,
            "ks": auc.totals.if_both_classes(gap),
            "average_precision": precision.value,
            **row_counts(auc.totals, grouping, score),
        }


def _largest_gap(steps: Steps) -> Array:
    """Return the largest gap. TPR leads most at the top of a rise, and FPR at the foot of one."""
    top = steps.of_positives(steps.tp) - steps.of_negatives(steps.fp)
    foot = steps.of_negatives(steps.fp - steps.neg) - steps.of_positives(steps.tp - steps.pos)
    return steps.max(np.maximum(np.maximum(top, foot), 0))
