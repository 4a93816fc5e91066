"""From a result's rows to a table on the page."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import polars as pl

from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import Listing
from polars_roc.report.words import Row, figure

# The column to sort by, and a row's text.
Cell: TypeAlias = tuple[str, Callable[[Row], str]]


def number(column: str, metric: str = "") -> Cell:
    return column, lambda row: figure(metric, row[column])


def interval(column: str, metric: str = "") -> Cell:
    def text(row: Row) -> str:
        ends = row[f"{column}_low"], row[f"{column}_high"]
        return "" if None in ends else " to ".join(figure(metric, end) for end in ends)

    return f"{column}_low", text


def count(column: str) -> Cell:
    return column, lambda row: f"{row[column]:,}"


def listed(
    evaluation: Evaluation, rows: pl.DataFrame, cells: Mapping[str, Cell], name: str | None = None
) -> Listing:
    """Return a table of all rows, the overall ones first. Those with `is_alarm` stand out."""
    name = name or " \N{MULTIPLICATION SIGN} ".join(evaluation.request.keys.values())
    names = {name: "name"} if name else {}
    names |= {"Model": "model"} if evaluation.request.models[1:] or not name else {}
    if "is_overall" in rows:
        rows = rows.sort(~pl.col("is_overall"), maintain_order=True)
    lines = []
    for row in rows.iter_rows(named=True):
        kind = "overall" if row.get("is_overall") else "alarm" if row.get("is_alarm") else ""
        figures = [
            (text(row), float("nan") if row[key] is None else row[key])
            for key, text in cells.values()
        ]
        lines.append((kind, [*((row[column], None) for column in names.values()), *figures]))
    return Listing([*names, *cells], lines)
