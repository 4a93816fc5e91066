"""Segment keys as text."""

import json
import sys
from collections.abc import Callable, Sequence
from datetime import time
from typing import Any

import polars as pl

CROSSING = " \N{MULTIPLICATION SIGN} "
MISSING, OVERALL = "(missing)", "Overall"


def segment_names(
    keys: Sequence[pl.Series], is_overall: Sequence[bool] | None = None, separator: str = " / "
) -> list[str]:
    """Return a name for each row, for people to read. Different keys never share one."""
    columns = [[MISSING if t is None else t or "(empty)" for t in as_text(key)] for key in keys]
    identities = zip(
        is_overall or [False] * len(keys[0]), *(as_text(key) for key in keys), strict=True
    )
    names: dict[tuple[object, ...], str] = {}
    taken, row_names = {OVERALL} if is_overall else set(), []
    for identity, *texts in zip(identities, *columns, strict=True):
        if identity not in names:
            name = OVERALL if identity[0] else separator.join(texts)
            while not identity[0] and name in taken:
                name += "'"
            names[identity] = name
            taken.add(name)
        row_names.append(names[identity])
    return row_names


def key_text(keys: Sequence[pl.Series]) -> pl.Series:
    """Return one text per row. A lone null key stays null; among several it is spelled out."""
    texts = [as_text(key) for key in keys]
    if len(texts) == 1:
        return texts[0]
    parts = (pl.lit(text).fill_null(MISSING) for text in texts)
    return pl.select(pl.concat_str(parts, separator=CROSSING)).to_series()


def as_text(key: pl.Series) -> pl.Series:
    """Return values of any dtype as people write them. Nulls stay null."""
    if isinstance(key.dtype, pl.BaseExtension):
        return _extension_text(key.ext.storage(), key.dtype)
    if key.dtype == pl.Datetime and (key.dt.time() == time()).all():
        key = key.dt.date()
    if key.dtype.is_nested() or key.dtype in (pl.Duration, pl.Binary, pl.Datetime, pl.Time):
        return _texts(_spell, key)
    return key.cast(pl.String)


def _extension_text(storage: pl.Series, dtype: pl.BaseExtension) -> pl.Series:
    """Return the text of pandas' intervals and periods, which reach Polars as bare numbers."""
    if dtype.ext_name() == "pandas.interval":
        closed = json.loads(dtype.ext_metadata() or "")["closed"]
        left, right = "(["[closed in ("left", "both")], ")]"[closed in ("right", "both")]
        return _texts(lambda ends: f"{left}{ends['left']}, {ends['right']}{right}", storage)
    if dtype.ext_name() == "pandas.period" and "pandas" in sys.modules:
        freq = json.loads(dtype.ext_metadata() or "")["freq"]
        return _texts(lambda n: str(sys.modules["pandas"].Period(ordinal=n, freq=freq)), storage)
    return as_text(storage)


def _texts(spell: Callable[[Any], str], values: pl.Series) -> pl.Series:
    return pl.Series([None if v is None else spell(v) for v in values.to_list()], dtype=pl.String)


def _spell(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_spell(inner)}" for name, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_spell, value)) + "]"
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return MISSING if value is None else str(value)
