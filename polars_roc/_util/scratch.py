"""Buffers that each thread reuses. Fresh memory costs a page fault for every 512 words."""

import threading
from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from polars_roc._util.arrays import Array

_BYTES = 1 << 21


class _Buffers(threading.local):
    def __init__(self) -> None:
        self.by_slot: dict[int, Array] = {}


_buffers = _Buffers()


def counting(length: int, dtype: DTypeLike = np.int64) -> Array:
    """Return `np.arange(length)`, which may be shared and so must not be written to."""
    if length * 8 > _BYTES:
        return np.arange(length, dtype=dtype)
    return _shared_arange(np.dtype(dtype))[:length]


@cache
def _shared_arange(dtype: np.dtype[np.generic]) -> Array:
    numbers = np.arange(_BYTES // 8, dtype=dtype)
    numbers.flags.writeable = False
    return numbers


def scratch(length: int, dtype: DTypeLike, slot: int = 0) -> Array:
    """Return an array that is the caller's until this thread next asks for the same `slot`."""
    if length * 8 > _BYTES:
        return np.empty(length, dtype)
    if slot not in _buffers.by_slot:
        # glibc hands a block's other temporaries back to the system each time, until the process
        # has freed something larger. Any call on a million rows does; this is for smaller ones.
        np.empty(4 * _BYTES, np.uint8)
        _buffers.by_slot[slot] = np.empty(_BYTES, np.uint8)
    return np.ndarray((length,), dtype, _buffers.by_slot[slot])
