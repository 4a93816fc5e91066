"""Merge streams of result rows by segment, without holding any stream whole."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from polars_roc._results.rows import ResultRows
from polars_roc._util.arrays import is_constant


def interleave(streams: Sequence[Iterable[ResultRows]]) -> Iterator[ResultRows]:
    """Rows in segment order, and within a segment in the order of the streams."""
    sources = [(rows for rows in stream if len(rows.segment)) for stream in streams]
    heads = {n: rows for n, source in enumerate(sources) if (rows := next(source, None))}
    while len(heads) > 1:
        # No stream can still deliver a row that sorts before this one.
        segment, limiting = min((int(rows.segment[-1]), n) for n, rows in heads.items())
        ready = []
        for n, rows in list(heads.items()):
            stop = _rows_before(rows, segment + (n <= limiting))
            if stop:
                ready.append(ResultRows(rows.segment[:stop], rows.frame[:stop]))
            if stop < len(rows.segment):
                heads[n] = ResultRows(rows.segment[stop:], rows.frame[stop:]) if stop else rows
            elif following := next(sources[n], None):
                heads[n] = following
            else:
                del heads[n]
        yield _merge(ready)
    for n, rows in heads.items():
        yield rows
        yield from sources[n]


def _rows_before(rows: ResultRows, segment: int) -> int:
    if is_constant(rows.segment):
        return len(rows.segment) if rows.segment[0] < segment else 0
    return int(rows.segment.searchsorted(segment))


def _merge(parts: Sequence[ResultRows]) -> ResultRows:
    if len(parts) == 1:
        return parts[0]
    segment = np.concatenate([rows.segment for rows in parts])
    order = segment.argsort(kind="stable")
    return ResultRows(segment[order], pl.concat(rows.frame for rows in parts)[order])
