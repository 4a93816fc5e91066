"""Queries that share an engine take turns with its memory.

A plain lock could deadlock: one query may read the result of another, and a join may not take one
side's rows before it has the other's. So when all running queries are waiting for Polars, the next
may start beside them, with half as much memory. Together they never have twice the limit.
"""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, cached_property
from weakref import WeakKeyDictionary

import polars as pl

from polars_roc._util.threads import checkpoint, seconds_waited
from polars_roc.engines.base import Engine, Frame

_PATIENCE = 0.5  # Seconds. A reader that is at work gives rows more often.
_POLL = 0.05


@dataclass(eq=False)
class _Turn:
    engine: Engine
    parts: Sequence[Frame]
    halvings: int
    thread: int

    @cached_property
    def reads_a_result(self) -> bool:
        """Whether it reads another query's result, which may then start without delay."""
        lazy = (part for part in self.parts if isinstance(part, pl.LazyFrame))
        return any("roc." in part.explain(optimized=False) for part in lazy)


@dataclass
class _Queue:
    running: set[_Turn] = field(default_factory=set)
    changed: threading.Condition = field(default_factory=threading.Condition)

    def is_stalled(self) -> bool:
        """Return whether all running queries are waiting, or none runs."""
        return all(
            turn.reads_a_result or seconds_waited(turn.thread) > _PATIENCE for turn in self.running
        )


_current: ContextVar[_Turn | None] = ContextVar("turn", default=None)


@cache
def _queues(process: int) -> WeakKeyDictionary[Engine, _Queue]:
    """Return each engine's queue. Kept apart so that engines pickle, and anew after a fork."""
    return WeakKeyDictionary()


@contextmanager
def turn(engine: Engine, parts: Sequence[Frame], limit: int) -> Iterator[int]:
    """Wait until the query may read the parts, and give the bytes that it may use."""
    if (outer := _current.get()) and outer.engine is engine:
        outer.thread = threading.get_ident()
        yield limit >> outer.halvings
        return
    queue = _queues(os.getpid()).setdefault(engine, _Queue())
    with queue.changed:
        while not queue.is_stalled():
            queue.changed.wait(_POLL)
            checkpoint()
        taken = {other.halvings for other in queue.running}
        halvings = min(set(range(len(taken) + 1)) - taken)
        queue.running.add(new := _Turn(engine, parts, halvings, threading.get_ident()))
    _current.set(new)
    try:
        yield limit >> halvings
    finally:
        _current.set(outer)
        with queue.changed:
            queue.running.remove(new)
            queue.changed.notify()
