"""The weight that a row would have, of a kind that the sample happens to lack.

A few such rows can hide in any sample, so they set the least width of an interval. Where rows were
sampled by score, the low-scoring positives that went unseen would have been heavy ones. The
negatives show how weight varies with the score.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from polars_roc._reduce.ranking.steps import Totals
from polars_roc._reduce.sums.sums import NEGATIVE, POSITIVE, Sums
from polars_roc._util.arrays import Array, share

_PRIOR_ROWS = 0.1  # With no negative near the top, their weight there is taken to be their mean.


class RowWeights(NamedTuple):
    """For positives, then negatives: the mean weight of the rows seen, and of an unseen one."""

    seen: Array
    unseen: Array

    @staticmethod
    def even(n_segments: int) -> RowWeights:
        return RowWeights(*np.ones((2, 2, n_segments)))

    @staticmethod
    def of(totals: Totals, mean_weight: Array, high_weight: Array, high_rows: Array) -> RowWeights:
        """Return the weights, given the weight and the rows of the negatives that score high."""
        mean_pos, mean_neg = share(totals.pos, totals.n_pos), share(totals.neg, totals.n_neg)
        high = (high_weight + _PRIOR_ROWS * mean_neg) / (high_rows + _PRIOR_ROWS)
        # Squared: the score that chose the sample may be another one, which blurs the contrast.
        low_positive = np.minimum(mean_pos * share(mean_weight[1], high) ** 2, mean_weight[1])
        unseen = np.array(
            [np.maximum(mean_weight[0], low_positive), np.maximum(high, mean_weight.min(axis=0))]
        )
        return RowWeights(mean_weight, np.where(unseen > 0, unseen, mean_weight.max(axis=0)))

    @staticmethod
    def of_sums(sums: Sums, totals: Totals) -> RowWeights:
        if sums.weight_sum is None or sums.moments is None:
            return RowWeights.even(len(sums.rows))
        parts = share(sums.weight_sum, sums.weight_sum.sum(axis=1, keepdims=True))
        mean_weight = (parts * sums.moments.mean_weight).sum(axis=1).T[[POSITIVE, NEGATIVE]]
        weight_sum, rows = (
            sums.weight_sum[:, 0, NEGATIVE],
            sums.rows[:, 0, NEGATIVE],
        )  # The flagged ones.
        if sums.total is not None and sums.moments.term_over_weight is not None:
            # A negative's term grows with its score.
            weight_sum, rows = (
                sums.total[:, 0, NEGATIVE],
                weight_sum * sums.moments.term_over_weight[:, 0, NEGATIVE],
            )
        return RowWeights.of(totals, mean_weight, weight_sum, rows)

    def by_cell(self, sums: Sums) -> Array:
        """Return the weight of one more row in each cell. The last bin holds the lowest scores."""
        assert sums.moments is not None
        mean_weight: Array = np.empty(sums.rows.shape)
        mean_weight[..., POSITIVE], mean_weight[..., NEGATIVE] = (
            self.seen[0][:, None],
            self.unseen[1][:, None],
        )
        mean_weight[:, -1, POSITIVE] = self.unseen[0]
        if mean_weight.shape[1] > 1:
            mean_weight[:, -1, NEGATIVE] = self.seen[1]
            mean_weight = np.maximum(
                mean_weight, np.where(sums.rows > 0, sums.moments.mean_weight, 0)
            )
        return np.where(mean_weight > 0, mean_weight, self.unseen.max(axis=0)[:, None, None])
