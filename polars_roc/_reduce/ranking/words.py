"""Pack records into words and sort those, with every thread on a range of its own."""

import threading
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from polars_roc._reduce.ranking.packing import Packing
from polars_roc._reduce.ranking.records import Records
from polars_roc._util.arrays import (
    Array,
    differences,
    holds_throughout,
    is_constant,
    split,
    starts_group,
)
from polars_roc._util.scratch import counting, scratch
from polars_roc._util.threads import PIECE, free_threads, parallel, shared_spans, spans

_SAMPLE = 1 << 15  # Words from which the median is estimated.
_TASKS = 256  # Beyond so many parts, a thread takes several at a time.
_LONG_RUN = 16  # Rows that come in runs of this length are moved without a sort.


class Words(NamedTuple):
    """Words in ascending order within each bucket, and the place where each bucket ends."""

    words: Array
    bucket_ends: Array


def sorted_word_pieces(packing: Packing, records: Records) -> list[Words]:
    """Return the records as words in order, cut into pieces between two shortened keys."""
    words = np.empty(len(records), packing.dtype)
    if len(packing.buckets) > 1:
        ends = _pack_in_buckets(packing, records, words)
        _sort_parts(packing, split(words, ends))
    else:
        ends = np.array([len(words)])
        _sort_parts(packing, _pack_in_parts(packing, records, words))

    def start_of_tie(place: int) -> int:
        bucket, below_key = ends.searchsorted(place, "right"), packing.row_bits + 1
        start = int(ends[bucket - 1]) if bucket else 0
        return start + int(words[start:place].searchsorted(words[place] >> below_key << below_key))

    marks = range(PIECE, len(words) - PIECE // 2, PIECE) if len(words) >= 2 * PIECE else ()
    cuts = sorted({0, *map(start_of_tie, marks), len(words)})
    return [Words(words[start:stop], ends - start) for start, stop in pairwise(cuts)]


def _pack_in_parts(packing: Packing, records: Records, words: Array) -> list[Array]:
    """Fill `words`, and return parts of it that can each be sorted alone."""
    segment, is_large = records.segment, len(words) >= 2 * PIECE
    is_grouped = is_large and not is_constant(segment) and holds_throughout(np.less_equal, segment)
    if is_large and not is_grouped and free_threads() > 1:
        return _pack_in_halves(packing, records, words)
    parallel(lambda rows: packing.pack(records, rows, words[rows]), shared_spans(len(words)))
    return split(words, segment.searchsorted(segment[:: PIECE // 8])) if is_grouped else [words]


class _Runs(NamedTuple):
    """A piece's runs of rows that share a bucket. If `is_mixed`, those after sorting by bucket."""

    buckets: Array
    sizes: Array
    is_mixed: bool

    @staticmethod
    def of(buckets: Array) -> "_Runs":
        starts = starts_group(buckets)
        if np.count_nonzero(starts) <= len(buckets) // _LONG_RUN:
            offsets = starts.nonzero()[0]
            return _Runs(buckets[offsets[:-1]], differences(offsets), False)
        sizes = np.bincount(buckets)
        present = sizes.nonzero()[0]
        return _Runs(present.astype(buckets.dtype), sizes[present], True)


def _pack_in_buckets(packing: Packing, records: Records, words: Array) -> Array:
    """Fill `words` bucket by bucket, and return where each bucket ends."""
    pieces = shared_spans(len(words))
    runs = parallel(lambda rows: _Runs.of(packing.bucket_of(records.segment[rows])), pieces)
    buckets = np.concatenate([of_piece.buckets for of_piece in runs])
    sizes = np.concatenate([of_piece.sizes for of_piece in runs])
    by_bucket, moves = buckets.argsort(kind="stable"), np.empty_like(sizes)
    moves[by_bucket] = sizes[by_bucket].cumsum()
    moves -= sizes.cumsum()  # How far each run lies from its place among the records.
    firsts = [0, *accumulate(len(of_piece.sizes) for of_piece in runs)]

    def fill(number: int) -> None:
        rows = pieces[number]
        packed = packing.pack(records, rows, scratch(rows.stop - rows.start, words.dtype, slot=2))
        if runs[number].is_mixed:
            order = packing.bucket_of(records.segment[rows]).argsort(kind="stable")
            packed = packed.take(order, mode="wrap", out=scratch(len(order), words.dtype))
        places = (moves[firsts[number] : firsts[number + 1]] + rows.start).repeat(
            runs[number].sizes
        )
        words[np.add(places, counting(len(places)), out=places)] = packed

    parallel(fill, range(len(pieces)))
    return np.bincount(buckets, sizes).astype(np.int64).cumsum()


def _pack_in_halves(packing: Packing, records: Records, words: Array) -> list[Array]:
    """Fill `words` with the low ones at the front, and return the two halves.

    Splitting them afterwards would be work for a single thread.
    """
    probe = records[:: max(len(records) // _SAMPLE, 16)]
    sample = packing.pack(probe, slice(0, len(probe)), np.empty(len(probe), words.dtype))
    sample.partition(len(sample) // 2)
    pivot, ends, lock = sample[len(sample) // 2], [0, len(words)], threading.Lock()

    def fill(rows: slice) -> None:
        packed = packing.pack(records, rows, scratch(rows.stop - rows.start, words.dtype, slot=2))
        n_low = int(np.count_nonzero(packed < pivot))
        packed.partition(min(n_low, len(packed) - 1))
        with lock:
            front, back = ends
            ends[:] = front + n_low, back - (len(packed) - n_low)
        words[front : front + n_low] = packed[:n_low]
        words[back - (len(packed) - n_low) : back] = packed[n_low:]

    parallel(fill, shared_spans(len(words)))
    return [words[: ends[0]], words[ends[0] :]]


def _sort_parts(packing: Packing, parts: Sequence[Array]) -> None:
    """Sort each in place. Those well above a thread's share are first split by value."""
    share = max(1.1 * sum(map(len, parts)) / free_threads(), PIECE // 4)
    while large := [part for part in parts if len(part) > share]:
        halves = [half for both in parallel(_halve, large) for half in both]
        parts = [*halves, *(part for part in parts if len(part) <= share)]
    tasks = spans(len(parts), len(parts) // _TASKS + 1)
    parallel(lambda task: packing.sort_each(parts[task]), tasks)


def _halve(words: Array) -> tuple[Array, Array]:
    middle = len(words) // 2
    words.partition(middle)
    return words[:middle], words[middle:]
