"""Map integers or scores onto as few bits as keep their order."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_roc._ranking.keys import as_keys, key_dtype
from polars_roc._util.arrays import Array, bounds, is_constant
from polars_roc._util.scratch import scratch
from polars_roc._util.threads import parallel, spans

_PROBE = 16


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
        """The narrowest field of keys, or of the scores that stand in for them."""
        unsigned = f"u{values.itemsize}"
        may_have_zeros = not np.bitwise_or.reduce(values[:_PROBE].view(unsigned)) & 0xFF

        def survey(rows: slice) -> tuple[np.generic, np.generic, int, int]:
            piece = values[rows]
            low, high = np.minimum.reduce(piece), np.maximum.reduce(piece)
            used = np.bitwise_or.reduce(piece.view(unsigned)) if may_have_zeros else 1
            if low > 0 or high < 0:
                return low, high, int(used), int(np.abs(low if low > 0 else high).view(unsigned))
            distance = np.abs(piece, out=scratch(len(piece), piece.dtype)).view(unsigned)
            distance -= 1  # Zero wraps round to the largest value.
            return low, high, int(used), int(np.minimum.reduce(distance)) + 1

        lows, highs, used, nearest = zip(*parallel(survey, spans(len(values))), strict=True)
        ends = sorted(as_keys(np.array([min(lows), max(highs)])).tolist())
        zeros = min((bits & -bits).bit_length() - 1 if bits else 64 for bits in used)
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
        """The keys that `codes` stand for. This uses `codes` up."""
        keys = codes.view(dtype) if codes.itemsize == dtype.itemsize else codes.astype(dtype)
        keys += self.low
        if self.gap:
            keys += np.sign(keys) * self.gap
        if self.zeros:
            keys <<= self.zeros
        return keys
