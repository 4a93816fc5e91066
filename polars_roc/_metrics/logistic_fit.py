"""The maximum-likelihood line from a score's logit to the log odds of a positive, by segment.

A first pass over the ranking pools its points into stretches, on which the line is nearly found.
Newton's method then needs two or three exact passes, each of which only adds up five numbers.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from polars_roc._inputs.columns import Column
from polars_roc._inputs.scores import ranked_dtype, read_probabilities
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.keys import from_keys
from polars_roc._reduce.ranking.partials import gather
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._util.arrays import Array, group_offsets, group_sum, ratio, share

_MOST_STEPS = 100
_SETTLED, _ROUGHLY_SETTLED = 1e-9, 1e-6  # The most that a last step moves any log odds.
_UNDAMPED = 0.1  # Up to such a move, Newton's whole step is safe.
_LARGEST_LOG_ODDS = 700  # Beyond it, the odds would overflow.


class Line(NamedTuple):
    """Per segment: log odds of `level + tilt * z`, where z is `(logit - centre) / reach`.

    `information` holds the means of p(1 - p) times 1, z and z squared. `tilt` is NaN without a fit.
    """

    centre: Array
    reach: Array
    level: Array
    tilt: Array
    information: Array

    def predictions(self, block: Block, score: Column) -> tuple[Array, Array]:
        """Return z and the fitted probability at each point of a block."""
        centre, reach, level, tilt = (block.broadcast(each[block.segments]) for each in self[:4])
        z = logits(block, score)
        z -= centre
        z /= reach
        return z, _expit(z * tilt + level)


class _Stretches(NamedTuple):
    """Consecutive points: their mean logit, and each class's share of the segment."""

    segment: Array
    logit: Array
    pos: Array
    neg: Array


class _Survey(NamedTuple):
    """`extremes` has each segment's highest logit and negated lowest, for both classes in turn."""

    stretches: _Stretches
    extremes: Array


def fit_line(ranking: Ranking, score: Column, *, is_slope_fixed: bool) -> Line:
    """Return each segment's line, with a slope of 1 in the logit if that `is_slope_fixed`."""
    survey = partial(_survey, score)
    partials, size = gather(ranking, survey), ranking.n_segments
    if partials.is_empty:
        return Line._make([*np.full((4, size), np.nan), np.full((3, size), np.nan)])
    surveys, extremes = partials.each(survey), np.full((size, 4), -np.inf)
    np.maximum.at(extremes, partials.segment, np.concatenate([each.extremes for each in surveys]))
    highest, lowest = extremes.T[::2], -extremes.T[1::2]
    has_fit = (partials.totals.rows > 0).all(axis=0)
    if not is_slope_fixed:  # Unless the classes overlap, the likelihood has no maximum.
        has_fit &= (highest > lowest[::-1]).all(axis=0)
    high, low = (np.where(has_fit, end, 0) for end in (highest.max(axis=0), lowest.min(axis=0)))
    centre, reach = (high + low) / 2, np.where(high > low, (high - low) / 2, 1)
    start = (centre, reach) if is_slope_fixed else np.zeros((2, size))
    line = Line(centre, reach, start[0], np.where(has_fit, start[1], np.nan), np.zeros((3, size)))

    stretches = _Stretches(*map(np.concatenate, zip(*(s.stretches for s in surveys), strict=True)))
    pooled = partial(_pooled_sums, stretches, partials.totals.rows.sum(axis=0))
    rough = _newton(line, pooled, is_slope_fixed, _ROUGHLY_SETTLED)
    level, tilt = np.where(np.isnan(rough.tilt), line[2:4], rough[2:4])

    def exact_sums(line: Line) -> Array:
        def of_block(block: Block) -> Array:
            whole = block.totals.pos + block.totals.neg
            pos, amount = block.pos, block.pos + block.neg
            return _sums(*line.predictions(block, score), pos, amount, block.offsets) / whole[
                :, None
            ].clip(1e-300)

        return gather(ranking, of_block).sum(of_block).T

    return _newton(line._replace(level=level, tilt=tilt), exact_sums, is_slope_fixed, _SETTLED)


def logits(block: Block, score: Column) -> Array:
    """Return each point's logit. As in log loss, certainty is one step short of 0 and 1."""
    scores = from_keys(block.keys_at(), ranked_dtype(score), score.is_lower)
    given = read_probabilities(scores, score)
    step = float(np.finfo(given.dtype).eps)
    odds = given.astype(np.float64, copy=False).clip(step, 1 - step)
    odds /= 1 - odds
    return np.log(odds, out=odds)


def _expit(log_odds: Array) -> Array:
    """Return the probabilities, in place. SciPy's function has no vector instructions."""
    odds = np.exp(np.minimum(log_odds, _LARGEST_LOG_ODDS, out=log_odds), out=log_odds)
    return np.divide(odds, odds + 1, out=odds)


def _survey(score: Column, block: Block) -> _Survey:
    logit, totals, starts = logits(block, score), block.totals, block.offsets[:-1]
    extremes = [
        np.maximum.reduceat(np.where(amount > 0, end, -np.inf), starts)
        for amount in (block.pos, block.neg)
        for end in (logit, -logit)
    ]
    # A segment of n rows leaves about half the root of n stretches.
    n_rows = 2 * np.sqrt(np.median(totals.n_pos + totals.n_neg))
    stride = max(int(n_rows * len(logit) / len(block.records)), 1)
    offsets = np.union1d(np.arange(0, len(logit), stride), block.offsets)
    position = block.offsets.searchsorted(offsets[:-1], "right") - 1
    pos, neg = (group_sum(amount, offsets) for amount in (block.pos, block.neg))
    mean = share(group_sum(logit * (block.pos + block.neg), offsets), pos + neg)
    whole = (totals.pos + totals.neg)[position]
    stretches = _Stretches(block.segments[position], mean, pos / whole, neg / whole)
    return _Survey(stretches, np.column_stack(extremes))


def _pooled_sums(stretches: _Stretches, n_rows: Array, line: Line) -> Array:
    """Return `_sums` of the stretches. Pooling can separate the classes, so a row is mixed in."""
    segment, logit, pos, neg = stretches
    z, offsets = (logit - line.centre[segment]) / line.reach[segment], group_offsets(segment)
    mixed = pos + (neg - pos) / (2 * n_rows[segment] + 2)
    sums, fitted = np.zeros((len(n_rows), 5)), _expit(z * line.tilt[segment] + line.level[segment])
    sums[segment[offsets[:-1]]] = _sums(z, fitted, mixed, pos + neg, offsets)
    return sums.T


def _sums(z: Array, fitted: Array, pos: Array, amount: Array, offsets: Array) -> Array:
    """Return each segment's gradient of the log-likelihood, and then its information."""
    expected = fitted * amount
    residual = pos - expected
    variance = np.multiply(expected, np.subtract(1, fitted, out=fitted), out=expected)
    sums = []
    for values, n_moments in (residual, 2), (variance, 3):
        for moment in range(n_moments):
            sums.append(
                group_sum(np.multiply(values, z, out=values) if moment else values, offsets)
            )
    return np.column_stack(sums)


def _newton(
    line: Line, sums: Callable[[Line], Array], is_slope_fixed: bool, settled: float
) -> Line:
    """Return the line at which the gradient vanishes, with NaN where it does not settle.

    A step that would move some log odds by d is shortened to log(1 + d), which always raises the
    likelihood (Bach 2010).
    """
    for _ in range(_MOST_STEPS):
        of_level, of_tilt, *information = sums(line)
        flat, cross, square = information
        steps = np.array([ratio(of_level, flat), 0 * of_tilt])
        if not is_slope_fixed:
            solved = [square * of_level - cross * of_tilt, flat * of_tilt - cross * of_level]
            steps = ratio(np.array(solved), flat * square - cross**2)
        steps[:, ~np.isfinite(steps).all(axis=0)] = np.nan
        move = np.abs(steps).sum(axis=0)
        level, tilt = line[2:4] + steps * np.where(move > _UNDAMPED, share(np.log1p(move), move), 1)
        line = line._replace(level=level, tilt=tilt, information=np.array(information))
        if not (is_moving := move > settled * (1 + np.abs(tilt))).any():
            break
    return line._replace(tilt=np.where(is_moving, np.nan, line.tilt))
