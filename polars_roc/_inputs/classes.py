"""The rules for labels of several classes: one class a row, or a flag for each class."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.labels import as_label, list_values
from polars_roc._inputs.rows import Rows
from polars_roc._util.arrays import Array
from polars_roc._util.series import has_null_field, nan_to_null, to_array
from polars_roc.errors import InputError


@dataclass(frozen=True, slots=True)
class ClassLabel:
    """A label whose values must all be among `classes`."""

    column: Column
    classes: pl.Series
    relates_rows = False

    def classify(self, labels: pl.Series, score: pl.Series) -> tuple[pl.Series, set[Any]]:
        """Return the position of each row's class in `classes`."""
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

    def check_all(self, seen: Collection[Any]) -> None:
        self.check(seen)

    def is_of(self, rows: Rows, position: int) -> tuple[Array, Array | None]:
        """Return whether each row is of this class, and where that is known (None: everywhere)."""
        return rows.class_array() == position, None

    def positions(self, rows: Rows) -> tuple[Array, Array | None]:
        """Return the position of each row's class, and where it is known (None: everywhere)."""
        return rows.class_array(), None


@dataclass(frozen=True, slots=True)
class FlagsLabel(ClassLabel):
    """One-hot or multi-label: a struct with a flag for each of the `classes`.

    `without_minus_one` is the user's `label` argument with nulls for -1, for a message.
    """

    without_minus_one: str

    def classify(self, labels: pl.Series, score: pl.Series) -> tuple[pl.Series, set[Any]]:
        """Return a struct of Booleans, null where all of them are, and the values of the flags."""
        flags, seen = [], set()
        for flag in map(nan_to_null, labels.struct.unnest()):
            if not (flag.dtype.is_numeric() or flag.dtype in (pl.Boolean, pl.Null)):
                raise InputError(
                    f"The flags in {self.column.name!r} are {flag.dtype}. "
                    "Give Booleans, or 0 and 1."
                )
            seen |= set(flag.unique().drop_nulls().head(20))
            flags.append(flag if flag.dtype == pl.Boolean else flag.cast(pl.Float64) == 1)
        self.check(seen)
        fields = pl.DataFrame(flags)
        if all(flag.has_nulls() for flag in flags):
            is_known = pl.any_horizontal(pl.all().is_not_null())
            return fields.select(pl.when(is_known).then(pl.struct(pl.all()))).to_series(), seen
        return fields.to_struct(), seen

    def check(self, seen: Collection[Any]) -> None:
        if set(seen) <= {0, 1} or set(seen) <= {-1, 1}:
            return
        advice = "Make them Boolean, with null for a flag that is unknown."
        if set(seen) <= {-1, 0, 1}:
            advice = (
                f"If -1 marks a flag to ignore, pass `{self.without_minus_one}` as the label, and "
                'missing="drop". If it means negative, replace it with 0 instead of None.'
            )
        raise InputError(
            f"The flags in {self.column.name!r} have the values {list_values(seen)}. All must be 0 "
            f"and 1, or all -1 and 1. {advice}"
        )

    def is_of(self, rows: Rows, position: int) -> tuple[Array, Array | None]:
        flag = rows.classes.struct[position]
        if not flag.has_nulls():
            return to_array(flag), None
        return to_array(flag.fill_null(False)), to_array(flag.is_not_null())

    def positions(self, rows: Rows) -> tuple[Array, Array | None]:
        flags = np.array([self.is_of(rows, position)[0] for position in range(len(self.classes))])
        n_classes = flags.sum(axis=0)
        is_known = (n_classes > 0) | ~to_array(has_null_field(rows.classes))
        if (n_classes[is_known] != 1).any():
            raise InputError(
                f'`scheme="ovo"` needs exactly one class a row, which {self.column.name!r} does '
                'not have. Use `scheme="ovr"`.'
            )
        return flags.argmax(axis=0).astype(np.int16), None if is_known.all() else is_known


def class_values(named: Sequence[Any], label: Column | None, *, are_names: bool) -> pl.Series:
    """Return the classes in the dtype of `label`. With `are_names`, parse them from text."""
    if label is None:
        classes = pl.Series(named, strict=False)
    else:
        values = [_parse(name, label) for name in named] if are_names else named
        classes = pl.concat([as_label(value, label, "A class of `score`") for value in values])
    if classes.n_unique() < len(classes):
        raise InputError(f"`score` names a class twice: {classes.to_list()}. Keep one column each.")
    return classes


def _parse(name: str, label: Column) -> Any:
    """Return the label value that a column name such as "2" spells."""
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
