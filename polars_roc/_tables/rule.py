"""The criteria by which `threshold` chooses."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from polars_roc._inputs.options import check_choice, check_number, only_one
from polars_roc._util.arrays import Array, ratio, share, spread
from polars_roc._util.noise import FORMULA_NOISE, SUM_NOISE, at_least, at_most
from polars_roc.errors import InputError

RuleName: TypeAlias = Literal["youden", "closest", "f1", "accuracy"]


@dataclass(frozen=True)
class Rule:
    """What makes one point better than another."""

    name: RuleName | None = None
    max_fpr: float | None = None
    min_tpr: float | None = None
    min_precision: float | None = None
    cost_fp: float | None = None
    cost_fn: float | None = None

    def __post_init__(self) -> None:
        bounds = {name: getattr(self, name) for name in ("max_fpr", "min_tpr", "min_precision")}
        if (self.cost_fp is None) != (self.cost_fn is None):
            raise InputError("`cost_fp` and `cost_fn` go together. Pass both.")
        given = only_one(rule=self.name, **bounds, cost_fp=self.cost_fp)
        if given == "rule":
            check_choice("rule", self.name, get_args(RuleName))
        elif given in bounds:
            check_number(given, bounds[given], 0, 1)
        elif given:
            check_number("cost_fp", self.cost_fp, 0, np.inf, ends="[)")
            check_number("cost_fn", self.cost_fn, 0, np.inf, ends="[)")
            if self.cost_fp == self.cost_fn == 0:
                raise InputError("`cost_fp` and `cost_fn` are both 0. Give one a positive value.")

    @property
    def prefers_last(self) -> bool:
        """Whether equals share their FPR, so that the lowest threshold has the best TPR."""
        return self.min_tpr is not None or self.cost_fn == 0

    def tolerance(self, amounts: Array) -> float:
        if self.max_fpr is not None or self.min_tpr is not None or self.min_precision is not None:
            return 0  # These compare running sums, which stay the same until something is added.
        return SUM_NOISE if amounts.dtype.kind == "f" else FORMULA_NOISE

    def merit(self, tp: Array, fp: Array, total_pos: Array, total_neg: Array) -> Array:
        """Higher is better; minus infinity where a point does not qualify."""
        noise = {"is_weighted": tp.dtype.kind == "f"}
        if self.max_fpr is not None:
            return np.where(at_most(share(fp, total_neg), self.max_fpr, **noise), tp, -np.inf)
        if self.min_tpr is not None:
            return np.where(at_least(share(tp, total_pos), self.min_tpr, **noise), -fp, -np.inf)
        if self.min_precision is not None:
            return np.where(at_least(ratio(tp, tp + fp), self.min_precision, **noise), tp, -np.inf)
        if self.cost_fp is not None and self.cost_fn is not None:
            highest = max(self.cost_fp, self.cost_fn)
            fp_part, fn_part = self.cost_fp / highest, self.cost_fn / highest
            return share(fn_part * tp - fp_part * fp, fn_part * total_pos + fp_part * total_neg)
        match self.name:
            case "f1":
                return share(2 * tp, tp + fp + total_pos)
            case "accuracy":
                return share(tp - fp, total_pos + total_neg)
            case "closest":
                squared = share(total_pos - tp, total_pos) ** 2 + share(fp, total_neg) ** 2
                return np.negative(np.sqrt(squared))
            case _:
                return np.subtract(share(tp, total_pos), share(fp, total_neg))

    def best(self, merit: Array, offsets: Array, tolerance: float) -> Array:
        """The best point of each segment."""
        highest = np.maximum.reduceat(merit, offsets[:-1])
        equals = (merit >= spread(highest - tolerance, offsets)).nonzero()[0]
        if self.prefers_last:
            return equals[equals.searchsorted(offsets[1:]) - 1]
        return equals[equals.searchsorted(offsets[:-1])]
