"""Fit a record into one machine word, which NumPy sorts with vector instructions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_roc._ranking.fields import Field
from polars_roc._ranking.keys import key_dtype
from polars_roc._ranking.records import Records
from polars_roc._util.arrays import Array, group_offsets
from polars_roc._util.scratch import counting, scratch

# With the next bit set, a word is an ordinary positive float. Without AVX-512, NumPy sorts those
# a sixth faster than integers.
WORD_BITS = 61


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
        if with_rows or not records.is_bare or packing.bits > WORD_BITS:
            packing.row_bits = max(1, (len(records) - 1).bit_length())
            packing.cut = max(0, packing.bits - WORD_BITS)
        return packing

    @property
    def bits(self) -> int:
        return self.segments.bits + self._below_segment

    @property
    def _below_segment(self) -> int:
        return self.keys.bits - self.cut + 1 + self.row_bits

    @property
    def dtype(self) -> np.dtype[np.unsignedinteger]:
        return np.dtype(np.uint32 if self.bits <= 32 else np.uint64)

    @property
    def _float_bit(self) -> int:
        return 0 if self.bits <= 32 else 1 << WORD_BITS

    def pack(self, records: Records, rows: slice, word: Array) -> Array:
        """Write the words of these `rows`."""
        other = scratch(len(self.keys.encode(records.key[rows], word)), word.dtype)
        if self.cut:
            word >>= self.cut
        word += word
        np.copyto(other, records.positive[rows].view(np.uint8))
        word |= other
        if self.row_bits:
            word <<= self.row_bits
            word += counting(len(word), word.dtype)
        if self.segments.bits:
            np.copyto(other, records.segment[rows], casting="unsafe")
            word += np.left_shift(other, self._below_segment, out=other)
        lowest = self.segments.low << self._below_segment if self.segments.bits else 0
        offset = self._float_bit - lowest + (rows.start if self.row_bits else 0)
        return np.add(word, offset % (1 << 8 * word.itemsize), out=word)

    def rows(self, words: Array) -> Array:
        rows = words & (1 << self.row_bits) - 1
        return rows.view(np.int64) if rows.itemsize == 8 else rows.astype(np.int64)

    def whole_keys(self, words: Array, like: Array) -> Array:
        """The keys of words that were not cut, in the dtype of those of the values `like`."""
        codes = words >> self.row_bits + 1
        codes &= (1 << self.keys.bits) - 1
        return self.keys.decode(codes, key_dtype(like.dtype))

    def segment_offsets(self, words: Array) -> tuple[Array, Array]:
        """The segments of sorted words, and where each starts."""
        shift = self._below_segment
        low = self.segments.low - (self._float_bit >> shift)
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
