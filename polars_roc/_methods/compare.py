"""Each model against a baseline: another score on the same rows, or a known value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Real

import numpy as np

from polars_roc._inference.estimate import Estimate
from polars_roc._inference.inference import Test
from polars_roc._inference.measure import measure, measure_pairs, pair_views
from polars_roc._inputs.columns import Column, IntoColumn
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_number
from polars_roc._methods import results
from polars_roc._methods.analysis import Analysis, Table
from polars_roc._methods.method import Views
from polars_roc._methods.result_rows import ResultRows
from polars_roc._metrics.catalog import IntoGaps
from polars_roc._util.arrays import Array
from polars_roc._util.noise import without_noise
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

_VERDICTS = {"higher": ("better", "worse"), "lower": ("worse", "better"), None: ("higher", "lower")}


@dataclass(frozen=True)
class Compare(Analysis):
    """`known` is the baseline, if that is a number."""

    known: float | None = None
    margin: IntoGaps | None = None
    with_verdicts: bool = True

    def __post_init__(self) -> None:
        self.metrics.require_variance()
        if self.margin is not None:
            self.metrics.gaps("margin", self.margin)
        for metric in self.metrics if self.known is not None else ():
            check_number("baseline", self.known, *metric.limits)

    @property
    def result(self) -> results.Declaration:
        declare = results.comparison if self.with_verdicts else results.paired_test
        return declare(self.metrics.name, with_margin=self.margin is not None)

    @property
    def relates_segments(self) -> bool:
        return self.inference.adjust is not None

    def copies(self, inputs: Inputs) -> int:
        if inputs.baseline is None:
            return super().copies(inputs)
        return (3 if inputs.cluster is None else 7) + len(self.metrics) // 3

    def views(self, inputs: Inputs) -> Views:
        if inputs.baseline is None:
            return super().views(inputs)
        return (view for score in inputs.scores for view in pair_views(self.metrics, score, inputs))

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        [grouping] = groupings
        by_model = [self._tables(grouping, score) for score in grouping.inputs.scores]
        for family in by_model if grouping.is_overall else [list(chain(*by_model))]:
            for table, p_adjusted in zip(family, self.adjust(family), strict=True):
                words = _VERDICTS[table["better"]]
                table["p_adjusted"] = p_adjusted
                table["verdict"] = self.inference.verdicts(table["diff"], p_adjusted, *words)
        schema = self.result.schema(grouping.inputs)
        return [[self.rows_of(schema, tables, grouping.codes)] for tables in by_model]

    def _tables(self, grouping: Grouping, score: Column) -> list[Table]:
        def table(model: Estimate, baseline: Estimate | float, test: Test) -> Table:
            reference = baseline if isinstance(baseline, float) else baseline.value
            columns = self.table(model, grouping, score) | test._asdict()
            columns |= {
                "reference": np.full(grouping.size, reference),
                "better": model.metric.better,
            }
            if self.margin is not None:
                margin = self.metrics.gaps("margin", self.margin)[model.metric.name]
                loss = self._worst_loss(model, baseline, test)
                columns["passed"] = ~np.isnan(test.p_value) & (without_noise(loss - margin) <= 0)
            return columns

        if self.known is None:
            pairs = measure_pairs(grouping, self.metrics, score)
            return [table(p.model, p.baseline, self.inference.test_pair(p)) for p in pairs]
        estimates, known = measure(grouping, self.metrics, score), float(self.known)
        return [table(e, known, self.inference.test_against(e, known)) for e in estimates]

    def _worst_loss(self, model: Estimate, baseline: Estimate | float, test: Test) -> Array:
        """Return the largest loss that the interval allows."""
        metric, fall, rise = model.metric, -test.diff_low, test.diff_high
        if metric.better:
            return fall if metric.better == "higher" else rise
        if metric.ideal is None:
            return np.maximum(fall, rise)
        low, high = self.inference.interval(model)
        other_low, other_high = (
            (baseline, baseline)
            if isinstance(baseline, float)
            else self.inference.interval(baseline)
        )
        sum_low, sum_high = low + other_low - 2 * metric.ideal, high + other_high - 2 * metric.ideal
        # With the ideal at 0, the loss |a| - |b| is at most each of |a - b|, |a| - b and |a| + b.
        bounds = np.maximum(fall, rise), np.maximum(rise, -sum_low), np.maximum(fall, sum_high)
        return np.min(bounds, axis=0)


def split_baseline(baseline: IntoColumn | float) -> tuple[IntoColumn | None, float | None]:
    """Return the score column, or else the known value."""
    if baseline is None:
        raise InputError(
            "`baseline` is None. Name a score column, or give the metric's known value."
        )
    return (None, baseline) if isinstance(baseline, Real) else (baseline, None)  # type: ignore[return-value]
