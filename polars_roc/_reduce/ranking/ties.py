"""Merge records that tie, so that one score can hold most of a billion rows."""

from collections.abc import Callable
from functools import partial, reduce
from math import prod
from operator import or_

import numpy as np

from polars_roc._reduce.ranking.keys import WIDE, split_wide
from polars_roc._reduce.ranking.records import Records
from polars_roc._reduce.ranking.sort import argsort, sort
from polars_roc._util.arrays import (
    FIBONACCI,
    Array,
    bounds,
    broadcast,
    constant,
    differences,
    group_offsets,
    group_sum,
    is_constant,
    starts_group,
    take,
)
from polars_roc._util.scratch import scratch
from polars_roc._util.threads import PIECE, parallel, spans

_SAMPLE = 1 << 13  # Records from which the share of ties is judged.
_SLOTS = 1 << 16  # The size of the hash table.


def merge_ties(records: Records) -> Records:
    """Keep one of the sorted `records` per segment, key, class and tags, in that order."""
    identity = [records.key, records.segment, records.positive]
    for tag in records.tags:
        starts = starts_group(*identity)
        if starts.all():
            return records
        order = argsort(starts[:-1].cumsum(), records.tags[tag], records.positive)
        records = records.take(order)
        identity.append(records.tags[tag])

    offsets = group_offsets(*identity)
    if len(offsets) > len(records):
        return records
    merged = records.take(offsets[:-1])
    merged.count = (
        differences(offsets) if records.count is None else group_sum(records.count, offsets)
    )
    add, spread = partial(group_sum, offsets=offsets), partial(broadcast, offsets=offsets)
    return _with_amounts(merged, records, add, spread)


def merge_in_table(records: Records) -> Records:
    """Merge ties without a sort, if segments, keys and tags are integers that span few cells."""
    columns = [records.segment, records.key, *records.tags.values()]
    if not len(records) or records.key.dtype.kind != "i":
        return records
    lows, highs = zip(*map(bounds, columns), strict=True)
    shape = [2, *(high - low + 1 for low, high in zip(lows, highs, strict=True))]
    if prod(shape) > len(records) // 2:
        return records
    cell = records.positive.astype(np.intp)
    for column, low, width in zip(columns, lows, shape[1:], strict=True):
        if width > 1:
            cell *= width
            cell += (column - column.dtype.type(low)).view(f"u{column.itemsize}").astype(np.intp)
    count = np.bincount(cell, records.count, prod(shape))
    cells = count.nonzero()[0]
    positive, *places = np.unravel_index(cells, shape)
    segment, key, *tags = (
        place.astype(column.dtype) + column.dtype.type(low)
        for place, column, low in zip(places, columns, lows, strict=True)
    )
    merged = Records(segment, key, positive == 1, count[cells].astype(np.int64))
    merged.tags = dict(zip(records.tags, tags, strict=True))

    def spread(values: Array) -> Array:
        table = np.empty(len(count), values.dtype)
        table[cells] = values
        return take(table, cell)

    return _with_amounts(merged, records, lambda values: np.bincount(cell, values)[cells], spread)


def _with_amounts(
    merged: Records,
    records: Records,
    add: Callable[[Array], Array],
    spread: Callable[[Array], Array],
) -> Records:
    """Return `merged` with weights and values. `add` sums by tie, and `spread` goes back."""
    if records.weight_sum is None and records.value is None:
        return merged
    merged.weight_sum = None if records.weight_sum is None else add(records.weight_sum)
    assert merged.amount is not None
    portion = records.shares(spread(merged.amount))
    if records.weight_sum is not None:
        mean_weight = records.weight_sum if records.mean_weight is None else records.mean_weight
        merged.mean_weight = add(portion * mean_weight)
    merged.value = None if records.value is None else add(portion * records.value)
    return merged


def merge_common_ties(records: Records) -> Records:
    """Merge ties piece by piece before the sort, if a sample shows few distinct scores."""
    if len(records) <= PIECE:
        return records
    if records.tags:
        first, *others = (records[rows] for rows in spans(len(records), 2 * PIECE))
        if (merged := merge_in_table(first)) is first:
            return records
        return Records.concat([merged, *parallel(merge_in_table, others)])
    sample = records[:: max(1, len(records) // _SAMPLE)]
    bits = split_wide(sample.key)[1] if sample.key.dtype == WIDE else _bits(sample.key)
    sizes = differences(group_offsets(np.sort(bits * FIBONACCI + sample.segment.astype(np.uint64))))
    can_count = records.is_bare and records.key.dtype != WIDE
    # Counting is cheaper than sorting, so it pays as soon as half the sample has a tie.
    if 2 * ((sizes == 1).sum() if can_count else len(sizes)) > len(sample):
        return records
    merge = _count if can_count else _sort_and_merge
    return Records.concat(
        parallel(lambda rows: merge(records[rows]), spans(len(records), 4 * PIECE))
    )


def _bits(keys: Array) -> Array:
    return keys.view(f"u{keys.itemsize}")


def _sort_and_merge(records: Records) -> Records:
    return merge_ties(sort(records))


def _count(records: Records) -> Records:
    """Count bare records in a hash table. The few that find their slot taken stay as they are."""
    bits = _bits(records.key)
    varying = [bits] if is_constant(records.segment) else [bits, records.segment]
    owners = [np.zeros(_SLOTS, column.dtype) for column in varying]
    counts, strays = np.zeros(2 * _SLOTS + 1, np.int64), []

    def slots(rows: slice) -> Array:
        slot = scratch(len(bits[rows]), np.uint64)
        np.multiply(bits[rows], FIBONACCI, out=slot)
        for column in varying[1:]:
            slot += column[rows]
            slot *= FIBONACCI
        return np.right_shift(slot, 65 - _SLOTS.bit_length(), out=slot).view(np.int64)

    sample = slice(None, None, len(records) // _SLOTS + 1)
    claimed = slots(sample)
    for owner, column in zip(owners, varying, strict=True):
        owner[claimed] = column[sample]
    for rows in spans(len(records)):
        cell = slots(rows)
        is_stray = reduce(
            or_, (take(o, cell) != c[rows] for o, c in zip(owners, varying, strict=True))
        )
        cell += cell
        cell += records.positive[rows].view(np.uint8)
        cell[stray_rows := is_stray.nonzero()[0]] = 2 * _SLOTS
        counts += np.bincount(cell, minlength=len(counts))
        strays.append(stray_rows + rows.start)

    cell = (counts[:-1] > 0).nonzero()[0]
    key, *segment = (owner[cell >> 1] for owner in owners)
    codes = segment[0] if segment else constant(records.segment[0], len(cell))
    counted = Records(codes, key.view(records.key.dtype), cell % 2 == 1, counts[cell])
    return Records.concat([counted, records.take(np.concatenate(strays))])
