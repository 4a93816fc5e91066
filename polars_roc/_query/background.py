"""Keep a lazy result stoppable.

Polars can only drop a Python source between two of its frames, and a long sort yields none.
So the work runs in a thread of its own, while Polars is handed empty frames in the meantime.
"""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from queue import Empty, Full, Queue
from typing import TypeAlias

import polars as pl

Producer: TypeAlias = Callable[[Callable[[], None]], Generator[pl.DataFrame]]

_HEARTBEAT = 0.1
# Idle threads are reused. The limit is out of reach: one query may wait for another.
_queries = ThreadPoolExecutor(1 << 20, thread_name_prefix="polars_roc-query")


class _Dropped(Exception):
    """Nobody waits for the result any more."""


def stoppable(produce: Producer, schema: pl.Schema) -> Generator[pl.DataFrame]:
    """The frames of `produce(checkpoint)`, where `checkpoint` raises once they are unwanted."""
    handover: Queue[pl.DataFrame | BaseException | None] = Queue(maxsize=1)
    dropped = threading.Event()

    def checkpoint() -> None:
        # Polars lets go of a dropped source only during the next call into it. This is one.
        pl.thread_pool_size()
        if dropped.is_set():
            raise _Dropped

    def hand_over(item: pl.DataFrame | BaseException | None) -> None:
        while True:
            with suppress(Full):
                return handover.put(item, timeout=_HEARTBEAT)
            checkpoint()
            try:
                _queries.submit(int)
            except RuntimeError:  # Python is exiting, and waits for this thread.
                raise _Dropped from None

    def work() -> None:
        with suppress(_Dropped):
            try:
                with closing(produce(checkpoint)) as frames:
                    for frame in frames:
                        hand_over(frame)
            except BaseException as error:
                hand_over(error)
            else:
                hand_over(None)

    _queries.submit(work)
    try:
        while True:
            try:
                item = handover.get(timeout=_HEARTBEAT)
            except Empty:
                item = pl.DataFrame(schema=schema)
            if item is None:
                return
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        dropped.set()
