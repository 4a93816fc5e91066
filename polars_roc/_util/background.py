"""Frames from a thread of their own, which stops when nobody waits for them any more."""

import atexit
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from queue import Empty, Full, Queue
from typing import TypeAlias

import polars as pl

from polars_roc._util.threads import Role, checkpoint, stop_check, submit

# Takes a frame, and says whether to stop. This is the callback of Polars' `sink_batches`.
Send: TypeAlias = Callable[[pl.DataFrame], bool]

_HEARTBEAT = 0.1
_PATIENCE_AT_EXIT = 10.0


class _Dropped(Exception):
    """Nobody waits for the result any more."""


def in_background(
    role: Role, produce: Callable[[Send], object], while_waiting: Callable[[], pl.DataFrame]
) -> Generator[pl.DataFrame]:
    """The frames that `produce` sends, and a frame of `while_waiting` in each long pause.

    They end only if `produce` returns; if it fails, so does this. Once this generator is closed,
    the producer's next `checkpoint` raises.
    """
    handover: Queue[pl.DataFrame | None] = Queue(maxsize=1)
    dropped = threading.Event()

    def stop_if_dropped() -> None:
        _let_polars_drop_sources()
        if dropped.is_set():
            raise _Dropped

    def send(frame: pl.DataFrame | None) -> bool:
        while not dropped.is_set():
            with suppress(Full):
                handover.put(frame, timeout=_HEARTBEAT)
                break
            _let_polars_drop_sources()
        return dropped.is_set()

    def work() -> None:
        stop_check.set(stop_if_dropped)
        try:
            with panics_as_errors():
                produce(send)
        finally:
            send(None)
            atexit.unregister(stop)

    def stop() -> None:
        # A thread that returns from Polars into a finalised Python aborts the process.
        dropped.set()
        wait([producer], _PATIENCE_AT_EXIT)

    atexit.register(stop)
    producer = submit(role, work)
    try:
        while not dropped.is_set():
            checkpoint()
            try:
                frame = handover.get(timeout=_HEARTBEAT)
            except Empty:
                frame = while_waiting()
            if frame is None:
                producer.result()
                return
            yield frame
            del frame
        raise _Dropped
    finally:
        dropped.set()


@contextmanager
def panics_as_errors() -> Iterator[None]:
    """A panic is no `Exception`: it escapes callers, and Dask and Polars' own iterator lose it."""
    try:
        yield
    except pl.exceptions.PanicException as panic:
        raise pl.exceptions.ComputeError(
            "Polars panicked, as it can on a file that is damaged or has changed since it was "
            f"scanned: {panic}"
        ) from None


def _let_polars_drop_sources() -> None:
    """Polars frees the Python objects of a dropped query only during the next call into it."""
    pl.thread_pool_size()
