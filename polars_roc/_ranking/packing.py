"""Fit a record into one machine word, which NumPy sorts with vector instructions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_roc._ranking.fields import Field
from polars_roc._ranking.keys import key_dtype
from polars_roc._ranking.records import Records
from polars_roc._util.arrays import Array, group_offsets
from polars_roc._util.scratch import counting, scratch
from polars_roc._util.threads import PIECE, parallel, spans


@dataclass(slots=True)
class Packing:
    """A word holds, from the top: the segment, the key, the class and perhaps the row number.

    Attributes
    ----------
    row_bits
        0 where the word holds all of a record. Else the row leads back to the rest of it.
    cut
        How many of the key's low bits had to make room for the row.
    """

    segments: Field
    keys: Field
    row_bits: int = 0
    cut: int = 0

    @staticmethod
    def of(records: Records, *, with_rows: bool = False) -> Packing:
        packing = Packing(Field.of_codes(records.segment), Field.of_keys(records.key))
        if with_rows or not records.is_bare or packing.bits > 64:
            packing.row_bits = max(1, (len(records) - 1).bit_length())
            packing.cut = max(0, packing.bits - 64)
        return packing

    @property
    def bits(self) -> int:
        return self.segments.bits + self._below_segment

    @property
    def _below_segment(self) -> int:
        return self.keys.bits - self.cut + 1 + self.row_bits

    def pack(self, records: Records) -> Array:
        words: Array = np.empty(len(records), np.uint32 if self.bits <= 32 else np.uint64)

        def fill(rows: slice) -> None:
            word = self.keys.encode(records.key[rows], words[rows])
            other = scratch(len(word), word.dtype)
            if self.cut:
                word >>= self.cut
            word += word
            np.copyto(other, records.positive[rows].view(np.uint8))
            word |= other
            if self.row_bits:
                word <<= self.row_bits
                word |= np.add(counting(len(word), word.dtype), rows.start, out=other)
            if self.segments.bits:
                np.copyto(other, records.segment[rows], casting="unsafe")
                if self.segments.low:
                    other -= self.segments.low
                word |= np.left_shift(other, self._below_segment, out=other)

        parallel(fill, spans(len(words), PIECE // 2))
        return words

    def rows(self, words: Array) -> Array:
        rows = words & (1 << self.row_bits) - 1
        return rows.view(np.int64) if rows.itemsize == 8 else rows.astype(np.int64)

    def whole_keys(self, words: Array, like: Array) -> Array:
        """The keys of words that were not cut, in the dtype of those of the values `like`."""
        codes = words >> self.row_bits + 1
        if self.segments.bits:
            codes &= (1 << self.keys.bits) - 1
        return self.keys.decode(codes, key_dtype(like.dtype))

    def segment_offsets(self, words: Array) -> tuple[Array, Array]:
        """The segments of sorted words, and where each starts."""
        shift, low = self._below_segment, self.segments.low
        first, last = (int(word) >> shift for word in (words[0], words[-1]))
        if first == last:
            return np.array([first + low]), np.array([0, len(words)])
        if last - first > len(words) // 32:
            codes = np.right_shift(words, shift, out=scratch(len(words), words.dtype))
            offsets = group_offsets(codes)
            return codes[offsets[:-1]].astype(np.int64) + low, offsets
        starts = words.searchsorted(np.arange(first, last + 1, dtype=words.dtype) << shift)
        offsets = np.append(starts, len(words))
        present = np.flatnonzero(offsets[1:] > starts)
        return present + (first + low), np.append(starts[present], len(words))
