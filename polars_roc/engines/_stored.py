"""The columns of a spilled run. They can be measured and sliced without a read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from polars_roc._reduce.ranking.records import Records, TagName, columns_of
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
class Stretches(_Span):
    """A column that seldom changes, such as the codes of large segments."""

    values: Array
    offsets: Array

    def expand(self) -> Array:
        return self.values.repeat(differences(self.offsets.clip(self.start, self.stop)))


# A small column stays in memory, as the array that it is.
StoredColumn: TypeAlias = Plain | Bits | Stretches | Array


@dataclass(slots=True)
class StoredRecords:
    """The segment, the other columns in the order of `Records`, and the tags."""

    segment: StoredColumn
    others: Sequence[StoredColumn | None]
    tags: Mapping[TagName, StoredColumn]

    @staticmethod
    def of(
        pieces: Sequence[Records], store: Callable[[Sequence[Array]], StoredColumn]
    ) -> StoredRecords:
        segment, *others = zip(*map(columns_of, Records.alike(pieces)), strict=True)
        return StoredRecords(
            store(segment),
            [None if column[0] is None else store(column) for column in others],
            {tag: store([piece.tags[tag] for piece in pieces]) for tag in pieces[0].tags},
        )

    def __len__(self) -> int:
        return len(self.segment)

    def __getitem__(self, rows: slice) -> StoredRecords:
        return StoredRecords(
            self.segment[rows],
            [None if column is None else column[rows] for column in self.others],
            {tag: column[rows] for tag, column in self.tags.items()},
        )

    @staticmethod
    def load(
        parts: Sequence[StoredRecords], read: Callable[[Sequence[StoredColumn]], Array]
    ) -> Records:
        """The parts end to end, whether or not their ties have been merged."""
        key, positive, count, weight_sum, mean_weight, value = zip(
            *(p.others for p in parts), strict=True
        )
        if any(column is not None for column in count):
            ones = (np.broadcast_to(np.int64(1), len(part)) for part in parts)
            count, mean_weight = _filled(count, ones), _filled(mean_weight, weight_sum)

        def optional(columns: Sequence[StoredColumn | None]) -> Array | None:
            present = [column for column in columns if column is not None]
            return read(present) if present else None

        return Records(
            read([part.segment for part in parts]),
            read(key),
            read(positive),
            optional(count),
            optional(weight_sum),
            optional(mean_weight),
            optional(value),
            {tag: read([part.tags[tag] for part in parts]) for tag in parts[0].tags},
        )


def _filled(
    columns: Iterable[StoredColumn | None], defaults: Iterable[StoredColumn | None]
) -> tuple[StoredColumn | None, ...]:
    return tuple(
        d if column is None else column for column, d in zip(columns, defaults, strict=True)
    )
