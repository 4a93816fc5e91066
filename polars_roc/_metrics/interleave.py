"""Merge streams of result rows by segment, without holding any stream whole."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from polars_roc._metrics.method import Chunk
from polars_roc._util.arrays import is_constant


def interleave(streams: Sequence[Iterable[Chunk]]) -> Iterator[Chunk]:
    """Rows in segment order, and within a segment in the order of the streams."""
    sources = [(chunk for chunk in stream if len(chunk.segment)) for stream in streams]
    heads = {n: chunk for n, source in enumerate(sources) if (chunk := next(source, None))}
    while len(heads) > 1:
        # No stream can still deliver a row that sorts before this one.
        segment, limiting = min((int(chunk.segment[-1]), n) for n, chunk in heads.items())
        ready = []
        for n, chunk in list(heads.items()):
            stop = _rows_before(chunk, segment + (n <= limiting))
            if stop:
                ready.append(Chunk(chunk.segment[:stop], chunk.frame[:stop]))
            if stop < len(chunk.segment):
                heads[n] = Chunk(chunk.segment[stop:], chunk.frame[stop:]) if stop else chunk
            elif following := next(sources[n], None):
                heads[n] = following
            else:
                del heads[n]
        yield _merge(ready)
    for n, chunk in heads.items():
        yield chunk
        yield from sources[n]


def _rows_before(chunk: Chunk, segment: int) -> int:
    if is_constant(chunk.segment):
        return len(chunk.segment) if chunk.segment[0] < segment else 0
    return int(chunk.segment.searchsorted(segment))


def _merge(chunks: Sequence[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    segment = np.concatenate([chunk.segment for chunk in chunks])
    order = segment.argsort(kind="stable")
    return Chunk(segment[order], pl.concat(chunk.frame for chunk in chunks)[order])
