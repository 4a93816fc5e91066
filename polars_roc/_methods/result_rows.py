"""Result rows on their way to the user, and the merging of several streams of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import TypeAlias

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._methods.results import Schema
from polars_roc._reduce.ranking.steps import Totals
from polars_roc._util.arrays import Array, is_constant
from polars_roc.engines.grouping import Grouping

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
        """Build rows from columns, by default one per segment. NaN becomes null; text repeats."""
        height = len(values[next(iter(schema))] if segment is None else segment)
        frame = pl.DataFrame([_column(n, values[n], dtype, height) for n, dtype in schema.items()])
        return ResultRows(np.arange(len(frame)) if segment is None else segment, frame)


def row_counts(totals: Totals, grouping: Grouping, score: Column) -> dict[str, Array]:
    """Return `n_pos`, `n_neg` and `n_missing`, for a result that `counts_rows`."""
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


def interleave(streams: Sequence[Iterable[ResultRows]]) -> Iterator[ResultRows]:
    """Yield the streams' rows in segment order, and within a segment in the streams' order."""
    sources = [(rows for rows in stream if len(rows.segment)) for stream in streams]
    heads = {n: rows for n, source in enumerate(sources) if (rows := next(source, None))}
    while len(heads) > 1:
        # No stream can still deliver a row that sorts before this one.
        segment, limiting = min((int(rows.segment[-1]), n) for n, rows in heads.items())
        ready = []
        for n, rows in list(heads.items()):
            stop = _rows_before(rows, segment + (n <= limiting))
            if stop:
                ready.append(ResultRows(rows.segment[:stop], rows.frame[:stop]))
            if stop < len(rows.segment):
                heads[n] = ResultRows(rows.segment[stop:], rows.frame[stop:]) if stop else rows
            elif following := next(sources[n], None):
                heads[n] = following
            else:
                del heads[n]
        yield _merge(ready)
    for n, rows in heads.items():
        yield rows
        yield from sources[n]


def _rows_before(rows: ResultRows, segment: int) -> int:
    if is_constant(rows.segment):
        return len(rows.segment) if rows.segment[0] < segment else 0
    return int(rows.segment.searchsorted(segment))


def _merge(parts: Sequence[ResultRows]) -> ResultRows:
    if len(parts) == 1:
        return parts[0]
    segment = np.concatenate([rows.segment for rows in parts])
    order = segment.argsort(kind="stable")
    return ResultRows(segment[order], pl.concat(rows.frame for rows in parts)[order])
