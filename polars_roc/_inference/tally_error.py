"""The error that comes from reading a tally in place of its rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polars_roc._inference.estimate import Estimate
from polars_roc._inputs.batch import Batch
from polars_roc._inputs.columns import Column
from polars_roc._inputs.tallies import FEW_SCORES, TOLERANCE
from polars_roc._reduce.sums.sums import Sums, over_cells
from polars_roc._reduce.sums.views import Summand, Terms
from polars_roc._util.arrays import Array, share


@dataclass(frozen=True)
class Companions(Summand):
    """A row's term is the number of other rows in its entry."""

    score: Column

    def terms(self, batch: Batch) -> Callable[[slice], Terms]:
        count = np.ones(len(batch)) if batch.rows.count is None else batch.rows.count
        return lambda rows: Terms(term=count[rows] - 1.0)


def tally_error(estimate: Estimate, companions: Sums) -> Array:
    """Return about how far the estimate lies from that of the rows.

    One tally moves a rate's odds by up to its tolerance, and gives a row half that share of its
    class for companions. The errors of several partly cancel, and a row then has fewer.
    """
    assert companions.total is not None
    per_row = share(share(companions.total, companions.amount), companions.rows)
    # More companions than the default tolerance allows are taken for real ties.
    seen = np.minimum(2 * per_row.max(axis=(1, 2)), TOLERANCE)
    relative = np.sqrt(TOLERANCE * seen) * (over_cells(companions.rows) > FEW_SCORES / TOLERANCE)
    (low, high), value = estimate.metric.limits, estimate.value
    is_bounded = np.isfinite(high - low)
    return relative * (
        (value - low) * (high - value) / (high - low) if is_bounded else np.abs(value)
    )
