"""The default engine: this process, with the disk for what does not fit in memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from math import inf
from os import PathLike
from pathlib import Path

import polars as pl

from polars_roc._inputs.columns import Column, project
from polars_roc._util.threads import prefetched, submit
from polars_roc._util.unstable import lazy_frame
from polars_roc.engines._batches import Budget, batches, projected
from polars_roc.engines._memory import parse_size, usable_memory
from polars_roc.engines._progress import Progress
from polars_roc.engines._spill_file import SpillFile
from polars_roc.engines._spilled import SpilledDataset
from polars_roc.engines._stored import StoredColumn
from polars_roc.engines._turns import turn
from polars_roc.engines.base import Engine, Frame
from polars_roc.engines.dataset import Dataset, MemoryDataset
from polars_roc.engines.plan import Plan

_SMALL_PART = 64  # A frame in memory that needs less of the limit than this waits for no turn.


class LocalEngine(Engine):
    """Rank in memory while the data fits, and in sorted runs on disk beyond that.

    Parameters
    ----------
    memory_limit
        Working memory in bytes, or as text such as ``"500MB"``. The default is a quarter of what
        the process may use, container limits included. Queries on one engine take turns with it.
    spill_dir
        The folder for temporary data. The default is the system's temporary folder, or
        ``/var/tmp`` where that one is held in memory.
    progress
        Whether to show a progress bar. By default one appears in a terminal or notebook after
        two seconds.

    Examples
    --------
    >>> import polars as pl, polars_roc
    >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> frame.roc.auc("y", "s", engine=polars_roc.LocalEngine(memory_limit="500MB"))["auc"][0]
    0.75
    """

    def __init__(
        self,
        *,
        memory_limit: int | str | None = None,
        spill_dir: str | PathLike[str] | None = None,
        progress: bool | None = None,
    ) -> None:
        self._memory_limit = None if memory_limit is None else parse_size(memory_limit)
        self.spill_dir = None if spill_dir is None else Path(spill_dir).expanduser()
        self.progress = progress

    @property
    def memory_limit(self) -> int:
        return self._memory_limit or usable_memory() // 4

    def __repr__(self) -> str:
        return (
            f"LocalEngine(memory_limit={self.memory_limit}, spill_dir={self.spill_dir!r}, "
            f"progress={self.progress})"
        )

    @contextmanager
    def open(self, parts: Sequence[Frame], plan: Plan) -> Iterator[Dataset]:
        is_in_memory = all(isinstance(part, pl.DataFrame) for part in parts)
        n_bytes = sum(map(len, parts)) * plan.row_bytes if is_in_memory else inf  # type: ignore[arg-type]
        is_small = n_bytes <= self.memory_limit // _SMALL_PART
        with (
            nullcontext(self.memory_limit)
            if is_small
            else turn(self, parts, self.memory_limit) as limit,
            closing(Progress(self.progress)) as progress,
            # Runs that shrink to little, as those of tied scores do, need never reach the disk.
            closing(SpillFile(self.spill_dir, allowance := limit // 16)) as file,
        ):
            yield _read(parts, plan, Budget.of(plan, limit - allowance), file, progress)

    def run(self, parts: Sequence[Frame], work: Callable[[], None]) -> None:
        # The allocator keeps freed memory for each thread apart. So the many threads that wait for
        # their turn leave the work to the few that have done it before.
        with turn(self, parts, self.memory_limit):
            submit("worker", work).result()

    @contextmanager
    def keep(self, parts: Sequence[Frame], columns: Sequence[Column]) -> Iterator[Sequence[Frame]]:
        if all(isinstance(part, pl.DataFrame) for part in parts):
            rows = project(pl.concat([part.lazy() for part in parts]), columns)
            yield [rows.collect(engine="in-memory")]  # Streaming would cut each column into chunks.
            return
        with (
            turn(self, parts, self.memory_limit) as limit,
            closing(SpillFile(self.spill_dir, 0)) as file,
        ):
            yield [_copy(projected(parts, columns), limit // 4, file)]


def _copy(frames: Iterator[pl.DataFrame], budget: int, file: SpillFile) -> Frame:
    """Return the frames as one: in memory if they fit the budget, and otherwise in `file`."""
    held, stored, size = list[pl.DataFrame](), list[StoredColumn](), 0.0
    for frame in frames:
        held.append(frame)
        size += frame.estimated_size()
        if size > budget:
            stored += map(file.store_frame, held)
            held = []
    if not stored:
        return pl.concat(held, rechunk=False)

    def load(_: object) -> Iterator[pl.DataFrame]:
        # Polars asks from any of many threads, and the allocator would keep buffers for each.
        return (loaded for _, loaded in prefetched(file.load_frame, stored))

    return lazy_frame(load, frame.schema, "roc.copy")


def _read(
    parts: Sequence[Frame], plan: Plan, budget: Budget, file: SpillFile, progress: Progress
) -> Dataset:
    spilled = None
    for batch, is_last in batches(parts, plan, budget, progress.advance):
        if is_last and spilled is None:
            return MemoryDataset(
                plan.prepare(batch), budget.spare_bytes, keeps_rankings=plan.keeps_rankings
            )
        spilled = spilled or SpilledDataset(plan, file, budget, progress)
        spilled.add(plan.prepare(batch))
        del batch  # Or it would stay in memory while the next one is read.
    assert spilled is not None
    spilled.finish()
    return spilled
