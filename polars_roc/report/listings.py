"""The tables that the page prints."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import polars as pl

from polars_roc.report.findings import exceeds
from polars_roc.report.tables import Evaluation
from polars_roc.report.words import DASH, Row, percent, threshold_text

_MAX_ROWS = 120


class Line(NamedTuple):
    cells: list[str]
    emphasis: str


class Listing(NamedTuple):
    headings: list[str]
    text_columns: int
    rows: list[Line]
    left_out: str


def auc_listing(evaluation: Evaluation) -> Listing:
    def number(name: str) -> Callable[[Row], str]:
        return lambda row: DASH if row[name] is None else f"{row[name]:.3f}"

    columns = {
        "AUC": number("auc"),
        "Low": number("auc_low"),
        "High": number("auc_high"),
        "Average precision": number("average_precision"),
        "Positives": lambda row: f"{row['n_pos']:,}",
        "Negatives": lambda row: f"{row['n_neg']:,}",
    }
    return _listing(evaluation, evaluation.named("summary").with_columns(is_breach=False), columns)


def threshold_listing(evaluation: Evaluation) -> Listing:
    """The segments that are surest to have many false alarms come first."""

    def interval(row: Row) -> str:
        bounds = row["fpr_low"], row["fpr_high"]
        return "" if None in bounds else " to ".join(map(percent, bounds))

    rows, budget = evaluation.named("confusion"), evaluation.request.max_fpr
    rows = rows.with_columns(is_breach=False if budget is None else exceeds(rows["fpr"], budget))
    of_lead = pl.col("fpr_low").filter(model=evaluation.lead).first().over("name").fill_null(0)
    columns = {
        "False positive rate": lambda row: percent(row["fpr"]),
        "Its interval": interval,
        "Positives found": lambda row: percent(row["tpr"]),
        "Precision": lambda row: percent(row["precision"]),
        "Flagged": lambda row: percent(row["flag_rate"]),
        "Threshold": threshold_text,
    }
    return _listing(evaluation, rows.sort(-of_lead, maintain_order=True), columns)


def threshold_note(evaluation: Evaluation) -> str:
    if "threshold" not in evaluation.tables:
        return "The threshold was given."
    if (budget := evaluation.request.max_fpr) is None:
        return "Each model's threshold has the widest gap between the two rates (Youden's rule)."
    return (
        f"Each model's threshold finds the most positives while flagging at most "
        f"{budget * 100:g}% of all negatives. Shaded rows exceed that."
    )


def _listing(
    evaluation: Evaluation, rows: pl.DataFrame, columns: Mapping[str, Callable[[Row], str]]
) -> Listing:
    headings = [" / ".join(evaluation.keys.values()), "Model"] if evaluation.keys else ["Model"]
    fields = ["name", "model"] if evaluation.keys else ["model"]
    shown = rows.sort(~pl.col("is_overall"), maintain_order=True).head(_MAX_ROWS)
    lines = [
        Line(
            [*(row[field] for field in fields), *(cell(row) for cell in columns.values())],
            "overall" if row["is_overall"] else "breach" if row["is_breach"] else "",
        )
        for row in shown.iter_rows(named=True)
    ]
    left_out = f"The first {len(shown)} of {len(rows):,} rows; the rest are in `.tables`."
    return Listing(
        [*headings, *columns], len(fields), lines, left_out if len(rows) > len(shown) else ""
    )
