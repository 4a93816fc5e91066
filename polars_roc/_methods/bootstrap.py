"""Percentile intervals from resamples, for any metric."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polars_roc._inference.clusters import count_clusters
from polars_roc._inference.estimate import Estimate
from polars_roc._inference.measure import measure
from polars_roc._inference.paired import unseen_steps, whole_steps
from polars_roc._inference.resampling import resample
from polars_roc._inference.score_interval import DOWN, UP, z_value
from polars_roc._inference.sides import Side, side_views, sides
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_integer_field
from polars_roc._methods import results
from polars_roc._methods.analysis import Analysis, Table
from polars_roc._methods.method import Views
from polars_roc._methods.result_rows import ResultRows
from polars_roc._metrics.catalog import MetricSet
from polars_roc._metrics.metric import CLASSES, Metric, by_reduction
from polars_roc._reduce.sums.views import SumView
from polars_roc._util.arrays import Array
from polars_roc._util.noise import at_least, without_noise
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

MIN_UNITS = 30
MIN_WITHIN_CAP = 3  # Negatives. Below that, the top of a sample says little about such an FPR.
MAX_RESAMPLES = 100_000
MAX_VALUES = 1_000_000  # Resamples times values of `max_fpr`.
_RESAMPLE_BYTES = 24


@dataclass(frozen=True)
class Bootstrap(Analysis):
    """`max_fpr` has the value that each of the metrics was given, or NaN if it takes none."""

    max_fpr: Sequence[float] | None = None
    is_paired: bool = False
    resamples: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        self.metrics.require_variance()
        self.metrics.require_one_pass("bootstrap")
        check_integer_field(self, "resamples", 2, MAX_RESAMPLES)
        check_integer_field(self, "seed", 0, 2**64 - 1)
        if not 1 <= len(self.metrics) <= MAX_VALUES // self.resamples:
            raise InputError(
                f"`max_fpr` lists {len(self.metrics):,} values. With {self.resamples:,} resamples, "
                f"give 1 to {MAX_VALUES // self.resamples:,}."
            )

    @property
    def result(self) -> results.Declaration:
        return results.bootstrap(
            by_fpr=self.max_fpr is not None, is_paired=self.is_paired, is_list=self.metrics.is_list
        )

    def copies(self, inputs: Inputs) -> int:
        return 4 + len(by_reduction(self.metrics)[1]) // 2

    def views(self, inputs: Inputs) -> Views:
        _, summed = by_reduction(self.metrics)
        for score in inputs.scores:
            yield from side_views(summed, score, inputs)
        for score in inputs.all_scores:
            yield from (SumView(m.summand(score, inputs), with_variance=True) for m in summed)

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        [grouping] = groupings
        return [self._rows(grouping, score) for score in grouping.inputs.scores]

    def _rows(self, grouping: Grouping, score: Column) -> Iterator[ResultRows]:
        schema = self.result.schema(grouping.inputs)
        for window in grouping.windows(_RESAMPLE_BYTES * self.resamples * len(self.metrics)):
            yield self.rows_of(schema, list(self._tables(window, score)), window.codes)

    def _tables(self, grouping: Grouping, score: Column) -> Iterator[Table]:
        both = sides(grouping, by_reduction(self.metrics)[1], score)
        # The resamples allow for any clusters, so the estimates need not.
        by_row = replace(grouping, inputs=replace(grouping.inputs, cluster=None))
        by_side = [measure(by_row, self.metrics, s.score, ranking=s.ranking) for s in both]
        caps = self.max_fpr or [np.nan] * len(self.metrics)
        is_enough = np.array(list(_has_enough(grouping, both[0], by_side[0], caps)))
        wanted = np.logical_or.reduce(is_enough)
        draws = [resample(side, self.metrics, wanted, self.seed, self.resamples) for side in both]
        intervals = self._intervals(by_side, _contrast(draws), is_enough)
        of_model = self._intervals(by_side[:1], draws[0], is_enough)
        for cap, interval, *estimates in zip(caps, intervals, *by_side, strict=True):
            table: Table = {"metric": estimates[0].metric.name, "baseline": both[-1].score.name}
            table["max_fpr"] = np.full(grouping.size, cap, float)
            if "diff" in self.result.columns:
                table |= zip(("diff", "diff_low", "diff_high"), interval, strict=True)
                table["reference"], interval = estimates[1].value, next(of_model)
            yield table | dict(zip(("estimate", "low", "high"), interval, strict=True))

    def _intervals(
        self, by_side: Sequence[Sequence[Estimate]], resampled: Array, is_enough: Array
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Yield each metric's value, or the difference of two sides, and its bounds."""
        bounds, level = np.full((2, *is_enough.shape), np.nan), self.inference.level
        tails = (1 - level) / 2, (1 + level) / 2
        for segment in np.flatnonzero(is_enough.any(axis=0)):
            used = is_enough[:, segment] & ~np.isnan(resampled[segment]).all(axis=1)
            bounds[:, used, segment] = np.nanquantile(resampled[segment, used], tails, axis=1)
        for low, high, *estimates in zip(*bounds, *by_side, strict=True):
            value = _contrast([estimate.value for estimate in estimates])
            down, up = _unseen_reaches(estimates, low == high, level)
            yield value, np.minimum(low, value - down), np.maximum(high, value + up)


def for_each_fpr(
    metrics_at: Callable[[float | None], MetricSet], max_fpr: float | Sequence[float] | None
) -> tuple[MetricSet, list[float] | None]:
    """Return the metrics, once for each value of `max_fpr` if they take it, and those values."""
    if max_fpr is None:
        return metrics_at(None), None
    if not (caps := np.ravel(max_fpr).tolist()):
        raise InputError("`max_fpr` is empty. Give at least one value.")
    sets, metrics, values = list(map(metrics_at, caps)), list[Metric](), list[float]()
    for versions in zip(*sets, strict=True):
        metrics += versions if versions[0].uses_max_fpr else versions[:1]
        values += caps if versions[0].uses_max_fpr else [np.nan]
    return replace(sets[0], metrics=metrics), values


def _has_enough(
    grouping: Grouping, side: Side, estimates: Sequence[Estimate], caps: Sequence[float]
) -> Iterator[Array]:
    """Yield, for each metric, in which segments percentiles can be trusted."""
    clusters = count_clusters(grouping.dataset, side.ranking) if grouping.inputs.cluster else None
    for estimate, cap in zip(estimates, caps, strict=True):
        units = estimate.by_row.rows
        if clusters is not None:
            of_class = dict(zip(CLASSES, clusters, strict=True))
            units = np.minimum(
                units, [of_class.get(b, clusters.max(axis=0)) for b in estimate.basis]
            )
        is_within_cap = np.isnan(cap) | at_least(estimate.totals.n_neg * cap, MIN_WITHIN_CAP)
        yield (units.min(axis=0) >= MIN_UNITS) & is_within_cap


def _unseen_reaches(
    estimates: Sequence[Estimate], is_flat: Array, level: float
) -> tuple[Array, Array]:
    """Return the least reaches down and up. No resample holds a row that the sample lacks."""
    z, models = z_value(level), [estimate.score_model(None) for estimate in estimates]
    if len(estimates) == 1:
        return models[0].unseen_reach(z, DOWN), models[0].unseen_reach(z, UP)
    steps = unseen_steps(estimates[0], estimates[1], models[0], models[1], np.ones(len(is_flat)))
    down, up = np.where(is_flat, whole_steps(*models), steps)
    return z**2 * down, z**2 * up


def _contrast(values: Sequence[Array]) -> Array:
    return values[0] if len(values) == 1 else without_noise(values[0] - values[1])
