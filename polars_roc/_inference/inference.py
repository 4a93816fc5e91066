"""From estimates to intervals, p-values and verdicts, by either method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import polars as pl

from polars_roc._inference import score_interval
from polars_roc._inference.score_interval import ScoreModel
from polars_roc._inference.variance import Estimate
from polars_roc._inference.wilson import z_value
from polars_roc._inputs.options import check_choice, check_level
from polars_roc._util.arrays import Array, ratio
from polars_roc._util.noise import without_noise

IntervalMethod: TypeAlias = Literal["robust", "delong"]
Adjustment: TypeAlias = Literal["holm", "bh"] | None

MIN_UNITS = 10


class Test(NamedTuple):
    diff: Array
    diff_se: Array
    diff_low: Array
    diff_high: Array
    statistic: Array
    p_value: Array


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
        return np.maximum(estimate.value - reach, 0), np.minimum(estimate.value + reach, 1)

    def test(self, contrast: Contrast) -> Test:
        from scipy import special

        diff = without_noise(contrast.first.value - contrast.second.value)
        error = np.where(np.isnan(diff), np.nan, np.sqrt(contrast.variance))
        freedom = contrast.degrees_of_freedom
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
            statistic = np.where((diff == 0) & (error == 0), 0, ratio(diff, error))
        below = -np.abs(statistic)
        p_value = 2 * (special.ndtr(below) if freedom is None else special.stdtr(freedom, below))
        return Test(diff, error, low, high, statistic, p_value)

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
        is_clear = (p_adjusted < 1 - self.level) & (without_noise(np.abs(diff) - min_gap) > 0)
        cases = {
            "too few": np.isnan(p_adjusted),
            above: is_clear & (diff > 0),
            below: is_clear & (diff < 0),
            "no clear difference": ~is_clear,
        }
        return pl.Series(list(cases)).gather(np.select(list(cases.values()), range(len(cases))))
