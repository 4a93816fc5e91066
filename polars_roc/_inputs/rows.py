"""The rows of one batch, after the input rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from polars_roc._inputs.columns import Column, Columns
from polars_roc._inputs.tallies import Entries
from polars_roc._inputs.weights import Amounts
from polars_roc._util.arrays import Array, constant, is_constant, take
from polars_roc._util.series import to_array


@dataclass(slots=True)
class Rows:
    """The usable rows of a batch.

    Attributes
    ----------
    classes
        Whether each row is positive; for several classes, what the label's rule makes of them.
    labels
        The label values seen, for the check across batches.
    mean_weight
        Set where the rows that an entry stands for differ in weight; `weight` is then their mean.
    cost
        What it costs to get each row wrong.
    kept, origin
        Which rows of the batch as it came are usable, and which of those each entry came from.
        None where all are, and where each row is an entry.
    missing
        By row as it came: how many rows with a missing value it stands for. It has one line for
        all models, or one for each.
    tallies
        By slot: each model's own amounts.
    """

    values: Columns
    classes: pl.Series
    count: Array | None
    weight: Array | None
    labels: set[Any]
    mean_weight: Array | None = None
    cost: Array | None = None
    kept: Array | None = None
    origin: Array | None = None
    missing: Array | None = None
    tallies: Mapping[str, Entries] | None = None
    _classes: Array | None = field(default=None, init=False)

    def __len__(self) -> int:
        return len(self.classes)

    def class_array(self) -> Array:
        if self._classes is None:
            self._classes = to_array(self.classes)
        return self._classes

    def amounts(self, rows: slice = slice(None)) -> Amounts:
        count, weight = (None if a is None else a[rows] for a in (self.count, self.weight))
        if count is None or weight is None:
            return Amounts(count, weight, None)
        return Amounts(
            count, weight * count, weight if self.mean_weight is None else self.mean_weight[rows]
        )

    def keep(self, column: Array) -> Array:
        """Return a column of the batch as it came, with a value for each of these rows."""
        if is_constant(column):
            return constant(column[0], len(self))
        column = column if self.kept is None else column.compress(self.kept)
        return column if self.origin is None else take(column, self.origin)

    def where(self, kept: Array) -> Rows:
        """Return the rows that the mask `kept` marks."""
        mask = pl.Series(kept)
        count, weight, mean_weight, cost = (
            None if column is None else column.compress(kept)
            for column in (self.count, self.weight, self.mean_weight, self.cost)
        )
        values = {slot: column.filter(mask) for slot, column in self.values.items()}
        return Rows(
            values, self.classes.filter(mask), count, weight, self.labels, mean_weight, cost, kept
        )

    def of(self, score: Column, others: list[Column]) -> Rows:
        """Return the rows that have this score, with only its column and the `others`."""
        values = {column.slot: self.values[column.slot] for column in (score, *others)}
        rows = replace(self, values=values, kept=None, origin=None, tallies=None)
        if self.tallies:
            _, rows.count, rows.weight, rows.mean_weight, _ = self.tallies[score.slot]
        if values[score.slot].has_nulls():
            return rows.where(to_array(values[score.slot].is_not_null()))
        rows._classes = self._classes
        return rows
