"""Checked rows, each with the code of its segment."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.rows import Rows
from polars_roc._inputs.segments import encode
from polars_roc._util.arrays import Array, constant


@dataclass(slots=True)
class Segments:
    """The distinct keys of one grouping in sorted order, and the missing rows of each.

    `missing` has one line for all models, or one for each.
    """

    keys: list[pl.Series]
    size: int
    missing: Array | None = None

    @staticmethod
    def of(
        keys: Sequence[pl.Series], n_rows: int, missing: Array | None = None
    ) -> tuple[Array, Segments]:
        """Return each row's code, and the segments. Without keys, all rows are one segment."""
        codes, distinct = encode(keys) if keys else (constant(0, n_rows), [])
        return codes, Segments.counted(distinct, len(distinct[0]) if keys else 1, codes, missing)

    @staticmethod
    def counted(keys: list[pl.Series], size: int, codes: Array, missing: Array | None) -> Segments:
        """Return segments whose missing rows are added up from the rows with `codes`."""
        if missing is not None:
            gaps = (line.nonzero()[0] for line in missing)
            sums = [np.bincount(codes[g], m[g], size) for m, g in zip(missing, gaps, strict=True)]
            missing = np.array(sums, np.int64)
        return Segments(keys, size, missing)

    def __getitem__(self, window: slice) -> Segments:
        missing = None if self.missing is None else self.missing[:, window]
        return Segments([key[window] for key in self.keys], window.stop - window.start, missing)

    @property
    def n_missing(self) -> Array:
        return np.zeros((1, self.size), np.int64) if self.missing is None else self.missing


@dataclass(slots=True)
class Batch:
    """As many usable rows as fit in memory, with their segments under the keys `by`.

    `finer` has the same rows under each of the plan's lists of keys that extend these.
    """

    rows: Rows
    codes: Array
    segments: Segments
    inputs: Inputs
    by: Sequence[Column] = ()
    finer: Sequence[Batch] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: Column) -> pl.Series:
        return self.rows.values[column.slot]

    def of(self, score: Column | None) -> Batch:
        """Return the rows of one model, where each has its own."""
        if score is None or not self.inputs.has_rows_per_model:
            return self
        others = [*filter(None, [self.inputs.cluster]), *self.inputs.riders]
        rows = self.rows.of(score, others)
        of_model, *finer = (
            Batch(rows, rows.keep(batch.codes), batch.segments, self.inputs, batch.by)
            for batch in (self, *self.finer)
        )
        return replace(of_model, finer=finer)

    def with_keys(self, names: set[str]) -> Batch:
        """Return the same rows, divided by these keys too if the plan has them."""
        finer = (batch for batch in self.finer if names <= {key.name for key in batch.by})
        return next(finer, self) if names else self
