"""Sort any number of records into cache-sized pieces that never split a tie."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from polars_roc._ranking.records import Records
from polars_roc._ranking.sort import sort
from polars_roc._ranking.ties import shrink
from polars_roc._util.arrays import Array, bounds, concatenate, constant, is_constant
from polars_roc._util.threads import PIECE, parallel, spans, thread_count

_MAX_BUCKETS = 256
_SAMPLE = 1 << 14


def sorted_pieces(records: Records) -> list[Records]:
    """The sorted records, cut into pieces."""
    records = shrink(records)
    if len(records) <= PIECE or is_constant(records.segment):
        return _cut(sort(records))

    # Gathering from a bucket that fits the cache is several times faster than from all rows,
    # and a bucket's few segments leave more of the word to the key.
    buckets = _buckets(records)
    fair_share = len(records) // (4 * thread_count())
    small = iter(
        parallel(lambda load: sort(load()), [load for size, load in buckets if size <= fair_share])
    )
    return [
        piece
        for size, load in buckets
        for piece in _cut(next(small) if size <= fair_share else sort(load()))
    ]


def locate(records: Records, segment: int, key: object, *, after: bool) -> int:
    """Where a score of a segment starts, or ends, among sorted records."""
    start, stop = segment_span(records, segment)
    keys = records.key[start:stop]
    return start + int(keys.searchsorted(np.array(key, keys.dtype), "right" if after else "left"))


def segment_span(records: Records, segment: int) -> tuple[int, int]:
    """Where a segment starts and ends among sorted records."""
    codes = records.segment
    if not len(codes) or segment < codes[0]:
        return 0, 0
    if segment > codes[-1]:
        return len(codes), len(codes)
    if codes[0] == codes[-1]:
        return 0, len(codes)
    code = codes.dtype.type(segment)  # Any other type would make NumPy convert the whole array.
    return int(codes.searchsorted(code)), int(codes.searchsorted(code, "right"))


def _cut(records: Records) -> list[Records]:
    if len(records) < 2 * PIECE:
        return [records] if len(records) else []
    cuts = {0, len(records)}
    for row in range(PIECE, len(records) - PIECE // 2, PIECE):
        cuts.add(locate(records, records.segment[row], records.key[row], after=False))
    return [records[start:stop] for start, stop in pairwise(sorted(cuts))]


def _buckets(records: Records) -> list[tuple[int, Callable[[], Records]]]:
    """Divide into ranges of whole segments: each one's size and a way to get its records."""
    firsts = _first_segments(records.segment)
    highest = bounds(records.segment)[1]
    ends = np.append(firsts, highest + 1)
    bucket_of = np.arange(len(firsts), dtype=np.uint32).repeat(np.diff(ends))

    def arrange(rows: slice) -> tuple[Records, list[int]]:
        chunk = records[rows]
        segment = chunk.segment
        if (segment[1:] >= segment[:-1]).all():
            return chunk, segment.searchsorted(ends).tolist()
        row_bits = len(chunk).bit_length()
        words = bucket_of.take(segment, mode="wrap")
        words <<= row_bits
        words |= np.arange(len(chunk), dtype=np.uint32)
        words.sort()
        starts = words.searchsorted(np.arange(len(ends), dtype=np.uint32) << row_bits)
        return chunk.take((words & (1 << row_bits) - 1).astype(np.intp)), starts.tolist()

    chunks, starts = zip(*parallel(arrange, spans(len(records), 2 * PIECE)), strict=True)

    sizes = np.diff(np.sum(starts, axis=0)).tolist()

    def load(bucket: int) -> Records:
        rows = [slice(start[bucket], start[bucket + 1]) for start in starts]

        def join(columns: list[Array]) -> Array:
            if columns[0] is chunks[0].segment and ends[bucket + 1] - ends[bucket] == 1:
                return constant(ends[bucket], sizes[bucket])
            slices = zip(columns, rows, strict=True)
            return concatenate([column[span] for column, span in slices if span.stop > span.start])

        return Records.combine(chunks, join)

    return [(size, partial(load, bucket)) for bucket, size in enumerate(sizes) if size]


def _first_segments(segment: Array) -> Array:
    """The first segment of each bucket. One that could fill a bucket gets its own."""
    sample = np.sort(segment[:: max(1, len(segment) // _SAMPLE)]).astype(np.int64)
    buckets = min(_MAX_BUCKETS, 2 * len(segment) // PIECE)
    marks = sample[np.arange(2 * buckets) * len(sample) // (2 * buckets)]
    heavy = marks[1:][marks[1:] == marks[:-1]]
    return np.unique(np.concatenate([[0], marks[::2], heavy, heavy + 1]))
