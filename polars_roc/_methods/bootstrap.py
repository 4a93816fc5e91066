"""Percentile intervals from resamples, for any metric."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from polars_roc._inference.clusters import count_clusters
from polars_roc._inference.measure import Measured, measure, measure_ranking
from polars_roc._inference.models import score_model
from polars_roc._inference.paired import unseen_steps, whole_steps
from polars_roc._inference.resampling import resample
from polars_roc._inference.score_interval import DOWN, UP, z_value
from polars_roc._inference.sides import Side, side_views, sides
from polars_roc._inference.variance import Estimate, row_estimates
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_level, settle_integer
from polars_roc._methods import results
from polars_roc._methods.method import PerModel, Views
from polars_roc._methods.result_rows import ResultRows, Values
from polars_roc._metrics.metric import CLASSES, Metric, RankMetric, SumMetric
from polars_roc._reduce.sums.views import SumView
from polars_roc._util.arrays import Array
from polars_roc._util.noise import at_least, without_noise
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

MIN_UNITS = 30
MIN_WITHIN_CAP = 3  # Negatives. Below that, the top of a sample says little about such an FPR.
MAX_RESAMPLES = 100_000
MAX_VALUES = 1_000_000  # Resamples times values of `max_fpr`.


@dataclass(frozen=True)
class Bootstrap(PerModel):
    """One metric, or one for each value of `max_fpr`."""

    metrics: Sequence[Metric]
    max_fpr: Sequence[float] | None = None
    resamples: int = 1000
    seed: int = 0
    level: float = 0.95

    def __post_init__(self) -> None:
        settle_integer(self, "resamples", 2, MAX_RESAMPLES)
        settle_integer(self, "seed", 0, 2**64 - 1)
        check_level(self.level)
        if not 1 <= len(self.metrics) <= MAX_VALUES // self.resamples:
            raise InputError(
                f"`max_fpr` lists {len(self.metrics):,} values. With {self.resamples:,} resamples, "
                f"give 1 to {MAX_VALUES // self.resamples:,}."
            )

    @property
    def result(self) -> results.Declaration:
        return results.BOOTSTRAP if self.max_fpr is None else results.BOOTSTRAP_BY_FPR

    def check(self, inputs: Inputs) -> None:
        self.metrics[0].check(inputs)

    def copies(self, inputs: Inputs) -> int:
        return 4

    def views(self, inputs: Inputs) -> Views:
        for score in inputs.scores:
            yield from side_views(score, inputs)
        if isinstance(metric := self.metrics[0], SumMetric):
            yield from (
                SumView(metric.summand(s, inputs), with_variance=True) for s in inputs.all_scores
            )

    def rows(self, grouping: Grouping, score: Column) -> Iterator[ResultRows]:
        schema = self.result.schema(grouping.inputs)
        for window in grouping.windows(24 * self.resamples * len(self.metrics)):
            segments = window.codes.repeat(len(self.metrics))
            yield ResultRows.of(schema, self._intervals(window, score), segments)

    def _intervals(self, grouping: Grouping, score: Column) -> Values:
        both = sides(grouping, self.metrics[0], score)
        by_side = [row_estimates(self._measure(grouping, side)) for side in both]
        is_enough = self._is_enough(grouping, both[0], by_side[0][0])
        wanted = np.logical_or.reduce(is_enough, axis=1)
        resampled = _contrast(
            [resample(s, self.metrics, wanted, self.seed, self.resamples) for s in both]
        )
        low, high = np.full((2, grouping.size, len(self.metrics)), np.nan)
        tails = (1 - self.level) / 2, (1 + self.level) / 2
        for segment in np.flatnonzero(wanted & ~np.isnan(resampled).all(axis=(1, 2))):
            low[segment], high[segment] = np.nanquantile(resampled[segment], tails, axis=1)

        estimate = _contrast([np.column_stack([own.value for own in side]) for side in by_side])
        for n, found in enumerate(zip(*by_side, strict=True)):
            down, up = self._unseen_reaches(found, low[:, n] == high[:, n])
            low[:, n] = np.minimum(low[:, n], estimate[:, n] - down)
            high[:, n] = np.maximum(high[:, n], estimate[:, n] + up)
        return {
            "max_fpr": np.tile(np.array(self.max_fpr or [], float), grouping.size),
            "estimate": estimate.ravel(),
            "low": np.where(is_enough, low, np.nan).ravel(),
            "high": np.where(is_enough, high, np.nan).ravel(),
        }

    def _measure(self, grouping: Grouping, side: Side) -> Sequence[Measured]:
        if ranked := [metric for metric in self.metrics if isinstance(metric, RankMetric)]:
            return measure_ranking(side.ranking, ranked, with_variance=True)
        return measure(grouping, self.metrics, side.score, with_variance=True)

    def _is_enough(self, grouping: Grouping, side: Side, estimate: Estimate) -> Array:
        """By segment and metric: whether percentiles can be trusted."""
        units, metric = estimate.rows, estimate.metric
        if grouping.inputs.cluster:
            counts = count_clusters(grouping.dataset, side.ranking)
            of_class = dict(zip(CLASSES, counts, strict=True))
            units = np.minimum(units, [of_class.get(b, counts.max(axis=0)) for b in metric.basis])
        # A metric of sums without a variance is biased, and so would its percentiles be.
        is_enough = (units.min(axis=0) >= MIN_UNITS) & (metric.has_variance or not side.terms)
        within_cap = np.outer(estimate.totals.n_neg, self.max_fpr or [1])
        return is_enough[:, None] & ((self.max_fpr is None) | at_least(within_cap, MIN_WITHIN_CAP))

    def _unseen_reaches(self, found: Sequence[Estimate], is_flat: Array) -> tuple[Array, Array]:
        """No resample holds a kind of row that the sample lacks, so percentiles can fall short."""
        z, models = z_value(self.level), [score_model(own, None) for own in found]
        if len(found) == 1:
            return models[0].unseen_reach(z, DOWN), models[0].unseen_reach(z, UP)
        down, up = unseen_steps(found[0], found[1], models[0], models[1], np.ones(len(is_flat)))
        down, up = np.where(is_flat, whole_steps(*models), (down, up))
        return z**2 * down, z**2 * up


def _contrast(values: Sequence[Array]) -> Array:
    return values[0] if len(values) == 1 else without_noise(values[0] - values[1])
