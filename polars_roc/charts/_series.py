"""Which rows of a result belong together, what they are called, and which get drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_roc._inputs.segments import encode
from polars_roc._methods.results import CURVE, MEAN_CURVE, Declaration, recognise
from polars_roc._util.arrays import Array, constant
from polars_roc._util.text import segment_names
from polars_roc.charts import _theme as theme
from polars_roc.errors import InputError

Keys: TypeAlias = str | Sequence[str] | None

_ROLES = "model", "is_overall"
_ROW_KEYS = "dimension", "cohort", "slice", "bin"  # Declared columns that tell rows apart.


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
    kind: Declaration
    keys: list[str]
    codes: Array
    series: list[Series]

    @staticmethod
    def of(
        result: pl.DataFrame | pl.LazyFrame,
        kinds: Sequence[Declaration],
        needs: Sequence[str],
        source: str,
        by: Keys = None,
        *,
        without: Sequence[str] = (),
    ) -> Result:
        """Read a frame of one of these `kinds`, which must have the columns that a chart `needs`.

        `source` names the methods that give such a frame, for the error message.
        """
        frame = result if isinstance(result, pl.DataFrame) else result.collect()
        if absent := [name for name in needs if name not in frame]:
            raise InputError(f"This frame lacks the columns {absent}. Pass the result of {source}.")
        named = [by] if isinstance(by, str) else list(by or [])
        if unknown := [name for name in (*named, *without) if name not in frame]:
            raise InputError(
                f"The result has no column {unknown[0]!r}. Use one of {frame.columns}."
            )

        kind = recognise(frame.columns, kinds)
        columns = [c for c in _key_columns(frame, kind, named, without) if c not in without]
        keys = [name for name in columns if name not in _ROLES]
        if not columns:
            lone = [Series("", "", False)] if len(frame) else []
            return Result(frame, kind, keys, constant(0, len(frame)), lone)

        codes, distinct = encode([frame[name].alias("key") for name in columns])
        first_row = np.empty(len(distinct[0]), np.intp)
        first_row[codes[::-1]] = np.arange(len(codes))[::-1]
        order = first_row.argsort()
        table = {name: key.gather(order) for name, key in zip(columns, distinct, strict=True)}
        return Result(frame, kind, keys, order.argsort()[codes], _name(table, keys, len(order)))

    @property
    def key_title(self) -> str:
        return " / ".join(self.keys)

    @property
    def is_lower(self) -> Array:
        """For each row, whether a lower score means more positive."""
        if not _has_direction(self.frame, self.kind):
            return np.zeros(len(self.frame), np.bool_)
        return (self.frame["direction"] == "lower").fill_null(False).to_numpy()

    def rows(self) -> list[tuple[Series, dict[str, Any]]]:
        """Return each row's series, and its values."""
        values = self.frame.iter_rows(named=True)
        return [(self.series[code], row) for code, row in zip(self.codes, values, strict=True)]


def _has_direction(frame: pl.DataFrame, kind: Declaration) -> bool:
    """Return whether the frame has the result's `direction` column, and not a key of that name.

    Keys stand before the declared columns.
    """
    from_declared = list(dropwhile(lambda name: name not in kind.columns, frame.columns))
    if (
        not kind.holds_scores
        or "direction" not in from_declared
        or frame["direction"].dtype != pl.String
    ):
        return False
    return set(frame["direction"].unique()) <= {"higher", "lower", None}


def _key_columns(
    frame: pl.DataFrame, kind: Declaration, named: Sequence[str], axes: Sequence[str]
) -> list[str]:
    """Return the columns that tell series apart: those `named`, and undeclared ones.

    The user may have added any column after the declared ones. Such a one is a key only if it
    tells apart series that would otherwise share a name, or have none.
    """
    leading = takewhile(lambda name: name not in kind.columns, frame.columns)
    keys = list(dict.fromkeys([*named, *leading, *(n for n in _ROLES if n in frame)]))
    starts = _first_rows(frame, kind)
    others = [name for name in frame.columns if name not in (*keys, *axes, *kind.columns)]
    others = [name for name in others if name != "direction" or not _has_direction(frame, kind)]
    row_keys = [name for name in _ROW_KEYS if name in kind.columns and name in frame]
    # Floats come last: most are measurements.
    for name in sorted(others, key=lambda name: frame[name].dtype.is_float()):
        known = [*keys, *axes, *row_keys]
        is_unnamed = not set(keys) - set(_ROLES) and not frame[name].dtype.is_float()
        n_series = _n_distinct(starts, [*known, name])
        is_per_series = n_series == _n_distinct(frame, [*known, name]) or starts is frame
        if is_per_series and (is_unnamed or n_series > _n_distinct(starts, known)):
            keys.append(name)
    return keys


def _first_rows(frame: pl.DataFrame, kind: Declaration) -> pl.DataFrame:
    """Return the origin of each curve, or all rows of any other result."""
    if kind in (CURVE, MEAN_CURVE):
        return frame.filter(pl.col("fpr").fill_null(0) == 0, pl.col("tpr").fill_null(0) == 0)
    return frame


def _n_distinct(frame: pl.DataFrame, names: Sequence[str]) -> int:
    return frame[list(dict.fromkeys(names))].n_unique() if names else min(1, len(frame))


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
    """Return the positions of the series to draw, and notes on the rest.

    Beyond `limit`, the overall series and then the largest are kept.
    """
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
