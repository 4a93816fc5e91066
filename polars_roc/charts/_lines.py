"""The panel that all line charts share: lines, ways to single one out, and hover."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import altair as alt

from polars_roc.charts import _theme as theme
from polars_roc.charts._curves import Line
from polars_roc.charts._scales import Axis
from polars_roc.charts._styles import Styles

FPR, TPR = "False positive rate", "True positive rate"
MAX_DOTS = 200  # With more points, a dot shows only under the pointer.


@dataclass(frozen=True)
class Plane:
    """The axes, further columns and tooltips of a kind of chart.

    `points` may choose the points to draw, in place of thinning the curve.
    """

    x: Axis
    y: Axis
    columns: Callable[[Line], dict[str, list[Any]]] = lambda _: {}
    tips: Sequence[Any] = ()
    line: dict[str, Any] = field(default_factory=dict)
    points: Callable[[Line], Line] | None = None

    def place(self, chart: alt.Chart) -> alt.Chart:
        """Return the chart with its rows of rates placed on the axes."""
        placed = chart.transform_calculate(x=self.x.position, y=self.y.position)
        return placed.encode(alt.X(**self.x.encoding("x")), alt.Y(**self.y.encoding("y")))

    def guide(self, rows: Sequence[dict[str, Any]]) -> alt.Chart:
        """Return dashed reference lines, one per value of the field `guide`."""
        line = theme.chart(rows).mark_line(
            color=theme.GREY, strokeDash=[4, 4], strokeWidth=1.2, aria=False, clip=True
        )
        return self.place(line).encode(detail="guide:N")


def lines(
    curves: Sequence[Line], styles: Styles, plane: Plane, n_curves: int, **legend: Any
) -> list[alt.Chart]:
    """Return the layers for `curves`, in a chart that holds `n_curves` in all."""
    rows, columns = [], ["order", "fpr", "tpr"]
    for number, full in enumerate(curves):
        curve = plane.points(full) if plane.points else full.filter(full.selection(n_curves))
        values = {"fpr": curve.numbers("fpr"), "tpr": curve.numbers("tpr"), **plane.columns(curve)}
        if "threshold" in curve.points:
            values["threshold"] = curve.texts()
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
    has_menu = n_curves == len(curves)
    return interactive(
        plane.place(points), styles, tips, mark=plane.line, has_menu=has_menu, **legend
    )


def interactive(
    points: alt.Chart,
    styles: Styles,
    tips: Sequence[Any],
    *,
    mark: dict[str, Any],
    y: str = "y",
    dots: bool = False,
    has_menu: bool = True,
    **legend: Any,
) -> list[alt.Chart]:
    """Return three layers: lines, wider invisible ones to hover on, and dots with a tooltip."""
    is_chosen, choices = _choices(styles, has_menu=has_menu)
    on_line, on_dot = (
        alt.selection_point(
            name=theme.unique_name("hover"), fields=fields, on="pointerover", clear="pointerout"
        )
        for fields in (["curve"], ["curve", "order"])
    )
    is_hovered = " || ".join(
        f"(isValid({hover.name}.curve) && {hover.name}.curve[0] === datum.curve)"
        for hover in (on_line, on_dot)
    )
    widths: Any = {
        "condition": [
            {"test": is_hovered, "value": 3.5},
            {"test": "datum.depth === 0", "value": 1},
            {"test": "datum.depth === 2", "value": 2.6},
        ],
        "value": 1.8,
    }
    hovered: Any = {"param": on_dot.name, "empty": False, "value": 1}
    dimmed: Any = {"condition": {"test": is_chosen, "value": 1}, "value": 0.12}
    colour = styles.colour(symbolType="stroke", **legend)
    line = points.mark_line(strokeJoin="round", **mark).encode(
        color=colour,
        detail="curve:N",
        order="order:Q",
        strokeWidth=alt.StrokeWidthValue(**widths),
        opacity=alt.OpacityValue(**dimmed),
        **styles.dash(),
    )
    # Dimmed curves cannot be hovered, so that a chosen one can among many.
    chosen = points.transform_filter(is_chosen)
    # A line has its tooltip only near its points. An area without height has it all along.
    invisible: Any = {"stroke": theme.GREY, "strokeWidth": 7, "opacity": 0, "orient": "vertical"}
    halo = chosen.mark_area(aria=False, **invisible, **mark).encode(
        y2=f"{y}:Q",
        detail="curve:N",
        order="order:Q",
        tooltip=styles.tips(),
    )
    dot = chosen.mark_circle(
        size=36 if dots else 90, aria=False, clip=mark.get("clip", False)
    ).encode(
        color=colour,
        opacity=alt.OpacityValue(int(dots), condition=hovered),
        tooltip=[*styles.tips(), *tips],
    )
    return [
        line.properties(name=theme.unique_name("lines")).add_params(*choices),
        halo.properties(name=theme.unique_name("halos")).add_params(on_line),
        dot.properties(name=theme.unique_name("dots")).add_params(on_dot),
    ]


def _choices(styles: Styles, *, has_menu: bool) -> tuple[str, list[alt.Parameter]]:
    """Return the Vega test of whether a line is selected, and the parameters that select.

    Those are the legends, and a menu that serves keyboards and grey lines.
    """
    tests, choices = [], []
    for name in [styles.field, *([styles.model_field] if styles.has_dashes else [])]:
        choice = alt.selection_point(
            name=theme.unique_name("legend"), fields=[name], bind="legend", toggle="true"
        )
        entries = f"{choice.name}.{name}"
        tests.append(f"(!isValid({entries}) || indexof({entries}, datum.{name}) >= 0)")
        choices.append(choice)
    if has_menu and styles.menu[1:]:
        labels = ["all", *theme.abbreviate(styles.menu).values()]
        menu = alt.binding_select(
            options=list(range(-1, len(styles.menu))), labels=labels, name=theme.LINE_MENU
        )
        choices.append(alt.param(name := theme.unique_name("menu"), -1, menu))
        # The menu overrules the legends, or two choices could dim every line.
        return f"({name} < 0 ? {' && '.join(tests)} : indexof(datum.entries, {name}) >= 0)", choices
    return " && ".join(tests), choices


def band(rows: Sequence[dict[str, Any]]) -> alt.Chart:
    """Return shaded areas in their lines' colours, one per `band`, up to the field `high`."""
    area = theme.chart([row for row in rows if row["depth"]]).mark_area(
        fill=theme.OWN_COLOUR, opacity=0.15, aria=False
    )
    return area.encode(y2="high:Q", detail="band:N")


def style_notes(styles: Styles, measure: str) -> list[str]:
    if not styles.n_grey:
        return []
    return [f"Lowest and highest {measure} in colour; hover to name a grey line"]
