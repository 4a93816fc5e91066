"""Fit segment, key and class into one machine word, which NumPy sorts with vector instructions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_roc._ranking.keys import WIDE
from polars_roc._ranking.records import Records
from polars_roc._util.arrays import Array, bounds, constant, is_constant
from polars_roc._util.threads import PIECE, free_threads, parallel, spans


@dataclass(slots=True)
class Field:
    """An order-preserving map of integers onto `0 .. 2**bits`.

    Floats near zero fill most of the key space, yet real scores seldom come that close.
    Closing this `gap` on both sides of zero frees the bits that class and segment need.
    """

    low: int
    bits: int
    gap: int = 0

    @staticmethod
    def of(values: Array) -> Field:
        if is_constant(values):
            return Field(int(values[0]), 0)
        low, high = bounds(values)
        return Field(low, (high - low).bit_length())

    @staticmethod
    def narrowest(keys: Array, enough: int) -> Field:
        """The field of `keys`, with the gap closed if it needs more than `enough` bits."""
        field = Field.of(keys)
        if field.bits <= enough or not field.low <= 0 < field.low + (1 << field.bits):
            return field

        def measure(rows: slice) -> tuple[int, int]:
            distance = np.abs(keys[rows]).view(f"u{keys.itemsize}")
            distance -= 1  # Zero wraps round to the largest value.
            return int(distance.min()), int(keys[rows].max())

        gaps, highs = zip(*parallel(measure, spans(len(keys))), strict=True)
        gap = min(gaps)
        low, high = (bound - max(-gap, min(gap, bound)) for bound in (field.low, max(highs)))
        return Field(low, (high - low).bit_length(), gap)

    def encode(self, values: Array, out: Array) -> Array:
        """Write the codes of `values` into the unsigned array `out`."""
        if self.gap:
            near = np.minimum(values, self.gap)
            values = np.subtract(values, np.maximum(near, -self.gap, out=near), out=near)
        if values.itemsize == out.itemsize:
            values = values.view(out.dtype)
        else:
            np.copyto(out, values, casting="unsafe")
            values = out
        return np.subtract(values, self.low % (1 << 8 * out.itemsize), out=out)

    def decode(self, codes: Array, out: Array) -> None:
        """Write the values that `codes` stand for into `out`, which may share their memory."""
        codes = codes.view(out.dtype) if codes.itemsize == out.itemsize else codes.astype(out.dtype)
        np.add(codes, self.low, out=out)
        if self.gap:
            out += np.sign(out) * self.gap


@dataclass(slots=True)
class Packing:
    """Bare records as words: the segment, then the key, then the class in the lowest bit."""

    segments: Field
    keys: Field

    @staticmethod
    def of(records: Records) -> Packing | None:
        """None where the records hold more than a word can."""
        if not records.is_bare or records.key.dtype == WIDE:
            return None
        segments = Field.of(records.segment)
        word = 32 if records.key.itemsize <= 4 and segments.bits < 8 else 64
        packing = Packing(segments, Field.narrowest(records.key, enough=word - 1 - segments.bits))
        return packing if packing.bits <= 64 else None

    @property
    def bits(self) -> int:
        return self.segments.bits + self.keys.bits + 1

    def pack(self, records: Records) -> Array:
        words: Array = np.empty(len(records), np.uint32 if self.bits <= 32 else np.uint64)

        def fill(rows: slice) -> None:
            word = self.keys.encode(records.key[rows], words[rows])
            word <<= 1
            word |= records.positive[rows].view(np.uint8)
            if self.segments.bits:
                segment = self.segments.encode(records.segment[rows], np.empty_like(word))
                word |= np.left_shift(segment, self.keys.bits + 1, out=segment)

        parallel(fill, spans(len(words)))
        return words

    def unpack(self, words: Array, like: Records) -> Records:
        """The records that `words` stand for, in the dtypes of `like`. This uses `words` up."""
        length, key_dtype = len(words), like.key.dtype
        positive = np.empty(length, np.bool_)
        key = (
            words.view(key_dtype)
            if words.itemsize == key_dtype.itemsize
            else np.empty(length, key_dtype)
        )
        segment = (
            np.empty(length, like.segment.dtype)
            if self.segments.bits
            else constant(self.segments.low, length)
        )

        def fill(rows: slice) -> None:
            word = words[rows]
            np.bitwise_and(word.astype(np.uint8), 1, out=positive[rows].view(np.uint8))
            word >>= 1
            if self.segments.bits:
                self.segments.decode(word >> self.keys.bits, segment[rows])
                word &= (1 << self.keys.bits) - 1
            self.keys.decode(word, key[rows])

        parallel(fill, spans(length))
        return Records(segment, key, positive)


def sort_words(words: Array) -> None:
    """Sort in place, giving each thread one range of values."""
    parts = [words]
    while len(parts) < free_threads() and len(parts[0]) > PIECE:
        parts = [half for halves in parallel(_halve, parts) for half in halves]
    parallel(np.ndarray.sort, parts)


def _halve(words: Array) -> tuple[Array, Array]:
    middle = len(words) // 2
    words.partition(middle)
    return words[:middle], words[middle:]
