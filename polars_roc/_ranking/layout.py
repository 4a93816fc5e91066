"""What a call wants ranked: one read of the source feeds a ranking per grouping and view."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Batch, Column
from polars_roc._inputs.rows import Inputs, Rows
from polars_roc._inputs.segments import encode
from polars_roc._ranking.keys import to_keys
from polars_roc._ranking.records import Records
from polars_roc._util.arrays import Array, constant


@dataclass(slots=True)
class Segments:
    """The distinct keys of one grouping in sorted order, and the missing rows of each."""

    keys: list[pl.Series]
    size: int
    missing: Array | None = None

    @staticmethod
    def of(
        keys: Sequence[pl.Series], n_rows: int, missing: Array | None = None
    ) -> tuple[Array, Segments]:
        """Each row's code, and the segments. Without keys, all rows are one segment."""
        codes, distinct = encode(keys) if keys else (constant(0, n_rows), [])
        return codes, Segments.counted(distinct, len(distinct[0]) if keys else 1, codes, missing)

    @staticmethod
    def counted(keys: list[pl.Series], size: int, codes: Array, missing: Array | None) -> Segments:
        """Segments whose missing rows are added up from the rows with `codes`."""
        if missing is not None:
            missing = np.bincount(codes, missing, size).astype(np.int64)
        return Segments(keys, size, missing)

    @property
    def n_missing(self) -> Array:
        return np.zeros(self.size, np.int64) if self.missing is None else self.missing


@dataclass(slots=True)
class Grouped:
    """Usable rows, each with the code of its segment."""

    rows: Rows
    codes: Array
    segments: Segments
    by: Sequence[Column] = ()

    def keys(self, score: Column) -> Array:
        return to_keys(self.rows.values[score.slot])

    def records(self, key: Array, *tags: Array, positive: Array | None = None) -> Records:
        """The rows as records under the sort key `key`."""
        count, weight = self.rows.count, self.rows.weight
        mass, grain = (
            (weight, None) if count is None or weight is None else (weight * count, weight)
        )
        positive = self.rows.class_array() if positive is None else positive
        return Records(self.codes, key, positive, count, mass, grain, None, tags)


View: TypeAlias = Callable[[Grouped], Records]


@dataclass(frozen=True, slots=True)
class Layout:
    """The rankings of one call.

    Attributes
    ----------
    columns
        All that a batch must hold.
    row_bytes
        The working memory that one row needs, beyond its place in the batch.
    batch_rows
        Set where larger batches would gain nothing.
    whole_ties
        Whether each tie's records must arrive in one block, however many they are.
    """

    inputs: Inputs
    columns: Sequence[Column]
    groupings: Sequence[Sequence[Column]]
    views: Sequence[View]
    row_bytes: int
    batch_rows: int | None = None
    whole_ties: bool = False

    def prepare(self, batch: Batch) -> list[Grouped]:
        """Apply the input rules, and number the segments of each grouping."""
        rows, n_rows = self.inputs.read(batch), len(batch[self.inputs.label.column.slot])
        prepared = []
        for by in self.groupings:
            codes, segments = Segments.of([batch[key.slot] for key in by], n_rows, rows.missing)
            prepared.append(Grouped(rows, rows.keep(codes), segments, by))
        return prepared
