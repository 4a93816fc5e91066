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
from polars_roc._methods.stability import Stability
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
from polars_roc.report.evaluation import Evaluation, over_time, with_places
from polars_roc.report.findings import LEAST_GAP, risk
from polars_roc.report.foresight import foreseen_gaps
from polars_roc.report.request import Request
from polars_roc.report.timeline import Timeline
from polars_roc.report.volume import count_rows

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
    "calibration",
}


def evaluate(parts: Sequence[Frame], request: Request, engine: Engine | None) -> Evaluation:
    engine = resolve_engine(engine)
    named = [replace(column, slot=name) for name, column in request.columns.items()]
    with panics_as_errors(), engine.keep(parts, named) as kept:
        rows = Source(kept).lazy()
        places, counts = count_rows(rows, request)
        n_segments, periods = _checked_sizes(places, request)
        timeline = Timeline.of(periods, request.every, request.since)
        volume = with_places(places, request, timeline).hstack(counts)
        evaluation = Evaluation(_clustered_by_time(request, rows), timeline, volume)
        is_trend_divided = 0 < n_segments * len(timeline) <= MAX_SEGMENT_PERIODS
        _Work(kept, evaluation, engine).run(is_trend_divided=is_trend_divided)
        return evaluation


def _checked_sizes(places: pl.DataFrame, request: Request) -> tuple[int, pl.Series]:
    """Return the number of segments, and the periods. Too many of either are refused."""
    n_segments = len(places[list(request.keys)].unique()) if request.keys else 0
    if n_segments > MAX_SEGMENTS:
        raise InputError(
            f"`by` gives {n_segments:,} segments, and a report holds {MAX_SEGMENTS:,}. Group "
            "them more coarsely, or use `summary` and `cohorts`."
        )
    if request.time is None:
        return n_segments, pl.Series()
    check_periods(places[request.time], request.time)
    return n_segments, places[request.time].alias(request.time.removesuffix(" (key)"))


def _clustered_by_time(request: Request, rows: pl.LazyFrame) -> Request:
    """Return the request with its days or periods for clusters, if it has enough of either."""
    for unit, name in {} if request.inputs.cluster else request.time_units.items():
        values = rows.group_by(literal_column(name)).agg()
        if values.select(pl.len()).collect().item() >= _LEAST_TIME_UNITS:
            return request.clustered_by(unit)
    return request


class _Work:
    """The queries of one report, which fill an `Evaluation`."""

    def __init__(self, parts: Sequence[Frame], evaluation: Evaluation, engine: Engine) -> None:
        self._parts, self._evaluation, self._engine = parts, evaluation, engine
        self._rows, self._request = Source(parts).lazy(), (request := evaluation.request)
        self._keys, self._models = list(request.keys), request.models
        self._inference = Inference(level=request.level, adjust="holm")
        self._thresholds = request.inputs.thresholds
        self._jobs = Together(parts, request.call, engine)

    def run(self, *, is_trend_divided: bool) -> None:
        evaluation = self._evaluation
        evaluation.unequal_rows = self._unequal_rows()
        self._rank(is_trend_divided=is_trend_divided)
        self._collect()
        self._gate()
        self._thresholds = self._thresholds or read_thresholds(evaluation["threshold"], [])

        self._apply_thresholds(is_trend_divided=is_trend_divided)
        self._compare_models()
        self._check_calibration()
        self._collect()
        self._check_stability()
        evaluation.thresholds = self._threshold_texts()
        if self._request.features:
            self._find_weak_spots()

    def _unequal_rows(self) -> str | None:
        """Return where a tally's models were not scored on the same rows, if anywhere."""
        if not self._request.tally_keys:
            return None
        resolver = Resolver(self._rows.collect_schema())
        inputs, keys = self._request.call.resolved(resolver, self._request.tally_keys)
        plan = Plan(inputs, resolver.columns, [class_sizes(keys, inputs)])
        with self._engine.open(self._parts, plan) as dataset:
            return first_difference(dataset, plan)

    def _gate(self) -> None:
        if gate := self._request.gate:
            is_cut = any("threshold" in metric.takes for metric in gate.metrics)
            call = self._call(score=self._models[1:])
            call = call.measuring(
                gate.metrics, self._thresholds if is_cut else None, self._models[0]
            )
            query = MethodQuery(gate, Source(self._parts), call, self._keys, True, self._engine)
            self._evaluation.tables["gate"] = query.collect()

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
        # A dead segment shows most surely in its AUC, so a monitor always has that.
        by_recall = (
            request.has_operating_point and request.shares_thresholds and request.since is None
        )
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

    def _compare_models(self) -> None:
        """Queue each model against the first, and if there are several against the leader too."""
        evaluation, (first, *others) = self._evaluation, self._models
        if not self._request.is_paired:
            return
        rivals = [model for model in self._models if model != evaluation.lead]
        pair = {"score": rivals, "baseline": evaluation.lead}
        for name in ("tpr", "fpr") if evaluation.metric == "tpr" else ("auc",):
            compare = Compare(_metric(name), self._inference)
            at = {} if name == "auc" else {"threshold": self._thresholds}
            if at:
                self._by_segment(f"compare {name}", compare, score=others, baseline=first, **at)
            if len(others) > 1 and evaluation.lead != first:
                self._by_segment(f"rivals {name}", compare, **pair, **at)
        if evaluation.metric == "tpr" and "threshold" in evaluation:
            recall = Compare(MetricSet([at_budget(TPR, self._request.rule)]), self._inference)
            self._jobs.add("rivals at budget", recall, self._call(**pair))
        if "low fpr" in evaluation:
            call = self._call(threshold=evaluation["low fpr"], **pair)
            self._jobs.add("rivals at low fpr", Compare(_metric("tpr"), self._inference), call)

    def _check_calibration(self) -> None:
        unbiased = Compare(_metric("bias"), self._inference, known=0)
        if models := self._evaluation.probabilities:
            self._by_segment("bias", unbiased, score=models)
            line = Evaluate(_metric("calibration_slope", "calibration_intercept"), self._inference)
            self._jobs.add("calibration", line, self._call(score=models))
        for model in models:
            lows = self._evaluation["bins"].filter(model=model)["score_low"].sort()[1:]
            above_edges = (self._score(model) >= pl.lit(low, lows.dtype) for low in lows)
            bin_number = pl.sum_horizontal(
                pl.lit(0, pl.UInt8), *(is_above.cast(pl.UInt8) for is_above in above_edges)
            )
            self._jobs.add(
                f"bias by bin {model}", unbiased, self._call(score=model), bin_number.alias("bin")
            )

    def _check_stability(self) -> None:
        """Look at the scores alone, if some periods lack labels. They are all that those have."""
        request, evaluation = self._request, self._evaluation
        if request.time is None or not len(evaluation.timeline):
            return
        if evaluation.volume["unlabelled"].sum() or not evaluation["trend"]["n_pos"].min():
            call = Call(
                pl.lit(False), self._models, weight=request.call.weight, missing="drop_each"
            )
            counts = [
                literal_column(str(c)) for c in (request.call.count, request.call.trials) if c
            ]
            count = reduce(mul, (each.cast(pl.Int64) for each in counts)) if counts else None
            method, source = Stability(request.time), Source(self._parts)
            query = MethodQuery(
                method, source, replace(call, count=count), None, False, self._engine
            )
            evaluation.tables["stability"] = query.collect()

    def _find_weak_spots(self) -> None:
        request, evaluation = self._request, self._evaluation
        name, level = evaluation.search_metric, 1 - risk(request.level, "weak spots") / 2
        metric, min_gap = _metric(name), request.min_gap.get(name, LEAST_GAP[name])
        spots = WeakSpots(metric, Inference(level=level), request.features, min_gap=min_gap)
        call = self._call(threshold=(thresholds := self._thresholds if name == "tpr" else None))
        search = SearchQuery(spots, Source(self._parts), call, None, False, self._engine)
        evaluation.tables["weak_spots"] = search.collect()
        evaluation.checks["foreseen"] = foreseen_gaps(
            evaluation, self._parts, Evaluate(metric, self._inference), thresholds, self._engine
        )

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
        """Queue tests of each period: against the first ones, all others, and those before `since`.

        The second is needed because the first periods may be the faulty ones.
        """
        if (time := self._request.time) is None:
            return
        if self._request.time_unit:  # A trend allows for the variation over time by itself.
            changes["cluster"] = None
        call = self._call(**changes)
        references: dict[str, Any] = {"trend": None, "others": "others"}
        if first_new := (timeline := self._evaluation.timeline).first_new:
            references["since"] = literal_column(time).is_in(timeline.periods[:first_new].implode())
        for table, reference in references.items():
            method = Trend(_metric(name), self._inference, time, reference=reference)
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
