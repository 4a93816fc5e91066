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

_LEAST_PERIODS = 8  # To tell a break from the regular steps.
_LEAST_STEADY_PERIODS = 4  # To say that a segment has stopped.
_LEAST_RISE = 0.25  # In the share of rows that lack a value.
_LONG_BREAK = 2.5  # Times the next longest step between periods.


def alarms(evaluation: Evaluation) -> Iterator[Finding]:
    """Yield alarms for periods in which many rows were left out, and for segments that stopped."""
    # Only in tallies can the models have different rows.
    models = (
        evaluation.request.models if evaluation.request.inputs.is_tallied else [evaluation.lead]
    )
    lost = {model: _lost(evaluation, model) for model in models}
    for places in filter(None, dict.fromkeys(lost.values())):
        affected = [model for model in models if lost[model] == places]
        what = "a value" if affected == models else f"a score of {listing(affected)}"
        yield Finding(f"Rows lack {what} and were left out {places}.", 1.0)

    periods = _counts(evaluation, "trend", evaluation.lead)["period"].to_list()
    stopped = [
        f"{evaluation.place(series['name'][0])} after {series['period'][-1]}"
        for series in _by_segment(evaluation, evaluation.lead)
        if _has_stopped(series, periods)
    ]
    if stopped:
        yield Finding(f"There are no more rows in {listing(stopped, 3)}.", 0.5)


def unjudged(evaluation: Evaluation) -> Iterator[Finding]:
    """Yield a finding if only the latest periods are short of a class, as when labels come late."""
    rows = _counts(evaluation, "trend", evaluation.lead)
    is_short = pl.min_horizontal("n_pos", "n_neg") < MIN_UNITS
    is_latest = rows.select(is_short.cum_min(reverse=True).cast(pl.Boolean)).to_series()
    latest = rows.filter(is_latest)
    if 0 < len(latest) < len(rows) and not latest["is_lost"].all():
        kinds = {"n_pos": "positives", "n_neg": "negatives"}
        few = " or ".join(kind for n, kind in kinds.items() if (latest[n] < MIN_UNITS).any())
        when = spans(rows["period"], is_latest.to_numpy())
        yield Finding(f"There are too few {few} for a verdict {when}.")


def breaks(evaluation: Evaluation) -> Iterator[Finding]:
    """Yield a finding for a break in the rows far longer than a regular one, such as a weekend."""
    overall = _counts(evaluation, "trend", evaluation.lead)
    times, places = (
        overall[str(evaluation.request.time)],
        {p: n for n, p in enumerate(overall["period"])},
    )
    is_measured = times.dtype.is_numeric() or times.dtype.is_temporal()
    spots = (
        [_break(overall, times.to_physical().cast(pl.Float64).to_numpy())] if is_measured else []
    )
    for series in _by_segment(evaluation, evaluation.lead):
        if span := _break(series, np.array([places[period] for period in series["period"]])):
            spots.append(f"in {evaluation.place(series['name'][0])} {span}")
    if spots := list(filter(None, spots)):
        yield Finding(f"There are no rows {listing(spots, 3)}.")


def _lost(evaluation: Evaluation, model: str) -> str:
    """Return where and when many more rows than usual were left out, in words."""
    overall, segments = _counts(evaluation, "trend", model), _by_segment(evaluation, model)
    hit = [series for series in segments if series["is_lost"].any()]
    if not is_local(len(hit), len(segments)) and overall["is_lost"].any():
        return _when_lost(overall)
    places = [f"in {evaluation.place(series['name'][0])} {_when_lost(series)}" for series in hit]
    return listing(places, 3) if places else ""


def _when_lost(series: pl.DataFrame) -> str:
    share = series.filter("is_lost").select(pl.sum("missing") / pl.sum("rows")).item()
    return f"{spans(series['period'], series['is_lost'].to_numpy())} ({percent(share)} of them)"


def _break(series: pl.DataFrame, positions: Array) -> str:
    """Return "between x and y" for the longest step between periods, if it stands out."""
    steps = np.diff(positions)
    if len(series) < _LEAST_PERIODS or not (series["rows"] >= LEAST_ROWS).all():
        return ""
    *_, second, longest = steps.argsort().tolist()
    if not steps[longest] > _LONG_BREAK * steps[second]:
        return ""
    return f"between {series['period'][longest]} and {series['period'][longest + 1]}"


def _has_stopped(series: pl.DataFrame, periods: list[str]) -> bool:
    """Return whether a segment had enough rows in several periods, and has none in the latest."""
    first, last = (periods.index(series["period"][end]) for end in (0, -1))
    is_steady = (
        len(series) == last - first + 1 >= _LEAST_STEADY_PERIODS
        and (series["rows"] >= LEAST_ROWS).all()
    )
    return is_steady and last < len(periods) - 1


def _by_segment(evaluation: Evaluation, model: str) -> list[pl.DataFrame]:
    divided = over_time("trend", "tpr", True)
    return _counts(evaluation, divided, model).partition_by("name") if divided in evaluation else []


def _counts(evaluation: Evaluation, table: str, model: str) -> pl.DataFrame:
    """Return a model's periods, with `is_lost` where many more rows than usual were left out."""
    rows = evaluation.by_period(table).filter(pl.col("is_timed"), model=model)
    missing = pl.col("n_missing") if "n_missing" in rows else pl.lit(0)
    rows = rows.with_columns(missing=missing, rows=missing + pl.col("n_pos") + pl.col("n_neg"))
    share = pl.col("missing") / pl.col("rows")
    has_risen = share > share.fill_nan(None).quantile(0.25).over("name") + _LEAST_RISE
    return rows.with_columns(is_lost=(pl.col("missing") >= LEAST_ROWS) & has_risen)
