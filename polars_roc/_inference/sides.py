"""The rankings that a bootstrap resamples, in which a row has the same identity on every engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polars_roc._inference.replicates import Units
from polars_roc._inputs.batch import Batch
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._metrics.metric import SumMetric
from polars_roc._reduce.ranking.block import Block, make_block
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import Piece, Records, Tag, TagName
from polars_roc._reduce.ranking.ties import merge_ties
from polars_roc._reduce.ranking.views import ByScore
from polars_roc._reduce.sums.views import Summand
from polars_roc._util.arrays import Array
from polars_roc.engines.grouping import Grouping


class Side(NamedTuple):
    """A score's ranking, how to tell its units, and the tag with each summed metric's terms."""

    score: Column
    ranking: Ranking
    units: Callable[[Block], Units]
    term_tags: Sequence[TagName]


@dataclass(frozen=True)
class _ByUnit(ByScore):
    """Tags keep apart all rows that a resample could tell apart, and hold what the summands add."""

    summands: tuple[Summand, ...] = ()
    whole_ties = True

    def records(self, batch: Batch) -> Records:
        records, weight = super().records(batch), batch.rows.weight
        tags = dict(records.tags)
        if weight is not None and not self.cluster:
            tags[Tag.WEIGHT] = weight.view(np.int64)
        for position, summand in enumerate(self.summands):
            bins, term = summand.all_terms(batch)
            tags[Tag.TERM, position] = bins if term is None else term.view(np.int64)
        return replace(records, tags=tags)


def side_views(summed: Sequence[SumMetric], score: Column, inputs: Inputs) -> list[ByScore]:
    def summands(*scores: Column) -> tuple[Summand, ...]:
        return tuple(metric.summand(side, inputs) for side in scores for metric in summed)

    both = [score, *filter(None, [inputs.baseline])]
    if inputs.cluster:
        return [_ByUnit(side, inputs.cluster, summands=summands(side)) for side in both]
    return [_ByUnit(score, others=tuple(both[1:]), summands=summands(*both))]


def sides(grouping: Grouping, summed: Sequence[SumMetric], score: Column) -> list[Side]:
    """Return the model, and then the baseline if there is one."""
    inputs, count = grouping.inputs, len(summed)
    views, tags = side_views(summed, score, inputs), [(Tag.TERM, n) for n in range(2 * count)]
    if inputs.cluster:
        return [Side(v.score, grouping.ranking(v), Units.of_clusters, tags[:count]) for v in views]
    model = Side(score, grouping.ranking(views[0]), Units.of_rows, tags[:count])
    if not inputs.baseline:
        return [model]

    def by_baseline(block: Block) -> Records:
        records = (block := canonical(block)).records
        kept: dict[TagName, Array] = {Tag.UNIT: Units.of_rows(block).identity}
        kept |= {tag: records.tags[tag] for tag in tags[count:]}
        return records.to_records(records.tags[Tag.OTHER_KEY, 0], kept)

    def units(block: Block) -> Units:
        return Units.of_rows(block, block.records.tags[Tag.UNIT])

    ranking = grouping.dataset.rerank(
        [(model.ranking, by_baseline)], grouping.size, whole_ties=True
    )
    return [model, Side(inputs.baseline, ranking, units, tags[count:])]


def canonical(block: Block) -> Block:
    """Return the block with its records in one form, however the engine held them."""
    return make_block(Piece.of(merge_ties(block.records.to_records())), block.carry)
