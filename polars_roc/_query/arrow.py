"""pandas frames and Arrow tables and streams, as Polars frames.

Columns are converted one by one, so that one which Polars cannot hold matters only if it is used.
"""

from __future__ import annotations

import sys
from collections.abc import Generator, Mapping, Sized
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, cast
from weakref import WeakSet

import polars as pl
import pyarrow as pa

from polars_roc._inputs.columns import raising_column
from polars_roc._util.text import as_text
from polars_roc._util.unstable import Wanted, lazy_frame
from polars_roc.engines.base import Frame
from polars_roc.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_SPENT = (
    "This stream has been read before, or is empty. To use a stream more than once, collect it "
    "with `pl.DataFrame(stream)`."
)
_started_readers: WeakSet[pa.RecordBatchReader] = WeakSet()


def from_arrow(data: object) -> Frame:
    """Return the rows of anything with the Arrow stream interface."""
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return _in_memory(*_pandas_columns(data))
    if isinstance(data, pa.Table | pa.RecordBatch):
        columns = zip(data.column_names, data.columns, strict=True)
        usable = {name: column for name, column in columns if _is_usable(column.type)}
        return _in_memory(usable, _unusable(data.schema))

    try:
        reader = pa.RecordBatchReader.from_stream(data)
    except OSError as error:
        raise InputError(f"{_SPENT} It said: {error}") from error
    unusable = _unusable(reader.schema)
    names = [name for name in reader.schema.names if name not in unusable]
    schema = pl.DataFrame(reader.schema.empty_table().select(names)).schema
    return _refusing(lazy_frame(_Stream(data, reader, names).frames, schema, "arrow"), unusable)


def from_pandas_column(values: object, role: str) -> pl.Series:
    try:
        return _series(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"`{role}` holds values of no one type ({error}).") from None


@dataclass
class _Stream:
    """A stream for one query, which may first take a look at some leading rows."""

    data: object
    reader: pa.RecordBatchReader
    names: list[str]
    _leading: list[pa.RecordBatch] = field(default_factory=list)
    _is_spent: bool = False

    def frames(self, wanted: Wanted) -> Generator[pl.DataFrame]:
        # A reader that has been read gives what is left, or nothing, without complaint.
        is_reader = isinstance(self.data, pa.RecordBatchReader)
        if self._is_spent or (is_reader and self.data in _started_readers and not self._leading):
            raise InputError(_SPENT)
        if is_reader:
            _started_readers.add(self.data)
        while sum(map(len, self._leading)) < (wanted.n_rows or 0) or not self._leading:
            if (batch := next(self.reader, None)) is None:
                break
            self._leading.append(batch)
        if not self._leading and not isinstance(self.data, Sized):
            raise InputError(_SPENT)
        self._is_spent = wanted.n_rows is None
        for batch in chain(self._leading, self.reader if self._is_spent else ()):
            yield pl.DataFrame(batch.select(wanted.columns or self.names))


def _pandas_columns(data: pd.DataFrame) -> tuple[dict[str, pa.Array], dict[str, str]]:
    """Return the columns and named index levels as Arrow arrays, and what is wrong with any."""
    levels = [name for name in data.index.names if name is not None and name not in data.columns]
    usable, unusable = {}, {}
    for label, values in [*data.items(), *((n, data.index.get_level_values(n)) for n in levels)]:
        name = str(label)
        if name in usable or name in unusable:
            unusable[name] = "stands twice"
            continue
        try:
            usable[name] = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError) as error:
            unusable[name] = f"holds values of no one Arrow type ({error})"
    unusable |= _unusable(pa.schema((name, column.type) for name, column in usable.items()))
    return usable, unusable


def _unusable(schema: pa.Schema) -> dict[str, str]:
    """Return what is wrong with each column that Polars cannot take."""
    faults = {f.name: f"is {f.type}, which Polars lacks" for f in schema if not _is_usable(f.type)}
    twice = (name for name in schema.names if schema.get_field_index(name) < 0)
    return faults | dict.fromkeys(twice, "stands twice")


def _is_usable(kind: pa.DataType) -> bool:
    types = pa.types
    foreign = types.is_interval, types.is_union, types.is_run_end_encoded, types.is_decimal256
    if any(is_kind(kind) for is_kind in (*foreign, types.is_list_view, types.is_large_list_view)):
        return False
    return all(_is_usable(kind.field(position).type) for position in range(kind.num_fields))


def _in_memory(columns: Mapping[str, pa.Array], unusable: Mapping[str, str]) -> Frame:
    frame = pl.DataFrame({n: _series(column) for n, column in columns.items() if n not in unusable})
    return _refusing(frame.lazy(), unusable) if unusable else frame


def _series(column: pa.Array | pa.ChunkedArray) -> pl.Series:
    """Return an Arrow column as a Series.

    An ordered categorical becomes an Enum, unless it holds numbers that are in order anyway.
    """
    if pa.types.is_dictionary(column.type) and column.type.ordered:
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        levels = _series(whole.dictionary)
        if not (levels.dtype.is_numeric() or levels.dtype.is_temporal()) or not levels.is_sorted():
            levels = as_text(levels).cast(pl.Enum(as_text(levels)))
        return levels.gather(_series(whole.indices))
    return cast(pl.Series, pl.from_arrow(column, rechunk=False))


def _refusing(frame: pl.LazyFrame, unusable: Mapping[str, str]) -> pl.LazyFrame:
    """Return `frame` with a column for each unusable one, which raises if it is used."""
    return frame.with_columns(
        raising_column(name, f"The column {name!r} {fault}. Convert or rename it first.")
        for name, fault in unusable.items()
    )
