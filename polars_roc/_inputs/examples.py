"""Find a few example rows whose keys stand for those of all rows, without reading any text.

Rows whose keys lie in memory as the same bytes have equal keys. Polars holds text as 16-byte views:
a short string is its own view, and equal long ones share theirs within a chunk read from Parquet.
Equal keys may still get several examples, so the examples must then be numbered exactly.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_roc._util.arrays import FIBONACCI, Array
from polars_roc._util.scratch import counting, scratch
from polars_roc._util.series import to_array
from polars_roc._util.threads import PIECE, parallel, shared_spans
from polars_roc._util.unstable import text_views

_SAMPLE = 1 << 14  # So many of a piece's rows claim the slots of its hash table.
_SLOT_BITS = 15
_LEAST_GAIN = 4  # With fewer rows for each example, the search is not worth it.


class _Piece(NamedTuple):
    """The slot of each of some rows, and the slots in use with an example row of each."""

    slots: Array
    used: Array
    examples: Array


class Examples:
    """The example `rows` of a batch, and which of them stands for each of its rows."""

    def __init__(self, spans: Sequence[slice], pieces: Sequence[_Piece]) -> None:
        self._spans, self._pieces = spans, pieces
        self.rows = np.concatenate(
            [piece.examples + span.start for span, piece in zip(spans, pieces, strict=True)]
        )

    @staticmethod
    def of(keys: pl.Series) -> "Examples | None":
        """Return the examples; None if most keys differ, or their dtype has no fixed width."""
        if not _has_fixed_width(keys) or not (spans := _within_chunks(keys)):
            return None
        has_failed = False

        def of_span(span: slice) -> _Piece | None:
            nonlocal has_failed
            if has_failed:
                return None
            piece = _of_chunk(keys[span])
            # A short piece, as at the end of a file, says little about the others.
            has_failed |= len(piece.used) * _LEAST_GAIN > max(len(piece.slots), PIECE // 4)
            return piece

        pieces = list(filter(None, parallel(of_span, spans)))
        if has_failed or sum(len(piece.used) for piece in pieces) * _LEAST_GAIN > len(keys):
            return None
        return Examples(spans, pieces)

    def spread(self, values: Array) -> Array:
        """Return, for every row, the value of its example."""
        spread = np.empty(self._spans[-1].stop, values.dtype)
        starts = [0, *accumulate(len(piece.used) for piece in self._pieces)]

        def fill(number: int) -> None:
            piece = self._pieces[number]
            by_slot = np.empty(piece.used[-1] + 1, values.dtype)
            by_slot[piece.used] = values[starts[number] : starts[number + 1]]
            by_slot.take(piece.slots, mode="wrap", out=spread[self._spans[number]])

        parallel(fill, range(len(self._pieces)))
        return spread


def _has_fixed_width(keys: pl.Series) -> bool:
    is_number = keys.dtype.is_integer() and keys.dtype not in (pl.Int128, pl.UInt128)
    others = pl.String, pl.Binary, pl.Float32, pl.Float64
    return is_number or keys.dtype.is_temporal() or keys.dtype in others


def _within_chunks(keys: pl.Series) -> list[slice]:
    """Return pieces of the rows that each lie within one chunk; none if the chunks are tiny."""
    if keys.n_chunks() > 1 + len(keys) // (PIECE // 16):
        return []
    ends = [0, *accumulate(keys.chunk_lengths())]
    return [
        slice(start + span.start, start + span.stop)
        for start, stop in pairwise(ends)
        for span in shared_spans(stop - start, len(keys))
    ]


def _words(keys: pl.Series) -> Array:
    """Return the bytes of one chunk of keys, as a row of one or two words for each."""
    if keys.dtype in (pl.String, pl.Binary):
        return text_views(keys)
    numbers = keys.to_physical()
    values = (numbers.fill_null(strategy="zero") if keys.has_nulls() else numbers).to_numpy()
    return values.view(f"u{values.itemsize}")[:, None]


def _of_chunk(keys: pl.Series) -> _Piece:
    """Return the slots of one chunk of keys. Nulls, whose bytes may be any, get their own."""
    if not keys.has_nulls():
        return _assign_slots(_words(keys))
    is_null = to_array(keys.is_null())
    valid, first_null = np.flatnonzero(~is_null), is_null.argmax(0, keepdims=True)
    slots, null_slot = np.zeros(len(keys), np.uint32), np.zeros(1, np.int64)
    if not len(valid):
        return _Piece(slots, null_slot, first_null)
    piece = _assign_slots(_words(keys).take(valid, axis=0))
    slots[valid] = piece.slots + 1
    return _Piece(
        slots, np.append(null_slot, piece.used + 1), np.append(first_null, valid[piece.examples])
    )


def _assign_slots(words: Array, attempt: int = 0) -> _Piece:
    """Give equal slots only to rows with equal words.

    A sample claims the slots of a hash table, and every row is compared with the owner of its slot.
    The rows that differ try again, for as long as that settles most of them.
    """
    n_rows, step = len(words), len(words) // _SAMPLE + 1
    slot = _hash(words, attempt)
    owner = np.full(1 << _SLOT_BITS, -1, np.int32)
    owner[slot[::step]] = counting(n_rows)[::step]
    owner[slot[-1]] = n_rows - 1
    used = (owner >= 0).nonzero()[0]
    examples, slots = owner[used], slot.astype(np.uint32)
    # A vacant slot gets the last row, whose own slot is claimed: so no row matches there.
    owners = words.take(owner, axis=0, mode="wrap", out=_table(len(owner), words, slot=2))
    expected = owners.take(slot, axis=0, mode="wrap", out=_table(n_rows, words, slot=1))
    differs = (expected != words).view(f"u{words.shape[1]}").ravel()
    if not np.count_nonzero(differs):
        return _Piece(slots, used, examples)

    lost = (differs != 0).nonzero()[0]
    rest = _Piece(*[counting(len(lost))] * 3)
    if _SAMPLE // 64 < len(lost) < n_rows // 2:
        rest = _assign_slots(words.take(lost, axis=0), attempt + 1)
    slots[lost] = rest.slots + len(owner)
    return _Piece(
        slots, np.append(used, rest.used + len(owner)), np.append(examples, lost[rest.examples])
    )


def _table(n_rows: int, like: Array, slot: int) -> Array:
    return scratch(n_rows * like.shape[1], like.dtype, slot).reshape(n_rows, -1)


def _hash(words: Array, attempt: int) -> Array:
    """Return each row's slot, which differs from attempt to attempt."""
    first, *others = words.T
    factor = np.uint64(pow(int(FIBONACCI), attempt + 1, 1 << 64))
    mixed = np.multiply(first, factor, out=scratch(len(first), np.uint64))
    for column in others:
        mixed += column
        mixed *= factor
    return np.right_shift(mixed, 64 - _SLOT_BITS, out=mixed).view(np.int64)
