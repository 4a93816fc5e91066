"""Fit a record into one machine word, which NumPy sorts with vector instructions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_roc._reduce.ranking.keys import as_keys, key_dtype
from polars_roc._reduce.ranking.records import Records
from polars_roc._util.arrays import Array, bounds, group_offsets, is_constant
from polars_roc._util.scratch import counting, scratch
from polars_roc._util.threads import parallel, spans

_PROBE = 16  # So many keys show whether it pays to look for low bits that are always 0.
# With the next bit set, a word is an ordinary positive float. Without AVX-512, NumPy sorts those
# a sixth faster than integers.
WORD_BITS = 61


@dataclass(slots=True)
class Field:
    """An order-preserving map of keys onto `0 .. 2**bits`.

    Attributes
    ----------
    zeros
        The low bits that are 0 in every key, as 29 are in a Float64 that was once a Float32.
    gap
        Floats near zero fill most of the key space, yet real scores seldom come that close.
        Closing this gap on both sides of zero frees the bits that class and segment need.
    """

    low: int
    bits: int
    zeros: int = 0
    gap: int = 0

    @staticmethod
    def of_codes(codes: Array) -> Field:
        low, high = (int(codes[0]),) * 2 if is_constant(codes) else bounds(codes)
        return Field(low, (high - low).bit_length())

    @staticmethod
    def of_keys(values: Array) -> Field:
        """Return the narrowest field of keys, or of the scores that stand in for them."""
        unsigned = f"u{values.itemsize}"
        may_have_zeros = not np.bitwise_or.reduce(values[:_PROBE].view(unsigned)) & 0xFF

        def summarise(rows: slice) -> tuple[np.generic, np.generic, int, int]:
            piece = values[rows]
            low, high = np.minimum.reduce(piece), np.maximum.reduce(piece)
            used_bits = np.bitwise_or.reduce(piece.view(unsigned)) if may_have_zeros else 1
            if low > 0 or high < 0:
                return (
                    low,
                    high,
                    int(used_bits),
                    int(np.abs(low if low > 0 else high).view(unsigned)),
                )
            distance = np.abs(piece, out=scratch(len(piece), piece.dtype)).view(unsigned)
            distance -= 1  # Zero wraps round to the largest value.
            return low, high, int(used_bits), int(np.minimum.reduce(distance)) + 1

        lows, highs, used_bits, nearest = zip(*parallel(summarise, spans(len(values))), strict=True)
        ends = sorted(as_keys(np.array([min(lows), max(highs)])).tolist())
        zeros = min((bits & -bits).bit_length() - 1 if bits else 64 for bits in used_bits)
        zeros = min(zeros, 8 * values.itemsize - 2)
        low, high = (end >> zeros for end in ends)
        gap = (min(nearest) >> zeros) - 1 if low <= 0 <= high and low < high else 0
        low, high = (end - max(-gap, min(gap, end)) for end in (low, high))
        return Field(low, (high - low).bit_length(), zeros, gap)

    def encode(self, values: Array, out: Array) -> Array:
        """Write the codes of `values` into the unsigned array `out`."""
        signed = key_dtype(values.dtype)
        is_wide = values.itemsize == out.itemsize
        work = out.view(signed) if is_wide else scratch(len(values), signed, slot=1)
        keys = as_keys(values, work)
        if self.zeros:
            keys = np.right_shift(keys, self.zeros, out=work)
        if self.gap:
            near = keys.clip(-self.gap, self.gap, out=scratch(len(keys), signed))
            keys = np.subtract(keys, near, out=work)
        if not is_wide:
            np.copyto(out, keys, casting="unsafe")
        low = self.low % (1 << 8 * out.itemsize)
        return np.subtract(keys.view(out.dtype) if is_wide else out, low, out=out)

    def decode(self, codes: Array, dtype: np.dtype[np.generic]) -> Array:
        """Return the keys that `codes` stand for. It may overwrite `codes`."""
        keys = codes.view(dtype) if codes.itemsize == dtype.itemsize else codes.astype(dtype)
        keys += self.low
        if self.gap:
            keys += np.sign(keys) * self.gap
        if self.zeros:
            keys <<= self.zeros
        return keys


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
        """Return the keys of words that were not cut, in the key dtype of the values `like`."""
        codes = words >> self.row_bits + 1
        codes &= (1 << self.keys.bits) - 1
        return self.keys.decode(codes, key_dtype(like.dtype))

    def segment_offsets(self, words: Array) -> tuple[Array, Array]:
        """Return the segments of sorted words, and where each starts."""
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
