"""The stored layout of a tally, and the rule for reading it. docs/rules.md documents both."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.weights import MAX_ROWS, MAX_WEIGHT
from polars_roc._util.arrays import Array
from polars_roc.errors import InputError

MARK, VERSION = "polars_roc_tally", 1
TOLERANCE = 0.005  # The default.
FEW_SCORES = 10  # A segment keeps all its distinct scores if they are at most this / tolerance.
_WEIGHT_FIELDS = {"weight": pl.Float64(), "grain": pl.Float64()}

_NEED_ROWS = {
    "baseline": "Compare it with a number, or use `trend` or `cohorts`.",
    "cost_fp": "Give the costs as numbers.",
    "cost_fn": "Give the costs as numbers.",
}


class Entries(NamedTuple):
    """One model's entries. Those without a score pad the frame, or count missing rows."""

    score: pl.Series
    count: Array  # type: ignore[assignment]
    weight: Array | None
    mean_weight: Array | None
    missing: Array


def tally_dtype(score: pl.DataType, *, is_weighted: bool) -> pl.Struct:
    fields = {MARK: pl.UInt8(), "score": score, "rows": pl.Int64()}
    return pl.Struct(fields | (_WEIGHT_FIELDS if is_weighted else {}))


def is_tally(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Struct) and MARK in dtype.to_schema()


def untallied(column: Column) -> Column:
    """Return a tally column as the score that it stands for, and any other unchanged."""
    if not is_tally(column.dtype):
        return column
    assert isinstance(column.dtype, pl.Struct)
    fields = pl.Schema(column.dtype.to_schema())
    is_weighted = "weight" in fields
    expected = tally_dtype(pl.Null(), is_weighted=is_weighted).to_schema()
    if fields.keys() != expected.keys() or not all(
        fields[name].is_numeric() for name in fields if name != "score"
    ):
        raise InputError(
            f"The tally {column.name!r} has the fields {dict(fields)}, which are not those of "
            f"version {VERSION}. It is damaged, or needs a later polars_roc."
        )
    return replace(column, dtype=fields["score"], tally="weighted" if is_weighted else "counted")


def check_options(tally: str, roles: Iterable[str]) -> None:
    """Refuse the column arguments that do not go with a tally."""
    for role in roles:
        if role in _NEED_ROWS:
            raise InputError(
                f"`{role}` needs each row, and {tally!r} is a tally. {_NEED_ROWS[role]}"
            )
        if role in ("weight", "count", "trials"):
            raise InputError(
                f"The tally {tally!r} already holds its rows' amounts. Leave `{role}` out."
            )


def read_entries(
    values: pl.Series, labels: pl.Series, column: Column, *, is_label_computed: bool
) -> Entries:
    """Return the entries of a tally column, and refuse a damaged one."""

    def refuse_if(is_wrong: pl.Series | Array, fault: str) -> None:
        if is_wrong.any():
            raise InputError(
                f"The tally {column.name!r} is damaged: an entry {fault}. Tally those rows again."
            )

    fields, is_entry = values.struct.unnest(), values.is_not_null()
    if len(unknown := fields[MARK].filter(fields[MARK] != VERSION)):
        raise InputError(
            f"The tally {column.name!r} is of version {unknown[0]}, and this polars_roc reads "
            f"version {VERSION}. Upgrade it."
        )
    score, has_score = fields["score"], fields["score"].is_not_null().to_numpy()
    refuse_if(fields[MARK].is_null() & is_entry, "has no version")
    refuse_if(score.is_not_null() & labels.is_null(), "lacks its label")
    if not is_label_computed:  # An expression may well give the count of missing rows a label.
        refuse_if(is_entry & score.is_null() & labels.is_not_null(), "has a label but no score")
    if score.dtype.is_float():
        refuse_if(score.is_nan(), "has NaN as its score")

    def numbers(name: str, used: Array, most: float) -> Array:
        amounts = np.where(used, fields[name].cast(pl.Float64).to_numpy(), 1)
        refuse_if(~((amounts > 0) & (amounts < most)), f"has an impossible value in {name!r}")
        return amounts

    rows = numbers("rows", is_entry.to_numpy(), MAX_ROWS)
    refuse_if(rows % 1 != 0, "has a fraction of a row")
    refuse_if(rows.sum(keepdims=True) >= MAX_ROWS, "takes the rows past 2^53")
    count = rows.astype(np.int64)
    missing = count * (is_entry.to_numpy() & ~has_score)
    if column.tally != "weighted":
        return Entries(score, count, None, None, missing)
    # Joined to weighted tallies, the entries of one without weights have neither field.
    is_plain = (fields["weight"].is_null() & fields["grain"].is_null()).to_numpy()
    weight_sum, mean_weight = (
        numbers(name, has_score & ~is_plain, MAX_WEIGHT * MAX_ROWS) for name in _WEIGHT_FIELDS
    )
    weight_sum = np.where(is_plain, rows, weight_sum)
    refuse_if(mean_weight > weight_sum * (1 + 1e-9), "has a 'grain' above its 'weight'")
    return Entries(score, count, weight_sum / count, mean_weight, missing)
