"""The frames that a call reads, as one data set."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Any, Protocol, TypeAlias, runtime_checkable

import polars as pl

from polars_roc._inputs.columns import raising_column
from polars_roc._inputs.scores import cast_exactly, exact_supertype, shared_dtype
from polars_roc._util.series import TEXT, literal_column
from polars_roc.engines.base import Frame
from polars_roc.errors import InputError


@runtime_checkable
class ArrowStream(Protocol):
    """PyArrow tables and readers, pandas frames, DuckDB relations and the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Data: TypeAlias = Frame | Sequence[Frame] | ArrowStream

_USABLE = "an expression, a frame, a list of frames, or an object with the Arrow stream interface"
_SCANS = {
    ("pyarrow", "Dataset"): "`pl.scan_pyarrow_dataset(dataset)`",
    ("deltalake", "DeltaTable"): "`pl.scan_delta(table)`",
}


class Source:
    """What the user passed, and whether results are to be lazy."""

    def __init__(self, data: Data) -> None:
        self._data = data
        if isinstance(data, list | tuple):
            if not data or not all(isinstance(part, pl.DataFrame | pl.LazyFrame) for part in data):
                raise InputError("A list of parts must hold one or more Polars frames.")
            self.is_lazy = any(isinstance(part, pl.LazyFrame) for part in data)
        elif isinstance(data, pl.DataFrame | pl.LazyFrame | ArrowStream) and not isinstance(
            data, pl.Series
        ):
            self.is_lazy = isinstance(data, pl.LazyFrame)
        else:
            kinds = (
                _SCANS.get((kind.__module__.split(".")[0], kind.__name__))
                for kind in type(data).__mro__
            )
            usable = next(filter(None, kinds), _USABLE)
            raise InputError(f"Cannot evaluate a {type(data).__name__}. Pass {usable}.")

    def opened(self) -> Source:
        """Return the source for a call that looks at it twice. Some streams open only once."""
        source = copy(self)
        source._data = self.parts()
        return source

    def lazy(self) -> pl.LazyFrame:
        return pl.concat([part.lazy() for part in self.parts()])

    def parts(self) -> list[Frame]:
        """Return the parts, all with the same schema."""
        data = self._data
        if isinstance(data, pl.DataFrame | pl.LazyFrame):
            return [data]
        if isinstance(data, Sequence):
            return _align(data)
        from polars_roc._query.arrow import from_arrow  # PyArrow takes long to import.

        return [from_arrow(data)]


def _align(parts: Sequence[Frame]) -> list[Frame]:
    """Keep the columns that all parts have, in a dtype that loses nothing of any."""
    schemas = [part.collect_schema() for part in parts]
    if all(schema == schemas[0] for schema in schemas):
        return list(parts)
    shared = [name for name in schemas[0] if all(name in schema for schema in schemas)]
    columns = [_aligned(name, [schema[name] for schema in schemas]) for name in shared]
    return [part.lazy().select(columns) for part in parts]


def _aligned(name: str, dtypes: list[pl.DataType]) -> pl.Expr:
    """Return the column in a dtype that holds all `dtypes`, or one that raises if it is used."""
    dtypes = [dtype for dtype in dtypes if dtype != pl.Null] or dtypes
    if (dtype := exact_supertype(dtypes)) is not None:
        return literal_column(name).cast(dtype)
    if (dtype := shared_dtype(dtypes)) is not None:
        cast = partial(cast_exactly, dtype=dtype, name=name)
        return literal_column(name).map_batches(cast, dtype, is_elementwise=True)
    if all(dtype in TEXT for dtype in dtypes):
        return literal_column(name).cast(pl.String)
    listed = ", ".join(sorted({str(dtype) for dtype in dtypes}))
    return raising_column(
        name,
        f"The parts give the column {name!r} different dtypes ({listed}), and none holds them all "
        "exactly. Cast it to one dtype in each part.",
    )
