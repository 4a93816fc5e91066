"""Intervals and tests that stay honest in small samples.

DeLong's variance is itself poorly estimated from few rows, and is 0 whenever they happen to be
separated. A score interval instead takes the variance that each candidate AUC would have, under
the model of Hanley and McNeil as modified by Newcombe, scaled to what the data show.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_roc._inference.variance import Estimate
from polars_roc._inference.wilson import wilson, with_floor, z_value
from polars_roc._util.arrays import Array, ratio, share
from polars_roc._util.noise import without_noise
from polars_roc._util.threads import parallel, spans

_RELIABLE_UNITS = 60
_SMALLEST_SCALE = 1e-6
_ITERATIONS = 8
_LARGEST_Z = 40.0  # Its p-value is below the smallest Float64.


@dataclass(slots=True)
class ScoreModel:
    """An AUC whose variance, were the true value t, is `t * (1 - t) * (flat + curved * h(t))`."""

    value: Array
    flat: Array
    curved: Array

    @staticmethod
    def of(estimate: Estimate, level: float) -> ScoreModel:
        values, variance = estimate.value, estimate.variance
        is_informative = (without_noise(values * (1 - values)) > 0) & ~np.isnan(variance)
        sizes = np.where(is_informative, estimate.effective_rows, estimate.effective_units)
        sizes = np.where(np.isnan(values), 1.0, sizes)
        flat = 1 / (sizes[0] * sizes[1])
        model = ScoreModel(values, flat, flat * np.maximum(sizes.mean(axis=0) - 1, 0))

        observed = ratio(variance * _few_clusters(estimate, level), model.variance())
        observed = np.where(is_informative, observed, 1)
        units = np.where(is_informative, estimate.effective_units.min(axis=0), 0)
        scale = np.maximum(
            with_floor(observed, np.ones(1), units, _RELIABLE_UNITS), _SMALLEST_SCALE
        )
        return ScoreModel(values, model.flat * scale, model.curved * scale)

    def variance(self) -> Array:
        return self.value * (1 - self.value) * self._factor(self.value)

    def bounds(self, z: float) -> tuple[Array, Array]:
        low, high = np.empty((2, len(self.value)))

        def fill(rows: slice) -> None:
            part = ScoreModel(self.value[rows], self.flat[rows], self.curved[rows])
            low[rows], high[rows] = part.bound(z, 0), part.bound(z, 1)

        parallel(fill, spans(len(self.value), 1 << 14))
        return low, high

    def bound(self, z: Array | float, side: int) -> Array:
        """The lower (0) or upper (1) AUC that lies `z` of its own standard errors away.

        `h` only ranges from 1/2 to 2/3, so solving with it held fixed converges quickly.
        """
        bound = self.value
        for _ in range(_ITERATIONS):
            bound = wilson(self.value, z**2 * self._factor(bound))[side]
        return bound

    def _factor(self, t: Array) -> Array:
        return self.flat + self.curved * ((1 - t) / (2 - t) + t / (1 + t))


def difference(
    first: ScoreModel, second: ScoreModel, correlation: Array, level: float, *, tested: Array
) -> tuple[Array, Array, Array]:
    """The bounds of `first - second`, and where `tested` the z at which one of them is 0."""
    from scipy.optimize.elementwise import find_root

    diff, z = without_noise(first.value - second.value), z_value(level)
    forward = first.value, first.flat, first.curved, second.value, second.flat, second.curved
    backward = *forward[3:], *forward[:3]
    low, high = diff - _reach(z, correlation, *forward), diff + _reach(z, correlation, *backward)

    statistic = np.where(tested, 0.0, np.nan)
    rows = (tested & (diff != 0)).nonzero()[0]
    ordered = [np.where(diff > 0, a, b)[rows] for a, b in zip(forward, backward, strict=True)]
    gap, arguments = np.abs(diff[rows]), (correlation[rows], *ordered)
    root = find_root(
        lambda z, gap, *arguments: _reach(z, *arguments) - gap,
        (0.0, _LARGEST_Z),
        args=(gap, *arguments),
        tolerances={"xatol": 1e-12, "xrtol": 1e-12},
    )
    beyond = _LARGEST_Z * ratio(gap, _reach(_LARGEST_Z, *arguments))
    statistic[rows] = np.sign(diff[rows]) * np.where(root.success, root.x, beyond)
    return np.maximum(low, -1), np.minimum(high, 1), statistic


def correlation(first: Array, second: Array, covariance: Array, units: Array) -> Array:
    """The correlation of two AUCs, given their variances.

    A high one narrows the interval, but few units estimate it poorly, so it is drawn back
    about as Student's t would widen. It stays short of 1: no interval may have zero width.
    """
    units = np.maximum(units, 1)
    observed = np.where(first * second > 0, ratio(covariance, np.sqrt(first * second)), 0)
    cautious = np.maximum(1 - (1 - observed) * (1 + 4 / units), np.minimum(observed, 0))
    return np.clip(cautious, -1, 1 - 1 / units**2)


def _reach(z: Array | float, correlation: Array, *models: Array) -> Array:
    """How far below its estimate a difference can lie (Zou and Donner's MOVER)."""
    first, second = ScoreModel(*models[:3]), ScoreModel(*models[3:])
    down, up = first.value - first.bound(z, 0), second.bound(z, 1) - second.value
    return np.sqrt(np.maximum((down - up) ** 2 + 2 * (1 - correlation) * down * up, 0))


def _few_clusters(estimate: Estimate, level: float) -> Array | float:
    """Widen as Student's t would, to the extent that rows share clusters."""
    if estimate.clusters is None:
        return 1.0
    from scipy.special import stdtrit

    t = stdtrit(np.maximum(estimate.units.min(axis=0) - 1, 1), (1 + level) / 2)
    shared = 1 - share(estimate.clusters, estimate.totals.rows.sum(axis=0))
    return 1 + ((t / z_value(level)) ** 2 - 1) * shared
