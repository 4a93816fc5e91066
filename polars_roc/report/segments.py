"""How well each model ranks, and what its threshold does, in each segment."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from polars_roc._methods.results import CURVE
from polars_roc._util.numbers import threshold_text
from polars_roc._util.series import literal_column
from polars_roc.charts.plot import PlotNamespace
from polars_roc.report import listings
from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import Finding, Section, harm, is_worse, risk, total_harm
from polars_roc.report.words import DASH, TITLES, Row, against, figure, listing, percent

_TIGHT_BUDGET = 0.02  # Up to this false positive rate, the curves get a log axis.
_TABLES = {"auc": "cohorts", "tpr": "cohorts tpr", "fpr": "cohorts fpr"}


def ranking_section(evaluation: Evaluation) -> Section:
    request = evaluation.request
    section = Section("auc", "AUC by segment" if request.keys else "AUC")
    section.notes.append(
        "AUC is the chance that a random positive outranks a random negative: 0.5 is guessing and "
        f"1 is perfect. Lines are {request.level * 100:g}% intervals."
    )
    section.charts["auc"] = PlotNamespace(evaluation["summary"]).auc()
    if "cohorts" in evaluation:
        rows = evaluation["cohorts"].filter(model=evaluation.lead).drop("model")
        section.charts["cohorts"] = PlotNamespace(rows).diff(
            title=f"Each segment against the others: {evaluation.lead}"
        )
    for model in request.models:
        section.findings += _reversals(evaluation, model)
        if len(rows := weak(evaluation, model, "auc")):
            section.findings.append(
                _finding(evaluation, rows, "auc", f"{model} ranks worse than elsewhere in")
            )
    cells = {
        "AUC": listings.number("auc", "auc"),
        "Its interval": listings.interval("auc", "auc"),
        "Average precision": listings.number("average_precision", "auc"),
        "Positives": listings.count("n_pos"),
        "Negatives": listings.count("n_neg"),
    }
    section.listing = listings.listed(evaluation, _marked(evaluation, "summary", "auc"), cells)
    return section


def curves_section(evaluation: Evaluation) -> Section:
    note = (
        "Each curve shows the positives found against the false alarms raised as more is flagged. "
        "Dots mark the threshold."
    )
    fpr = evaluation.overall("confusion", evaluation.lead)["fpr"]
    is_tight = fpr is not None and 0 < fpr <= _TIGHT_BUDGET
    curves = PlotNamespace(evaluation["curve"]).curve(
        points=evaluation["confusion"], log_fpr=is_tight
    )
    return Section("curves", "Curves", [note], charts={"curve": curves})


def threshold_section(evaluation: Evaluation) -> Section:
    section = Section(
        "threshold",
        "At the threshold",
        ["Recall is the share of the positives that is flagged. Shaded rows raise an alarm."],
    )
    for model in evaluation.request.models:
        if len(rows := weak(evaluation, model, "tpr")):
            section.findings.append(
                _finding(
                    evaluation,
                    rows,
                    "tpr",
                    f"At its threshold, {model} finds less than elsewhere in",
                )
            )
        if len(rows := weak(evaluation, model, "fpr")):
            section.findings.append(_false_alarms(evaluation, model, rows))
        section.findings += _at_threshold(evaluation, model)

    def threshold(row: Row) -> str:
        if row["model"] in evaluation.thresholds:
            return evaluation.thresholds[row["model"]]
        return (
            DASH
            if row["threshold"] is None
            else threshold_text(row["threshold"], evaluation["confusion"]["threshold"].dtype)
        )

    cells = {
        "Recall": listings.number("tpr"),
        "False positive rate": listings.number("fpr"),
        "Its interval": listings.interval("fpr"),
        "Precision": listings.number("precision"),
        "Flagged": listings.number("flag_rate"),
        "Threshold": ("flag_rate", threshold),
    }
    section.listing = listings.listed(
        evaluation, _marked(evaluation, "confusion", "tpr", "fpr"), cells
    )
    start = {model: _as_shown(evaluation, model) for model in evaluation.thresholds}
    points = evaluation["confusion"]
    if start and points["threshold"].dtype.is_float():
        points = points.with_columns(
            threshold=pl.col("model").replace_strict(start).cast(points["threshold"].dtype)
        )
    curves = _with_points(evaluation["curve"], points).sort(
        pl.col("model") != evaluation.lead, maintain_order=True
    )
    section.charts["explorer"] = PlotNamespace(curves).explorer(start=start or None)
    return section


def weak(evaluation: Evaluation, model: str, metric: str) -> pl.DataFrame:
    """Return the segments with an alarm, the most harmful first, with `value` and `reference`."""
    budget = evaluation.request.rule.max_fpr if metric == "fpr" else None
    if not evaluation.request.keys:
        return pl.DataFrame(schema={"name": pl.String, "harm": pl.Float64})
    rows = evaluation.segments(_TABLES[metric] if budget is None else "budget", model)
    reference = f"reference_{metric}" if budget is None else "baseline_fpr"
    sides = metric, pl.col("value"), pl.col("reference")
    rows = rows.with_columns(value=metric, reference=reference).filter(
        pl.col("p_adjusted") < risk(evaluation.request.level, "segments", 4),
        is_worse(*sides) if budget is None else pl.col("diff") > 0,
    )
    return rows.with_columns(harm=harm(*sides, evaluation.n_pos)).sort(
        "harm", descending=True, maintain_order=True
    )


def _finding(evaluation: Evaluation, rows: pl.DataFrame, metric: str, opening: str) -> Finding:
    places = [
        f"{evaluation.place(row['name'])} ({TITLES[metric]} "
        f"{against(metric, row['value'], row['reference'])})"
        for row in rows.iter_rows(named=True)
    ]
    return Finding(f"{opening} {listing(places)}.", total_harm(rows))


def _false_alarms(evaluation: Evaluation, model: str, rows: pl.DataFrame) -> Finding:
    if (budget := evaluation.request.rule.max_fpr) is None:
        return _finding(
            evaluation,
            rows,
            "fpr",
            f"At its threshold, {model} raises more false alarms than elsewhere in",
        )
    places = [
        f"{evaluation.place(row['name'])} ({percent(row['value'])})"
        for row in rows.iter_rows(named=True)
    ]
    text = f"{model} breaks the false positive budget of {budget * 100:g}% in {listing(places)}."
    return Finding(text, total_harm(rows))


def _reversals(evaluation: Evaluation, model: str) -> Iterator[Finding]:
    """Yield an alarm if the model ranks clearly worse than guessing, overall or in segments."""
    is_clear = pl.col("p_adjusted") < risk(evaluation.request.level, "segments", 8)
    rows = evaluation.named("chance").filter(is_clear, pl.col("auc") < 0.5, model=model)
    if rows["is_overall"].any():
        other = "higher" if evaluation.request.score(model).is_lower else "lower"
        yield Finding(
            f"{model} points the wrong way: its AUC of {figure('auc', rows['auc'][-1])} is worse "
            "than guessing. "
            f'Check `positive`, or whether it needs `direction="{other}"`.',
            2.0,
        )
    elif len(rows):
        places = [
            f"{evaluation.place(name)} (AUC {figure('auc', auc)})"
            for name, auc in rows["name", "auc"].rows()
        ]
        yield Finding(
            f"{model} points the wrong way in {listing(places)}.",
            2 * int(rows["n_pos"].sum()) / evaluation.n_pos,
        )


def _at_threshold(evaluation: Evaluation, model: str) -> Iterator[Finding]:
    row = evaluation.overall("confusion", model)
    if model not in evaluation.thresholds or row["tpr"] is None or row["fpr"] is None:
        return
    if row["threshold"] is None:
        reason = (
            (
                "finds a positive within the budget"
                if rule.option == "max_fpr"
                else "fits the budget"
            )
            if (rule := evaluation.request.rule).option
            else "does better than flagging nothing"
        )
        yield Finding(
            f"No threshold of {model} {reason}."
            if "threshold" in evaluation
            else f"{model} flags nothing.",
            1.0,
        )
        return
    side = "or less" if evaluation.request.score(model).is_lower else "or more"
    text = f"At a score of {evaluation.thresholds[model]} {side}, {model} "
    if row["flag_rate"] in (0, 1):
        yield Finding(f"{text}flags {'every' if row['flag_rate'] else 'no'} row.", 1.0)
    else:
        yield Finding(
            f"{text}finds {percent(row['tpr'])} of the positives and flags {percent(row['fpr'])} "
            "of the negatives."
        )


def _as_shown(evaluation: Evaluation, model: str) -> Any:
    """Return a model's threshold, rounded as the page writes it."""
    exact = evaluation.overall("confusion", model)["threshold"]
    return float(evaluation.thresholds[model]) if isinstance(exact, float) else exact


def _marked(evaluation: Evaluation, table: str, *metrics: str) -> pl.DataFrame:
    """Return a table with `is_alarm`, and the segments that raise one first."""
    alarms = {
        (name, model)
        for model in evaluation.request.models
        for metric in metrics
        for name in weak(evaluation, model, metric)["name"]
    }
    rows = evaluation.named(table)
    rows = rows.with_columns(
        is_alarm=pl.Series(
            [pair in alarms for pair in rows["name", "model"].rows()], dtype=pl.Boolean
        )
    )
    return rows.sort(~pl.col("is_alarm").any().over("name"), maintain_order=True)


def _with_points(curves: pl.DataFrame, points: pl.DataFrame) -> pl.DataFrame:
    """Return the thinned curves plus the thresholds' points, so that explorer and table agree."""
    keys = [name for name in curves.columns if name not in CURVE.columns]
    points = points.filter(pl.col("flag_rate") > 0, pl.col("threshold").is_not_null())[
        [name for name in curves.columns if name in points]
    ]
    # A point that both have takes the threshold as it was given.
    joined = pl.concat([points, curves], how="diagonal_relaxed")[curves.columns]
    series = list(map(literal_column, keys))
    joined = joined.with_columns(pl.col("auc").max().over(series))
    return joined.unique([*series, "tp", "fp"], keep="first", maintain_order=True)
