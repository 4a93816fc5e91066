"""Pack records into words and sort those, with every thread on a range of its own."""

import threading
from collections.abc import Sequence

import numpy as np

from polars_roc._reduce.ranking.packing import Packing
from polars_roc._reduce.ranking.records import Records
from polars_roc._util.arrays import Array, holds_throughout, is_constant, split
from polars_roc._util.scratch import scratch
from polars_roc._util.threads import PIECE, free_threads, parallel, spans

_SAMPLE = 1 << 15  # Words from which the median is estimated.


def sorted_words(packing: Packing, records: Records) -> Array:
    """Return the records packed into words, in ascending order."""
    words, segment = np.empty(len(records), packing.dtype), records.segment
    is_large = len(words) >= 8 * PIECE
    is_grouped = is_large and not is_constant(segment) and holds_throughout(np.less_equal, segment)
    if is_large and not is_grouped and free_threads() > 1:
        _sort_parts(_pack_in_halves(packing, records, words))
        return words
    parallel(lambda rows: packing.pack(records, rows, words[rows]), spans(len(words)))
    _sort_parts(split(words, segment.searchsorted(segment[::PIECE])) if is_grouped else [words])
    return words


def _pack_in_halves(packing: Packing, records: Records, words: Array) -> list[Array]:
    """Fill `words` with the low ones at the front, and return the two halves.

    Splitting them afterwards would be work for a single thread.
    """
    probe = records[:: len(records) // min(_SAMPLE, PIECE)]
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

    parallel(fill, spans(len(words)))
    return [words[: ends[0]], words[ends[0] :]]


def _sort_parts(parts: Sequence[Array]) -> None:
    """Sort each in place. Those well above a thread's share are first split by value."""
    share = max(1.1 * sum(map(len, parts)) / free_threads(), PIECE // 4)
    while large := [part for part in parts if len(part) > share]:
        halves = [half for both in parallel(_halve, large) for half in both]
        parts = [*halves, *(part for part in parts if len(part) <= share)]
    parallel(lambda part: (part.view(np.float64) if part.itemsize == 8 else part).sort(), parts)


def _halve(words: Array) -> tuple[Array, Array]:
    middle = len(words) // 2
    words.partition(middle)
    return words[:middle], words[middle:]
