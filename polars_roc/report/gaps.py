"""Periods in which no test can see a fault, because the rows are missing."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from polars_roc._inference.inference import MIN_UNITS
from polars_roc._util.arrays import Array
from polars_roc.report.evaluation import Evaluation, over_time
from polars_roc.report.findings import Finding
from polars_roc.report.missing import LEAST_ROWS, is_local
from polars_roc.report.stories import spans
from polars_roc.report.words import listing, percent

_LEAST_PERIODS = 8
_LEAST_RISE = 0.25  # In the share of rows that lack a value.
_LONG_BREAK = 2.5  # Times the next longest step between periods.


def alarms(found: Evaluation) -> Iterator[Finding]:
    # Only in tallies can the models have different rows.
    models = found.request.models if found.request.inputs.is_tallied else [found.lead]
    lost = {model: _lost(found, model) for model in models}
    for places in filter(None, dict.fromkeys(lost.values())):
        own = [model for model in models if lost[model] == places]
        what = "a value" if own == models else f"a score of {listing(own)}"
        yield Finding(f"Rows lack {what} and were left out {places}.", 1.0)

    periods = _counts(found, "trend", found.lead)["period"].to_list()
    stopped = [
        f"{found.place(own['name'][0])} after {own['period'][-1]}"
        for own in _by_segment(found, found.lead)
        if _has_stopped(own, periods)
    ]
    if stopped:
        yield Finding(f"There are no more rows in {listing(stopped, 3)}.", 0.5)


def unjudged(found: Evaluation) -> Iterator[Finding]:
    """The latest periods lack a class that earlier ones had, as when labels come late."""
    rows = _counts(found, "trend", found.lead)
    is_short = pl.min_horizontal("n_pos", "n_neg") < MIN_UNITS
    is_latest = rows.select(is_short.cum_min(reverse=True).cast(pl.Boolean)).to_series()
    latest = rows.filter(is_latest)
    if 0 < len(latest) < len(rows) and not latest["is_lost"].all():
        kinds = {"n_pos": "positives", "n_neg": "negatives"}
        few = " or ".join(kind for n, kind in kinds.items() if (latest[n] < MIN_UNITS).any())
        when = spans(rows["period"], is_latest.to_numpy())
        yield Finding(f"There are too few {few} for a verdict {when}.")


def breaks(found: Evaluation) -> Iterator[Finding]:
    """One break in the rows that is far longer than any regular one, such as a weekend."""
    whole = _counts(found, "trend", found.lead)
    times, places = whole[str(found.request.time)], {p: n for n, p in enumerate(whole["period"])}
    is_measured = times.dtype.is_numeric() or times.dtype.is_temporal()
    spots = [_break(whole, times.to_physical().cast(pl.Float64).to_numpy())] if is_measured else []
    for own in _by_segment(found, found.lead):
        if span := _break(own, np.array([places[period] for period in own["period"]])):
            spots.append(f"in {found.place(own['name'][0])} {span}")
    if spots := list(filter(None, spots)):
        yield Finding(f"There are no rows {listing(spots, 3)}.")


def _lost(found: Evaluation, model: str) -> str:
    """Where and when many more rows than usual were left out."""
    whole, parts = _counts(found, "trend", model), _by_segment(found, model)
    hit = [own for own in parts if own["is_lost"].any()]
    if not is_local(len(hit), len(parts)) and whole["is_lost"].any():
        return _when_lost(whole)
    places = [f"in {found.place(own['name'][0])} {_when_lost(own)}" for own in hit]
    return listing(places, 3) if places else ""


def _when_lost(series: pl.DataFrame) -> str:
    share = series.filter("is_lost").select(pl.sum("missing") / pl.sum("rows")).item()
    return f"{spans(series['period'], series['is_lost'].to_numpy())} ({percent(share)} of them)"


def _break(series: pl.DataFrame, positions: Array) -> str:
    steps = np.diff(positions)
    if len(series) < _LEAST_PERIODS or not (series["rows"] >= LEAST_ROWS).all():
        return ""
    *_, second, longest = steps.argsort().tolist()
    if not steps[longest] > _LONG_BREAK * steps[second]:
        return ""
    return f"between {series['period'][longest]} and {series['period'][longest + 1]}"


def _has_stopped(series: pl.DataFrame, periods: list[str]) -> bool:
    """It had rows enough in each of several periods, and has none in the latest."""
    first, last = (periods.index(series["period"][end]) for end in (0, -1))
    is_steady = len(series) == last - first + 1 >= 4 and (series["rows"] >= LEAST_ROWS).all()
    return is_steady and last < len(periods) - 1


def _by_segment(found: Evaluation, model: str) -> list[pl.DataFrame]:
    divided = over_time("trend", "tpr", True)
    return _counts(found, divided, model).partition_by("name") if divided in found else []


def _counts(found: Evaluation, table: str, model: str) -> pl.DataFrame:
    rows = found.by_period(table).filter(pl.col("is_timed"), model=model)
    missing = pl.col("n_missing") if "n_missing" in rows else pl.lit(0)
    rows = rows.with_columns(missing=missing, rows=missing + pl.col("n_pos") + pl.col("n_neg"))
    share = pl.col("missing") / pl.col("rows")
    has_risen = share > share.fill_nan(None).quantile(0.25).over("name") + _LEAST_RISE
    return rows.with_columns(is_lost=(pl.col("missing") >= LEAST_ROWS) & has_risen)
