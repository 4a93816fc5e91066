"""Threads for NumPy work, which releases the GIL. None starts before there is work for it."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from math import ceil, inf
from queue import SimpleQueue
from time import monotonic
from typing import Literal, TypeAlias, TypeVar

import polars as pl

T = TypeVar("T")
R = TypeVar("R")
Role: TypeAlias = Literal["helper", "disk", "query", "worker", "reader"]

# Rows handled at a time. Temporaries of this length stay in the CPU's cache.
PIECE = 1 << 17

# Raises once nobody waits for the current work any more. Tasks inherit it from their submitter.
stop_check: ContextVar[Callable[[], None]] = ContextVar("stop_check", default=lambda: None)
_is_busy = ContextVar("is_busy", default=False)
_waiting_since: dict[int, float] = {}


def checkpoint() -> None:
    """Raise if nobody waits for the current work any more. Long work calls this often."""
    stop_check.get()()


@contextmanager
def waiting_for_polars() -> Iterator[None]:
    """Mark a wait for a source or a consumer, which may in turn be waiting for another query."""
    _waiting_since[thread := threading.get_ident()] = monotonic()
    try:
        yield
    finally:
        _waiting_since.pop(thread, None)


def seconds_waited(thread: int) -> float:
    """Return how long a thread has been `waiting_for_polars` without a break."""
    return monotonic() - _waiting_since.get(thread, inf)


@cache
def thread_count() -> int:
    """Return the size of Polars' pool. Asking starts it, after which a fork is unsafe."""
    return pl.thread_pool_size()


def free_threads() -> int:
    """Return how many threads a `parallel` call from here would use."""
    return 1 if _is_busy.get() else thread_count()


def submit(role: Role, task: Callable[[], R]) -> Future[R]:
    """Run `task` in a thread of that role."""
    return _pool(role, os.getpid()).submit(partial(copy_context().run, task))


class _Pool:
    """Like `ThreadPoolExecutor`, which refuses all work once the main thread has ended."""

    def __init__(self, role: Role, limit: float) -> None:
        self._name, self._threads_left = f"polars_roc-{role}", limit
        self._tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._lock = threading.Lock()

    def submit(self, task: Callable[[], R]) -> Future[R]:
        future: Future[R] = Future()
        with self._lock:
            if not self._idle.acquire(blocking=False) and self._threads_left > 0:
                self._threads_left -= 1
                threading.Thread(target=self._serve, name=self._name, daemon=True).start()
        self._tasks.put(partial(_fulfil, future, task))
        return future

    def _serve(self) -> None:
        while True:
            self._tasks.get()()
            self._idle.release()


def _fulfil(future: Future[R], task: Callable[[], R]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)


@cache
def _pool(role: Role, process: int) -> _Pool:
    """Return the pool of a role. Each process has its own, since a fork has no threads.

    Threads are few and keep their role, because the allocator holds freed memory for each one
    apart. Queries, workers and readers have no limit: one may wait for another.
    """
    return _Pool(role, {"helper": max(1, thread_count() - 1), "disk": 1}.get(role, inf))


def spans(length: int, size: int | None = None) -> list[slice]:
    """Cut `range(length)` into cache-sized slices."""
    size = size or PIECE
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def even_spans(length: int, size: int) -> list[slice]:
    """Return the fewest slices of at most `size`, of about equal length."""
    return spans(length, ceil(length / ceil(length / size))) if length else []


def shared_spans(length: int, total: int | None = None) -> list[slice]:
    """Return about cache-sized slices, so that of `total` rows each thread gets as many."""
    total = total or length
    if total <= PIECE // 2:
        return spans(length)
    n_spans = free_threads() * ceil(total / (PIECE * free_threads()))
    return even_spans(length, max(ceil(total / n_spans), PIECE // 4))


def parallel(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Map in threads. The caller works too, so a full pool cannot deadlock it."""

    def unless_stopped(item: T) -> R:
        checkpoint()
        return function(item)

    if len(items) < 2 or free_threads() == 1:
        return [unless_stopped(item) for item in items]

    waiting = deque(enumerate(items))
    results: dict[int, R] = {}

    def work() -> None:
        _is_busy.set(True)
        try:
            while True:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                results[index] = unless_stopped(item)
        finally:
            waiting.clear()  # After an error or Ctrl-C the other threads stop as well.

    helpers = [submit("helper", work) for _ in range(min(thread_count(), len(items)) - 1)]
    try:
        copy_context().run(work)
    finally:
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
    return [results.pop(index) for index in range(len(items))]


def parallel_stream(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield the results of `parallel`, holding only a few at a time."""
    for wave in spans(len(items), 4 * thread_count()):
        yield from parallel(function, items[wave])


def prefetched(load: Callable[[T], R], items: Sequence[T]) -> Iterator[tuple[T, R]]:
    """Yield each item with what `load` gives for it. The next loads while the caller works."""
    loading = deque(submit("disk", partial(load, item)) for item in items[:1])
    for position, item in enumerate(items, start=1):
        ahead = items[position : position + 1]
        loading.extend(submit("disk", partial(load, following)) for following in ahead)
        yield item, loading.popleft().result()
