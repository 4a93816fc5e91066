"""Merge records that tie, so that one score can hold most of a billion rows."""

from functools import reduce
from operator import or_

import numpy as np

from polars_roc._reduce.ranking.keys import WIDE, split_wide
from polars_roc._reduce.ranking.records import Records
from polars_roc._reduce.ranking.sort import argsort, sort
from polars_roc._util.arrays import (
    FIBONACCI,
    Array,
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
    if records.weight_sum is not None:
        merged.weight_sum = group_sum(records.weight_sum, offsets)
        portion = records.weight_sum / broadcast(merged.weight_sum, offsets)
        mean_weight = records.weight_sum if records.mean_weight is None else records.mean_weight
        merged.mean_weight = group_sum(portion * mean_weight, offsets)
    if records.value is not None:
        assert merged.amount is not None
        merged.value = group_sum(
            records.shares(broadcast(merged.amount, offsets)) * records.value, offsets
        )
    return merged


def merge_common_ties(records: Records) -> Records:
    """Merge ties piece by piece before the sort, if a sample shows few distinct scores."""
    if len(records) <= PIECE or records.tags:
        return records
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
