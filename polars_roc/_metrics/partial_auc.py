"""The area over a range of false, or true, positive rates."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from polars_roc._inputs.options import check_flag, check_number, only_one
from polars_roc._metrics.metric import FirstPass, RankMetric
from polars_roc._reduce.ranking.steps import Steps, Totals
from polars_roc._util.arrays import Array, ratio, share
from polars_roc._util.noise import SUM_NOISE
from polars_roc.errors import InputError

Number = TypeVar("Number", float, Array)


@dataclass(frozen=True, kw_only=True)
class PartialAuc(RankMetric[Array]):
    name: str = "partial_auc"
    title: str = "partial AUC"
    max_fpr: float | None = None
    min_tpr: float | None = None
    standardize: bool = True

    takes = "max_fpr", "min_tpr"

    def __post_init__(self) -> None:
        check_flag("standardize", self.standardize)
        match only_one(max_fpr=self.max_fpr, min_tpr=self.min_tpr):
            case "max_fpr":
                check_number("max_fpr", self.max_fpr, 0, 1, ends="(]")
            case "min_tpr":
                check_number("min_tpr", self.min_tpr, 0, 1, ends="[)")
            case _:
                raise InputError("`partial_auc` needs a range. Pass `max_fpr` or `min_tpr`.")
        object.__setattr__(self, "limits", (self._scaled(0.0), self._scaled(self._width)))
        object.__setattr__(self, "chance", self._scaled(self._width**2 / 2))

    def reduce(self, steps: Steps) -> Array:
        """The part of the range that lies to the right of each rise, times the positives."""
        if self.max_fpr is not None:
            return steps.dot(steps.pos, self._within_cap(steps)[0])
        inside = self._above_floor(steps)
        left_out = steps.neg * share(inside, steps.pos) / 2
        return steps.dot(inside, 1 - steps.of_negatives(steps.fp - left_out))

    def estimate(self, sums: Array, totals: Totals) -> Array:
        return self._scaled(
            totals.if_both_classes(np.minimum(ratio(sums, totals.pos), self._width))
        )

    def influence_sums(self, steps: Steps) -> Array:
        """The raw area, and the other rate where the range ends."""
        area = share(self.reduce(steps), steps.totals.pos)
        if self.max_fpr is not None:
            tpr = share(steps.dot(steps.pos, self._within_cap(steps)[1]), steps.totals.pos)
            return np.column_stack([area, tpr])
        inside = self._above_floor(steps)
        floor = steps.broadcast(steps.totals.pos * self.min_tpr)
        floor = floor + floor * SUM_NOISE
        crosses = (steps.tp > floor) & (steps.tp - steps.pos <= floor) & (steps.pos > 0)
        specificity = 1 - steps.of_negatives(steps.fp - steps.neg * share(inside, steps.pos))
        return np.column_stack([area, steps.sum(specificity * crosses), steps.sum(crosses)])

    def influence(self, steps: Steps, first: FirstPass) -> tuple[Array, Array]:
        """`min_tpr` mirrors `max_fpr`: the classes change places, and the curve runs backwards."""
        sums = first.sums[steps.segments]
        area, edge = steps.broadcast(sums[:, 0]), sums[:, 1]
        if self.max_fpr is None:
            edge = share(edge, sums[:, 2])
            start, along = 1 - steps.of_positives(steps.tp), steps.of_positives(steps.pos)
            base, across = 1 - steps.of_negatives(steps.fp), steps.of_negatives(steps.neg)
        else:
            start, along = steps.of_negatives(steps.fp - steps.neg), steps.of_negatives(steps.neg)
            base, across = steps.of_positives(steps.tp - steps.pos), steps.of_positives(steps.pos)
        room, inside = _within(self._width, start, along)
        edge = steps.broadcast(edge)
        lost = np.maximum(edge - base - across * inside * (1 - inside / 2), 0) * (inside > 0)
        gain = self._scaled(1.0) - self._scaled(0.0)
        of_across, of_along = gain * (room - area), gain * (self._width * edge - area - lost)
        return (of_along, of_across) if self.max_fpr is None else (of_across, of_along)

    def sizes(self, n_pos: Array, n_neg: Array) -> tuple[Array, Array]:
        if self.max_fpr is None:
            return n_pos * self._width, n_neg
        return n_pos, n_neg * self._width

    @property
    def _width(self) -> float:
        return 1 - (self.min_tpr or 0) if self.max_fpr is None else self.max_fpr

    def _scaled(self, raw: Number) -> Number:
        chance = self._width**2 / 2
        return (1 + (raw - chance) / (self._width - chance)) / 2 if self.standardize else raw

    def _within_cap(self, steps: Steps) -> tuple[Array, Array]:
        start = steps.of_negatives(steps.fp - steps.neg)
        return _within(self._width, start, steps.of_negatives(steps.neg))

    def _above_floor(self, steps: Steps) -> Array:
        return np.clip(steps.tp - steps.broadcast(steps.totals.pos * self.min_tpr), 0, steps.pos)


def _within(width: float, start: Array, along: Array) -> tuple[Array, Array]:
    """Of steps from `start` by `along`: the mean room left up to `width`, and the part inside."""
    room = np.maximum(width - start, 0)
    room[room < SUM_NOISE * width] = 0
    covered = np.minimum(room, along)
    inside = np.where(along > 0, share(covered, along), room > 0)
    return room - covered + covered * inside / 2, inside
