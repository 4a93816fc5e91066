"""The variance of any metric whose rows are independent: the sum of their squared influences.

For the AUC this is DeLong's variance.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polars_roc._inference.measure import Measured, Ranked, totals_of
from polars_roc._inference.unseen import Weights
from polars_roc._metrics.metric import CLASSES, Basis, Metric, Slopes, SumMetric
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.partials import gather_records
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.steps import Totals
from polars_roc._reduce.sums.sums import Sums, over_cells
from polars_roc._util.arrays import Array, group_sum, ratio, share
from polars_roc._util.noise import SUM_NOISE, without_noise

_SPARE_CLUSTERS = 4


class Clustering(NamedTuple):
    """Per segment: the variances with and without leverage, and the numbers of clusters.

    `units` and `effective` have a row for each group of the metric's basis.
    """

    variance: Array
    leveraged: Array
    units: Array
    effective: Array
    count: Array  # type: ignore[assignment]


@dataclass(slots=True)
class Estimate:
    """Per segment: a metric's value and what is known about its uncertainty.

    Attributes
    ----------
    row_variance
        The variance if the rows are independent.
    rows, effective_rows
        For each group of the metric's basis: its rows, and Kish's effective number of them,
        which uneven weights make smaller.
    coarseness
        About how far a row can move by one step of the score, from 0 to 1.
    """

    metric: Metric
    value: Array
    totals: Totals
    row_variance: Array
    rows: Array
    effective_rows: Array
    weights: Weights
    coarseness: Array | float
    sums: Sums | None = None
    clustering: Clustering | None = None

    @property
    def variance(self) -> Array:
        return self.clustering.variance if self.clustering else self.row_variance

    @property
    def units(self) -> Array:
        """The independent units, rows or clusters, in each group of the basis."""
        return self.clustering.units if self.clustering else self.rows

    @property
    def effective_clusters(self) -> Array:
        """The units that tell the variance: a few large clusters leave few, however many others."""
        if self.clustering is None:
            return self.rows
        return np.fmin(self.clustering.units, self.clustering.effective + _SPARE_CLUSTERS)

    @property
    def unevenness(self) -> Array:
        """How much heavier an unseen row may be than those of the lighter class, from 0 to 1."""
        weight_sums = np.array([self.totals.pos, self.totals.neg])
        used = [CLASSES.index(b) for b in self.metric.basis if b in CLASSES] or [0, 1]
        lightest = np.fmin.reduce(ratio(weight_sums, self.totals.rows)[used])
        evenness = np.nan_to_num(ratio(lightest, self.weights.unseen[used].max(axis=0)), nan=1)
        return without_noise(1 - evenness).clip(0, 1)

    @property
    def size(self) -> Array:
        """What the precision is about proportional to: for two classes, `m * n / (m + n)`."""
        return ratio(1.0, ratio(1.0, self.effective_rows).sum(axis=0))


class Spread(NamedTuple):
    """What one pass over a ranking's records tells, with a variance for each kind of influence."""

    variances: Array
    weights: Weights
    coarseness: Array


class _Squares(NamedTuple):
    variances: Array
    tied: Array
    weights: Array | None


def row_estimates(measured: Sequence[Measured]) -> list[Estimate]:
    """The estimates of one score. Its ranked metrics share one pass."""
    ranked = [one for one in measured if isinstance(one, Ranked)]
    of_ranked = iter(_ranked(ranked) if ranked else [])
    return [
        next(of_ranked)
        if isinstance(one, Ranked)
        else summed_estimate(one.metric, one.sums, one.value)
        for one in measured
    ]


def ranked_estimate(measured: Ranked, variance: Array, spread: Spread) -> Estimate:
    totals, weights = measured.totals, spread.weights
    effective = share(np.array([totals.pos, totals.neg]), weights.mean_weight)
    rows, coarseness = totals.rows, np.minimum(spread.coarseness, 0.5)
    return Estimate(
        measured.metric, measured.value, totals, variance, rows, effective, weights, coarseness
    )


def ranked_spread(
    ranking: Ranking, influences: Callable[[Block], Sequence[Array]], count: int
) -> Spread:
    """For `count` kinds of influence."""

    def squares(block: Block) -> _Squares:
        records, totals = block.records, block.totals
        scale = bessel(totals.n_pos), bessel(totals.n_neg)
        if block.is_weighted:
            factor = records.squared_shares(block.of_class(totals.pos, totals.neg))
            weights = _weight_sums(block, factor)
            factor *= block.of_class(*scale)
        else:
            factor = block.of_class(
                share(scale[0], totals.pos**2.0), share(scale[1], totals.neg**2.0)
            )
            factor, weights = factor if records.count is None else factor * records.count, None
        sums = [block.dot_records(factor * own, own) for own in influences(block)]
        return _Squares(np.array(sums).reshape(count, len(block.segments)).T, _tied(block), weights)

    partials = gather_records(ranking, squares)
    totals, nothing = partials.totals, np.zeros(ranking.n_segments)
    if partials.is_empty:
        return Spread(np.full((count, len(nothing)), np.nan), Weights.even(len(nothing)), nothing)
    sums, weights = partials.sum(squares), Weights.even(len(nothing))
    if sums.weights is not None:
        of_positives, of_negatives, high_share, high_rows = sums.weights.T
        mean_weight = np.array([of_positives * totals.pos, of_negatives * totals.neg])
        weights = Weights.of(totals, mean_weight, high_share * totals.neg, high_rows)
    variances = np.where(totals.rows.min(axis=0) > 1, real_variance(sums.variances.T), np.nan)
    return Spread(variances, weights, sums.tied)


def summed_estimate(metric: SumMetric, sums: Sums, value: Array) -> Estimate:
    assert sums.moments is not None
    rows = np.array([group.sum(sums.rows) for group in metric.basis])
    effective = np.array([_effective_rows(sums, group) for group in metric.basis])
    variance = np.full(len(value), np.nan)
    if metric.has_variance:
        variance = summed_variance(sums, metric.influence(sums), metric.basis)
        variance = np.where(np.isnan(value) | (rows.min(axis=0) < 2), np.nan, variance)
    coarseness = 1.0 if sums.total is None else 0.0
    weights = Weights.of_sums(sums, totals := totals_of(sums))
    return Estimate(metric, value, totals, variance, rows, effective, weights, coarseness, sums)


def summed_variance(sums: Sums, slopes: Slopes, basis: Sequence[Basis] = ()) -> Array:
    """With the small-sample factor of a `basis`, if there is one."""
    moments, total = sums.moments, over_cells(sums.amount)[:, None, None]
    assert moments is not None
    squares = slopes.offset**2 * moments.mean_weight
    if moments.first is not None and moments.second is not None:
        squares += slopes.slope**2 * moments.second
        squares = without_noise(squares + 2 * slopes.offset * slopes.slope * moments.first, squares)
    parts = np.where(sums.rows > 0, ratio(sums.amount, total) * ratio(squares, total), 0)
    if tuple(basis) == CLASSES:
        return real_variance(over_cells(parts * bessel(sums.rows.sum(axis=1, keepdims=True))))
    return real_variance(over_cells(parts) * (bessel(basis[0].sum(sums.rows)) if basis else 1))


def real_variance(variance: Array) -> Array:
    """Rounding noise is no variance."""
    return np.where(variance < SUM_NOISE**2, 0.0, variance)


def bessel(n: Array) -> Array:
    """The small-sample factor n / (n - 1)."""
    return share(n, np.maximum(n - 1, 0))


def _ranked(measured: Sequence[Ranked]) -> list[Estimate]:
    known = measured[0].ranking.known
    if wanted := [one for one in measured if one.metric not in known]:
        influences = [one.influences()[1] for one in wanted if one.metric.has_variance]
        spread = ranked_spread(
            wanted[0].ranking, lambda b: [of(b) for of in influences], len(influences)
        )
        found, unknown = iter(spread.variances), np.full(len(wanted[0].value), np.nan)
        for one in wanted:
            variance = next(found) if one.metric.has_variance else unknown
            known[one.metric] = ranked_estimate(one, variance, spread)
    return [known[one.metric] for one in measured]


def _weight_sums(block: Block, squared_shares: Array) -> Array:
    """Each class's squared shares; then the negatives' share and rows, by the positives below."""
    records = block.records
    assert records.weight_sum is not None
    of_positives = squared_shares * records.positive
    sums = [
        group_sum(own, records.offsets) for own in (of_positives, squared_shares - of_positives)
    ]
    below = block.per_record(1 - block.of_positives(block.tp - block.pos / 2)) * ~records.positive
    weight_sum = share(block.dot_records(below.copy(), records.weight_sum), block.totals.neg)
    rows = group_sum(below if records.count is None else below * records.count, records.offsets)
    return np.column_stack([*sums, weight_sum, rows])


def _tied(block: Block) -> Array:
    """The chance that two negatives tie. With one to a point, it is one over their number."""
    if block.is_repeat:
        return np.zeros(len(block.segments))
    if block.points is None and block.records.amount is None:
        return share(block.sum(block.neg), block.totals.neg**2.0)
    shares = block.of_negatives(block.neg)
    return block.sum(shares * shares)


def _effective_rows(sums: Sums, group: Basis) -> Array:
    assert sums.moments is not None
    amount = group.sum(sums.amount)
    return share(
        amount, group.sum(share(sums.amount, amount[:, None, None]) * sums.moments.mean_weight)
    )
