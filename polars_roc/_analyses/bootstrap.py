"""Percentile intervals from resamples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polars_roc._dataset.grouping import Grouping
from polars_roc._inference.clusters import count_clusters
from polars_roc._inference.measure import measure_ranking
from polars_roc._inference.resampling import resample, side_views, sides
from polars_roc._inputs.columns import Column
from polars_roc._inputs.options import check_level, settle_integer
from polars_roc._inputs.rows import Inputs
from polars_roc._metrics.metric import RankMetric
from polars_roc._results import declarations
from polars_roc._results.method import PerModel, Views
from polars_roc._results.rows import ResultRows, Values
from polars_roc._util.arrays import Array
from polars_roc._util.noise import without_noise
from polars_roc.errors import InputError

MIN_UNITS = 30
MAX_RESAMPLES = 100_000
MAX_VALUES = 1_000_000  # Resamples times values of `max_fpr`.


@dataclass(frozen=True)
class Bootstrap(PerModel):
    """One metric, or one for each value of `max_fpr`."""

    metrics: Sequence[RankMetric[Any]]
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
    def result(self) -> declarations.Declaration:
        return declarations.BOOTSTRAP if self.max_fpr is None else declarations.BOOTSTRAP_BY_FPR

    def copies(self, inputs: Inputs) -> int:
        return 4

    def views(self, inputs: Inputs) -> Views:
        return (view for score in inputs.scores for view in side_views(score, inputs))

    def rows(self, grouping: Grouping, score: Column) -> Iterator[ResultRows]:
        schema = self.result.schema(grouping.inputs)
        for window in grouping.windows(24 * self.resamples * len(self.metrics)):
            segments = window.codes.repeat(len(self.metrics))
            yield ResultRows.of(schema, self._intervals(window, score), segments)

    def _intervals(self, grouping: Grouping, score: Column) -> Values:
        both = sides(grouping, score)
        measured = [measure_ranking(side.ranking, self.metrics) for side in both]
        units = measured[0][0].totals.rows
        if grouping.inputs.cluster:
            units = count_clusters(grouping.dataset, both[0].ranking)
        is_enough = units.min(axis=0) >= MIN_UNITS
        resampled = _contrast(
            [resample(side, self.metrics, is_enough, self.seed, self.resamples) for side in both]
        )
        bounds = np.full((2, grouping.size, len(self.metrics)), np.nan)
        tails = (1 - self.level) / 2, (1 + self.level) / 2
        for segment in is_enough.nonzero()[0]:
            bounds[:, segment] = np.nanquantile(resampled[segment], tails, axis=1)
        estimate = _contrast([np.array([one.value for one in side]) for side in measured])
        return {
            "max_fpr": np.tile(np.array(self.max_fpr or [], float), grouping.size),
            "estimate": estimate.T.ravel(),
            "low": bounds[0].ravel(),
            "high": bounds[1].ravel(),
        }


def _contrast(values: Sequence[Array]) -> Array:
    return values[0] if len(values) == 1 else without_noise(values[0] - values[1])
