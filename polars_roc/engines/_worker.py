"""The tasks that run on Dask's workers."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import pandas as pd
import polars as pl
import pyarrow as pa
from distributed import get_worker

from polars_roc._reduce.ranking import runs
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.carry import Carry
from polars_roc._reduce.ranking.records import Piece, Records
from polars_roc._util.background import panics_as_errors
from polars_roc._util.series import portable_dtype
from polars_roc.engines._census import Census, codes_in
from polars_roc.engines._memory import usable_memory
from polars_roc.engines.plan import Plan
from polars_roc.errors import InputError

T = TypeVar("T")

UNSTABLE = (
    "A part gave different rows from one read to the next. A random sample does that, and so can "
    "a join or group-by in a part that is large enough to be read in slices. Write it to Parquet "
    "first, or pass smaller parts."
)


@dataclass(slots=True)
class Preview:
    """What the first read of a batch keeps: no rows but a sample for each grouping and view."""

    census: Census
    checksum: int
    samples: list[list[Records | None]]


def guarded(task: Callable[..., T], *inputs: object) -> T:
    with panics_as_errors():
        return task(*inputs)


def worker_memory_per_thread() -> float:
    worker = get_worker()
    return (worker.memory_manager.memory_limit or usable_memory() / 4) / worker.state.nthreads


def count_rows(query: pl.LazyFrame, batch_rows: int) -> tuple[int, int | None]:
    """Return a part's rows, and its checksum if it must be read in slices."""
    n_rows = query.select(pl.len()).collect().item()
    return n_rows, _checksum(query) if n_rows > batch_rows else None


def preview(query: pl.LazyFrame, plan: Plan, rows: slice, number: int, capacity: int) -> Preview:
    def sample(records: Records | None) -> Records | None:
        return records and runs.sample([records], number, capacity)

    frame = query[rows].collect()
    batches = plan.prepare(frame.to_dict())
    samples = [
        [sample(view.of(batch)) for view in grouping.ranked]
        for batch, grouping in zip(batches, plan.groupings, strict=True)
    ]
    is_read_again = plan.is_ranked or rows != slice(None)
    checksum = _checksum(frame.lazy()) if is_read_again else 0
    return Preview(Census.of(batches, plan), checksum, samples)


def sample_of(first_read: Preview, whole: Census, grouping: int, view: int) -> Records | None:
    return _numbered(first_read.samples[grouping][view], first_read, whole, grouping)


def read(
    query: pl.LazyFrame,
    plan: Plan,
    first_read: Preview,
    whole: Census,
    rows: slice,
    grouping: int,
    view: int,
) -> Records | None:
    """Return a batch's records for one ranking, with the segment codes of the whole data set."""
    if first_read.samples[grouping][view] is None:
        return None
    frame = query[rows].collect()
    if _checksum(frame.lazy()) != first_read.checksum:
        raise InputError(UNSTABLE)
    [batch] = replace(plan, groupings=[plan.groupings[grouping]]).prepare(frame.to_dict())
    return _numbered(plan.groupings[grouping].ranked[view].of(batch), first_read, whole, grouping)


def convert(
    records: Records, function: Callable[[Block], Records], part: runs.Range
) -> Records | None:
    converted = list(part.rank(records).map(function))
    return Records.concat(converted) if converted else None


def sample_converted(
    records: Records,
    function: Callable[[Block], Records],
    part: runs.Range,
    number: int,
    capacity: int,
) -> Records | None:
    converted = list(part.rank(records).map(function))
    return runs.sample(converted, number, capacity) if converted else None


def send(
    splitters: Sequence[runs.Splitter],
    *inputs: object,
    make: Callable[..., Records | None],
    number: int,
) -> pd.DataFrame:
    """Cut the records that `make` gives into parcels: 0 is their contents, the rest slices."""
    if (records := make(*inputs)) is None:
        return parcel_frame({})
    run = runs.arrange(records, splitters)
    slices = runs.slices(runs.cut(run, splitters), number, splitters)
    numbers = {address: n for n, address in enumerate(runs.addresses(splitters), start=1)}
    parcels = {numbers[address]: run[rows] for address, rows in slices.items()}
    return parcel_frame({0: runs.contents_of(run, slices), **parcels})


def parcel_frame(parcels: Mapping[int, object]) -> pd.DataFrame:
    """Return parcels by the number of their receiver, as a frame that Dask can shuffle."""
    blobs = pa.array([pickle.dumps(parcel, 5) for parcel in parcels.values()], pa.large_binary())
    receivers = pd.Series(list(parcels), dtype="int64")
    return pd.DataFrame({"receiver": receivers, "parcel": pd.arrays.ArrowExtensionArray(blobs)})


def receive(frame: pd.DataFrame, merge: Callable[[list[Any]], T]) -> T | None:
    parcels = [pickle.loads(blob.as_buffer()) for blob in pa.array(frame["parcel"])]
    return merge(parcels) if parcels else None


def evaluate(
    records: Records, function: Callable[[Piece, Carry | None], T], part: runs.Range
) -> list[T]:
    return list(part.rank(records).map_pieces(function))


def _numbered(
    records: Records | None, first_read: Preview, whole: Census, grouping: int
) -> Records | None:
    """Return a batch's records with the segment codes of the whole data set."""
    if records is None:
        return None
    codes = codes_in(whole.segments[grouping], first_read.census.segments[grouping].keys)
    if codes is None:
        return records
    return replace(records, segment=runs.relabel(records.segment, codes))


def _checksum(query: pl.LazyFrame) -> int:
    """Return a checksum of the rows that ignores their order, and adds up over slices."""
    row = pl.lit(0, pl.UInt64)
    for name, dtype in query.collect_schema().items():
        row = row.hash() ^ pl.col(name).cast(portable_dtype(dtype)).hash()
    return int(query.select((row // 2**32).sum()).collect().item())
