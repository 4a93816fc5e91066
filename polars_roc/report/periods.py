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

# A period has fallen if it lies this far below the earlier periods and the median, as shares of its
# gap to all other periods.
_BELOW_EARLIER, _BELOW_MEDIAN = 0.5, 0.7
_WORSE_THAN_OVERALL = 1.5  # A segment is named at this many times the overall harm per positive.


def section(evaluation: Evaluation) -> Section:
    section = Section("trend", "Over time")
    if "trend" not in evaluation:
        return section
    section.notes.append(
        "Each period is held against the first quarter of the periods, and against all others. It "
        "counts as changed only beyond the ordinary variation between periods."
    )
    section.charts["trend"] = _chart(evaluation, evaluation["trend"], "auc", "over time")
    if evaluation.metric == "tpr" and "trend tpr" in evaluation:
        section.charts["trend_recall"] = _chart(
            evaluation, evaluation["trend tpr"], "tpr", "over time"
        )
    if (divided := over_time("trend", evaluation.metric, True)) in evaluation:
        rows = evaluation[divided].filter(model=evaluation.lead).drop("model")
        section.charts["trend_by_segment"] = _chart(
            evaluation, rows, evaluation.metric, f"by segment: {evaluation.lead}"
        )
    metrics = sorted(("auc", "tpr", "fpr"), key=lambda metric: metric != evaluation.metric)
    kinds = [
        (metric, is_divided)
        for metric in metrics
        for is_divided in (False, True)
        if over_time("trend", metric, is_divided) in evaluation
    ]
    allowed = risk(evaluation.request.level, "time", 3 * len(kinds))
    tables = [(*kind, _changes(evaluation, *kind, allowed)) for kind in kinds]
    for model in evaluation.request.models:
        section.findings += _of_model(evaluation, model, tables)
    section.findings += gaps.alarms(evaluation)
    if not section.findings:
        rows = evaluation.by_period("trend").filter("is_timed", pl.col("estimate").is_not_null())
        text = "There are too few rows or periods to tell whether anything changed over time."
        if rows["p_value"].count():
            only = "" if len({metric for metric, _ in kinds}) > 1 else " in AUC"
            periods = counted(rows["period"].n_unique(), "period")
            text = f"No model shows a clear fall{only} over the {periods}."
        section.findings.append(Finding(text))
    section.findings += [*gaps.breaks(evaluation), *gaps.unjudged(evaluation)]
    return section


@debug_mode(False)
def _chart(
    evaluation: Evaluation, rows: pl.DataFrame, metric: str, subtitle: str
) -> alt.LayerChart:
    name = TITLES[metric][0].upper() + TITLES[metric][1:]
    measure = Measure.of(rows, "`trend`")
    measure = replace(measure, metric=replace(measure.metric, title=name))
    return trend_chart(rows, measure, None, f"{name} {subtitle}", str(evaluation.request.time))


def _changes(evaluation: Evaluation, metric: str, is_divided: bool, allowed: float) -> pl.DataFrame:
    """Return the periods of each series that changed for the worse, with their `harm`.

    `is_bad` marks a period that is clearly worse, and `is_sliding` a series with a clear slope. Bad
    periods with which a series begins are `is_start`: it has only got better since.
    """
    others = evaluation[over_time("periods", metric, is_divided)]
    rows = evaluation.by_period(over_time("trend", metric, is_divided)).with_columns(
        others=others["reference"],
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
    drops = [
        (level - value) / (pl.col("others") - value)
        for level in (before, value.median().over(series))
    ]
    has_fallen = (drops[0] > _BELOW_EARLIER) & (drops[1] > _BELOW_MEDIAN)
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
    of_bad = pl.when("is_bad").then(harm(metric, value, pl.col("usual"), evaluation.n_pos))
    loss = of_bad.when("is_sliding").then(harm(metric, (start + end) / 2, start, evaluation.n_pos))
    rows = rows.with_columns(harm=loss.fill_nan(0).fill_null(0).clip(0))
    return rows.filter((pl.col("is_bad") | pl.col("is_sliding")).any().over(series))


def _of_model(
    evaluation: Evaluation, model: str, tables: list[tuple[str, bool, pl.DataFrame]]
) -> Iterator[Finding]:
    """Yield a model's changes over time.

    A place is named once, and a segment only if it fared worse than all rows did.
    """
    named: set[str] = set()
    overall_harm = 0.0
    for metric, is_divided, table in tables:
        rows = table.filter(~pl.col("name").is_in(named), model=model)
        series = sorted(rows.partition_by("name"), key=lambda periods: -total_harm(periods))
        series = [
            periods
            for periods in series
            if total_harm(periods) * evaluation.n_pos
            >= _WORSE_THAN_OVERALL * overall_harm * int(periods["n_pos"].sum())
        ]
        named |= {
            periods["name"][0]
            for periods in rows.partition_by("name")
            if _harm(periods) is not None
        }
        if not series:
            continue
        overall_harm = overall_harm if is_divided or _harm(rows) is None else total_harm(rows)
        stories = [story(periods, metric) for periods in series[:3]]
        subject = f"The {TITLES[metric]} of {model}"
        if not is_divided:
            yield Finding(f"{subject} {stories[0]}.", _harm(rows), model)
            continue
        for periods, text in zip(series, stories, strict=False):
            yield Finding(
                f"In {evaluation.place(periods['name'][0])}, t{subject[1:]} {text}.",
                _harm(periods),
                model,
            )
        if rest := [periods for periods in series[3:] if _harm(periods) is not None]:
            places = listing([evaluation.place(periods["name"][0]) for periods in rest])
            yield Finding(f"{subject} also changed for the worse in {places}.", total_harm(rest[0]))


def _harm(rows: pl.DataFrame) -> float | None:
    """Return the harm of a series, or None if nothing got worse, which is a fact and no alarm."""
    got_worse = pl.col("is_sliding") | (pl.col("is_bad") & ~pl.col("is_start"))
    if not len(worse := rows.filter(got_worse)):
        return None
    # What is still bad in the latest period counts as if it went on for as long as the series.
    return total_harm(rows) * (len(rows) / len(worse) if rows["is_bad"][-1] else 1)
