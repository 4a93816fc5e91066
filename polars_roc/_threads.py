"""Threads for NumPy work, which releases the GIL."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from typing import TypeVar

import numpy as np
import polars as pl

T = TypeVar("T")
R = TypeVar("R")

# Rows handled at a time. Temporaries of this length stay in the CPU's cache.
PIECE = 1 << 17
THREADS = pl.thread_pool_size()

# Threads are few and long-lived, because the allocator keeps freed memory for each one apart.
disk = ThreadPoolExecutor(1, thread_name_prefix="polars_roc-disk")
_pool = ThreadPoolExecutor(max(1, THREADS - 1), thread_name_prefix="polars_roc")
_state = threading.local()

# glibc returns each piece-sized temporary to the system until it has seen a larger block freed.
# The page faults double the time on 100,000 rows. This block is never touched, so it is free.
np.empty(30 << 20, np.uint8)


def spans(length: int, size: int | None = None) -> list[slice]:
    """Cut `range(length)` into cache-sized slices."""
    size = size or PIECE
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def even_spans(length: int, size: int) -> list[slice]:
    """The fewest slices of at most `size`, of about equal length."""
    return spans(length, ceil(length / ceil(length / size))) if length else []


def free_threads() -> int:
    """How many threads a `parallel` call from here would use."""
    return 1 if getattr(_state, "busy", False) else THREADS


def parallel(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Map in threads. The caller works too, so a full pool cannot deadlock it."""
    if len(items) < 2 or free_threads() == 1:
        return [function(item) for item in items]

    waiting = deque(enumerate(items))
    results: dict[int, R] = {}

    def work() -> None:
        _state.busy = True
        try:
            while True:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                results[index] = function(item)
        finally:
            waiting.clear()  # After an error or Ctrl-C the other threads stop as well.
            _state.busy = False

    helpers = [_pool.submit(work) for _ in range(min(THREADS, len(items)) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results.pop(index) for index in range(len(items))]


def parallel_stream(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Like `parallel`, holding only a few results at a time."""
    for wave in spans(len(items), 4 * THREADS):
        yield from parallel(function, items[wave])


def prefetched(load: Callable[[T], R], items: Sequence[T]) -> Iterator[tuple[T, R]]:
    """Each item with what `load` gives for it, loading the next while the caller works."""
    loading = deque(disk.submit(load, item) for item in items[:1])
    for position, item in enumerate(items, start=1):
        loading.extend(disk.submit(load, ahead) for ahead in items[position : position + 1])
        yield item, loading.popleft().result()
