"""The area under the curve: the share of (positive, negative) pairs in the right order."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polars_roc._metrics.metric import FirstPass, RankMetric
from polars_roc._reduce.ranking.steps import Products, Steps, Totals
from polars_roc._util.arrays import Array


class Area(NamedTuple):
    """The trapezoids to the right of the curve's rises, and with weights their height.

    Counted, the area is twice the pairs in the right order. Weighted, its widths are rates.
    """

    area: Products
    height: Array | None


@dataclass(frozen=True, kw_only=True)
class Auc(RankMetric[Area]):
    name: str = "auc"
    title: str = "AUC"
    chance: float | None = 0.5

    def reduce(self, steps: Steps) -> Area:
        area = Products.of(steps.dot, steps.pos, _widths(steps), most_pairs(steps))
        return Area(area, steps.sum(steps.pos) if steps.is_weighted else None)

    def estimate(self, sums: Area, totals: Totals) -> Array:
        whole = 2.0 * totals.pos * totals.neg if sums.height is None else sums.height
        return totals.if_both_classes(np.minimum(sums.area.over(whole), 1))

    def influence(self, steps: Steps, first: FirstPass) -> tuple[Array, Array]:
        """A row's placement, the share of the other class that it beats, less the AUC."""
        auc, half = steps.broadcast(first.estimate[steps.segments]), np.multiply(steps.neg, 0.5)
        of_positive = steps.of_negatives(np.subtract(half, steps.fp, out=half))
        of_positive += 1 - auc
        half = np.multiply(steps.pos, -0.5, out=half)
        of_negative = steps.of_positives(np.add(half, steps.tp, out=half))
        of_negative -= auc
        return of_positive, of_negative


def most_pairs(steps: Steps) -> float:
    """Return a bound on a segment's counted `Area`."""
    return 0 if steps.is_weighted else 2.0 * steps.totals.pos.max() * steps.totals.neg.max()


def _widths(steps: Steps) -> Array:
    """Return the negatives that each step's positives beat, in the units of `Area`."""
    if steps.is_weighted:
        return 1 - steps.of_negatives(steps.fp - steps.neg / 2)
    doubled = steps.broadcast(steps.totals.neg) - steps.fp
    doubled += doubled
    doubled += steps.neg
    return doubled


@dataclass(frozen=True, kw_only=True)
class Gini(Auc):
    """The Gini coefficient, or accuracy ratio: the AUC on a scale from -1 to 1."""

    name: str = "gini"
    title: str = "Gini"
    limits: tuple[float, float] = (-1.0, 1.0)
    chance: float | None = 0.0

    def estimate(self, sums: Area, totals: Totals) -> Array:
        return 2 * super().estimate(sums, totals) - 1

    def influence(self, steps: Steps, first: FirstPass) -> tuple[Array, Array]:
        halves = super().influence(steps, first._replace(estimate=(first.estimate + 1) / 2))
        return 2 * halves[0], 2 * halves[1]
