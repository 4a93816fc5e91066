"""The evidence on the page: each section's charts and table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from polars_roc._methods.results import CURVE
from polars_roc._util.numbers import threshold_text
from polars_roc._util.series import literal_column
from polars_roc._util.text import CROSSING
from polars_roc.charts.plot import PlotNamespace
from polars_roc.report import listings
from polars_roc.report.checks.calibration import rates
from polars_roc.report.evaluation import Evaluation, over_time
from polars_roc.report.findings import Finding
from polars_roc.report.listings import Cell, Listing, formatted, interval, number
from polars_roc.report.overview import chart_name, trend_name
from polars_roc.report.words import DASH, TITLES, Row, heading

_TIGHT_BUDGET = 0.02  # Up to this false positive rate, the curves get a log axis.
_OUTCOMES = ["failed", "inconclusive", "passed"]


@dataclass
class Section:
    name: str
    heading: str
    note: str = ""
    charts: dict[str, Any] = field(default_factory=dict)
    listing: Listing | None = None


def sections(evaluation: Evaluation, findings: Sequence[Finding]) -> list[Section]:
    parts = [_curves(evaluation), _ranking(evaluation, findings), _threshold(evaluation, findings)]
    if "gate" in evaluation:
        outcome, table = gate(evaluation)
        parts.insert(1, Section("gate", "Gate", outcome, listing=table))
    if "trend" in evaluation:
        parts += [_over_time(evaluation, findings), _periods(evaluation, findings)]
    if evaluation.probabilities:
        parts.append(_calibration(evaluation, findings))
    if "weak_spots" in evaluation:
        parts.append(_weak_spots(evaluation))
    return parts


def gate(evaluation: Evaluation) -> tuple[str, Listing]:
    """Return the gate's outcome in words, and its rows with those that did not pass first."""
    rows = evaluation.named("gate").with_columns(is_alarm=pl.col("outcome") == "failed")
    rows = rows.sort(
        pl.col("outcome").cast(pl.Enum(_OUTCOMES)), ~pl.col("is_overall"), maintain_order=True
    )
    counts = ", ".join(
        f"{n:,} {word}" for word, n in rows["outcome"].rle().struct.unnest()["value", "len"].rows()
    )
    words = {"failed": "failed", "inconclusive": "is inconclusive", "passed": "passed"}
    cells = {"Difference": formatted("diff", "+.4f"), "At worst": formatted("worst_diff", "+.4f")}
    names = _names(evaluation) | {"Metric": "metric", "Outcome": "outcome"}
    table = listings.listed(rows, names, cells | {"Rows needed": formatted("rows_needed")})
    return f"The gate {words[rows['outcome'][0]]}: of its checks, {counts}.", table


def _curves(evaluation: Evaluation) -> Section:
    request, fpr = evaluation.request, evaluation.overall("confusion", evaluation.lead)["fpr"]
    note = (
        "Each curve shows the positives found against the false alarms raised as more is flagged. "
        "Dots mark the threshold."
    )
    curves = PlotNamespace(evaluation["curve"]).curve(
        points=evaluation["confusion"], log_fpr=fpr is not None and 0 < fpr <= _TIGHT_BUDGET
    )
    section = Section("curves", "Models", note, {"curve": curves})
    subject = request.models[1] if len(request.models) == 2 else "the others"
    for metric, title in TITLES.items():
        if (table := "compare" if metric == "auc" else f"compare {metric}") in evaluation:
            section.charts[chart_name("compare", metric)] = PlotNamespace(evaluation[table]).diff(
                title=f"{heading(title)}: {subject} against {request.models[0]}"
            )
    return section


def _ranking(evaluation: Evaluation, findings: Sequence[Finding]) -> Section:
    note = (
        "AUC is the chance that a random positive outranks a random negative: 0.5 is guessing and "
        f"1 is perfect. Lines are {evaluation.request.level * 100:g}% intervals."
    )
    charts = {"auc": PlotNamespace(evaluation["summary"]).auc()}
    if "cohorts" in evaluation:
        rows = evaluation["cohorts"].filter(model=evaluation.lead).drop("model")
        title = f"Each segment against the others: {evaluation.lead}"
        charts["cohorts"] = PlotNamespace(rows).diff(title=title)  # type: ignore[assignment]
    cells = {
        "AUC": number("auc", "auc"),
        "Its interval": interval("auc", "auc"),
        "Average precision": number("average_precision", "auc"),
        "Positives": formatted("n_pos"),
        "Negatives": formatted("n_neg"),
    }
    cells |= {"Left out": formatted("n_missing")} if "n_missing" in evaluation["summary"] else {}
    table = _by_segment(evaluation, evaluation.named("summary"), findings, ["auc", None], cells)
    return Section(
        "auc", "AUC by segment" if evaluation.request.keys else "AUC", note, charts, table
    )


def _threshold(evaluation: Evaluation, findings: Sequence[Finding]) -> Section:
    points = evaluation["confusion"]

    def threshold(row: Row) -> str:
        if row["model"] in evaluation.thresholds or row["threshold"] is None:
            return evaluation.thresholds.get(row["model"], DASH)
        return threshold_text(row["threshold"], points["threshold"].dtype)

    cells = {
        "Recall": number("tpr"),
        "False positive rate": number("fpr"),
        "Its interval": interval("fpr"),
        "Precision": number("precision"),
        "Flagged": number("flag_rate"),
        "Threshold": ("flag_rate", threshold),
    }
    table = _by_segment(evaluation, evaluation.named("confusion"), findings, ["tpr", "fpr"], cells)
    note = "Recall is the share of the positives that is flagged. Shaded rows raise an alarm."
    return Section(
        "threshold", "At the threshold", note, {"explorer": _explorer(evaluation)}, table
    )


def _explorer(evaluation: Evaluation) -> Any:
    """Return the explorer of the thinned curves plus the points in the table."""
    curves, points = evaluation["curve"], evaluation["confusion"]
    if evaluation.thresholds and points["threshold"].dtype.is_float():
        shown = {m: None if t == "none" else float(t) for m, t in evaluation.thresholds.items()}
        dtype = points["threshold"].dtype
        points = points.with_columns(
            threshold=pl.col("model").replace_strict(shown, return_dtype=pl.Float64).cast(dtype)
        )
    if not evaluation.request.shares_thresholds:  # All rows together have no one threshold.
        curves = curves.remove("is_overall")
    keys = [name for name in curves.columns if name not in CURVE.columns]
    flagging = points.filter(pl.col("flag_rate") > 0).drop_nulls("threshold")
    # A point that both have takes the threshold as it was given.
    joined = pl.concat(
        [flagging[[c for c in curves.columns if c in points]], curves], how="diagonal_relaxed"
    )
    series = list(map(literal_column, keys))
    joined = joined[curves.columns].with_columns(pl.col("auc").max().over(series))
    joined = joined.unique([*series, "tp", "fp"], keep="first", maintain_order=True)
    lead_first = joined.sort(pl.col("model") != evaluation.lead, maintain_order=True)
    return PlotNamespace(lead_first).explorer(start=points)


def _over_time(evaluation: Evaluation, findings: Sequence[Finding]) -> Section:
    """Return charts of the judging metric, and of any other in which something changed."""
    timeline, lead = evaluation.timeline, evaluation.lead
    always = [Finding("drift", lead, metric) for metric in ("auc", evaluation.metric)]
    always.append(Finding("drift", lead, evaluation.metric, segment=""))
    charts = {}
    for change in [*always, *(f for f in findings if f.kind in ("change", "drift"))]:
        metric, is_divided = str(change.metric), change.segment is not None
        table = over_time("since" if timeline.first_new else "trend", metric, is_divided)
        if table in evaluation and (name := trend_name(evaluation, change)) not in charts:
            rows = evaluation[table]
            title = f"{heading(TITLES[metric])} by {timeline.unit}"
            if is_divided:
                rows = rows.filter(model=change.model).drop("model")
                title += f" and segment: {change.model}"
            charts[name] = PlotNamespace(rows).metric(x=evaluation.request.time, title=title)
    if "stability" in evaluation:
        title = f"Shift of the scores by {timeline.unit}"
        charts["stability"] = PlotNamespace(evaluation["stability"]).metric(title=title)
    reference = "the first quarter of them, and against all others"
    if timeline.first_new:
        reference = f"all those before {timeline.name(timeline.first_new)}"
    note = (
        f"Each {timeline.unit} is held against {reference}. It counts as changed only beyond the "
        f"ordinary variation between {timeline.unit}s."
    )
    return Section("trend", "Over time", note, charts)


def _periods(evaluation: Evaluation, findings: Sequence[Finding]) -> Section:
    """Return the table of each period in all rows, and in the segments with a finding in time."""
    dated, timeline = [finding for finding in findings if finding.span], evaluation.timeline
    places = pl.DataFrame(
        {"segment": [*dict.fromkeys([None, *(f.segment for f in dated)])]}, {"segment": pl.String}
    )
    rows = places.join(
        pl.DataFrame({"model": evaluation.request.models}), how="cross", maintain_order="left_right"
    )
    periods = pl.DataFrame({"when": timeline.labels}, {"when": pl.String}).with_columns(
        period=pl.int_range(pl.len())
    )
    rows, keys = (
        rows.join(periods, how="cross", maintain_order="left_right"),
        ["segment", "model", "period"],
    )
    for metric in TITLES:
        tables = (over_time("trend", metric, is_divided) for is_divided in (False, True))
        found = [evaluation.named(table) for table in tables if table in evaluation]
        if found:
            figures = pl.concat(found, how="diagonal").select(
                *keys, pl.col("^n_.*$"), **{metric: "estimate"}
            )
            rows = rows.join(
                figures, keys, "left", nulls_equal=True, maintain_order="left", suffix="_later"
            )
            rows = rows.with_columns(
                pl.coalesce(name.removesuffix("_later"), name)
                for name in rows.columns
                if name.endswith("_later")
            )
            rows = rows.drop("^.*_later$")
    marked = {
        (f.segment, model, period)
        for f in dated
        if f.is_alarm and f.span and f.kind != "drift"
        for model in ([f.model] if f.model else evaluation.request.models)
        for period in range(f.span[0], f.span[1] + 1)
    }
    rows = rows.with_columns(
        pl.col("^n_.*$").fill_null(0),
        is_alarm=pl.Series([key in marked for key in rows[keys].rows()], dtype=pl.Boolean),
    )
    cells = {
        heading(title): number(metric, metric) for metric, title in TITLES.items() if metric in rows
    }
    cells |= {"Positives": formatted("n_pos"), "Negatives": formatted("n_neg")}
    cells |= {"Left out": formatted("n_missing")} if "n_missing" in rows else {}
    when: Cell = "period", lambda row: row["when"]
    table = listings.listed(rows, _names(evaluation), {heading(timeline.unit): when} | cells)
    return Section("periods", f"Each {timeline.unit}", listing=table)


def _calibration(evaluation: Evaluation, findings: Sequence[Finding]) -> Section:
    note = (
        "The scores are taken for probabilities here. If you use only their order, calibration "
        "does not matter. Each point is a tenth of the rows, or a tie. A slope under 1 means "
        "that the probabilities are too extreme, and an intercept under 0 that they run high."
    )
    for (model,), line in evaluation["calibration"].group_by("model", maintain_order=True):
        slope, intercept = (
            "none" if None in row else "{:.2f} ({:.2f} to {:.2f})".format(*row)
            for row in line["estimate", "low", "high"].rows()
        )
        note += f" For {model}, the slope is {slope} and the intercept {intercept}."
    bins = evaluation["bins"].filter(pl.col("model").is_in(evaluation.probabilities))
    cells = {"Predicted": number("estimate"), "Observed": number("reference")}
    table = _by_segment(evaluation, rates(evaluation), findings, ["bias"], cells)
    charts = {"calibration": PlotNamespace(bins).calibration()}
    return Section("calibration", "Calibration", note, charts, table)


def _weak_spots(evaluation: Evaluation) -> Section:
    rows, metric = evaluation["weak_spots"], evaluation.search_metric
    if rows.is_empty():
        return Section("weak-spots", "Weak spots", "The search found no clear weak spot.")
    note = (
        "Each slice is held against the rest. Within a narrow range of a feature that the model "
        "relies on, even a perfect model does worse."
    )
    cells = {
        "Share of the rows": number("share"),
        f"Its {TITLES[metric]}": number("estimate", metric),
        "In the rest": number("reference", metric),
        "Positives": formatted("n_pos"),
    }
    table = listings.listed(rows, {"Slice": "slice", "Model": "model"}, cells)
    return Section(
        "weak-spots", "Weak spots", note, {"weak_spots": PlotNamespace(rows).diff()}, table
    )


def _by_segment(
    evaluation: Evaluation,
    rows: pl.DataFrame,
    findings: Sequence[Finding],
    metrics: Collection[str | None],
    cells: Mapping[str, Cell],
) -> Listing:
    """Return all rows first, then the segments with an alarm in these metrics, then the others."""
    alarms = {
        (f.segment, f.model)
        for f in findings
        if f.is_alarm and f.metric in metrics and f.span is None and (f.segment or not f.slice)
    }
    is_alarm = pl.Series(
        [pair in alarms for pair in rows["segment", "model"].rows()], dtype=pl.Boolean
    )
    order = ~pl.col("is_overall"), ~pl.col("is_alarm").any().over("segment")
    rows = rows.with_columns(is_alarm=is_alarm).sort(order, maintain_order=True)
    return listings.listed(rows, _names(evaluation), cells)


def _names(evaluation: Evaluation) -> dict[str, str]:
    """Return the headings and columns that name a row's segment and model."""
    keys = CROSSING.join(evaluation.request.keys.values())
    model = {"Model": "model"} if evaluation.request.models[1:] or not keys else {}
    return ({keys: "segment"} if keys else {}) | model
