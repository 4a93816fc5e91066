"""Frames from a thread of their own, which stops when nobody waits for them any more."""

import atexit
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, Full, Queue
from typing import TypeAlias

import polars as pl

from polars_roc._util.threads import Role, checkpoint, stop_check, submit, waiting_for_polars

# Takes a frame, and says whether to stop. This is the callback of Polars' `sink_batches`.
Send: TypeAlias = Callable[[pl.DataFrame], bool]

_HEARTBEAT = 0.1  # Seconds between two checks of whether to stop.
_PATIENCE_AT_EXIT = 5.0  # Seconds that Python's exit waits for a producer.


class _Dropped(Exception):
    """Nobody waits for the result any more."""


class Background(Iterator[pl.DataFrame]):
    """The frames that `produce` sends, and a frame of `while_waiting` in each long pause.

    They end only if `produce` returns; if it fails, so does this. Once this is closed or let go
    of, the producer's next `checkpoint` raises. Letting go runs no code: on Ctrl-C that happens
    in the main thread, where the pending `KeyboardInterrupt` would break any clean-up.
    """

    def __init__(
        self,
        role: Role,
        produce: Callable[[Send], object],
        while_waiting: Callable[[], pl.DataFrame],
    ) -> None:
        self._producer, self._while_waiting = _Producer(weakref.ref(self)), while_waiting
        self._role = role
        atexit.register(self._producer.stop_and_wait)
        self._outcome = submit(role, partial(self._producer.run, produce))

    def __next__(self) -> pl.DataFrame:
        checkpoint()
        if self._producer.is_stopped:
            if self._role == "query":
                self._producer.park()
            raise _Dropped
        try:
            frame = self._producer.handover.get(timeout=_HEARTBEAT)
        except Empty:
            return self._while_waiting()
        if frame is None:
            self._outcome.result()
            raise StopIteration
        return frame

    def close(self) -> None:
        self._producer.is_stopped = True


class _Producer:
    """The producing thread's side of a `Background`, to which it holds only a weak reference."""

    def __init__(self, consumer: "weakref.ref[Background]") -> None:
        self.handover: Queue[pl.DataFrame | None] = Queue(maxsize=1)
        self.is_stopped = False
        self._consumer, self._ended, self._parked = consumer, threading.Event(), threading.Event()

    def run(self, produce: Callable[[Send], object]) -> None:
        stop_check.set(self._stop_if_unwanted)
        try:
            with panics_as_errors():
                produce(self._send)
        finally:
            self._send(None)
            self._ended.set()
            atexit.unregister(self.stop_and_wait)

    def stop_and_wait(self) -> None:
        """Stop the producer before Python exits.

        A thread that passes between Polars and a finalised Python aborts the process.
        """
        self.is_stopped = True
        self._ended.wait(_PATIENCE_AT_EXIT)
        self._parked.wait(3 * _HEARTBEAT)

    def park(self) -> None:
        """Hold Polars' thread for good, now that Python is exiting."""
        self._parked.set()
        threading.Event().wait()

    def _send(self, frame: pl.DataFrame | None) -> bool:
        with waiting_for_polars():
            while not self._is_unwanted():
                with suppress(Full):
                    self.handover.put(frame, timeout=_HEARTBEAT)
                    return False
        return True

    def _stop_if_unwanted(self) -> None:
        if self._is_unwanted():
            raise _Dropped

    def _is_unwanted(self) -> bool:
        _let_polars_drop_sources()
        return self.is_stopped or self._consumer() is None


@contextmanager
def panics_as_errors() -> Iterator[None]:
    """Raise Polars' panics as `ComputeError`.

    A panic is no `Exception`: it escapes callers, and Dask and Polars' own iterator lose it.
    """
    try:
        yield
    except pl.exceptions.PanicException as panic:
        raise pl.exceptions.ComputeError(
            "Polars panicked, as it can on a file that is damaged or has changed since it was "
            f"scanned: {panic}"
        ) from None


def _let_polars_drop_sources() -> None:
    """Call into Polars, which frees a dropped query's Python objects only on its next call."""
    pl.thread_pool_size()
