"""Round numbers near a feature's quantiles, as SQL literals."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import pairwise

import numpy as np
import polars as pl

from polars_roc._util.arrays import Array
from polars_roc._util.numbers import as_typed, decimal_steps, decimal_text, rounded_down

N_QUANTILES = 128
_CENTRES = 2, 4, *range(8, 121, 8), 124, 126  # The quantiles to cut near, denser in the tails.
_FEW_VALUES = 25  # Up to this many distinct values, each gets a range of its own.
_HEAVY_TIE = 8  # So does a value that spans this many quantiles.
_SECOND = 10**6
_DAY = 86_400 * _SECOND
_FURTHEST = 290 * 365.0 * _DAY  # From the epoch. Nanoseconds fit 64 bits up to here.
_EPOCH = datetime(1970, 1, 1)


def as_numbers(values: pl.Series) -> pl.Series:
    """Return the values as Float64, with times in microseconds."""
    dtype = values.dtype
    if dtype == pl.Date:
        return values.to_physical().cast(pl.Float64) * _DAY
    if dtype.is_temporal():
        per_microsecond = {"ms": 1e-3, "us": 1, "ns": 1e3}[getattr(dtype, "time_unit", "ns")]
        return (values.to_physical().cast(pl.Float64) / per_microsecond).floor()
    return values.cast(pl.Float64)


def cut_literals(quantiles: Array, dtype: pl.DataType) -> tuple[list[str], list[str]]:
    """Return an ordered feature's cuts to search, and those with finer ones, as SQL literals.

    Each cut begins a range. `quantiles` run from the least value to the greatest.
    """
    if dtype.is_temporal():  # A sentinel such as `datetime.max` lies beyond what SQL can write.
        quantiles = quantiles.clip(-_FURTHEST, _FURTHEST)
    distinct, counts = np.unique(quantiles, return_counts=True)
    between = neighbours = list(pairwise(distinct.tolist()))
    if len(distinct) > _FEW_VALUES:
        is_heavy = counts >= _HEAVY_TIE
        between = [between[n] for n in np.flatnonzero(is_heavy[1:] | is_heavy[:-1])]
        for centre in _CENTRES:
            room = min(4, centre // 2, (N_QUANTILES - centre) // 2)
            low, high = quantiles[[centre - room, centre + room]].tolist()
            between += [(low, high)] if low < high else []

    def literals(ranges: list[tuple[float, float]]) -> list[str]:
        cuts = sorted({_roundest(low, high, dtype) for low, high in ranges})
        return list(dict.fromkeys(_literal(cut, dtype) for cut in cuts))

    return literals(between), literals(between + neighbours)


def _roundest(low: float, high: float, dtype: pl.DataType) -> Decimal:
    """Return the roundest value above `low` and up to `high`."""
    lowest, highest = as_typed(low, dtype), as_typed(high, dtype)
    return next((c for c in _rounded_down(highest, lowest, dtype) if c > lowest), highest)


def _rounded_down(value: Decimal, low: Decimal, dtype: pl.DataType) -> Iterator[Decimal]:
    """Yield `value` rounded down to ever finer steps."""
    if dtype in (pl.Date, pl.Datetime):
        month = (_EPOCH + timedelta(microseconds=int(value))).date().replace(day=1)
        yield Decimal((month - _EPOCH.date()).days * _DAY)
    if dtype.is_temporal():
        steps = [Decimal(n) for n in (_DAY, 3600 * _SECOND, 60 * _SECOND, _SECOND, 1000, 1)]
    else:
        steps = list(decimal_steps(max(abs(value), abs(low)), (5, 1)))
    yield from (rounded_down(value, step) for step in steps)


def _literal(cut: Decimal, dtype: pl.DataType) -> str:
    if dtype == pl.Duration:
        seconds, rest = divmod(abs(int(cut)), _SECOND)
        length = f"INTERVAL '{seconds} seconds{f' {rest} microseconds' if rest else ''}'"
        return length if cut >= 0 else f"{length} * -1"
    if dtype.is_temporal():
        moment = _EPOCH + timedelta(microseconds=int(cut))
        if dtype == pl.Datetime:
            return f"TIMESTAMP '{moment}'"
        return f"DATE '{moment.date()}'" if dtype == pl.Date else f"TIME '{moment.time()}'"
    return decimal_text(cut) if dtype.is_float() else format(cut.normalize() + 0, "f")
