"""A metric's bare value."""

from dataclasses import dataclass

from polars_roc._inference.measure import measure, views_for
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._methods import results
from polars_roc._methods.method import PerSegment, Views
from polars_roc._methods.result_rows import Values, row_counts
from polars_roc._metrics.metric import Metric, SumMetric
from polars_roc._reduce.sums.views import Summand
from polars_roc.engines.grouping import Grouping


@dataclass(frozen=True)
class Value(PerSegment):
    metric: Metric

    @property
    def result(self) -> results.Declaration:
        return results.value(self.metric.name)

    def check(self, inputs: Inputs) -> None:
        self.metric.check(inputs)

    def views(self, inputs: Inputs) -> Views:
        return (view for score in inputs.scores for view in views_for([self.metric], score, inputs))

    def as_row_mean(self, inputs: Inputs) -> Summand | None:
        if isinstance(self.metric, SumMetric) and self.metric.is_mean:
            return self.metric.summand(inputs.scores[0], inputs)
        return None

    def values(self, grouping: Grouping, score: Column) -> Values:
        [measured] = measure(grouping, [self.metric], score)
        return {self.metric.name: measured.value, **row_counts(measured.totals, grouping, score)}
