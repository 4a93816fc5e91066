"""The `.roc` namespace of expressions."""

from dataclasses import dataclass
from typing import Unpack

import polars as pl

from polars_roc._inputs.columns import IntoColumn
from polars_roc._inputs.thresholds import FixedThresholds, ThresholdValue
from polars_roc._metrics.auc import Auc
from polars_roc._metrics.average_precision import AveragePrecision
from polars_roc._metrics.compare import Compare, check_baseline
from polars_roc._metrics.confusion import Confusion
from polars_roc._metrics.curve import Curve
from polars_roc._metrics.inference import Inference, IntervalMethod
from polars_roc._metrics.partial_auc import PartialAuc
from polars_roc._metrics.rates import check_interval_options
from polars_roc._metrics.summary import Summary
from polars_roc._metrics.threshold import Rule, RuleName, Threshold
from polars_roc._options import ExprOptions
from polars_roc._query.expression import aggregate
from polars_roc.errors import InputError


@dataclass(frozen=True, eq=False)
class ExprNamespace:
    """Aggregations of a score column, for any Polars context. Results take the score's name.

    Every method takes `positive`, `weight`, `count` and `missing`. These, each method's own
    options and its result columns are described on `FrameNamespace`. An error that depends on
    a dtype surfaces when the query is planned; one that depends on values, when it runs.
    """

    _score: pl.Expr

    def auc(self, label: IntoColumn, **options: Unpack[ExprOptions]) -> pl.Expr:
        """The area under the ROC curve, as Float64.

        Examples
        --------
        >>> frame = pl.DataFrame({"g": list("aabb"), "y": [0, 1, 0, 1], "s": [1, 2, 2, 1]})
        >>> frame.group_by("g").agg(pl.col("s").roc.auc("y")).sort("g").rows()
        [('a', 1.0), ('b', 0.0)]
        """
        return aggregate(Auc(), self._score, label, options, field="auc")

    def partial_auc(
        self,
        label: IntoColumn,
        *,
        max_fpr: float | None = None,
        min_tpr: float | None = None,
        standardize: bool = True,
        **options: Unpack[ExprOptions],
    ) -> pl.Expr:
        """The area up to `max_fpr`, or from `min_tpr`, as Float64."""
        method = PartialAuc(max_fpr, min_tpr, standardize)
        return aggregate(method, self._score, label, options, field="partial_auc")

    def average_precision(self, label: IntoColumn, **options: Unpack[ExprOptions]) -> pl.Expr:
        """Precision averaged over the positives, as Float64."""
        return aggregate(AveragePrecision(), self._score, label, options, field="average_precision")

    def curve(
        self,
        label: IntoColumn,
        *,
        max_points: int | None = None,
        drop_intermediate: bool = False,
        **options: Unpack[ExprOptions],
    ) -> pl.Expr:
        """The curve's points. Like `value_counts`: struct rows in `select`, a list in `agg`.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 1], "s": [1, 2, 3]})
        >>> frame.select(pl.col("s").roc.curve("y")).unnest("s")["tpr"].to_list()
        [0.0, 0.5, 1.0, 1.0]
        """
        return aggregate(Curve(max_points, drop_intermediate), self._score, label, options)

    def summary(
        self,
        label: IntoColumn,
        *,
        method: IntervalMethod = "robust",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        **options: Unpack[ExprOptions],
    ) -> pl.Expr:
        """AUC with its interval, Gini, KS and average precision, as a struct."""
        summary = Summary(Inference(method, level))
        return aggregate(summary, self._score, label, options, cluster=cluster)

    def confusion(
        self,
        label: IntoColumn,
        *,
        threshold: ThresholdValue,
        level: float | None = None,
        cluster: IntoColumn | None = None,
        **options: Unpack[ExprOptions],
    ) -> pl.Expr:
        """The confusion matrix of `score >= threshold` and its rates, as a struct."""
        check_interval_options(level, cluster)
        if isinstance(threshold, pl.DataFrame | pl.LazyFrame | list | tuple):
            raise InputError("An expression takes one `threshold`. Use `frame.roc.confusion`.")
        method = Confusion(FixedThresholds.of([threshold]), level)
        return aggregate(method, self._score, label, options, cluster=cluster)

    def threshold(
        self,
        label: IntoColumn,
        *,
        rule: RuleName | None = None,
        max_fpr: float | None = None,
        min_tpr: float | None = None,
        min_precision: float | None = None,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        level: float | None = None,
        cluster: IntoColumn | None = None,
        **options: Unpack[ExprOptions],
    ) -> pl.Expr:
        """The best threshold by one criterion, with its confusion matrix, as a struct."""
        check_interval_options(level, cluster)
        method = Threshold(Rule(rule, max_fpr, min_tpr, min_precision, cost_fp, cost_fn), level)
        return aggregate(method, self._score, label, options, cluster=cluster)

    def compare(
        self,
        label: IntoColumn,
        *,
        baseline: IntoColumn,
        method: IntervalMethod = "robust",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        **options: Unpack[ExprOptions],
    ) -> pl.Expr:
        """The paired test of this score's AUC against that of `baseline`, as a struct."""
        check_baseline(baseline)
        compare = Compare(Inference(method, level), with_verdicts=False)
        return aggregate(compare, self._score, label, options, baseline=baseline, cluster=cluster)
