"""The Polars functions that are marked unstable, each behind one function of ours."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from polars_roc._util.arrays import Array
from polars_roc._util.background import Background, Send
from polars_roc._util.series import literal_column
from polars_roc._util.threads import waiting_for_polars


def with_dtypes(
    exprs: Sequence[pl.Expr], build: Callable[[list[tuple[pl.Expr, pl.DataType]]], pl.Expr]
) -> pl.Expr:
    """Build an expression at plan time, once per column that `exprs` expand to."""
    return pl.pipe_with_dtype(exprs, build)


def is_row_by_row(expr: pl.Expr, schema: pl.Schema) -> bool:
    """Return whether each row's value needs no other row: then a slice moves ahead of it.

    A filter would be no probe, since one on `k` also passes `.over(k)`. And in Polars 2.0,
    `meta.is_row_separable` looks at the last operation alone.
    """
    query = pl.LazyFrame(schema=schema).with_columns(expr.alias(_unused_name(schema))).head(1)
    plan = query.explain(optimizations=pl.QueryOptFlags.none(slice_pushdown=True))
    return plan.lstrip().startswith("WITH_COLUMNS")


def is_scalar(expr: pl.Expr, schema: pl.Schema) -> bool:
    """Return whether `expr` is one value for all rows: a group-by then collects no list."""
    rows, key = pl.LazyFrame(schema=schema), pl.lit(0).alias(_unused_name(schema) + "_key")
    grouped = rows.group_by(key).agg(value=expr).collect_schema()
    return grouped["value"] == rows.select(value=expr).collect_schema()["value"]


def _unused_name(schema: pl.Schema) -> str:
    return max(schema, key=len, default="") + "_"


def stream(query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """Yield all of the query's rows as Polars produces them, or raise.

    Not `collect_batches`, which ends as if all were well when a reader panics.
    """
    produce = partial(query.sink_batches, engine="streaming")
    with closing(Background("reader", produce, pl.DataFrame)) as frames:
        while (frame := _next_rows(frames)) is not None:
            yield frame


def _next_rows(frames: Iterator[pl.DataFrame]) -> pl.DataFrame | None:
    with waiting_for_polars():
        return next(filter(len, frames), None)


def text_views(text: pl.Series) -> Array:
    """Return the views of one chunk of text without a copy, as two words for each string."""
    arrow = text.to_arrow(compat_level=pl.CompatLevel.newest())
    views = np.frombuffer(arrow.buffers()[1], np.uint64).reshape(-1, 2)
    return views[arrow.offset : arrow.offset + len(text)]


class Wanted(NamedTuple):
    """What a query needs of a source: these columns, of the matching rows or of the first few.

    None means all.
    """

    columns: list[str] | None
    predicate: pl.Expr | None
    n_rows: int | None


def lazy_frame(
    produce: Callable[[Wanted], Iterator[pl.DataFrame]], schema: pl.Schema, name: str
) -> pl.LazyFrame:
    """Return a LazyFrame whose rows `produce` yields. It may yield more than is wanted."""

    def scan(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        for frame in produce(Wanted(columns, predicate if limit is None else None, limit)):
            if limit is not None:
                frame = frame.head(limit)
                limit -= len(frame)
            if predicate is not None:
                frame = frame.filter(predicate)
            yield frame if columns is None else frame[columns]
            if limit == 0:
                return

    return register_io_source(scan, schema=schema, explain_name=name, is_pure=True)


def lazy_result(
    compute: Callable[[pl.Expr | None, Send], None],
    schema: pl.Schema,
    name: str,
    filterable: Collection[str],
) -> pl.LazyFrame:
    """Return a `lazy_frame` that Ctrl-C stops, and that runs once if a query uses it twice.

    Polars can only drop a source between two of its frames, and a long sort yields none. So the
    work runs in a thread, while Polars is handed empty frames. `compute` gets the query's
    predicate on the `filterable` columns, if there is one, and sends its frames.
    """

    def produce(wanted: Wanted) -> Background:
        work = partial(compute, wanted.predicate)
        return Background("query", work, partial(pl.DataFrame, schema=schema))

    return _computed_once(
        lazy_frame(produce, schema, name), [c for c in schema if c not in filterable]
    )


def _computed_once(source: pl.LazyFrame, columns: Collection[str]) -> pl.LazyFrame:
    """Return `source` with `columns` computed, so that Polars reads it once for all uses.

    Polars repeats a bare scan for each use. No filter is pushed past a computed column.
    """
    return source.with_columns(pl.coalesce(literal_column(name)) for name in columns)
