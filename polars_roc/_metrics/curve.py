"""The points of the curve: all of them, its corners, or a bounded selection."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_roc._inputs.options import check_flag, only_one, settle_integer
from polars_roc._inputs.rows import Inputs
from polars_roc._inputs.scores import threshold_dtype
from polars_roc._metrics import thinning
from polars_roc._metrics.auc import area, auc
from polars_roc._metrics.average_precision import average_precision, precision_sum
from polars_roc._metrics.interleave import interleave
from polars_roc._metrics.method import Chunk, Method, Schema, Scope, Values, floats, score_view
from polars_roc._metrics.partials import Partial, Partials, gather
from polars_roc._ranking.block import Block
from polars_roc._ranking.keys import from_keys
from polars_roc._ranking.layout import View
from polars_roc._ranking.ranking import Ranking
from polars_roc._util.arrays import (
    Array,
    constant,
    differences,
    group_offsets,
    group_sum,
    ratio,
    share,
    spread,
)

MAX_POINTS = 10**9


@dataclass(frozen=True)
class Curve(Method):
    max_points: int | None = None
    drop_intermediate: bool = False

    def __post_init__(self) -> None:
        check_flag("drop_intermediate", self.drop_intermediate)
        only_one(max_points=self.max_points, drop_intermediate=self.drop_intermediate or None)
        if self.max_points is not None:
            settle_integer(self, "max_points", 2, MAX_POINTS)

    def schema(self, inputs: Inputs) -> Schema:
        return {
            "threshold": threshold_dtype(inputs.scores),
            **floats("fpr", "tpr", "precision"),
            **dict.fromkeys(("tp", "fp"), inputs.amount_dtype),
            **floats("auc", "average_precision"),
        }

    def views(self, inputs: Inputs) -> Sequence[View]:
        dtype = threshold_dtype(inputs.scores)
        return [score_view(score, None, dtype) for score in inputs.scores]

    def records_per_row(self, inputs: Inputs) -> int:
        # Full curves stream side by side, so that the models of a segment stay together.
        return len(inputs.scores) if self.max_points is None else 1

    def evaluate(self, scope: Scope) -> Sequence[Iterable[Chunk]]:
        schema = self.schema(scope.inputs)
        return [self._chunks(scope.ranking(m), schema) for m in range(len(scope.inputs.scores))]

    def _chunks(self, ranking: Ranking, schema: Schema) -> Iterable[Chunk]:
        points: Iterable[Chunk]
        if self.max_points is None:
            table = _Table.of(gather(ranking, area, precision_sum), schema)
            points = _corners(ranking, table) if self.drop_intermediate else ranking.map(table.full)
        else:
            limit = self.max_points
            partials = gather(ranking, area, precision_sum, lambda block: _candidates(block, limit))
            table = _Table.of(partials, schema)
            points = _thinned(partials, limit, table)
        origins = table.lone_origins()
        return interleave([points, origins]) if origins else points


@dataclass(slots=True)
class _Table:
    """Turns points into result rows, with what is known per segment."""

    schema: Schema
    total_pos: Array
    total_neg: Array
    auc: Array
    average_precision: Array

    @staticmethod
    def of(partials: Partials, schema: Schema) -> _Table:
        totals = partials.max("total_pos"), partials.max("total_neg")
        return _Table(schema, *totals, auc(partials), average_precision(partials))

    def full(self, block: Block) -> Chunk:
        points = block.keys, block.tp, block.fp
        return self.rows(block.segments, block.offsets, *points, continues=block.continues)

    def rows(
        self, segments: Array, offsets: Array, key: Array, tp: Array, fp: Array, *, continues: bool
    ) -> Chunk:
        """The points, with an origin before each curve that starts here."""
        sizes, starts = differences(offsets), offsets[int(continues) : -1]
        sizes[int(continues) :] += 1
        offsets = np.append(0, sizes.cumsum())
        origins = offsets[int(continues) : -1]
        if len(origins):
            is_point = np.ones(offsets[-1], np.bool_)
            is_point[origins] = False
            tp, fp = _pad(tp, is_point, 0), _pad(fp, is_point, 0)
            key = _pad(key, is_point, key[0])  # Any real key: not all decode to a valid score.
        threshold = from_keys(key, self.schema["threshold"])

        def repeated(values: Array) -> Array | pl.Series:
            if len(segments) > 1:
                return values[segments].repeat(sizes)
            return pl.Series(values[segments], nan_to_null=True).new_from_index(0, len(key))

        values: Values = {
            "threshold": threshold.scatter(origins, None) if len(starts) else threshold,
            "fpr": ratio(fp, spread(self.total_neg[segments], offsets)),
            "tpr": ratio(tp, spread(self.total_pos[segments], offsets)),
            "precision": ratio(tp, tp + fp),
            "tp": tp,
            "fp": fp,
            "auc": repeated(self.auc),
            "average_precision": repeated(self.average_precision),
        }
        segment = segments.repeat(sizes) if len(segments) > 1 else constant(segments[0], len(key))
        return Chunk.of(self.schema, values, segment)

    def lone_origins(self) -> list[Chunk]:
        """The one row that a segment without usable rows keeps."""
        empty = ((self.total_pos == 0) & (self.total_neg == 0)).nonzero()[0]
        if not len(empty):
            return []
        zeros = dict.fromkeys(("tp", "fp"), np.zeros(len(empty)))
        nulls = pl.DataFrame(schema=self.schema).clear(len(empty)).to_dict()
        return [Chunk.of(self.schema, nulls | zeros, empty)]


def _pad(values: Array, where: Array, filler: object) -> Array:
    padded = np.full(len(where), filler, values.dtype)
    padded[where] = values
    return padded


def _corners(ranking: Ranking, table: _Table) -> Iterator[Chunk]:
    """The points where the direction changes. The next block decides on a block's last one."""

    def of_block(block: Block) -> tuple[Chunk, bool, Array]:
        keep = np.empty(len(block.pos), np.bool_)
        keep[:-1] = _turns(block.pos, block.neg)
        keep[block.offsets[1:] - 1] = True
        kept = keep.nonzero()[0]
        points = block.keys[kept], block.tp[kept], block.fp[kept]
        offsets = kept.searchsorted(block.offsets)
        chunk = table.rows(block.segments, offsets, *points, continues=block.continues)
        return chunk, block.continues, np.array([block.pos[[0, -1]], block.neg[[0, -1]]])

    held, last_step = None, np.zeros(2)
    for chunk, continues, end_steps in ranking.map(of_block):
        if held:
            is_straight = continues and not _turns(*np.c_[last_step, end_steps[:, 0]])[0]
            yield Chunk(held.segment[:-1], held.frame[:-1]) if is_straight else held
        held, last_step = chunk, end_steps[:, 1]
    if held:
        yield held


def _turns(pos: Array, neg: Array) -> Array:
    """Whether each step differs in slope from the next."""
    if pos.dtype.kind != "f" and int(pos.max()) * int(neg.max()) < 2**63:
        return pos[:-1] * neg[1:] != neg[:-1] * pos[1:]
    size = pos + neg
    pos, neg = pos / size, neg / size
    return ~np.isclose(pos[:-1] * neg[1:], neg[:-1] * pos[1:], rtol=1e-13, atol=0)


def _candidates(block: Block, limit: int) -> Partial:
    """The points that thinning may keep, once it knows the blocks around this one."""
    starts, sizes = block.offsets[:-1], differences(block.offsets)
    n_neg, n_pos = block.spread(block.n_neg), block.spread(block.n_pos)
    rates = block.of_negatives(block.fp), block.of_positives(block.tp)
    cell = thinning.cells(*rates, n_neg, n_pos, limit - 1)
    advance = np.diff(cell, prepend=0)
    advance[starts] = cell[starts]
    if block.continues:
        totals = np.array([block.total_pos[0], block.total_neg[0]])
        tpr, fpr = (share(block.before, totals))[:, None]
        advance[0] -= thinning.cells(fpr, tpr, n_neg[:1], n_pos[:1], limit - 1)[0]

    keep = thinning.select(advance) | block.spread(sizes < limit)
    keep[block.offsets[1:] - 1] = True
    kept = keep.nonzero()[0]
    return {
        "points": sizes,
        "kept": differences(kept.searchsorted(block.offsets)),
        "key": block.keys[kept],
        "tp": block.tp[kept],
        "fp": block.fp[kept],
        "advance": advance[kept],
    }


def _thinned(partials: Partials, limit: int, table: _Table) -> list[Chunk]:
    if not len(partials.segment):
        return []
    segment = partials.segment.repeat(partials.all("kept"))
    offsets = group_offsets(segment)
    segments = segment[offsets[:-1]]
    keep = thinning.select(partials.all("advance"))
    keep |= (partials.sum("points") < limit)[segment]
    keep[offsets[1:] - 1] = True
    points = (partials.all(name)[keep] for name in ("key", "tp", "fp"))
    offsets = np.append(0, group_sum(keep, offsets).cumsum())
    return [table.rows(segments, offsets, *points, continues=False)]
