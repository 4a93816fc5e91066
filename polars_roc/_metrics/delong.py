"""The variance of an AUC, from placements.

A row's placement is the share of the other class that it is correctly ordered against. Its
influence on the AUC is its placement less the AUC, times its share of its own class. The
variance is the sum of the squared influences (DeLong et al. 1988), or with clusters that of
their sums per cluster (Obuchowski 1997).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from polars_roc._metrics.auc import area, auc
from polars_roc._metrics.method import Scope
from polars_roc._metrics.partials import Partial, Partials, gather, gather_records
from polars_roc._ranking.block import Block
from polars_roc._ranking.ranking import Ranking
from polars_roc._ranking.records import Records
from polars_roc._ranking.runs import relabel
from polars_roc._ranking.sort import argsort
from polars_roc._util.arrays import Array, group_offsets, group_sum, ratio, share

CLUSTER_TERMS = "pos", "neg", "both", "with_pos", "with_neg", "with_any", "pos_share", "neg_share"


@dataclass(slots=True)
class Estimate:
    """Per segment: an AUC and what is known about its uncertainty.

    Pairs of arrays hold positives, then negatives.

    Attributes
    ----------
    rows, units
        The number of rows, and of independent units: rows or clusters.
    effective_rows, effective_units
        Kish's effective numbers, which uneven weights make smaller.
    clusters
        The clusters with any row; None without clusters.
    """

    auc: Array
    variance: Array
    rows: Array
    units: Array
    effective_rows: Array
    effective_units: Array
    clusters: Array | None = None


@dataclass(slots=True)
class ClusterSums:
    """Per cluster and member (a segment, model or cohort), in that order: sums over its rows."""

    member: Array
    cluster_offsets: Array
    influence: Array
    share: Array


def placements(block: Block) -> Array:
    """The placement of each record."""
    of_positive = block.per_record(1 - block.of_negatives(block.fp - block.neg / 2))
    of_negative = block.per_record(block.of_positives(block.tp - block.pos / 2))
    return np.where(block.records.positive, of_positive, of_negative)


def estimate_rows(
    ranking: Ranking, areas: Partials | None = None, paired_auc: Array | None = None
) -> tuple[Estimate, Array]:
    """The estimate for independent rows.

    With `paired_auc`, each record's first tag holds its placement under another model, and the
    second result is the variance of the difference.
    """
    areas = areas or gather(ranking, area)
    aucs, rows = auc(areas), np.array([areas.max("n_pos"), areas.max("n_neg")])

    def squares(block: Block) -> Partial:
        records, offsets = block.records, block.record_offsets
        weights = records.squared_shares(block.of_class(block.total_pos, block.total_neg))
        sums = {}
        if records.mass is not None:
            of_positives = weights * records.positive
            sums["pos"] = group_sum(of_positives, offsets)
            sums["neg"] = group_sum(weights - of_positives, offsets)
        weights *= block.of_class(_bessel(block.n_pos), _bessel(block.n_neg))
        deviation = placements(block) - block.of_segment(aucs[block.segments])
        sums["own"] = group_sum(weights * deviation**2, offsets)
        if paired_auc is not None:
            other = records.tags[0].view(np.float64) - block.of_segment(paired_auc[block.segments])
            sums["paired"] = group_sum(weights * (deviation - other) ** 2, offsets)
        return sums

    sums = gather_records(ranking, squares)
    defined = np.where(rows.min(axis=0) > 1, 1, np.nan)
    effective = ratio(1.0, np.array([sums.sum("pos"), sums.sum("neg")])) if "pos" in sums else rows
    estimate = Estimate(aucs, sums.sum("own") * defined, rows, rows, effective, effective)
    return estimate, sums.sum("paired") * defined if "paired" in sums else defined


def estimate(ranking: Ranking, scope: Scope, areas: Partials | None = None) -> Estimate:
    """The estimate of each segment, by row or by cluster as the call says."""
    by_row, _ = estimate_rows(ranking, areas)
    if scope.inputs.cluster is None:
        return by_row
    segments = np.arange(ranking.n_segments, dtype=np.uint32)
    feed = ranking, partial(influences, aucs=by_row.auc, parents=segments, members=segments)
    return with_clusters(by_row, sum_clusters(scope, [feed], len(segments), len(segments)))


def influences(block: Block, aucs: Array, parents: Array, members: Array) -> Records:
    """The block's records keyed by cluster, within the `parents` of their segments."""
    records = block.records
    deviation = placements(block) - block.of_segment(aucs[block.segments])
    return Records(
        relabel(records.segment, parents),
        records.tags[0],
        records.positive,
        mass=records.shares(block.of_class(block.total_pos, block.total_neg)),
        value=np.nan_to_num(deviation),
        tags=(members[records.segment].astype(np.int32),),
    )


def sum_clusters(
    scope: Scope,
    feeds: Sequence[tuple[Ranking, Callable[[Block], Records]]],
    n_parents: int,
    n_members: int,
    extra: Callable[[ClusterSums], Partial] = lambda _: {},
) -> Partial:
    """Per member, the sums over clusters of `cluster_terms` and of `extra` terms."""

    def of_block(block: Block) -> tuple[int, Partial]:
        sums = _cluster_sums(block)
        first = int(sums.member.min())
        terms = cluster_terms(sums.influence, sums.share) | extra(sums)
        return first, {name: np.bincount(sums.member - first, t) for name, t in terms.items()}

    totals: Partial = defaultdict(lambda: np.zeros(n_members))
    for first, sums in scope.dataset.rerank(feeds, n_parents, whole_ties=True).map(of_block):
        for name, values in sums.items():
            totals[name][first : first + len(values)] += values
    return totals


def cluster_terms(influence: Array, shares: Array) -> Partial:
    """What each cluster adds to the sums that `with_clusters` needs."""
    (pos, neg), has = influence, shares > 0
    terms = pos**2, neg**2, pos * neg, *has, has[0] | has[1], *shares**2
    return dict(zip(CLUSTER_TERMS, terms, strict=True))


def with_clusters(by_row: Estimate, sums: Partial) -> Estimate:
    """Replace the row-level variance by Obuchowski's, from the sums of `cluster_terms`."""
    units = np.array([sums["with_pos"], sums["with_neg"]])
    variance = sums["pos"] * _bessel(units[0]) + sums["neg"] * _bessel(units[1])
    variance += 2 * sums["both"] * _bessel(sums["with_any"])
    return replace(
        by_row,
        variance=np.where(units.min(axis=0) > 1, np.maximum(variance, 0), np.nan),
        units=units,
        effective_units=ratio(1.0, np.array([sums["pos_share"], sums["neg_share"]])),
        clusters=sums["with_any"],
    )


def _cluster_sums(block: Block) -> ClusterSums:
    records, cluster = block.records, block.per_record(np.arange(len(block.pos)))
    records = records.take(argsort(cluster, records.tags[0], records.positive)[0])
    assert records.mass is not None
    assert records.value is not None
    offsets = group_offsets(cluster, records.tags[0])
    shares = records.mass * np.array([records.positive, ~records.positive])
    return ClusterSums(
        records.tags[0][offsets[:-1]],
        group_offsets(cluster[offsets[:-1]]),
        np.add.reduceat(shares * records.value, offsets[:-1], axis=1),
        np.add.reduceat(shares, offsets[:-1], axis=1),
    )


def _bessel(n: Array) -> Array:
    """The small-sample factor n / (n - 1)."""
    return share(n, np.maximum(n - 1, 0))
