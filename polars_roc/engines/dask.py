"""The engine for data that no single machine reads quickly enough."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from polars_roc._inputs.columns import Column, project
from polars_roc._inputs.options import check_integer
from polars_roc._util.unstable import is_row_by_row
from polars_roc.engines._batches import MAX_BATCH_ROWS, MIN_BATCH_ROWS, Budget
from polars_roc.engines.base import Engine, Frame
from polars_roc.engines.dataset import Dataset
from polars_roc.engines.plan import Plan
from polars_roc.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

# Of a thread's share of its worker. The rest is for the batch itself, transfers and results.
_WORKING_SHARE = 0.3


class DaskEngine(Engine):
    """Rank on a Dask cluster, with the same exact results as `LocalEngine`.

    Workers read their own parts and sort them into runs. Ranges of scores then move from worker
    to worker. Only samples, totals and results reach the client. A part is read once for totals
    and samples, and once more for each ranking, so it must give the same rows every time.

    Parameters
    ----------
    client
        A `distributed.Client`. Its workers need polars_roc, and access to the files.
    batch_rows
        The most rows that one task holds. The default follows from the workers' memory limit.
    """

    def __init__(self, client: Client, *, batch_rows: int | None = None) -> None:
        try:
            import dask.dataframe  # noqa: F401
            import distributed
        except ImportError as error:
            raise ImportError(
                'DaskEngine needs the `dask` extra: run `pip install ".[dask]"` in a clone of '
                'polars_roc, or `pip install "dask[dataframe,distributed]"`.'
            ) from error
        if not isinstance(client, distributed.Client):
            raise InputError(f"`client` is {client!r}. Pass a `distributed.Client`.")
        if batch_rows is not None:
            check_integer("batch_rows", batch_rows, MIN_BATCH_ROWS, MAX_BATCH_ROWS)
        self.client, self.batch_rows = client, batch_rows

    @contextmanager
    def open(self, parts: Sequence[Frame], plan: Plan) -> Iterator[Dataset]:
        from polars_roc.engines._cluster import ClusterDataset
        from polars_roc.engines._tasks import Tasks

        queries = _select(parts, plan.columns)
        with closing(Tasks(self.client)) as tasks:
            budget = Budget.of(plan, int(tasks.memory_per_thread() * _WORKING_SHARE))
            if rows := self.batch_rows:
                budget = replace(budget, batch_rows=rows, range_records=rows)
            yield ClusterDataset(tasks, queries, plan, budget)

    def keep(
        self, parts: Sequence[Frame], columns: Sequence[Column]
    ) -> AbstractContextManager[Sequence[Frame]]:
        # A copy would cost the workers more than reading their parts again.
        return nullcontext(_select(parts, columns))


def _select(parts: Sequence[Frame], columns: Sequence[Column]) -> list[pl.LazyFrame]:
    """Return a query per part, or one for all if an expression such as a rank needs all rows."""
    queries = [part.lazy() for part in parts]
    computed = (column.source for column in columns if isinstance(column.source, pl.Expr))
    schema = queries[0].collect_schema()
    if not all(is_row_by_row(expr, schema) for expr in computed):
        queries = [pl.concat(queries)]
    if all(isinstance(part, pl.DataFrame) for part in parts):
        return [project(query, columns).collect().lazy() for query in queries]
    return [_sendable(project(query, columns)) for query in queries]


def _sendable(query: pl.LazyFrame) -> pl.LazyFrame:
    """Return a query that workers can run. One that cannot be serialised is collected here."""
    try:
        query.serialize()
    except pl.exceptions.ComputeError:
        return query.collect().lazy()
    return query
