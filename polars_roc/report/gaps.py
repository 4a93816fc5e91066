"""Periods in which no test can see a fault, because the rows are missing."""

from collections.abc import Iterator

import polars as pl

from polars_roc.report.evaluation import Evaluation, over_time
from polars_roc.report.findings import Finding
from polars_roc.report.stories import spans
from polars_roc.report.words import listing, percent

_LEAST_ROWS = 30
_LEAST_RISE = 0.25  # In the share of rows that lack a value.


def findings(found: Evaluation) -> Iterator[Finding]:
    whole = _counts(found, "trend")
    divided = over_time("trend", "tpr", True)
    parts = _counts(found, divided).partition_by("name") if divided in found else []
    lost = [own for own in [whole, *parts] if own["is_lost"].any()]
    # Where most segments lose rows, or all rows show it, one sentence says it.
    if lost and (lost[0] is not whole or 0 < len(lost) - 1 <= len(parts) / 2):
        lost = [own for own in lost if own is not whole]
    else:
        lost = lost[:1]
    if lost:
        places = [
            (f"in {found.place(own['name'][0])} " if own is not whole else "")
            + f"{spans(own['period'], own['is_lost'].to_numpy())} ({percent(_share(own))} of them)"
            for own in lost
        ]
        yield Finding(f"Rows lack a value and were left out {listing(places, 3)}.", 1.0)

    periods = whole["period"].to_list()
    stopped = [
        f"{found.place(own['name'][0])} after {own['period'][-1]}"
        for own in parts
        if _has_stopped(own, periods)
    ]
    if stopped:
        yield Finding(f"There are no more rows in {listing(stopped, 3)}.", 0.5)


def _counts(found: Evaluation, table: str) -> pl.DataFrame:
    """All models have the same rows."""
    rows = found.by_period(table).filter(pl.col("is_timed"), model=found.lead)
    missing = pl.col("n_missing") if "n_missing" in rows else pl.lit(0)
    rows = rows.with_columns(missing=missing, rows=missing + pl.col("n_pos") + pl.col("n_neg"))
    share = pl.col("missing") / pl.col("rows")
    has_risen = share > share.fill_nan(None).quantile(0.25).over("name") + _LEAST_RISE
    return rows.with_columns(is_lost=(pl.col("missing") >= _LEAST_ROWS) & has_risen)


def _share(series: pl.DataFrame) -> float:
    return series.filter("is_lost").select(pl.sum("missing") / pl.sum("rows")).item()


def _has_stopped(series: pl.DataFrame, periods: list[str]) -> bool:
    """It had rows enough in each of several periods, and has none in the latest."""
    first, last = (periods.index(series["period"][end]) for end in (0, -1))
    is_steady = len(series) == last - first + 1 >= 4 and (series["rows"] >= _LEAST_ROWS).all()
    return is_steady and last < len(periods) - 1
