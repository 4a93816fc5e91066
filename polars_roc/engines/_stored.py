"""The columns of a spilled run. They can be measured and sliced without a read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from polars_roc._util.arrays import Array, differences


@dataclass(frozen=True, slots=True)
class _Span:
    dtype: np.dtype[np.generic]
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, rows: slice) -> Self:
        start, stop, _ = rows.indices(len(self))
        return replace(self, start=self.start + start, stop=self.start + stop)


@dataclass(frozen=True, slots=True)
class Plain(_Span):
    """Values that lie in the file from the byte `origin` on."""

    origin: int

    @property
    def offset(self) -> int:
        return self.origin + self.start * self.dtype.itemsize


@dataclass(frozen=True, slots=True)
class Bits(_Span):
    """Booleans, eight to a byte of another stored column."""

    packed: StoredColumn

    @property
    def bytes(self) -> StoredColumn:
        return self.packed[self.start // 8 : -(-self.stop // 8)]

    def expand(self, loaded: Array) -> Array:
        return np.unpackbits(loaded)[self.start % 8 :][: len(self)].view(np.bool_)


@dataclass(frozen=True, slots=True)
class RunLengths(_Span):
    """A run-length encoded column, for one that seldom changes, such as large segments' codes."""

    values: Array
    offsets: Array

    def expand(self) -> Array:
        return self.values.repeat(differences(self.offsets.clip(self.start, self.stop)))


# A small column stays in memory, as the array that it is.
StoredColumn: TypeAlias = Plain | Bits | RunLengths | Array
