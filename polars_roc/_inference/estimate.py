"""A metric's value in each segment, with its variance and its covariance between segments.

Every variance is a sum of squared influences: of the rows, or of the clusters that hold them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from polars_roc._inference.clusters import (
    N_SUMS,
    Clustering,
    Clusters,
    ClusterSums,
    Influence,
    by_cluster,
    jackknife,
    sum_clusters,
)
from polars_roc._inference.row_weights import RowWeights
from polars_roc._inference.score_interval import ScoreModel, student_factor
from polars_roc._metrics.metric import CLASSES, Basis, Metric
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.steps import Totals
from polars_roc._util.arrays import Array, differences, group_sum, ratio, share
from polars_roc._util.noise import without_noise
from polars_roc.engines.dataset import Feed, Rerank
from polars_roc.engines.grouping import Grouping

# With so many rows of each class, rows far out of line would mostly have been seen. Allowing for
# all of them there would widen an average precision's interval by a third. Some must stay, for
# a nearly perfect model has few failures even there.
_MANY_UNITS, _LEAST_UNSEEN = 600, 1 / 3
# A value that rests on fewer heavy rows or large terms than this is skewed.
_RELIABLE_EVENTS = 8


class RowVariance(NamedTuple):
    """What the rows of each segment show, if they are independent.

    Attributes
    ----------
    rows, effective_rows
        For each kind of row in the metric's basis: their number, and Kish's effective number,
        which uneven weights make smaller.
    coarseness
        About how far a row can move by one step of the score, from 0 to 1.
    """

    variance: Array
    rows: Array
    effective_rows: Array
    weights: RowWeights
    coarseness: Array | float


class Covariance(NamedTuple):
    """Of each segment with a weighted sum of the others of its parent: as is, and by jackknife."""

    plain: Array
    jackknife: Array


@dataclass(eq=False)
class Estimate(ABC):
    """A metric's value in each segment. Its uncertainty is worked out when it is first asked for.

    `rerank` is set where the rows come in clusters, which it then brings together.
    """

    metric: Metric
    value: Array
    totals: Totals
    rerank: Rerank | None = field(default=None, kw_only=True)
    tally_error: Array | None = field(default=None, kw_only=True)
    known_by_row: RowVariance | None = field(default=None, kw_only=True)
    known_clustering: Clustering | None = field(default=None, kw_only=True)

    # Whether a few rows with large terms can make all of a difference between two models.
    has_large_terms: ClassVar[bool] = False

    @abstractmethod
    def influences(self) -> tuple[Ranking, Influence]:
        """Return the ranked records with their clusters, and how to find each one's influence."""

    @abstractmethod
    def _by_row(self) -> RowVariance: ...

    @abstractmethod
    def _score_model(self, level: float | None) -> ScoreModel: ...

    @property
    def basis(self) -> tuple[Basis, ...]:
        return self.metric.basis

    @property
    def by_row(self) -> RowVariance:
        self.known_by_row = self.known_by_row or self._by_row()
        return self.known_by_row

    @property
    def clustering(self) -> Clustering | None:
        if self.rerank and not self.known_clustering:
            segments = np.arange(len(self.value), dtype=np.uint32)
            self._sum_clusters(segments, len(segments), lambda _: [], 0)
        return self.known_clustering

    @property
    def variance(self) -> Array:
        return self.clustering.variance if self.clustering else self.by_row.variance

    @property
    def jackknife_variance(self) -> Array:
        """The variance that default intervals go by. Only for clusters does it differ."""
        return self.clustering.jackknife if self.clustering else self.by_row.variance

    @property
    def units(self) -> Array:
        """The independent units, rows or clusters, for each kind of row in the basis."""
        return self.clustering.units if self.clustering else self.by_row.rows

    @property
    def effective_units(self) -> Array:
        """The number of equal units that would tell the variance as well."""
        return self.clustering.effective if self.clustering else self.by_row.effective_rows

    @property
    def size(self) -> Array:
        """What the precision is about proportional to: for two classes, `m * n / (m + n)`."""
        return ratio(1.0, ratio(1.0, self.by_row.effective_rows).sum(axis=0))

    @property
    def unevenness(self) -> Array:
        """How much heavier an unseen row may be than those of the lighter class, from 0 to 1."""
        sides = [CLASSES.index(kind) for kind in self.basis if kind in CLASSES] or [0, 1]
        lightest = np.fmin.reduce(ratio(self.totals.amounts, self.totals.rows)[sides])
        heaviest = self.by_row.weights.unseen[sides].max(axis=0)
        return without_noise(1 - np.nan_to_num(ratio(lightest, heaviest), nan=1)).clip(0, 1)

    @property
    def design_effect(self) -> Array:
        """The variance over that of independent rows. Without evidence, a cluster is as one row."""
        if (clustering := self.clustering) is None:
            return np.ones(len(self.value))
        as_one_row = share(self.by_row.effective_rows, clustering.effective).max(axis=0)
        observed = ratio(clustering.jackknife, self.by_row.variance)
        is_observed = (self.by_row.variance > 0) & ~np.isnan(observed)
        return np.where(is_observed, observed, np.maximum(as_one_row, 1))

    @property
    def coarseness(self) -> Array | float:
        return self.by_row.coarseness

    @property
    def skew(self) -> Array | float:
        """From 0 to 1: how far the value can rest on a few rows, which its variance hides."""
        return self.unevenness

    @property
    def unseen_share(self) -> Array:
        """The share of the worst unseen rows to allow for: all in small samples, less in large."""
        rows = share(self.totals.amounts, self.by_row.weights.unseen).min(axis=0)
        size = np.minimum(rows / np.maximum(self.design_effect, 1) / _MANY_UNITS, 1e6)
        return _LEAST_UNSEEN + (1 - _LEAST_UNSEEN) / (1 + size**6)

    @property
    def prevalence(self) -> Array | None:
        """The share of positives in each segment, for a metric that pools the classes."""
        if set(self.basis) <= set(CLASSES):
            return None
        return share(self.totals.pos, self.totals.pos + self.totals.neg)

    def score_model(self, level: float | None) -> ScoreModel:
        """Return the variance that each true value would have, from which intervals follow.

        With a `level`, it is widened for few clusters as Student's t would be.
        """
        model = self._score_model(level)
        if self.tally_error is not None:
            model = model.scaled(1 + share(self.tally_error**2, model.variance()))
        events = share(model.variance(), np.maximum(model.down, model.up) ** 2)
        skew = np.nan_to_num(self.skew / (1 + (events / _RELIABLE_EVENTS) ** 2))
        model = replace(model, skew=skew)
        if level is None or (clustering := self.clustering) is None:
            return model
        shared = 1 - share(clustering.count, self.totals.rows.sum(axis=0))
        return model.scaled(
            1 + (student_factor(self.effective_units.min(axis=0), level) - 1) * shared
        )

    def as_independent(self) -> Estimate:
        """Return the estimate were its rows independent, where that has a variance."""
        return replace(self, rerank=None, known_by_row=self.by_row, known_clustering=None)

    def interval_model(self, level: float) -> ScoreModel:
        """Return the `score_model` for this estimate alone, which may know more of its limits."""
        return self.score_model(level)

    def covariance(self, grouping: Grouping, weight: Array) -> Covariance:
        """Return each segment's covariance with the sum, by `weight`, of the others of its parent.

        It is 0 unless clusters span segments.
        """
        if self.rerank is None:
            return Covariance(*np.zeros((2, grouping.size)))
        terms = partial(_cross_products, weight, self.prevalence)
        plain, jackknifed = self._sum_clusters(
            grouping.parent_codes, grouping.parents.size, terms, 2
        )
        units = np.maximum(self.units.min(axis=0), 1)
        return Covariance(plain, jackknifed * (units - 1) / units)

    def feed(self, parents: Array, members: Array) -> Feed:
        """Return the records' influences, to be ranked by cluster within each segment's parent."""
        ranking, influence = self.influences()
        return ranking, partial(by_cluster, influence, parents, members)

    def clustering_from(self, sums: ClusterSums) -> Clustering:
        rows, effective_rows = self.by_row.rows, self.by_row.effective_rows
        return Clustering.of(sums, self.basis, rows, effective_rows, ~np.isnan(self.value))

    def set_clustering(self, sums: ClusterSums) -> None:
        self.known_clustering = self.clustering_from(sums)

    def _sum_clusters(
        self, parents: Array, n_parents: int, terms: Callable[[Clusters], list[Array]], n_terms: int
    ) -> Array:
        """Return the sums of these terms, from a pass that gives the `clustering` too."""
        assert self.rerank is not None
        size, prevalence = len(self.value), self.prevalence

        def all_terms(clusters: Clusters) -> list[Array]:
            return [*clusters.sums(prevalence), *terms(clusters)]

        feeds = [self.feed(parents, np.arange(size))]
        sums = sum_clusters(self.rerank, feeds, n_parents, size, all_terms, N_SUMS + n_terms)
        self.set_clustering(ClusterSums(*sums[:N_SUMS]))
        return sums[N_SUMS:]


class Pair(NamedTuple):
    """Two estimates on the same rows, and the variance of their difference, also by jackknife."""

    model: Estimate
    baseline: Estimate
    variance: Array
    jackknife: Array


# Pairs by the positions of the model and the baseline; and which are wanted of some estimates.
Pairs: TypeAlias = dict[tuple[int, int], Pair]
Pairing: TypeAlias = Callable[[Sequence[Estimate]], Sequence[tuple[int, int]]]


def clustered_pair(model: Estimate, baseline: Estimate) -> Pair:
    """Return the pair of two estimates of any kind, whose rows come in clusters."""
    assert model.rerank is not None
    size, segments = len(model.value), np.arange(len(model.value), dtype=np.uint32)
    feeds = [model.feed(segments, 2 * segments), baseline.feed(segments, 2 * segments + 1)]
    prevalence = None if model.prevalence is None else model.prevalence.repeat(2)

    def terms(clusters: Clusters) -> list[Array]:
        return [*clusters.sums(prevalence), *clusters.even_less_odd().sums(prevalence)]

    sums = sum_clusters(model.rerank, feeds, size, 2 * size, terms, 2 * N_SUMS)
    for side, estimate in enumerate((model, baseline)):
        estimate.set_clustering(ClusterSums(*sums[:N_SUMS, side::2]))
    paired = model.clustering_from(ClusterSums(*(sums[N_SUMS:, 0::2] + sums[N_SUMS:, 1::2])))
    return Pair(model, baseline, paired.variance, paired.jackknife)


def weighted_mean(value: Array, weight: Array | float, add: Callable[[Array], Array]) -> Array:
    """Return the mean of the values that are defined, over whatever `add` adds up."""
    weight = np.where(np.isnan(value), 0, weight)
    return ratio(add(weight * np.nan_to_num(value)), add(weight))


def _cross_products(weight: Array, prevalence: Array | None, clusters: Clusters) -> list[Array]:
    """Return a cluster's influence on a segment, times its weighted influence on the others."""

    def cross(influence: Array) -> Array:
        weighted = weight[clusters.member] * influence
        total = group_sum(weighted, clusters.offsets).repeat(differences(clusters.offsets))
        return influence * (total - weighted)

    at_members = None if prevalence is None else prevalence[clusters.member]
    moved, _ = jackknife(clusters.influence, clusters.share, at_members)
    return [cross(clusters.influence.sum(axis=0)), cross(moved.sum(axis=0))]
