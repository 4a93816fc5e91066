"""The `.roc` methods that turn a DataFrame or LazyFrame into a result frame."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Generic, Literal, TypeVar, cast

import polars as pl

from polars_roc._inference.inference import Inference
from polars_roc._inputs.class_columns import ByClass, ClassColumns
from polars_roc._inputs.options import check_optional_interval
from polars_roc._inputs.thresholds import check_given
from polars_roc._methods.bins import Bins
from polars_roc._methods.bootstrap import Bootstrap, for_each_fpr
from polars_roc._methods.cohorts import Cohorts
from polars_roc._methods.compare import Compare, CompareWithBest, split_baseline
from polars_roc._methods.confusion import Confusion
from polars_roc._methods.curve import Curve
from polars_roc._methods.evaluate import Evaluate
from polars_roc._methods.mean_curve import MeanCurve
from polars_roc._methods.method import Method
from polars_roc._methods.multiclass import MulticlassAuc
from polars_roc._methods.stability import Stability
from polars_roc._methods.summary import Summary
from polars_roc._methods.tally import Tally
from polars_roc._methods.threshold import Threshold
from polars_roc._methods.trend import Trend
from polars_roc._methods.value import Gauc, Value
from polars_roc._methods.weak_spots.options import WeakSpots
from polars_roc._metrics.auc import Auc
from polars_roc._metrics.average_precision import AveragePrecision
from polars_roc._metrics.catalog import MetricSet
from polars_roc._metrics.means import BRIER, LOG_LOSS
from polars_roc._metrics.partial_auc import PartialAuc
from polars_roc._metrics.threshold_rule import Rule
from polars_roc._query.call import Call
from polars_roc._query.frame import MethodQuery
from polars_roc._query.per_class import per_class
from polars_roc._query.search import SearchQuery
from polars_roc._query.source import Data, Source
from polars_roc.errors import InputError
from polars_roc.options import (
    Adjustment,
    ClassAverage,
    Engine,
    GroupAverage,
    IntervalMethod,
    IntoColumn,
    IntoColumns,
    IntoDirection,
    IntoGaps,
    IntoMetrics,
    IntoThreshold,
    Missing,
    RuleName,
    Scheme,
    ThresholdValue,
)

FrameT = TypeVar("FrameT", pl.DataFrame, pl.LazyFrame)


class FrameMethods(Generic[FrameT]):
    """Evaluate scores against labels, per segment and exactly, at any size.

    A DataFrame gives a DataFrame. A LazyFrame gives a LazyFrame, which reads no row until it is
    collected. Results hold the keys, then `model`, then `is_overall`, then the method's columns.
    Bad input raises `InputError`: at the call where the schema shows it, else on collection.

    The methods share these parameters.

    Parameters
    ----------
    label, score
        Column names or expressions. `score` may be a list or a selector; the result then has a
        `model` column.
    by
        The segment keys: names, expressions or selectors.
    overall
        Add the result for all rows pooled, with null keys, and the column `is_overall`.
    positive
        The label of the positive class. Not needed for Boolean, 0/1 or -1/1 labels.
    direction
        `"higher"` or `"lower"`: which scores are the positive ones. Or `{model: direction}`.
    weight
        Each row's sampling weight.
    count
        How many identical rows each row stands for.
    trials
        The label is then the number of positives among this many rows.
    missing
        `"raise"`, or `"drop"` to leave out rows with a null or NaN input. With `"drop_each"`, a
        missing score costs only its own model the row.
    engine
        A `LocalEngine` or a `DaskEngine`.
    level
        The confidence level of intervals and verdicts.
    cluster
        The unit, such as a user or patient, whose rows are not independent.
    metric
        `"auc"`, `"gini"`, `"average_precision"` or `"partial_auc"`, which needs `max_fpr` or
        `min_tpr`. At a `threshold`: `"tpr"`, `"fpr"`, `"specificity"`, `"precision"`, `"npv"`,
        `"f1"`, `"accuracy"`, `"balanced_accuracy"`, `"mcc"`, `"flag_rate"`, `"lift"`, `"lr_pos"`
        or `"lr_neg"`. Of probabilities: `"brier"`, `"log_loss"`, `"bias"` or `"ece"`. Or your
        own `Metric`. Or a list of any, which gives a row for each with the columns `metric,
        estimate, low, high`, and makes them one family for `p_adjusted`.
    threshold
        A value, `{model: value}`, or the frame that `threshold` returned. It is held fixed.
    max_fpr, max_flag_rate, max_flagged
        A budget in place of `threshold`: each model gets its own within it, in each segment,
        cohort, period or group. Intervals allow for that choice.
    min_tpr
        The range of a partial AUC, which `max_fpr` gives too.
    group, average
        Take the mean over the groups, such as users or sites, in which the metric is defined,
        weighted as in `gauc`. This adds `n_groups`. Groups are the default `cluster`.
    method
        `"robust"`, which holds in small samples, or `"delong"` for the textbook's, as in pROC.
    adjust
        The correction of p-values for their number: `"holm"`, `"bh"` or None.
    """

    def __init__(self, data: Data) -> None:
        self._source = Source(data)

    def auc(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """The area under the ROC curve.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        by, overall, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `auc, n_pos, n_neg`

        Examples
        --------
        >>> frame = pl.DataFrame({"g": list("aabb"), "y": [0, 1, 1, 1], "s": [1, 2, 3, 4]})
        >>> frame.roc.auc("y", "s", by="g")
        shape: (2, 4)
        ┌─────┬──────┬───────┬───────┐
        │ g   ┆ auc  ┆ n_pos ┆ n_neg │
        │ --- ┆ ---  ┆ ---   ┆ ---   │
        │ str ┆ f64  ┆ i64   ┆ i64   │
        ╞═════╪══════╪═══════╪═══════╡
        │ a   ┆ 1.0  ┆ 1     ┆ 1     │
        │ b   ┆ null ┆ 2     ┆ 0     │
        └─────┴──────┴───────┴───────┘
        """
        call = Call(label, score, positive, direction, weight, count, trials, missing)
        return self._run(Value(Auc()), call, by, overall, engine)

    def partial_auc(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        max_fpr: float | None = None,
        min_tpr: float | None = None,
        standardize: bool = True,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """The area under part of the ROC curve.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        max_fpr, min_tpr
            The range: up to this FPR, or from this TPR, along which it is then the area under
            specificity. Give one of them.
        standardize
            Rescale so that chance is 0.5 and perfection 1 (McClish).
        by, overall, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `partial_auc, n_pos, n_neg`

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1]})
        >>> frame.roc.partial_auc("y", "s", max_fpr=0.5, standardize=False).rows()
        [(0.25, 2, 2)]
        """
        call = Call(label, score, positive, direction, weight, count, trials, missing)
        return self._run(
            Value(PartialAuc(max_fpr=max_fpr, min_tpr=min_tpr, standardize=standardize)),
            call,
            by,
            overall,
            engine,
        )

    def average_precision(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """Precision averaged over the positives.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        by, overall, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `average_precision, n_pos, n_neg`

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 0, 1], "s": [4, 3, 2, 1]})
        >>> frame.roc.average_precision("y", "s").rows()
        [(0.75, 2, 2)]
        """
        call = Call(label, score, positive, direction, weight, count, trials, missing)
        return self._run(Value(AveragePrecision()), call, by, overall, engine)

    def brier(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """The mean squared error of probabilities.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        by, overall, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `brier, n_pos, n_neg`

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "p": [1.0, 0.5, 0.5, 0.0]})
        >>> frame.roc.brier("y", "p").rows()
        [(0.125, 2, 2)]
        """
        call = Call(label, score, positive, direction, weight, count, trials, missing)
        return self._run(Value(BRIER), call, by, overall, engine)

    def log_loss(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """The mean negative logarithm of the probability given to the true class.

        Probabilities of 0 and 1 are clipped as in scikit-learn.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        by, overall, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `log_loss, n_pos, n_neg`

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0], "p": [0.5, 0.5]})
        >>> frame.roc.log_loss("y", "p").rows()
        [(0.6931471805599453, 1, 1)]
        """
        call = Call(label, score, positive, direction, weight, count, trials, missing)
        return self._run(Value(LOG_LOSS), call, by, overall, engine)

    def curve(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        max_points: int | None = None,
        drop_intermediate: bool = False,
        hull: bool = False,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """The points of the ROC curve.

        It runs from (0, 0), with a null threshold, through a point per distinct score to (1, 1).

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        max_points
            Keep at most this many real points of each curve, close to the full one on a linear
            and a log FPR axis, and in precision.
        drop_intermediate
            Keep only the corners.
        hull
            Keep only the corners of the convex hull.
        by, overall, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold, fpr, tpr, precision, tp, fp, auc, average_precision`. The last two are
            always the full curve's.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [9, 9, 4, 1]})
        >>> frame.roc.curve("y", "s").select("threshold", "fpr", "tpr")
        shape: (4, 3)
        ┌───────────┬─────┬─────┐
        │ threshold ┆ fpr ┆ tpr │
        │ ---       ┆ --- ┆ --- │
        │ i64       ┆ f64 ┆ f64 │
        ╞═══════════╪═════╪═════╡
        │ null      ┆ 0.0 ┆ 0.0 │
        │ 9         ┆ 0.5 ┆ 0.5 │
        │ 4         ┆ 0.5 ┆ 1.0 │
        │ 1         ┆ 1.0 ┆ 1.0 │
        └───────────┴─────┴─────┘
        """
        call = Call(label, score, positive, direction, weight, count, trials, missing)
        return self._run(Curve(max_points, drop_intermediate, hull), call, by, overall, engine)

    def summary(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        method: IntervalMethod = "robust",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """AUC with its interval, Gini, KS and average precision.

        Gini is `2 * auc - 1`, and KS the largest gap between TPR and FPR.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        method, level, cluster, by, overall, positive, direction, weight, count, trials, missing,
        engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `auc, auc_se, auc_low, auc_high, gini, ks, average_precision, n_pos, n_neg`

        Examples
        --------
        >>> i = pl.int_range(200)
        >>> frame = pl.select(y=i % 2, old=i % 7 + i % 2, new=i % 7 + 3 * (i % 2))
        >>> frame.roc.summary("y", "new").select(pl.col("auc", "auc_low", "auc_high").round(3))
        shape: (1, 3)
        ┌───────┬─────────┬──────────┐
        │ auc   ┆ auc_low ┆ auc_high │
        │ ---   ┆ ---     ┆ ---      │
        │ f64   ┆ f64     ┆ f64      │
        ╞═══════╪═════════╪══════════╡
        │ 0.839 ┆ 0.779   ┆ 0.884    │
        └───────┴─────────┴──────────┘
        """
        call = Call(label, score, positive, direction, weight, count, trials, missing, cluster)
        return self._run(Summary(Inference(method, level)), call, by, overall, engine)

    def evaluate(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        metric: IntoMetrics = "auc",
        threshold: IntoThreshold | None = None,
        max_fpr: float | None = None,
        max_flag_rate: float | None = None,
        max_flagged: float | None = None,
        min_tpr: float | None = None,
        group: IntoColumns | None = None,
        average: GroupAverage = "rows",
        prevalence: float | None = None,
        method: IntervalMethod = "robust",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """Any metrics with their intervals, from one read and at most one ranking a model.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        prevalence
            A share of positives for which to restate the metrics that depend on it.
        metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr, group, average, method,
        level, cluster, by, overall, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `metric, estimate, se, low, high, n_pos, n_neg`, with a row for each metric in the order
            given. `group` adds `n_groups`, and `group_low` to `group_high`: where the true value
            of one more such group would lie.

        Examples
        --------
        >>> i = pl.int_range(200)
        >>> frame = pl.select(y=i % 2, old=i % 7 + i % 2, new=i % 7 + 3 * (i % 2))
        >>> result = frame.roc.evaluate("y", "new", metric=["auc", "tpr"], threshold=5)
        >>> result.select("metric", pl.col("estimate", "low", "high").round(2))
        shape: (2, 4)
        ┌────────┬──────────┬──────┬──────┐
        │ metric ┆ estimate ┆ low  ┆ high │
        │ ---    ┆ ---      ┆ ---  ┆ ---  │
        │ str    ┆ f64      ┆ f64  ┆ f64  │
        ╞════════╪══════════╪══════╪══════╡
        │ auc    ┆ 0.84     ┆ 0.78 ┆ 0.88 │
        │ tpr    ┆ 0.71     ┆ 0.61 ┆ 0.79 │
        └────────┴──────────┴──────┴──────┘
        """
        metrics = MetricSet.of(metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr)
        metrics = metrics.at_prevalence(prevalence)
        call = Call(label, score, positive, direction, weight, count, trials, missing, cluster)
        call = call.measuring(metrics, threshold).grouped(group, average)
        return self._run(Evaluate(metrics, Inference(method, level)), call, by, overall, engine)

    def confusion(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        threshold: IntoThreshold | Sequence[ThresholdValue],
        level: float | None = None,
        cluster: IntoColumn | None = None,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """The confusion matrix of `score >= threshold` (if "lower", `<=`), and its rates.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        threshold
            A value, a list (one row each), `{model: value}`, or the frame that `threshold`
            returned, which is matched on its keys and `model`.
        level, cluster, by, overall, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold, tp, fp, tn, fn, tpr, fpr, specificity, precision, npv, f1, accuracy, mcc,
            flag_rate`. `level` adds `_low` and `_high` for `tpr`, `fpr` and `precision`.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1]})
        >>> frame.roc.confusion("y", "s", threshold=[2, 4])["threshold", "tp", "fp", "tn", "fn"]
        shape: (2, 5)
        ┌───────────┬─────┬─────┬─────┬─────┐
        │ threshold ┆ tp  ┆ fp  ┆ tn  ┆ fn  │
        │ ---       ┆ --- ┆ --- ┆ --- ┆ --- │
        │ i64       ┆ i64 ┆ i64 ┆ i64 ┆ i64 │
        ╞═══════════╪═════╪═════╪═════╪═════╡
        │ 2         ┆ 2   ┆ 1   ┆ 1   ┆ 0   │
        │ 4         ┆ 1   ┆ 0   ┆ 2   ┆ 1   │
        └───────────┴─────┴─────┴─────┴─────┘
        """
        check_given(threshold)
        check_optional_interval(level, cluster)
        call = Call(label, score, positive, direction, weight, count, trials, missing, cluster)
        call = call.measuring([], threshold)
        return self._run(Confusion(level), call, by, overall, engine)

    def threshold(
        self,
        label: IntoColumn,
        score: IntoColumns,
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
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """The best real point of the curve by one criterion.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        rule
            `"youden"` (the default), `"closest"` to the top left corner, `"eer"` for equal error
            rates, or the highest `"f1"`, `"accuracy"` or `"mcc"`.
        max_fpr, min_specificity, min_precision
            The highest TPR within this bound.
        max_flag_rate, max_flagged
            The most alerts within this share or number, whatever the labels are.
        min_tpr
            The lowest FPR within this bound.
        cost_fp, cost_fn
            The lowest total cost, given that of one error of each kind: numbers or columns.
        confidence
            The probability with which a bound on a rate must also hold on new data.
        level, cluster, by, overall, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            The columns of `confusion`.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1]})
        >>> frame.roc.threshold("y", "s", max_fpr=0.5).select("threshold", "tpr", "fpr")
        shape: (1, 3)
        ┌───────────┬─────┬─────┐
        │ threshold ┆ tpr ┆ fpr │
        │ ---       ┆ --- ┆ --- │
        │ i64       ┆ f64 ┆ f64 │
        ╞═══════════╪═════╪═════╡
        │ 2         ┆ 1.0 ┆ 0.5 │
        └───────────┴─────┴─────┘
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
        call = Call(label, score, positive, direction, weight, count, trials, missing, cluster)
        call = call.with_costs(*best.cost_columns)
        return self._run(Threshold(best, level), call, by, overall, engine)

    def bins(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        n: int = 10,
        edges: Sequence[ThresholdValue] | None = None,
        isotonic: bool = False,
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """The decile, lift, rating-grade and reliability table, the most positive bin first.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        n
            So many bins of equal weight, or fewer, as no tie is split. An Enum gets one a grade.
        edges
            Or the scores at which a new bin begins. The two outer bins are open.
        isotonic
            Or the stretches of the curve's convex hull, whose rates are the isotonic regression.
        level, cluster, by, overall, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `bin, score_low, score_high, mean_score, positive_rate, positive_rate_low,
            positive_rate_high, lift, tpr, fpr, n_pos, n_neg`. `score_low` and `score_high`
            are scores that occur. `tpr` and `fpr` are cumulative, and `lift` is the bin's own.
            Fractional scores add `p_jeffreys`, the one-sided test that a bin's probabilities are
            too low. It is null in a segment with scores beyond 0 and 1.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 1, 0, 1, 0, 0], "s": [6, 5, 4, 3, 2, 1]})
        >>> frame.roc.bins("y", "s", n=3).select("score_low", "score_high", "lift", "n_pos")
        shape: (3, 4)
        ┌───────────┬────────────┬──────┬───────┐
        │ score_low ┆ score_high ┆ lift ┆ n_pos │
        │ ---       ┆ ---        ┆ ---  ┆ ---   │
        │ i64       ┆ i64        ┆ f64  ┆ i64   │
        ╞═══════════╪════════════╪══════╪═══════╡
        │ 5         ┆ 6          ┆ 2.0  ┆ 2     │
        │ 3         ┆ 4          ┆ 1.0  ┆ 1     │
        │ 1         ┆ 2          ┆ 0.0  ┆ 0     │
        └───────────┴────────────┴──────┴───────┘
        """
        call = Call(label, score, positive, direction, weight, count, trials, missing, cluster)
        return self._run(Bins(n, edges, level, isotonic), call, by, overall, engine)

    def compare(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        baseline: IntoColumn | float | None = None,
        metric: IntoMetrics = "auc",
        threshold: IntoThreshold | None = None,
        max_fpr: float | None = None,
        max_flag_rate: float | None = None,
        max_flagged: float | None = None,
        min_tpr: float | None = None,
        group: IntoColumns | None = None,
        average: GroupAverage = "rows",
        margin: IntoGaps | None = None,
        method: IntervalMethod = "robust",
        adjust: Adjustment = "holm",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """Test each score against a baseline, on the same rows.

        The verdict is `better`, `worse`, `no clear difference` or `too few`. For a metric without a
        better way it is `higher` or `lower`.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        baseline
            Another score, or a known value of the metric. Without it, each score meets the best of
            the others, which a first column `baseline` names. Those that are not `worse` then
            include the truly best with probability `level`.
        margin
            The largest loss to accept, or `{metric: loss}`: for `bias` in the distance from 0, and
            for `flag_rate` either way. The `outcome` is `passed` where the bound `worst_diff` rules
            out more, `failed` where more is clear, and else `inconclusive`. `rows_needed` then
            estimates the rows in all that would settle it. `passed` is never null.
        metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr, group, average, method,
        adjust, level, cluster, by, overall, positive, direction, weight, count, trials, missing,
        engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `<metric>, baseline_<metric>, diff, diff_se, diff_low, diff_high, statistic, p_value,
            p_adjusted, verdict, n_pos, n_neg`, and with a `margin`, `passed, outcome, worst_diff,
            rows_needed`.

        Examples
        --------
        >>> i = pl.int_range(200)
        >>> frame = pl.select(y=i % 2, old=i % 7 + i % 2, new=i % 7 + 3 * (i % 2))
        >>> frame.roc.compare("y", "new", baseline="old").select(pl.col("diff").round(3), "verdict")
        shape: (1, 2)
        ┌───────┬─────────┐
        │ diff  ┆ verdict │
        │ ---   ┆ ---     │
        │ f64   ┆ str     │
        ╞═══════╪═════════╡
        │ 0.204 ┆ better  │
        └───────┴─────────┘
        """
        metrics = MetricSet.of(metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr)
        other, known = split_baseline(baseline)
        kind = CompareWithBest if baseline is None else Compare
        compare = kind(metrics, Inference(method, level, adjust), known, margin)
        call = Call(label, score, positive, direction, weight, count, trials, missing, cluster)
        call = call.measuring(metrics, threshold, other).grouped(group, average)
        return self._run(compare, call, by, overall, engine)

    def cohorts(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        dimensions: IntoColumn | Sequence[IntoColumns],
        metric: IntoMetrics = "auc",
        threshold: IntoThreshold | None = None,
        max_fpr: float | None = None,
        max_flag_rate: float | None = None,
        max_flagged: float | None = None,
        min_tpr: float | None = None,
        group: IntoColumns | None = None,
        average: GroupAverage = "rows",
        reference: object = None,
        min_gap: IntoGaps = 0.0,
        method: IntervalMethod = "robust",
        adjust: Adjustment = "holm",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """Test each cohort against the mean of the others in its dimension.

        The verdict is `above others`, `below others`, `no clear difference`, `too few` or
        `reference`. `cohort` is text, with a multiplication sign between the parts of a crossing.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        dimensions
            The columns that define cohorts. A nested list is a crossing.
        reference
            A cohort to hold the others against instead, in each dimension that has it; or
            `{column: value}`, which also names the cohort of a crossing of those columns.
        min_gap
            The smallest difference that earns a verdict, or `{metric: difference}`.
        metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr, group, average, method,
        adjust, level, cluster, by, overall, positive, direction, weight, count, trials, missing,
        engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `dimension, cohort, <metric>, reference_<metric>, diff, diff_se, diff_low, diff_high,
            statistic, p_value, p_adjusted, verdict, n_pos, n_neg`

        Examples
        --------
        >>> i = pl.int_range(200)
        >>> frame = pl.select(y=i % 2, g=i // 100, s=i % 7 + 5 * (i % 2) * (i // 100))
        >>> frame.roc.cohorts("y", "s", dimensions="g").select("cohort", "auc", "verdict")
        shape: (2, 3)
        ┌────────┬────────┬──────────────┐
        │ cohort ┆ auc    ┆ verdict      │
        │ ---    ┆ ---    ┆ ---          │
        │ str    ┆ f64    ┆ str          │
        ╞════════╪════════╪══════════════╡
        │ 0      ┆ 0.503  ┆ below others │
        │ 1      ┆ 0.9608 ┆ above others │
        └────────┴────────┴──────────────┘
        """
        metrics = MetricSet.of(metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr)
        cohorts = Cohorts(metrics, Inference(method, level, adjust), dimensions, reference, min_gap)
        call = Call(label, score, positive, direction, weight, count, trials, missing, cluster)
        call = call.measuring(metrics, threshold).grouped(group, average)
        return self._run(cohorts, call, by, overall, engine)

    def trend(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        time: IntoColumn,
        every: str | timedelta | None = None,
        metric: IntoMetrics = "auc",
        threshold: IntoThreshold | None = None,
        max_fpr: float | None = None,
        max_flag_rate: float | None = None,
        max_flagged: float | None = None,
        min_tpr: float | None = None,
        group: IntoColumns | None = None,
        average: GroupAverage = "rows",
        reference: pl.Expr | Literal["others"] | None = None,
        min_gap: IntoGaps = 0.0,
        adjust: Adjustment = "holm",
        method: IntervalMethod = "robust",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """Test each period against the reference periods of its segment, and fit a slope.

        A period is judged against how much its series ordinarily varies, and gets a verdict outside
        `expected_low` to `expected_high`. `low` and `high` are its own interval.

        The verdict is `higher`, `lower`, `no clear difference`, `too few` or `reference`. `slope`
        is the precision-weighted change per period, and `slope_p` its test, adjusted across
        segments. A period that no segment has keeps its place, except in text and in numbers from
        10,000, which may be codes such as 202412. Rows without a time stay out of the slope.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        time, every
            Each row's time, and the length of a period to truncate a date to, such as `"1w"`.
        reference
            A Boolean expression on the period. The default is the first quarter of a segment's
            periods. With `"others"`, every period is tested against all the others.
        min_gap
            The smallest difference that earns a verdict, or `{metric: difference}`.
        metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr, group, average, method,
        adjust, level, cluster, by, overall, positive, direction, weight, count, trials, missing,
        engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `<time>, metric, estimate, low, high, reference, diff, diff_low, diff_high, p_value,
            p_adjusted, verdict, slope, slope_p, expected_low, expected_high, n_pos, n_neg`

        Examples
        --------
        >>> i = pl.int_range(600)
        >>> frame = pl.select(y=i % 2, week=i // 200, s=i % 7 + 5 * (i % 2) * (i < 400))
        >>> weeks = frame.roc.trend("y", "s", time="week")
        >>> weeks.select("week", pl.col("estimate").round(2), "verdict")
        shape: (3, 3)
        ┌──────┬──────────┬─────────────────────┐
        │ week ┆ estimate ┆ verdict             │
        │ ---  ┆ ---      ┆ ---                 │
        │ i64  ┆ f64      ┆ str                 │
        ╞══════╪══════════╪═════════════════════╡
        │ 0    ┆ 0.96     ┆ reference           │
        │ 1    ┆ 0.96     ┆ no clear difference │
        │ 2    ┆ 0.5      ┆ lower               │
        └──────┴──────────┴─────────────────────┘
        """
        metrics = MetricSet.of(metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr)
        trend = Trend(metrics, Inference(method, level, adjust), time, every, reference, min_gap)
        call = Call(label, score, positive, direction, weight, count, trials, missing, cluster)
        call = call.measuring(metrics, threshold).grouped(group, average)
        return self._run(trend, call, by, overall, engine)

    def stability(
        self,
        score: IntoColumns,
        *,
        time: IntoColumn,
        every: str | timedelta | None = None,
        reference: pl.Expr | None = None,
        n: int = 10,
        by: IntoColumns | None = None,
        overall: bool = False,
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """How far each period's scores lie from those of the reference periods. It needs no label.

        Parameters
        ----------
        score
            Each row's score or scores.
        time, every, reference
            The periods, and which of them are pooled for the reference, as in `trend`.
        n
            So many bins of equal weight in the reference, or fewer, as no tie is split. An Enum
            gets a bin for each grade.
        by, overall, weight, count, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `<time>, psi, ks, n_rows`. In the population stability index, a bin's share counts as at
            least 0.0001. `ks` is the largest gap between the two distribution functions.

        Examples
        --------
        >>> frame = pl.DataFrame({"week": [1, 1, 1, 1, 2, 2, 2, 2], "s": [1, 2, 3, 4, 2, 3, 4, 5]})
        >>> frame.roc.stability("s", time="week", n=2).select("week", pl.col("psi").round(2), "ks")
        shape: (2, 3)
        ┌──────┬──────┬──────┐
        │ week ┆ psi  ┆ ks   │
        │ ---  ┆ ---  ┆ ---  │
        │ i64  ┆ f64  ┆ f64  │
        ╞══════╪══════╪══════╡
        │ 1    ┆ 0.0  ┆ 0.0  │
        │ 2    ┆ 0.27 ┆ 0.25 │
        └──────┴──────┴──────┘
        """
        call = Call(pl.lit(False), score, weight=weight, count=count, missing=missing)
        return self._run(Stability(time, every, reference, n), call, by, overall, engine)

    def weak_spots(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        features: IntoColumns,
        metric: IntoMetrics = "auc",
        threshold: IntoThreshold | None = None,
        max_fpr: float | None = None,
        max_flag_rate: float | None = None,
        max_flagged: float | None = None,
        min_tpr: float | None = None,
        depth: int = 2,
        top: int = 10,
        min_gap: IntoGaps = 0.0,
        method: IntervalMethod = "robust",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """Search the features for slices in which the metric is worse than in the rest.

        It takes no `group`: slices are screened in tables of sums, which hold no groups. Test a
        slice that it finds with `cohorts`.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        features
            Up to 100 columns of numbers, times or categories. A null is a value of its own.
        depth, top
            The most features that a slice crosses, up to 3, and the most slices to return.
        min_gap
            The smallest difference worth a row, or `{metric: difference}`.
        metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr, method, level, cluster, by,
        overall, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `slice, share, metric, estimate, low, high, reference, diff, diff_low, diff_high,
            p_value, p_adjusted, verdict, n_pos, n_neg`, each metric's clearest first. `pl.sql_expr`
            turns a `slice` into a filter.

        Examples
        --------
        >>> i = pl.int_range(4000)
        >>> frame = pl.select(y=i % 2, age=i // 100, s=i % 7 + 5 * (i % 2) * (i < 3000))
        >>> frame.roc.weak_spots("y", "s", features="age")["slice", "share"].rows()
        [('age >= 30', 0.25)]
        """
        metrics = MetricSet.of(metric, threshold, max_fpr, max_flag_rate, max_flagged, min_tpr)
        spots = WeakSpots(metrics, Inference(method, level), features, depth, top, min_gap)
        call = Call(label, score, positive, direction, weight, count, trials, missing, cluster)
        call = call.measuring(metrics, threshold)
        return cast(FrameT, SearchQuery(spots, self._source, call, by, overall, engine).run())

    def bootstrap(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        metric: IntoMetrics = "auc",
        threshold: IntoThreshold | None = None,
        max_fpr: float | Sequence[float] | None = None,
        max_flag_rate: float | None = None,
        max_flagged: float | None = None,
        min_tpr: float | None = None,
        baseline: IntoColumn | None = None,
        resamples: int = 1000,
        seed: int = 0,
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """A percentile interval from resampled rows or clusters.

        It takes no `method`, being one itself. Nor does it take `group`: the interval of `evaluate`
        already comes from how the groups differ, without ranking each a thousand times.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        max_fpr
            One value, or a list for a row each. A budget's threshold is chosen anew in each
            resample.
        baseline
            A score to subtract: `estimate` is then the paired difference. With a list of metrics
            it stays the model's, and `reference, diff, diff_low, diff_high` follow.
        resamples, seed
            How many resamples to draw, and which.
        metric, threshold, max_flag_rate, max_flagged, min_tpr, level, cluster, by, overall,
        positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `metric`, then `max_fpr` and `baseline` if given, then `estimate, low, high`. The bounds
            are null under 30 units of a class, or 3 negatives within `max_fpr`.

        Examples
        --------
        >>> i = pl.int_range(200)
        >>> frame = pl.select(y=i % 2, old=i % 7 + i % 2, new=i % 7 + 3 * (i % 2))
        >>> frame.roc.bootstrap("y", "new").select(pl.col("estimate", "low", "high").round(1))
        shape: (1, 3)
        ┌──────────┬─────┬──────┐
        │ estimate ┆ low ┆ high │
        │ ---      ┆ --- ┆ ---  │
        │ f64      ┆ f64 ┆ f64  │
        ╞══════════╪═════╪══════╡
        │ 0.8      ┆ 0.8 ┆ 0.9  │
        └──────────┴─────┴──────┘
        """
        metrics, caps = for_each_fpr(
            lambda cap: MetricSet.of(metric, threshold, cap, max_flag_rate, max_flagged, min_tpr),
            max_fpr,
        )
        bootstrap = Bootstrap(
            metrics, Inference(level=level), caps, baseline is not None, resamples, seed
        )
        call = Call(label, score, positive, direction, weight, count, trials, missing, cluster)
        call = call.measuring(metrics, threshold, baseline)
        return self._run(bootstrap, call, by, overall, engine)

    def gauc(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        group: IntoColumns,
        average: GroupAverage = "rows",
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """The mean AUC of the groups that have both classes.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        group
            The keys of the groups, such as a user or a query.
        average
            Weigh each group by its `"rows"` or its `"positives"` (with `weight`, by their weights),
            or make all `"equal"`.
        by, overall, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `gauc, groups_used, groups_total`

        Examples
        --------
        >>> frame = pl.DataFrame({"g": list("aabb"), "y": [0, 1, 0, 1], "s": [1, 2, 2, 1]})
        >>> frame.roc.gauc("y", "s", group="g")
        shape: (1, 3)
        ┌──────┬─────────────┬──────────────┐
        │ gauc ┆ groups_used ┆ groups_total │
        │ ---  ┆ ---         ┆ ---          │
        │ f64  ┆ i64         ┆ i64          │
        ╞══════╪═════════════╪══════════════╡
        │ 0.5  ┆ 2           ┆ 2            │
        └──────┴─────────────┴──────────────┘
        """
        if group is None:
            raise InputError("`group` is None. Name the keys of the groups.")
        call = Call(label, score, positive, direction, weight, count, trials, missing)
        return self._run(Gauc(Auc()), call.grouped(group, average), by, overall, engine)

    def multiclass_auc(
        self,
        label: ByClass,
        score: ByClass,
        *,
        classes: Sequence[Any] | None = None,
        scheme: Scheme = "ovr",
        average: ClassAverage = "macro",
        by: IntoColumns | None = None,
        overall: bool = False,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """AUC over several classes or labels.

        A class without rows in a segment is left out of its average. A label without a score
        column is an error.

        Parameters
        ----------
        label, score, classes
            As on `per_class`.
        scheme
            One-vs-rest (`"ovr"`) or one-vs-one (`"ovo"`).
        average
            `"macro"`, `"weighted"`, `"micro"` (one-vs-rest only), or None for one row per class.
        by, overall, direction, weight, count, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `auc`, after `class` if there is no average.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": list("abb"), "a": [2, 3, 1], "b": [1, 2, 3]})
        >>> frame.roc.multiclass_auc("y", ["a", "b"], average=None)
        shape: (2, 2)
        ┌───────┬─────┐
        │ class ┆ auc │
        │ ---   ┆ --- │
        │ str   ┆ f64 │
        ╞═══════╪═════╡
        │ a     ┆ 0.5 │
        │ b     ┆ 1.0 │
        └───────┴─────┘
        """
        method, source = MulticlassAuc(scheme, average), self._source.opened()
        columns = ClassColumns.of(source.lazy(), label, score, classes, method.max_classes)
        shared = direction, weight, count, None, missing
        call = Call(columns.label, columns.scores, None, *shared, classes=columns.rule)
        return cast(FrameT, MethodQuery(method, source, call, by, overall, engine).run())

    def per_class(
        self, label: ByClass, score: ByClass, *, classes: Sequence[Any] | None = None
    ) -> FrameT:
        """A row for each row and class, so that any method can follow with `by="class"`.

        Parameters
        ----------
        label
            Each row's class, or a list of its classes' names. Or a 0/1 flag for each class, in
            one of the forms of `score`.
        score
            `{class: column}`, columns named as their classes, or one Array, List or Struct column.
        classes
            The class of each column or entry of `score`. By default its name, or else 0, 1, ...
            Without it, the first row of a List column is read at the call, for its length.

        Returns
        -------
        DataFrame or LazyFrame
            The frame's other columns, then `class`, a Boolean `label` and `score`. Classes that
            are text become an Enum.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": ["cat", "dog"], "p": [[0.9, 0.1], [0.4, 0.6]]})
        >>> frame.roc.per_class("y", "p", classes=["cat", "dog"])
        shape: (4, 3)
        ┌───────┬───────┬───────┐
        │ class ┆ label ┆ score │
        │ ---   ┆ ---   ┆ ---   │
        │ enum  ┆ bool  ┆ f64   │
        ╞═══════╪═══════╪═══════╡
        │ cat   ┆ true  ┆ 0.9   │
        │ dog   ┆ false ┆ 0.1   │
        │ cat   ┆ false ┆ 0.4   │
        │ dog   ┆ true  ┆ 0.6   │
        └───────┴───────┴───────┘
        """
        rows = self._source.lazy()
        result = per_class(rows, ClassColumns.of(rows, label, score, classes))
        return cast(FrameT, result if self._source.is_lazy else result.collect())

    def mean_curve(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        fold: IntoColumns,
        n_points: int = 101,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """The folds' mean TPR on an even grid of FPRs.

        Each fold is interpolated, at the top of any vertical step, and starts at (0, 0). Folds of
        one class are left out, and deviations have `ddof=1`.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        fold
            The keys of the curves to average.
        n_points
            The size of the grid.
        by, overall, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            `fpr, tpr, tpr_std, auc, auc_std, n_curves`

        Examples
        --------
        >>> frame = pl.DataFrame({"g": list("aabb"), "y": [0, 1, 0, 1], "s": [1, 2, 2, 1]})
        >>> frame.roc.mean_curve("y", "s", fold="g", n_points=3).select("fpr", "tpr")
        shape: (3, 2)
        ┌─────┬─────┐
        │ fpr ┆ tpr │
        │ --- ┆ --- │
        │ f64 ┆ f64 │
        ╞═════╪═════╡
        │ 0.0 ┆ 0.0 │
        │ 0.5 ┆ 0.5 │
        │ 1.0 ┆ 1.0 │
        └─────┴─────┘
        """
        call = Call(label, score, positive, direction, weight, count, trials, missing)
        return self._run(MeanCurve(fold, n_points), call, by, overall, engine)

    def tally(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        tolerance: float = 0.005,
        by: IntoColumns | None = None,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> FrameT:
        """A small stand-in for the rows, to store and merge. Methods take it as they take the rows.

        Parameters
        ----------
        label, score
            Each row's true class, and its score or scores.
        tolerance
            On any union of tallies, TPR and FPR are off by at most this share of the smaller of
            the rate and its complement.
        positive, direction
            A tally keeps labels and scores as they are, so pass these to the methods that read it.
            Here `positive` only checks a label that needs it, and the rest is refused.
        by, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        DataFrame or LazyFrame
            The keys, the label and a Struct column for each score, under their own names.

        Examples
        --------
        >>> monday = pl.DataFrame({"y": [0, 1, 1], "s": [1, 2, 4]}).roc.tally("y", "s")
        >>> tuesday = pl.DataFrame({"y": [0, 0], "s": [1, 3]}).roc.tally("y", "s")
        >>> pl.concat([monday, tuesday]).roc.auc("y", "s").rows()
        [(0.8333333333333334, 2, 3)]
        """
        call = Call(label, score, positive, direction, weight, count, trials, missing)
        return self._run(Tally(tolerance), call, by, False, engine)

    def _run(
        self,
        method: Method,
        call: Call,
        by: IntoColumns | None,
        overall: bool,
        engine: Engine | None,
    ) -> FrameT:
        return cast(FrameT, MethodQuery(method, self._source, call, by, overall, engine).run())
