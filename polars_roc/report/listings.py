"""From a result's rows to a table on the page."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import polars as pl

from polars_roc._util.text import OVERALL
from polars_roc.report.words import DASH, Row, figure

# The column to sort by, and a row's text.
Cell: TypeAlias = tuple[str, Callable[[Row], str]]


class Listing(NamedTuple):
    """A row has its class and its cells. A cell is its text and, for sorting, any number."""

    headings: list[str]
    rows: list[tuple[str, list[tuple[str, float | None]]]]


def number(column: str, metric: str = "") -> Cell:
    return column, lambda row: figure(metric, row[column])


def interval(column: str, metric: str = "") -> Cell:
    def text(row: Row) -> str:
        ends = row[f"{column}_low"], row[f"{column}_high"]
        return "" if None in ends else " to ".join(figure(metric, end) for end in ends)

    return f"{column}_low", text


def formatted(column: str, form: str = ",") -> Cell:
    return column, lambda row: DASH if row[column] is None else format(row[column], form)


def listed(rows: pl.DataFrame, names: Mapping[str, str], cells: Mapping[str, Cell]) -> Listing:
    """Return a table of the text columns in `names`, and then the `cells`, by their headings.

    Rows with `is_alarm` or `is_overall` stand out.
    """
    lines = []
    for row in rows.iter_rows(named=True):
        kind = "alarm" if row.get("is_alarm") else "overall" if row.get("is_overall") else ""
        texts = [(OVERALL if row[name] is None else row[name], None) for name in names.values()]
        figures = [
            (text(row), float("nan") if row[key] is None else row[key])
            for key, text in cells.values()
        ]
        lines.append((kind, [*texts, *figures]))
    return Listing([*names, *cells], lines)
