"""Any metric along time, or along any other key."""

from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_roc._inputs.periods import period_numbers
from polars_roc._methods.results import TREND
from polars_roc._util.text import segment_names
from polars_roc.charts import _theme as theme
from polars_roc.charts._lines import MAX_DOTS, band, interactive, style_notes
from polars_roc.charts._series import Keys, Series, drawable, undefined_note
from polars_roc.charts._styles import Styles
from polars_roc.charts._values import Measure
from polars_roc.engines.base import Frame
from polars_roc.errors import InputError

MAX_LINES = 200
MAX_POINTS = 10_000
_BANDED_LINES = 4  # With more lines, bands would hide each other.
_NEAR_GUIDE = 0.1  # The level of guessing is drawn only if a value comes this close to it.
_EXPECTED = "expected_low", "expected_high"
_CHANGED = "higher", "lower", "better", "worse"


def trend_chart(frame: Frame, measure: Measure, by: Keys, title: str, x: str) -> alt.LayerChart:
    table = frame.lazy().collect()
    if x not in table:
        raise InputError(f"`x` is {x!r}. Use one of {table.columns}.")
    notes: list[str] = []
    pooled = table.clear()
    if "is_overall" in table:
        pooled = table.filter(table["is_overall"] & table[x].is_null())
    if unplaced := table[x].null_count() - len(pooled):
        notes.append(f"{unplaced:,} rows without {x} left out")
    table = table.filter(table[x].is_not_null())
    result = measure.read(table[table[x].arg_sort()], by, [x])
    name, bounds = measure.column, result.kind.bounds_of(measure.column)
    places, channel = _positions(result.frame[x], x)

    by_series: dict[Series, list[dict[str, Any]]] = {
        s: [] for s in measure.read(table, by, [x]).series
    }
    undefined = []
    for (series, row), place, text in zip(
        result.rows(), places, segment_names([result.frame[x]]), strict=True
    ):
        if row[name] is None:
            undefined.append(f"{series.name} at {text}" if result.series[1:] else text)
        low, high = map(row.get, bounds) if bounds else (None, None)
        by_series[series].append(
            {"x": place, "when": theme.safe(text), "value": row[name], "low": low, "high": high}
            | {"verdict": row.get("verdict")}
            | {"interval": "none" if low is None or high is None else f"{low:.4g} to {high:.4g}"}
            | {name: row[name] for name in _EXPECTED if name in row}
        )
    notes += _break_lines(by_series, result.frame[x], places) if result.kind is TREND else []
    means = {
        s: np.mean(v)
        for s, rows in by_series.items()
        if (v := [r["value"] for r in rows if r["value"] is not None])
    }
    changes = {
        s: [r["value"] for r in rows if r["verdict"] in _CHANGED] for s, rows in by_series.items()
    }
    defined, longest = list(means), max(map(len, by_series.values()), default=1)
    kept, left_out = drawable(
        defined,
        [len(by_series[s]) * (1 + len(changes[s])) for s in defined],
        min(MAX_LINES, max(1, MAX_POINTS // longest)),
    )
    if longest > MAX_POINTS:
        left_out.append(f"Showing the last {MAX_POINTS:,} of {longest:,} points")
    drawn = [defined[i] for i in kept]
    # A short outage hardly moves a mean, so a changed period stands for its line.
    extremes = [max(changes[s], key=lambda v: abs(v - means[s]), default=means[s]) for s in drawn]
    styles = Styles(drawn, extremes, None, result.key_title)
    rows = [
        row | styles.band_fields(series) | styles.fields(series) | {"curve": number, "order": order}
        for number, series in enumerate(drawn)
        for order, row in enumerate(by_series[series][-MAX_POINTS:])
    ]

    scale: Any = {"zero": False}
    axis = theme.axis(measure.title, tickCount=5)
    points = theme.chart(sorted(rows, key=lambda row: row["depth"])).encode(x=channel)
    layers = []
    if bounds and bounds[0] in table and len(drawn) <= _BANDED_LINES:
        shaded = rows
        if name == "estimate" and any(row.get(_EXPECTED[0]) is not None for row in rows):
            shaded = [row | {"low": row[_EXPECTED[0]], "high": row[_EXPECTED[1]]} for row in rows]
            notes.append("Shaded: ordinary variation")
        layers.append(band(shaded).encode(x=channel, y=alt.Y("low:Q", scale=scale, axis=axis)))
    notes += ["Dashed rule: all rows pooled"] if pooled[name].count() else []
    levels = pooled[name].drop_nulls().to_list()
    if measure.metric.chance is not None and not len(pooled):
        values = (row["value"] for row in rows if row["value"] is not None)
        if any(value < measure.metric.chance + _NEAR_GUIDE for value in values):
            levels = [measure.metric.chance]
    if levels:
        rule = theme.chart([{"value": value} for value in levels]).mark_rule(
            color=theme.MUTED, strokeDash=[4, 4]
        )
        layers.append(rule.encode(y=alt.Y("value:Q", scale=scale, axis=axis)))
    tips = [theme.tip("when", "At"), theme.tip("value", measure.title, ".4~g")]
    tips += [theme.tip("interval", "Interval")] if bounds and bounds[0] in table else []
    tips += [theme.tip("verdict", "Verdict")] if "verdict" in table else []
    points = points.encode(y=alt.Y("value:Q", scale=scale, axis=axis))
    if any(changes[s] for s in drawn):
        rings = points.transform_filter(f"indexof({list(_CHANGED)}, datum.verdict) >= 0")
        layers.append(
            rings.mark_point(
                size=110, stroke=theme.OWN_COLOUR, strokeWidth=1.5, opacity=1, aria=False
            )
        )
        notes.append("Rings: clearly different from the reference")
    layers += interactive(points, styles, tips, mark={}, y="value", dots=len(rows) <= MAX_DOTS)
    notes += (
        undefined_note(undefined, "too few usable rows") + left_out + style_notes(styles, "values")
    )
    return theme.titled(theme.panel(layers, 460, 240), title, notes)


def _break_lines(
    by_series: dict[Series, list[dict[str, Any]]], periods: pl.Series, places: list[Any]
) -> list[str]:
    """Interrupt each line where periods have no rows or too few, and return a note on the latter.

    A line of which no period could be judged stays whole.
    """
    numbers, n_hidden = dict(zip(places, period_numbers(periods), strict=True)), 0
    for rows in by_series.values():
        if any(row["verdict"] not in ("too few", "reference") for row in rows):
            for row in (row for row in rows if row["verdict"] == "too few"):
                n_hidden += row["value"] is not None
                row.update(value=None, low=None, high=None)
        for position in range(len(rows) - 1, 0, -1):
            before = rows[position - 1]
            if numbers[rows[position]["x"]] - numbers[before["x"]] > 1:
                rows.insert(position, dict.fromkeys(before) | {"x": before["x"]})
    return [f"Not drawn, with too few rows to judge: {n_hidden:,} points"] if n_hidden else []


def _positions(values: pl.Series, name: str) -> tuple[list[Any], alt.X]:
    """Return each value's position along the x axis, and the axis' encoding."""
    axis = theme.axis(name, grid=False)
    if values.dtype in (pl.Date, pl.Datetime):
        # Wall-clock times on a UTC scale read the same in every viewer's time zone.
        clock = (
            values.cast(pl.Datetime)
            if values.dtype == pl.Date
            else values.dt.replace_time_zone(None)
        )
        utc: Any = {"type": "utc"}
        return clock.dt.epoch("ms").to_list(), alt.X("x:T", scale=utc, axis=axis | {"tickCount": 5})
    if values.dtype.is_numeric() and values.cast(pl.Float64).is_finite().all():
        scale: Any = {"zero": False, "nice": False, "padding": 8}
        if values.dtype.is_integer():
            axis |= {"labelExpr": "datum.value % 1 ? '' : format(datum.value, 'd')"}
        return values.cast(pl.Float64).to_list(), alt.X("x:Q", scale=scale, axis=axis)
    texts = segment_names([values])
    short = theme.abbreviate(texts, 24)
    names = [theme.safe(short[text]) for text in texts]
    order: Any = {"domain": list(dict.fromkeys(names))}
    return names, alt.X("x:O", scale=order, axis=axis | {"labelAngle": -30, "labelOverlap": True})
