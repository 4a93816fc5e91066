"""Numbers and lists as the report writes them."""

from collections.abc import Callable
from typing import Any, TypeAlias

import polars as pl

Row: TypeAlias = dict[str, Any]

DASH = "\N{EN DASH}"
_LISTED = 5


def percent(rate: float | None) -> str:
    if rate is None:
        return DASH
    if 0 < rate < 0.01:
        return f"{100 * rate:#.2g}%"
    return f"{rate:.2%}" if 0 < rate < 0.1 else f"{rate:.1%}"


def threshold_text(row: Row) -> str:
    value = row["threshold"]
    if value is None:
        return DASH if row["flag_rate"] is None else "none flagged"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def listing(rows: pl.DataFrame, spell: Callable[[Row], str] = lambda row: str(row["name"])) -> str:
    """The first few rows in words, and the number of the others."""
    shown = [spell(row) for row in rows.head(_LISTED).iter_rows(named=True)]
    if len(rows) > _LISTED:
        shown.append(f"{len(rows) - _LISTED:,} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))
