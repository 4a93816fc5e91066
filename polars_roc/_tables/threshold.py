"""Choose one point of the curve by a rule."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_roc._dataset.grouping import Grouping
from polars_roc._inputs.columns import Column
from polars_roc._inputs.rows import Inputs
from polars_roc._inputs.scores import threshold_dtype
from polars_roc._ranking.block import Block
from polars_roc._ranking.keys import from_keys
from polars_roc._ranking.partials import gather
from polars_roc._ranking.ranking import Ranking
from polars_roc._ranking.views import ByScore
from polars_roc._results.declarations import MATRIX, MATRIX_WITH_BOUNDS, Declaration
from polars_roc._results.method import PerSegment, Views
from polars_roc._results.rows import Values
from polars_roc._sums.cells import Cells
from polars_roc._sums.sums import Sums
from polars_roc._sums.views import ranked_sums
from polars_roc._tables.matrix import bound_columns, matrix_columns
from polars_roc._tables.rule import Rule
from polars_roc._util.arrays import Array, group_offsets
from polars_roc._util.series import with_nulls


class _Point(NamedTuple):
    key: Array
    tp: Array
    fp: Array
    merit: Array


@dataclass(frozen=True)
class Threshold(PerSegment):
    rule: Rule
    level: float | None = None

    @property
    def result(self) -> Declaration:
        return MATRIX_WITH_BOUNDS if self.level else MATRIX

    def views(self, inputs: Inputs) -> Views:
        dtype = threshold_dtype(inputs.scores)
        return (ByScore(score, inputs.cluster, dtype) for score in inputs.scores)

    def values(self, grouping: Grouping, score: Column) -> Values:
        rule, dtype = self.rule, threshold_dtype(grouping.inputs.scores)
        ranking = grouping.ranking(ByScore(score, grouping.inputs.cluster, dtype))
        partials = gather(ranking, self._best_of_block)
        if partials.is_empty:
            nothing = dict.fromkeys(self.result.columns, np.full(grouping.size, np.nan))
            return {**nothing, "threshold": pl.Series(dtype=dtype).clear(grouping.size)}

        points, totals = partials.joined(self._best_of_block), partials.totals
        tolerance, offsets = rule.tolerance(points.tp), group_offsets(partials.segment)
        best = np.zeros(grouping.size, np.intp)
        best[partials.segment[offsets[:-1]]] = rule.best(points.merit, offsets, tolerance)
        key, tp, fp, merit = (column[best] for column in points)

        # The origin, where nothing is flagged, is a point too: the one before all others.
        at_origin = rule.merit(np.zeros_like(tp), np.zeros_like(fp), totals.pos, totals.neg)
        flags = (
            merit >= at_origin - tolerance if rule.prefers_last else merit > at_origin + tolerance
        )
        has_answer = (totals.pos > 0) & (totals.neg > 0) & (np.maximum(merit, at_origin) > -np.inf)
        flags &= has_answer
        tp, fp = (np.where(has_answer, amount * flags, np.nan) for amount in (tp, fp))
        cells = Cells(tp, fp, totals.neg - fp, totals.pos - tp)

        columns = matrix_columns(cells)
        if self.level:
            columns |= _bounds(grouping, ranking, key, flags, columns, self.level)
        return {"threshold": with_nulls(from_keys(key, dtype), (~flags).nonzero()[0]), **columns}

    def _best_of_block(self, block: Block) -> _Point:
        totals = block.spread(block.totals.pos), block.spread(block.totals.neg)
        merit = self.rule.merit(block.tp, block.fp, *totals)
        best = self.rule.best(merit, block.offsets, self.rule.tolerance(block.tp))
        return _Point(block.keys_at(best), block.tp[best], block.fp[best], merit[best])


def _bounds(
    grouping: Grouping,
    ranking: Ranking,
    key: Array,
    flags: Array,
    columns: dict[str, Array],
    level: float,
) -> dict[str, Array]:
    def bins(block: Block) -> Array:
        cut, is_used = (block.of_segment(column[block.segments]) for column in (key, flags))
        return np.logical_or(block.records.key > cut, ~is_used).view(np.int8)

    if grouping.inputs.weight:
        sums = ranked_sums(ranking, bins, 2, spread=True)
    else:
        counts = np.column_stack([columns[cell] for cell in ("fp", "tp", "tn", "fn")])
        sums = Sums(np.nan_to_num(counts).astype(np.int64).reshape(-1, 2, 2))
    clusters = (grouping.dataset, ranking, bins) if grouping.inputs.cluster else None
    return bound_columns(sums, columns, level, clusters)
