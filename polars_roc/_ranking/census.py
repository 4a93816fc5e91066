"""What must hold across batches: one set of labels, one numbering of segments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_roc._inputs.rows import Inputs
from polars_roc._inputs.segments import code_dtype
from polars_roc._inputs.weights import check_total
from polars_roc._ranking.layout import Grouped, Segments
from polars_roc._util.arrays import Array


@dataclass(slots=True)
class Census:
    """The labels, the number of rows and each grouping's segments, of one batch or of many."""

    labels: set[Any]
    n_rows: int
    segments: list[Segments]

    @staticmethod
    def of(prepared: Sequence[Grouped]) -> Census:
        rows = prepared[0].rows
        n_rows = len(rows) if rows.count is None else int(rows.count.sum())
        return Census(rows.labels, n_rows, [grouped.segments for grouped in prepared])

    @staticmethod
    def merge(parts: Sequence[Census], inputs: Inputs) -> Census:
        labels = set().union(*(part.labels for part in parts))
        inputs.label.check(labels)
        n_rows = sum(part.n_rows for part in parts)
        if inputs.count:
            check_total(n_rows, inputs.count)
        groupings = zip(*(part.segments for part in parts), strict=True)
        return Census(labels, n_rows, [_merge(segments) for segments in groupings])

    @property
    def n_keys(self) -> int:
        return sum(segments.size for segments in self.segments)


def codes_in(whole: Segments, part: Sequence[pl.Series]) -> Array | None:
    """The code in `whole` of each of a batch's keys; None where they are the same."""
    if not part or len(part[0]) == whole.size:
        return None
    left = key_frame(part)
    right = key_frame(whole.keys).with_row_index("code")
    joined = left.join(right, on=left.columns, how="left", nulls_equal=True, maintain_order="left")
    return joined["code"].to_numpy().astype(code_dtype(whole.size))


def key_frame(keys: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({f"k{position}": key for position, key in enumerate(keys)})


def _merge(parts: Sequence[Segments]) -> Segments:
    keys = [pl.concat(column) for column in zip(*(part.keys for part in parts), strict=True)]
    missing = None
    if any(part.missing is not None for part in parts):
        missing = np.concatenate([part.n_missing for part in parts])
    return Segments.of(keys, sum(part.size for part in parts), missing)[1]
