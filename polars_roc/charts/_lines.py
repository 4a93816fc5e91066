"""The panel that all curve charts share: lines, a legend that highlights, and hover."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import altair as alt
import polars as pl

from polars_roc.charts import _theme as theme
from polars_roc.charts._curves import Line
from polars_roc.charts._styles import Styles

FPR, TPR = "False positive rate", "True positive rate"


@dataclass(frozen=True)
class Axis:
    """An axis, and the Vega expression that places a point on it."""

    title: str
    position: str
    scale: Any = field(default_factory=lambda: {"domain": [0, 1]})
    ticks: Any = field(default_factory=lambda: {"format": theme.PERCENT, "tickCount": 5})


@dataclass(frozen=True)
class Plane:
    """What a kind of curve chart plots."""

    x: Axis
    y: Axis
    columns: Callable[[Line], dict[str, list[Any]]] = lambda _: {}
    tips: Sequence[Any] = ()
    line: dict[str, Any] = field(default_factory=dict)

    def place(self, chart: alt.Chart) -> alt.Chart:
        """Give rows of rates their place on the axes."""
        x, y = self.x, self.y
        return chart.transform_calculate(x=x.position, y=y.position).encode(
            x=alt.X("x:Q", scale=x.scale, axis=theme.axis(x.title, **x.ticks), title=x.title),
            y=alt.Y("y:Q", scale=y.scale, axis=theme.axis(y.title, **y.ticks), title=y.title),
        )

    def guide(self, rows: Sequence[dict[str, Any]]) -> alt.Chart:
        """Dashed reference lines, one per value of `guide`."""
        line = theme.chart(rows).mark_line(
            color=theme.GREY, strokeDash=[4, 4], strokeWidth=1, aria=False
        )
        return self.place(line).encode(detail="guide:N")


def threshold_text(thresholds: pl.Series) -> list[str]:
    def text(value: object) -> str:
        if value is None:
            return "none flagged"
        return f"{value:.6g}" if isinstance(value, float) else theme.safe(str(value))

    return [text(value) for value in thresholds]


def lines(
    curves: Sequence[Line], styles: Styles, plane: Plane, n_curves: int, **legend: Any
) -> list[alt.Chart]:
    """The layers for `curves`, in a chart that holds `n_curves` in all."""
    rows, columns = [], ["order", "fpr", "tpr"]
    for number, full in enumerate(curves):
        curve = full.filter(full.selection(n_curves))
        values = {"fpr": curve.numbers("fpr"), "tpr": curve.numbers("tpr"), **plane.columns(curve)}
        if "threshold" in curve.points:
            values["threshold"] = threshold_text(curve.points["threshold"])
        columns = ["order", *values]
        rows.append({"curve": number, **styles.fields(curve.series), **values})
    rows.sort(key=lambda row: row["depth"])  # Grey at the back, overall on top.

    points = (
        theme.chart(rows)
        .transform_calculate(order="sequence(length(datum.fpr))")
        .transform_flatten([*columns])
    )
    tips = [theme.tip("threshold", "Threshold")] if "threshold" in columns else []
    tips += [theme.tip("tpr", TPR, ".2%"), theme.tip("fpr", FPR, ".3~p"), *plane.tips]
    return interactive(plane.place(points), styles, tips, mark=plane.line, **legend)


def interactive(
    points: alt.Chart,
    styles: Styles,
    tips: Sequence[Any],
    *,
    mark: dict[str, Any],
    dots: bool = False,
    **legend: Any,
) -> list[alt.Chart]:
    """Lines through placed `points`, and a layer of dots that show a tooltip."""
    chosen = alt.selection_point(
        name=theme.unique_name("legend"), fields=[styles.field], bind="legend"
    )
    hovered = alt.selection_point(
        name=theme.unique_name("hover"),
        fields=["curve", "order"],
        on="pointerover",
        clear="pointerout",
    )
    entries = f"{chosen.name}.{styles.field}"
    is_chosen = f"!isValid({entries}) || indexof({entries}, datum.{styles.field}) >= 0"
    is_hovered = f"isValid({hovered.name}.curve) && {hovered.name}.curve[0] === datum.curve"
    widths: Any = {
        "condition": [
            {"test": is_hovered, "value": 3.5},
            {"test": "datum.depth === 0", "value": 1},
            {"test": "datum.depth === 2", "value": 2.6},
        ],
        "value": 1.8,
    }
    colour = styles.colour(symbolType="stroke", **legend)
    line = points.mark_line(strokeJoin="round", **mark).encode(
        color=colour,
        detail="curve:N",
        order="order:Q",
        strokeWidth=widths,
        opacity=alt.when(chosen).then(alt.value(1)).otherwise(alt.value(0.12)),
        **styles.dash(),
    )
    # Dimmed curves lose their dots, so that a highlighted one can be hovered among many.
    dot = (
        points.transform_filter(is_chosen)
        .mark_circle(size=36 if dots else 90, aria=False, clip=mark.get("clip", False))
        .encode(
            color=colour,
            opacity=alt.when(hovered, empty=False)
            .then(alt.value(1))
            .otherwise(alt.value(int(dots))),
            tooltip=[*styles.tips(), *tips],
        )
    )
    return [
        line.properties(name=theme.unique_name("lines")).add_params(chosen),
        dot.properties(name=theme.unique_name("dots")).add_params(hovered),
    ]


def band(rows: Sequence[dict[str, Any]]) -> alt.Chart:
    """Shaded areas in their lines' colours, one per value of `band`, up to the field `high`."""
    fill: Any = {"expr": "datum.colour"}
    area = theme.chart([row for row in rows if row["depth"]]).mark_area(
        fill=fill, opacity=0.15, aria=False
    )
    return area.encode(y2="high:Q", detail="band:N")


def style_notes(styles: Styles, measure: str) -> list[str]:
    if not styles.n_grey:
        return []
    return [f"Lowest and highest {measure} in colour; hover a grey line to name it"]
