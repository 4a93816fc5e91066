"""The criteria by which `threshold` chooses."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from polars_roc._inputs.columns import IntoColumn
from polars_roc._inputs.options import check_choice, check_number, only_one
from polars_roc._metrics import rates
from polars_roc._metrics.rates import ThresholdMetric
from polars_roc._reduce.sums.sums import Cells
from polars_roc._util.arrays import Array, ratio, share
from polars_roc._util.noise import FORMULA_NOISE, SUM_NOISE, at_least, at_most
from polars_roc.errors import InputError

RuleName: TypeAlias = Literal["youden", "closest", "f1", "accuracy", "eer", "mcc"]

BOUNDED: dict[str, ThresholdMetric] = {
    "max_fpr": rates.FPR,
    "min_specificity": rates.SPECIFICITY,
    "min_tpr": rates.TPR,
    "min_precision": rates.PRECISION,
    "max_flag_rate": rates.FLAG_RATE,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule:
    """What makes one point better than another."""

    rule: RuleName | None = None
    max_fpr: float | None = None
    min_specificity: float | None = None
    min_tpr: float | None = None
    min_precision: float | None = None
    max_flag_rate: float | None = None
    max_flagged: float | None = None
    cost_fp: float | IntoColumn | None = None
    cost_fn: float | IntoColumn | None = None
    confidence: float | None = None

    def __post_init__(self) -> None:
        if (self.cost_fp is None) != (self.cost_fn is None):
            raise InputError("`cost_fp` and `cost_fn` go together. Pass both.")
        if self.option == "rule":
            check_choice("rule", self.rule, get_args(RuleName))
        elif self.option in BOUNDED:
            check_number(self.option, self.bound, 0, 1)
        elif self.option == "max_flagged":
            check_number(self.option, self.bound, 0, np.inf, ends="[)")
        elif self.option:
            self._check_costs()
        if self.confidence is not None:
            check_number("confidence", self.confidence, 0.5, 1, ends="()")
            if self.option not in BOUNDED:
                raise InputError(
                    f"`confidence` needs a bound on a rate. Pass one of {', '.join(BOUNDED)}."
                )

    @cached_property
    def option(self) -> str | None:
        """The one that was given."""
        names = [f.name for f in fields(self) if f.name not in ("cost_fn", "confidence")]
        return only_one(**{name: getattr(self, name) for name in names})

    @property
    def bound(self) -> float:
        return getattr(self, str(self.option))

    @property
    def cost_columns(self) -> list[IntoColumn]:
        """Both costs as columns, if one of them is."""
        costs = self.cost_fp, self.cost_fn
        if not any(isinstance(cost, str | pl.Expr) for cost in costs):
            return []
        return [c if isinstance(c, str | pl.Expr) else pl.lit(c, pl.Float64) for c in costs]

    @property
    def is_alert_budget(self) -> bool:
        """Whether it flags the top scores that fit, without a look at the labels."""
        return self.option in ("max_flag_rate", "max_flagged")

    @property
    def prefers_lowest(self) -> bool:
        """Whether, among points of equal merit, the lowest threshold is the best."""
        return (self.min_tpr is not None or self.is_alert_budget) or (
            not self.cost_columns and not self.cost_fn and self.option == "cost_fp"
        )

    def tolerance(self, *, is_weighted: bool) -> float:
        if self.option in (*BOUNDED, "max_flagged"):
            return 0  # These compare running sums, which stay the same until something is added.
        return SUM_NOISE if is_weighted else FORMULA_NOISE

    def merit(self, tp: Array, fp: Array, pos: Array, neg: Array) -> Array:
        """Higher is better; minus infinity where a point does not qualify."""
        noise = {"is_weighted": tp.dtype.kind == "f"}
        if self.option in BOUNDED:
            meets = at_most if str(self.option).startswith("max") else at_least
            return self.merit_where(
                meets(ratio(*self.fraction(tp, fp, pos, neg)), self.bound, **noise), tp, fp
            )
        if self.option == "max_flagged":
            return self.merit_where(at_most(tp + fp, self.bound, **noise), tp, fp)
        if self.option == "cost_fp":
            costs = np.array([self.cost_fp, self.cost_fn], np.float64)
            fp_part, fn_part = costs / costs.max()
            return share(fn_part * tp - fp_part * fp, fn_part * pos + fp_part * neg)
        match self.rule:
            case "f1":
                return share(2 * tp, tp + fp + pos)
            case "accuracy":
                return share(tp - fp, pos + neg)
            case "closest":
                return np.negative(np.sqrt(share(pos - tp, pos) ** 2 + share(fp, neg) ** 2))
            case "eer":
                return np.negative(np.abs(share(pos - tp, pos) - share(fp, neg)))
            case "mcc":
                return np.nan_to_num(rates.MCC.of_cells(Cells(tp, fp, neg - fp, pos - tp)))
            case _:
                return np.subtract(share(tp, pos), share(fp, neg))

    def fraction(self, tp: Array, fp: Array, pos: Array, neg: Array) -> tuple[Array, Array]:
        """The bounded rate, as a part and its whole."""
        match self.option:
            case "max_fpr":
                return fp, neg
            case "min_specificity":
                return neg - fp, neg
            case "min_tpr":
                return tp, pos
            case "min_precision":
                return tp, tp + fp
            case _:
                return tp + fp, pos + neg

    def merit_where(self, qualifies: Array, tp: Array, fp: Array) -> Array:
        """The merit under a bound."""
        if self.is_alert_budget:
            return np.where(qualifies, tp + fp, -np.inf)
        return np.where(qualifies, -fp if self.option == "min_tpr" else tp, -np.inf)

    def _check_costs(self) -> None:
        for name in ("cost_fp", "cost_fn"):
            if not isinstance(cost := getattr(self, name), str | pl.Expr):
                check_number(name, cost, 0, np.inf, ends="[)")
        if not self.cost_columns and self.cost_fp == self.cost_fn == 0:
            raise InputError("`cost_fp` and `cost_fn` are both 0. Give one a positive value.")
