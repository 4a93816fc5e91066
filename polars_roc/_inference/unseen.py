"""The weight that a row would have, of a kind that the sample happens to lack.

A few such rows can hide in any sample, so they set the least width of an interval. Where rows were
sampled by score, the low-scoring positives that went unseen would have been heavy ones. The
negatives show how weight varies with the score.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from polars_roc._ranking.steps import Totals
from polars_roc._sums.sums import NEGATIVE, POSITIVE, Sums
from polars_roc._util.arrays import Array, share

_PRIOR_ROWS = 0.1  # With no negative near the top, their weight there is taken to be their mean.


class Weights(NamedTuple):
    """For positives, then negatives: the grain of the rows seen, and that of an unseen one."""

    grain: Array
    unseen: Array

    @staticmethod
    def even(n_segments: int) -> Weights:
        return Weights(*np.ones((2, 2, n_segments)))

    @staticmethod
    def of(totals: Totals, grain: Array, high_mass: Array, high_rows: Array) -> Weights:
        """Given the mass and the rows of the negatives that score high."""
        mean_pos, mean_neg = share(totals.pos, totals.n_pos), share(totals.neg, totals.n_neg)
        high = (high_mass + _PRIOR_ROWS * mean_neg) / (high_rows + _PRIOR_ROWS)
        # Squared: the score that chose the sample may be another one, which blurs the contrast.
        low_positive = np.minimum(mean_pos * share(grain[1], high) ** 2, grain[1])
        unseen = np.array([np.maximum(grain[0], low_positive), np.maximum(high, grain.min(axis=0))])
        return Weights(grain, np.where(unseen > 0, unseen, grain.max(axis=0)))

    @staticmethod
    def of_sums(sums: Sums, totals: Totals) -> Weights:
        if sums.mass is None or sums.moments is None:
            return Weights.even(len(sums.rows))
        parts = share(sums.mass, sums.mass.sum(axis=1, keepdims=True))
        grain = (parts * sums.moments.grain).sum(axis=1).T[[POSITIVE, NEGATIVE]]
        mass, rows = sums.mass[:, 0, NEGATIVE], sums.rows[:, 0, NEGATIVE]  # The flagged ones.
        if sums.total is not None and sums.moments.lightness is not None:
            # A negative's term grows with its score.
            mass, rows = sums.total[:, 0, NEGATIVE], mass * sums.moments.lightness[:, 0, NEGATIVE]
        return Weights.of(totals, grain, mass, rows)

    def by_cell(self, sums: Sums) -> Array:
        """The grain of one more row in each cell. The last bin holds the lowest scores."""
        assert sums.moments is not None
        grain: Array = np.empty(sums.rows.shape)
        grain[..., POSITIVE], grain[..., NEGATIVE] = self.grain[0][:, None], self.unseen[1][:, None]
        grain[:, -1, POSITIVE] = self.unseen[0]
        if grain.shape[1] > 1:
            grain[:, -1, NEGATIVE] = self.grain[1]
            grain = np.maximum(grain, np.where(sums.rows > 0, sums.moments.grain, 0))
        return np.where(grain > 0, grain, self.unseen.max(axis=0)[:, None, None])
