"""Counts at given thresholds.

Each row is reduced to a bin: how many of the thresholds it falls short of. The few bins are
then counted as if they were scores, so that segments, weights and engines need nothing new.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.rows import Inputs, Rows
from polars_roc._inputs.thresholds import FixedThresholds, ThresholdFrame, comparison_dtype
from polars_roc._metrics import rates
from polars_roc._metrics.method import Chunk, Method, Schema, Scope, cluster_tags
from polars_roc._metrics.partials import Partial, gather
from polars_roc._metrics.wilson import rate_intervals
from polars_roc._ranking.block import Block
from polars_roc._ranking.keys import to_keys
from polars_roc._ranking.layout import Grouped, View
from polars_roc._ranking.records import Records
from polars_roc._util.arrays import Array, constant, is_constant
from polars_roc._util.series import map_pieces, to_array
from polars_roc._util.threads import PIECE, parallel, spans
from polars_roc.errors import InputError

MAX_RESULT_ROWS = 10**8
_LINEAR_SEARCH = 127  # Up to this many thresholds, comparing with each beats bisection.


@dataclass(frozen=True)
class Confusion(Method):
    thresholds: FixedThresholds | ThresholdFrame
    level: float | None = None
    by: Sequence[Column] = ()

    batch_rows = 1 << 22

    def schema(self, inputs: Inputs) -> Schema:
        return rates.schema(self.thresholds.dtype(inputs.scores), inputs, self.level)

    def check(self, inputs: Inputs, by: Sequence[Column]) -> None:
        if isinstance(self.thresholds, ThresholdFrame):
            self.thresholds.keys(by)

    def started(self, by: Sequence[Column]) -> Confusion:
        if isinstance(self.thresholds, FixedThresholds):
            return self
        collected = ThresholdFrame(self.thresholds.frame.lazy().collect())
        return replace(self, thresholds=collected, by=by)

    def views(self, inputs: Inputs) -> Sequence[View]:
        return [partial(self._bin, score, inputs.cluster) for score in inputs.scores]

    def evaluate(self, scope: Scope) -> Sequence[Iterable[Chunk]]:
        return [[self._count(scope, model)] for model in range(len(scope.inputs.scores))]

    def _bin(self, score: Column, cluster: Column | None, grouped: Grouped) -> Records:
        scores, tags = grouped.rows.values[score.slot], cluster_tags(grouped, cluster)
        if isinstance(self.thresholds, FixedThresholds):
            cuts = self.thresholds.of_score(score)
            if len(cuts) > 1:
                return grouped.records(_bins(to_keys(scores.cast(cuts.dtype)), cuts), *tags)
        else:
            cuts = self._look_up(score, grouped.segments.keys)["threshold"]
            cuts = cuts.cast(comparison_dtype(score, cuts.dtype))

        scores, rows = scores.cast(cuts.dtype), grouped.rows

        def falls_short(piece: pl.Series, span: slice) -> pl.Series:
            short = piece < (cuts if len(cuts) == 1 else cuts.gather(grouped.codes[span]))
            return short.fill_null(True) if short.has_nulls() else short

        short = pl.concat(map_pieces(falls_short, scores, 8 * PIECE))
        needs_rows = rows.count is not None or tags or (rows.weight is not None and self.level)
        if is_constant(grouped.codes) and not needs_rows:
            return _count_bits(short, rows, int(grouped.codes[0]))
        return grouped.records(to_array(short).view(np.int8), *tags)

    def _look_up(self, score: Column, keys: Sequence[pl.Series]) -> pl.DataFrame:
        assert isinstance(self.thresholds, ThresholdFrame)
        return self.thresholds.look_up(score, self.by, keys, is_overall=bool(self.by) and not keys)

    def _count(self, scope: Scope, model: int) -> Chunk:
        score, n_segments = scope.inputs.scores[model], scope.segments.size
        if isinstance(self.thresholds, FixedThresholds):
            cuts = self.thresholds.of_score(score)
            keys = to_keys(cuts)
            position = np.sort(keys).searchsorted(keys)
            if n_segments * len(cuts) > MAX_RESULT_ROWS:
                raise InputError(
                    f"{len(cuts):,} thresholds in {n_segments:,} segments exceed the limit of "
                    f"{MAX_RESULT_ROWS:,} result rows. Pass fewer thresholds."
                )
            shown, unanswered = cuts, None
            if n_segments != 1:
                shown = cuts.gather(np.tile(np.arange(len(cuts)), n_segments))
        else:
            found = self._look_up(score, scope.segments.keys)
            position, shown, unanswered = np.zeros(1, int), found["threshold"], ~found["answer"]

        ranking, n_bins = scope.ranking(model), len(position) + 1
        partials = gather(ranking, partial(_amounts_by_bin, n_bins=n_bins))
        by_bin = partials.sum("bins") if "bins" in partials else np.zeros((n_segments, 2, n_bins))
        flagged = by_bin.cumsum(axis=2)[:, :, :-1]
        missed = by_bin[:, :, ::-1].cumsum(axis=2)[:, :, -2::-1]
        cells = rates.Cells(flagged[:, 0], flagged[:, 1], missed[:, 1], missed[:, 0])
        if unanswered is not None:
            for cell in cells:
                cell[unanswered.to_numpy()] = np.nan

        values = rates.rates(cells)
        if self.level:
            values |= rate_intervals(scope, ranking, lambda b: b.records.key, cells, self.level)
        columns = {name: np.asarray(table)[:, position].ravel() for name, table in values.items()}
        segment = np.arange(n_segments).repeat(len(position))
        return Chunk.of(self.schema(scope.inputs), {"threshold": shown, **columns}, segment)


def _bins(keys: Array, cuts: pl.Series) -> Array:
    ordered = np.sort(to_keys(cuts))
    bins: Array = np.zeros(len(keys), np.int8 if len(cuts) <= _LINEAR_SEARCH else np.int32)

    def fill(rows: slice) -> None:
        if len(cuts) > _LINEAR_SEARCH:
            bins[rows] = ordered.searchsorted(keys[rows])
            return
        for position in range(len(cuts)):
            bins[rows] += (keys[rows] > ordered[position]).view(np.int8)

    parallel(fill, spans(len(keys), PIECE // 2))
    return bins


def _count_bits(short: pl.Series, rows: Rows, segment: int) -> Records:
    """The four cells straight from Polars' bitmaps, without a byte per row."""

    def of_piece(missed: pl.Series, span: slice) -> list[list[Any]]:
        positive = rows.classes[span]
        masks = [a & b for a in (~missed, missed) for b in (~positive, positive)]
        sums = [[mask.sum() for mask in masks]]
        if rows.weight is not None:
            weight = pl.Series(rows.weight[span])
            sums.append([weight.filter(mask).sum() for mask in masks])
        return sums

    size = len(short) if rows.weight is None else 2 * PIECE
    counts, *masses = np.sum(map_pieces(of_piece, short, size), axis=0)
    cell = counts.nonzero()[0]
    records = Records(constant(segment, len(cell)), (cell >> 1).astype(np.int8), cell % 2 == 1)
    records.count = counts[cell].astype(np.int64)
    if masses:
        records.mass = records.grain = masses[0][cell]  # Only intervals would read the grain.
    return records


def _amounts_by_bin(block: Block, n_bins: int) -> Partial:
    table = np.zeros((len(block.segments), 2, n_bins))
    segment = block.spread(np.arange(len(block.segments)))
    table[segment, 0, block.keys], table[segment, 1, block.keys] = block.pos, block.neg
    return {"bins": table}
