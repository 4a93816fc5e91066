"""Apply the input rules to one batch."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias, get_args

import polars as pl

from polars_roc._inputs.columns import Column, Columns
from polars_roc._inputs.labels import BinaryLabel
from polars_roc._inputs.options import check_choice
from polars_roc._inputs.scores import check_score
from polars_roc._inputs.thresholds import Thresholds
from polars_roc._inputs.weights import Amounts, check_amount, read_counts, read_weights
from polars_roc._util.arrays import Array, constant, is_constant
from polars_roc._util.series import map_pieces, to_array
from polars_roc.errors import InputError

Missing: TypeAlias = Literal["raise", "drop"]


class LabelRule(Protocol):
    @property
    def column(self) -> Column: ...

    def classify(self, labels: pl.Series, score: pl.Series) -> tuple[pl.Series, set[Any]]:
        """The class of each row, and the labels present. A score can explain a bad label."""

    def check(self, seen: Collection[Any]) -> None:
        """Refuse the labels present in all batches together, if they break the rule."""


@dataclass(slots=True)
class Rows:
    """The usable rows of a batch.

    Attributes
    ----------
    classes
        Whether each row is positive; for several classes, the index of its class.
    labels
        The label values seen, for the check across batches.
    kept, missing
        Per row of the batch as it came: whether it is usable, and how many rows with a missing
        value it stands for. None where all are usable, and where none is missing.
    """

    values: Columns
    classes: pl.Series
    count: Array | None
    weight: Array | None
    labels: set[Any]
    kept: Array | None = None
    missing: Array | None = None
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
        return Amounts(count, weight * count, weight)

    def keep(self, column: Array) -> Array:
        """Drop the unusable rows from a column of the batch as it came."""
        if self.kept is None:
            return column
        return constant(column[0], len(self)) if is_constant(column) else column.compress(self.kept)


@dataclass(frozen=True, slots=True)
class Inputs:
    """The columns and thresholds of a call, checked as far as their dtypes allow."""

    label: LabelRule
    scores: Sequence[Column]
    baseline: Column | None = None
    weight: Column | None = None
    count: Column | None = None
    cluster: Column | None = None
    missing: Missing = "raise"
    thresholds: Thresholds | None = None
    is_segmented: bool = False

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, get_args(Missing))
        for role, column in self._roles():
            if role == "score":
                check_score(column)
            elif role in ("weight", "count"):
                check_amount(column, role)
            elif role == "cluster" and column.dtype == pl.Object:
                raise InputError(
                    f"The cluster {column.name!r} holds Python objects. Cast it to text."
                )

    @property
    def all_scores(self) -> list[Column]:
        return [*self.scores, *([self.baseline] if self.baseline else [])]

    def read(self, batch: Columns) -> Rows:
        roles = self._roles()
        values = {column.slot: _nan_to_null(batch[column.slot]) for _, column in roles}
        weight = count = kept = None
        if self.weight:
            weight, has_zeros = read_weights(values[self.weight.slot], self.weight)
            kept = weight > 0 if has_zeros else None
        if self.count:
            count, has_zeros = read_counts(values[self.count.slot], self.count)
            if has_zeros:
                kept = count > 0 if kept is None else kept & (count > 0)

        given = values[self.label.column.slot]
        if kept is not None:  # A row that counts for nothing, such as padding, needs no label.
            given = pl.select(pl.when(pl.Series(kept)).then(given)).to_series()
        classes, labels = self.label.classify(given, values[self.scores[0].slot])

        absent = None
        for role, column in roles:
            if values[column.slot].has_nulls():
                gaps = values[column.slot].is_null().to_numpy()
                gaps = gaps if kept is None else gaps & kept
                if self.missing == "raise" and gaps.any():
                    raise InputError(
                        f"The {role} {column.name!r} has null or NaN values. {self._on_gaps(role)}"
                    )
                absent = gaps if absent is None else absent | gaps
        if absent is not None:
            kept = ~absent if kept is None else kept & ~absent
        if kept is None:
            return Rows(values, classes, count, weight, labels)

        mask = pl.Series(kept)
        return Rows(
            {slot: column.filter(mask) for slot, column in values.items()},
            classes.filter(mask),
            None if count is None else count.compress(kept),
            None if weight is None else weight.compress(kept),
            labels,
            kept,
            absent if absent is None or count is None else absent * count,
        )

    def _on_gaps(self, role: str) -> str:
        advice = 'Fill them, or pass missing="drop" to leave those rows out.'
        if role != "score" or len(self.scores) == 1 or not isinstance(self.label, BinaryLabel):
            return advice
        return (
            f"{advice} That keeps only the rows that all {len(self.scores):,} scores have. For "
            'each on its own rows, select `pl.col(scores).roc.auc(label, missing="drop")`.'
        )

    def _roles(self) -> list[tuple[str, Column]]:
        roles = [
            ("label", self.label.column),
            *(("score", score) for score in (*self.scores, self.baseline)),
            ("weight", self.weight),
            ("count", self.count),
            ("cluster", self.cluster),
        ]
        return [(role, column) for role, column in roles if column is not None]


def _nan_to_null(values: pl.Series) -> pl.Series:
    if not values.dtype.is_float():
        return values
    if not values.has_nulls():
        peaks = map_pieces(lambda piece, _: piece.to_numpy().max(), values)
        if all(peak == peak for peak in peaks):  # NumPy's maximum is NaN if any value is.
            return values
    return values.fill_nan(None)
