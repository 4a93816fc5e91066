"""Fit segment, key and class into one machine word, which NumPy sorts with vector instructions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_roc._arrays import Array, bounds, is_constant
from polars_roc._threads import PIECE, free_threads, parallel, spans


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
