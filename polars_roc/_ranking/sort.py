"""Sort records by segment, key and class.

Sorting plain words is about ten times faster than an argsort. Bare records that fit a word are
sorted as words and unpacked. The others put their row number below as much of the key as fits;
the few that this shortened key leaves out of order are then sorted again on the rest.
"""

import numpy as np

from polars_roc._ranking.keys import WIDE, split_wide
from polars_roc._ranking.packing import Field, Packing, sort_words
from polars_roc._ranking.records import Records
from polars_roc._util.arrays import Array, is_constant, starts_group, take
from polars_roc._util.threads import parallel, spans

_FEW_ROWS = 200  # Up to here `np.lexsort` beats the set-up of packing.


def sort(records: Records) -> Records:
    """The records in order. They are never changed in place."""
    if len(records) > _FEW_ROWS and is_constant(records.segment):
        if _ascends(records.key):
            return records
        if _ascends(records.key[::-1]):
            return records[::-1]
    if len(records) > _FEW_ROWS and (packing := Packing.of(records)):
        words = packing.pack(records)
        sort_words(words)
        return packing.unpack(words, records)

    order, key = argsort(records.segment, records.key, records.positive)
    return records.apply(lambda column: key if column is records.key else _gather(column, order))


def argsort(group: Array, key: Array, positive: Array) -> tuple[Array, Array]:
    """The order that sorts by group, key and class, and the keys in that order."""
    if len(key) <= _FEW_ROWS:
        order = np.lexsort((positive, key, group))
    elif key.dtype == WIDE:
        order = _argsort_wide(group, key, positive)
    else:
        return _argsort_packed(group, key, positive)
    return order, key[order]


def _ascends(key: Array) -> bool:
    """Whether each key exceeds the last. Unsorted keys are told from the first few."""

    def check(rows: slice) -> bool:
        return bool((key[rows] < key[rows.start + 1 : rows.stop + 1]).all())

    return check(slice(0, min(8, len(key) - 1))) and all(parallel(check, spans(len(key) - 1)))


def _argsort_packed(group: Array, key: Array, positive: Array) -> tuple[Array, Array]:
    length, pieces = len(key), spans(len(key))
    groups, row_bits = Field.of(group), (length - 1).bit_length()
    room = 63 - row_bits - groups.bits
    if room < 1:
        order = np.lexsort((positive, key, group))
        return order, key[order]
    keys = Field.narrowest(key, enough=max(room, 60))
    cut = max(0, keys.bits - room)
    words = np.empty(length, np.uint64)

    def pack(rows: slice) -> None:
        word = keys.encode(key[rows], words[rows])
        word >>= cut
        word <<= 1
        word |= positive[rows].view(np.uint8)
        word <<= row_bits
        word |= np.arange(rows.start, rows.stop, dtype=np.uint64)
        if groups.bits:
            word |= groups.encode(group[rows], np.empty_like(word)) << 64 - groups.bits

    parallel(pack, pieces)
    sort_words(words)
    order, sorted_key = np.empty(length, np.int64), np.empty_like(key)

    def unpack(rows: slice) -> None:
        np.bitwise_and(words[rows].view(np.int64), (1 << row_bits) - 1, out=order[rows])
        key.take(order[rows], mode="wrap", out=sorted_key[rows])

    def misordered(rows: slice) -> Array:
        """The shortened keys under which the full keys descend somewhere."""
        ahead = slice(rows.start + 1, rows.stop + 1)
        at = (sorted_key[ahead] < sorted_key[rows]).nonzero()[0] + rows.start
        prefix = words[at] >> row_bits + 1
        prefix = prefix[prefix == words[at + 1] >> row_bits + 1]
        return prefix[starts_group(prefix)[:-1]]

    parallel(unpack, pieces)
    prefixes = np.concatenate(parallel(misordered, spans(length - 1))) if cut else words[:0]
    if len(prefixes):
        lowest = prefixes[starts_group(prefixes)[:-1]] << row_bits + 1
        starts = words.searchsorted(lowest)
        sizes = words.searchsorted(lowest | (2 << row_bits) - 1, "right") - starts
        rows = np.arange(sizes.sum()) + (starts - (sizes.cumsum() - sizes)).repeat(sizes)
        rest = keys.encode(sorted_key[rows], np.empty(len(rows), np.uint64)) & (1 << cut) - 1
        collision = np.arange(len(sizes), dtype=np.uint32).repeat(sizes)
        repaired = rows[argsort(collision, rest.view(np.int64), positive[order[rows]])[0]]
        order[rows], sorted_key[rows] = order[repaired], sorted_key[repaired]
    return order, sorted_key


def _argsort_wide(group: Array, key: Array, positive: Array) -> Array:
    high, low = ((word ^ np.uint64(1 << 63)).view(np.int64) for word in split_wide(key))
    order, high = argsort(group, high, positive)
    same_high = starts_group(high, take(group, order))[:-1].cumsum()
    return order[argsort(same_high, low[order], positive[order])[0]]


def _gather(column: Array, order: Array) -> Array:
    if is_constant(column):
        return column
    gathered = np.empty_like(column)
    parallel(
        lambda rows: column.take(order[rows], mode="wrap", out=gathered[rows]), spans(len(order))
    )
    return gathered
