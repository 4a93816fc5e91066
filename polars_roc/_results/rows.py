"""Result rows on their way to the user."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from math import isnan
from typing import TypeAlias

import numpy as np
import polars as pl

from polars_roc._dataset.grouping import Grouping
from polars_roc._inputs.columns import Column
from polars_roc._ranking.steps import Totals
from polars_roc._results.declarations import Schema
from polars_roc._util.arrays import Array

# Result columns by name.
Values: TypeAlias = dict[str, Array | pl.Series | str]


@dataclass(slots=True)
class ResultRows:
    """Result rows in segment order, and the segment of each."""

    segment: Array
    frame: pl.DataFrame

    @staticmethod
    def of(
        schema: Schema, values: Mapping[str, Array | pl.Series | str], segment: Array | None = None
    ) -> ResultRows:
        """One row per segment unless `segment` says otherwise. NaN becomes null; text repeats."""
        height = len(values[next(iter(schema))])
        frame = pl.DataFrame([_column(n, values[n], dtype, height) for n, dtype in schema.items()])
        return ResultRows(np.arange(len(frame)) if segment is None else segment, frame)


def row_counts(totals: Totals, grouping: Grouping, score: Column) -> dict[str, Array]:
    """The columns of a declaration that `counts_rows`."""
    return {"n_pos": totals.n_pos, "n_neg": totals.n_neg, "n_missing": grouping.n_missing(score)}


def _column(
    name: str, values: Array | pl.Series | str, dtype: pl.DataType, height: int
) -> pl.Series:
    if isinstance(values, str):
        column = pl.Series(name, [values]).new_from_index(0, height)
    elif isinstance(values, pl.Series):
        column = values.alias(name)
    else:
        has_nan = values.dtype.kind == "f" and len(values) and isnan(np.maximum.reduce(values))
        column = pl.Series(name, values, nan_to_null=bool(has_nan))
    return column if column.dtype == dtype else column.cast(dtype)
