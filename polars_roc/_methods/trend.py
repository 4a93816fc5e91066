"""Each period against the reference periods of its segment, and the slope through them all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from polars_roc._inference.inference import Inference
from polars_roc._inference.measure import measure, views_for
from polars_roc._inference.others import against_others, reference_weights, siblings
from polars_roc._inference.slope import fit_slope
from polars_roc._inference.variance import row_estimates
from polars_roc._inputs.columns import Column, IntoColumn, Resolver
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_number
from polars_roc._inputs.periods import check_periods, period_numbers, resolve_time
from polars_roc._methods.method import Method, Views
from polars_roc._methods.result_rows import ResultRows, Values, row_counts
from polars_roc._methods.results import TREND
from polars_roc._metrics.metric import Metric
from polars_roc._util.arrays import Array, group_cumsum, group_offsets, ratio
from polars_roc._util.noise import without_noise
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError


@dataclass(frozen=True)
class Trend(Method):
    metric: Metric
    inference: Inference
    time: IntoColumn
    every: str | timedelta | None = None
    reference: pl.Expr | None = None
    min_gap: float = 0.0

    result = TREND
    relates_segments = True

    def __post_init__(self) -> None:
        low, high = self.metric.limits
        check_number("min_gap", self.min_gap, 0, high - low)
        if not isinstance(self.reference, pl.Expr | None):
            raise InputError(
                f"`reference` is {self.reference!r}. Give a Boolean expression on the period, "
                'such as `pl.col("day") < date(2025, 1, 1)`.'
            )

    def check(self, inputs: Inputs) -> None:
        self.metric.check(inputs)

    def inner_keys(self, resolver: Resolver) -> Sequence[Sequence[Column]]:
        time = resolve_time(resolver, self.time, self.every)
        self._chosen(pl.Series(dtype=time.dtype), time.name)
        return [[time]]

    def views(self, inputs: Inputs) -> Views:
        return (
            v
            for s in inputs.scores
            for v in views_for([self.metric], s, inputs, with_variance=True)
        )

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        [grouping], inference = groupings, self.inference
        [time] = grouping.inner
        periods = grouping.segments.keys[-1].cast(time.dtype)
        check_periods(periods, time.name)
        is_reference = self._references(grouping, periods, time.name)
        results = [
            self._of_model(grouping, score, periods, is_reference)
            for score in grouping.inputs.scores
        ]

        adjusted = inference.adjusted([own["p_value"] for own in results])
        slopes = inference.adjusted([own["slope_p"] for own in results])
        schema, rows = {time.name: time.dtype} | TREND.schema(grouping.inputs), []
        for own, p_adjusted, slope_p in zip(results, adjusted, slopes, strict=True):
            verdict = inference.verdicts(
                self.metric, own["diff"], p_adjusted, "higher", "lower", self.min_gap
            )
            values: Values = {
                time.name: periods,
                **own,
                "p_adjusted": p_adjusted,
                "verdict": verdict.scatter(is_reference.nonzero()[0], "reference"),
                "slope_p": slope_p[grouping.parent_codes],
            }
            rows.append([ResultRows.of(schema, values, grouping.parent_codes)])
        return rows

    def _of_model(
        self, grouping: Grouping, score: Column, periods: pl.Series, is_reference: Array
    ) -> dict[str, Array]:
        """The columns that need no adjustment. `slope_p` has an entry for each parent."""
        level, add = self.inference.level, grouping.sum_by_parent
        [measured] = measure(grouping, [self.metric], score, with_variance=True)
        [by_row] = row_estimates([measured])
        weight = reference_weights(by_row, is_reference)
        found = siblings(grouping, measured, by_row, weight)
        own, test = (
            found.estimate,
            self.inference.test(against_others(grouping, found, weight, level)),
        )
        reference = ratio(add(weight * np.nan_to_num(own.value)), add(weight))[
            grouping.parent_codes
        ]
        slope = fit_slope(grouping, measured, own, period_numbers(periods), level)
        low, high = self.inference.interval(own)
        return {
            "estimate": own.value,
            "low": low,
            "high": high,
            "reference": reference,
            "diff": without_noise(own.value - reference),
            "p_value": np.where(is_reference, np.nan, test.p_value),
            "slope": slope.change[grouping.parent_codes],
            "slope_p": slope.p_value,
            **row_counts(own.totals, grouping, score),
        }

    def _references(self, grouping: Grouping, periods: pl.Series, name: str) -> Array:
        if self.reference is not None:
            chosen = self._chosen(periods, name)
            if len(periods) and not chosen.any():
                span = f"{periods.min()!s} to {periods.max()!s}"
                raise InputError(f"`reference` picks none of the periods, {span}.")
            return chosen
        is_period = periods.is_not_null().to_numpy()
        if not len(periods):
            return is_period
        number = group_cumsum(is_period.astype(np.int64), group_offsets(grouping.parent_codes))
        quarter = np.ceil(grouping.sum_by_parent(is_period) / 4)
        return is_period & (number <= quarter[grouping.parent_codes])

    def _chosen(self, periods: pl.Series, name: str) -> Array:
        """The `reference` sees each period once."""
        if self.reference is None:
            return np.zeros(len(periods), np.bool_)
        distinct = periods.drop_nulls().unique().sort().to_frame(name)
        try:
            chosen = distinct.filter(self.reference).to_series().alias("chosen")
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"`reference` must be a Boolean expression on the period {name!r} alone: "
                + str(error).splitlines()[0]
            ) from error
        return periods.is_in(chosen.implode()).fill_null(False).to_numpy()
