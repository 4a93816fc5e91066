"""The rows that get sorted, and a cache-sized piece of them once they are."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from operator import attrgetter
from typing import TypeAlias

import numpy as np

from polars_roc._inputs.weights import Amounts
from polars_roc._reduce.ranking.keys import as_keys
from polars_roc._util.arrays import (
    Array,
    concatenate,
    constant,
    differences,
    group_offsets,
    starts_group,
    take,
)

_COLUMNS = attrgetter("segment", "key", "positive", "count", "weight_sum", "mean_weight", "value")


class Tag(Enum):
    """The extra integer columns that can follow records through the sort."""

    CLUSTER = auto()
    OTHER_KEY = auto()  # The row's key under another score.
    OTHER_INFLUENCE = auto()  # The bits of its influence under another score.
    WEIGHT = auto()  # The bits of its weight.
    UNIT = auto()  # Its identity in a resample.
    MEMBER = auto()  # The estimate that its influence belongs to.
    TERM = auto()  # Its bin, or the bits of its term, in a metric of sums.
    BIN = auto()
    CLASS = auto()


# Where a tag is needed for each of several metrics, their positions tell them apart.
TagName: TypeAlias = Tag | tuple[Tag, int]
Tags: TypeAlias = Mapping[TagName, Array]


class Payload:
    """The columns that follow a record through the sort. See `Records`."""

    __slots__ = ()

    positive: Array
    count: Array | None
    weight_sum: Array | None
    mean_weight: Array | None
    value: Array | None
    tags: Tags

    def __len__(self) -> int:
        return len(self.positive)

    @property
    def is_bare(self) -> bool:
        """Whether segment, key and class are all there is."""
        return (
            self.count is None and self.weight_sum is None and self.value is None and not self.tags
        )

    @property
    def amounts(self) -> Amounts:
        return Amounts(self.count, self.weight_sum, self.mean_weight)

    @property
    def amount(self) -> Array | None:
        """What each record adds to its class: weight or rows. None where that is always 1."""
        return self.count if self.weight_sum is None else self.weight_sum

    def shares(self, totals: Array) -> Array:
        """Return each record's amount as a share of its total."""
        return (constant(1, len(self)) if self.amount is None else self.amount) / totals

    def squared_shares(self, totals: Array) -> Array:
        """Return, per record, the sum over its rows of their squared shares of the total."""
        mean_weight = self.weight_sum if self.mean_weight is None else self.mean_weight
        return self.shares(totals) * ((1.0 if mean_weight is None else mean_weight) / totals)


@dataclass(slots=True)
class Records(Payload):
    """Columns of equal length. A record stands for one row, or for several that tie.

    Attributes
    ----------
    segment
        Dense codes, in the order of the segments' keys.
    key
        Ascends as the score descends. Until they are sorted, it may be float scores themselves.
    positive
        The class.
    count, weight_sum, mean_weight
        Their `Amounts`.
    value
        A quantity that is averaged by amount when records merge.
    tags
        Extra columns. Records merge only where their tags agree.
    """

    segment: Array
    key: Array
    positive: Array
    count: Array | None = None
    weight_sum: Array | None = None
    mean_weight: Array | None = None
    value: Array | None = None
    tags: Tags = field(default_factory=dict)

    def __sizeof__(self) -> int:
        """Return the bytes held. Dask asks this, to decide what to spill."""
        columns = self.segment, self.key, self.positive, *self.amounts, self.value
        present = (column for column in (*columns, *self.tags.values()) if column is not None)
        return sum(len(column) * abs(column.strides[0]) for column in present)

    def __getitem__(self, rows: slice) -> Records:
        return self.apply(lambda column: column[rows])

    def apply(self, function: Callable[[Array], Array]) -> Records:
        """Transform every column."""
        return Records.combine([self], lambda columns: function(columns[0]))

    def take(self, index: Array) -> Records:
        return self.apply(lambda column: take(column, index))

    @staticmethod
    def combine(parts: Sequence[Records], function: Callable[[list[Array]], Array]) -> Records:
        """Make each column from the same column of all `parts`."""
        if any(part.count is not None for part in parts):  # Merging ties adds a count to some.
            parts = [part._counted() for part in parts]
        segment, key, positive, count, weight_sum, mean_weight, value = (
            None if columns[0] is None else function(list(columns))
            for columns in zip(*map(_COLUMNS, parts), strict=True)
        )
        tags = {tag: function([part.tags[tag] for part in parts]) for tag in parts[0].tags}
        return Records(segment, key, positive, count, weight_sum, mean_weight, value, tags)  # type: ignore[arg-type]

    @staticmethod
    def concat(parts: Sequence[Records]) -> Records:
        """Join records end to end, whether or not their ties have been merged."""
        return Records.combine(parts, concatenate)

    def _counted(self) -> Records:
        if self.count is not None:
            return self
        return replace(self, count=constant(1, len(self), np.int64), mean_weight=self.weight_sum)


def segment_span(records: Records, segment: int) -> tuple[int, int]:
    """Return where a segment starts and ends among sorted records."""
    codes = records.segment
    if not len(codes) or segment < codes[0]:
        return 0, 0
    if segment > codes[-1]:
        return len(codes), len(codes)
    if codes[0] == codes[-1]:
        return 0, len(codes)
    code = codes.dtype.type(segment)  # Any other type would make NumPy convert the whole array.
    return int(codes.searchsorted(code)), int(codes.searchsorted(code, "right"))


@dataclass(slots=True)
class Piece(Payload):
    """A cache-sized stretch of sorted records. In a tie the negatives come first.

    Keys are worked out on request, as few metrics ask for them.

    Attributes
    ----------
    segments, offsets
        The segments present, and where each one's records start.
    starts
        Marks the records that begin a tie, and the place past the end; None without any tie.
    keys_at
        Gives the keys of the records at some positions.
    """

    segments: Array
    offsets: Array
    starts: Array | None
    keys_at: Callable[[Array | slice], Array]
    positive: Array
    count: Array | None
    weight_sum: Array | None
    mean_weight: Array | None
    value: Array | None
    tags: Tags

    @staticmethod
    def of(records: Records) -> Piece:
        """Return the piece of records that are in order already."""
        key, offsets = as_keys(records.key), group_offsets(records.segment)
        starts = starts_group(key)
        starts[offsets] = True
        return Piece(
            records.segment[offsets[:-1]].astype(np.int64),
            offsets,
            None if starts.all() else starts,
            key.__getitem__,
            records.positive,
            *records.amounts,
            records.value,
            records.tags,
        )

    @property
    def key(self) -> Array:
        return self.keys_at(slice(None))

    @property
    def segment(self) -> Array:
        if len(self.segments) == 1:
            return constant(self.segments[0], len(self))
        codes = self.segments.astype(np.min_scalar_type(self.segments[-1]))
        return codes.repeat(differences(self.offsets))

    def to_records(self, key: Array | None = None, tags: Tags | None = None) -> Records:
        """Return the piece as `Records`, under another key and other tags if those are given."""
        key, tags = self.key if key is None else key, self.tags if tags is None else tags
        return Records(self.segment, key, self.positive, *self.amounts, self.value, tags)
