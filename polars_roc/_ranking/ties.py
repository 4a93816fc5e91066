"""Merge records that tie, so that one score can hold most of a billion rows."""

import numpy as np

from polars_roc._arrays import (
    Array,
    differences,
    group_offsets,
    group_sum,
    is_constant,
    spread,
    starts_group,
)
from polars_roc._ranking.keys import WIDE
from polars_roc._ranking.packing import Field
from polars_roc._ranking.records import Records
from polars_roc._ranking.sort import argsort, sort
from polars_roc._threads import PIECE, parallel, spans

_SAMPLE = 1 << 13


def merge_ties(records: Records) -> Records:
    """Keep one of the sorted `records` per segment, key, class and tags, in that order."""
    identity = [records.key, records.segment, records.positive]
    for position in range(len(records.tags)):
        starts = starts_group(*identity)
        if starts.all():
            return records
        order, _ = argsort(starts[:-1].cumsum(), records.tags[position], records.positive)
        records = records.take(order)
        identity.append(records.tags[position])

    offsets = group_offsets(*identity)
    if len(offsets) > len(records):
        return records
    merged = records.take(offsets[:-1])
    merged.count = (
        differences(offsets) if records.count is None else group_sum(records.count, offsets)
    )
    if records.mass is not None:
        merged.mass = group_sum(records.mass, offsets)
        portion = records.mass / spread(merged.mass, offsets)
        grain = records.mass if records.grain is None else records.grain
        merged.grain = group_sum(portion * grain, offsets)
        if records.value is not None:
            merged.value = group_sum(portion * records.value, offsets)
    return merged


def shrink(records: Records) -> Records:
    """Merge ties piece by piece before the sort, if a sample shows few distinct scores."""
    if len(records) <= PIECE or records.tags:
        return records
    sample = sort(records[:: max(1, len(records) // _SAMPLE)])
    if 2 * len(group_offsets(sample.key, sample.segment)) > len(sample):
        return records
    return Records.concat(parallel(lambda rows: _tabulate(records[rows]), spans(len(records))))


def _tabulate(records: Records) -> Records:
    """Merge the ties of unsorted records, by counting where their keys lie close together."""
    if not records.is_bare or records.key.dtype == WIDE:
        return merge_ties(sort(records))
    segments, keys = Field.of(records.segment), Field.of(records.key)
    if 2 << segments.bits + keys.bits > len(records):
        return merge_ties(sort(records))

    cell: Array = keys.encode(records.key, np.empty(len(records), np.uint32))
    cell <<= 1
    cell |= records.positive.view(np.uint8)
    if segments.bits:
        cell |= segments.encode(records.segment, np.empty_like(cell)) << keys.bits + 1
    counts = np.bincount(cell)
    cell = counts.nonzero()[0]
    table = records[: len(cell)].apply(lambda c: c if is_constant(c) else np.empty_like(c))
    table.count, table.positive = counts[cell], (cell & 1).astype(np.bool_)
    keys.decode((cell >> 1) & (1 << keys.bits) - 1, table.key)
    if not is_constant(table.segment):
        segments.decode(cell >> keys.bits + 1, table.segment)
    return table
