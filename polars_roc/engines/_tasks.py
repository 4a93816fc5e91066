"""The few things that a query asks of Dask."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar
from weakref import WeakSet

import dask.dataframe as dd
import distributed
from dask.delayed import delayed

from polars_roc._util.threads import checkpoint, spans
from polars_roc.engines._worker import guarded, parcel_frame, worker_memory_per_thread

T = TypeVar("T")
Future: TypeAlias = Any

_FAN_IN = 16  # Results that one task merges.
_PATIENCE = 0.2  # Seconds between two checks of whether to stop.


class Call(NamedTuple):
    """A task that has not been submitted."""

    function: Callable[..., Any]
    futures: Sequence[Future]


class Tasks:
    """The tasks of one query. Closing lets go of them, so that Dask drops them and their data."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._futures: WeakSet[Future] = WeakSet()

    def submit(
        self, function: Callable[..., Any], *futures: Future, urgent: bool = False, **values: Any
    ) -> Future:
        """Submit a task. `values` travel inside the function, where Dask leaves them whole.

        An `urgent` task runs as soon as it can, before its input is spilled to disk.
        """
        task = partial(guarded, partial(function, **values))
        future = self._client.submit(task, *futures, pure=False, priority=int(urgent))
        self._futures.add(future)
        return future

    def share(self, value: Any) -> Future:
        """Send a value once, for many tasks. Unlike `scatter`, this survives a worker's death."""
        return self.submit(_same, value=value)

    def memory_per_thread(self) -> float:
        """Return the least memory per thread among the workers.

        An adaptive cluster may have none yet, and starts one for the first task.
        """
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        shares = [w["memory_limit"] / w["nthreads"] for w in workers if w["memory_limit"]]
        return min(shares) if shares else self.result(self.submit(worker_memory_per_thread))

    def reduce(self, merge: Callable[[list[Any]], Any], futures: Sequence[Future]) -> Future:
        """Merge in a tree, so that only the total need reach the client."""
        merged = [self.submit(merge, futures[group]) for group in spans(len(futures), _FAN_IN)]
        return merged[0] if len(merged) == 1 else self.reduce(merge, merged)

    def shuffle(
        self, senders: Sequence[Call], receivers: Sequence[Callable[[Any], Any]]
    ) -> list[Future]:
        """Give each receiver the parcels that the senders address to it.

        Dask's peer-to-peer shuffle needs a task per sender and one per receiver, not one per pair.
        """
        functions, futures = zip(*senders, strict=True)
        arguments = zip(*futures, strict=True)
        frame = dd.from_map(
            guarded, functions, *arguments, meta=parcel_frame({}), enforce_metadata=False
        )
        divisions = [*range(len(receivers)), len(receivers) - 1]
        arrived = frame.set_index(
            "receiver", divisions=divisions, shuffle_method="p2p"
        ).to_delayed()
        calls = zip(receivers, arrived, strict=True)
        received = self._client.compute([delayed(function)(parcels) for function, parcels in calls])
        self._futures.update(received)
        return received

    def result(self, future: Future) -> Any:
        while not future.done():
            checkpoint()
            with suppress(TimeoutError):
                distributed.wait(future, _PATIENCE)
        return future.result()

    def results(self, futures: Iterable[Future]) -> Iterator[Any]:
        """Yield the results one by one, and release each once it has been fetched."""
        waiting = deque(futures)
        while waiting:
            yield self.result(waiting.popleft())

    def close(self) -> None:
        # Not `Client.cancel`, which can race with releases and cost the client its connection.
        for future in list(self._futures):
            future.release()


def _same(value: T) -> T:
    return value
