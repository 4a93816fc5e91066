"""Changes for the worse over time: in some periods, or as a drift through them all."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from polars_roc._inference.episodes import is_step, runs, widened
from polars_roc._inference.inference import Inference
from polars_roc._inference.peers import gap_to_peers
from polars_roc.report.evaluation import Evaluation, over_time
from polars_roc.report.findings import Finding, Kind, harm, is_worse, risk

# A period has fallen if it lies this far below the earlier periods and the median, as shares of its
# gap to all other periods.
_BELOW_EARLIER, _BELOW_MEDIAN = 0.5, 0.7
_RECENT = 4  # So many periods before `since` show where a series stood then.
_SERIES = "segment", "model"
_VALUE, _SIZE = pl.col("estimate"), pl.col("size")
_MEAN = (_VALUE * _SIZE).sum() / _SIZE.sum()


def check(evaluation: Evaluation) -> Iterator[Finding]:
    if "trend" not in evaluation:
        return
    kinds = [
        (metric, is_divided)
        for metric in ("auc", "tpr", "fpr")
        for is_divided in (False, True)
        if over_time("trend", metric, is_divided) in evaluation
    ]
    allowed, changes = risk(evaluation.request.level, "time", 3 * len(kinds)), list[Finding]()
    for metric, is_divided in kinds:
        rows = _judged(evaluation, metric, is_divided, allowed)
        is_changed = pl.any_horizontal("is_bad", "is_drifting").any().over(_SERIES)
        for series in rows.filter(is_changed).partition_by(_SERIES):
            changes += _of_series(evaluation, metric, series)
        if over_time("since", metric, is_divided) in evaluation:
            changes += _new(evaluation, metric, is_divided, rows, len(kinds))
    yield from changes
    yield from _overtaken(evaluation, changes)
    if not changes:
        rows = evaluation.named("trend").drop_nulls(["period", "estimate"])
        n_periods = rows["period"].n_unique() if rows["p_value"].count() else 0
        yield Finding("steady", details={"n_periods": n_periods})


def _periods(evaluation: Evaluation, table: str, metric: str) -> pl.DataFrame:
    size = pl.col("n_neg" if metric == "fpr" else "n_pos").clip(1)
    return evaluation.named(table).with_columns(size=size).drop_nulls(["period", "estimate"])


def _judged(evaluation: Evaluation, metric: str, is_divided: bool, allowed: float) -> pl.DataFrame:
    """Return each series' periods with `is_bad`, and whether the series `is_drifting`.

    Bad periods with which a series begins are `is_start`: it has only got better since.
    """
    min_gap = evaluation.request.min_gap
    rows, others = (
        _periods(evaluation, over_time(kind, metric, is_divided), metric)
        for kind in ("trend", "others")
    )
    rows = rows.with_columns(others=others["reference"], others_p=others["p_adjusted"])
    is_bad = (pl.col("p_adjusted") < allowed) & is_worse(metric, min_gap)
    is_odd = (pl.col("others_p") < allowed) & is_worse(metric, min_gap, _VALUE, pl.col("others"))
    rows = rows.with_columns(is_odd=is_odd.fill_null(False))
    # A later rise also leaves a period below the others. It must be below most, and earlier ones.
    is_sound = ~pl.col("is_odd")
    before = ((_VALUE * is_sound).cum_sum() / is_sound.cum_sum()).over(_SERIES)
    is_start = (is_sound.cum_sum() == 0).over(_SERIES)
    drops = [
        (level - _VALUE) / (pl.col("others") - _VALUE)
        for level in (before, _VALUE.median().over(_SERIES))
    ]
    is_bad |= pl.col("is_odd") & (
        is_start | (drops[0] > _BELOW_EARLIER) & (drops[1] > _BELOW_MEDIAN)
    )
    start = pl.col("reference").first().over(_SERIES)
    end = start + pl.col("slope") * (pl.len().over(_SERIES) - 1)
    is_drifting = (pl.col("slope_p") < allowed) & is_worse(metric, min_gap, end, start)
    return rows.with_columns(
        is_bad=is_bad.fill_null(False), is_start=is_start, is_drifting=is_drifting.fill_null(False)
    )


def _of_series(evaluation: Evaluation, metric: str, series: pl.DataFrame) -> Iterator[Finding]:
    """Yield a drift, or each run of bad periods. With `since`, those are no alarms."""
    values, sizes = series["estimate"].to_numpy(), series["size"].to_numpy()
    is_bad, first_new = (
        widened(series["is_bad"].to_numpy(), values, sizes),
        evaluation.timeline.first_new,
    )
    has_past = bool(first_new)
    if series["is_drifting"][0] and not is_step(is_bad, values, sizes):
        quarter = -(-len(series) // 4)
        first, last = (part.select(_MEAN).item() for part in (series[:quarter], series[-quarter:]))
        drift = _finding(evaluation, "drift", metric, series, last, first, series["slope_p"][0])
        yield replace(drift, harm=drift.harm / 2, is_alarm=not has_past)
        return
    usual = series.filter(~is_bad).select(_MEAN).item()
    for start, stop in runs(is_bad):
        run = series[start : stop + 1]
        if run["is_bad"].any() and not (first_new and run["period"][0] >= first_new):
            p_adjusted = run.select(pl.min_horizontal("p_adjusted", "others_p").min()).item()
            change = _finding(
                evaluation, "change", metric, run, run.select(_MEAN).item(), usual, p_adjusted
            )
            yield replace(change, is_alarm=not has_past and not run["is_start"][0])


def _new(
    evaluation: Evaluation, metric: str, is_divided: bool, judged: pl.DataFrame, n_tables: int
) -> Iterator[Finding]:
    """Yield the periods from `since` on that are worse than those before, and than the last few.

    Only these can be alarms, so they get all of the report's risk.
    """
    request, is_old = evaluation.request, pl.col("period") < evaluation.timeline.first_new
    rows = _periods(evaluation, over_time("since", metric, is_divided), metric)
    was_bad = pl.col("is_bad").filter(is_old).last()

    def recent(column: str) -> pl.Expr:
        earlier = pl.col(column).filter(is_old)
        level = pl.when(was_bad).then(earlier.last()).otherwise(earlier.tail(_RECENT).mean())
        return level.over(_SERIES)

    rows = rows.with_columns(judged["is_bad"])
    if is_divided and metric == "auc":
        rows = rows.with_columns(pl.min_horizontal("p_adjusted", _against_peers(evaluation, rows)))
    is_bad = pl.all_horizontal(
        pl.col("p_adjusted") < (1 - request.level) / n_tables,
        is_worse(metric, request.min_gap),
        is_worse(metric, request.min_gap, _VALUE, recent("estimate")),
        pl.col("low") > recent("high") if metric == "fpr" else pl.col("high") < recent("low"),
    )
    rows = rows.with_columns(is_bad=is_bad.fill_null(False))
    for series in rows.filter(pl.col("is_bad").any().over(_SERIES)).partition_by(_SERIES):
        for start, stop in runs(series["is_bad"].to_numpy()):
            run = series[start : stop + 1]
            figures = run.select(_MEAN, pl.first("reference"), pl.min("p_adjusted")).row(0)
            yield _finding(evaluation, "change", metric, run, *figures)


def _against_peers(evaluation: Evaluation, rows: pl.DataFrame) -> pl.Series:
    """Return, for each new period, the adjusted p-value of a fall behind the other segments."""
    is_old = np.arange(len(evaluation.timeline)) < (evaluation.timeline.first_new or 0)
    model, segment = (rows[name].rank("dense").to_numpy() - 1 for name in ("model", "segment"))
    cells = model, segment, rows["period"].to_numpy()
    shape = len(evaluation.request.models), len(evaluation.segment_names), len(is_old)
    value, size = np.zeros((2, *shape))
    value[cells], size[cells] = rows["estimate"], np.minimum(rows["n_pos"], rows["n_neg"])
    p_values = np.array([gap_to_peers(*each, is_old) for each in zip(value, size, strict=True)])
    [adjusted] = Inference(adjust="holm").adjusted([np.where(is_old, np.nan, 2 * p_values)[cells]])
    return pl.Series(adjusted).fill_nan(None)


def _finding(
    evaluation: Evaluation,
    kind: Kind,
    metric: str,
    rows: pl.DataFrame,
    estimate: float,
    reference: float,
    p_adjusted: float,
) -> Finding:
    """Return the alarm for some periods of one series."""
    first, span = rows.row(0, named=True), (rows["period"][0], rows["period"][-1])
    lost = rows.select(
        harm(metric, evaluation.whole, pl.lit(estimate), pl.lit(reference)).sum()
    ).item()
    if kind == "change" and span[1] == len(evaluation.timeline) - 1:
        lost *= len(evaluation.timeline) / len(rows)  # As if it went on for as long as the series.
    return Finding(
        kind,
        first["model"],
        metric,
        estimate,
        reference,
        p_adjusted,
        first["segment"],
        span=span,
        harm=lost,
        is_alarm=True,
        details=first,
    )


def _overtaken(evaluation: Evaluation, changes: list[Finding]) -> Iterator[Finding]:
    """Yield an alarm if the leading model has fallen, and a rival has been clearly ahead since."""
    lead, metric, last = evaluation.lead, evaluation.metric, len(evaluation.timeline) - 1
    falls = [
        change
        for change in changes
        if (change.model, change.metric, change.segment) == (lead, metric, None)
        and change.span
        and change.span[1] == last
    ]
    if not falls or evaluation.unequal_rows:
        return
    rows = _periods(evaluation, over_time("trend", metric, False), metric)
    own = rows.filter(model=lead)
    for (rival,), other in rows.remove(model=lead).group_by("model", maintain_order=True):
        both = own.join(other, "period", maintain_order="left")
        is_behind = (pl.col("estimate_right") > _VALUE).cum_min(reverse=True).cast(pl.Boolean)
        behind = both.filter(is_behind, pl.col("period") >= falls[-1].details["period"])
        ahead = other.filter(pl.col("period").is_in(behind["period"].implode()))
        if (behind["high"] < behind["low_right"]).any():
            means = (part.select(_MEAN).item() for part in (behind, ahead))
            found = _finding(evaluation, "overtaken", metric, behind, *means, None)  # type: ignore[call-arg]
            yield replace(found, rival=str(rival), is_alarm=any(fall.is_alarm for fall in falls))
