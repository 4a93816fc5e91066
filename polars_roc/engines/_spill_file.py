"""A temporary file of arrays that no other user can open and no crash can leave behind."""

from __future__ import annotations

import io
import os
import tempfile
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, cast

import numpy as np
import polars as pl
import psutil

from polars_roc._reduce.ranking.records import Records
from polars_roc._util.arrays import Array, concatenate, differences, group_offsets, is_one_value
from polars_roc._util.threads import submit
from polars_roc.engines._stored import Bits, Plain, RunLengths, StoredColumn
from polars_roc.errors import SpillError

_ON_DISK = Path("/var/tmp")
_MAX_RUNS = 1000  # The most runs of equal values in a run-length encoded column.
_ALIGNMENT = 64  # NumPy copies a misaligned array before it searches it.


class SpillFile:
    """Append-only storage. The first `allowance` bytes stay in memory.

    The file has no name, so the system reclaims it when it is closed or the process dies.
    """

    def __init__(self, folder: Path | None, allowance: int) -> None:
        self._folder, self._allowance = folder, allowance
        self._file: IO[bytes] | None = None
        self._size = 0
        self._writes: deque[Future[None]] = deque()
        self._is_closed = False
        self._lock = threading.Lock()

    def store(self, pieces: Sequence[Array]) -> StoredColumn:
        """Keep the pieces as one column. It can be measured and sliced, and `load` reads it."""
        dtype, length = np.result_type(*pieces), sum(map(len, pieces))
        if is_one_value(pieces):
            return concatenate(pieces)
        if dtype == np.bool_:
            return Bits(dtype, 0, length, self.store([np.packbits(np.concatenate(pieces))]))
        if dtype.kind == "u" and (encoded := _run_lengths(pieces, length)):
            return RunLengths(dtype, 0, length, *encoded)
        if length * dtype.itemsize <= self._allowance:
            self._allowance -= length * dtype.itemsize
            return np.concatenate(pieces)
        origin = -(-self._size // _ALIGNMENT) * _ALIGNMENT
        self._size = origin + length * dtype.itemsize
        self._writes.append(submit("disk", partial(self._write, origin, pieces, dtype)))
        return Plain(dtype, 0, length, origin)

    def wait_for_writes(self) -> None:
        """Wait for the writes, which go on in the background, and raise their errors."""
        while self._writes:
            self._writes.popleft().result()

    def load(self, columns: Sequence[StoredColumn]) -> Array:
        """Return stored columns end to end, read into place. Call `wait_for_writes` first."""
        in_memory = [column for column in columns if isinstance(column, np.ndarray)]
        if len(in_memory) == len(columns):
            return concatenate(in_memory)
        dtype = np.result_type(*{column.dtype for column in columns})
        values, start = np.empty(sum(map(len, columns)), dtype), 0
        for column in columns:
            place = values[start : (start := start + len(column))]
            if isinstance(column, Plain) and column.dtype == dtype:
                self._read(column.offset, place)
            else:
                place[:] = self.load([column]) if isinstance(column, Plain) else self.mapped(column)
        return values

    def mapped(self, column: StoredColumn) -> Array:
        """Return a stored column memory-mapped, so that a search reads only the pages it needs."""
        if isinstance(column, Bits):
            return column.expand(self.load([column.bytes]))
        if isinstance(column, RunLengths):
            return column.expand()
        if not isinstance(column, Plain):
            return column
        with self._opened() as file:
            return np.asarray(np.memmap(file, column.dtype, "r", column.offset, len(column)))

    def store_records(self, pieces: Sequence[Records]) -> Records:
        """Keep the pieces as one. Until `load_records`, each of its columns is a `StoredColumn`."""
        return Records.combine(pieces, lambda columns: cast(Array, self.store(columns)))

    def load_records(self, stored: Sequence[Records]) -> Records:
        """Return stored records end to end. Call `wait_for_writes` first."""
        return Records.combine(stored, self.load)

    def store_frame(self, frame: pl.DataFrame) -> StoredColumn:
        self.wait_for_writes()
        # Signed, since unsigned values are taken for codes and tried for run-length encoding.
        return self.store([np.frombuffer(frame.write_ipc(None).getbuffer(), np.int8)])

    def load_frame(self, stored: StoredColumn) -> pl.DataFrame:
        self.wait_for_writes()
        return pl.read_ipc(io.BytesIO(self.load([stored]).data))

    def _write(self, offset: int, pieces: Sequence[Array], dtype: np.dtype[np.generic]) -> None:
        with self._opened() as file:
            file.seek(offset)
            for piece in pieces:
                file.write(np.ascontiguousarray(piece, dtype).view(np.uint8).data)
            file.flush()

    def _read(self, offset: int, out: Array) -> None:
        with self._opened() as file:
            file.seek(offset)
            if cast(io.BufferedRandom, file).readinto(out.view(np.uint8).data) != out.nbytes:
                raise OSError("the spill file is shorter than it was written")

    def close(self) -> None:
        with self._lock, suppress(OSError):  # A failed write fails again when it is flushed here.
            self._is_closed = True
            if self._file is not None:
                self._file.close()

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        with self._lock:
            if self._is_closed:
                raise SpillError("The query has ended.")
            self._folder = self._folder or default_folder()
            try:
                if self._file is None:
                    self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                    self._file = tempfile.TemporaryFile(prefix="polars_roc-", dir=self._folder)  # noqa: SIM115
                yield self._file
            except OSError as error:
                raise SpillError(
                    f"Cannot spill to {str(self._folder)!r}: {error.strerror or error}. Choose a "
                    "writable folder with free space through `LocalEngine(spill_dir=...)`."
                ) from error


def _run_lengths(pieces: Sequence[Array], length: int) -> tuple[Array, Array] | None:
    """Return a column's run-length encoding as values and offsets, or None if it is large."""
    values, sizes, room = [], [], min(length // 1000, _MAX_RUNS)
    for piece in pieces:
        offsets = group_offsets(piece)
        if (room := room - len(offsets) + 1) < 0:
            return None
        values.append(piece[offsets[:-1]])
        sizes.append(differences(offsets))
    return np.concatenate(values), np.append(0, np.concatenate(sizes).cumsum())


def default_folder() -> Path:
    """Return the temporary folder, or `/var/tmp` if that is in memory and this is writable."""
    folder = Path(tempfile.gettempdir()).resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    innermost = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    is_in_memory = innermost is not None and innermost.fstype in ("tmpfs", "ramfs")
    return _ON_DISK if is_in_memory and os.access(_ON_DISK, os.W_OK) else folder
