"""Float scores added up between edges, which needs no sort."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polars_roc._inputs.batch import Batch
from polars_roc._inputs.columns import Column
from polars_roc._sums.flags import count_exceeded
from polars_roc._sums.views import Summand, Terms
from polars_roc._util.series import to_array


@dataclass(frozen=True)
class Intervals(Summand):
    """A row's term is its score. The bins are closed on the left, the most positive first."""

    score: Column
    edges: tuple[float, ...]

    has_extremes = True

    @property
    def n_bins(self) -> int:
        return len(self.edges) + 1

    def terms(self, batch: Batch) -> Callable[[slice], Terms]:
        scores, negated = batch[self.score], np.negative(self.edges[::-1])

        def of_rows(rows: slice) -> Terms:
            own = to_array(scores[rows]).astype(np.float64, copy=False)
            above = count_exceeded(-own, negated)
            return Terms(len(negated) - above if self.score.is_lower else above, own)

        return of_rows
