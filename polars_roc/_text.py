"""Segment keys as text."""

from collections.abc import Sequence

import polars as pl

CROSSING = " \N{MULTIPLICATION SIGN} "


def key_text(keys: Sequence[pl.Series], separator: str = CROSSING) -> pl.Series:
    """One text per row. A lone null key stays null; among several keys it is spelled out."""
    texts = [_text(key) for key in keys]
    if len(texts) == 1:
        return texts[0]
    parts = (pl.lit(text).fill_null("null") for text in texts)
    return pl.select(pl.concat_str(parts, separator=separator)).to_series()


def _text(key: pl.Series) -> pl.Series:
    if key.dtype.is_nested() or key.dtype in (pl.Duration, pl.Binary, pl.Datetime, pl.Time):
        return pl.Series([None if v is None else str(v) for v in key.to_list()], dtype=pl.String)
    return key.cast(pl.String)
