"""The Polars functions that are marked unstable, each behind one function of ours."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source


def with_dtypes(
    exprs: Sequence[pl.Expr], build: Callable[[list[tuple[pl.Expr, pl.DataType]]], pl.Expr]
) -> pl.Expr:
    """Build an expression at plan time, once per column that `exprs` expand to."""
    return pl.pipe_with_dtype(exprs, build)


def stream(query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """The query's rows as Polars produces them."""
    return iter(query.collect_batches(engine="streaming"))


def arrow_stream(source: Any) -> pl.LazyFrame:
    return pl.scan_arrow_c_stream(source)


def lazy_frame(
    produce: Callable[[], Generator[pl.DataFrame]], schema: pl.Schema, name: str
) -> pl.LazyFrame:
    """A LazyFrame whose rows `produce` yields when the frame is collected."""

    def scan(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        with closing(produce()) as frames:
            for frame in frames:
                if limit is not None:
                    frame = frame.head(limit)
                    limit -= len(frame)
                if predicate is not None:
                    frame = frame.filter(predicate)
                yield frame if columns is None else frame[columns]
                if limit == 0:
                    return

    return register_io_source(scan, schema=schema, explain_name=name)
