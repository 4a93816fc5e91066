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

from polars_roc._dataset.dataset import Dataset, Feed
from polars_roc._inference.measure import Influence, Measured
from polars_roc._inference.variance import Estimate, bessel, real_variance
from polars_roc._ranking.block import Block
from polars_roc._ranking.partials import gather
from polars_roc._ranking.ranking import Ranking
from polars_roc._ranking.records import Records, Tag
from polars_roc._ranking.runs import relabel
from polars_roc._ranking.sort import argsort
from polars_roc._util.arrays import Array, group_offsets, ratio
from polars_roc._util.noise import without_noise


@dataclass(slots=True)
class Clusters:
    """Per cluster and member (a segment, model or cohort), in that order: sums over its rows.

    `influence` and `share` hold those of the positives, then of the negatives.
    """

    member: Array
    offsets: Array
    influence: Array
    share: Array


class ClusterSums(NamedTuple):
    """What clusters add to a member's variance. Each starts with the positives, or both classes."""

    pos: Array
    neg: Array
    both: Array
    with_pos: Array
    with_neg: Array
    with_any: Array
    pos_share: Array
    neg_share: Array

    @staticmethod
    def of(influence: Array, shares: Array) -> ClusterSums:
        (pos, neg), has = influence, shares > 0
        return ClusterSums(pos**2, neg**2, pos * neg, has[0], has[1], has[0] | has[1], *shares**2)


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


N_SUMS = len(ClusterSums._fields)


def clustered(by_row: Estimate, measured: Measured, dataset: Dataset) -> Estimate:
    """The estimate of each segment on its own."""
    segments = np.arange(len(by_row.value), dtype=np.uint32)
    feeds, size = [feed(measured, segments, segments)], len(segments)
    sums = sum_clusters(
        dataset, feeds, size, size, lambda c: ClusterSums.of(c.influence, c.share), N_SUMS
    )
    return with_clusters(by_row, ClusterSums(*sums))


def with_clusters(by_row: Estimate, sums: ClusterSums) -> Estimate:
    """Replace the variance of independent rows."""
    units = np.array([sums.with_pos, sums.with_neg])
    separate = sums.pos * bessel(units[0]) + sums.neg * bessel(units[1])
    variance = without_noise(separate + 2 * sums.both * bessel(sums.with_any), separate)
    return replace(
        by_row,
        variance=np.where(units.min(axis=0) > 1, real_variance(variance), np.nan),
        units=units,
        effective_units=ratio(1.0, np.array([sums.pos_share, sums.neg_share])),
        clusters=sums.with_any,
    )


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
        mass=records.shares(block.of_class(block.totals.pos, block.totals.neg)),
        value=np.nan_to_num(influence(block)),
        tags={Tag.MEMBER: members[records.segment].astype(np.int32)},
    )


def _clusters(block: Block) -> Clusters:
    records, cluster = block.records, block.per_record(np.arange(len(block.pos)))
    order = argsort(cluster, records.tags[Tag.MEMBER], records.positive)
    assert records.mass is not None
    assert records.value is not None
    member, positive = records.tags[Tag.MEMBER][order], records.positive[order]
    offsets = group_offsets(cluster, member)
    shares = records.mass[order] * np.array([positive, ~positive])
    return Clusters(
        member[offsets[:-1]],
        group_offsets(cluster[offsets[:-1]]),
        np.add.reduceat(shares * records.value[order], offsets[:-1], axis=1),
        np.add.reduceat(shares, offsets[:-1], axis=1),
    )
