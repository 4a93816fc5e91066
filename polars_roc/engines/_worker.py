"""The tasks that run on Dask's workers."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import pandas as pd
import polars as pl
import pyarrow as pa

from polars_roc._ranking import runs
from polars_roc._ranking.block import Block
from polars_roc._ranking.census import Census, codes_in
from polars_roc._ranking.layout import Layout
from polars_roc._ranking.ranking import MemoryRanking
from polars_roc._ranking.records import Records

T = TypeVar("T")


class Run(NamedTuple):
    """Sorted records, or None for a batch without any; their sample; their segments' keys."""

    records: Records | None
    sample: Records | None
    keys: Sequence[pl.Series] = ()


def count_rows(query: pl.LazyFrame, batch_rows: int) -> tuple[int, int]:
    """A part's rows, and its checksum if it must be read in slices."""
    n_rows = query.select(pl.len()).collect().item()
    return n_rows, _checksum(query) if n_rows > batch_rows else 0


def read(
    query: pl.LazyFrame, layout: Layout, rows: slice | None, number: int
) -> tuple[Census, int, *tuple[Run, ...]]:
    """The census and checksum of one batch, and its run for each ranking."""
    batch = (query if rows is None else query[rows]).collect()
    prepared = layout.prepare(batch.to_dict())
    found = [
        _make_run(view(grouped), number)._replace(keys=grouped.segments.keys)
        if len(grouped.rows)
        else Run(None, None)
        for grouped in prepared
        for view in layout.views
    ]
    return Census.of(prepared), 0 if rows is None else _checksum(batch.lazy()), *found


def relabel(run: Run, census: Census, grouping: int) -> Run:
    codes = codes_in(census.segments[grouping], run.keys)
    if codes is None or run.records is None or run.sample is None:
        return Run(run.records, run.sample)
    both = run.records, run.sample
    records, sample = (replace(r, segment=runs.relabel(r.segment, codes)) for r in both)
    return Run(records, sample)


def survey(run: Run, splitters: Sequence[runs.Splitter], number: int) -> runs.Contents:
    if run.records is None:
        return runs.Contents({}, {})
    positions = runs.locate_splitters(run.records, splitters)
    return runs.survey(run.records, number, splitters, positions)


def parcels(
    run: Run,
    splitters: Sequence[runs.Splitter],
    ranges: Sequence[runs.Range],
    number: int,
) -> pd.DataFrame:
    """A run's slices, each addressed to its range, as a frame that Dask can shuffle."""
    slices = {}
    if run.records is not None:
        positions = runs.locate_splitters(run.records, splitters)
        slices = {n: part.slice_of(run.records, number, positions) for n, part in enumerate(ranges)}
    return parcel_frame({n: pickle.dumps(records) for n, records in slices.items() if records})


def parcel_frame(contents: dict[int, bytes]) -> pd.DataFrame:
    blobs = pa.array(contents.values(), pa.large_binary())
    addresses = pd.Series(list(contents), dtype="int64")
    return pd.DataFrame({"range": addresses, "records": pd.arrays.ArrowExtensionArray(blobs)})


def unpack(frame: pd.DataFrame, part: runs.Range) -> Records:
    return part.join([pickle.loads(blob) for blob in frame["records"]])


def evaluate(records: Records, function: Callable[[Block], T], part: runs.Range) -> list[T]:
    return list(MemoryRanking(part.join([records]), 0, part.context).map(function))


def convert(
    records: Records, function: Callable[[Block], Records], part: runs.Range, number: int
) -> Run:
    return _make_run(Records.concat(evaluate(records, function, part)), number)


def _make_run(records: Records, number: int) -> Run:
    pieces = runs.make_run(records)
    return Run(Records.concat(pieces), runs.sample(pieces, number))


def _checksum(query: pl.LazyFrame) -> int:
    """The same for the same rows in any order, and additive over slices."""
    rows = query.cast({pl.Categorical: pl.String}).select(pl.struct(pl.all()).hash())
    return int(rows.select((pl.first() // 2**32).sum()).collect().item())
