"""What the methods share that take any metrics and give their intervals or tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_roc._inference.estimate import Estimate
from polars_roc._inference.group_mean import GroupMean
from polars_roc._inference.inference import Inference
from polars_roc._inference.measure import measure_views
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._methods.method import Method, Views
from polars_roc._methods.result_rows import ResultRows, row_counts
from polars_roc._methods.results import Schema
from polars_roc._metrics.catalog import IntoGaps, MetricSet
from polars_roc._util.arrays import Array
from polars_roc.engines.grouping import Grouping

# The result columns of one metric and model, with an entry for each segment.
Table: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Analysis(Method):
    metrics: MetricSet
    inference: Inference

    def check(self, inputs: Inputs) -> None:
        for metric in self.metrics:
            metric.check(inputs)
        if inputs.cluster and not any(metric.has_variance for metric in self.metrics):
            self.metrics.require_variance()

    def views(self, inputs: Inputs) -> Views:
        return (view for s in inputs.scores for view in measure_views(self.metrics, s, inputs))

    def table(self, estimate: Estimate, grouping: Grouping, score: Column) -> Table:
        """Return the columns that every analysis has for an estimate."""
        table: Table = {"metric": estimate.metric.name, "estimate": estimate.value}
        if self.result.metric is None:
            table["low"], table["high"] = self.inference.interval(estimate)
        if isinstance(estimate, GroupMean):
            table["n_groups"] = estimate.n_groups
        return table | row_counts(estimate.totals, grouping, score)

    def adjust(self, family: Sequence[Table], column: str = "p_value") -> list[Array]:
        """Return this column of each table, adjusted for all of its entries in the family."""
        return self.inference.adjusted([table[column] for table in family])

    def judge(self, family: Sequence[Table], above: str, below: str, min_gap: IntoGaps) -> None:
        """Add `p_adjusted` and `verdict` to tables of segments against a reference."""
        gaps = self.metrics.gaps("min_gap", min_gap, 0)
        for table, p_adjusted in zip(family, self.adjust(family), strict=True):
            gap = gaps[table["metric"]]
            verdict = self.inference.verdicts(table["diff"], p_adjusted, above, below, gap)
            if table["is_reference"] is not None:
                verdict.scatter(table["is_reference"].nonzero()[0], "reference")
            table |= {"p_adjusted": p_adjusted, "verdict": verdict}

    def rows_of(self, schema: Schema, tables: Sequence[Table], segment: Array) -> ResultRows:
        """Return the rows of one table for each metric, with the metrics of a segment together."""
        if len(tables) == 1:
            renamed = {name: tables[0][source] for name, source in self.result.renamed}
            return ResultRows.of(schema, tables[0] | renamed, segment)
        columns = {name: _alternate([t[name] for t in tables], len(segment)) for name in schema}
        return ResultRows.of(schema, columns, segment.repeat(len(tables)))


def pick(tables: Sequence[Table], chosen: Array) -> Table:
    """Return a table with each segment's entries from the one at the `chosen` position."""
    return {
        name: np.array([table[name] for table in tables])[chosen, np.arange(len(chosen))]
        if isinstance(column, np.ndarray)
        else column
        for name, column in tables[0].items()
    }


def _alternate(columns: Sequence[Any], height: int) -> Array | pl.Series:
    """Return the first entry of each column, then the second of each, and so on."""
    if isinstance(columns[0], np.ndarray):
        return np.column_stack(columns).ravel()
    if isinstance(columns[0], str):
        return pl.Series(columns).gather(np.tile(np.arange(len(columns)), height))
    return pl.concat(columns).gather(
        np.arange(len(columns) * height).reshape(len(columns), height).T.ravel()
    )
