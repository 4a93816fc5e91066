"""The `.roc` namespace of expressions."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from polars_roc._inference.inference import Inference
from polars_roc._inputs.options import check_optional_interval
from polars_roc._inputs.thresholds import check_given, check_single
from polars_roc._methods.compare import Compare, split_baseline
from polars_roc._methods.confusion import Confusion
from polars_roc._methods.curve import Curve
from polars_roc._methods.evaluate import Evaluate
from polars_roc._methods.summary import Summary
from polars_roc._methods.threshold import Threshold
from polars_roc._methods.value import Value
from polars_roc._metrics.auc import Auc
from polars_roc._metrics.average_precision import AveragePrecision
from polars_roc._metrics.catalog import MetricSet
from polars_roc._metrics.means import BRIER, LOG_LOSS
from polars_roc._metrics.partial_auc import PartialAuc
from polars_roc._metrics.threshold_rule import Rule
from polars_roc._query.call import Call
from polars_roc._query.expression import aggregate
from polars_roc.errors import InputError
from polars_roc.options import (
    IntervalMethod,
    IntoColumn,
    IntoDirection,
    IntoGaps,
    IntoMetrics,
    Missing,
    RuleName,
    ThresholdValue,
)


@dataclass(frozen=True, eq=False)
class ExprNamespace:
    """Aggregations of a score column, for any Polars context. Results take the score's name.

    An error that depends on a dtype surfaces when the query is planned; one that depends on
    values, when it runs.
    """

    _score: pl.Expr

    def auc(
        self,
        label: IntoColumn,
        *,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
    ) -> pl.Expr:
        """The area under the ROC curve.

        Parameters
        ----------
        label
            Each row's true class.
        positive, direction, weight, count, trials, missing
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        Expr
            Float64, null where it is undefined.

        Examples
        --------
        >>> frame = pl.DataFrame({"g": list("aabb"), "y": [0, 1, 0, 1], "s": [1, 2, 2, 1]})
        >>> frame.group_by("g").agg(pl.col("s").roc.auc("y")).sort("g")
        shape: (2, 2)
        ┌─────┬─────┐
        │ g   ┆ s   │
        │ --- ┆ --- │
        │ str ┆ f64 │
        ╞═════╪═════╡
        │ a   ┆ 1.0 │
        │ b   ┆ 0.0 │
        └─────┴─────┘
        """
        call = Call(label, self._score, positive, direction, weight, count, trials, missing)
        return aggregate(Value(Auc()), call)

    def partial_auc(
        self,
        label: IntoColumn,
        *,
        max_fpr: float | None = None,
        min_tpr: float | None = None,
        standardize: bool = True,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
    ) -> pl.Expr:
        """The area under part of the ROC curve.

        Parameters
        ----------
        label
            Each row's true class.
        max_fpr, min_tpr, standardize
            As on `FrameMethods.partial_auc`.
        positive, direction, weight, count, trials, missing
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        Expr
            Float64, null where it is undefined.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1]})
        >>> frame.select(pl.col("s").roc.partial_auc("y", max_fpr=0.5, standardize=False)).item()
        0.25
        """
        call = Call(label, self._score, positive, direction, weight, count, trials, missing)
        return aggregate(
            Value(PartialAuc(max_fpr=max_fpr, min_tpr=min_tpr, standardize=standardize)), call
        )

    def average_precision(
        self,
        label: IntoColumn,
        *,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
    ) -> pl.Expr:
        """Precision averaged over the positives.

        Parameters
        ----------
        label
            Each row's true class.
        positive, direction, weight, count, trials, missing
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        Expr
            Float64, null where it is undefined.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 0, 1], "s": [4, 3, 2, 1]})
        >>> frame.select(pl.col("s").roc.average_precision("y")).item()
        0.75
        """
        call = Call(label, self._score, positive, direction, weight, count, trials, missing)
        return aggregate(Value(AveragePrecision()), call)

    def brier(
        self,
        label: IntoColumn,
        *,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
    ) -> pl.Expr:
        """The mean squared error of probabilities.

        Parameters
        ----------
        label
            Each row's true class.
        positive, direction, weight, count, trials, missing
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        Expr
            Float64, null where it is undefined.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "p": [1.0, 0.5, 0.5, 0.0]})
        >>> frame.select(pl.col("p").roc.brier("y")).item()
        0.125
        """
        call = Call(label, self._score, positive, direction, weight, count, trials, missing)
        return aggregate(Value(BRIER), call)

    def log_loss(
        self,
        label: IntoColumn,
        *,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
    ) -> pl.Expr:
        """The mean negative logarithm of the probability given to the true class.

        Parameters
        ----------
        label
            Each row's true class.
        positive, direction, weight, count, trials, missing
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        Expr
            Float64, null where it is undefined.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0], "p": [0.5, 0.5]})
        >>> frame.select(pl.col("p").roc.log_loss("y")).item()
        0.6931471805599453
        """
        call = Call(label, self._score, positive, direction, weight, count, trials, missing)
        return aggregate(Value(LOG_LOSS), call)

    def curve(
        self,
        label: IntoColumn,
        *,
        max_points: int | None = None,
        drop_intermediate: bool = False,
        hull: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
    ) -> pl.Expr:
        """The points of the ROC curve.

        Parameters
        ----------
        label
            Each row's true class.
        max_points, drop_intermediate, hull
            As on `FrameMethods.curve`.
        positive, direction, weight, count, trials, missing
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        Expr
            As from `value_counts`: struct rows in `select`, and a list of them in `agg`.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 1], "s": [1, 2, 3]})
        >>> frame.select(pl.col("s").roc.curve("y")).unnest("s")["tpr"].to_list()
        [0.0, 0.5, 1.0, 1.0]
        """
        call = Call(label, self._score, positive, direction, weight, count, trials, missing)
        return aggregate(Curve(max_points, drop_intermediate, hull), call)

    def summary(
        self,
        label: IntoColumn,
        *,
        method: IntervalMethod = "robust",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
    ) -> pl.Expr:
        """AUC with its interval, Gini, KS and average precision.

        Parameters
        ----------
        label
            Each row's true class.
        method, level, cluster
            As on `FrameMethods.summary`.
        positive, direction, weight, count, trials, missing
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        Expr
            A struct of the frame method's columns.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1]})
        >>> frame.select(pl.col("s").roc.summary("y")).unnest("s")["auc", "gini", "ks"].rows()
        [(0.75, 0.5, 0.5)]
        """
        call = Call(
            label, self._score, positive, direction, weight, count, trials, missing, cluster
        )
        return aggregate(Summary(Inference(method, level)), call)

    def evaluate(
        self,
        label: IntoColumn,
        *,
        metric: IntoMetrics = "auc",
        threshold: ThresholdValue | Mapping[str, ThresholdValue] | None = None,
        max_fpr: float | None = None,
        max_flag_rate: float | None = None,
        max_flagged: float | None = None,
        min_tpr: float | None = None,
        prevalence: float | None = None,
        method: IntervalMethod = "robust",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
    ) -> pl.Expr:
        """Any metrics with their intervals, from one read and at most one ranking a model.

        Parameters
        ----------
        label
            Each row's true class.
        metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr, method, prevalence, level,
        cluster
            As on `FrameMethods.evaluate`. For `group`, which needs keys, use that.
        positive, direction, weight, count, trials, missing
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        Expr
            A struct of the frame method's columns.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1]})
        >>> recall = pl.col("s").roc.evaluate("y", metric="tpr", threshold=3)
        >>> frame.select(recall).item()["estimate"]
        0.5
        """
        check_single(threshold)
        metrics = MetricSet.of(metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr)
        metrics = metrics.at_prevalence(prevalence)
        call = Call(
            label, self._score, positive, direction, weight, count, trials, missing, cluster
        )
        call = call.measuring(metrics, threshold)
        return aggregate(Evaluate(metrics, Inference(method, level)), call)

    def confusion(
        self,
        label: IntoColumn,
        *,
        threshold: ThresholdValue | Mapping[str, ThresholdValue],
        level: float | None = None,
        cluster: IntoColumn | None = None,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
    ) -> pl.Expr:
        """The confusion matrix of `score >= threshold`, and its rates.

        Parameters
        ----------
        label
            Each row's true class.
        threshold, level, cluster
            As on `FrameMethods.confusion`. There is one threshold for all groups.
        positive, direction, weight, count, trials, missing
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        Expr
            A struct of the frame method's columns.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1]})
        >>> frame.select(pl.col("s").roc.confusion("y", threshold=2)).unnest("s")["tp", "fp"].rows()
        [(2, 1)]
        """
        check_given(threshold)
        check_single(threshold)
        check_optional_interval(level, cluster)
        call = Call(
            label, self._score, positive, direction, weight, count, trials, missing, cluster
        )
        call = call.measuring([], threshold)
        return aggregate(Confusion(level), call)

    def threshold(
        self,
        label: IntoColumn,
        *,
        rule: RuleName | None = None,
        max_fpr: float | None = None,
        min_specificity: float | None = None,
        min_tpr: float | None = None,
        min_precision: float | None = None,
        max_flag_rate: float | None = None,
        max_flagged: float | None = None,
        cost_fp: float | IntoColumn | None = None,
        cost_fn: float | IntoColumn | None = None,
        confidence: float | None = None,
        level: float | None = None,
        cluster: IntoColumn | None = None,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
    ) -> pl.Expr:
        """The best real point of the curve by one criterion.

        Parameters
        ----------
        label
            Each row's true class.
        rule, max_fpr, min_specificity, min_tpr, min_precision, max_flag_rate, max_flagged, cost_fp,
        cost_fn, confidence, level, cluster
            As on `FrameMethods.threshold`.
        positive, direction, weight, count, trials, missing
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        Expr
            A struct of the frame method's columns.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1]})
        >>> frame.select(pl.col("s").roc.threshold("y", max_fpr=0.5)).item()["threshold"]
        2
        """
        check_optional_interval(level, cluster, confidence)
        best = Rule(
            rule=rule,
            max_fpr=max_fpr,
            min_specificity=min_specificity,
            min_tpr=min_tpr,
            min_precision=min_precision,
            max_flag_rate=max_flag_rate,
            max_flagged=max_flagged,
            cost_fp=cost_fp,
            cost_fn=cost_fn,
            confidence=confidence,
        )
        call = Call(
            label, self._score, positive, direction, weight, count, trials, missing, cluster
        )
        call = call.with_costs(*best.cost_columns)
        return aggregate(Threshold(best, level), call)

    def compare(
        self,
        label: IntoColumn,
        *,
        baseline: IntoColumn | float,
        metric: IntoMetrics = "auc",
        threshold: ThresholdValue | Mapping[str, ThresholdValue] | None = None,
        max_fpr: float | None = None,
        max_flag_rate: float | None = None,
        max_flagged: float | None = None,
        min_tpr: float | None = None,
        margin: IntoGaps | None = None,
        method: IntervalMethod = "robust",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
    ) -> pl.Expr:
        """Test each score against a baseline, on the same rows.

        Parameters
        ----------
        label
            Each row's true class.
        baseline, metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr, margin, method,
        level, cluster
            As on `FrameMethods.compare`. For `group`, which needs keys, use that.
        positive, direction, weight, count, trials, missing
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        Expr
            A struct of the frame method's columns up to `p_value`, and a gate's. A list of metrics
            gives one for each, as `curve` does for its points.

        Examples
        --------
        >>> i = pl.int_range(200)
        >>> frame = pl.select(y=i % 2, old=i % 7 + i % 2, new=i % 7 + 3 * (i % 2))
        >>> test = frame.select(pl.col("new").roc.compare("y", baseline="old")).item()
        >>> round(test["diff"], 3), test["p_value"] < 0.05
        (0.204, True)
        """
        check_single(threshold)
        metrics = MetricSet.of(metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr)
        if baseline is None:
            raise InputError("`baseline` is None. Name a score column, or give a known value.")
        other, known = split_baseline(baseline)
        compare = Compare(metrics, Inference(method, level), known, margin, with_verdicts=False)
        call = Call(
            label, self._score, positive, direction, weight, count, trials, missing, cluster
        )
        call = call.measuring(metrics, threshold, other)
        return aggregate(compare, call)
