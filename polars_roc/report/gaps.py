"""Segments and periods in which no test can see a fault, because the rows are missing."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from polars_roc._inference.inference import MIN_UNITS
from polars_roc._util.arrays import Array
from polars_roc.report.evaluation import Evaluation, over_time
from polars_roc.report.findings import Finding
from polars_roc.report.stories import spans
from polars_roc.report.words import listing, percent

MISSING_SHARE = pl.col("n_missing") / pl.sum_horizontal("n_missing", "n_pos", "n_neg")
_LEAST_ROWS = 30
_LEAST_PERIODS = 8
_NOTABLE_SHARE = 0.1
_LEAST_RISE = 0.25  # In the share of rows that lack a value.


def left_out(found: Evaluation) -> list[Finding]:
    """An alarm only if one model lacks scores that another has: it is then spared those rows."""
    if not len(rows := emptied(found)):
        return []
    parts = rows.remove("is_overall")
    is_general = len(parts) < len(rows) and not 0 < len(parts) <= found.n_segments / 2
    rows = rows.filter("is_overall") if is_general else parts
    models = [m for m, n in found.unscored.items() if 2 * n >= rows["n_missing"].sum()]
    is_own = 0 < len(models) < len(found.request.models)
    places = [
        percent(share) + " of the rows" + ("" if is_overall else f" in {found.place(name)}")
        for name, is_overall, share in rows["name", "is_overall", "share"].rows()
    ]
    what = f"a score of {listing(models)}" if is_own else "a value"
    whole = found.overall("summary", found.lead)
    harm = int(rows["n_missing"].sum()) / (whole["n_missing"] + whole["n_pos"] + whole["n_neg"])
    return [
        Finding(f"Left out for lack of {what}: {listing(places, 3)}.", harm if is_own else None)
    ]


def emptied(found: Evaluation) -> pl.DataFrame:
    """The segments, and perhaps all rows, of which a notable `share` was left out."""
    rows = found.named("summary")
    if "n_missing" not in rows:
        return rows.clear()
    rows = rows.with_columns(share=MISSING_SHARE)
    rows = rows.filter(pl.col("n_missing") >= _LEAST_ROWS, pl.col("share") >= _NOTABLE_SHARE)
    rows = rows.sort("share", descending=True, maintain_order=True)
    return rows.unique(["name", "is_overall"], keep="first", maintain_order=True)


def unjudged(found: Evaluation) -> Iterator[Finding]:
    """The latest periods lack a class that earlier ones had, as when labels come late."""
    rows = _counts(found, "trend")
    is_short = pl.min_horizontal("n_pos", "n_neg") < MIN_UNITS
    is_latest = rows.select(is_short.cum_min(reverse=True).cast(pl.Boolean)).to_series()
    latest, earlier = rows.filter(is_latest), rows.filter(~is_latest)
    if len(latest) and len(earlier) and not latest["is_lost"].all():
        kind = "positives" if latest["n_pos"].sum() <= latest["n_neg"].sum() else "negatives"
        yield Finding(
            f"There are too few {kind} for a verdict {spans(rows['period'], is_latest.to_numpy())}."
        )


def breaks(found: Evaluation) -> Iterator[Finding]:
    """One break in the rows that is far longer than any regular one, such as a weekend."""
    whole = _counts(found, "trend")
    times, places = whole[str(found.request.time)], {p: n for n, p in enumerate(whole["period"])}
    is_measured = times.dtype.is_numeric() or times.dtype.is_temporal()
    spots = [_break(whole, times.to_physical().cast(pl.Float64).to_numpy())] if is_measured else []
    for own in _by_segment(found):
        if span := _break(own, np.array([places[period] for period in own["period"]])):
            spots.append(f"in {found.place(own['name'][0])} {span}")
    if spots := list(filter(None, spots)):
        yield Finding(f"There are no rows {listing(spots, 3)}.")


def _break(series: pl.DataFrame, positions: Array) -> str:
    steps = np.diff(positions)
    if len(series) < _LEAST_PERIODS or not (series["rows"] >= _LEAST_ROWS).all():
        return ""
    *_, second, longest = steps.argsort().tolist()
    if not steps[longest] > 2.5 * steps[second]:
        return ""
    return f"between {series['period'][longest]} and {series['period'][longest + 1]}"


def over_periods(found: Evaluation) -> Iterator[Finding]:
    whole, parts = _counts(found, "trend"), _by_segment(found)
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


def _by_segment(found: Evaluation) -> list[pl.DataFrame]:
    divided = over_time("trend", "tpr", True)
    return _counts(found, divided).partition_by("name") if divided in found else []


def _counts(found: Evaluation, table: str) -> pl.DataFrame:
    """Only in tallies can the models' rows differ. The one with the fewest stands for all."""
    model = max(found.unscored, key=found.unscored.__getitem__, default=found.lead)
    rows = found.by_period(table).filter(pl.col("is_timed"), model=model)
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
