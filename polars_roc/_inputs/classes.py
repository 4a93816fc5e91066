"""The rules for labels of several classes: one class a row, or a flag for each class."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.labels import BinaryLabel, as_label, list_values
from polars_roc._inputs.rows import Rows
from polars_roc._util.arrays import Array
from polars_roc._util.series import nan_to_null, to_array
from polars_roc.errors import InputError


@dataclass(frozen=True, slots=True)
class ClassLabel:
    """A label whose values must all be among `classes`."""

    column: Column
    classes: pl.Series

    def classify(self, labels: pl.Series, score: pl.Series) -> tuple[pl.Series, set[Any]]:
        """The position of each row's class in `classes`."""
        labels = labels.cast(self.classes.dtype)
        positions = pl.Series(range(len(self.classes)), dtype=pl.Int16)
        index = labels.replace_strict(self.classes, positions, default=None)
        if index.null_count() > labels.null_count():
            self.check(set(labels.filter(index.is_null()).drop_nulls().unique().head(20)))
        return index, set()

    def check(self, seen: Collection[Any]) -> None:
        if seen:
            raise InputError(
                f"The label {self.column.name!r} has values without a score column: "
                f"{list_values(seen)}. The columns are for {list_values(self.classes.to_list())}. "
                "Say which is whose with `{class: column}` or `classes=`, or filter those rows out."
            )

    def is_of(self, rows: Rows, position: int) -> Array:
        return rows.class_array() == position

    def positions(self, rows: Rows) -> Array:
        return rows.class_array()


@dataclass(frozen=True, slots=True)
class FlagsLabel(ClassLabel):
    """One-hot or multi-label: a struct with a two-class label for each of the `classes`."""

    def classify(self, labels: pl.Series, score: pl.Series) -> tuple[pl.Series, set[Any]]:
        """A struct of Booleans, which is null where one of them is."""
        flags = []
        for own, value in zip(labels.struct.unnest(), self.classes, strict=True):
            column = replace(self.column, name=f"{self.column.name}[{value}]", dtype=own.dtype)
            flags.append(BinaryLabel(column, None).classify(nan_to_null(own), own.clear())[0])
        fields = pl.DataFrame(flags)
        if any(own.has_nulls() for own in flags):
            is_whole = pl.all_horizontal(pl.all().is_not_null())
            return fields.select(pl.when(is_whole).then(pl.struct(pl.all()))).to_series(), set()
        return fields.to_struct(), set()

    def is_of(self, rows: Rows, position: int) -> Array:
        return to_array(rows.classes.struct[position])

    def positions(self, rows: Rows) -> Array:
        flags = np.array([self.is_of(rows, own) for own in range(len(self.classes))])
        if (flags.sum(axis=0) != 1).any():
            raise InputError(
                f'`scheme="ovo"` needs exactly one class a row, which {self.column.name!r} does '
                'not have. Use `scheme="ovr"`.'
            )
        return flags.argmax(axis=0).astype(np.int16)


def class_values(named: Sequence[Any], label: Column | None, *, are_names: bool) -> pl.Series:
    """The classes, in the dtype of a `label` that names them. Column names may spell them."""
    if label is None:
        classes = pl.Series(named, strict=False)
    else:
        values = [_parse(name, label) for name in named] if are_names else named
        classes = pl.concat([as_label(value, label, "A class of `score`") for value in values])
    if classes.n_unique() < len(classes):
        raise InputError(f"`score` names a class twice: {classes.to_list()}. Keep one column each.")
    return classes


def _parse(name: str, label: Column) -> Any:
    """A column name such as "2" as the label value that it spells."""
    if label.dtype == pl.Null:
        return name
    if label.dtype == pl.Boolean:
        value = {"true": True, "false": False, "1": True, "0": False}.get(name.lower())
    else:
        value = pl.Series([name]).cast(label.dtype, strict=False)[0]
    if value is None:
        raise InputError(
            f"The score column {name!r} is not named after a class of the label {label.name!r} "
            f"({label.dtype}). Pass `score` as `{{class: column}}`, or name them in `classes=`."
        )
    return value
