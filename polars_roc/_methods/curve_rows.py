"""From a curve's points to result rows."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._methods.result_rows import ResultRows, Values
from polars_roc._methods.results import Schema
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.keys import from_keys
from polars_roc._reduce.ranking.steps import Totals
from polars_roc._util.arrays import Array, broadcast, constant, differences, ratio
from polars_roc._util.series import with_nulls

_MAX_BUFFERS = 4  # The two areas, of a curve and of the next.


@dataclass(slots=True)
class CurveWriter:
    """Turns a curve's points into result rows, which repeat their segment's two areas."""

    schema: Schema
    score: Column
    totals: Totals
    auc: Array
    average_precision: Array
    _buffers: dict[float, pl.Series] = field(default_factory=dict, init=False)

    def full(self, block: Block) -> ResultRows:
        """Return a row for every point of the block."""
        points = block.keys_at(), block.tp, block.fp
        return self.rows(block.segments, block.offsets, *points, continues=block.continues)

    def rows(
        self, segments: Array, offsets: Array, key: Array, tp: Array, fp: Array, *, continues: bool
    ) -> ResultRows:
        """Return rows for these points, with an origin before each curve that starts here."""
        sizes = differences(offsets)
        sizes[int(continues) :] += 1
        offsets = np.append(0, sizes.cumsum())
        origins = offsets[int(continues) : -1]
        if len(origins):
            is_point = np.ones(offsets[-1], np.bool_)
            is_point[origins] = False
            tp, fp = _pad(tp, is_point, 0), _pad(fp, is_point, 0)
            key = _pad(key, is_point, key[0])  # Any real key: not all decode to a valid score.
        threshold = from_keys(key, self.schema["threshold"], self.score.is_lower)

        def repeated(values: Array) -> Array | pl.Series:
            if len(segments) > 1:
                return values[segments].repeat(sizes)
            return self._repeated(values[segments[0]], len(key))

        values: Values = {
            "threshold": with_nulls(threshold, origins) if len(origins) else threshold,
            "fpr": ratio(fp, broadcast(self.totals.neg[segments], offsets)),
            "tpr": ratio(tp, broadcast(self.totals.pos[segments], offsets)),
            "precision": ratio(tp, tp + fp),
            "tp": tp,
            "fp": fp,
            "auc": repeated(self.auc),
            "average_precision": repeated(self.average_precision),
            "direction": self.score.direction,
        }
        segment = segments.repeat(sizes) if len(segments) > 1 else constant(segments[0], len(key))
        return ResultRows.of(self.schema, values, segment)

    def _repeated(self, value: float, length: int) -> pl.Series:
        """Return a constant column. Blocks share its buffer, since fresh memory is their cost."""
        column = self._buffers.get(value)
        if column is None or len(column) < length:
            column = pl.Series(np.full(length + length // 8, value), nan_to_null=True)
            if len(self._buffers) >= _MAX_BUFFERS:
                self._buffers.clear()
            self._buffers[value] = column
        return column.head(length)

    def lone_origins(self) -> list[ResultRows]:
        """Return the one row that each segment without usable rows keeps."""
        empty = ((self.totals.pos == 0) & (self.totals.neg == 0)).nonzero()[0]
        if not len(empty):
            return []
        zeros = dict.fromkeys(("tp", "fp"), np.zeros(len(empty)))
        nulls = pl.DataFrame(schema=self.schema).clear(len(empty)).to_dict()
        values: Values = {**nulls, **zeros, "direction": self.score.direction}
        return [ResultRows.of(self.schema, values, empty)]


def _pad(values: Array, where: Array, filler: object) -> Array:
    padded = np.full(len(where), filler, values.dtype)
    padded[where] = values
    return padded
