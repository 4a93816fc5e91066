"""Scores as sort keys and back.

A key is a signed integer that ascends as the score descends, or with `is_lower` as it ascends.
Equal scores have equal keys.
Scores wider than 64 bits become 16 big-endian bytes, which NumPy orders the same way.
"""

from decimal import Decimal

import numpy as np
import polars as pl

from polars_roc._util.arrays import Array
from polars_roc._util.scratch import scratch
from polars_roc._util.series import map_pieces, numpy_dtype, to_array

WIDE = np.dtype("S16")
_SIGN = np.uint64(1 << 63)
_DIGITS_IN_INT64 = 18


def sortable(scores: pl.Series, is_lower: bool = False) -> Array:
    """Return keys, or for floats the scores themselves, which the sort converts piecewise."""
    if scores.dtype not in (pl.Float64, pl.Float32):
        return to_keys(scores, is_lower)
    return np.negative(to_array(scores)) if is_lower else to_array(scores)


def as_keys(values: Array, out: Array | None = None) -> Array:
    """Return the keys of `sortable` values. Floats are converted, into `out` if that is given."""
    if values.dtype.kind != "f":
        return values
    keys = np.empty(len(values), key_dtype(values.dtype)) if out is None else out
    _write_keys(values, keys)
    return keys


def key_dtype(dtype: np.dtype[np.generic]) -> np.dtype[np.generic]:
    return np.dtype(f"i{dtype.itemsize}") if dtype.kind == "f" else dtype


def to_keys(scores: pl.Series, is_lower: bool = False) -> Array:
    """Return the keys of scores that hold no null or NaN."""
    dtype = scores.dtype
    if is_lower:
        return _mirrored(to_keys(scores), dtype)
    if isinstance(dtype, pl.Decimal | pl.Enum):
        scores = scores.to_physical().cast(_physical(dtype))
    if scores.dtype in (pl.Int128, pl.UInt128):
        return _wide_keys(scores)

    keys = np.empty(len(scores), f"i{numpy_dtype(scores).itemsize}")
    map_pieces(lambda piece, rows: _write_keys(piece.to_numpy(), keys[rows]), scores)
    return keys


def from_keys(keys: Array, dtype: pl.DataType, is_lower: bool = False) -> pl.Series:
    """Return the scores that `keys` came from."""
    physical, keys = _physical(dtype), _mirrored(keys, dtype) if is_lower else keys
    if keys.dtype == WIDE:
        scores = _wide_scores(keys, physical)
    elif dtype.is_float():
        bits = -keys
        if bits.min(initial=0) < 0:
            bits = np.abs(keys) | (bits & np.iinfo(keys.dtype).min)
        scores = pl.Series(bits.view(f"f{keys.itemsize}"))
    elif physical.is_unsigned_integer():
        scores = pl.Series((keys ^ np.iinfo(keys.dtype).max).view(f"u{keys.itemsize}"))
    else:
        scores = pl.Series(~keys)

    if isinstance(dtype, pl.Decimal):
        scores = scores.cast(pl.Decimal(38, 0)) * Decimal(1).scaleb(-dtype.scale)
    elif isinstance(dtype, pl.Enum):
        scores = dtype.categories.gather(scores)
    return scores.cast(dtype)


def _mirrored(keys: Array, dtype: pl.DataType) -> Array:
    """Return keys in the opposite order. For floats they are those of the negated scores."""
    if keys.dtype == WIDE:
        return (~np.ascontiguousarray(keys).view(np.uint64)).view(WIDE)
    return -keys if dtype.is_float() else ~keys


def _physical(dtype: pl.DataType) -> pl.DataType:
    if isinstance(dtype, pl.Decimal):
        return pl.Int64() if dtype.precision <= _DIGITS_IN_INT64 else pl.Int128()
    return pl.Int32() if isinstance(dtype, pl.Enum) else dtype


def _write_keys(values: Array, keys: Array) -> None:
    bits, largest = values.view(keys.dtype), (1 << 8 * keys.itemsize - 1) - 1
    if values.dtype.kind == "u":
        np.bitwise_xor(bits, largest, out=keys)
    elif values.dtype.kind != "f":
        np.invert(bits, out=keys)
    elif np.minimum.reduce(bits, initial=0) >= 0:
        np.negative(bits, out=keys)
    else:
        # Sign and magnitude become two's complement, in which -0.0 and 0.0 coincide.
        sign = np.right_shift(bits, 8 * keys.itemsize - 1, out=scratch(len(bits), bits.dtype))
        np.bitwise_and(bits, largest, out=keys)
        keys ^= sign
        np.subtract(sign, keys, out=keys)


def _wide_keys(scores: pl.Series) -> Array:
    words = np.empty((len(scores), 2), ">u8")
    high = scores // pl.Series([1 << 64], dtype=scores.dtype)
    words[:, 0] = ~high.cast(pl.UInt64, wrap_numerical=True).to_numpy()
    words[:, 1] = ~scores.cast(pl.UInt64, wrap_numerical=True).to_numpy()
    if scores.dtype == pl.Int128:
        words[:, 0] ^= _SIGN
    return words.view(WIDE).ravel()


def _wide_scores(keys: Array, dtype: pl.DataType) -> pl.Series:
    high, low = (~word for word in split_wide(keys))
    if dtype == pl.Int128:
        high = (high ^ _SIGN).view(np.int64)
    word = pl.Series([1 << 64], dtype=dtype)
    return pl.Series(high).cast(dtype) * word + pl.Series(low).cast(dtype)


def split_wide(keys: Array) -> tuple[Array, Array]:
    """Return the high and low unsigned words of wide keys."""
    words = np.ascontiguousarray(keys).view(">u8").reshape(-1, 2)
    return words[:, 0].astype(np.uint64), words[:, 1].astype(np.uint64)
