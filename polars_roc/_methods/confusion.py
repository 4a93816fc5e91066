"""The confusion matrix at given thresholds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._methods.matrix import bound_columns, matrix_columns
from polars_roc._methods.method import PerModel, Views
from polars_roc._methods.result_rows import ResultRows, Values
from polars_roc._methods.results import MATRIX, MATRIX_WITH_BOUNDS, Declaration
from polars_roc._reduce.sums.flags import Flags, bin_positions
from polars_roc._reduce.sums.sums import Cells, at_each_threshold
from polars_roc._reduce.sums.views import ByBin, SumView, bin_of, ranked_sums
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

MAX_RESULT_ROWS = 10**8
# With more thresholds for each of an unknown number of segments, the sums might not fit in memory.
MAX_SUMMED_THRESHOLDS = 32
_ROW_BYTES, _BOUND_BYTES = 500, 1500  # Memory for a result row, without and with intervals.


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
        row_bytes = _BOUND_BYTES if self.level else _ROW_BYTES
        for window in grouping.windows(row_bytes * count * len(inputs.scores)):
            values = self._matrices(window, score)
            yield ResultRows.of(self.result.schema(inputs), values, window.codes.repeat(count))

    def _view(self, score: Column, inputs: Inputs) -> SumView | ByBin:
        assert inputs.thresholds is not None
        flags = Flags(score, inputs.thresholds)
        if inputs.cluster or (
            inputs.is_segmented and inputs.thresholds.count > MAX_SUMMED_THRESHOLDS
        ):
            return ByBin(flags, inputs.cluster)
        return SumView(flags, with_variance=bool(self.level))

    def _matrices(self, grouping: Grouping, score: Column) -> Values:
        inputs, view = grouping.inputs, self._view(score, grouping.inputs)
        n_cuts, clusters = view.summand.n_bins - 1, None
        if isinstance(view, SumView):
            sums = grouping.sums(view)
        else:
            ranking = grouping.ranking(view)
            with_variance = bool(self.level and inputs.is_weighted)
            sums = ranked_sums(ranking, bin_of, n_cuts + 1, with_variance=with_variance)
            clusters = (grouping.dataset, ranking, bin_of) if inputs.cluster else None

        cuts, sums = grouping.cuts(score), at_each_threshold(sums)
        amount = sums.amount
        if cuts.is_known is not None:
            amount = np.where(cuts.is_known[:, None, None], amount, np.nan)
        columns = matrix_columns(Cells.of(amount))
        if self.level:
            columns |= bound_columns(sums, columns, self.level, clusters)
        thresholds = cuts.values
        if cuts.is_known is None and grouping.size != 1:
            thresholds = thresholds.gather(np.tile(np.arange(n_cuts), grouping.size))
        if n_cuts > 1:
            positions = bin_positions(cuts.values, score.is_lower)
            order = (np.arange(grouping.size)[:, None] * n_cuts + positions).ravel()
            columns = {name: column[order] for name, column in columns.items()}
        return {"threshold": thresholds, **columns, "direction": score.direction}
