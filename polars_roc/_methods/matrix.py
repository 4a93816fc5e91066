"""The columns of a confusion matrix, which `confusion` and `threshold` share."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from polars_roc._inference.at_thresholds import fill_clusterings
from polars_roc._inference.score_interval import ScoreModel, wilson, z_value
from polars_roc._inference.sum_estimate import SumEstimate
from polars_roc._metrics import rates
from polars_roc._metrics.rates import ThresholdMetric
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.sums.sums import Cells, Moments, Sums
from polars_roc._util.arrays import Array
from polars_roc.engines.dataset import Dataset

# Intervals with clusters need a ranking that has them, and each record's bin.
Clusters: TypeAlias = tuple[Dataset, Ranking, Callable[[Block], Array]]

_WITH_BOUNDS = rates.TPR, rates.FPR, rates.PRECISION
_OTHERS = (
    rates.SPECIFICITY,
    rates.NPV,
    rates.F1,
    rates.ACCURACY,
    rates.MCC,
    rates.FLAG_RATE,
)


def matrix_columns(cells: Cells) -> dict[str, Array]:
    return cells._asdict() | {rate.name: rate.of_cells(cells) for rate in (*_WITH_BOUNDS, *_OTHERS)}


def bound_columns(
    sums: Sums, columns: dict[str, Array], level: float, clusters: Clusters | None
) -> dict[str, Array]:
    intervals = rate_bounds(
        {rate: columns[rate.name] for rate in _WITH_BOUNDS}, sums, level, clusters
    )
    return {
        f"{rate.name}_{end}": bound
        for rate, bounds in zip(_WITH_BOUNDS, intervals, strict=True)
        for end, bound in zip(("low", "high"), bounds, strict=True)
    }


def rate_bounds(
    values: Mapping[ThresholdMetric, Array],
    sums: Sums,
    level: float,
    clusters: Clusters | None = None,
) -> list[tuple[Array, Array]]:
    """Return Wilson's intervals. Only weights and clusters need a model of the variance."""
    z = z_value(level)
    if sums.weight_sum is not None or clusters:
        return [model.bounds(z) for model in rate_models(values, sums, level, clusters)]
    return [
        wilson(value, z**2 / np.maximum(rate.basis[0].sum(sums.rows), 1))
        for rate, value in values.items()
    ]


def rate_models(
    values: Mapping[ThresholdMetric, Array],
    sums: Sums,
    level: float,
    clusters: Clusters | None = None,
) -> list[ScoreModel]:
    """Return each rate's variance model, from which its Wilson interval follows."""
    if sums.moments is None:
        sums = sums._replace(moments=Moments(np.ones(sums.rows.shape)))
    estimates = [SumEstimate.of_sums(rate, sums, value) for rate, value in values.items()]
    if clusters:
        fill_clusterings(estimates, *clusters)
    return [estimate.score_model(level) for estimate in estimates]
