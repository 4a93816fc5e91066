"""The variance of any metric whose rows come in clusters: influences are summed before squaring.

For the AUC this is Obuchowski's variance. Ranking the influences by cluster brings each cluster
together, so their number needs no memory.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from polars_roc._inference.measure import Influence, Measured
from polars_roc._inference.variance import Clustering, Estimate, bessel, real_variance
from polars_roc._metrics.metric import CLASSES, Basis
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.partials import gather
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import Records, Tag
from polars_roc._reduce.ranking.runs import relabel
from polars_roc._reduce.ranking.sort import argsort
from polars_roc._util.arrays import Array, group_offsets, ratio, share
from polars_roc._util.noise import without_noise
from polars_roc.engines.dataset import Dataset, Feed


@dataclass(slots=True)
class Clusters:
    """Per cluster and member (a segment, model or cohort), in that order: sums over its rows.

    `influence` and `share` hold those of the positives, then of the negatives.
    """

    member: Array
    offsets: Array
    influence: Array
    share: Array


def prevalences(estimate: Estimate) -> Array | None:
    """The share of positives in each segment, for a metric that pools the classes."""
    if set(estimate.metric.basis) <= set(CLASSES):
        return None
    return share(estimate.totals.pos, estimate.totals.pos + estimate.totals.neg)


def leveraged(influence: Array, shares: Array, prevalence: Array | None) -> tuple[Array, Array]:
    """How far the estimate moves without each cluster, by class, and its shares of the basis.

    A large cluster pulls the estimate towards itself, which hides its influence. Dividing by one
    less its share undoes that: a one-step jackknife.
    """
    if prevalence is not None:
        shares = np.tile(shares[0] * prevalence + shares[1] * (1 - prevalence), (2, 1))
    return share(influence, without_noise(1 - shares)), shares


class ClusterSums(NamedTuple):
    """What clusters add to a member's variance, by class and for both."""

    pos: Array
    neg: Array
    both: Array
    leveraged_pos: Array
    leveraged_neg: Array
    leveraged_both: Array
    with_pos: Array
    with_neg: Array
    with_any: Array
    pos_share: Array
    neg_share: Array

    @staticmethod
    def of(influence: Array, shares: Array, prevalence: Array | None) -> ClusterSums:
        (pos, neg), (has_pos, has_neg) = influence, shares > 0
        moved, shares = leveraged(influence, shares, prevalence)
        squares = pos**2, neg**2, pos * neg, *moved**2, moved[0] * moved[1]
        return ClusterSums._make([*squares, has_pos, has_neg, has_pos | has_neg, *shares**2])


N_SUMS = len(ClusterSums._fields)


def at_members(values: Array | None, clusters: Clusters) -> Array | None:
    return None if values is None else values[clusters.member]


def feed(measured: Measured, parents: Array, members: Array) -> Feed:
    """The records' influences keyed by cluster, within the `parents` of their segments."""
    ranking, influence = measured.influences()
    return ranking, partial(_by_cluster, influence, parents, members)


def sum_clusters(
    dataset: Dataset,
    feeds: Sequence[Feed],
    n_parents: int,
    n_members: int,
    terms: Callable[[Clusters], Sequence[Array]],
    n_terms: int,
) -> Array:
    """For each of the `terms`, its sum over each member's clusters."""

    def of_block(block: Block) -> tuple[int, Array]:
        clusters = _clusters(block)
        first = int(clusters.member.min())
        return first, np.array([np.bincount(clusters.member - first, t) for t in terms(clusters)])

    totals = np.zeros((n_terms, n_members))
    for first, sums in dataset.rerank(feeds, n_parents, whole_ties=True).map(of_block):
        totals[:, first : first + sums.shape[1]] += sums
    return totals


def clustered(by_row: Estimate, measured: Measured, dataset: Dataset) -> Estimate:
    """The estimate of each segment on its own."""
    if not by_row.metric.has_variance:
        return by_row
    segments, prevalence = np.arange(len(by_row.value), dtype=np.uint32), prevalences(by_row)

    def terms(clusters: Clusters) -> ClusterSums:
        return ClusterSums.of(clusters.influence, clusters.share, at_members(prevalence, clusters))

    feeds, size = [feed(measured, segments, segments)], len(segments)
    return with_clusters(
        by_row, ClusterSums(*sum_clusters(dataset, feeds, size, size, terms, N_SUMS))
    )


def with_clusters(by_row: Estimate, sums: ClusterSums) -> Estimate:
    basis = by_row.metric.basis
    counts = {Basis.POSITIVES: sums.with_pos, Basis.NEGATIVES: sums.with_neg}
    units = np.minimum([counts.get(group, sums.with_any) for group in basis], by_row.rows)
    squares = [sums.neg_share if group is Basis.NEGATIVES else sums.pos_share for group in basis]
    fewest = units.min(axis=0)
    scale = [
        bessel(n if basis == CLASSES else fewest)
        for n in (sums.with_pos, sums.with_neg, sums.with_any)
    ]
    separate = sums.pos * scale[0] + sums.neg * scale[1]
    # The jackknife's (k - 1) / k, written so that clusters of one row give the rows' variance.
    leveraging = (sums.with_pos, sums.with_neg) if prevalences(by_row) is None else [sums.with_any]
    shrink = share(np.array(scale[:2]), bessel(np.array(leveraging)) ** 2)
    moved = sums.leveraged_pos * shrink[0] + sums.leveraged_neg * shrink[1]
    variances = (
        without_noise(separate + 2 * sums.both * scale[2], separate),
        without_noise(moved + 2 * sums.leveraged_both * np.sqrt(shrink.prod(axis=0)), moved),
    )
    plain, jackknife = np.where(
        (fewest > 1) & ~np.isnan(by_row.value), real_variance(np.array(variances)), np.nan
    )
    effective = np.minimum(ratio(1.0, np.array(squares)), by_row.effective_rows)
    return replace(by_row, clustering=Clustering(plain, jackknife, units, effective, sums.with_any))


def count_clusters(dataset: Dataset, ranking: Ranking) -> Array:
    """Per segment: the clusters with a positive, and those with a negative."""

    def by_cluster(block: Block) -> Records:
        records = block.records
        return Records(records.segment, records.tags[Tag.CLUSTER], records.positive)

    def count(block: Block) -> Array:
        return np.column_stack([block.sum(block.pos > 0), block.sum(block.neg > 0)])

    clusters = dataset.rerank([(ranking, by_cluster)], ranking.n_segments, whole_ties=False)
    partials = gather(clusters, count)
    return partials.totals.rows if partials.is_empty else partials.sum(count).T


def _by_cluster(influence: Influence, parents: Array, members: Array, block: Block) -> Records:
    records = block.records
    return Records(
        relabel(records.segment, parents),
        records.tags[Tag.CLUSTER],
        records.positive,
        weight_sum=records.shares(block.of_class(block.totals.pos, block.totals.neg)),
        value=np.nan_to_num(influence(block)),
        tags={Tag.MEMBER: members[records.segment].astype(np.int32)},
    )


def _clusters(block: Block) -> Clusters:
    records, cluster = block.records, block.per_record(np.arange(len(block.pos)))
    order = argsort(cluster, records.tags[Tag.MEMBER], records.positive)
    assert records.weight_sum is not None
    assert records.value is not None
    member, positive = records.tags[Tag.MEMBER][order], records.positive[order]
    offsets = group_offsets(cluster, member)
    shares = records.weight_sum[order] * np.array([positive, ~positive])
    return Clusters(
        member[offsets[:-1]],
        group_offsets(cluster[offsets[:-1]]),
        np.add.reduceat(shares * records.value[order], offsets[:-1], axis=1),
        np.add.reduceat(shares, offsets[:-1], axis=1),
    )
