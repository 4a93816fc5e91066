"""Fit a record into one machine word, which NumPy sorts with vector instructions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polars_roc._reduce.ranking.keys import as_keys, key_dtype
from polars_roc._reduce.ranking.records import Records
from polars_roc._util.arrays import Array, bounds, starts_group
from polars_roc._util.scratch import counting, scratch
from polars_roc._util.threads import parallel, shared_spans

_PROBE = 16  # So many keys show whether it pays to look for low bits that are always 0.
# With the next bit set, a word is an ordinary positive float. Without AVX-512, NumPy sorts those
# a sixth faster than integers.
WORD_BITS = 61
_BUCKET_ROWS = 1 << 10  # Smaller buckets cost more in calls than row numbers do in repairs.
_MOST_BUCKET_BITS = 15  # NumPy has a radix sort for integers of up to 16 bits.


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
        low, high = bounds(codes)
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

        lows, highs, used_bits, nearest = zip(
            *parallel(summarise, shared_spans(len(values))), strict=True
        )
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
    buckets
        Where a word has room only for the segment's low bits, the values that its high bits take.
        The words of each value, a bucket, are kept together and sorted by themselves.
    """

    segments: Field
    keys: Field
    row_bits: int = 0
    cut: int = 0
    buckets: range = range(1)

    @staticmethod
    def of(records: Records, *, with_rows: bool = False) -> Packing:
        packing = Packing(Field.of_codes(records.segment), Field.of_keys(records.key))
        needs_rows, excess = with_rows or not records.is_bare, packing.bits - WORD_BITS
        if not needs_rows and packing.bits <= 64:
            return packing
        most_excess = min(packing.segments.bits, _MOST_BUCKET_BITS)
        if not needs_rows and excess <= most_excess and len(records) >> excess >= _BUCKET_ROWS:
            return packing._in_buckets(packing.segments.bits - excess)
        packing.row_bits = max(1, (len(records) - 1).bit_length())
        packing.cut = max(0, packing.bits - WORD_BITS)
        return packing

    def _in_buckets(self, low_bits: int) -> Packing:
        first, last = self.segments.low, self.segments.low + (1 << self.segments.bits) - 1
        buckets = range(first >> low_bits, (last >> low_bits) + 1)
        return Packing(Field(0, low_bits), self.keys, buckets=buckets)

    def bucket_of(self, segment: Array) -> Array:
        """Return the position in `buckets` of each of these segments."""
        buckets = (segment >> self.segments.bits) - self.buckets.start
        return buckets.astype(np.min_scalar_type(len(self.buckets) - 1), copy=False)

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
        return 1 << WORD_BITS if 32 < self.bits <= WORD_BITS else 0

    def sort_each(self, parts: Sequence[Array]) -> None:
        for words in parts:
            (words.view(np.float64) if self._float_bit else words).sort()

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
            segment = records.segment[rows]
            if len(self.buckets) > 1:
                segment = segment & (1 << self.segments.bits) - 1
            np.copyto(other, segment, casting="unsafe")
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

    def segment_offsets(self, words: Array, bucket_ends: Array) -> tuple[Array, Array]:
        """Return the segments of sorted words, and where each starts.

        `bucket_ends` has the place where each bucket ends, counted from the first of these words.
        """
        shift, n_words = self._below_segment, len(words)
        first, last = int(words[0]) >> shift, int(words[-1]) >> shift
        inner_ends = bucket_ends[slice(*bucket_ends.searchsorted((1, n_words)))]
        if len(inner_ends) or last - first > n_words // 32:
            starts = starts_group(np.right_shift(words, shift, out=scratch(n_words, words.dtype)))
            starts[inner_ends] = True
            offsets = starts.nonzero()[0]
        elif first == last:
            offsets = np.array([0, n_words])
        else:
            places = words.searchsorted(np.arange(first, last + 1, dtype=words.dtype) << shift)
            offsets = np.append(places[starts_group(places)[1:]], n_words)
        segments = (words[offsets[:-1]] >> shift).astype(np.int64)
        segments += self.segments.low - (self._float_bit >> shift)
        if len(self.buckets) > 1:
            buckets = bucket_ends.searchsorted(offsets[:-1], "right") + self.buckets.start
            segments += buckets << self.segments.bits
        return segments, offsets
