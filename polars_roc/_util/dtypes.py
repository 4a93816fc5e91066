"""The dtypes of text, and dtypes that mean the same in every process and file."""

import polars as pl

TEXT = pl.String, pl.Categorical, pl.Enum


def portable_dtype(dtype: pl.DataType) -> pl.DataType:
    """Categoricals, at any depth, as text: their codes differ from one process to the next."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct({name: portable_dtype(inner) for name, inner in dtype})  # type: ignore[arg-type]
    if isinstance(dtype, pl.List):
        return pl.List(portable_dtype(dtype.inner))  # type: ignore[arg-type]
    if isinstance(dtype, pl.Array):
        return pl.Array(portable_dtype(dtype.inner), dtype.size)  # type: ignore[arg-type]
    return pl.String() if dtype == pl.Categorical else dtype


def portable(values: pl.Series) -> pl.Series:
    dtype = portable_dtype(values.dtype)
    return values if dtype == values.dtype else values.cast(dtype)
