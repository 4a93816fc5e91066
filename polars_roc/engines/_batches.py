"""Read a source in batches that fit a memory budget."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl

from polars_roc._inputs.columns import Batch, project, take_batch
from polars_roc._ranking.layout import Layout
from polars_roc._util.unstable import stream
from polars_roc.engines.base import Frame

MIN_ROWS = 16
MAX_ROWS = 1 << 30  # Row numbers must leave room for a key in one word.
_TEXT_VIEW_BYTES = 16


def capacity(layout: Layout, budget: int) -> int:
    """How many rows can be ranked at once."""
    return min(max(budget // layout.row_bytes, MIN_ROWS), MAX_ROWS)


def batches(
    parts: Sequence[Frame], layout: Layout, budget: int, advance: Callable[[int], None]
) -> Iterator[tuple[Batch, bool]]:
    """At least one batch, each with whether it is the last. `advance` hears of rows read."""
    if len(parts) == 1 and isinstance(parts[0], pl.DataFrame):
        return _slices(take_batch(parts[0], layout.columns), capacity(layout, budget), advance)
    query = project(pl.concat([part.lazy() for part in parts]), layout.columns)
    return _buffered(query, layout, budget, advance)


def _slices(
    columns: Batch, size: int, advance: Callable[[int], None]
) -> Iterator[tuple[Batch, bool]]:
    height = len(next(iter(columns.values())))
    if height <= size:
        advance(height)
        yield columns, True
        return
    for start in range(0, height, size):
        advance(min(size, height - start))
        yield {slot: c.slice(start, size) for slot, c in columns.items()}, start + size >= height


def _buffered(
    query: pl.LazyFrame, layout: Layout, budget: int, advance: Callable[[int], None]
) -> Iterator[tuple[Batch, bool]]:
    views = sum(column.dtype in (pl.String, pl.Binary) for column in layout.columns)
    held: list[pl.DataFrame] = []
    n_rows = n_bytes = 0.0

    def release() -> Batch:
        frame = pl.concat(held) if held else pl.DataFrame(schema=query.collect_schema())
        held.clear()
        return frame.to_dict()

    for frame in stream(query):
        advance(len(frame))
        width = frame.estimated_size() / max(1, len(frame))
        cost = width + views * _TEXT_VIEW_BYTES + layout.row_bytes
        while len(frame):
            room = min((budget - n_bytes) // cost, (layout.batch_rows or MAX_ROWS) - n_rows)
            room = int(max(room, MIN_ROWS - n_rows))
            if room <= 0:
                yield release(), False
                n_rows = n_bytes = 0
                continue
            held.append(frame.head(room))
            frame = frame.slice(len(held[-1]))
            n_rows, n_bytes = n_rows + len(held[-1]), n_bytes + len(held[-1]) * cost
    yield release(), True
