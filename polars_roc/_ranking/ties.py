"""Merge records that tie, so that one score can hold most of a billion rows."""

from dataclasses import replace

import numpy as np

from polars_roc._ranking.keys import WIDE
from polars_roc._ranking.packing import Packing
from polars_roc._ranking.records import Records
from polars_roc._ranking.sort import argsort, sort, unpack
from polars_roc._util.arrays import (
    differences,
    group_offsets,
    group_sum,
    spread,
    starts_group,
)
from polars_roc._util.threads import PIECE, parallel, spans

_SAMPLE = 1 << 13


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
    if records.mass is not None:
        merged.mass = group_sum(records.mass, offsets)
        portion = records.mass / spread(merged.mass, offsets)
        grain = records.mass if records.grain is None else records.grain
        merged.grain = group_sum(portion * grain, offsets)
    if records.value is not None:
        assert merged.amount is not None
        merged.value = group_sum(
            records.shares(spread(merged.amount, offsets)) * records.value, offsets
        )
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
    """Merge the ties of unsorted records. Words can be counted before they are unpacked."""
    if records.key.dtype == WIDE or (packing := Packing.of(records)).row_bits:
        return merge_ties(sort(records))
    words = packing.pack(records)
    if 1 << packing.bits <= len(words):
        counts = np.bincount(words)
        distinct = counts.nonzero()[0].astype(words.dtype)
        counts = counts[distinct]
    else:
        words.sort()
        offsets = group_offsets(words)
        distinct, counts = words[offsets[:-1]], differences(offsets)
    return replace(unpack(packing, records, distinct).plain(), count=counts)
