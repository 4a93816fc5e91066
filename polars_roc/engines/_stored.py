"""Stand-ins for the columns of a spilled run. They can be measured and sliced without a read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from polars_roc._util.arrays import Array, differences


@dataclass(frozen=True, slots=True)
class Stored:
    dtype: np.dtype[np.generic]
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, rows: slice) -> Self:
        start, stop, _ = rows.indices(len(self))
        return replace(self, start=self.start + start, stop=self.start + stop)


@dataclass(frozen=True, slots=True)
class Plain(Stored):
    """Values that lie in the file from the byte `origin` on."""

    origin: int

    @property
    def offset(self) -> int:
        return self.origin + self.start * self.dtype.itemsize


@dataclass(frozen=True, slots=True)
class Bits(Stored):
    """Booleans, eight to a byte of another stored column."""

    packed: Array

    @property
    def bytes(self) -> Array:
        return self.packed[self.start // 8 : -(-self.stop // 8)]

    def expand(self, loaded: Array) -> Array:
        return np.unpackbits(loaded)[self.start % 8 :][: len(self)].view(np.bool_)


@dataclass(frozen=True, slots=True)
class Steps(Stored):
    """A column that seldom changes, such as the codes of large segments."""

    values: Array
    offsets: Array

    def expand(self) -> Array:
        return self.values.repeat(differences(self.offsets.clip(self.start, self.stop)))
