"""The rankings that a bootstrap resamples, in which a row has the same identity on every engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_roc._inference.replicates import Units
from polars_roc._inputs.batch import Batch, Segments
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.rows import Rows
from polars_roc._inputs.scores import ranked_dtype
from polars_roc._metrics.metric import Metric, SumMetric
from polars_roc._reduce.ranking.block import Block, make_block
from polars_roc._reduce.ranking.keys import from_keys
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import Piece, Records, Tag
from polars_roc._reduce.ranking.ties import merge_ties
from polars_roc._reduce.ranking.views import ByScore
from polars_roc._reduce.sums.flags import Flags
from polars_roc._reduce.sums.views import Summand
from polars_roc._util.arrays import Array
from polars_roc.engines.grouping import Grouping


class RecordTerms(NamedTuple):
    bins: Array
    n_bins: int
    term: Array | None


class Side(NamedTuple):
    """A score's ranking, how to tell its units, and for a metric of sums what they add."""

    score: Column
    ranking: Ranking
    units: Callable[[Block], Units]
    terms: Callable[[Block], RecordTerms] | None


@dataclass(frozen=True)
class _ByUnit(ByScore):
    """Tags keep apart all rows that a resample could tell apart.

    Where segments with their own thresholds are pooled, a score does not say whether it is flagged.
    The `flags` of the model and of the baseline then come along, a bit each.
    """

    flags: tuple[Flags, ...] = ()

    whole_ties = True

    def records(self, batch: Batch) -> Records:
        records, weight = super().records(batch), batch.rows.weight
        tags = dict(records.tags)
        if weight is not None and not self.cluster:
            tags[Tag.WEIGHT] = weight.view(np.int64)
        if self.flags:
            bits = [own.all_terms(batch)[0] << n for n, own in enumerate(self.flags)]
            tags[Tag.BIN] = np.bitwise_or.reduce(bits)
        return replace(records, tags=tags)


def side_views(score: Column, inputs: Inputs) -> list[ByScore]:
    both, given = [score, *filter(None, [inputs.baseline])], inputs.thresholds
    flags = tuple(Flags(side, given) for side in both) if given and given.are_pooled else ()
    if inputs.cluster:
        return [_ByUnit(side, inputs.cluster, flags=flags) for side in both]
    return [_ByUnit(score, other=inputs.baseline, flags=flags)]


def sides(grouping: Grouping, metric: Metric, score: Column) -> list[Side]:
    """The model, then the baseline if there is one."""
    inputs = grouping.inputs

    def side(own: Column, ranking: Ranking, units: Callable[[Block], Units]) -> Side:
        if not isinstance(metric, SumMetric):
            return Side(own, ranking, units, None)
        known = metric.summand(own, inputs), inputs, grouping.segments, grouping.by
        bit = 0 if own == score else 1  # Its place among the `flags` of the view.
        return Side(own, ranking, units, partial(_terms, *known, bit))

    views = side_views(score, inputs)
    if inputs.cluster:
        return [side(view.score, grouping.ranking(view), Units.of_clusters) for view in views]
    model = side(score, grouping.ranking(views[0]), Units.of_rows)
    if not inputs.baseline:
        return [model]
    ranking = grouping.dataset.rerank(
        [(model.ranking, _by_baseline)], grouping.size, whole_ties=True
    )
    return [
        model,
        side(inputs.baseline, ranking, lambda b: Units.of_rows(b, b.records.tags[Tag.UNIT])),
    ]


def canonical(block: Block) -> Block:
    """The block with its records in one form, however the engine held them."""
    return make_block(Piece.of(merge_ties(block.records.plain())), block.carry)


def _by_baseline(block: Block) -> Records:
    block = canonical(block)
    tags = {Tag.UNIT: Units.of_rows(block).identity}
    tags |= {tag: own for tag, own in block.records.tags.items() if tag is Tag.BIN}
    return block.records.plain(block.records.tags[Tag.OTHER_KEY], tags)


def _terms(
    summand: Summand,
    inputs: Inputs,
    segments: Segments,
    by: Sequence[Column],
    bit: int,
    block: Block,
) -> RecordTerms:
    """The records as a batch of rows again, with the scores that their keys stand for."""
    records, score = block.records, summand.score
    if Tag.BIN in records.tags:
        return RecordTerms(records.tags[Tag.BIN] >> bit & 1, summand.n_bins, None)
    scores = {score.slot: from_keys(records.key, ranked_dtype(score), score.is_lower)}
    rows = Rows(scores, pl.Series(records.positive), None, None, set())
    bins, term = summand.all_terms(Batch(rows, records.segment, segments, inputs, by))
    return RecordTerms(bins, summand.n_bins, term)
