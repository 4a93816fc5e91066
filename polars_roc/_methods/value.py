"""A metric's bare value, and the mean AUC of many small groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from polars_roc._inference.estimate import weighted_mean
from polars_roc._inference.measure import measure, measure_views
from polars_roc._inputs.columns import Column, IntoColumns, Resolver
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_choice
from polars_roc._methods import results
from polars_roc._methods.method import PerSegment, Views
from polars_roc._methods.result_rows import Values, row_counts
from polars_roc._metrics.metric import Metric
from polars_roc._reduce.sums.views import Summand
from polars_roc.engines.grouping import Grouping

GroupAverage: TypeAlias = Literal["rows", "positives", "equal"]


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


@dataclass(frozen=True)
class Gauc(Value):
    group: IntoColumns
    average: GroupAverage = "rows"
    result = results.GAUC

    def __post_init__(self) -> None:
        check_choice("average", self.average, get_args(GroupAverage))

    def inner_keys(self, resolver: Resolver) -> Sequence[Sequence[Column]]:
        return [resolver.some(self.group, "group")]

    def values(self, grouping: Grouping, score: Column) -> Values:
        [auc] = measure(grouping, [self.metric], score, with_variance=False)
        rows, add = auc.totals.pos + auc.totals.neg, grouping.sum_by_parent
        weight = {"rows": rows, "positives": auc.totals.pos, "equal": np.ones(1)}[self.average]
        return {
            "gauc": weighted_mean(auc.value, weight, add),
            "groups_used": add(~np.isnan(auc.value)),
            "groups_total": add(rows > 0),
        }
