"""The rules for sampling weights and row counts."""

from typing import NamedTuple

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._util.arrays import Array, bounds
from polars_roc._util.series import to_array
from polars_roc.errors import InputError

MAX_ROWS = 2**53  # Float64 counts exactly up to here.
MAX_WEIGHT = 1e280  # Times MAX_ROWS, this is still finite.


class Amounts(NamedTuple):
    """What each of some entries stands for: one row, or several.

    Attributes
    ----------
    count
        How many rows; None for one each.
    weight_sum
        Their total weight; None for unweighted data.
    mean_weight
        The weighted mean of their weights: the sum of squares over the sum. Unlike the sum of
        squares, it neither overflows nor underflows. None where it equals `weight_sum`.
    """

    count: Array | None  # type: ignore[assignment]
    weight_sum: Array | None
    mean_weight: Array | None


def check_amount(column: Column, role: str) -> None:
    if isinstance(column.dtype, pl.Array | pl.List):
        lists = f"pl.col({column.name!r}).{'arr' if column.dtype == pl.Array else 'list'}"
        raise InputError(
            f"The {role} {column.name!r} is {column.dtype}, not a number. If it has one for each "
            'class, call `per_class`, and then a method with `by="class"` and '
            f"`{role}={lists}.get(pl.int_range(pl.len()) % {lists}.len())`."
        )
    if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        raise InputError(
            f"The {role} {column.name!r} is {column.dtype}, not a number. Cast it to one."
        )


def read_weights(values: pl.Series, column: Column, role: str) -> tuple[Array, bool]:
    """Return weights or costs as Float64, with 1 for a missing one, and whether any is 0."""
    weights, lowest, highest = _read(values, column, role)
    if highest > MAX_WEIGHT:
        raise InputError(
            f"The {role} {column.name!r} has the value {highest}. It must be finite "
            f"and at most {MAX_WEIGHT}: filter such rows out, or scale it down."
        )
    return weights, lowest == 0


def read_counts(values: pl.Series, column: Column, role: str) -> tuple[Array, bool]:
    """Return counts as Int64, with 1 for a missing one, and whether any is 0."""
    counts, lowest, highest = _read(values, column, role)
    check_total(highest, column)
    check_total(counts.sum(), column)
    whole = counts.astype(np.int64)
    if not values.dtype.is_integer() and (fractional := counts != whole).any():
        fix = "Pass fractions as `weight`."
        if role != "count":
            fix = "With `trials`, the label and the trials are whole numbers, not rates."
        raise InputError(
            f"The {role} {column.name!r} has the fractional value {counts[fractional][0]}. {fix}"
        )
    return whole, lowest == 0


def check_total(rows: float, column: Column) -> None:
    if rows >= MAX_ROWS:
        raise InputError(
            f"The count {column.name!r} adds up to {rows:.3g} rows or more; it must be finite and "
            "under 2^53. Filter such rows out, or pass the column as `weight`."
        )


def _read(values: pl.Series, column: Column, role: str) -> tuple[Array, float, float]:
    values = values.cast(pl.Float64)
    numbers = to_array(values.fill_null(1) if values.has_nulls() else values)
    lowest, highest = bounds(numbers) if len(numbers) else (1, 1)
    if lowest < 0:
        raise InputError(
            f"The {role} {column.name!r} has the negative value {lowest}. "
            f"Filter such rows out, or set their {role} to 0."
        )
    return numbers, lowest, highest
