"""From estimates to intervals, p-values and verdicts, by either method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from polars_roc._inputs.options import check_choice, check_level
from polars_roc._metrics import score_interval
from polars_roc._metrics.delong import Estimate
from polars_roc._metrics.method import Schema, floats
from polars_roc._metrics.partials import Partial
from polars_roc._metrics.score_interval import ScoreModel
from polars_roc._metrics.wilson import z_value
from polars_roc._util.arrays import Array, ratio

IntervalMethod: TypeAlias = Literal["robust", "delong"]
Adjustment: TypeAlias = Literal["holm", "bh"] | None

MIN_UNITS = 10
TEST: Schema = floats("diff", "diff_se", "diff_low", "diff_high", "statistic", "p_value")
VERDICT: Schema = floats("p_adjusted") | {"verdict": pl.String()}


@dataclass(slots=True)
class Contrast:
    """Two AUCs per row, to be told apart.

    Attributes
    ----------
    variance, correlation
        Of the difference, and between the two.
    units
        The fewest independent units in a class on either side.
    degrees_of_freedom
        Set where DeLong's test is a t test.
    """

    first: ScoreModel
    second: ScoreModel
    variance: Array
    correlation: Array
    units: Array
    degrees_of_freedom: Array | None = None


@dataclass(frozen=True)
class Inference:
    method: IntervalMethod = "robust"
    level: float = 0.95
    adjust: Adjustment = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, get_args(IntervalMethod))
        check_choice("adjust", self.adjust, ("holm", "bh", None))
        check_level(self.level)

    def interval(self, estimate: Estimate) -> tuple[Array, Array]:
        z = z_value(self.level)
        if self.method == "robust":
            return ScoreModel.of(estimate, self.level).bounds(z)
        reach = z * np.sqrt(estimate.variance)
        return np.maximum(estimate.auc - reach, 0), np.minimum(estimate.auc + reach, 1)

    def test(self, contrast: Contrast) -> Partial:
        """The columns of `TEST`."""
        from scipy import special

        diff = contrast.first.auc - contrast.second.auc
        error, freedom = np.sqrt(contrast.variance) + diff * 0, contrast.degrees_of_freedom
        if self.method == "robust":
            tested, freedom = (contrast.units >= MIN_UNITS) & ~np.isnan(diff), None
            low, high, statistic = score_interval.difference(
                contrast.first, contrast.second, contrast.correlation, self.level, tested=tested
            )
        else:
            tail = (1 + self.level) / 2
            reach = error * (
                special.ndtri(tail) if freedom is None else special.stdtrit(freedom, tail)
            )
            low, high = diff - reach, diff + reach
            statistic = np.where(diff == 0, error * 0, ratio(diff, error))
        below = -np.abs(statistic)
        p_value = 2 * (special.ndtr(below) if freedom is None else special.stdtr(freedom, below))
        return dict(zip(TEST, (diff, error, low, high, statistic, p_value), strict=True))

    def adjusted(self, family: Sequence[Array]) -> list[Array]:
        """P-values adjusted for all the defined ones in `family`, in the same shape."""
        p_values = np.concatenate(family)
        order = p_values.argsort()[: np.count_nonzero(~np.isnan(p_values))]  # NaN sorts last.
        ranks, ascending = np.arange(1, len(order) + 1), p_values[order]
        if self.adjust == "holm":
            ascending = np.maximum.accumulate(ascending * ranks[::-1])
        elif self.adjust == "bh":
            ascending = np.minimum.accumulate((ascending * len(order) / ranks)[::-1])[::-1]
        p_values[order] = np.minimum(ascending, 1)
        return np.split(p_values, np.cumsum([len(part) for part in family])[:-1])

    def verdicts(
        self, diff: Array, p_adjusted: Array, above: str, below: str, min_gap: float = 0
    ) -> pl.Series:
        is_clear = (p_adjusted < 1 - self.level) & (np.abs(diff) > min_gap)
        verdict = np.where(np.isnan(p_adjusted), 3, is_clear * np.where(diff > 0, 1, 2))
        return pl.Series(["no clear difference", above, below, "too few"]).gather(verdict)
