"""The arguments of `report`, with each column under the name that it has in the report's copy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from polars_roc._inference.inference import Inference
from polars_roc._inputs.columns import Column, IntoColumn, IntoColumns, Resolver
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_flag, check_level, only_one
from polars_roc._inputs.periods import resolve_time
from polars_roc._inputs.scores import check_probability
from polars_roc._methods import results
from polars_roc._methods.compare import Compare
from polars_roc._methods.weak_spots.options import resolve_features
from polars_roc._metrics.catalog import IntoGaps, MetricSet, look_up
from polars_roc._metrics.threshold_rule import Rule
from polars_roc._query.call import Call
from polars_roc._query.same_rows import tally_keys
from polars_roc.engines.base import Frame
from polars_roc.errors import InputError
from polars_roc.report.findings import LEAST_GAP, LEAST_RATIO

_RESULTS = (
    *(results.SUMMARY, results.CURVE, results.MATRIX_WITH_BOUNDS, results.TREND, results.BINS),
    *(
        results.EVALUATION,
        results.STABILITY,
        results.cohorts("auc"),
        results.comparison("auc"),
        results.comparison("bias"),
    ),
)
_TAKEN = {
    "model",
    "is_overall",
    "direction",
    *(name for result in _RESULTS for name in result.columns),
}


@dataclass(frozen=True)
class Request:
    """The checked arguments of `report`. The first model is the baseline.

    Attributes
    ----------
    inputs
        The columns under the user's names.
    keys
        The user's name for each key column of the tables.
    tally_keys
        For a tally of several models: the columns by which to see whether they share their rows.
    time_units
        The columns that can be the clusters if none were given, by the word for their values.
    time_unit
        The word for those that are.
    rule
        What chooses the thresholds, unless they were given.
    min_gap, probability
        As far as they were given: by the metric's name, and by model.
    gate
        The comparison for `margin`.
    """

    call: Call
    inputs: Inputs
    columns: Mapping[str, Column]
    models: list[str]
    keys: dict[str, str]
    time: str | None
    features: list[str]
    tally_keys: list[str]
    rule: Rule
    level: float
    every: str | timedelta | None
    since: object
    min_gap: Mapping[str, float]
    probability: Mapping[str, bool]
    gate: Compare | None
    time_units: Mapping[str, str]
    time_unit: str | None = None

    @staticmethod
    def of(
        parts: Sequence[Frame],
        call: Call,
        by: IntoColumns | None,
        time: IntoColumn | None,
        every: str | timedelta | None,
        features: IntoColumns | None,
        budget: Mapping[str, Any],
        level: float,
        since: object,
        min_gap: IntoGaps | None,
        margin: IntoGaps | None,
        probability: bool | Mapping[str, bool] | None,
    ) -> Request:
        check_level(level)
        if every is not None and time is None:
            raise InputError("`every` cuts `time` into periods. Pass `time` too.")
        if since is not None and time is None:
            raise InputError("`since` is a value of `time`. Pass `time` too.")
        only_one(**budget, threshold=call.threshold)
        if not isinstance(call.threshold, Mapping | Frame) and np.ndim(call.threshold):  # type: ignore[arg-type]
            raise InputError("A report takes one `threshold`, or `{model: threshold}`.")
        if isinstance(call.threshold, Frame):
            call = replace(call, threshold=_as_deployed(call.threshold.lazy().collect()))
        resolver, names = Resolver(parts[0].collect_schema()), _Names()
        inputs, keys = call.resolved(resolver, by)
        inputs = inputs.collected()
        all_keys = tally_keys(resolver, replace(inputs, missing="drop")) or []
        if inputs.missing == "drop_each" and inputs.scores[1:] and not inputs.is_tallied:
            raise InputError(
                'A report compares its models on the same rows. Pass `missing="drop"`.'
            )
        models = [names.of(score) for score in inputs.scores]
        named_keys = {names.of_key(key): key.name for key in keys}
        period = (
            None if time is None else names.of_key(resolve_time(resolver, time, every), named_keys)
        )
        units = {} if time is None else _time_units(resolver, time, every)
        gate = None if margin is None else _gate(margin, inputs, budget, level)
        for metric in gate.metrics if gate else []:
            for column in resolver.many(list(metric.columns), "metric"):
                names.of(column)
        time_units = {unit: names.of(column) for unit, column in units.items()}
        searched = (
            [] if features is None else list(map(names.of, resolve_features(resolver, features)))
        )
        optional_columns: Any = {
            role: names.of(getattr(inputs, role)) for role in call.optional_columns
        }
        direction: Any = {
            name: score.direction for name, score in zip(models, inputs.scores, strict=True)
        }
        renamed_call = replace(
            call,
            label=names.of(inputs.label.column),
            score=models,
            direction=direction,
            threshold=None,
            # A tally has already left its missing rows out. This has the results count them.
            missing="drop_each" if inputs.is_tallied else call.missing,
            **optional_columns,
        )
        named_tally_keys = list(map(names.of, all_keys))
        return Request(
            renamed_call,
            inputs,
            names.columns,
            models,
            named_keys,
            period,
            searched,
            named_tally_keys,
            Rule(**budget),
            level,
            every,
            since,
            {} if min_gap is None else _min_gaps(min_gap),
            _probabilities(probability, dict(zip(models, inputs.scores, strict=True))),
            gate,
            time_units,
        )

    @property
    def has_operating_point(self) -> bool:
        return self.rule.option is not None or self.inputs.thresholds is not None

    @property
    def shares_thresholds(self) -> bool:
        """Whether each model has one threshold for all segments."""
        given = self.inputs.thresholds
        return given is None or not given.are_pooled

    @property
    def units(self) -> str:
        """The independent units that a test needs enough of, in words: rows or clusters."""
        cluster = self.inputs.cluster
        return f"values of {cluster.name}" if cluster else self.time_unit or "rows"

    def clustered_by(self, unit: str) -> Request:
        """Return the request with one of its `time_units` for clusters."""
        return replace(self, call=replace(self.call, cluster=self.time_units[unit]), time_unit=unit)

    @property
    def is_paired(self) -> bool:
        return len(self.models) > 1 and not self.inputs.is_tallied

    def score(self, model: str) -> Column:
        return self.inputs.scores[self.models.index(model)]


def _time_units(
    resolver: Resolver, time: IntoColumn, every: str | timedelta | None
) -> dict[str, Column]:
    """Return columns that tell the days apart, and the periods. No time counts as one more."""
    exact, period = resolver.one(time, "time"), resolve_time(resolver, time, every)
    units = {"days": exact.expr.dt.date()} if exact.dtype in (pl.Date, pl.Datetime) else {}
    if exact.dtype != pl.Date:
        units["periods"] = (
            period.expr.cast(pl.String) if period.dtype == pl.Categorical else period.expr
        )
    # Small integers let the clusters be summed in a table, without a sort.
    is_small = {"days": True, "periods": period.dtype.is_integer()}
    numbers = {
        unit: expr.cast(pl.Int64, wrap_numerical=True).fill_null(-1)
        if is_small[unit]
        else expr.hash()
        for unit, expr in units.items()
    }
    return {unit: resolver.one(expr.alias(unit), "time") for unit, expr in numbers.items()}


def _by_metric(option: str, given: IntoGaps) -> MetricSet:
    if not isinstance(given, Mapping) or not given:
        raise InputError(f'`{option}` is {given!r}. Name each metric, as in {{"auc": 0.01}}.')
    return MetricSet(list(map(look_up, given)))


def _min_gaps(given: IntoGaps) -> dict[str, float]:
    gaps = _by_metric("min_gap", given).gaps("min_gap", given)
    if unknown := gaps.keys() - {*LEAST_GAP, *LEAST_RATIO}:
        known = [*LEAST_GAP, *LEAST_RATIO]
        raise InputError(f"`min_gap` names {sorted(unknown)}, but the alarms go by {known}.")
    return gaps


def _gate(margin: IntoGaps, inputs: Inputs, budget: Mapping[str, Any], level: float) -> Compare:
    """Return the gate, whose metrics take the report's budget or thresholds if they need one."""
    given = _by_metric("margin", margin)
    if len(inputs.scores) < 2 or inputs.is_tallied:
        raise InputError("`margin` holds models against the first. Pass several, and their rows.")
    takes = {option for metric in given for option in metric.takes}
    options = {"threshold": inputs.thresholds, **budget, "min_tpr": None}
    options = {o: value if {o, "threshold"} & takes else None for o, value in options.items()}
    metrics = MetricSet.of(list(given), **options)
    return Compare(metrics, Inference(level=level, adjust="holm"), margin=margin)


def _probabilities(
    given: bool | Mapping[str, bool] | None, scores: Mapping[str, Column]
) -> dict[str, bool]:
    said = (
        given
        if isinstance(given, Mapping)
        else dict.fromkeys(scores if given is not None else [], given)
    )
    for model, is_probability in said.items():
        if model not in scores:
            raise InputError(f"`probability` names {model!r}. Use models from {list(scores)}.")
        check_flag("probability", is_probability)
        if is_probability:
            check_probability(scores[model], "probability=True")
    return {model: bool(flag) for model, flag in said.items()}


def _as_deployed(thresholds: pl.DataFrame) -> pl.DataFrame:
    """Return the thresholds without the overall one, which no row meets if segments have theirs."""
    if "is_overall" not in thresholds or thresholds["is_overall"].all():
        return thresholds
    return thresholds.remove("is_overall")


class _Names:
    """Gives each column the user's name for it, unless another column already has that."""

    def __init__(self) -> None:
        self.columns: dict[str, Column] = {}

    def of_key(self, column: Column, others: Mapping[str, str] | None = None) -> str:
        """Return a name for a key that no column of the tables and no other key has."""
        is_taken = self.columns.get(column.name, column).slot != column.slot
        return self.of(
            column, " (key)" if is_taken or column.name in {*_TAKEN, *(others or ())} else ""
        )

    def of(self, column: Column, suffix: str = "") -> str:
        name = column.name + suffix
        while self.columns.setdefault(name, column).slot != column.slot:
            name += "'"
        return name
