"""The charts of `bins`: observed against predicted rates, and lift by bin."""

from dataclasses import replace
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_roc._inputs.scores import PROBABILITY_RANGE
from polars_roc._methods.results import BINS
from polars_roc._metrics.catalog import METRICS
from polars_roc.charts import _theme as theme
from polars_roc.charts._lines import MAX_DOTS, Plane, band, interactive, style_notes
from polars_roc.charts._scales import LINEAR, LOGIT, Axis, Scale, log_rates, round_up
from polars_roc.charts._series import Keys, Result, Series, drawable
from polars_roc.charts._styles import Styles
from polars_roc.charts._values import Measure
from polars_roc.charts.trend import MAX_LINES, trend_chart
from polars_roc.engines.base import Frame
from polars_roc.errors import InputError

_WITH_INTERVALS = 6  # With more lines, bands would hide each other.
_SURE, _LEAST_DOUBT = 0.5, 1e-4  # A log scale would crowd predictions above the first together.
_RATES = "positive_rate", "positive_rate_low", "positive_rate_high"


def lift_chart(frame: Frame, by: Keys, title: str) -> alt.LayerChart:
    result = Result.of(frame, [BINS], ("bin", "lift", *_RATES, "n_pos", "n_neg"), "`bins`", by)
    kind = replace(BINS, headline="lift", bounds=_RATES[1:])
    # Within a series, lift is the positive rate times one factor, which also scales its bounds.
    factor = (pl.col("lift").max() / pl.col("positive_rate").max()).over(pl.Series(result.codes))
    table = result.frame.with_columns(pl.col(_RATES[1:]) * factor)
    table = table.filter(pl.col("n_pos") + pl.col("n_neg") > 0)
    return trend_chart(table, Measure(kind, "`bins`", "lift", METRICS["lift"]), by, title, "bin")


def calibration_chart(frame: Frame, by: Keys, title: str) -> alt.LayerChart:
    result = Result.of(frame, [BINS], ("bin", "mean_score", *_RATES), "`bins`", by)
    by_series: dict[Series, list[dict[str, Any]]] = {}
    for (series, row), is_lower in zip(result.rows(), result.is_lower, strict=True):
        if row["positive_rate"] is not None:
            by_series.setdefault(series, []).append(_point(row, is_lower))
    all_series = list(by_series)
    sizes = [sum(point["rows"] for point in by_series[series]) for series in all_series]
    kept, notes = drawable(all_series, sizes, MAX_LINES)
    drawn = [all_series[n] for n in kept]
    errors = [_mean_error(by_series[series]) for series in drawn]
    styles = Styles(drawn, errors, None, result.key_title)
    rows = [
        point | styles.fields(series) | styles.band_fields(series) | {"curve": number}
        for number, series in enumerate(drawn)
        for point in sorted(by_series[series], key=lambda point: point["order"])
    ]
    scale = _scale(rows)
    plane = Plane(
        Axis.of_rates("Predicted", "datum.predicted", scale),
        Axis.of_rates("Observed share of positives", "datum.observed", scale, is_vertical=True),
    )
    layers = [plane.guide([{"predicted": end, "observed": end} for end in (scale.low, scale.high)])]
    points = theme.chart(sorted(rows, key=lambda row: row["depth"]))
    if len(drawn) <= _WITH_INTERVALS:
        ends = {
            end: f"clamp(datum.{end}, {scale.low!r}, {scale.high!r})" for end in ("low", "high")
        }
        shaded = plane.place(band([row for row in rows if row["low"] is not None]))
        layers.append(shaded.transform_calculate(**ends).encode(y=alt.Y(**plane.y.encoding("low"))))
    tips = [theme.tip("order", "Bin"), theme.tip("predicted", "Predicted", ".3~p")]
    tips += [theme.tip("observed", "Observed", ".3~p"), theme.tip("rows", "Rows", ",")]
    layers += interactive(plane.place(points), styles, tips, mark={}, dots=len(rows) <= MAX_DOTS)
    if scale.low and any(row["observed"] == 0 for row in rows):
        notes.append("Bins without a positive lie on the floor")
    if any(row["predicted"] < scale.low for row in rows):
        notes.append("Bins predicted lower still lie on the left edge")
    return theme.titled(theme.panel(layers), title, notes + style_notes(styles, "error"))


def _point(row: dict[str, Any], is_lower: bool) -> dict[str, Any]:
    mean = row["mean_score"]
    if mean is None or not PROBABILITY_RANGE[0] <= mean <= PROBABILITY_RANGE[1]:
        raise InputError(
            "`calibration` needs the bins of probabilities. For other scores use `lift`."
        )
    mean = min(max(mean, 0), 1)
    rates = dict(zip(("observed", "low", "high"), map(row.get, _RATES), strict=True))
    size = row.get("n_pos", 0) + row.get("n_neg", 1)
    return {"order": row["bin"], "predicted": 1 - mean if is_lower else mean, "rows": size, **rates}


def _mean_error(points: list[dict[str, Any]]) -> float:
    gaps = [abs(point["predicted"] - point["observed"]) for point in points]
    return float(np.average(gaps, weights=[point["rows"] for point in points]))


def _scale(rows: list[dict[str, Any]]) -> Scale:
    """Return the scale of both axes: log or logit where most bins would crowd into one corner."""
    predicted, observed = (
        np.array([row[name] for row in rows]) for name in ("predicted", "observed")
    )
    top = min(round_up(max([1e-9, *predicted, *observed])), 1) if rows else 1
    if not rows or np.median(predicted) > top / 20:
        return Scale(LINEAR, 0, top)
    least = observed[observed > 0].min(initial=top)
    scale = log_rates(np.append(predicted.clip(least / 100), least), top)
    if predicted.max() <= _SURE:
        return scale
    doubts = 1 - np.append(predicted, observed)
    return Scale(LOGIT, scale.low, 1 - log_rates(doubts.clip(_LEAST_DOUBT)).low)
