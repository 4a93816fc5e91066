"""What changed over time: where, and since when."""

from collections.abc import Iterator
from dataclasses import replace

import altair as alt
import polars as pl
from altair.utils.schemapi import debug_mode

from polars_roc.charts._values import Measure
from polars_roc.charts.trend import trend_chart
from polars_roc.report import gaps
from polars_roc.report.evaluation import Evaluation, over_time
from polars_roc.report.findings import Finding, Section, harm, is_worse, risk, total_harm
from polars_roc.report.stories import story
from polars_roc.report.words import TITLES, counted, listing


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
    if (divided := over_time("trend", found.metric, True)) in found:
        rows = found[divided].filter(model=found.lead).drop("model")
        own.charts["trend_by_segment"] = _chart(
            found, rows, found.metric, f"by segment: {found.lead}"
        )
    metrics = sorted(("auc", "tpr", "fpr"), key=lambda metric: metric != found.metric)
    kinds = [(m, d) for m in metrics for d in (False, True) if over_time("trend", m, d) in found]
    allowed = risk(found.request.level, "time", 3 * len(kinds))
    tables = [(*kind, _changes(found, *kind, allowed)) for kind in kinds]
    for model in found.request.models:
        own.findings += _of_model(found, model, tables)
    own.findings += gaps.alarms(found)
    if not own.findings:
        rows = found.by_period("trend").filter("is_timed", pl.col("estimate").is_not_null())
        text = "There are too few rows or periods to tell whether anything changed over time."
        if rows["p_value"].count():
            only = "" if len({metric for metric, _ in kinds}) > 1 else " in AUC"
            periods = counted(rows["period"].n_unique(), "period")
            text = f"No model shows a clear fall{only} over the {periods}."
        own.findings.append(Finding(text))
    own.findings += [*gaps.breaks(found), *gaps.unjudged(found)]
    return own


@debug_mode(False)
def _chart(found: Evaluation, rows: pl.DataFrame, metric: str, what: str) -> alt.LayerChart:
    name = TITLES[metric][0].upper() + TITLES[metric][1:]
    measure = replace(Measure.of(rows), title=name)
    return trend_chart(rows, measure, None, f"{name} {what}", str(found.request.time))


def _changes(found: Evaluation, metric: str, is_divided: bool, allowed: float) -> pl.DataFrame:
    """By series and period: whether it `is_bad` and its series `is_sliding`, and the `harm`.

    Bad periods with which a series begins are `is_start`: it has only got better since.
    """
    others = found[over_time("periods", metric, is_divided)]
    rows = found.by_period(over_time("trend", metric, is_divided)).with_columns(
        others=others[f"reference_{metric}"],
        others_p=others["p_adjusted"],
        size="n_neg" if metric == "fpr" else "n_pos",
    )
    rows = rows.filter("is_timed", pl.col("estimate").is_not_null())
    value, series = pl.col("estimate"), ("name", "model")
    is_bad = (pl.col("p_adjusted") < allowed) & is_worse(metric, value, pl.col("reference"))
    is_odd = (pl.col("others_p") < allowed) & is_worse(metric, value, pl.col("others"))
    rows = rows.with_columns(is_odd=is_odd.fill_null(False))
    # A later rise also leaves a period below the others. It must be below most, and earlier ones.
    is_sound = ~pl.col("is_odd")
    before = ((value * is_sound).cum_sum() / is_sound.cum_sum()).over(series)
    is_start = (is_sound.cum_sum() == 0).over(series)
    parts = [
        (own - value) / (pl.col("others") - value) for own in (before, value.median().over(series))
    ]
    has_fallen = (parts[0] > 0.5) & (parts[1] > 0.7)
    is_bad |= pl.col("is_odd") & (is_start | has_fallen)
    rows = rows.with_columns(is_bad=is_bad.fill_null(False), is_start=is_start)
    size = pl.col("size")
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
        named |= {own["name"][0] for own in rows.partition_by("name") if _harm(own) is not None}
        if not series:
            continue
        general = general if is_divided or _harm(rows) is None else total_harm(rows)
        stories = [story(own, metric) for own in series[:3]]
        subject = f"The {TITLES[metric]} of {model}"
        if not is_divided:
            yield Finding(f"{subject} {stories[0]}.", _harm(rows), model)
            continue
        for own, text in zip(series, stories, strict=False):
            yield Finding(
                f"In {found.place(own['name'][0])}, t{subject[1:]} {text}.", _harm(own), model
            )
        if rest := [own for own in series[3:] if _harm(own) is not None]:
            places = listing([found.place(own["name"][0]) for own in rest])
            yield Finding(f"{subject} also changed for the worse in {places}.", total_harm(rest[0]))


def _harm(rows: pl.DataFrame) -> float | None:
    """None where nothing got worse, which is a fact and no alarm."""
    got_worse = pl.col("is_sliding") | (pl.col("is_bad") & ~pl.col("is_start"))
    if not len(worse := rows.filter(got_worse)):
        return None
    # What is still bad in the latest period counts as if it went on for as long as the series.
    return total_harm(rows) * (len(rows) / len(worse) if rows["is_bad"][-1] else 1)
