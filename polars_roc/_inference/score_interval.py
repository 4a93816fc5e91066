"""Intervals that stay honest in small samples.

A variance is itself poorly estimated from few rows, and is 0 whenever they happen to agree. A
score interval instead takes the variance that each candidate value would have. It also reaches as
far as a few unseen rows could move the value.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import isinf
from statistics import NormalDist
from typing import Any

import numpy as np

from polars_roc._util.arrays import Array, ratio, share
from polars_roc._util.noise import without_noise
from polars_roc._util.threads import parallel, spans

DOWN, UP = 0, 1
Z95 = NormalDist().inv_cdf(0.975)
_RELIABLE_UNITS = 60  # With fewer, a variance below the model's is more often luck than fact.
_ITERATIONS = 8
_LARGEST_Z = 40.0  # Its p-value is below the smallest Float64.


def z_value(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def wilson(rate: Array, scale: Array) -> tuple[Array, Array]:
    """Return the two solutions p of `(rate - p)**2 == scale * p * (1 - p)`."""
    reach = np.sqrt(scale * (rate * (1 - rate) + scale / 4)) + scale / 2
    # Written as quotients, the bounds are exactly 0 and 1 where the rate is.
    return share(rate**2, rate + reach), 1 - share((1 - rate) ** 2, 1 - rate + reach)


@dataclass(slots=True)
class ScoreModel:
    """Values, and the variance that each would have were the truth some other `t`.

    With the `limits` scaled to 0 and 1, that is `t * (1 - t) * (flat + curved * h(t))`, where `h`
    is Hanley and McNeil's. With one limit it is `flat` times the distance from that, as for a
    count, and with none just `flat`.

    Attributes
    ----------
    limits
        The metric's, or each value's own.
    down, up
        How far unseen rows can move the value each way, per squared z, while that is little.
    skew
        How much of the shorter reach, by variance or by unseen rows, adds to the longer.
    """

    limits: tuple[float, float] | tuple[Array, Array]
    value: Array
    flat: Array
    curved: Array
    down: Array
    up: Array
    skew: Array

    @staticmethod
    def known(limits: tuple[float, float], value: Array) -> ScoreModel:
        return ScoreModel(limits, value, *np.zeros((5, len(value))))

    def __getitem__(self, rows: Array | slice) -> ScoreModel:
        return self.apply(lambda field: field[rows])

    def apply(self, function: Callable[[Array], Array]) -> ScoreModel:
        fields = self.value, self.flat, self.curved, self.down, self.up, self.skew
        limits: Any = tuple(end if isinstance(end, float) else function(end) for end in self.limits)
        return ScoreModel(limits, *map(function, fields))

    def room(self, side: int) -> Array:
        """Return how far each value lies from its limit on this side."""
        return np.abs(self.limits[side] - self.value)

    def is_open(self, side: int) -> bool:
        return isinstance(end := self.limits[side], float) and isinf(end)

    def scaled(self, factor: Array | float) -> ScoreModel:
        """Return the model with so many times the variance."""
        return replace(self, flat=self.flat * factor, curved=self.curved * factor)

    def reaching(self, values: Sequence[Array]) -> ScoreModel:
        """Return the model with an interval that at 95% takes in all these values."""
        below, above = self.value - np.fmin.reduce(values), np.fmax.reduce(values) - self.value
        down = np.maximum(self.down, per_squared_z(below.clip(0), self.room(DOWN)))
        up = np.maximum(self.up, per_squared_z(above.clip(0), self.room(UP)))
        return replace(self, down=down, up=up)

    def variance(self, truth: Array | None = None) -> Array:
        (low, high), truth = self.limits, self.value if truth is None else truth
        if self.is_open(DOWN) and self.is_open(UP):
            return np.where(np.isnan(truth), np.nan, self.flat)
        if self.is_open(DOWN) or self.is_open(UP):
            return np.maximum(truth - low if self.is_open(UP) else high - truth, 0) * self.flat
        t = np.clip((truth - low) / (high - low), 0, 1)
        return t * (1 - t) * self._factor(t) * (high - low) ** 2

    def bounds(self, z: float) -> tuple[Array, Array]:
        low, high = np.empty((2, len(self.value)))

        def fill(rows: slice) -> None:
            low[rows], high[rows] = (self[rows].bound(z, side) for side in (DOWN, UP))

        parallel(fill, spans(len(self.value), 1 << 14))
        return low, high

    def bound(self, z: Array | float, side: int) -> Array:
        """Return the score bound, or a further one that allows for unseen rows."""
        plain = self._score_bound(z, side)
        by_variance, by_unseen = np.abs(plain - self.value), self.unseen_reach(z, side)
        shorter = np.minimum(by_variance, by_unseen)
        reach = np.sqrt(np.maximum(by_variance, by_unseen) ** 2 + self.skew * shorter**2)
        bound = np.clip(self.value + (reach if side == UP else -reach), *self.limits)
        return np.where(without_noise(reach - by_variance, reach) > 0, bound, plain)

    def tail_reach(self, z: Array | float, side: int) -> Array:
        """Return how far the bound lies, also at the large z that a family of tests asks for.

        There a score bound is too close on the side of a near limit: few events where fewer are
        expected are likelier than the normal law says. The cube root of a count is nearly normal
        (Wilson and Hilferty), so it takes over between z of 2 and 3.
        """
        reach, room = np.abs(self.bound(z, side) - self.value), self.room(side)
        if self.is_open(side):
            return reach
        left = np.maximum(1 - share(z * np.sqrt(self.variance()), 3 * room), 0)
        return reach + np.clip(z - 2, 0, 1) * np.maximum(room * (1 - left**3) - reach, 0)

    def unseen_reach(self, z: Array | float, side: int) -> Array:
        reach, room = z**2 * (self.down, self.up)[side], self.room(side)
        return np.where(room > 0, ratio(reach, 1 + ratio(reach, room)), 0)

    def unseen_step(self, side: int) -> Array:
        """Return the reach at 95%, per squared z. Unlike `down` and `up`, it heeds the limits."""
        return self.unseen_reach(Z95, side) / Z95**2

    def _score_bound(self, z: Array | float, side: int) -> Array:
        """Return the value that lies `z` of its own standard errors away.

        `h` only ranges from 1/2 to 2/3, so solving with it held fixed converges quickly.
        """
        low, high = self.limits
        if self.is_open(DOWN) and self.is_open(UP):
            return self.value + (z if side == UP else -z) * np.sqrt(self.flat)
        if self.is_open(DOWN) or self.is_open(UP):
            limit, sign = (low, 1) if self.is_open(UP) else (high, -1)
            room, scale = np.abs(self.value - limit), z**2 * self.flat
            far = room + scale / 2 + np.sqrt(scale * (room + scale / 4))
            return limit + sign * (far if self.is_open(side) else share(room**2, far))
        bound = value = np.clip((self.value - low) / (high - low), 0, 1)
        for _ in range(_ITERATIONS if self.curved.any() else 1):
            bound = wilson(value, z**2 * self._factor(bound))[side]
        return low + bound * (high - low)

    def _factor(self, t: Array) -> Array:
        return self.flat + self.curved * ((1 - t) / (2 - t) + t / (1 + t))


def difference(
    first: ScoreModel, second: ScoreModel, correlation: Array, level: float, *, tested: Array
) -> tuple[Array, Array, Array]:
    """Return the bounds of `first - second`, and where `tested` the z at which one is 0."""
    from scipy.optimize.elementwise import find_root

    diff, z = without_noise(first.value - second.value), z_value(level)
    low = diff - difference_reach(z, first, second, correlation)
    high = diff + difference_reach(z, second, first, correlation)

    statistic = np.where(tested, 0.0, np.nan)
    for sign, (higher, lower) in ((1, (first, second)), (-1, (second, first))):

        def shortfall(
            z: Array, rows: Array, pair: tuple[ScoreModel, ...] = (higher, lower)
        ) -> Array:
            rows = rows.astype(np.intp)
            return difference_reach(z, pair[0][rows], pair[1][rows], correlation[rows]) - np.abs(
                diff[rows]
            )

        if len(rows := (tested & (sign * diff > 0)).nonzero()[0]):
            tolerances = {"xatol": 1e-12, "xrtol": 1e-12}
            root = find_root(
                shortfall, (0.0, _LARGEST_Z), args=(rows * 1.0,), tolerances=tolerances
            )
            gap = np.abs(diff[rows])
            beyond = _LARGEST_Z * ratio(gap, shortfall(np.array(_LARGEST_Z), rows) + gap)
            statistic[rows] = sign * np.where(root.success, root.x, beyond)
    span = second.limits[1] - second.limits[0]
    return np.maximum(low, -span), np.minimum(high, span), statistic


def correlation(first: Array, second: Array, covariance: Array) -> Array:
    """Return the correlation of two values with these variances; 0 where one has none."""
    return np.where(first * second > 0, ratio(covariance, np.sqrt(first * second)), 0).clip(-1, 1)


def difference_reach(
    z: Array | float, first: ScoreModel, second: ScoreModel, correlation: Array
) -> Array:
    """Return how far below its estimate a difference can lie (Zou and Donner's MOVER)."""
    down, up = first.tail_reach(z, DOWN), second.tail_reach(z, UP)
    return np.sqrt(np.maximum((down - up) ** 2 + 2 * (1 - correlation) * down * up, 0))


def per_squared_z(reach: Array, room: Array) -> Array:
    """Return the step for which `ScoreModel.unseen_reach` is this `reach` at 95%."""
    return np.nan_to_num(share(reach, np.maximum(1 - share(reach, room), 1e-9))) / Z95**2


def with_floor(ratios: Array, units: Array) -> Array:
    """Return ratios of variances raised towards 1: fully with few units, hardly with many."""
    return ratios + np.maximum(1 - ratios, 0) / (1 + (units / _RELIABLE_UNITS) ** 3)


def student_factor(units: Array, level: float) -> Array:
    """Return by how much Student's t on so many units widens a variance."""
    from scipy.special import stdtrit

    return (stdtrit(np.maximum(units - 1, 1), (1 + level) / 2) / z_value(level)) ** 2
