"""The confusion matrix."""

from typing import Any

import altair as alt

from polars_roc._methods.results import MATRIX_WITH_BOUNDS
from polars_roc.charts import _theme as theme
from polars_roc.charts._curves import threshold_texts
from polars_roc.charts._series import Keys, Result, drawable
from polars_roc.engines.base import Frame

CELLS = "tp", "fn", "fp", "tn"
MAX_PANELS = 12
SIDE = 220
_SIGNS = "\u2265", "\u2264"

_NAMES = (
    "{tp: 'True positives', fn: 'False negatives', fp: 'False positives', tn: 'True negatives'}"
)
_IS_FRACTION = "datum.amount % 1 && datum.amount < 1000"
_IS_POSITIVE = "(datum.cell === 'tp' || datum.cell === 'fn')"


def confusion_chart(result: Frame, by: Keys, title: str) -> alt.LayerChart | alt.ConcatChart:
    table = Result.of(
        result, [MATRIX_WITH_BOUNDS], ("threshold", *CELLS), "`confusion` or `threshold`", by
    )
    thresholds = threshold_texts(table.frame["threshold"])
    rows, unanswered = [], []
    for (series, row), text, is_lower in zip(table.rows(), thresholds, table.is_lower, strict=True):
        if row["tp"] is None:
            unanswered.append(series.name)
        else:
            rows.append((series, {cell: row[cell] for cell in CELLS}, _rule(row, text, is_lower)))
    sizes = [sum(cells.values()) for _, cells, _ in rows]
    kept, notes = drawable([series for series, _, _ in rows], sizes, MAX_PANELS)
    notes += [f"No threshold for: {theme.listing(unanswered)}"] if unanswered else []

    panels = []
    for position in sorted(kept, key=lambda position: not rows[position][0].is_overall):
        series, cells, text = rows[position]
        chart = matrix(theme.chart([cells]))
        if len(kept) == 1:
            return theme.titled(chart, title, [f"{series.name}: {text}", *notes])
        panels.append(theme.named_panel(chart, series.name, [text]))
    return theme.grid(panels, title, notes)


def _rule(row: dict[str, Any], threshold: str, is_lower: bool) -> str:
    if row["threshold"] is not None:
        return f"flagged at {_SIGNS[int(is_lower)]} {threshold}"
    return "flagged at each segment's threshold" if row["tp"] or row["fp"] else "nothing flagged"


def matrix(counts: alt.Chart) -> alt.LayerChart:
    """Return the matrix of a row with the four cells, each shaded by its share of its class."""
    sides: dict[str, Any] = {"ticks": False, "domain": False, "labelPadding": 5}
    cells = (
        counts.transform_fold(list(CELLS), as_=["cell", "amount"])
        .transform_calculate(
            name=f"{_NAMES}[datum.cell]",
            truth=f"{_IS_POSITIVE} ? 'Positive' : 'Negative'",
            decision="datum.cell === 'tp' || datum.cell === 'fp' ? 'Flagged' : 'Not flagged'",
            total=f"{_IS_POSITIVE} ? datum.tp + datum.fn : datum.fp + datum.tn",
            rate="datum.total ? datum.amount / datum.total : 0",
            figure=f"format(datum.amount, {_IS_FRACTION} ? ',.4~r' : ',.0f')",
            whole="lower(datum.truth) + 's'",
            detail=f"datum.total ? {theme.percent('datum.rate')} + ' of ' + datum.whole : ''",
        )
        .encode(
            x=alt.X(
                "decision:N", sort=None, axis=theme.axis(None, orient="top", labelAngle=0, **sides)
            ),
            y=alt.Y(
                "truth:N",
                sort=None,
                axis=theme.axis(
                    None, labelAngle=-90, labelAlign="center", labelBaseline="bottom", **sides
                ),
            ),
        )
    )
    fill: Any = {"expr": f"datum.cell[0] === 't' ? '{theme.BLUE}' : '{theme.VERMILION}'"}
    gap: Any = {"expr": "background"}
    shade: Any = {"expr": "0.06 + 0.44 * datum.rate"}
    layers = [
        cells.mark_rect(fill=fill, fillOpacity=shade, stroke=gap, strokeWidth=3),
        cells.mark_text(dy=-22, color=theme.INK, fontSize=11).encode(text="name:N"),
        cells.mark_text(color=theme.INK, fontSize=16, fontWeight="bold").encode(text="figure:N"),
        cells.mark_text(dy=22, color=theme.INK, fontSize=10).encode(text="detail:N"),
    ]
    return theme.holding(alt.LayerChart(width=SIDE, height=SIDE), layers)
