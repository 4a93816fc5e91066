"""The confusion matrix at given thresholds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from polars_roc._dataset.grouping import Grouping
from polars_roc._inference.wilson import cluster_products, rate_intervals, row_products
from polars_roc._inputs.columns import Column
from polars_roc._inputs.rows import Inputs
from polars_roc._results.declarations import MATRIX, MATRIX_WITH_BOUNDS, Declaration
from polars_roc._results.method import PerModel, Views
from polars_roc._results.rows import ResultRows, Values
from polars_roc._sums.cells import Cells
from polars_roc._sums.flags import Flags, bin_positions
from polars_roc._sums.views import ByBin, SumView, bin_of, ranked_sums
from polars_roc.errors import InputError

MAX_RESULT_ROWS = 10**8
# With more thresholds for each of an unknown number of segments, the sums might not fit in memory.
MAX_SUMMED_THRESHOLDS = 32
_ROW_BYTES = 500


@dataclass(frozen=True)
class Confusion(PerModel):
    level: float | None = None

    @property
    def result(self) -> Declaration:
        return MATRIX_WITH_BOUNDS if self.level else MATRIX

    def views(self, inputs: Inputs) -> Views:
        return (self._view(score, inputs) for score in inputs.scores)

    def rows(self, grouping: Grouping, score: Column) -> Iterator[ResultRows]:
        inputs = grouping.inputs
        assert inputs.thresholds is not None
        count = inputs.thresholds.count
        if grouping.size * count > MAX_RESULT_ROWS:
            raise InputError(
                f"{count:,} thresholds in {grouping.size:,} segments exceed the limit of "
                f"{MAX_RESULT_ROWS:,} result rows. Pass fewer thresholds."
            )
        for window in grouping.windows(_ROW_BYTES * count * len(inputs.scores)):
            values = self._matrices(window, score)
            yield ResultRows.of(self.result.schema(inputs), values, window.codes.repeat(count))

    def _view(self, score: Column, inputs: Inputs) -> SumView | ByBin:
        assert inputs.thresholds is not None
        flags = Flags(score, inputs.thresholds)
        if inputs.cluster or (
            inputs.is_segmented and inputs.thresholds.count > MAX_SUMMED_THRESHOLDS
        ):
            return ByBin(flags, inputs.cluster)
        return SumView(flags, spread=bool(self.level and inputs.weight))

    def _matrices(self, grouping: Grouping, score: Column) -> Values:
        inputs, view = grouping.inputs, self._view(score, grouping.inputs)
        n_bins, products = view.summand.n_bins, None
        if isinstance(view, SumView):
            sums = grouping.sums(view)
        else:
            ranking = grouping.ranking(view)
            sums = ranked_sums(ranking, bin_of, n_bins, spread=bool(self.level and inputs.weight))
            if inputs.cluster:
                products = cluster_products(grouping.dataset, ranking, bin_of, n_bins - 1)

        cuts, amount = grouping.cuts(score), sums.amount
        if cuts.is_known is not None:
            amount = np.where(cuts.is_known[:, None, None], amount, np.nan)
        cells = Cells.of(amount)
        tables = cells.rates()
        if self.level:
            tables |= rate_intervals(cells, products or row_products(sums), self.level)
        position, shown = bin_positions(cuts), cuts.values
        if cuts.is_known is None and grouping.size != 1:
            shown = shown.gather(np.tile(np.arange(len(shown)), grouping.size))
        columns = {name: table[:, position].ravel() for name, table in tables.items()}
        return {"threshold": shown, **columns}
