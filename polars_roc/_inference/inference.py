"""From estimates to intervals, p-values and verdicts, by either method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import polars as pl

from polars_roc._inference.contrasts import Contrast
from polars_roc._inference.estimate import Estimate, Pair
from polars_roc._inference.paired import paired_test
from polars_roc._inference.score_interval import ScoreModel, difference, z_value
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
            return estimate.interval_model(self.level).bounds(z)
        reach, (low, high) = z * np.sqrt(estimate.variance), estimate.metric.limits
        return np.maximum(estimate.value - reach, low), np.minimum(estimate.value + reach, high)

    def test(self, contrast: Contrast) -> Test:
        diff = without_noise(contrast.first.value - contrast.second.value)
        if self.method == "delong":
            return self._wald(diff, contrast.variance, contrast.freedom)
        tested = (contrast.units >= MIN_UNITS) & ~np.isnan(diff + contrast.first.flat)
        low, high, statistic = difference(
            contrast.first, contrast.second, contrast.correlation, self.level, tested=tested
        )
        return _test(diff, contrast.variance, low, high, statistic, np.inf)

    def test_against(self, estimate: Estimate, known: float) -> Test:
        model, zeros = estimate.interval_model(self.level), np.zeros(len(estimate.value))
        target = ScoreModel.known(estimate.metric.limits, zeros + known)
        return self.test(
            Contrast(model, target, estimate.variance, zeros, estimate.units.min(axis=0))
        )

    def test_pair(self, pair: Pair) -> Test:
        diff = without_noise(pair.model.value - pair.baseline.value)
        if self.method == "delong":
            return self._wald(diff, pair.variance, np.inf)
        low, high, statistic, freedom = paired_test(pair, self.level)
        units = np.minimum(pair.model.units, pair.baseline.units).min(axis=0)
        tested = (units >= MIN_UNITS) & ~np.isnan(diff)
        return _test(diff, pair.variance, low, high, np.where(tested, statistic, np.nan), freedom)

    def adjusted(self, family: Sequence[Array]) -> list[Array]:
        """Return the p-values adjusted for all the defined ones in `family`, in the same shape."""
        p_values = np.concatenate(family)
        order = p_values.argsort()[: np.count_nonzero(~np.isnan(p_values))]  # NaN sorts last.
        ranks, ascending = np.arange(1, len(order) + 1), p_values[order]
        if self.adjust == "holm":
            ascending = np.maximum.accumulate(ascending * ranks[::-1])
        elif self.adjust == "bh":
            ascending = np.minimum.accumulate((ascending * len(order) / ranks)[::-1])[::-1]
        p_values[order] = np.minimum(ascending, 1)
        return np.split(p_values, np.cumsum([len(part) for part in family])[:-1])

    def critical_p(self, adjusted: Sequence[Array]) -> float:
        """Return the p-value below which, before adjustment, a test of the family is clear."""
        p_values, risk = np.concatenate(adjusted), 1 - self.level
        count, n_clear = max(int((~np.isnan(p_values)).sum()), 1), int((p_values < risk).sum())
        shares = {"holm": 1 / max(count - n_clear, 1), "bh": max(n_clear, 1) / count, None: 1}
        return risk * shares[self.adjust]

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

    def _wald(self, diff: Array, variance: Array, freedom: Array | float) -> Test:
        from scipy.special import stdtrit

        error = np.sqrt(variance)
        reach = error * stdtrit(freedom, (1 + self.level) / 2)
        statistic = np.where((diff == 0) & (error == 0), 0, ratio(diff, error))
        return _test(diff, variance, diff - reach, diff + reach, statistic, freedom)


def _test(
    diff: Array, variance: Array, low: Array, high: Array, statistic: Array, freedom: Array | float
) -> Test:
    from scipy.special import stdtr

    error = np.where(np.isnan(diff), np.nan, np.sqrt(variance))
    return Test(diff, error, low, high, statistic, 2 * stdtr(freedom, -np.abs(statistic)))
