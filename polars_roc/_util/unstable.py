"""The Polars functions that are marked unstable, each behind one function of ours."""

from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial

import polars as pl
from polars.io.plugins import register_io_source

from polars_roc._util.background import Background, Send
from polars_roc._util.series import literal_column


def with_dtypes(
    exprs: Sequence[pl.Expr], build: Callable[[list[tuple[pl.Expr, pl.DataType]]], pl.Expr]
) -> pl.Expr:
    """Build an expression at plan time, once per column that `exprs` expand to."""
    return pl.pipe_with_dtype(exprs, build)


def stream(query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """All of the query's rows as Polars produces them, or an error.

    Not `collect_batches`, which ends as if all were well when a reader panics.
    """
    produce = partial(query.sink_batches, engine="streaming")
    with closing(Background("reader", produce, pl.DataFrame)) as frames:
        yield from filter(len, frames)


def lazy_frame(
    produce: Callable[[list[str] | None], Iterator[pl.DataFrame]], schema: pl.Schema, name: str
) -> pl.LazyFrame:
    """A LazyFrame whose rows `produce` yields on collection, given the columns that are wanted."""

    def scan(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        for frame in produce(columns):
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
    compute: Callable[[], Generator[pl.DataFrame]], schema: pl.Schema, name: str
) -> pl.LazyFrame:
    """A `lazy_frame` for long work: Ctrl-C stops it, and a query that uses it twice runs it once.

    Polars can only drop a source between two of its frames, and a long sort yields none. So the
    work runs in a thread, while Polars is handed empty frames.
    """

    def work(send: Send) -> None:
        with closing(compute()) as frames:
            any(map(send, frames))

    nothing = partial(pl.DataFrame, schema=schema)
    source = lazy_frame(lambda _: Background("query", work, nothing), schema, name)
    return _shared(source, schema.names())


def _shared(source: pl.LazyFrame, columns: Collection[str]) -> pl.LazyFrame:
    """Polars repeats a bare scan for each use and each filter, but shares a computed column."""
    return source.with_columns(pl.coalesce(literal_column(name)) for name in columns)
