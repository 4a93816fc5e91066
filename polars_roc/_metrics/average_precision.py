"""Precision averaged over the positives: the step-wise area under the precision-recall curve."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polars_roc._metrics.metric import FirstPass, Metric, Points, RankMetric
from polars_roc._reduce.ranking.steps import Products, Steps, Totals
from polars_roc._util.arrays import Array, group_cumsum, share

_FIXED_POINT = 2.0**60  # As integers, precisions add up the same on every engine.


class Precisions(NamedTuple):
    """The sum of the positives' precisions, and with weights the sum of those."""

    total: Products
    recalled: Array | None


@dataclass(frozen=True, kw_only=True)
class AveragePrecision(RankMetric[Precisions]):
    name: str = "average_precision"
    title: str = "average precision"
    is_smooth: bool = False
    prevalence: float | None = None

    @property
    def needs(self) -> Points:
        return "each positive"

    def reduce(self, steps: Steps) -> Precisions:
        precision = steps.tp / self._flagged(steps)
        if steps.is_weighted:
            return Precisions(Products.of(steps.dot, steps.pos, precision, 0), steps.sum(steps.pos))
        precision *= _FIXED_POINT
        return Precisions(
            Products.of(steps.dot, steps.pos, precision.astype(np.int64), np.inf), None
        )

    def estimate(self, sums: Precisions, totals: Totals) -> Array:
        whole = totals.pos * _FIXED_POINT if sums.recalled is None else sums.recalled
        return totals.if_both_classes(sums.total.over(whole))

    def influence_sums(self, steps: Steps) -> Array:
        """The sums of the two `_effects`, and how the estimate falls with more of all negatives."""
        precision, of_positive, of_negative = self._effects(steps)
        dilution = share(steps.dot(steps.pos, precision * (1 - precision)), steps.totals.pos)
        return np.column_stack([steps.sum(of_positive), steps.sum(of_negative), dilution])

    def influence(self, steps: Steps, first: FirstPass) -> tuple[Array, Array]:
        """A row changes the precision of every positive from its own point down."""
        precision, *effects = self._effects(steps)
        later = first.after[steps.end][0] if steps.end else np.zeros(2)
        for side, effect in enumerate(effects):
            total = steps.sum(effect)
            total[-1] += later[side]
            effect -= group_cumsum(effect, steps.offsets)
            effect += steps.broadcast(total)

        shift, totals = np.zeros(len(steps.segments)), steps.totals
        if self.prevalence is not None:  # Then the classes' own totals move nothing.
            shift = first.sums[steps.segments, 2]
        of_positive = (
            effects[0] + precision - steps.broadcast(first.estimate[steps.segments] + shift)
        )
        odds = share(totals.neg * self._worth(totals), totals.pos)
        return of_positive, steps.broadcast(shift) - effects[1] * steps.broadcast(odds)

    def sizes(self, n_pos: Array, n_neg: Array) -> tuple[Array, Array]:
        """The negatives that matter are those among the positives."""
        return n_pos / 2, np.minimum(n_pos, n_neg) / 2

    def at_prevalence(self, prevalence: float) -> Metric:
        return AveragePrecision(prevalence=prevalence)

    def _effects(self, steps: Steps) -> tuple[Array, Array, Array]:
        """Precision, and how a positive above raises it, or a negative lowers it, times `pos`."""
        flagged = self._flagged(steps)
        precision, part = steps.tp / flagged, steps.pos / flagged
        of_negative = part * precision
        return precision, np.subtract(part, of_negative, out=part), of_negative

    def _flagged(self, steps: Steps) -> Array:
        fp = (
            steps.fp
            if self.prevalence is None
            else steps.fp * steps.broadcast(self._worth(steps.totals))
        )
        flagged = np.add(steps.tp, fp, dtype=np.float64)
        flagged += flagged == 0  # Only a resample can have points where nothing is flagged yet.
        return flagged

    def _worth(self, totals: Totals) -> Array:
        """The weight that a negative needs to give the `prevalence`."""
        if self.prevalence is None:
            return np.ones(1)
        return share(totals.pos, totals.neg) * (1 / self.prevalence - 1)
