"""The columns of a confusion matrix, which `confusion` and `threshold` share."""

from collections.abc import Callable

import numpy as np

from polars_roc._dataset.dataset import Dataset
from polars_roc._inference.at_thresholds import clustered_at_thresholds
from polars_roc._inference.models import score_model
from polars_roc._inference.score_interval import z_value
from polars_roc._inference.variance import summed_estimate
from polars_roc._metrics import rates
from polars_roc._ranking.block import Block
from polars_roc._ranking.ranking import Ranking
from polars_roc._sums.cells import Cells
from polars_roc._sums.sums import Moments, Sums
from polars_roc._util.arrays import Array

_WITH_BOUNDS = rates.Tpr(), rates.Fpr(), rates.Precision()
_OTHERS = (
    rates.Specificity(),
    rates.Npv(),
    rates.F1(),
    rates.Accuracy(),
    rates.Mcc(),
    rates.FlagRate(),
)


def matrix_columns(cells: Cells) -> dict[str, Array]:
    return cells._asdict() | {rate.name: rate.of_cells(cells) for rate in (*_WITH_BOUNDS, *_OTHERS)}


def bound_columns(
    sums: Sums,
    columns: dict[str, Array],
    level: float,
    clusters: tuple[Dataset, Ranking, Callable[[Block], Array]] | None,
) -> dict[str, Array]:
    """Wilson's intervals. With clusters, they need a ranking that has them, and its bins."""
    if sums.moments is None:
        sums = sums._replace(moments=Moments(np.ones(sums.rows.shape)))
    estimates = [summed_estimate(rate, sums, columns[rate.name]) for rate in _WITH_BOUNDS]
    if clusters:
        estimates = clustered_at_thresholds(estimates, *clusters)
    bounds: dict[str, Array] = {}
    for estimate in estimates:
        low, high = score_model(estimate, level, wilson=True).bounds(z_value(level))
        bounds |= {f"{estimate.metric.name}_low": low, f"{estimate.metric.name}_high": high}
    return bounds
