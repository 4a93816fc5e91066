"""Read a source in batches that fit a memory budget."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from polars_roc._inputs.columns import Column, Columns, project, take_batch
from polars_roc._util.unstable import stream
from polars_roc.engines.base import Frame
from polars_roc.engines.plan import Plan

MIN_BATCH_ROWS = 16
MAX_BATCH_ROWS = 1 << 30  # Row numbers must leave room for a key in one word.
_SORTED_AT_ONCE = 12_000_000  # A stream of up to so many rows is sorted once, if the limit allows.
_QUICK_ROWS = 1 << 22  # Larger batches would lose more to fresh memory pages than they gain.
_GROWTH = 32  # Yet batches and ranges grow with the source, since each pair of them costs a read.
_SPARE_SHARE = 0.25
_TEXT_VIEW_BYTES = 16  # Each text value has a view, which `estimated_size` leaves out.


@dataclass(frozen=True, slots=True)
class Budget:
    """How a query's working memory is used.

    Attributes
    ----------
    batch_bytes, batch_rows
        The most that one batch may take, with the work on it.
    range_records
        How many records can be ranked at once.
    spare_bytes
        What is left for a method's own tables.
    """

    batch_bytes: int
    batch_rows: int
    range_records: int
    spare_bytes: int

    @staticmethod
    def of(plan: Plan, n_bytes: int) -> Budget:
        rows, records = (
            min(max(n_bytes // each, MIN_BATCH_ROWS), MAX_BATCH_ROWS)
            for each in (plan.row_bytes, plan.record_bytes)
        )
        return Budget(n_bytes, rows, records, int(n_bytes * _SPARE_SHARE))


def quick_size(n_rows: int) -> int:
    """Return how many rows are best handled at a time, in a source of at least `n_rows`."""
    return min(max(_QUICK_ROWS, n_rows // _GROWTH), MAX_BATCH_ROWS)


def batches(
    parts: Sequence[Frame], plan: Plan, budget: Budget, advance: Callable[[int], None]
) -> Iterator[tuple[Columns, bool]]:
    """Yield at least one batch, each with whether it is the last. `advance` counts rows."""
    if len(parts) == 1 and isinstance(parts[0], pl.DataFrame):
        return _slices(take_batch(parts[0], plan.columns), budget.batch_rows, advance)
    return _buffered(projected(parts, plan.columns), plan, budget.batch_bytes, advance)


def projected(parts: Sequence[Frame], columns: Sequence[Column]) -> Iterator[pl.DataFrame]:
    """Yield the columns under their slots as Polars reads them, or one empty frame."""
    source, frame = pl.concat([part.lazy() for part in parts]), None
    if all(isinstance(column.source, str) for column in columns):
        # With even a renaming in the query, a Parquet scan holds half as much memory again.
        for frame in stream(source.select({c.source: c.expr for c in columns}.values())):
            yield pl.DataFrame(take_batch(frame, columns))
    else:
        for frame in stream(project(source, columns)):
            yield frame
    if frame is None:
        yield pl.DataFrame(schema=project(source, columns).collect_schema())


def _slices(
    columns: Columns, size: int, advance: Callable[[int], None]
) -> Iterator[tuple[Columns, bool]]:
    height = len(next(iter(columns.values())))
    if height <= size:
        advance(height)
        yield columns, True
        return
    for start in range(0, height, size):
        advance(min(size, height - start))
        yield {slot: c.slice(start, size) for slot, c in columns.items()}, start + size >= height


def _buffered(
    frames: Iterator[pl.DataFrame], plan: Plan, budget: int, advance: Callable[[int], None]
) -> Iterator[tuple[Columns, bool]]:
    n_text_columns = sum(column.dtype in (pl.String, pl.Binary) for column in plan.columns)
    most_rows = _SORTED_AT_ONCE if plan.is_ranked else _QUICK_ROWS
    held: list[pl.DataFrame] = []
    n_rows = n_bytes = n_released = 0.0

    def release() -> Columns:
        frame = pl.concat(held)
        held.clear()
        return frame.to_dict()

    for frame in frames:
        advance(len(frame))
        width = frame.estimated_size() / max(1, len(frame))
        cost = width + n_text_columns * _TEXT_VIEW_BYTES + plan.row_bytes
        while len(frame):
            room = min((budget - n_bytes) // cost, most_rows - n_rows)
            room = int(max(room, MIN_BATCH_ROWS - n_rows))
            if room <= 0:
                yield release(), False
                n_released += n_rows
                n_rows, n_bytes, most_rows = 0, 0, quick_size(int(n_released))
                continue
            held.append(frame.head(room))
            frame = frame.slice(len(held[-1]))
            n_rows, n_bytes = n_rows + len(held[-1]), n_bytes + len(held[-1]) * cost
    yield release() if held else frame.to_dict(), True
