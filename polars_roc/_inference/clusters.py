"""The variance of any metric whose rows come in clusters: influences are summed before squaring.

For the AUC this is Obuchowski's variance. Ranking the influences by cluster brings each cluster
together, so their number needs no memory.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from polars_roc._metrics.metric import CLASSES, Basis
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.partials import gather
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import Records, Tag, Tags
from polars_roc._reduce.ranking.runs import relabel
from polars_roc._reduce.ranking.sort import argsort
from polars_roc._reduce.ranking.ties import merge_in_table
from polars_roc._util.arrays import Array, bessel, group_offsets, ratio, share
from polars_roc._util.noise import real_variance, without_noise
from polars_roc.engines.dataset import Dataset, Feed, Rerank

# From a block to each record's influence, per share of its class.
Influence: TypeAlias = Callable[[Block], Array]


class Clusters(NamedTuple):
    """Sums over the rows of each cluster and member (a segment of one estimate), in that order.

    `offsets` says where each cluster starts. `influence` and `share` hold the sums of the
    positives, then those of the negatives.
    """

    member: Array
    offsets: Array
    influence: Array
    share: Array

    def sums(self, prevalence: Array | None) -> ClusterSums:
        at_members = None if prevalence is None else prevalence[self.member]
        return ClusterSums.of(self.influence, self.share, at_members)

    def even_less_odd(self) -> Clusters:
        """Return the difference of two members in each cluster's first entry, and 0 in the rest."""
        first, (influence, shares) = self.offsets[:-1], np.zeros((2, *self.share.shape))
        signed = np.where(self.member % 2, -self.influence, self.influence)
        influence[:, first] = np.add.reduceat(signed, first, axis=1)
        shares[:, first] = self.share[:, first]
        return self._replace(influence=influence, share=shares)


def jackknife(influence: Array, shares: Array, prevalence: Array | None) -> tuple[Array, Array]:
    """Return how far the value moves without each cluster, by class, and its shares of the basis.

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
    jackknife_pos: Array
    jackknife_neg: Array
    jackknife_both: Array
    with_pos: Array
    with_neg: Array
    with_any: Array
    pos_share: Array
    neg_share: Array

    @staticmethod
    def of(influence: Array, shares: Array, prevalence: Array | None) -> ClusterSums:
        (pos, neg), (has_pos, has_neg) = influence, shares > 0
        moved, shares = jackknife(influence, shares, prevalence)
        squares = pos**2, neg**2, pos * neg, *moved**2, moved[0] * moved[1]
        return ClusterSums._make([*squares, has_pos, has_neg, has_pos | has_neg, *shares**2])


N_SUMS = len(ClusterSums._fields)


class Clustering(NamedTuple):
    """Per segment: the variance as it is and by jackknife, and the numbers of clusters.

    `units` has the clusters with each kind of row in the metric's basis, `effective` the number of
    equal ones that they are worth, and `count` all clusters.
    """

    variance: Array
    jackknife: Array
    units: Array
    effective: Array
    count: Array  # type: ignore[assignment]

    @staticmethod
    def of(
        sums: ClusterSums,
        basis: tuple[Basis, ...],
        rows: Array,
        effective_rows: Array,
        is_defined: Array,
    ) -> Clustering:
        counts = {Basis.POSITIVES: sums.with_pos, Basis.NEGATIVES: sums.with_neg}
        units = np.minimum([counts.get(kind, sums.with_any) for kind in basis], rows)
        squares = [sums.neg_share if kind is Basis.NEGATIVES else sums.pos_share for kind in basis]
        fewest = units.min(axis=0)
        scale = [
            bessel(n if basis == CLASSES else fewest)
            for n in (sums.with_pos, sums.with_neg, sums.with_any)
        ]
        separate = sums.pos * scale[0] + sums.neg * scale[1]
        # The jackknife's (k - 1) / k, written so that clusters of one row give the rows' variance.
        left_out = list(counts.values()) if set(basis) <= set(CLASSES) else [sums.with_any]
        shrink = share(np.array(scale[:2]), bessel(np.array(left_out)) ** 2)
        moved = sums.jackknife_pos * shrink[0] + sums.jackknife_neg * shrink[1]
        variances = (
            without_noise(separate + 2 * sums.both * scale[2], separate),
            without_noise(moved + 2 * sums.jackknife_both * np.sqrt(shrink.prod(axis=0)), moved),
        )
        known = np.where((fewest > 1) & is_defined, real_variance(np.array(variances)), np.nan)
        effective = np.minimum(ratio(1.0, np.array(squares)), effective_rows)
        return Clustering(known[0], known[1], units, effective, sums.with_any)


def sum_clusters(
    rerank: Rerank,
    feeds: Sequence[Feed],
    n_parents: int,
    n_members: int,
    terms: Callable[[Clusters], Sequence[Array]],
    n_terms: int,
) -> Array:
    """Return, for each of the `terms`, its sum over each member's clusters."""

    def of_block(block: Block) -> tuple[int, Array]:
        clusters = _clusters(block)
        first = int(clusters.member.min())
        return first, np.array([np.bincount(clusters.member - first, t) for t in terms(clusters)])

    totals = np.zeros((n_terms, n_members))
    for first, sums in rerank(feeds, n_parents, whole_ties=True).map(of_block):
        totals[:, first : first + sums.shape[1]] += sums
    return totals


def count_clusters(dataset: Dataset, ranking: Ranking) -> Array:
    """Return, per segment, the clusters with a positive and those with a negative."""

    def keyed_by_cluster(block: Block) -> Records:
        records = block.records
        return Records(records.segment, records.tags[Tag.CLUSTER], records.positive)

    def count(block: Block) -> Array:
        return np.column_stack([block.sum(block.pos > 0), block.sum(block.neg > 0)])

    clusters = dataset.rerank([(ranking, keyed_by_cluster)], ranking.n_segments, whole_ties=False)
    partials = gather(clusters, count)
    return partials.totals.rows if partials.is_empty else partials.sum(count).T


def by_cluster(influence: Influence, parents: Array, members: Array, block: Block) -> Records:
    """Return records with the cluster as their key, the share as weight, the influence as value."""
    records = block.records
    by_member = Records(
        records.segment,
        records.tags[Tag.CLUSTER],
        records.positive,
        weight_sum=records.shares(block.of_class(block.totals.pos, block.totals.neg)),
        value=np.nan_to_num(influence(block)),
    )
    merged = merge_in_table(by_member)  # Few clusters, such as days, leave little to sort.
    tags: Tags = {Tag.MEMBER: members[merged.segment].astype(np.int32)}
    return replace(
        merged, segment=relabel(merged.segment, parents), count=None, mean_weight=None, tags=tags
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
