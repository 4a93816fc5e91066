"""Polars columns: naming one, dtypes that mean the same everywhere, and work in pieces."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import polars as pl

from polars_roc._util.arrays import Array
from polars_roc._util.threads import PIECE, even_spans, parallel, spans

R = TypeVar("R")
TEXT = pl.String, pl.Categorical, pl.Enum


def literal_column(name: str) -> pl.Expr:
    """Return the column of exactly this name, even one like `*` or `^a$`."""
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.col(f"^{pl.escape_regex(name)}$")
    return pl.col(name)


def map_pieces(
    function: Callable[[pl.Series, slice], R], values: pl.Series, size: int | None = None
) -> list[R]:
    """Call `function` with each piece of `values` and the rows that it covers."""
    size = size or PIECE
    if len(values) <= size:
        return [function(values, slice(0, len(values)))] if len(values) else []

    pieces = spans(len(values), size)
    if 1 < values.n_chunks() < 4 * len(pieces):
        # A piece that lies within one chunk reaches NumPy without a copy.
        pieces, start = [], 0
        for length in values.chunk_lengths():
            pieces += [slice(start + s.start, start + s.stop) for s in even_spans(length, size)]
            start += length
    return parallel(
        lambda rows: function(values.slice(rows.start, rows.stop - rows.start), rows), pieces
    )


def nan_to_null(values: pl.Series) -> pl.Series:
    if not values.dtype.is_float():
        return values
    if not values.has_nulls():
        peaks = map_pieces(lambda piece, _: piece.to_numpy().max(), values)
        if all(peak == peak for peak in peaks):  # NumPy's maximum is NaN if any value is.
            return values
    return values.fill_nan(None)


def has_null_field(structs: pl.Series) -> pl.Series:
    return structs.struct.unnest().select(pl.any_horizontal(pl.all().is_null())).to_series()


def struct_fields(structs: pl.Expr, width: int) -> list[pl.Expr]:
    """Return each field by its position. Polars would take a name such as `*` for a pattern."""
    numbered = structs.struct.rename_fields([str(position) for position in range(width)])
    return [numbered.struct[position] for position in range(width)]


def numpy_dtype(values: pl.Series) -> np.dtype[np.generic]:
    return values.slice(0, 0).to_numpy().dtype


def with_nulls(values: pl.Series, rows: Array) -> pl.Series:
    """Return `values` with nulls at `rows`. It may change `values` in place."""
    if values.dtype != pl.Decimal:
        return values.scatter(rows, None)
    # Polars 2.0 cannot scatter into decimals.
    return values.gather(pl.int_range(len(values), eager=True).scatter(rows, None))


def to_array(values: pl.Series) -> Array:
    """Return a column without nulls as an array. Several chunks are copied in threads."""
    if values.dtype == pl.Boolean and len(values) > PIECE // 4:
        return _unpack_bits(values)
    if len(values) <= PIECE or values.n_chunks() == 1:
        return values.to_numpy()
    array = np.empty(len(values), numpy_dtype(values))
    map_pieces(lambda piece, rows: np.copyto(array[rows], piece.to_numpy()), values)
    return array


def _unpack_bits(values: pl.Series) -> Array:
    """Return Booleans from Arrow's bitmap: 20 times as fast as `to_numpy`, which holds the GIL."""
    arrow = values.rechunk().to_arrow()
    skipped, start = divmod(arrow.offset, 8)
    bitmap = np.frombuffer(arrow.buffers()[1], np.uint8)[skipped:]
    bits = np.unpackbits(bitmap, count=start + len(values), bitorder="little")
    return bits[start:].view(np.bool_)


def portable_dtype(dtype: pl.DataType) -> pl.DataType:
    """Return `dtype` with text for categoricals, whose codes differ between processes."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct({name: portable_dtype(inner) for name, inner in dtype})  # type: ignore[arg-type]
    if isinstance(dtype, pl.List):
        return pl.List(portable_dtype(dtype.inner))  # type: ignore[arg-type]
    if isinstance(dtype, pl.Array):
        return pl.Array(portable_dtype(dtype.inner), dtype.size)  # type: ignore[arg-type]
    return pl.String() if dtype == pl.Categorical else dtype


def portable(values: pl.Series) -> pl.Series:
    """Return `values` in their `portable_dtype`."""
    dtype = portable_dtype(values.dtype)
    return values if dtype == values.dtype else values.cast(dtype)
