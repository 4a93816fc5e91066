"""The report's periods in order, those without rows too, and what people call them."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import TypeAlias

import numpy as np
import polars as pl

from polars_roc._inputs.periods import MAX_PERIODS, has_distances
from polars_roc._util.series import portable
from polars_roc._util.text import segment_names
from polars_roc.errors import InputError

# The positions of a first and a last period.
Span: TypeAlias = tuple[int, int]

_UNITS = {"1y": "year", "1q": "quarter", "1mo": "month", "1w": "week", "1d": "day", "1h": "hour"}
_LONGEST = 10 * MAX_PERIODS  # Periods that lie further apart are not filled in.


@dataclass(frozen=True)
class Timeline:
    """`periods` has the user's name for the time. `first_new` is the position of `since`."""

    periods: pl.Series
    unit: str
    first_new: int | None

    @staticmethod
    def of(seen: pl.Series, every: str | timedelta | None, since: object) -> Timeline:
        """Return the timeline from the first period `seen` to the last, or on to `since`."""
        seen = portable(seen).drop_nulls().unique().sort()
        start = None if since is None else _as_period(since, seen)
        known = seen if start is None else pl.concat([seen, start]).unique().sort()
        periods, unit = _filled(seen, known.tail(1), every) if len(seen) else (None, "period")
        if start is None:
            return Timeline(seen if periods is None else periods, unit, None)
        if periods is None:
            periods = seen if (seen >= start).any() else known
            return Timeline(periods, unit, int((periods < start).sum()))
        return Timeline(periods, unit, max(int((periods <= start).sum()) - 1, 0))

    def __len__(self) -> int:
        return len(self.periods)

    def positions(self, periods: pl.Series) -> pl.Series:
        """Return the position of each period, and null for none."""
        found = self.periods.search_sorted(portable(periods), "left").cast(pl.Int64)
        return found.set(periods.is_null(), None)

    @cached_property
    def labels(self) -> list[str]:
        """The name of each period. Years are left out where less than one is covered."""
        periods = self.periods
        if self.unit == "period":
            texts = segment_names([periods])
            return [f"{periods.name} {t}" for t in texts] if periods.dtype.is_numeric() else texts
        year = " %Y" if periods[-1] - periods[0] >= timedelta(365) else ""
        forms = {"year": "%Y", "quarter": "Q%q %Y", "month": f"%B{year}"}
        forms["hour"] = f"%H:%M on %-d %B{year}"
        return periods.dt.to_string(forms.get(self.unit, f"%-d %B{year}")).to_list()

    def name(self, position: int) -> str:
        return ("the week of " if self.unit == "week" else "") + self.labels[position]

    def when(self, span: Span) -> str:
        """Return a stretch of time in words, such as "in June" or "since 3 May"."""
        first, last = span
        if first == last:
            return f"{ {'day': 'on', 'hour': 'at'}.get(self.unit, 'in') } {self.name(first)}"
        if last == len(self) - 1:
            return f"since {self.name(first)}"
        if self.unit == "week":
            return f"in the {last - first + 1} weeks from {self.labels[first]}"
        return f"from {self.name(first)} to {self.name(last)}"


def _as_period(since: object, seen: pl.Series) -> pl.Series:
    """Return `since` in the dtype of the periods. A time without a zone is taken in theirs."""
    dtype, given = seen.dtype, pl.Series(seen.name, [since], strict=False)
    if given.dtype == pl.String and dtype in (pl.Date, pl.Datetime):
        given = given.str.to_datetime(strict=False) if given[0][:4].isdigit() else given
    kinds = {(each.is_temporal(), each.is_numeric()) for each in (dtype, given.dtype)}
    if isinstance(dtype, pl.Datetime) and given.dtype in (pl.Date, pl.Datetime(time_zone=None)):
        given = given.cast(pl.Datetime).dt.replace_time_zone(dtype.time_zone, ambiguous="earliest")
    if dtype == pl.Date and given.dtype == pl.Datetime:
        given = given.dt.date()  # A cast would give the date in UTC.
    if dtype == given.dtype == pl.String and len(seen):
        forms = pl.concat([given, seen]).str.replace_all(r"\d", "0")
        if not (forms[1:] == forms[0]).any():
            raise InputError(f"`since` is {since!r}, but periods are written like {seen[-1]!r}.")
    if len(kinds) > 1 or (period := given.cast(dtype, strict=False)).has_nulls():
        raise InputError(f"`since` is {since!r}, but `time` is {dtype}. Give one of its values.")
    return period


def _filled(
    seen: pl.Series, end: pl.Series, every: str | timedelta | None
) -> tuple[pl.Series | None, str]:
    """Return all periods up to `end` if those `seen` are evenly spaced, and the word for one."""
    is_dated = seen.dtype in (pl.Date, pl.Datetime)
    if not is_dated and not (seen.dtype.is_integer() and has_distances(seen)):
        return None, "period"
    numbers = pl.concat([seen, end]).to_physical().cast(pl.Int64).to_numpy()
    step = int(np.diff(numbers[:-1]).min()) if len(seen) > 1 else 0 if is_dated else 1
    if step and np.ptp(numbers) > _LONGEST * step:
        return None, "period"
    if not is_dated:
        evenly = pl.Series(seen.name, np.arange(numbers[0], numbers[-1] + 1, step)).cast(seen.dtype)
        return (evenly if seen.is_in(evenly.implode()).all() else None), "period"
    between = pl.date_range if seen.dtype == pl.Date else pl.datetime_range
    intervals = [each for each in _UNITS if each != "1h" or seen.dtype != pl.Date] if step else []
    for interval in [*intervals, *filter(None, [every])]:
        evenly = between(seen[0], end[0], interval, eager=True).cast(seen.dtype).alias(seen.name)
        is_seen = evenly.is_in(seen.implode())
        has_neighbours = (is_seen & is_seen.shift()).any()
        if is_seen.sum() == len(seen) and (has_neighbours or interval == every):
            return evenly, _UNITS.get(str(interval), "period")
    return None, "period"
