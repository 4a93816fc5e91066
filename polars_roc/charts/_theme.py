"""The look that all charts share, and the safe way to put text and data into a spec.

Everything is set on the chart's own parts. A `config` would stop charts from being combined.
"""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, TypeVar

import altair as alt

ChartT = TypeVar("ChartT", alt.LayerChart, alt.ConcatChart, alt.FacetChart)

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
BLUE, VERMILION, GREEN = "#0072b2", "#d55e00", "#009e73"
PALETTE = (BLUE, VERMILION, GREEN, "#e69f00", "#cc79a7", "#56b4e9")
DASHES = ([1, 0], [6, 3], [2, 2], [9, 3, 2, 3], [12, 6], [2, 6])
SHAPES = ("circle", "diamond", "square", "triangle-up", "cross", "triangle-down")
INK, MUTED, GREY, GRID = "#1a1a1a", "#595959", "#b4b4b4", "#ececec"
SIDE = 340
PERCENT = ".3~%"

_TEXT = {"labelFontSize": 11, "labelColor": MUTED, "titleFontSize": 12, "titleColor": INK}
_numbers = count(1)
# Vega fails on a text that names a property of JavaScript's `Object`.
_UNSAFE = re.compile(
    r"<(?=[/!])|^(?:constructor|to(?:Locale)?String|valueOf|hasOwnProperty|isPrototypeOf"
    r"|propertyIsEnumerable|__\w+__)$"
)


def safe(text: str) -> str:
    """Text that looks the same, but cannot close a `<script>` or derail Vega's parser."""
    return _UNSAFE.sub("\\g<0>\N{WORD JOINER}", text)


def abbreviate(names: Sequence[str], width: int = 40) -> dict[str, str]:
    """Short forms of long names, cut in the middle, and only so far that they still differ."""

    def cut(name: str) -> str:
        head = width // 3
        return name if len(name) <= width else f"{name[:head]}\u2026{name[head + 1 - width :]}"

    short = {name: cut(name) for name in names}
    return short if len(set(short.values())) == len(short) else abbreviate(names, width + 4)


def unique_name(purpose: str) -> str:
    """A name for a view or parameter that will not clash when charts are combined."""
    return f"roc_{purpose}_{next(_numbers)}"


def literal(value: object) -> str:
    """A value as JSON, which is also a Vega expression, without any `<`."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def data(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Inline data as a JSON string, which no row limit applies to and no validator walks."""
    return {"values": literal(rows), "format": {"type": "json"}}


def chart(rows: Sequence[Mapping[str, Any]]) -> alt.Chart:
    return alt.Chart(data(rows))


def axis(title: str | None, **options: Any) -> Any:
    lines = {"gridColor": GRID, "domainColor": GREY, "tickColor": GREY}
    return {
        "title": title and safe(title),
        "titleFontWeight": "normal",
        **_TEXT,
        **lines,
        **options,
    }


def legend(title: str | None, **options: Any) -> Any:
    return {"title": title and safe(title), "labelLimit": 600, **_TEXT, **options}


def tip(field: str, title: str, number_format: str | None = None) -> Any:
    """One line of a tooltip. Vega-Lite does not escape titles, so they are never the user's."""
    if number_format is None:
        return alt.Tooltip(field=field, type="nominal", title=title)
    return alt.Tooltip(field=field, type="quantitative", title=title, format=number_format)


def panel(
    layers: Sequence[alt.Chart], width: int = SIDE, height: int | None = None
) -> alt.LayerChart:
    """Layers, wrapped twice so that they survive being combined with other charts.

    Altair renames the views one level down and attaches every selection to all of them, which
    Vega rejects. And Vega-Lite would merge the legends of unrelated charts.
    """
    own = alt.LayerChart(layer=[alt.LayerChart(layer=list(layers))])
    own = own.resolve_scale(color="independent", strokeDash="independent", shape="independent")
    return alt.LayerChart(layer=[own], width=width, height=height or width)


def titled(
    chart: ChartT, title: str, notes: Sequence[str] = (), *, is_panel: bool = False
) -> ChartT:
    """Add the title, and under it notes such as what was left out."""
    width, size = (34, 12) if is_panel else (60, 15)
    lines = [line for note in notes for line in textwrap.wrap(safe(note), width + 8)]
    chart.title = {
        "text": textwrap.wrap(safe(title), width, max_lines=4)
        if len(title) > width
        else safe(title),
        "anchor": "start",
        "fontSize": size,
        "color": INK,
        "offset": 10,
        **({"subtitle": lines, "subtitleColor": MUTED, "subtitleFontSize": 11} if lines else {}),
    }
    return chart


def listing(names: Sequence[str], most: int = 4) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(abbreviate(names[:most]).values()) + rest
