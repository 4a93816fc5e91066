"""From an estimate to its score model: the observed variance, with floors for small samples."""

from dataclasses import replace

import numpy as np

from polars_roc._inference.score_interval import DOWN, UP, ScoreModel, z_value
from polars_roc._inference.variance import Estimate, summed_variance
from polars_roc._metrics.metric import RankMetric, SumMetric
from polars_roc._reduce.sums.sums import Moments, Sums
from polars_roc._util.arrays import Array, ratio, share
from polars_roc._util.noise import without_noise

_RELIABLE_UNITS = 60
_MANY_UNITS = 600
_SMALLEST_SCALE = 1e-6
# An interval allows for z squared unseen rows in a cell, as Wilson's does, and at 95% for 3 of
# the worst kind in a ranking.
_Z = z_value(0.95)
_UNSEEN_RANKED = 3 / _Z**2
_FEW_EVENTS = 3.5
_RELIABLE_EVENTS = 8


def score_model(estimate: Estimate, level: float | None, *, wilson: bool = False) -> ScoreModel:
    """With a `level`, it is widened for few clusters as Student's t would be.

    `wilson` keeps a proportion to Wilson's interval also where a cell has very few rows.
    """
    metric, design = estimate.metric, design_effect(estimate)
    if isinstance(metric, RankMetric):
        model = _ranked(metric, estimate, design, _doubt(estimate, design) if level else 1.0)
    else:
        assert isinstance(metric, SumMetric)
        model = _summed(metric, estimate, design, level, wilson=wilson)
    if not metric.has_variance:
        return replace(model, flat=np.full(len(model.value), np.nan))
    # A value that rests on a few large terms or heavy rows is skewed, and its variance seldom
    # shows that.
    events = share(model.variance(), np.maximum(model.down, model.up) ** 2)
    skew = 1 if estimate.sums and estimate.sums.total is not None else estimate.unevenness
    model = replace(model, blend=np.nan_to_num(skew / (1 + (events / _RELIABLE_EVENTS) ** 2)))
    if level is None or (clustering := estimate.clustering) is None:
        return model
    shared = 1 - share(clustering.count, estimate.totals.rows.sum(axis=0))
    units = estimate.effective_clusters.min(axis=0)
    return model.scaled(1 + (_student(units, level) - 1) * shared)


def design_effect(estimate: Estimate) -> Array:
    """The variance over that of independent rows. Without evidence, a cluster is as one row."""
    if (clustering := estimate.clustering) is None:
        return np.ones(len(estimate.value))
    as_one = share(estimate.effective_rows, clustering.effective).max(axis=0)
    observed = ratio(clustering.leveraged, estimate.row_variance)
    return np.where(
        (estimate.row_variance > 0) & ~np.isnan(observed), observed, np.maximum(as_one, 1)
    )


def _doubt(estimate: Estimate, design: Array) -> Array:
    """The share of the worst unseen rows to allow for: all in small samples, a third in large."""
    weight_sums = np.array([estimate.totals.pos, estimate.totals.neg])
    units = share(weight_sums, estimate.weights.unseen).min(axis=0) / np.maximum(design, 1)
    return (1 + 2 / (1 + np.minimum(units / _MANY_UNITS, 1e6) ** 6)) / 3


def _ranked(
    metric: RankMetric[object], estimate: Estimate, design: Array, doubt: Array | float
) -> ScoreModel:
    """Hanley and McNeil's variance as modified by Newcombe, scaled to what the data show."""
    (low, high), value, totals = metric.limits, estimate.value, estimate.totals
    clustering, is_defined = estimate.clustering, ~np.isnan(value)
    variance = clustering.leveraged if clustering else estimate.row_variance
    units = clustering.effective if clustering else estimate.effective_rows
    is_informative = (
        without_noise((value - low) * (high - value), (high - low) ** 2) > 0
    ) & ~np.isnan(variance)
    rows = np.where(is_informative, estimate.effective_rows, units)
    sizes = np.where(is_defined, np.maximum(metric.sizes(*rows), 1), 1)
    flat = 1 / (sizes[0] * sizes[1])
    model = replace(
        ScoreModel.known(metric.limits, value), flat=flat, curved=flat * (sizes.mean(axis=0) - 1)
    )

    observed = np.where(is_informative, ratio(variance, model.variance()), 1)
    scale = with_floor(observed, np.where(is_informative, units.min(axis=0), 0))
    unseen = ratio(estimate.weights.unseen, np.array(metric.sizes(totals.pos, totals.neg)))
    step = _UNSEEN_RANKED * np.where(is_defined, unseen.max(axis=0), 0) * np.maximum(design, 1)
    step *= doubt
    model = model.scaled(np.maximum(scale, _SMALLEST_SCALE))
    return replace(model, down=step * (value - low), up=step * (high - value))


def _summed(
    metric: SumMetric, estimate: Estimate, design: Array, level: float | None, *, wilson: bool
) -> ScoreModel:
    sums, value = estimate.sums, estimate.value
    assert sums is not None
    mean_weight = estimate.weights.by_cell(sums)
    model = replace(ScoreModel.known(metric.limits, value), flat=np.ones(len(value)))
    if not metric.has_variance:
        return model

    rows = _Z**2 * np.maximum(design, 1) * (1 if sums.total is None else _doubt(estimate, design))
    ends = _unseen_values(metric, sums, mean_weight * rows[:, None, None])
    if sums.total is None:
        flat = np.fmax(*(_flat(metric, own, model) for own in (sums, _smoothed(sums, mean_weight))))
        ends += [] if wilson else _lucky_values(metric, sums)
    else:
        flat = share(np.nan_to_num(estimate.row_variance), model.variance())
        if level and not estimate.clustering:
            flat *= _student(estimate.effective_rows.min(axis=0), level)
    if estimate.clustering:
        flat *= with_floor(design, estimate.clustering.effective.min(axis=0))

    reaches = value - np.fmin.reduce([value, *ends]), np.fmax.reduce([value, *ends]) - value
    down, up = (
        per_squared_z(r, np.abs(metric.limits[s] - value))
        for s, r in zip((DOWN, UP), reaches, strict=True)
    )
    return replace(model, flat=np.nan_to_num(flat), down=down, up=up)


def _flat(metric: SumMetric, sums: Sums, unit: ScoreModel) -> Array:
    """The variance of a metric of cells, over that of the `unit` model; NaN at a limit."""
    shape = unit.variance(metric.estimate(sums))
    return np.where(shape > 0, ratio(summed_variance(sums, metric.influence(sums)), shape), np.nan)


def _smoothed(sums: Sums, mean_weight: Array) -> Sums:
    """With half a row in each empty cell."""
    assert sums.moments is not None
    is_empty = sums.rows == 0
    moments = Moments(np.where(is_empty, mean_weight, sums.moments.mean_weight))
    return Sums(
        sums.rows + is_empty, np.where(is_empty, mean_weight / 2, sums.amount), None, moments
    )


def _unseen_values(metric: SumMetric, sums: Sums, added: Array) -> list[Array]:
    """The values with so much more weight_sum in one cell, at either of the extreme terms."""
    values = []
    for cell in np.ndindex(sums.rows.shape[1:]):
        more = np.zeros(sums.rows.shape)
        more[:, *cell] = added[:, *cell]
        for term in metric.extreme_terms[cell[1]]:
            total = None if sums.total is None else sums.total + more * term
            values.append(metric.estimate(Sums(sums.rows, sums.amount + more, total)))
    return values


def _lucky_values(metric: SumMetric, sums: Sums) -> list[Array]:
    """The values if a cell of very few rows is at its `least_likely_share`."""
    assert sums.moments is not None
    shares, values = least_likely_share(share(sums.amount, sums.moments.mean_weight)), []
    for cell in np.ndindex(sums.rows.shape[1:]):
        if (shares[:, *cell] < 1).any():
            weight_sum = sums.amount.astype(np.float64)
            weight_sum[:, *cell] *= shares[:, *cell]
            values.append(metric.estimate(Sums(sums.rows, weight_sum)))
    return values


def least_likely_share(events: Array) -> Array:
    """Of very few events: Poisson's lower bound, which lies below Wilson's. Of more, all."""
    from scipy.special import gammaincinv

    shares, is_few = np.ones(events.shape), (events > 0) & (events < _FEW_EVENTS)
    shares[is_few] = gammaincinv(events[is_few], 0.05) / events[is_few]
    return shares


def per_squared_z(reach: Array, room: Array) -> Array:
    """The inverse of `ScoreModel.unseen_reach` at 95%."""
    return np.nan_to_num(share(reach, np.maximum(1 - share(reach, room), 1e-9))) / _Z**2


def with_floor(ratios: Array, units: Array) -> Array:
    """Raise a ratio of variances towards 1, fully with few units and hardly at all with many."""
    return ratios + np.maximum(1 - ratios, 0) / (1 + (units / _RELIABLE_UNITS) ** 3)


def _student(units: Array, level: float) -> Array:
    """By how much Student's t on so many units widens a variance."""
    from scipy.special import stdtrit

    return (stdtrit(np.maximum(units - 1, 1), (1 + level) / 2) / z_value(level)) ** 2
