"""A piece: a cache-sized stretch of sorted records that never splits a tie."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from polars_roc._ranking.keys import as_keys
from polars_roc._ranking.records import Payload, Records, Tag
from polars_roc._util.arrays import Array, constant, differences, group_offsets, starts_group


@dataclass(slots=True)
class Piece(Payload):
    """In a tie the negatives come first. Keys are worked out on request, as few metrics ask.

    Attributes
    ----------
    segments, offsets
        The segments present, and where each one's records start.
    starts
        Marks the records that begin a tie, and the place past the end; None without any tie.
    keys_at
        Gives the keys of the records at some positions.
    """

    segments: Array
    offsets: Array
    starts: Array | None
    keys_at: Callable[[Array | slice], Array]
    positive: Array
    count: Array | None
    mass: Array | None
    grain: Array | None
    value: Array | None
    tags: Mapping[Tag, Array]

    @staticmethod
    def of(records: Records) -> Piece:
        """Records that are in order already."""
        key, offsets = as_keys(records.key), group_offsets(records.segment)
        starts = starts_group(key)
        starts[offsets] = True
        return Piece(
            records.segment[offsets[:-1]].astype(np.int64),
            offsets,
            None if starts.all() else starts,
            key.__getitem__,
            records.positive,
            *records.amounts,
            records.value,
            records.tags,
        )

    @property
    def key(self) -> Array:
        return self.keys_at(slice(None))

    @property
    def segment(self) -> Array:
        if len(self.segments) == 1:
            return constant(self.segments[0], len(self))
        codes = self.segments.astype(np.min_scalar_type(self.segments[-1]))
        return codes.repeat(differences(self.offsets))

    def plain(self, key: Array | None = None, tags: Mapping[Tag, Array] | None = None) -> Records:
        """The plain records, under another key and other tags if those are given."""
        key, tags = self.key if key is None else key, self.tags if tags is None else tags
        return Records(self.segment, key, self.positive, *self.amounts, self.value, tags)
