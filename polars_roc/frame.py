"""The `.roc` namespace of DataFrames and LazyFrames."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar, Unpack, cast

import numpy as np
import polars as pl

from polars_roc._inputs.classes import class_label, split_mapping
from polars_roc._inputs.columns import IntoColumn, IntoColumns
from polars_roc._inputs.thresholds import FixedThresholds, ThresholdFrame, ThresholdValue
from polars_roc._metrics.auc import Auc
from polars_roc._metrics.average_precision import AveragePrecision
from polars_roc._metrics.bootstrap import Bootstrap, BootstrapMetric
from polars_roc._metrics.cohorts import Cohorts
from polars_roc._metrics.compare import Compare, check_baseline
from polars_roc._metrics.confusion import Confusion
from polars_roc._metrics.curve import Curve
from polars_roc._metrics.gauc import Gauc, GroupAverage
from polars_roc._metrics.inference import Adjustment, Inference, IntervalMethod
from polars_roc._metrics.mean_curve import MeanCurve
from polars_roc._metrics.method import Method
from polars_roc._metrics.multiclass import ClassAverage, MulticlassAuc, Scheme
from polars_roc._metrics.partial_auc import PartialAuc
from polars_roc._metrics.rates import check_interval_options
from polars_roc._metrics.summary import Summary
from polars_roc._metrics.threshold import Rule, RuleName, Threshold
from polars_roc._options import FrameOptions, SegmentOptions, check_options
from polars_roc._query.frame import Query
from polars_roc._query.source import Data, Source

if TYPE_CHECKING:
    from polars_roc.charts.plot import PlotNamespace
    from polars_roc.report.page import Report

FrameT = TypeVar("FrameT", pl.DataFrame, pl.LazyFrame)


class FrameNamespace(Generic[FrameT]):
    """Evaluate scores against labels, per segment and exactly, at any size.

    A DataFrame gives a DataFrame. A LazyFrame gives a LazyFrame, which reads no row until it is
    collected. Results hold the keys, then `model`, then `is_overall`, then the method's columns.
    Bad input raises `InputError`: at the call where the schema shows it, else on collection.

    Parameters
    ----------
    label, score
        Column names or expressions. A higher score means more positive. `score` may be a list
        or a selector; the result then has a `model` column.
    positive
        The label of the positive class. Not needed for Boolean, 0/1 or -1/1 labels.
    weight
        Each row's sampling weight.
    count
        How many identical rows each row stands for.
    missing
        `"raise"` (the default), or `"drop"` to leave out rows with a null or NaN input.
    by
        The segment keys: names, expressions or selectors.
    overall
        Add the result for all rows pooled, with null keys, and the column `is_overall`.
    engine
        A `LocalEngine` or a `DaskEngine`.
    level, cluster
        Where there is an interval: its confidence level, and the unit (user, patient) whose rows
        are not independent.
    """

    def __init__(self, data: Data) -> None:
        self._source = Source(data)

    def auc(self, label: IntoColumn, score: IntoColumns, **options: Unpack[FrameOptions]) -> FrameT:
        """The area under the ROC curve: `auc, n_pos, n_neg`.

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
        return self._run(Auc(), label, score, options)

    def partial_auc(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        max_fpr: float | None = None,
        min_tpr: float | None = None,
        standardize: bool = True,
        **options: Unpack[FrameOptions],
    ) -> FrameT:
        """The area up to `max_fpr`, or from `min_tpr`: `partial_auc, n_pos, n_neg`.

        `standardize` rescales it so that chance is 0.5 and perfection 1 (McClish).
        """
        return self._run(PartialAuc(max_fpr, min_tpr, standardize), label, score, options)

    def average_precision(
        self, label: IntoColumn, score: IntoColumns, **options: Unpack[FrameOptions]
    ) -> FrameT:
        """Precision averaged over the positives: `average_precision, n_pos, n_neg`."""
        return self._run(AveragePrecision(), label, score, options)

    def curve(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        max_points: int | None = None,
        drop_intermediate: bool = False,
        **options: Unpack[FrameOptions],
    ) -> FrameT:
        """The curve: `threshold, fpr, tpr, precision, tp, fp, auc, average_precision`.

        It starts at (0, 0) with a null threshold and has one point per distinct score.
        `max_points` keeps at most that many real points of each curve, and `drop_intermediate`
        only its corners. `auc` and `average_precision` are always the full curve's.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [9, 9, 4, 1]})
        >>> frame.roc.curve("y", "s").select("threshold", "fpr", "tpr").rows()
        [(None, 0.0, 0.0), (9, 0.5, 0.5), (4, 0.5, 1.0), (1, 1.0, 1.0)]
        """
        return self._run(Curve(max_points, drop_intermediate), label, score, options)

    def summary(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        method: IntervalMethod = "robust",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        **options: Unpack[FrameOptions],
    ) -> FrameT:
        """`auc, auc_se, auc_low, auc_high, gini, ks, average_precision, n_pos, n_neg`.

        The default interval stays honest in small segments; `method="delong"` gives pROC's.
        """
        return self._run(Summary(Inference(method, level)), label, score, options, cluster=cluster)

    def confusion(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        threshold: ThresholdValue | Sequence[ThresholdValue] | pl.DataFrame | pl.LazyFrame,
        level: float | None = None,
        cluster: IntoColumn | None = None,
        **options: Unpack[FrameOptions],
    ) -> FrameT:
        """The confusion matrix of `score >= threshold`, and its rates.

        `threshold` is a value, a list (one row each), or the frame that `threshold` returned,
        which is matched on its keys and `model`. `level` adds Wilson intervals.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1]})
        >>> frame.roc.confusion("y", "s", threshold=2).select("tp", "fp", "tn", "fn").row(0)
        (2, 1, 1, 0)
        """
        check_interval_options(level, cluster)
        is_frame = isinstance(threshold, pl.DataFrame | pl.LazyFrame)
        thresholds = (ThresholdFrame if is_frame else FixedThresholds.of)(cast(Any, threshold))
        return self._run(Confusion(thresholds, level), label, score, options, cluster=cluster)

    def threshold(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        rule: RuleName | None = None,
        max_fpr: float | None = None,
        min_tpr: float | None = None,
        min_precision: float | None = None,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        level: float | None = None,
        cluster: IntoColumn | None = None,
        **options: Unpack[FrameOptions],
    ) -> FrameT:
        """The best real point of the curve by one criterion, with the columns of `confusion`.

        Parameters
        ----------
        rule
            `"youden"` (the default), `"closest"` to the top left corner, `"f1"` or `"accuracy"`.
        max_fpr, min_precision
            The highest TPR within this bound.
        min_tpr
            The lowest FPR within this bound.
        cost_fp, cost_fn
            The lowest total cost, given that of one error of each kind.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1]})
        >>> frame.roc.threshold("y", "s", max_fpr=0.5).select("threshold", "tpr", "fpr").row(0)
        (2, 1.0, 0.5)
        """
        check_interval_options(level, cluster)
        method = Threshold(Rule(rule, max_fpr, min_tpr, min_precision, cost_fp, cost_fn), level)
        return self._run(method, label, score, options, cluster=cluster)

    def compare(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        baseline: IntoColumn,
        method: IntervalMethod = "robust",
        adjust: Adjustment = "holm",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        **options: Unpack[FrameOptions],
    ) -> FrameT:
        """The paired test of each score's AUC against that of `baseline`, with a `verdict`.

        `adjust` (`"holm"`, `"bh"` or None) corrects the p-values for the number of segment rows.
        """
        check_baseline(baseline)
        compare = Compare(Inference(method, level, adjust))
        return self._run(compare, label, score, options, baseline=baseline, cluster=cluster)

    def cohorts(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        dimensions: IntoColumn | Sequence[IntoColumns],
        reference: Any = None,
        min_gap: float = 0.0,
        method: IntervalMethod = "robust",
        adjust: Adjustment = "holm",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        **options: Unpack[FrameOptions],
    ) -> FrameT:
        """Test each cohort against the row-weighted mean AUC of the others in its dimension.

        Parameters
        ----------
        dimensions
            The columns that define cohorts. A nested list is a crossing.
        reference
            A cohort to hold the others against instead, in each dimension that has it; or
            `{dimension: cohort}`.
        min_gap
            The smallest difference in AUC that earns a verdict.
        """
        cohorts = Cohorts(dimensions, Inference(method, level, adjust), reference, min_gap)
        return self._run(cohorts, label, score, options, cluster=cluster)

    def bootstrap(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        metric: BootstrapMetric = "auc",
        max_fpr: float | Sequence[float] | None = None,
        baseline: IntoColumn | None = None,
        resamples: int = 1000,
        seed: int = 0,
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        **options: Unpack[FrameOptions],
    ) -> FrameT:
        """A percentile interval from resampled rows or clusters: `estimate, low, high`.

        `metric` is `"auc"` (standardised partial AUC with `max_fpr`), `"average_precision"`, or
        `"tpr"` at `max_fpr`. A list of `max_fpr` gives a row each. With `baseline`, the result
        is the paired difference. The bounds are null under 30 units of either class.
        """
        caps = None if max_fpr is None else np.ravel(max_fpr).tolist()
        method = Bootstrap(metric, caps, resamples, seed, level)
        return self._run(method, label, score, options, baseline=baseline, cluster=cluster)

    def gauc(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        group: IntoColumns,
        average: GroupAverage = "rows",
        **options: Unpack[FrameOptions],
    ) -> FrameT:
        """The mean AUC of the groups with both classes: `gauc, groups_used, groups_total`.

        `average` weighs each group by its `"rows"` or its `"positives"`, or makes all `"equal"`.
        """
        return self._run(Gauc(group, average), label, score, options)

    def multiclass_auc(
        self,
        label: IntoColumn,
        score: Mapping[Any, IntoColumn] | IntoColumns,
        *,
        scheme: Scheme = "ovr",
        average: ClassAverage = "macro",
        **options: Unpack[SegmentOptions],
    ) -> FrameT:
        """AUC over several classes, one-vs-rest (`"ovr"`) or one-vs-one (`"ovo"`).

        `score` is `{class: column}`, or columns named as their classes. `average` is `"macro"`,
        `"weighted"`, `"micro"`, or None for one row per `class`.
        """
        check_options(options, SegmentOptions)
        named, scores = split_mapping(score)
        classes = partial(class_label, named=named)
        return self._run(MulticlassAuc(scheme, average), label, scores, options, classes=classes)

    def mean_curve(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        fold: IntoColumns,
        n_points: int = 101,
        **options: Unpack[FrameOptions],
    ) -> FrameT:
        """The folds' mean TPR on an even FPR grid: `fpr, tpr, tpr_std, auc, auc_std, n_curves`."""
        return self._run(MeanCurve(fold, n_points), label, score, options)

    def report(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        time: IntoColumn | None = None,
        max_fpr: float | None = None,
        threshold: ThresholdValue | Mapping[str, ThresholdValue] | None = None,
        title: str = "Model evaluation",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        **options: Unpack[FrameOptions],
    ) -> Report:
        """Findings, charts and tables for one HTML file, computed now from one read of the source.

        Parameters
        ----------
        score
            The models. The others are compared with the first.
        time
            The period of each row, such as `pl.col("day").dt.truncate("1w")`, for a trend.
        max_fpr, threshold
            The budget that sets the threshold all segments share, or that threshold itself, or
            `{model: threshold}`.
            With neither, Youden's rule chooses it.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
        >>> frame.roc.report("y", "s").tables["summary"]["auc"].item()
        0.75
        """
        from polars_roc.report.analysis import analyse
        from polars_roc.report.page import Report

        check_options(options, FrameOptions)
        parts, shared = self._source.parts(), {**options, "cluster": cluster}
        own: dict[str, Any] = {"time": time, "max_fpr": max_fpr, "threshold": threshold}
        return Report(
            analyse(FrameNamespace, parts, label, score, level=level, options=shared, **own), title
        )

    @property
    def plot(self) -> PlotNamespace:
        """The charts of this result frame."""
        from polars_roc.charts.plot import PlotNamespace

        return PlotNamespace(pl.concat([part.lazy() for part in self._source.parts()]))

    def _run(
        self,
        method: Method,
        label: IntoColumn,
        score: IntoColumns,
        options: Mapping[str, Any],
        **own: Any,
    ) -> FrameT:
        check_options(options, FrameOptions)
        return cast(FrameT, Query(method, self._source, label, score, **options, **own).run())
