"""Segment keys as text."""

from collections.abc import Sequence
from datetime import time

import polars as pl

CROSSING = " \N{MULTIPLICATION SIGN} "
MISSING, OVERALL = "(missing)", "Overall"


def segment_names(keys: Sequence[pl.Series], is_overall: Sequence[bool] | None = None) -> list[str]:
    """A name for each row, for people to read. Different keys never share one."""
    columns = [[MISSING if t is None else t or "(empty)" for t in _text(key)] for key in keys]
    identities = zip(
        is_overall or [False] * len(keys[0]), *(_text(key) for key in keys), strict=True
    )
    names: dict[tuple[object, ...], str] = {}
    taken, found = {OVERALL} if is_overall else set(), []
    for identity, *texts in zip(identities, *columns, strict=True):
        if identity not in names:
            name = OVERALL if identity[0] else " / ".join(texts)
            while not identity[0] and name in taken:
                name += "'"
            names[identity] = name
            taken.add(name)
        found.append(names[identity])
    return found


def key_text(keys: Sequence[pl.Series]) -> pl.Series:
    """One text per row. A lone null key stays null; among several keys it is spelled out."""
    texts = [_text(key) for key in keys]
    if len(texts) == 1:
        return texts[0]
    parts = (pl.lit(text).fill_null(MISSING) for text in texts)
    return pl.select(pl.concat_str(parts, separator=CROSSING)).to_series()


def _text(key: pl.Series) -> pl.Series:
    if key.dtype == pl.Datetime and (key.dt.time() == time()).all():
        key = key.dt.date()
    if key.dtype.is_nested() or key.dtype in (pl.Duration, pl.Binary, pl.Datetime, pl.Time):
        return pl.Series([None if v is None else str(v) for v in key.to_list()], dtype=pl.String)
    return key.cast(pl.String)
