"""Any metrics with their intervals, a row each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polars_roc._inference.estimates import estimates
from polars_roc._inference.inference import Inference
from polars_roc._inference.measure import measure, views_for
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._methods.method import PerModel, Views
from polars_roc._methods.result_rows import ResultRows, Values, row_counts
from polars_roc._methods.results import EVALUATION, Declaration, Shape
from polars_roc._metrics.metric import Metric
from polars_roc.engines.grouping import Grouping

_ROW_BYTES = 400


@dataclass(frozen=True)
class Evaluate(PerModel):
    metrics: Sequence[Metric]
    inference: Inference

    @property
    def result(self) -> Declaration:
        return EVALUATION if len(self.metrics) > 1 else replace(EVALUATION, shape=Shape.ROW)

    def check(self, inputs: Inputs) -> None:
        for metric in self.metrics:
            metric.check(inputs)

    def views(self, inputs: Inputs) -> Views:
        return (
            v for s in inputs.scores for v in views_for(self.metrics, s, inputs, with_variance=True)
        )

    def rows(self, grouping: Grouping, score: Column) -> Iterable[ResultRows]:
        schema, count = self.result.schema(grouping.inputs), len(self.metrics)
        for window in grouping.windows(_ROW_BYTES * count * len(grouping.inputs.scores)):
            yield ResultRows.of(schema, self._values(window, score), window.codes.repeat(count))

    def _values(self, grouping: Grouping, score: Column) -> Values:
        found = estimates(grouping, measure(grouping, self.metrics, score, with_variance=True))
        table = np.array(
            [(e.value, np.sqrt(e.variance), *self.inference.interval(e)) for e in found]
        )
        names = pl.Series([metric.name for metric in self.metrics])
        counts = row_counts(found[0].totals, grouping, score)
        return {
            "metric": names.gather(np.tile(np.arange(len(names)), grouping.size)),
            **dict(
                zip(
                    ("estimate", "se", "low", "high"),
                    table.transpose(1, 2, 0).reshape(4, -1),
                    strict=True,
                )
            ),
            **{name: np.repeat(column, len(names)) for name, column in counts.items()},
        }
