"""The variance of any metric whose rows are independent: the sum of their squared influences.

For the AUC this is DeLong's variance.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polars_roc._inference.measure import Measured, Ranked, Summed
from polars_roc._metrics.metric import Metric
from polars_roc._ranking.block import Block
from polars_roc._ranking.partials import gather_records
from polars_roc._ranking.ranking import Ranking
from polars_roc._ranking.steps import Totals
from polars_roc._sums.sums import NEGATIVE, POSITIVE, Sums, over_cells
from polars_roc._util.arrays import Array, group_sum, ratio, share
from polars_roc._util.noise import SUM_NOISE, without_noise


@dataclass(slots=True)
class Estimate:
    """Per segment: a metric's value and what is known about its uncertainty.

    Pairs of arrays hold positives, then negatives.

    Attributes
    ----------
    units
        The number of independent units: rows or clusters.
    effective_rows, effective_units
        Kish's effective numbers, which uneven weights make smaller.
    clusters
        The clusters with any row; None without clusters.
    """

    metric: Metric
    value: Array
    variance: Array
    totals: Totals
    units: Array
    effective_rows: Array
    effective_units: Array
    clusters: Array | None = None


class _Squares(NamedTuple):
    """Per segment: the sum of each class's squared shares, if weighted, and each variance."""

    shares: Array | None
    variances: Array


def row_estimates(measured: Sequence[Measured]) -> list[Estimate]:
    """The estimates of one score. Its ranked metrics share one pass."""
    ranked = [one for one in measured if isinstance(one, Ranked)]
    of_ranked = iter(_ranked(ranked) if ranked else [])
    return [next(of_ranked) if isinstance(one, Ranked) else _summed(one) for one in measured]


def row_estimate(measured: Measured, variance: Array, effective: Array) -> Estimate:
    rows = measured.totals.rows
    return Estimate(
        measured.metric, measured.value, variance, measured.totals, rows, effective, effective
    )


def ranked_variances(
    ranking: Ranking, influences: Callable[[Block], Sequence[Array]], count: int
) -> tuple[Array, Array]:
    """The effective class sizes, and a variance for each of `count` kinds of influence."""

    def squares(block: Block) -> _Squares:
        records, totals = block.records, block.totals
        offsets, scale = records.offsets, (bessel(totals.n_pos), bessel(totals.n_neg))
        weights: Array | None
        if block.is_weighted:
            weights = records.squared_shares(block.of_class(totals.pos, totals.neg))
            by_class = (of_positives := weights * records.positive), weights - of_positives
            shares = np.column_stack([group_sum(own, offsets) for own in by_class])
        else:
            shares, scale = (
                None,
                (share(scale[0], totals.pos**2.0), share(scale[1], totals.neg**2.0)),
            )
            weights = records.count
        factor = block.of_class(*scale)
        if weights is not None:
            factor *= weights
        sums = [block.dot_records(factor * own, own) for own in influences(block)]
        return _Squares(shares, np.column_stack(sums))

    partials = gather_records(ranking, squares)
    rows = partials.totals.rows
    if partials.is_empty:
        return rows, np.full((count, ranking.n_segments), np.nan)
    sums = partials.sum(squares)
    variances = np.where(rows.min(axis=0) > 1, real_variance(sums.variances.T), np.nan)
    return rows if sums.shares is None else ratio(1.0, sums.shares.T), variances


def summed_variance(sums: Sums, influence: Array) -> Array:
    """For rows whose influence is that of their cell, plus their term."""
    moments, total = sums.moments, over_cells(sums.amount)[:, None, None]
    assert moments is not None
    squares = influence**2 * moments.grain
    if moments.first is not None and moments.second is not None:
        squares += moments.second
        squares = without_noise(squares + 2 * influence * moments.first, squares)
    weights = ratio(sums.amount, total) * bessel(sums.rows.sum(axis=1, keepdims=True))
    return real_variance(over_cells(np.where(sums.rows > 0, weights * ratio(squares, total), 0)))


def real_variance(variance: Array) -> Array:
    """Rounding noise is no variance."""
    return np.where(variance < SUM_NOISE**2, 0.0, variance)


def bessel(n: Array) -> Array:
    """The small-sample factor n / (n - 1)."""
    return share(n, np.maximum(n - 1, 0))


def _ranked(measured: Sequence[Ranked]) -> list[Estimate]:
    influences = [one.influences()[1] for one in measured]
    effective, variances = ranked_variances(
        measured[0].ranking, lambda block: [of(block) for of in influences], len(measured)
    )
    return [row_estimate(*both, effective) for both in zip(measured, variances, strict=True)]


def _summed(measured: Summed) -> Estimate:
    sums = measured.sums
    assert sums.moments is not None
    variance = summed_variance(sums, measured.metric.influence(sums))
    of_class = sums.amount.sum(axis=1)
    grain = (share(sums.amount, of_class[:, None]) * sums.moments.grain).sum(axis=1)
    effective = share(of_class, grain)[:, [POSITIVE, NEGATIVE]].T
    return row_estimate(measured, np.where(np.isnan(measured.value), np.nan, variance), effective)
