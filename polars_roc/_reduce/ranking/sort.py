"""Sort records by segment, key and class.

Sorting plain words is many times faster than an argsort. Where a word holds a shortened key,
only neighbours with the same one are looked up again, to tell true ties from collisions.
"""

from functools import partial

import numpy as np

from polars_roc._reduce.ranking.keys import WIDE, as_keys, split_wide
from polars_roc._reduce.ranking.packing import Packing
from polars_roc._reduce.ranking.records import Piece, Records
from polars_roc._reduce.ranking.words import Words, sorted_word_pieces
from polars_roc._util.arrays import (
    Array,
    concatenate,
    holds_throughout,
    is_constant,
    starts_group,
    take,
)
from polars_roc._util.scratch import scratch
from polars_roc._util.threads import parallel, spans

_FEW_ROWS = 200  # Up to here `np.lexsort` beats the set-up of packing.


def sorted_pieces(records: Records) -> list[Piece]:
    """Return the records in order, cut into pieces. `records` is left unchanged."""
    if len(records) <= _FEW_ROWS or records.key.dtype == WIDE:
        order = argsort(records.segment, records.key, records.positive)
        return [Piece.of(records.take(order))] if len(records) else []
    if is_constant(records.segment) and (ordered := _if_in_order(records)):
        return parallel(lambda rows: Piece.of(ordered[rows]), spans(len(ordered)))
    packing = Packing.of(records)
    return parallel(partial(_unpack, packing, records), sorted_word_pieces(packing, records))


def sort(records: Records) -> Records:
    return Records.concat([piece.to_records() for piece in sorted_pieces(records)])


def argsort(group: Array, key: Array, positive: Array) -> Array:
    """Return the order that sorts by group, key and class."""
    if len(key) <= _FEW_ROWS:
        return np.lexsort((positive, as_keys(key), group))
    if key.dtype == WIDE:
        high, low = ((word ^ np.uint64(1 << 63)).view(np.int64) for word in split_wide(key))
        order = argsort(group, high, positive)
        same_high = starts_group(high[order], take(group, order))[:-1].cumsum()
        return order[argsort(same_high, low[order], positive[order])]

    records = Records(group, key, positive)
    packing = Packing.of(records, with_rows=True)

    def rows(piece: Words) -> Array:
        if packing.cut:
            _classes_and_starts(packing, records, piece.words)
        return packing.rows(piece.words)

    return concatenate(parallel(rows, sorted_word_pieces(packing, records)))


def _unpack(packing: Packing, source: Records, piece: Words) -> Piece:
    """Return the records that sorted words stand for."""
    words = piece.words
    segments, offsets = packing.segment_offsets(*piece)
    positive, starts = _classes_and_starts(packing, source, words)
    if starts is not None:
        starts[offsets] = True  # The last word of a bucket may equal the first of the next.
    rows = None if source.is_bare else packing.rows(words)

    def gathered(column: Array | None) -> Array | None:
        return None if column is None or rows is None else take(column, rows)

    def keys_at(places: Array | slice) -> Array:
        if packing.cut:
            return as_keys(take(key, packing.rows(words[places])))
        return packing.whole_keys(words[places], key)

    key = source.key if packing.cut else source.key[:0].copy()  # Or the piece would keep it alive.
    count, weight_sum, mean_weight, value = map(gathered, (*source.amounts, source.value))
    tags = {tag: take(column, rows) for tag, column in source.tags.items() if rows is not None}
    return Piece(
        segments, offsets, starts, keys_at, positive, count, weight_sum, mean_weight, value, tags
    )


def _classes_and_starts(
    packing: Packing, source: Records, words: Array
) -> tuple[Array, Array | None]:
    """Return each word's class, and which words begin a tie. Colliding words get sorted."""
    other = scratch(len(words), words.dtype)
    upper = np.right_shift(words, packing.row_bits, out=other) if packing.row_bits else words
    positive = upper.astype(np.uint8)
    positive &= 1
    starts = np.empty(len(words) + 1, np.bool_)
    starts[0] = starts[-1] = True
    np.bitwise_xor(words[1:], words[:-1], out=other[1:])
    np.greater(other[1:], (2 << packing.row_bits) - 1, out=starts[1:-1])
    if packing.cut and not starts.all():
        _separate_collisions(packing, source, words, positive.view(np.bool_), starts)
    return positive.view(np.bool_), None if starts.all() else starts


def _separate_collisions(
    packing: Packing, source: Records, words: Array, positive: Array, starts: Array
) -> None:
    """Sort the words that share a shortened key on the bits that were cut, in place."""
    places = np.flatnonzero(~(starts[:-1] & starts[1:]))
    keys, is_first = take(source.key, packing.rows(words[places])), starts[places]
    if ((keys[1:] == keys[:-1]) | is_first[1:]).all():
        return
    rest = packing.keys.encode(keys, np.empty(len(keys), np.uint64)) & (1 << packing.cut) - 1
    order = argsort(is_first.cumsum(), rest.view(np.int64), positive[places])
    words[places], positive[places] = words[places[order]], positive[places[order]]
    starts[places] = is_first | starts_group(rest[order])[:-1]


def _if_in_order(records: Records) -> Records | None:
    """Return the records in order if their keys strictly rise or fall, and else None."""
    highest_first = np.greater if records.key.dtype.kind == "f" else np.less
    if highest_first(records.key[1], records.key[0]):
        records = records[::-1]
    return records if holds_throughout(highest_first, records.key) else None
