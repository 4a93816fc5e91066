"""A metric's bare value, and the mean AUC of many small groups."""

from dataclasses import dataclass

from polars_roc._inference.group_mean import GroupMean
from polars_roc._inference.measure import measure, measure_views
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._methods import results
from polars_roc._methods.method import PerSegment, Views
from polars_roc._methods.result_rows import Values, row_counts
from polars_roc._metrics.metric import Metric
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
        for score in inputs.scores:
            yield from measure_views([self.metric], score, inputs, with_variance=False)

    def as_row_mean(self, inputs: Inputs) -> Summand | None:
        return self.metric.row_term(inputs.scores[0], inputs)

    def values(self, grouping: Grouping, score: Column) -> Values:
        [estimate] = measure(grouping, [self.metric], score, with_variance=False)
        return {self.metric.name: estimate.value, **row_counts(estimate.totals, grouping, score)}


class Gauc(Value):
    result = results.GAUC

    def values(self, grouping: Grouping, score: Column) -> Values:
        [mean] = measure(grouping, [self.metric], score, with_variance=False)
        assert isinstance(mean, GroupMean)
        n_filled = grouping.groups.sum_by_parent(mean.groups.totals.rows.sum(axis=0) > 0)
        return {"gauc": mean.value, "groups_used": mean.n_groups, "groups_total": n_filled}
