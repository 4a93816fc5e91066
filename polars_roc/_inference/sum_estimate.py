"""Estimates of the metrics that are formulas of sums, with variances by the delta method."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from polars_roc._inference.clusters import Influence
from polars_roc._inference.estimate import Estimate, Pair, Pairing, Pairs, RowVariance
from polars_roc._inference.row_weights import RowWeights
from polars_roc._inference.score_interval import (
    DOWN,
    UP,
    Z95,
    ScoreModel,
    per_squared_z,
    student_factor,
    with_floor,
)
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._metrics.metric import CLASSES, Basis, Slopes, SumMetric
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.steps import Totals
from polars_roc._reduce.sums.flags import Flags
from polars_roc._reduce.sums.sums import NEGATIVE, POSITIVE, Moments, Sums, over_cells
from polars_roc._reduce.sums.views import ByBin, Difference, SumView, bin_of
from polars_roc._util.arrays import Array, bessel, ratio, share
from polars_roc._util.noise import real_variance, without_noise
from polars_roc.engines.grouping import Grouping

_MEAN_ERRORS = 4  # How many of its standard errors the mean score may be off.
# The highest score of an unseen row, as a multiple of the scores' mean, each weighted by itself.
_UNSEEN_SCORE = 3
_FEW_EVENTS = 3.5  # Below this, Poisson's lower bound lies under Wilson's.


@dataclass(eq=False)
class SumEstimate(Estimate):
    """`records` ranks the rows behind the `sums`, which only clusters need."""

    metric: SumMetric
    sums: Sums = field(repr=False)
    records: Callable[[], Ranking] | None = None

    has_large_terms = True

    @staticmethod
    def of_sums(metric: SumMetric, sums: Sums, value: Array) -> SumEstimate:
        amount, rows = (
            table[:, 0] if table.shape[1] == 1 else table.sum(axis=1)
            for table in (sums.amount, sums.rows)
        )
        totals = Totals(
            amount[:, POSITIVE], amount[:, NEGATIVE], rows[:, POSITIVE], rows[:, NEGATIVE]
        )
        return SumEstimate(metric, value, totals, sums)

    def influences(self) -> tuple[Ranking, Influence]:
        assert self.records is not None
        return self.records(), partial(_of_records, self.metric.influence(self.sums))

    @property
    def skew(self) -> Array | float:
        return self.unevenness if self.sums.total is None else 1

    def interval_model(self, level: float) -> ScoreModel:
        model = self.score_model(level)
        if not self.metric.has_variance:
            return replace(model, flat=np.full(len(self.value), np.nan))
        return self._within_scores(model) if self.metric.subtracts_rate else model

    def _by_row(self) -> RowVariance:
        sums, basis = self.sums, self.basis
        rows = np.array([kind.sum(sums.rows) for kind in basis])
        effective_rows = np.array([_effective_rows(sums, kind) for kind in basis])
        is_known = ~np.isnan(self.value) & (rows.min(axis=0) > 1) & self.metric.has_variance
        variance = np.where(is_known, _variance(sums, self.metric.influence(sums), basis), np.nan)
        weights = RowWeights.of_sums(sums, self.totals)
        return RowVariance(variance, rows, effective_rows, weights, float(sums.total is None))

    def _score_model(self, level: float | None) -> ScoreModel:
        """Return Wilson's model, with as many rows as give the observed variance."""
        metric, sums, value, design = self.metric, self.sums, self.value, self.design_effect
        one_row = self.by_row.weights.by_cell(sums)
        model = replace(ScoreModel.known(metric.limits, value), flat=np.ones(len(value)))
        # Wilson's interval reaches as far as z squared more rows in any one cell.
        n_unseen = Z95**2 * np.maximum(design, 1) * (1 if sums.total is None else self.unseen_share)
        ends = _unseen_values(metric, sums, one_row * n_unseen[:, None, None])
        if sums.total is None:
            tables = sums, _smoothed(sums, one_row)
            flat = np.fmax(*(_relative_variance(metric, table, model) for table in tables))
        else:
            flat = share(np.nan_to_num(self.by_row.variance), model.variance())
            if level and not self.clustering:
                flat *= student_factor(self.by_row.effective_rows.min(axis=0), level)
        if self.clustering:
            flat *= with_floor(design, self.clustering.effective.min(axis=0))
        return replace(model, flat=np.nan_to_num(flat)).reaching(ends)

    def _within_scores(self, model: ScoreModel) -> ScoreModel:
        """Return the model of a `bias`, with the limits that its scores set.

        It is their mean less the share of positives, so it cannot exceed that mean by more than
        chance. Near there it varies as the count of positives does: five defaults where 0.3 were
        expected are no accident.
        """
        value, totals = self.value, self.totals
        rate = ratio(totals.pos, totals.pos + totals.neg)
        offset = np.arange(2) - (value + rate)[:, None, None]  # From a row's term to its score.
        of_mean = np.nan_to_num(_variance(self.sums, Slopes(offset)))
        of_scores, variance = of_mean * self.by_row.effective_rows[0], model.variance()
        slack = _MEAN_ERRORS * np.sqrt(of_mean * np.maximum(self.design_effect, 1))
        rooms, steps, skew = [], [], model.skew
        for side, events, expected in (DOWN, 1 - rate, 1 - rate - value), (UP, rate, rate + value):
            extreme = np.clip(_UNSEEN_SCORE * (expected + share(of_scores, expected)), 0, 1)
            unseen = extreme * model.unseen_reach(Z95, side)
            room = np.minimum(events + slack + 2 * unseen, model.room(side))
            lucky = events * (1 - _least_likely_share(ratio(events**2, variance)))
            skew = skew * extreme  # Near a limit, the variance itself allows for it.
            rooms.append(room)
            steps.append(per_squared_z(np.maximum(unseen, lucky), room))
        return replace(
            model,
            limits=(value - rooms[DOWN], value + rooms[UP]),
            flat=share(variance, rooms[DOWN] * rooms[UP]),
            down=steps[DOWN],
            up=steps[UP],
            skew=skew,
        )


def sum_estimate(
    grouping: Grouping, metric: SumMetric, score: Column, *, with_variance: bool
) -> SumEstimate:
    summand = metric.summand(score, grouping.inputs)
    sums = grouping.sums(SumView(summand, with_variance))
    value = metric.estimate(sums)
    if isinstance(summand, Flags) and (has_threshold := grouping.cuts(score).is_known) is not None:
        value = np.where(has_threshold, value, np.nan)
    estimate = SumEstimate.of_sums(metric, sums, value)
    estimate.records = partial(grouping.ranking, ByBin(summand, grouping.inputs.cluster))
    return estimate


def difference_view(metric: SumMetric, pair: Sequence[Column], inputs: Inputs) -> SumView:
    """Return the sums that `sum_pairs` needs for two scores, beside those of each."""
    summands = (metric.summand(score, inputs) for score in pair)
    return SumView(Difference(pair[0], *summands), with_variance=True)


def sum_pairs(
    grouping: Grouping, metric: SumMetric, scores: Sequence[Column], pairing: Pairing
) -> Pairs:
    """Return pairs of scores on independent rows."""
    estimates = [sum_estimate(grouping, metric, score, with_variance=True) for score in scores]

    def pair(*positions: int) -> Pair:
        (model, other), in_order = (estimates[n] for n in positions), sorted(positions)
        sums = grouping.sums(
            difference_view(metric, [scores[n] for n in in_order], grouping.inputs)
        )
        sides = [estimates[n].sums for n in in_order]
        first, second = map(metric.influence, sides)
        offsets = first.offset[:, :, None] - second.offset[:, None, :]
        offsets = offsets.reshape(len(offsets), first.offset.shape[1] ** 2, 2)
        common = np.sign(first.slope) * np.sqrt(first.slope * second.slope)
        slopes = Slopes(np.broadcast_to(offsets, sums.rows.shape), common)
        if sums.total is not None:  # Models that mostly agree exactly differ by whole steps.
            agreement = share(sums.rows[:, 0].sum(axis=1), over_cells(sums.rows))
            model = replace(model, known_by_row=model.by_row._replace(coarseness=agreement))
        # The crossed bins are not those of a basis, so the sides lend their small-sample factor.
        factor = bessel(np.minimum(model.by_row.rows, other.by_row.rows).min(axis=0))
        is_known = ~np.isnan(model.variance + other.variance)
        variance = _variance(sums, slopes)
        if np.any(first.slope != second.slope):
            of_terms = _of_unlike_slopes(
                sides, (first.slope, second.slope), Slopes(offsets, common)
            )
            variance = real_variance(without_noise(variance + of_terms, variance))
        variance = np.where(is_known, variance * factor, np.nan)
        return Pair(model, other, variance, variance)

    return {positions: pair(*positions) for positions in pairing(estimates)}


def _of_unlike_slopes(
    sides: Sequence[Sums], slopes: Sequence[Array | float], common: Slopes
) -> Array:
    """Return what a difference's variance gains where two terms have other slopes than `common`."""
    gains = []
    for sums, slope in zip(sides, slopes, strict=True):
        moments, total = sums.moments, over_cells(sums.amount)[:, None, None]
        assert moments is not None
        assert moments.first is not None
        assert moments.second is not None
        squares = 2 * common.offset * (slope - common.slope) * moments.first
        squares += (slopes[0] - slopes[1]) * slope * moments.second
        gains.append(over_cells(ratio(sums.amount, total) * ratio(squares, total)))
    return gains[0] - gains[1]


def _variance(sums: Sums, slopes: Slopes, basis: Sequence[Basis] = ()) -> Array:
    """Return the sum of the rows' squared influences, with the small-sample factor of a `basis`."""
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


def _effective_rows(sums: Sums, kind: Basis) -> Array:
    assert sums.moments is not None
    amount = kind.sum(sums.amount)
    shares = share(sums.amount, amount[:, None, None])
    return share(amount, kind.sum(shares * sums.moments.mean_weight))


def _of_records(slopes: Slopes, block: Block) -> Array:
    records = block.records
    cell = records.segment, bin_of(block), records.positive.view(np.uint8)
    influence = slopes.offset[cell]
    if records.value is not None:
        influence += records.value * np.broadcast_to(slopes.slope, slopes.offset.shape)[cell]
    amounts = block.totals.amounts
    return influence * block.of_class(*ratio(amounts, amounts.sum(axis=0)))


def _relative_variance(metric: SumMetric, sums: Sums, unit: ScoreModel) -> Array:
    """Return the variance of a metric of cells over that of the `unit` model, NaN at a limit."""
    of_unit = unit.variance(metric.estimate(sums))
    return np.where(of_unit > 0, ratio(_variance(sums, metric.influence(sums)), of_unit), np.nan)


def _smoothed(sums: Sums, one_row: Array) -> Sums:
    """Return the sums with half a row in each empty cell."""
    assert sums.moments is not None
    is_empty = sums.rows == 0
    moments = Moments(np.where(is_empty, one_row, sums.moments.mean_weight))
    return Sums(sums.rows + is_empty, np.where(is_empty, one_row / 2, sums.amount), None, moments)


def _unseen_values(metric: SumMetric, sums: Sums, added: Array) -> list[Array]:
    """Return the values with so much more weight in one cell, at each of its extreme terms."""
    values = []
    for cell in np.ndindex(sums.rows.shape[1:]):
        more = np.zeros(sums.rows.shape)
        more[:, *cell] = added[:, *cell]
        for term in metric.extreme_terms(sums, cell[1]):
            total = None if sums.total is None else sums.total + more * term
            values.append(metric.estimate(Sums(sums.rows, sums.amount + more, total)))
    return values


def _least_likely_share(events: Array) -> Array:
    """Return Poisson's lower bound over a very small count of events, and 1 for a larger one."""
    from scipy.special import gammaincinv

    shares, is_few = np.ones(events.shape), (events > 0) & (events < _FEW_EVENTS)
    shares[is_few] = gammaincinv(events[is_few], 0.05) / events[is_few]
    return shares
