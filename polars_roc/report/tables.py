"""Work out all that the report rests on, from one read of the source.

The first round ranks each model once for each grouping. The second only adds up: it needs the
thresholds and bins of the first.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import mul
from typing import Any

import polars as pl

from polars_roc._inference.inference import MIN_UNITS, Inference
from polars_roc._inputs.columns import Resolver
from polars_roc._inputs.periods import check_periods
from polars_roc._inputs.threshold_frame import ThresholdFrame, read_thresholds
from polars_roc._methods.bins import Bins
from polars_roc._methods.cohorts import Cohorts
from polars_roc._methods.compare import Compare
from polars_roc._methods.confusion import Confusion
from polars_roc._methods.curve import Curve
from polars_roc._methods.evaluate import Evaluate
from polars_roc._methods.summary import Summary
from polars_roc._methods.threshold import Threshold
from polars_roc._methods.trend import Trend
from polars_roc._methods.weak_spots.options import WeakSpots
from polars_roc._metrics.at_budget import at_budget
from polars_roc._metrics.catalog import METRICS, MetricSet
from polars_roc._metrics.rates import TPR
from polars_roc._metrics.threshold_rule import Rule
from polars_roc._query.call import Call
from polars_roc._query.frame import MethodQuery, resolve_engine
from polars_roc._query.same_rows import class_sizes, first_difference
from polars_roc._query.search import SearchQuery
from polars_roc._query.source import Source
from polars_roc._query.together import Together
from polars_roc._util.background import panics_as_errors
from polars_roc._util.numbers import threshold_text
from polars_roc._util.series import literal_column
from polars_roc.engines.base import Engine, Frame
from polars_roc.engines.plan import Plan
from polars_roc.errors import InputError
from polars_roc.report.evaluation import Evaluation, over_time
from polars_roc.report.findings import LEAST_GAP, risk
from polars_roc.report.request import Request

MAX_SEGMENTS = 10_000
MAX_SEGMENT_PERIODS = 20_000
LOW_FPR = 0.02
_CURVE_POINTS = 250
_LEAST_TIME_UNITS = 2 * MIN_UNITS  # A segment that has only half of them can still be judged.
_PUBLIC = {
    "summary",
    "curve",
    "confusion",
    "threshold",
    "compare",
    "cohorts",
    "trend",
    "evaluate",
    "bins",
}


def evaluate(parts: Sequence[Frame], request: Request, engine: Engine | None) -> Evaluation:
    engine = resolve_engine(engine)
    named = [replace(column, slot=name) for name, column in request.columns.items()]
    with panics_as_errors(), engine.keep(parts, named) as kept:
        return _Work(kept, _clustered_by_time(request, kept), engine).run()


def _clustered_by_time(request: Request, parts: Sequence[Frame]) -> Request:
    """Return the request with its days or periods for clusters, if it has enough of either."""
    for unit, name in request.time_units.items():
        values = Source(parts).lazy().group_by(literal_column(name)).agg()
        if values.select(pl.len()).collect().item() >= _LEAST_TIME_UNITS:
            return request.clustered_by(unit)
    return request


class _Work:
    """The queries of one report, which fill an `Evaluation`."""

    def __init__(self, parts: Sequence[Frame], request: Request, engine: Engine) -> None:
        self._parts, self._request, self._engine = parts, request, engine
        self._rows, self._evaluation = Source(parts).lazy(), Evaluation(request)
        self._keys, self._models = list(request.keys), request.models
        self._inference = Inference(level=request.level, adjust="holm")
        self._thresholds = request.inputs.thresholds
        self._jobs = Together(parts, request.call, engine)

    def run(self) -> Evaluation:
        request, evaluation = self._request, self._evaluation
        is_trend_divided = self._check_sizes()
        evaluation.unequal_rows = self._unequal_rows()
        self._rank(is_trend_divided=is_trend_divided)
        self._collect()
        self._thresholds = self._thresholds or read_thresholds(evaluation["threshold"], [])

        self._apply_thresholds(is_trend_divided=is_trend_divided)
        self._compare_with_leader()
        self._check_calibration()
        self._collect()
        evaluation.thresholds, evaluation.unscored = self._threshold_texts(), self._unscored()
        if request.features:
            evaluation.tables["weak_spots"] = self._weak_spots()
        return evaluation

    def _check_sizes(self) -> bool:
        """Refuse too many segments or periods, and return whether each segment can have a trend."""
        time, n_periods = self._request.time, 0
        n_segments = (
            self._distinct(self._keys).select(pl.len()).collect().item() if self._keys else 0
        )
        if n_segments > MAX_SEGMENTS:
            raise InputError(
                f"`by` gives {n_segments:,} segments, and a report holds {MAX_SEGMENTS:,}. Group "
                "them more coarsely, or use `summary` and `cohorts`."
            )
        if time:
            check_periods(periods := self._distinct([time]).collect().to_series(), time)
            n_periods = len(periods)
        return 0 < n_segments * n_periods <= MAX_SEGMENT_PERIODS

    def _unequal_rows(self) -> str | None:
        """Return where a tally's models were not scored on the same rows, if anywhere."""
        if not self._request.tally_keys:
            return None
        resolver = Resolver(self._rows.collect_schema())
        inputs, keys = self._request.call.resolved(resolver, self._request.tally_keys)
        plan = Plan(inputs, resolver.columns, [class_sizes(keys, inputs)])
        with self._engine.open(self._parts, plan) as dataset:
            return first_difference(dataset, plan)

    def _distinct(self, names: Sequence[str]) -> pl.LazyFrame:
        return self._rows.group_by(map(literal_column, names)).agg()

    def _rank(self, *, is_trend_divided: bool) -> None:
        """Queue the first round: the queries that need no chosen threshold and no bins."""
        request, (first, *others), auc = self._request, self._models, _metric("auc")
        if request.is_paired:  # First, since its rankings can serve all the others.
            self._by_segment("compare", Compare(auc, self._inference), score=others, baseline=first)
        self._by_segment("summary", Summary(self._inference))
        self._by_segment("curve", Curve(max_points=_CURVE_POINTS))
        self._by_segment("chance", Compare(auc, self._inference, known=0.5))
        self._cohorts("cohorts", auc)
        if self._thresholds:
            self._jobs.add(
                "given",
                Confusion(request.level),
                self._call(threshold=self._thresholds, cluster=None),
                self._keys,
                overall=True,
            )
        else:
            self._jobs.add("threshold", Threshold(request.rule), self._call())
        if request.is_paired and not request.has_operating_point:
            self._jobs.add("low fpr", Threshold(Rule(max_fpr=LOW_FPR)), self._call())
        self._jobs.add("bins", Bins(level=request.level), self._call())
        by_recall = request.has_operating_point and request.shares_thresholds
        self._over_time("auc", is_divided=is_trend_divided and not by_recall)

    def _apply_thresholds(self, *, is_trend_divided: bool) -> None:
        request, at = self._request, {"threshold": self._thresholds}
        self._by_segment("confusion", Confusion(request.level), **at)
        rates = _metric("tpr", "fpr", "precision", "flag_rate")
        self._by_segment("evaluate", Evaluate(rates, self._inference), **at)
        for name in ("tpr", "fpr"):
            self._cohorts(f"cohorts {name}", _metric(name), **at)
            self._over_time(name, is_divided=is_trend_divided, **at)
        if request.rule.max_fpr is not None:
            self._by_segment(
                "budget", Compare(_metric("fpr"), self._inference, request.rule.max_fpr), **at
            )

    def _compare_with_leader(self) -> None:
        evaluation = self._evaluation
        if not self._request.is_paired:
            return
        pair = {
            "score": [model for model in self._models if model != evaluation.lead],
            "baseline": evaluation.lead,
        }
        if evaluation.metric == "tpr":
            for name in ("tpr", "fpr"):
                self._by_segment(
                    f"rivals {name}",
                    Compare(_metric(name), self._inference),
                    threshold=self._thresholds,
                    **pair,
                )
            if "threshold" in evaluation:
                recall = MetricSet([at_budget(TPR, self._request.rule)])
                self._jobs.add(
                    "rivals at budget", Compare(recall, self._inference), self._call(**pair)
                )
        elif len(self._models) > 2 and evaluation.lead != self._models[0]:
            self._by_segment("rivals auc", Compare(_metric("auc"), self._inference), **pair)
        if "low fpr" in evaluation:
            call = self._call(threshold=evaluation["low fpr"], **pair)
            self._jobs.add("rivals at low fpr", Compare(_metric("tpr"), self._inference), call)

    def _check_calibration(self) -> None:
        unbiased = Compare(_metric("bias"), self._inference, known=0)
        if models := self._evaluation.probabilities:
            self._by_segment("bias", unbiased, score=models)
        for model in models:
            lows = self._evaluation["bins"].filter(model=model)["score_low"].sort()[1:]
            above_edges = (self._score(model) >= pl.lit(low, lows.dtype) for low in lows)
            bin_number = pl.sum_horizontal(
                pl.lit(0, pl.UInt8), *(is_above.cast(pl.UInt8) for is_above in above_edges)
            )
            self._jobs.add(
                f"bias by bin {model}", unbiased, self._call(score=model), bin_number.alias("bin")
            )

    def _weak_spots(self) -> pl.DataFrame:
        request, name = self._request, self._evaluation.search_metric
        level = 1 - risk(request.level, "weak spots") / 2
        spots = WeakSpots(
            _metric(name), Inference(level=level), request.features, min_gap=LEAST_GAP[name]
        )
        call = self._call(threshold=self._thresholds if name == "tpr" else None)
        return SearchQuery(spots, Source(self._parts), call, None, False, self._engine).collect()

    def _threshold_texts(self) -> dict[str, str]:
        """Return each model's threshold as text, if all segments share it.

        A chosen threshold is shown as the shortest number that flags the same rows.
        """
        evaluation, texts = self._evaluation, {}
        assert self._thresholds is not None
        is_chosen = isinstance(self._thresholds, ThresholdFrame)
        for model in self._models if self._request.shares_thresholds else []:
            row = evaluation["confusion"].filter(model=model, is_overall=True)["threshold"]
            value, score, beyond = row.item(), self._score(model), None
            if not is_chosen:  # As it was typed, though another model's may have widened it.
                row = self._thresholds.cuts(self._request.score(model), [], []).values
                value = row.item()
            if value is not None and is_chosen and row.dtype.is_float():
                score = score.cast(pl.Float64)
                is_lower = self._request.score(model).is_lower
                next_out = (
                    score.filter(score > value).min()
                    if is_lower
                    else score.filter(score < value).max()
                )
                beyond = self._rows.select(next_out).collect().item()
            texts[model] = "none" if value is None else threshold_text(value, row.dtype, beyond)
        return texts

    def _unscored(self) -> pl.Series | None:
        """Return how many rows lack the model's score, for each row of the summary."""
        summary, call = self._evaluation["summary"], self._request.call
        if "n_missing" not in summary or not summary["n_missing"].sum():
            return None
        if self._request.inputs.is_tallied:
            return summary["n_missing"]
        # They are the false positives of flagging the missing scores among negatives.
        scores = (self._score(model).to_physical().cast(pl.Float64) for model in self._models)
        flags = [score.fill_nan(None).is_null() for score in scores]
        counts = [
            literal_column(str(name)).cast(pl.Int64)
            for name in (call.count, call.trials)
            if name is not None
        ]
        call = Call(
            pl.lit(False),
            flags,
            count=reduce(mul, counts) if counts else None,
            missing="drop",
            threshold=True,
        )
        query = MethodQuery(Confusion(), Source(self._parts), call, self._keys, True, self._engine)
        return query.collect()["fp"]

    def _score(self, model: str) -> pl.Expr:
        column = literal_column(model)
        return column.struct.field("score") if self._request.inputs.is_tallied else column

    def _call(self, **changes: Any) -> Any:
        return replace(self._request.call, **changes)

    def _by_segment(self, name: str, method: Any, **changes: Any) -> None:
        self._jobs.add(name, method, self._call(**changes), self._keys, overall=True)

    def _cohorts(self, name: str, metric: MetricSet, **changes: Any) -> None:
        if self._keys:
            self._jobs.add(
                name, Cohorts(metric, self._inference, [self._keys]), self._call(**changes)
            )

    def _over_time(self, name: str, *, is_divided: bool, **changes: Any) -> None:
        """Queue two tests of each period: against the first periods, and against all others.

        The second is needed because the first periods may be the faulty ones.
        """
        if (time := self._request.time) is None:
            return
        if self._request.time_unit:  # A trend allows for the variation over time by itself.
            changes["cluster"] = None
        call = self._call(**changes)
        for table, method in {
            "trend": Trend(_metric(name), self._inference, time),
            "periods": Trend(_metric(name), self._inference, time, against_all=True),
        }.items():
            if name == "auc" or self._request.shares_thresholds:
                self._jobs.add(over_time(table, name, False), method, call)
            if is_divided:
                self._jobs.add(over_time(table, name, True), method, call, self._keys)

    def _collect(self) -> None:
        for name, table in self._jobs.collect().items():
            (self._evaluation.tables if name in _PUBLIC else self._evaluation.checks)[name] = table
        self._jobs = Together(self._parts, self._request.call, self._engine)


def _metric(*names: str) -> MetricSet:
    return MetricSet([METRICS[name] for name in names])
