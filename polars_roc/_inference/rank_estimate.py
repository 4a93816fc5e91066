"""Estimates of the metrics that need a ranking. For the AUC, their variance is DeLong's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from polars_roc._inference.clusters import Clustering, ClusterSums, Influence
from polars_roc._inference.estimate import Estimate, Pair, Pairing, Pairs, RowVariance
from polars_roc._inference.row_weights import RowWeights
from polars_roc._inference.score_interval import Z95, ScoreModel, student_factor, with_floor
from polars_roc._inference.sum_estimate import SumEstimate
from polars_roc._inputs.columns import Column
from polars_roc._metrics.metric import ChosenPoint, FirstPass, RankMetric
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.partials import Partials, gather, gather_records, gather_rises
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import Records, Tag
from polars_roc._reduce.ranking.steps import Steps
from polars_roc._reduce.ranking.views import ByScore
from polars_roc._reduce.sums.sums import Moments, Sums
from polars_roc._util.arrays import Array, bessel, group_sum, ratio, share, take
from polars_roc._util.noise import real_variance, without_noise
from polars_roc.engines.grouping import Grouping

_UNSEEN_ROWS = 3  # By the rule of three, so many of the worst kind may be absent at 95%.
_SMALLEST_SCALE = 1e-6  # Keeps a model's variance above 0.


@dataclass(eq=False)
class RankEstimate(Estimate):
    """`partials` are what the first pass over the `ranking` found."""

    metric: RankMetric[Any]
    ranking: Ranking = field(repr=False)
    partials: Partials = field(repr=False)

    def influences(self) -> tuple[Ranking, Influence]:
        if self.partials.is_empty:
            return self.ranking, lambda block: np.zeros(len(block.records))
        return self.ranking, partial(_of_records, self.metric, self._first_pass())

    @property
    def coarseness(self) -> Array | float:
        point = self._chosen_point()
        return point.coarseness if point else self.by_row.coarseness

    def set_clustering(self, sums: ClusterSums) -> None:
        super().set_clustering(sums)
        self.ranking.cache[Clustering, self.metric] = self.known_clustering

    def _first_pass(self) -> FirstPass:
        metric, partials = self.metric, self.partials
        measure: Any = metric.influence_sums
        reduced, sums = (partials.merge(metric.merge, m) for m in (metric.reduce, measure))
        return FirstPass(self.value, reduced, sums, partials.sums_after(measure))

    def _chosen_point(self) -> ChosenPoint | None:
        if self.partials.is_empty or not self.metric.is_at_a_point:
            return None
        return self.metric.chosen_point(self._first_pass(), self.totals)

    def _by_row(self) -> RowVariance:
        fill_row_variances([self])
        return self.by_row

    def _score_model(self, level: float | None) -> ScoreModel:
        """Return Hanley and McNeil's variance as modified by Newcombe, scaled to that observed."""
        if point := self._chosen_point():
            return self._point_model(point)
        (low, high), value, variance = self.metric.limits, self.value, self.jackknife_variance
        units = self.effective_units
        if np.isinf(high - low):  # A coefficient has no limit to come near, so Student's t will do.
            factor = (
                student_factor(units.min(axis=0), level) if level and not self.clustering else 1
            )
            return replace(ScoreModel.known((low, high), value), flat=variance * factor)
        is_inside = without_noise((value - low) * (high - value), (high - low) ** 2) > 0
        is_informative, is_defined = is_inside & ~np.isnan(variance), ~np.isnan(value)
        rows = np.where(is_informative, self.by_row.effective_rows, units)
        sizes = np.where(is_defined, np.maximum(self.metric.sizes(*rows), 1), 1)
        flat = 1 / (sizes[0] * sizes[1])
        model = ScoreModel.known(self.metric.limits, value)
        model = replace(model, flat=flat, curved=flat * (sizes.mean(axis=0) - 1))
        observed = np.where(is_informative, ratio(variance, model.variance()), 1)
        scale = with_floor(observed, np.where(is_informative, units.min(axis=0), 0))
        one_row = ratio(
            self.by_row.weights.unseen, np.array(self.metric.sizes(*self.totals.amounts))
        )
        step = _UNSEEN_ROWS / Z95**2 * np.where(is_defined, one_row.max(axis=0), 0)
        step *= np.maximum(self.design_effect, 1) * (self.unseen_share if level else 1)
        model = model.scaled(np.maximum(scale, _SMALLEST_SCALE))
        return replace(model, down=step * (value - low), up=step * (high - value))

    def _point_model(self, point: ChosenPoint) -> ScoreModel:
        """Return the model were the point given, widened for its choice."""
        totals, seen = self.totals, self.by_row.weights.seen
        # Tables list the negatives first.
        per_row, mean_weight = (
            a[::-1].T[:, None] for a in (share(totals.amounts, totals.rows), seen)
        )
        rows, moments = share(point.cells, per_row), Moments(mean_weight.repeat(2, axis=1))
        sums = Sums(rows, point.cells if totals.is_weighted else None, None, moments)
        fixed = SumEstimate.of_sums(point.metric, sums, self.value)
        factor = ratio(self.jackknife_variance, fixed.variance)
        factor = np.where(np.isfinite(factor), factor, np.maximum(self.design_effect, 1))
        model = fixed.score_model(None).scaled(with_floor(factor, self.effective_units.min(axis=0)))
        return model.reaching(point.nearby)


def rank_estimates(
    ranking: Ranking,
    metrics: Sequence[RankMetric[Any]],
    *,
    with_influence: bool = False,
    of_rises: Sequence[Callable[[Steps], object]] = (),
    of_blocks: Sequence[Callable[[Block], object]] = (),
) -> list[RankEstimate]:
    """Return the estimates from one pass, whose partials also hold the other measures given."""
    measures = [*(metric.reduce for metric in metrics), *of_rises]
    measures += [metric.influence_sums for metric in metrics if with_influence]
    needs_all = of_blocks or any(metric.needs == "all" for metric in metrics)
    partials = (
        gather(ranking, *measures, *of_blocks) if needs_all else gather_rises(ranking, *measures)
    )

    def value(metric: RankMetric[Any]) -> Array:
        if partials.is_empty:
            return np.full(partials.n_segments, np.nan)
        return metric.estimate(partials.merge(metric.merge, metric.reduce), partials.totals)

    estimates = [RankEstimate(m, value(m), partials.totals, ranking, partials) for m in metrics]
    for estimate in estimates:
        estimate.known_clustering = ranking.cache.get((Clustering, estimate.metric))
    return estimates


def fill_row_variances(estimates: Sequence[RankEstimate]) -> None:
    """Work out `by_row` for estimates of one ranking, in one pass between them."""
    ranking = estimates[0].ranking
    if wanted := [estimate for estimate in estimates if estimate.metric not in ranking.cache]:
        influences = [estimate.influences()[1] for estimate in wanted]
        variances = _row_variances(ranking, lambda b: (of(b) for of in influences), len(wanted))
        ranking.cache.update(zip((estimate.metric for estimate in wanted), variances, strict=True))
    for estimate in estimates:
        estimate.known_by_row = ranking.cache[estimate.metric]


def rank_pairs(
    grouping: Grouping,
    metrics: Sequence[RankMetric[Any]],
    scores: Sequence[Column],
    pairing: Pairing,
) -> list[Pairs]:
    """Return each metric's pairs of scores on independent rows.

    This ranks by each score in turn. The later scores' keys ride along, and so do the influences on
    the earlier ones. In the end a record knows all its influences, and no row needs an identity.
    """
    ranking = grouping.ranking(ByScore(scores[0], others=tuple(scores[1:])))
    by_score: list[list[RankEstimate]] = []
    for position, score in enumerate(scores):
        if position:
            fill_row_variances(by_score[-1])  # Only its own ranking shows a score's ties.
            by_next = partial(_by_next_score, [e.influences()[1] for e in by_score[-1]], position)
            ranking = grouping.dataset.rerank([(ranking, by_next)], grouping.size, whole_ties=False)
            del by_next
        for estimate in chain(*by_score):
            estimate.ranking = ranking  # This lets go of the one before.
        grouping.offer(ByScore(score), ranking)
        fitted = [metric.fitted(ranking, score) for metric in metrics]
        by_score.append(rank_estimates(ranking, fitted, with_influence=True))
    by_metric = list(zip(*by_score, strict=True))
    wanted = [pairing(estimates) for estimates in by_metric]
    of_last = [estimate.influences()[1] for estimate in by_score[-1]]

    def influences(block: Block) -> Iterator[Array]:
        tags = block.records.tags
        for n, pairs in enumerate(wanted):
            earlier = range(n, len(metrics) * (len(scores) - 1), len(metrics))
            each = [tags[Tag.OTHER_INFLUENCE, m].view(np.float64) for m in earlier]
            each.append(of_last[n](block))
            yield each[-1]
            yield from (each[model] - each[baseline] for model, baseline in pairs)

    count = len(metrics) + sum(map(len, wanted))
    variances, found = iter(_row_variances(ranking, influences, count)), []
    for estimates, pairs in zip(by_metric, wanted, strict=True):
        ranking.cache[estimates[-1].metric] = estimates[-1].known_by_row = next(variances)
        paired = {pair: next(variances).variance for pair in pairs}
        found.append(
            {(a, b): Pair(estimates[a], estimates[b], v, v) for (a, b), v in paired.items()}
        )
    return found


def _by_next_score(influences: Sequence[Influence], position: int, block: Block) -> Records:
    """Return the records under the key of the score at `position`, with these influences too."""
    tags = dict(block.records.tags)
    key = tags.pop((Tag.OTHER_KEY, position - 1))
    for n, of_score in enumerate(influences, (position - 1) * len(influences)):
        tags[Tag.OTHER_INFLUENCE, n] = of_score(block).view(np.int64)
    return block.records.to_records(key, tags)


class _Squares(NamedTuple):
    variances: Array
    tied: Array
    weights: Array | None


def _row_variances(
    ranking: Ranking, influences: Callable[[Block], Iterable[Array]], count: int
) -> list[RowVariance]:
    """Return the variance from each of `count` kinds of influence."""

    def squares(block: Block) -> _Squares:
        records, totals = block.records, block.totals
        scale = bessel(totals.n_pos), bessel(totals.n_neg)
        if block.is_weighted:
            factor = records.squared_shares(block.of_class(totals.pos, totals.neg))
            weights = _weight_sums(block, factor)
            factor *= block.of_class(*scale)
        else:
            factor = block.of_class(
                share(scale[0], totals.pos**2.0), share(scale[1], totals.neg**2.0)
            )
            factor, weights = factor if records.count is None else factor * records.count, None
        sums = [block.dot_records(factor * values, values) for values in influences(block)]
        return _Squares(np.array(sums).T, _chance_of_tie(block), weights)

    partials = gather_records(ranking, squares)
    totals, size = partials.totals, ranking.n_segments
    nothing = _Squares(np.zeros((size, count)), np.zeros(size), None)
    sums, weights = nothing if partials.is_empty else partials.sum(squares), RowWeights.even(size)
    if sums.weights is not None:
        of_positives, of_negatives, high_share, high_rows = sums.weights.T
        mean_weight = np.array([of_positives, of_negatives]) * totals.amounts
        weights = RowWeights.of(totals, mean_weight, high_share * totals.neg, high_rows)
    variances = np.where(totals.rows.min(axis=0) > 1, real_variance(sums.variances.T), np.nan)
    # A tie counts half, so a step of the score moves a row by at most that.
    shared = totals.rows, share(totals.amounts, weights.seen), weights, np.minimum(sums.tied, 0.5)
    return [RowVariance(variance, *shared) for variance in variances]


def _of_records(metric: RankMetric[Any], first: FirstPass, block: Block) -> Array:
    of_positive, influence = map(block.per_record, metric.influence(block, first))
    positives = block.records.positive.nonzero()[0]  # Three times as fast as `np.where`.
    influence[positives] = take(of_positive, positives)
    return influence


def _weight_sums(block: Block, squared_shares: Array) -> Array:
    """Return each class's squared shares, and the negatives' share and rows by positives below."""
    records = block.records
    assert records.weight_sum is not None
    of_positives = squared_shares * records.positive
    by_class = of_positives, squared_shares - of_positives
    sums = [group_sum(squares, records.offsets) for squares in by_class]
    below = block.per_record(1 - block.of_positives(block.tp - block.pos / 2)) * ~records.positive
    high_share = share(block.dot_records(below.copy(), records.weight_sum), block.totals.neg)
    rows = group_sum(below if records.count is None else below * records.count, records.offsets)
    return np.column_stack([*sums, high_share, rows])


def _chance_of_tie(block: Block) -> Array:
    """Return the chance that two negatives tie. Without ties that is 1 over their number."""
    if block.is_repeat:
        return np.zeros(len(block.segments))
    if block.points is None and block.records.amount is None:
        return share(block.sum(block.neg), block.totals.neg**2.0)
    shares = block.of_negatives(block.neg)
    return block.sum(shares * shares)
