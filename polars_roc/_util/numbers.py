"""Numbers for people to read, and to type back."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_FLOOR, Decimal
from math import isfinite
from typing import Any

import numpy as np
import polars as pl

_FLOATS: dict[pl.DataType, Any] = {pl.Float16(): np.float16, pl.Float32(): np.float32}


def as_typed(value: float, dtype: pl.DataType) -> Decimal:
    """Return the shortest decimal that reads back as this float: 0.7, not 0.69999999."""
    return Decimal(str(_FLOATS.get(dtype, np.float64)(value)))


def decimal_steps(size: Decimal, digits: Sequence[int] = (1,)) -> Iterator[Decimal]:
    """Return ever finer rounding steps: `digits` times each power of ten from above `size`."""
    top = size.adjusted() + 1
    return (Decimal(d).scaleb(power) for power in range(top, top - 19, -1) for d in digits)


def rounded_down(value: Decimal, step: Decimal) -> Decimal:
    return (value / step).to_integral_value(ROUND_FLOOR) * step


def decimal_text(value: Decimal) -> str:
    is_plain = not value or -7 < value.adjusted() < 16
    return format(value.normalize() + 0, "f" if is_plain else "e")


def threshold_text(value: object, dtype: pl.DataType, beyond: object = None) -> str:
    """Return the shortest text of a threshold that flags the same rows.

    `beyond` is the nearest score that is not flagged, if that is known.
    """
    if not isinstance(value, float) or not isfinite(value):
        return str(value)
    exact = as_typed(value, dtype)
    if not isinstance(beyond, float) or not isfinite(beyond) or value % 1 == beyond % 1 == 0:
        return decimal_text(exact)
    sign = 1 if beyond < value else -1
    with np.errstate(over="ignore"):
        # The scores may be narrower than their thresholds, and a typed number takes their dtype.
        kinds = [k for k in (np.float64, *_FLOATS.values()) if float(k(beyond)) == beyond]
        for step in decimal_steps(Decimal(abs(value / 2 - beyond / 2)) * 2):
            short = sign * rounded_down(sign * exact, step)
            if all(sign * (float(kind(float(short))) - beyond) > 0 for kind in kinds):
                return decimal_text(short)
    return decimal_text(exact)


def percent(rate: float) -> str:
    """Return a rate as a percentage that shows two digits of it and of its complement."""
    nearest = min(rate, 1 - rate)
    decimals = 1 if nearest <= 0 else max(1, -1 - int(np.floor(np.log10(nearest))))
    return f"{rate:.{min(decimals, 9)}%}"
