"""Each period against the reference periods of its segment, and the slope through them all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from typing import Literal

import numpy as np
import polars as pl

from polars_roc._inference.contrasts import reference_weights
from polars_roc._inference.estimate import Estimate, weighted_mean
from polars_roc._inference.measure import measure
from polars_roc._inference.periods import robust_test, textbook_test
from polars_roc._inference.slope import robust_slope, textbook_slope
from polars_roc._inference.variation import Series
from polars_roc._inputs.columns import Column, IntoColumn, Resolver
from polars_roc._inputs.periods import check_periods, period_numbers, resolve_time
from polars_roc._methods.analysis import Analysis, Table
from polars_roc._methods.reference_periods import check_reference, chosen, reference_periods
from polars_roc._methods.result_rows import ResultRows
from polars_roc._methods.results import TREND
from polars_roc._metrics.catalog import IntoGaps
from polars_roc._util.arrays import Array
from polars_roc._util.noise import without_noise
from polars_roc.engines.grouping import Grouping

_TESTED = "diff_low", "diff_high", "p_value"


@dataclass(frozen=True)
class Trend(Analysis):
    time: IntoColumn
    every: str | timedelta | None = None
    reference: pl.Expr | Literal["others"] | None = None
    min_gap: IntoGaps = 0.0

    result = TREND
    relates_segments = True

    def __post_init__(self) -> None:
        self.metrics.require_variance()
        self.metrics.gaps("min_gap", self.min_gap, 0)
        check_reference(None if self._is_against_all else self.reference)

    @property
    def _is_against_all(self) -> bool:
        return isinstance(self.reference, str) and self.reference == "others"

    def inner_keys(self, resolver: Resolver) -> Sequence[Sequence[Column]]:
        time = resolve_time(resolver, self.time, self.every)
        if isinstance(self.reference, pl.Expr):
            chosen(pl.Series(dtype=time.dtype), time.name, self.reference)
        return [[time]]

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        [grouping] = groupings
        [time], inputs = grouping.inner, grouping.inputs
        periods = grouping.segments.keys[-1].cast(time.dtype)
        check_periods(periods, time.name)
        is_reference, place = periods.is_not_null().to_numpy(), period_numbers(periods)
        if not isinstance(self.reference, str):
            is_reference = reference_periods(grouping, periods, self.reference)

        def tables_of(score: Column) -> list[Table]:
            return [
                self._tests(grouping, estimate, is_reference, place)
                | self.table(estimate, grouping, score)
                for estimate in measure(grouping, self.metrics, score)
            ]

        by_model = grouping.dataset.each(tables_of, inputs.scores)
        self.judge(family := list(chain(*by_model)), "higher", "lower", self.min_gap)
        self._add_bands(family)
        for table, slope_p in zip(family, self.adjust(family, "slope_p"), strict=True):
            table |= {"slope_p": slope_p[grouping.parent_codes], time.name: periods}
        schema = {time.name: time.dtype} | self.result.schema(inputs)
        return [[self.rows_of(schema, tables, grouping.parent_codes)] for tables in by_model]

    def _tests(
        self, grouping: Grouping, estimate: Estimate, is_reference: Array, place: Array
    ) -> Table:
        """Return the columns before adjustment. `slope_p` has an entry for each parent."""
        parent, weight = grouping.parent_codes, reference_weights(estimate, is_reference)
        if self.inference.method == "delong":
            test = textbook_test(grouping, estimate, weight, self.inference)
            slope = textbook_slope(grouping, estimate, place)
        else:
            series = Series.of(grouping, estimate, place)
            test = robust_test(series, estimate, weight, self.inference)
            slope = robust_slope(series, estimate)
        reference = weighted_mean(estimate.value, weight, grouping.sum_by_parent)[parent]
        if self._is_against_all:
            reference, is_reference = test.others, np.zeros_like(is_reference)
        return {
            "reference": reference,
            "is_reference": is_reference,
            "diff": without_noise(estimate.value - reference),
            **{name: np.where(is_reference, np.nan, getattr(test, name)) for name in _TESTED},
            "band": test.band,
            "limits": estimate.metric.limits,
            "slope": slope.change[parent],
            "slope_p": slope.p_value,
        }

    def _add_bands(self, family: Sequence[Table]) -> None:
        critical_p = self.inference.critical_p([table["p_adjusted"] for table in family])
        gaps = self.metrics.gaps("min_gap", self.min_gap, 0)
        for table in family:
            (low, high), gap = table["band"](critical_p), gaps[table["metric"]]
            band = (
                np.minimum(low, table["reference"] - gap),
                np.maximum(high, table["reference"] + gap),
            )
            is_untested = np.isnan(table["p_value"]) & ~table["is_reference"]
            band_or_nan = np.where(is_untested, np.nan, np.clip(band, *table["limits"]))
            table["expected_low"], table["expected_high"] = band_or_nan
