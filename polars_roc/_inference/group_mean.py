"""The mean of a metric over the groups in each segment, such as users, sites or classes.

A row's influence on it is its group's weight times two parts: its influence within the group, and
its share of the group times the group's distance from the mean. Summed by cluster, the first part
vanishes where groups lie within clusters, as users do, and the second where every cluster has a
row in every group, as with classes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from polars_roc._inference.clusters import Influence
from polars_roc._inference.estimate import Estimate, RowVariance, weighted_mean
from polars_roc._inference.row_weights import RowWeights
from polars_roc._inference.score_interval import DOWN, UP, ScoreModel
from polars_roc._inputs.batch import Segments
from polars_roc._metrics.metric import CLASSES, Basis
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.ranking import MemoryRanking, Ranking
from polars_roc._reduce.ranking.records import Records, Tag
from polars_roc._reduce.ranking.steps import Totals
from polars_roc._util.arrays import Array, ratio, share
from polars_roc.engines.dataset import Feed, rerank_in_memory
from polars_roc.engines.grouping import Grouping


@dataclass(eq=False)
class GroupMean(Estimate):
    """`weight` is each group's share of its segment's mean, and 0 where its value is undefined."""

    groups: Estimate
    grouping: Grouping
    weight: Array

    @staticmethod
    def of(groups: Estimate, grouping: Grouping) -> GroupMean:
        """Return the mean of estimates for `grouping.groups`. Unless told, each is a cluster."""
        add, totals = grouping.groups.sum_by_parent, groups.totals
        sizes = {"rows": totals.pos + totals.neg, "positives": totals.pos, "equal": np.ones(1)}
        weight = np.where(np.isnan(groups.value), 0, sizes[grouping.inputs.average])
        value = weighted_mean(groups.value, weight, add).clip(*groups.metric.limits)
        weight = share(weight, add(weight)[grouping.groups.parent_codes])
        rerank = (groups.rerank or rerank_in_memory) if groups.metric.has_variance else None
        totals = Totals(*map(add, totals))
        return GroupMean(groups.metric, value, totals, groups, grouping, weight, rerank=rerank)

    @property
    def n_groups(self) -> Array:
        return self.grouping.groups.sum_by_parent(~np.isnan(self.groups.value))

    @property
    def basis(self) -> tuple[Basis, ...]:
        """Classes mean nothing to a mean of groups, so its records all count as positives."""
        return (Basis.POSITIVES,)

    @property
    def size(self) -> Array:
        return share(np.ones(1), self.grouping.groups.sum_by_parent(self.weight**2))

    @property
    def unevenness(self) -> Array:
        return np.zeros(len(self.value))

    def as_independent(self) -> Estimate:
        return self

    def influences(self) -> tuple[Ranking, Influence]:
        return self.groups.influences()

    def feed(self, parents: Array, members: Array) -> Feed:
        segment = self.grouping.groups.parent_codes
        distance = np.nan_to_num(self.groups.value - self.value[segment])
        # One record for each group. Its key is the same in all segments that have that group.
        keys = self.grouping.groups.segments.keys[-len(self.grouping.inputs.group) :]
        key = Segments.of(keys, len(segment))[0] if self.grouping.inner else np.arange(len(segment))
        groups = Records(
            parents[segment],
            key.astype(np.int64),
            np.ones(len(segment), np.bool_),
            weight_sum=self.weight,
            value=distance,
            tags={Tag.MEMBER: members[segment].astype(np.int32)},
        )
        if self.groups.rerank is None:
            used = groups.take(self.weight.nonzero()[0])
            return MemoryRanking(used, len(parents)), lambda block: block.records.to_records()
        ranking, within = self.influences()
        return ranking, partial(
            _of_rows, within, groups, self.grouping.inputs.average == "positives"
        )

    def _by_row(self) -> RowVariance:
        rows, unknown = (
            self.totals.rows.sum(axis=0, keepdims=True),
            np.full(len(self.value), np.nan),
        )
        return RowVariance(unknown, rows, rows, RowWeights.even(len(unknown)), 0.0)

    def _score_model(self, level: float | None) -> ScoreModel:
        """Return Wilson's model with the observed variance. Groups that all agree count as rows."""
        unit = replace(
            ScoreModel.known(self.metric.limits, self.value), flat=np.ones(len(self.value))
        )
        variance, is_bounded = self.jackknife_variance, np.isfinite(self.metric.limits).all()
        as_rows = ratio(float(is_bounded), self.effective_units[0])
        flat = np.where(variance == 0, as_rows, ratio(variance, unit.variance()))
        sides = [CLASSES.index(kind) for kind in self.metric.basis if kind in CLASSES]
        rows = self.totals.rows[sides].min(axis=0) if sides else self.totals.rows.sum(axis=0)
        down, up = (share(unit.room(side), rows) if is_bounded else unit.up for side in (DOWN, UP))
        return replace(unit, flat=flat, down=down, up=up)


def _of_rows(within: Influence, groups: Records, by_positives: bool, block: Block) -> Records:
    """Return the records of the groups' rows, each with its cluster as its key."""
    records, amounts = block.records, block.totals.amounts
    of_class = records.shares(block.of_class(*amounts))
    of_group = records.shares(block.of_segment(amounts.sum(axis=0)))
    of_weight = of_class * records.positive if by_positives else of_group
    rows = groups.apply(lambda column: column[records.segment])
    assert rows.weight_sum is not None
    influence = of_class * np.nan_to_num(within(block)) + of_weight * rows.value
    rows.key, rows.value = records.tags[Tag.CLUSTER], influence / of_group
    rows.weight_sum *= of_group
    return rows.take(rows.weight_sum.nonzero()[0])
