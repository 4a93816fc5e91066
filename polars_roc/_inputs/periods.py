"""The rule for `time`: its periods must have an order that is beyond doubt."""

from datetime import timedelta

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column, IntoColumn, Resolver
from polars_roc._util.arrays import Array
from polars_roc.errors import InputError

MAX_PERIODS = 2000
_UNORDERED_TEXT = pl.String, pl.Categorical


def resolve_time(resolver: Resolver, time: IntoColumn, every: str | timedelta | None) -> Column:
    """Return the column of each row's period."""
    column = resolver.one(time, "time")
    dtype = column.dtype
    if not (
        dtype.is_temporal() or dtype.is_numeric() or dtype in (pl.Enum, pl.Null, *_UNORDERED_TEXT)
    ):
        raise InputError(f"`time` is {dtype}, which has no order. Give dates, numbers or an Enum.")
    if every is None and dtype.is_float():
        return resolver.one(column.expr.fill_nan(None).alias(column.name), "time")
    if every is None:
        return column
    if dtype not in (pl.Date, pl.Datetime):
        raise InputError(
            f"`every` truncates dates, but `time` is {dtype}. Parse it, or leave `every` out."
        )
    try:
        pl.Series([0]).cast(dtype).dt.truncate(every)
    except (pl.exceptions.PolarsError, TypeError) as error:
        raise InputError(
            f'`every` is {every!r}. Give a period such as "1d", "1w" or "1mo".'
        ) from error
    return resolver.one(column.expr.dt.truncate(every).alias(column.name), "time")


def period_numbers(periods: pl.Series) -> Array:
    """Return each period's place in time, NaN for null. A skipped period leaves a gap."""
    distinct = periods.drop_nulls().unique().sort()
    steps = np.ones(max(len(distinct) - 1, 0))
    if len(steps) and has_distances(distinct):
        gaps = np.diff(distinct.to_physical().cast(pl.Float64).to_numpy())
        steps = np.maximum(np.rint(gaps / np.quantile(gaps, 0.25, method="lower")), 1)

    position = periods.rank("dense").fill_null(0).to_numpy()
    return np.concatenate([[np.nan, 0], steps.cumsum()])[position]


def has_distances(distinct: pl.Series) -> bool:
    """Return whether the differences between periods measure time.

    Long numbers may be codes such as 202412, which is as near to 202501 as to 202411.
    """
    if distinct.dtype.is_numeric():
        return bool((distinct.cast(pl.Float64).abs() < 10_000).all())
    return distinct.dtype not in _UNORDERED_TEXT


def check_periods(periods: pl.Series, name: str) -> None:
    """Refuse the periods that occur, if they are too many, or text that may sort wrongly."""
    periods = periods.drop_nulls().unique().sort()
    if len(periods) > MAX_PERIODS:
        raise InputError(
            f"`time` has {len(periods):,} different values; the limit is {MAX_PERIODS:,}. Pass "
            f'each row\'s period, such as `pl.col({name!r}).dt.truncate("1w")`.'
        )
    if (
        periods.dtype in _UNORDERED_TEXT
        and len(periods) > 1
        and not _sorts_as_time(periods.cast(pl.String))
    ):
        raise InputError(
            f"`time` is text such as {periods[0]!r}, which may not sort as time does. Write the "
            "year first and pad with zeros, as in '2024-01'; or parse it with `.str.to_date(...)`; "
            "or cast it to a `pl.Enum` that lists the periods in order."
        )


def _sorts_as_time(texts: pl.Series) -> bool:
    """Return whether all share one format, and begin with the year or hold one short number."""
    is_alike = texts.str.replace_all(r"\d", "0").n_unique() == 1
    return is_alike and bool(texts.str.contains(r"^\D*((19|20)\d\d|\d{1,3}\D*$)").all())
