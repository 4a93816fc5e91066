"""Which periods the others are held against."""

import numpy as np
import polars as pl

from polars_roc._util.arrays import Array, group_cumsum, group_offsets
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError


def check_reference(reference: object) -> None:
    if not isinstance(reference, pl.Expr | None):
        raise InputError(
            f"`reference` is {reference!r}. Give a Boolean expression on the period, such as "
            '`pl.col("day") < date(2025, 1, 1)`.'
        )


def reference_periods(grouping: Grouping, periods: pl.Series, reference: pl.Expr | None) -> Array:
    """Return which of a grouping's periods `reference` picks; by default each first quarter."""
    if reference is not None:
        is_chosen = chosen(periods, grouping.inner[-1].name, reference)
        if len(periods) and not is_chosen.any():
            span = f"{periods.min()!s} to {periods.max()!s}"
            raise InputError(f"`reference` picks none of the periods, {span}.")
        return is_chosen
    is_period = periods.is_not_null().to_numpy()
    if not len(periods):
        return is_period
    number = group_cumsum(is_period.astype(np.int64), group_offsets(grouping.parent_codes))
    quarter = np.ceil(grouping.sum_by_parent(is_period) / 4)
    return is_period & (number <= quarter[grouping.parent_codes])


def chosen(periods: pl.Series, name: str, reference: pl.Expr) -> Array:
    """Return which of the periods the expression picks. It sees each once, under this name."""
    try:
        picked = periods.drop_nulls().unique().sort().to_frame(name).filter(reference).to_series()
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"`reference` must be a Boolean expression on the period {name!r} alone: "
            + str(error).splitlines()[0]
        ) from error
    return periods.is_in(picked.alias("chosen").implode()).fill_null(False).to_numpy()
