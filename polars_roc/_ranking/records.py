"""The rows that get sorted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from polars_roc._util.arrays import Array, concatenate, constant, take


@dataclass(slots=True)
class Records:
    """Columns of equal length. A record stands for one row, or for several that tie.

    Attributes
    ----------
    segment
        Dense codes, in the order of the segments' keys.
    key
        Ascends as the score descends.
    positive
        The class.
    count
        How many rows the record stands for; None for one each.
    mass
        The rows' total weight; None for unweighted data.
    grain
        The rows' sum of squared weights over their `mass`; None where that equals `mass`.
        Unlike the sum of squares itself, it neither overflows nor underflows.
    value
        A quantity that is averaged by mass when records merge.
    tags
        Columns that ride along. Records merge only where their tags agree.
    """

    segment: Array
    key: Array
    positive: Array
    count: Array | None = None
    mass: Array | None = None
    grain: Array | None = None
    value: Array | None = None
    tags: tuple[Array, ...] = ()

    def __len__(self) -> int:
        return len(self.key)

    def __sizeof__(self) -> int:
        """Dask asks this, to decide what to spill."""
        columns = (
            self.segment,
            self.key,
            self.positive,
            self.count,
            self.mass,
            self.grain,
            self.value,
        )
        return sum(len(c) * abs(c.strides[0]) for c in (*columns, *self.tags) if c is not None)

    def __getitem__(self, rows: slice) -> Records:
        return self.apply(lambda column: column[rows])

    @property
    def is_bare(self) -> bool:
        """Whether segment, key and class are all there is."""
        return self.count is None and self.mass is None and not self.tags

    @property
    def amount(self) -> Array | None:
        """What each record adds to its class: weight or rows. None where that is always 1."""
        return self.count if self.mass is None else self.mass

    def shares(self, totals: Array) -> Array:
        """Each record's amount as a share of its total."""
        return (constant(1, len(self)) if self.amount is None else self.amount) / totals

    def squared_shares(self, totals: Array) -> Array:
        """Per record, the sum over its rows of the squared share of the total."""
        grain = self.mass if self.grain is None else self.grain
        return self.shares(totals) * ((1.0 if grain is None else grain) / totals)

    def apply(self, function: Callable[[Array], Array]) -> Records:
        """Transform every column."""
        return Records.combine([self], lambda columns: function(columns[0]))

    def take(self, index: Array) -> Records:
        return self.apply(lambda column: take(column, index))

    @staticmethod
    def combine(parts: Sequence[Records], function: Callable[[list[Array]], Array]) -> Records:
        """Make each column from the same column of all `parts`."""
        first = parts[0]

        def column(name: str) -> Array:
            return function([getattr(part, name) for part in parts])

        return Records(
            column("segment"),
            column("key"),
            column("positive"),
            None if first.count is None else column("count"),
            None if first.mass is None else column("mass"),
            None if first.grain is None else column("grain"),
            None if first.value is None else column("value"),
            tuple(function([part.tags[i] for part in parts]) for i in range(len(first.tags))),
        )

    @staticmethod
    def concat(
        parts: Sequence[Records], join: Callable[[list[Array]], Array] = concatenate
    ) -> Records:
        """Join records end to end, whether or not their ties have been merged."""
        if any(part.count is not None for part in parts):
            parts = [part._counted() for part in parts]
        return Records.combine(parts, join)

    def _counted(self) -> Records:
        if self.count is not None:
            return self
        ones = np.ones(len(self), np.int64)
        return Records(
            self.segment, self.key, self.positive, ones, self.mass, self.mass, self.value, self.tags
        )
