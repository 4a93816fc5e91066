"""The rule for a label with one score column per class."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_roc._inputs.columns import Column, IntoColumn, IntoColumns
from polars_roc._inputs.labels import as_label, list_values
from polars_roc.errors import InputError


@dataclass(frozen=True, slots=True)
class ClassLabel:
    """A label whose values must all be among `classes`."""

    column: Column
    classes: pl.Series

    def classify(self, labels: pl.Series, score: pl.Series) -> tuple[pl.Series, set[Any]]:
        """The position of each row's class in `classes`."""
        labels = labels.cast(self.classes.dtype)
        positions = pl.Series(range(len(self.classes)), dtype=pl.UInt16)
        index = labels.replace_strict(self.classes, positions, default=None)
        if index.null_count() > labels.null_count():
            self.check(set(labels.filter(index.is_null()).drop_nulls().unique().head(20)))
        return index, set()

    def check(self, seen: Collection[Any]) -> None:
        if seen:
            raise InputError(
                f"The label {self.column.name!r} has values without a score column: "
                f"{list_values(seen)}. The columns are for {list_values(self.classes.to_list())}. "
                "Say which column is whose with `{class: column}`, or filter those rows out."
            )


def split_mapping(
    score: Mapping[Any, IntoColumn] | IntoColumns,
) -> tuple[list[Any] | None, IntoColumns]:
    """The classes, where `score` names them, and the score columns."""
    if not isinstance(score, Mapping):
        return None, score
    columns = [c.alias(f"class {k}") if isinstance(c, pl.Expr) else c for k, c in score.items()]
    return list(score), columns


def class_label(
    column: Column, scores: Sequence[Column], named: Sequence[Any] | None
) -> ClassLabel:
    """The classes as `named`, or else those that the score columns are named after."""
    if len(named or scores) != len(scores) or len(scores) < 2:
        raise InputError("`score` must give one column for each of at least two classes.")
    if named is None:
        named = [_parse(score.name, column) for score in scores]
    classes = pl.concat([as_label(value, column, "A class of `score`") for value in named])
    if classes.n_unique() < len(classes):
        raise InputError(f"`score` names a class twice: {classes.to_list()}. Keep one column each.")
    return ClassLabel(column, classes)


def _parse(name: str, label: Column) -> Any:
    """A column name such as "2" as the label value that it spells."""
    if label.dtype == pl.Null:
        return name
    if label.dtype == pl.Boolean:
        value = {"true": True, "false": False}.get(name.lower())
    else:
        value = pl.Series([name]).cast(label.dtype, strict=False)[0]
    if value is None:
        raise InputError(
            f"The score column {name!r} is not named after a class of the label {label.name!r} "
            f"({label.dtype}). Pass `score` as `{{class: column}}`."
        )
    return value
