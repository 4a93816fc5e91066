"""Each model against a baseline: another score on the same rows, or a known value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from polars_roc._inference.estimates import estimate_pair, estimates, pair_views
from polars_roc._inference.inference import Inference, Test
from polars_roc._inference.measure import measure, views_for
from polars_roc._inference.variance import Estimate
from polars_roc._inputs.columns import Column, IntoColumn
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_number
from polars_roc._methods import results
from polars_roc._methods.method import Method, Views
from polars_roc._methods.result_rows import ResultRows, Values, row_counts
from polars_roc._metrics.metric import Metric
from polars_roc._util.arrays import Array
from polars_roc._util.noise import without_noise
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

_VERDICTS = {"higher": ("better", "worse"), "lower": ("worse", "better"), None: ("higher", "lower")}


class _Tested(NamedTuple):
    model: Estimate
    baseline: Estimate | float
    test: Test


@dataclass(frozen=True)
class Compare(Method):
    metric: Metric
    inference: Inference
    known: float | None = None
    margin: float | None = None
    with_verdicts: bool = True

    def __post_init__(self) -> None:
        low, high = self.metric.limits
        ends = "[)" if high == np.inf else "[]"
        if self.known is not None:
            check_number("baseline", self.known, low, high, ends=ends)
        if self.margin is not None:
            check_number("margin", self.margin, 0, high - low, ends=ends)

    @property
    def result(self) -> results.Declaration:
        declare = results.comparison if self.with_verdicts else results.paired_test
        return declare(self.metric.name, with_margin=self.margin is not None)

    @property
    def relates_segments(self) -> bool:
        return self.inference.adjust is not None

    def check(self, inputs: Inputs) -> None:
        self.metric.check(inputs)

    def copies(self, inputs: Inputs) -> int:
        if inputs.baseline is None:
            return super().copies(inputs)
        return 3 if inputs.cluster is None else 7

    def views(self, inputs: Inputs) -> Views:
        for score in inputs.scores:
            if inputs.baseline:
                yield from pair_views(self.metric, score, inputs)
            else:
                yield from views_for([self.metric], score, inputs, with_variance=True)

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        [grouping], metric = groupings, self.metric
        tested = [self._test(grouping, score) for score in grouping.inputs.scores]
        adjusted = [one.test.p_value for one in tested]
        if not grouping.is_overall:
            adjusted = self.inference.adjusted(adjusted)

        results, words = [], _VERDICTS[metric.better]
        for score, (model, baseline, test), p_adjusted in zip(
            grouping.inputs.scores, tested, adjusted, strict=True
        ):
            values: Values = {
                metric.name: model.value,
                f"baseline_{metric.name}": np.full(
                    grouping.size, getattr(baseline, "value", baseline)
                ),
                **test._asdict(),
                "p_adjusted": p_adjusted,
                "verdict": self.inference.verdicts(metric, test.diff, p_adjusted, *words),
                **row_counts(model.totals, grouping, score),
                "passed": self._passed(model, baseline, test),
            }
            results.append([ResultRows.of(self.result.schema(grouping.inputs), values)])
        return results

    def _test(self, grouping: Grouping, score: Column) -> _Tested:
        if self.known is None:
            pair = estimate_pair(grouping, self.metric, score)
            test = self.inference.test_pair(pair)
            return _Tested(pair.model, pair.baseline, test)
        [own] = estimates(grouping, measure(grouping, [self.metric], score, with_variance=True))
        test = self.inference.test_against(own, float(self.known))
        return _Tested(own, float(self.known), test)

    def _passed(self, model: Estimate, baseline: Estimate | float, test: Test) -> Array:
        """Without a better way, a change in either direction is a loss."""
        better = self.metric.better
        losses = {"higher": -test.diff_low, "lower": test.diff_high}
        loss = losses[better] if better else np.maximum(*losses.values())
        if (ideal := self.metric.ideal) is not None and self.margin is not None:
            interval = self.inference.interval
            other = (baseline,) * 2 if isinstance(baseline, float) else interval(baseline)
            sum_low, sum_high = (
                a + b - 2 * ideal for a, b in zip(interval(model), other, strict=True)
            )
            # |a| - |b| is at most each of |a - b|, |a| - b and |a| + b.
            loss = np.min(
                [loss, np.maximum(test.diff_high, -sum_low), np.maximum(-test.diff_low, sum_high)],
                axis=0,
            )
        return ~np.isnan(test.p_value) & (without_noise(loss - (self.margin or 0)) <= 0)


def split_baseline(baseline: IntoColumn | float) -> tuple[IntoColumn | None, float | None]:
    """The score column, or else the known value."""
    if baseline is None:
        raise InputError(
            "`baseline` is None. Name a score column, or give the metric's known value."
        )
    return (None, baseline) if isinstance(baseline, Real) else (baseline, None)  # type: ignore[return-value]
