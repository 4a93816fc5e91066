"""The intervals of rates at many thresholds at once, with one pass for all their clusters."""

from collections.abc import Callable, Sequence

import numpy as np

from polars_roc._inference.clusters import N_SUMS, ClusterSums
from polars_roc._inference.sum_estimate import SumEstimate
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.partials import gather_records
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import Records, Tag
from polars_roc._reduce.sums.sums import NEGATIVE, POSITIVE, over_cells
from polars_roc._util.arrays import Array, share
from polars_roc.engines.dataset import Dataset


def fill_clusterings(
    estimates: Sequence[SumEstimate],
    dataset: Dataset,
    ranking: Ranking,
    bins: Callable[[Block], Array],
) -> None:
    """Work out the `clustering` of estimates with a row for each segment and threshold.

    Threshold `j` flags the records whose `bins` are at most `j`.
    """
    n_cuts = len(estimates[0].value) // max(1, ranking.n_segments)
    slopes, pooled = list(map(_per_share_of_class, estimates)), [e.prevalence for e in estimates]

    def by_cluster(block: Block) -> Records:
        records = block.records
        shares = records.shares(block.of_class(block.totals.pos, block.totals.neg))
        cluster = records.tags[Tag.CLUSTER]
        return Records(
            records.segment,
            cluster,
            records.positive,
            weight_sum=shares,
            tags={Tag.BIN: bins(block)},
        )

    def sum_terms(block: Block) -> Array:
        records, n_clusters = block.records, len(block.pos)
        cluster = block.per_record(np.arange(n_clusters))
        sums = np.empty((len(block.segments), n_cuts, len(estimates), N_SUMS))
        for cut in range(n_cuts):
            cell = 4 * cluster + 2 * (records.tags[Tag.BIN] > cut) + records.positive
            table = np.bincount(cell, records.weight_sum, 4 * n_clusters).reshape(-1, 2, 2)
            rows = block.broadcast(block.segments * n_cuts + cut)
            for position, (slope, prevalence) in enumerate(zip(slopes, pooled, strict=True)):
                influence, shares = (
                    t.sum(axis=1).T[[POSITIVE, NEGATIVE]] for t in (table * slope[rows], table)
                )
                terms = ClusterSums.of(
                    influence, shares, None if prevalence is None else prevalence[rows]
                )
                sums[:, cut, position] = np.column_stack([block.sum(term) for term in terms])
        return sums

    clusters = dataset.rerank([(ranking, by_cluster)], ranking.n_segments, whole_ties=True)
    partials = gather_records(clusters, sum_terms)
    if partials.is_empty:
        return
    sums = partials.sum(sum_terms).reshape(-1, len(estimates), N_SUMS)
    for position, estimate in enumerate(estimates):
        estimate.known_clustering = estimate.clustering_from(ClusterSums(*sums[:, position].T))


def _per_share_of_class(estimate: SumEstimate) -> Array:
    metric, sums = estimate.metric, estimate.sums
    of_class = share(sums.amount.sum(axis=1, keepdims=True), over_cells(sums.amount)[:, None, None])
    return np.nan_to_num(metric.influence(sums).offset) * of_class
