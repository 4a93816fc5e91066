"""Any metrics with their intervals, a row each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from polars_roc._inference.group_mean import GroupMean
from polars_roc._inference.measure import measure, measure_views
from polars_roc._inference.new_group import new_group_range
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._methods.analysis import Analysis
from polars_roc._methods.method import Views
from polars_roc._methods.result_rows import ResultRows
from polars_roc._methods.results import EVALUATION, Declaration, Shape
from polars_roc.engines.grouping import Grouping

_ROW_BYTES = 400


class Evaluate(Analysis):
    @property
    def result(self) -> Declaration:
        return EVALUATION if self.metrics.is_list else replace(EVALUATION, shape=Shape.ROW)

    def views(self, inputs: Inputs) -> Views:
        for score in inputs.scores:
            yield from measure_views(self.metrics, score, inputs, with_range=True)

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        [grouping] = groupings
        return [self._rows(grouping, score) for score in grouping.inputs.scores]

    def _rows(self, grouping: Grouping, score: Column) -> Iterator[ResultRows]:
        schema, n_models = self.result.schema(grouping.inputs), len(grouping.inputs.scores)
        for window in grouping.windows(_ROW_BYTES * len(self.metrics) * n_models):
            tables = []
            for estimate in measure(window, self.metrics, score, with_range=True):
                table = self.table(estimate, window, score) | {"se": np.sqrt(estimate.variance)}
                if isinstance(estimate, GroupMean):
                    bounds = new_group_range(estimate, self.inference.level)
                    table["group_low"], table["group_high"] = bounds
                tables.append(table)
            yield self.rows_of(schema, tables, window.codes)
