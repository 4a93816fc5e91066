"""Which rows of a result belong together, what they are called, and which get drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_roc._inputs.segments import encode
from polars_roc._util.arrays import Array, constant
from polars_roc._util.text import segment_names
from polars_roc.charts import _theme as theme
from polars_roc.errors import InputError

Keys: TypeAlias = str | Sequence[str] | None

# The columns that results start with, each with one that only such a result has.
_FIRST_COLUMNS = {"threshold": "tp", "dimension": "reference_auc", "max_fpr": "estimate"}


@dataclass(frozen=True, slots=True)
class Series:
    """One segment of one model. Either name is empty where the result has no such column."""

    segment: str
    model: str
    is_overall: bool

    @property
    def name(self) -> str:
        return " \N{MIDDLE DOT} ".join(filter(None, (self.segment, self.model))) or "All rows"


@dataclass(slots=True)
class Result:
    """A result frame, with each row assigned to a series in the order they first appear."""

    frame: pl.DataFrame
    keys: list[str]
    codes: Array
    series: list[Series]

    @staticmethod
    def of(
        result: pl.DataFrame | pl.LazyFrame,
        needs: Sequence[str],
        source: str,
        by: Keys = None,
        *,
        without: Sequence[str] = (),
    ) -> Result:
        """`source` names the methods that give the columns in `needs`."""
        frame = result if isinstance(result, pl.DataFrame) else result.collect()
        if absent := [name for name in needs if name not in frame]:
            raise InputError(f"This frame lacks the columns {absent}. Pass the result of {source}.")
        named = [by] if isinstance(by, str) else list(by or [])
        if unknown := [name for name in (*named, *without) if name not in frame]:
            raise InputError(
                f"The result has no column {unknown[0]!r}. Use one of {frame.columns}."
            )

        # A key may have the name of another result's first column.
        starts = {"auc", *needs, *(n for n, sign in _FIRST_COLUMNS.items() if sign in frame)}
        first = next(position for position, name in enumerate(frame.columns) if name in starts)
        columns = [c for c in dict.fromkeys([*named, *frame.columns[:first]]) if c not in without]
        keys = [name for name in columns if name not in ("model", "is_overall")]
        if not columns:
            lone = [Series("", "", False)] if len(frame) else []
            return Result(frame, keys, constant(0, len(frame)), lone)

        codes, distinct = encode([frame[name].alias("key") for name in columns])
        first_row = np.empty(len(distinct[0]), np.intp)
        first_row[codes[::-1]] = np.arange(len(codes))[::-1]
        order = first_row.argsort()
        table = {name: key.gather(order) for name, key in zip(columns, distinct, strict=True)}
        return Result(frame, keys, order.argsort()[codes], _name(table, keys, len(order)))

    @property
    def key_title(self) -> str:
        return " / ".join(self.keys)

    def rows(self) -> list[tuple[Series, dict[str, Any]]]:
        """Each row's series, and its values."""
        values = self.frame.iter_rows(named=True)
        return [(self.series[code], row) for code, row in zip(self.codes, values, strict=True)]


def _name(table: dict[str, pl.Series], keys: Sequence[str], size: int) -> list[Series]:
    overall = table["is_overall"].to_list() if "is_overall" in table else [False] * size
    models = segment_names([table["model"]]) if "model" in table else [""] * size
    segments = segment_names([table[key] for key in keys], overall) if keys else [""] * size
    return [
        Series(theme.safe(segment), theme.safe(model), bool(is_overall and keys))
        for segment, model, is_overall in zip(segments, models, overall, strict=True)
    ]


def undefined_note(names: Sequence[str], reason: str = "a class has no usable rows") -> list[str]:
    return [f"Undefined ({reason}): {theme.listing(names)}"] if names else []


def drawable(
    series: Sequence[Series], sizes: Sequence[float], limit: int
) -> tuple[list[int], list[str]]:
    """The positions of the series to draw, overall and largest first, and notes on the rest."""
    models = list(dict.fromkeys(one.model for one in series))
    dropped = models[len(theme.DASHES) :] if any(one.segment for one in series) else []
    notes = [f"Models not drawn: {theme.listing(dropped)}"] if dropped else []
    kept = [i for i, one in enumerate(series) if one.model not in dropped]
    if len(kept) > limit:
        notes.append(
            f"Showing the {limit:,} largest of {len(kept):,}; {len(kept) - limit:,} left out"
        )
        kept = sorted(sorted(kept, key=lambda i: (not series[i].is_overall, -sizes[i]))[:limit])
    return kept, notes
