"""The area under the curve: the share of (positive, negative) pairs in the right order."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polars_roc._metrics.metric import RankMetric, Whole
from polars_roc._ranking.block import Block, Steps
from polars_roc._ranking.partials import Totals
from polars_roc._ranking.products import Products
from polars_roc._util.arrays import Array


class Area(NamedTuple):
    """The trapezoids under the curve, and their width.

    Counted, the area is twice the pairs in the right order. Weighted, its heights are rates.
    """

    area: Products
    width: Array | None


@dataclass(frozen=True)
class Auc(RankMetric[Area]):
    name, title = "auc", "AUC"
    chance = 0.5

    def reduce(self, steps: Steps) -> Area:
        area = Products.of(steps.dot, steps.neg, heights(steps), most_pairs(steps))
        return Area(area, steps.sum(steps.neg) if steps.is_weighted else None)

    def estimate(self, sums: Area, totals: Totals) -> Array:
        whole = 2.0 * totals.pos * totals.neg if sums.width is None else sums.width
        return totals.if_both_classes(np.minimum(sums.area.over(whole), 1))

    def influence(self, block: Block, whole: Whole[Area]) -> tuple[Array, Array]:
        """A row's placement, the share of the other class that it beats, less the AUC."""
        auc = block.spread(whole.estimate[block.segments])
        of_positive = (1 - auc) - block.of_negatives(block.fp - block.neg / 2)
        return of_positive, block.of_positives(block.tp - block.pos / 2) - auc


def most_pairs(steps: Steps) -> float:
    """A bound on a segment's counted `Area`."""
    return 0 if steps.is_weighted else 2.0 * steps.total_pos.max() * steps.total_neg.max()


def heights(steps: Steps) -> Array:
    """The curve's height in the middle of each step, in the units of `Area`."""
    if steps.is_weighted:
        return steps.of_positives(steps.tp - steps.pos / 2)
    doubled = steps.tp + steps.tp
    doubled -= steps.pos
    return doubled
