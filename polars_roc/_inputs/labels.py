"""The rules for two classes: which rows are positive, or how many of a row's trials."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.weights import check_amount, check_total, read_counts
from polars_roc._util.arrays import Array
from polars_roc._util.series import TEXT
from polars_roc.errors import InputError

_LISTED = 8  # The most values that a message lists.
_BY_CLASS = "use `multiclass_auc`, or pass a Boolean expression for the positive ones."


@dataclass(frozen=True, slots=True)
class BinaryLabel:
    """The rule for a two-class label column."""

    column: Column
    positive: Any
    count: Column | None = None

    def __post_init__(self) -> None:
        name, dtype = self.column.name, self.column.dtype
        if dtype.is_nested() or dtype == pl.Object:
            raise InputError(f"The label {name!r} is {dtype}. Give one plain value per row.")
        if self.positive is not None:
            self._positive_value()
        elif not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
            raise InputError(
                f"The label {name!r} is {dtype}, so its positive class is unknown. "
                "Name it with `positive=`. (The label comes first, then the score.)"
            )

    @property
    def relates_rows(self) -> bool:
        """True with a named `positive`: the one other value is negative, whatever it is."""
        return self.positive is not None and self.column.dtype != pl.Boolean

    def classify(self, labels: pl.Series, score: pl.Series) -> tuple[pl.Series, set[Any]]:
        """Return whether each row is positive (null without a label), and the labels present."""
        if labels.dtype == pl.Null:
            return labels.cast(pl.Boolean), set()
        if labels.dtype == pl.Boolean:
            return (labels if self.positive is None or self.positive else ~labels), set()

        value = self._positive_value()
        positive = _equals(labels, value)
        n_positive, n_labelled = int(positive.sum()), len(labels) - labels.null_count()
        seen = {value} if n_positive else set()
        if n_positive < n_labelled:
            # Two comparisons are several times faster than `unique`.
            other = labels[positive.arg_min() or 0]
            is_binary = n_positive + _equals(labels, other).sum() == n_labelled
            seen |= {other} if is_binary else set(labels.drop_nulls().unique().sort().head(20))
        if len(seen) > 2 and labels.dtype.is_numeric() and _looks_like_a_label(score):
            raise InputError(
                f"The label {self.column.name!r} has many values, and the score has two. Check "
                "the order of the arguments: `frame.roc.auc(label, score)`, but "
                "`pl.col(score).roc.auc(label)`."
            )
        self.check(seen)
        return positive, seen

    def check(self, seen: Collection[Any]) -> None:
        """Refuse a set of labels, from one batch or from all, that is not binary."""
        name = self.column.name
        if len(seen) > 2:
            raise InputError(
                f"The label {name!r} has more than two values: {list_values(seen)}. "
                + self._advice(seen)
            )
        if self.positive is None:
            if not (set(seen) <= {0, 1} or set(seen) <= {-1, 1}):
                raise InputError(
                    f"The label {name!r} has the values {list_values(seen)}, not 0 and 1 or "
                    f"-1 and 1. {self._advice(seen)}"
                )
        elif len(seen) == 2 and self._positive_value() not in seen:
            raise InputError(
                f"The label {name!r} has the values {list_values(seen)}, and neither is "
                f"{self.positive!r}. Set `positive` to one of them."
            )

    def check_all(self, seen: Collection[Any]) -> None:
        self.check(seen)
        if isinstance(self.positive, str) and self.positive not in seen:
            for value in seen:
                if value.strip().casefold() == self.positive.strip().casefold():
                    raise InputError(
                        f"`positive` is {self.positive!r}, but the label {self.column.name!r} "
                        f"spells it {value!r}. Pass `positive={value!r}`."
                    )

    def values(self, seen: Collection[Any]) -> list[Any]:
        """Return the negative and the positive label, as far as they were `seen`."""
        positive = self._positive_value()
        if self.column.dtype == pl.Boolean:
            return [not positive, bool(positive)]
        by_class = {value == positive: value for value in seen}
        return [by_class.get(False), by_class.get(True)]

    def _positive_value(self) -> Any:
        """Return the positive label in the column's dtype, and refuse one that it cannot hold."""
        return 1 if self.positive is None else as_label(self.positive, self.column, "`positive`")[0]

    def _advice(self, seen: Collection[Any]) -> str:
        """Return the fix for labels that are not binary.

        It depends on the values, since a wrong fix would give a plausible number.
        """
        label, is_number = f"pl.col({self.column.name!r})", self.column.dtype.is_numeric()
        if is_number and all(0 <= value <= 1 for value in seen):
            return (
                "If it is the chance of a positive, make two weighted rows of each: a positive "
                f"with the weight `{label}` and a negative with `1 - {label}`."
            )
        if is_number and self.count and all(value >= 0 for value in seen):
            return (
                f"If it counts the positives among that many rows, pass `trials={self.count.name!r}"
                f"` in place of `count`. If it names classes, {_BY_CLASS}"
            )
        if len(seen) <= 2:
            return (
                "If one marks rows without a label, filter those out. "
                "Else name the positive class with `positive=`."
            )
        if is_number and {0, 1} <= set(seen) and min(seen) < 0:
            # A null label stays, so that `missing` decides on it, and a tally keeps that count.
            unlabelled = f"`.remove(~{label}.is_in([0, 1]))`"
            if set(seen) != {-1, 0, 1}:
                return f"Leave out the rows without a label: {unlabelled}."
            return (
                f"If -1 and 0 both mean negative, pass `{label} == 1` as the label. If -1 marks "
                f"rows without a label, leave those out: {unlabelled}."
            )
        counts = "If it counts positives, pass `trials=`. " if is_number and min(seen) >= 0 else ""
        return f"{counts}Filter out any rows without a label. If all are classes, {_BY_CLASS}"


def _looks_like_a_label(score: pl.Series) -> bool:
    return score.n_unique() == 2 and set(score.drop_nulls()) <= {-1, 0, 1}


def _equals(labels: pl.Series, value: Any) -> pl.Series:
    return labels == (pl.Series([value]) if isinstance(value, bytes) else value)


def as_label(value: Any, column: Column, role: str) -> pl.Series:
    """Return `value` in the dtype of the label, which must be able to hold it."""
    dtype = column.dtype
    given = pl.Series([value])
    if dtype == pl.Null:
        return given
    is_text = dtype in TEXT
    if is_text == (given.dtype == pl.String) and not given.dtype.is_nested():
        cast = given.cast(pl.String if dtype == pl.Categorical else dtype, strict=False)
        if cast[0] == value or (dtype.is_float() and cast[0] is not None):
            return cast
    raise InputError(
        f"{role} is {value!r}, which the label {column.name!r} ({dtype}) cannot hold. "
        "Give a value of that column."
    )


def list_values(values: Collection[Any]) -> str:
    listed = ", ".join(map(repr, sorted(values)[:_LISTED]))
    return listed + (" and more" if len(values) > _LISTED else "")


@dataclass(frozen=True, slots=True)
class CountedLabel:
    """The rule for a label that counts the positives among each row's `trials`."""

    column: Column
    trials: Column
    relates_rows = False

    def __post_init__(self) -> None:
        check_amount(self.column, "label")

    def classify(self, labels: pl.Series, score: pl.Series) -> tuple[pl.Series, set[Any]]:
        return labels, set()

    def check(self, seen: Collection[Any]) -> None:
        pass

    check_all = check

    def split(
        self, labels: pl.Series, trials: Array, count: Array | None
    ) -> tuple[Array, pl.Series, Array]:
        """Split rows into positives and negatives; return each entry's row, class and count."""
        positives = read_counts(labels, self.column, "label")[0]
        if (excess := positives > trials).any():
            raise InputError(
                f"The label {self.column.name!r} counts {positives[excess][0]:,} positives among "
                f"{trials[excess][0]:,} trials of {self.trials.name!r}. Filter such rows out."
            )
        counts = np.concatenate([positives, trials - positives])
        if count is not None:
            check_total(float(np.dot(trials.astype(np.float64), count)), self.trials)
            counts *= np.tile(count, 2)
        used = counts.nonzero()[0]
        is_positive = used < len(trials)
        return used - len(trials) * ~is_positive, pl.Series(is_positive), counts[used]
