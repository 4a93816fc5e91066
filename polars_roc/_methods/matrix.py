"""The columns of a confusion matrix, which `confusion` and `threshold` share."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from polars_roc._inference.at_thresholds import clustered_at_thresholds
from polars_roc._inference.models import score_model
from polars_roc._inference.score_interval import ScoreModel, wilson, z_value
from polars_roc._inference.variance import summed_estimate
from polars_roc._metrics import rates
from polars_roc._metrics.rate import RateMetric
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.sums.sums import Cells, Moments, Sums
from polars_roc._util.arrays import Array
from polars_roc.engines.dataset import Dataset

# Intervals with clusters need a ranking that has them, and each record's bin.
Clusters: TypeAlias = tuple[Dataset, Ranking, Callable[[Block], Array]]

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
    sums: Sums, columns: dict[str, Array], level: float, clusters: Clusters | None
) -> dict[str, Array]:
    found = rate_bounds({rate: columns[rate.name] for rate in _WITH_BOUNDS}, sums, level, clusters)
    return {
        f"{rate.name}_{end}": bound
        for rate, bounds in zip(_WITH_BOUNDS, found, strict=True)
        for end, bound in zip(("low", "high"), bounds, strict=True)
    }


def rate_bounds(
    values: Mapping[RateMetric, Array], sums: Sums, level: float, clusters: Clusters | None = None
) -> list[tuple[Array, Array]]:
    """Wilson's intervals of proportions. Only weights and clusters need a model of the variance."""
    z = z_value(level)
    if sums.weight_sum is not None or clusters:
        return [model.bounds(z) for model in rate_models(values, sums, level, clusters)]
    return [
        wilson(value, z**2 / np.maximum(rate.basis[0].sum(sums.rows), 1))
        for rate, value in values.items()
    ]


def rate_models(
    values: Mapping[RateMetric, Array], sums: Sums, level: float, clusters: Clusters | None = None
) -> list[ScoreModel]:
    """Those of Wilson's intervals."""
    if sums.moments is None:
        sums = sums._replace(moments=Moments(np.ones(sums.rows.shape)))
    estimates = [summed_estimate(rate, sums, value) for rate, value in values.items()]
    if clusters:
        estimates = clustered_at_thresholds(estimates, *clusters)
    return [score_model(estimate, level, wilson=True) for estimate in estimates]
