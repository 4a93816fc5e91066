"""What changed over time: where, and since when."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import altair as alt
import polars as pl
from altair.utils.schemapi import debug_mode

from polars_roc._util.text import CROSSING, segment_names
from polars_roc.charts._values import Measure
from polars_roc.charts.trend import trend_chart
from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import Finding, Section, harm, is_worse, risk, total_harm
from polars_roc.report.words import TITLES, Row, against, counted, figure, listing

_TRENDS = {"auc": "trend", "tpr": "trend tpr", "fpr": "trend fpr"}


def section(found: Evaluation) -> Section:
    own = Section("trend", "Over time")
    if "trend" not in found:
        return own
    own.notes.append(
        "Each period is held against the first quarter of the periods, and against all others."
    )
    own.charts["trend"] = _chart(found, found["trend"], "auc", "over time")
    if found.metric == "tpr" and "trend tpr" in found:
        own.charts["trend_recall"] = _chart(found, found["trend tpr"], "tpr", "over time")
    if (divided := f"{_TRENDS[found.metric]} by segment") in found:
        rows = found[divided].filter(model=found.lead).drop("model")
        own.charts["trend_by_segment"] = _chart(
            found, rows, found.metric, f"by segment: {found.lead}"
        )
    metrics = sorted(_TRENDS, key=lambda metric: metric != found.metric)
    names = [(m, name) for m in metrics for name in (_TRENDS[m], f"{_TRENDS[m]} by segment")]
    names = [(metric, name) for metric, name in names if name in found]
    allowed = risk(found.request.level, "time", 3 * len(names))
    tables = [
        (metric, "segment" in name, _changes(found, name, metric, allowed))
        for metric, name in names
    ]
    for model in found.request.models:
        own.findings += _of_model(found, model, tables)
    if not own.findings:
        judged = (
            found["trend"]
            .filter(pl.col("p_value").is_not_null())[str(found.request.time)]
            .n_unique()
        )
        text = "There are too few rows or periods to tell whether anything changed over time."
        if judged:
            total = found["trend"][str(found.request.time)].drop_nulls().n_unique()
            text = f"No model shows a clear fall over the {counted(total, 'period')}."
        own.findings.append(Finding(text))
    return own


@debug_mode(False)
def _chart(found: Evaluation, rows: pl.DataFrame, metric: str, what: str) -> alt.LayerChart:
    name = TITLES[metric][0].upper() + TITLES[metric][1:]
    measure = replace(Measure.of(rows), title=name)
    return trend_chart(rows, measure, None, f"{name} {what}", str(found.request.time))


def _changes(found: Evaluation, name: str, metric: str, allowed: float) -> pl.DataFrame:
    """By series and period: whether it `is_bad` and its series `is_sliding`, and the `harm`."""
    rows, time = found[name], str(found.request.time)
    others = found[name.replace("trend", "periods")]
    keys = [rows[key] for key in found.request.keys if key in rows]
    rows = rows.with_columns(
        name=pl.Series(
            segment_names(keys, None, CROSSING) if keys else [""] * len(rows), dtype=pl.String
        ),
        period=pl.Series(segment_names([rows[time]]), dtype=pl.String),
        others=others[f"reference_{metric}"],
        others_p=others["p_adjusted"],
    ).filter(rows[time].is_not_null(), pl.col("estimate").is_not_null())
    value, series = pl.col("estimate"), ("name", "model")
    is_bad = (pl.col("p_adjusted") < allowed) & is_worse(metric, value, pl.col("reference"))
    is_bad |= (pl.col("others_p") < allowed) & is_worse(metric, value, pl.col("others"))
    rows = rows.with_columns(is_bad=is_bad.fill_null(False))
    size = pl.col("n_neg" if metric == "fpr" else "n_pos")
    usual = (
        (value * size).filter(~pl.col("is_bad")).sum() / size.filter(~pl.col("is_bad")).sum()
    ).over(series)
    start = pl.col("reference").first().over(series)
    end = start + pl.col("slope") * (pl.len().over(series) - 1)
    is_sliding = (pl.col("slope_p") < allowed) & is_worse(metric, end, start)
    rows = rows.with_columns(
        usual=usual.fill_nan(None).fill_null(start), is_sliding=is_sliding.fill_null(False)
    )
    of_bad = pl.when("is_bad").then(harm(metric, value, pl.col("usual"), found.n_pos))
    loss = of_bad.when("is_sliding").then(harm(metric, (start + end) / 2, start, found.n_pos))
    rows = rows.with_columns(harm=loss.fill_nan(0).fill_null(0).clip(0))
    return rows.filter((pl.col("is_bad") | pl.col("is_sliding")).any().over(series))


def _of_model(
    found: Evaluation, model: str, tables: list[tuple[str, bool, pl.DataFrame]]
) -> Iterator[Finding]:
    """A place is named once, and a segment only if it fared worse than all rows did."""
    named: set[str] = set()
    general = 0.0
    for metric, is_divided, table in tables:
        rows = table.filter(~pl.col("name").is_in(named), model=model)
        series = sorted(rows.partition_by("name"), key=lambda own: -total_harm(own))
        series = [
            own
            for own in series
            if total_harm(own) * found.n_pos >= 1.5 * general * int(own["n_pos"].sum())
        ]
        named |= set(rows["name"])
        if not series:
            continue
        general = general if is_divided else total_harm(rows)
        stories = [_story(own.to_dicts(), metric) for own in series[:3]]
        subject = f"The {TITLES[metric]} of {model}"
        if not is_divided:
            yield Finding(f"{subject} {stories[0]}.", total_harm(rows))
            continue
        for own, story in zip(series, stories, strict=False):
            yield Finding(
                f"In {found.place(own['name'][0])}, t{subject[1:]} {story}.", total_harm(own)
            )
        if rest := series[3:]:
            places = listing([found.place(own["name"][0]) for own in rest])
            yield Finding(f"{subject} also changed for the worse in {places}.", total_harm(rest[0]))


def _story(rows: list[Row], metric: str) -> str:
    first, last, bad = rows[0], rows[-1], [row for row in rows if row["is_bad"]]
    spans = [list(own) for is_bad, own in groupby(rows, lambda row: row["is_bad"]) if is_bad]
    verb, level = ("rose", "high") if metric == "fpr" else ("fell", "low")
    is_outage = bad and not last["is_bad"] and len(spans) == 1
    parts = []
    if first["is_sliding"] and not is_outage and len(bad) != 1:
        ends = (f"{figure(metric, row['estimate'])} in {row['period']}" for row in (first, last))
        step = (
            f"{abs(first['slope']):.2g}"
            if metric == "auc"
            else f"{abs(first['slope']) * 100:.2g} points"
        )
        parts.append(f"{verb} by {step} a period on average ({', '.join(ends)})")
    if parts and spans[1:]:
        parts.append(f"was first clearly {level} in {bad[0]['period']}")
    elif bad:
        worst = (max if metric == "fpr" else min)(row["estimate"] for row in bad)
        when = listing([_span(own, is_open=own[-1] is last) for own in spans], 3)
        figures = against(metric, worst, first["usual"])
        parts.append(
            f"was clearly {level} {when}: {'at worst ' if bad[1:] else ''}{figures} in the other "
            "periods"
        )
    return ", and ".join(parts)


def _span(rows: list[Row], *, is_open: bool) -> str:
    first, last = rows[0]["period"], rows[-1]["period"]
    if first == last:
        return f"in {first}" + (", the latest period" if is_open else "")
    return f"from {first} on" if is_open else f"from {first} to {last}"
