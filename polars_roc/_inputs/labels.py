"""Which rows are positive, and whether the labels are really binary."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc.errors import InputError

_LISTED = 8


@dataclass(frozen=True, slots=True)
class BinaryLabel:
    """The rule for a two-class label column."""

    column: Column
    positive: Any

    def __post_init__(self) -> None:
        name, dtype = self.column.name, self.column.dtype
        if dtype.is_nested() or dtype == pl.Object:
            raise InputError(f"The label {name!r} is {dtype}. Give one plain value per row.")
        if self.positive is not None:
            as_label(self.positive, self.column, "`positive`")
        elif not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
            raise InputError(
                f"The label {name!r} is {dtype}, so its positive class is unknown. "
                "Name it with `positive=`. (The label comes first, then the score.)"
            )

    def classify(self, labels: pl.Series) -> tuple[pl.Series, set[Any]]:
        """Whether each row is positive, and the labels present. Missing labels stay null."""
        if labels.dtype == pl.Null:
            return labels.cast(pl.Boolean), set()
        if labels.dtype == pl.Boolean:
            return (labels if self.positive is None or self.positive else ~labels), set()

        value = (
            1 if self.positive is None else as_label(self.positive, self.column, "`positive`")[0]
        )
        positive = _equals(labels, value)
        n_positive, n_labelled = int(positive.sum()), len(labels) - labels.null_count()
        seen = {value} if n_positive else set()
        if n_positive < n_labelled:
            # Two comparisons are several times faster than `unique`.
            other = labels[positive.arg_min() or 0]
            is_binary = n_positive + _equals(labels, other).sum() == n_labelled
            seen |= {other} if is_binary else set(labels.drop_nulls().unique().sort().head(20))
        self.check(seen)
        return positive, seen

    def check(self, seen: Collection[Any]) -> None:
        """Refuse a set of labels, from one batch or from all, that is not binary."""
        name = self.column.name
        if len(seen) > 2:
            raise InputError(
                f"The label {name!r} has more than two values: {list_values(seen)}. Clean it, or "
                f"set one class against the rest with `pl.col({name!r}) == value`."
            )
        if self.positive is None:
            if not (set(seen) <= {0, 1} or set(seen) <= {-1, 1}):
                raise InputError(
                    f"The label {name!r} has the values {list_values(seen)}, not 0 and 1 or "
                    "-1 and 1. Name the positive class with `positive=`."
                )
        elif len(seen) == 2 and as_label(self.positive, self.column, "`positive`")[0] not in seen:
            raise InputError(
                f"The label {name!r} has the values {list_values(seen)}, and neither is "
                f"{self.positive!r}. Set `positive` to one of them."
            )


def _equals(labels: pl.Series, value: Any) -> pl.Series:
    return labels == (pl.Series([value]) if isinstance(value, bytes) else value)


def as_label(value: Any, column: Column, role: str) -> pl.Series:
    """`value` in the dtype of the label, which must be able to hold it."""
    dtype = column.dtype
    given = pl.Series([value])
    if dtype == pl.Null:
        return given
    is_text = dtype in (pl.String, pl.Categorical, pl.Enum)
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
