"""The look that all charts share, and the safe way to put text and data into a spec.

Everything is set on the chart's own parts. A `config` would stop charts from being combined.
"""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import Any, TypeVar

import altair as alt

ChartT = TypeVar("ChartT", bound=alt.LayerChart | alt.ConcatChart)


def _by_background(on_light: str, on_dark: str) -> Any:
    """Return a colour that follows the background, which is all that a host's theme changes."""
    return {"expr": f"(luminance(background) < 0.25 ? '{on_dark}' : '{on_light}')"}


# Okabe and Ito's palette, which readers with colour blindness can tell apart.
BLUE, VERMILION, GREEN = "#0a7fc2", "#d55e00", "#009e73"
PALETTE = (BLUE, VERMILION, GREEN, "#e69f00", "#cc79a7", "#56b4e9")
DASHES = ([1, 0], [6, 3], [2, 2], [9, 3, 2, 3], [12, 6], [2, 6])
SHAPES = ("circle", "diamond", "square", "triangle-up", "cross", "triangle-down")
INK, MUTED = _by_background("#1a1a1a", "#f0f0f0"), _by_background("#595959", "#bdbdbd")
GREY, GRID = _by_background("#b4b4b4", "#747474"), _by_background("#ececec", "#ffffff1f")
OWN_COLOUR: Any = {"expr": f"datum.colour || (datum.depth ? {INK['expr']} : {GREY['expr']})"}
LINE_MENU = "single out "
SIDE = 340
PERCENT = ".3~%"

_TEXT = {"labelFontSize": 11, "labelColor": MUTED, "titleFontSize": 12, "titleColor": INK}
_TITLE, _PANEL_TITLE = (42, 15), (34, 12)  # Characters a line, and font size.
_numbers = count(1)
_LENGTH = re.compile(r"(\S+) \* \((width|height) \|\| (\S+)\)")
# Vega fails on a text that names a property of JavaScript's `Object`.
_UNSAFE = re.compile(
    r"<(?=[/!])|^(?:constructor|to(?:Locale)?String|valueOf|hasOwnProperty|isPrototypeOf"
    r"|propertyIsEnumerable|__\w+__)$"
)


def safe(text: str) -> str:
    """Return text that looks the same, but cannot close a `<script>` or derail Vega's parser."""
    return _UNSAFE.sub("\\g<0>\N{WORD JOINER}", text)


def abbreviate(names: Sequence[str], width: int = 40) -> dict[str, str]:
    """Return a short form of each name. Words that long ones share go first, then the middle."""
    words = [name.split(" ") for name in dict.fromkeys(names) if len(name) > width]
    start, end = (
        sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, zip(*each, strict=False)))
        for each in (words, [parts[::-1] for parts in words])
    )

    def cut(name: str, head: int) -> str:
        if len(name) > width and words[1:]:
            # The last shared word often says what follows, as "campus" does in "campus 17".
            parts, first = name.split(" "), max(start - 1, 0)
            name = "\u2026" * bool(first) + " ".join(parts[first:])
            if len(name) > width and end and len(parts) > start + end:
                name = "\u2026" * bool(first) + " ".join(parts[first:-end]) + "\u2026"
        if len(name) <= width:
            return name
        return f"{name[:head]}\u2026{name[len(name) + head + 1 - width :]}"

    for head in (width // 3, 2 * width // 3, 0, width - 1):
        short = {name: cut(name, head) for name in names}
        if len(set(short.values())) == len(short):
            return short
    return abbreviate(names, width + 4)


def percent(rate: str) -> str:
    """Return the Vega expression for what `_util.numbers.percent` does."""
    nearest = f"min({rate}, 1 - {rate})"
    decimals = f"({nearest} > 0 ? clamp(-1 - floor(log({nearest}) / log(10)), 1, 9) : 1)"
    return f"format({rate}, '.' + {decimals} + '%')"


def unique_name(purpose: str) -> str:
    """Return a name for a view, parameter or data set that cannot clash in a combined chart."""
    return f"roc_{purpose}_{next(_numbers)}"


def literal(value: object) -> str:
    """Return a value as JSON, which is also a Vega expression, without any `<`."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def chart(rows: Sequence[Mapping[str, Any]]) -> alt.Chart:
    """Return a chart of `rows`, held as JSON text that no row limit or transformer touches.

    With a name it stays out of the spec's `datasets`, each of which Streamlit makes a frame of.
    """
    data = {"name": unique_name("data"), "values": literal(rows), "format": {"type": "json"}}
    return alt.Chart(data)


def axis(title: str | None, **options: Any) -> Any:
    lines = {"gridColor": GRID, "domainColor": GREY, "tickColor": GREY}
    named = {"title": title and safe(title), "titleFontWeight": "normal"}
    return named | _TEXT | lines | options


def legend(title: str | None, **options: Any) -> Any:
    return {"title": title and safe(title), "labelLimit": 600, **_TEXT, **options}


def tip(field: str, title: str, number_format: str | None = None) -> Any:
    """Return a tooltip's line. Vega-Lite does not escape `title`, so it must not be the user's."""
    if number_format is None:
        return alt.Tooltip(field=field, type="nominal", title=title)
    return alt.Tooltip(field=field, type="quantitative", title=title, format=number_format)


class Panel(alt.LayerChart):
    """A layered chart whose scales in pixels follow its size, which a user may have changed."""

    def to_dict(self, *args: Any, **options: Any) -> dict[str, Any]:
        spec = super().to_dict(*args, **options)
        lengths = {
            side: spec[side]
            for side in ("width", "height")
            if isinstance(spec.get(side), int | float)
        }

        def resized(part: Any) -> Any:
            if isinstance(part, list):
                return list(map(resized, part))
            if not isinstance(part, dict):
                return part
            if length := _LENGTH.fullmatch(str(part.get("expr"))):
                share, side, given = length.groups()
                return pixels(float(share), side, lengths.get(side) or int(float(given)))
            return {key: resized(value) for key, value in part.items()}

        return resized(spec)


def pixels(share: float, side: str, length: float = SIDE) -> dict[str, str]:
    """Return a share of a `Panel`'s width or height.

    A host may resize a lone chart. Beside others, the signals of those names are 0.
    """
    return {"expr": f"{share} * ({side} || {length})"}


def panel(layers: Sequence[alt.Chart], width: int = SIDE, height: Any = None) -> alt.LayerChart:
    """Return the layers as one chart, wrapped twice so that it can be combined with others.

    Altair renames the views one level down and attaches every selection to all of them, which
    Vega rejects. And Vega-Lite would merge the legends of unrelated charts.
    """
    independent = dict.fromkeys(("color", "strokeDash", "shape"), "independent")
    inner = holding(
        alt.LayerChart(resolve={"scale": independent}), [holding(alt.LayerChart(), layers)]
    )
    return holding(Panel(width=width, height=height or width), [inner])


def holding(container: ChartT, parts: Sequence[Any]) -> ChartT:
    """Put `parts` and their parameters into an empty layer or concat chart, and return it.

    Altair's own way copies everything deeply. It also moves shared data up, and at the top
    Streamlit would take that for a frame.
    """
    params = []
    for part in parts:
        for param in [] if part.params is alt.Undefined else part.params:
            if isinstance(param, alt.SelectionParameter):
                param = alt.TopLevelSelectionParameter(**param._kwds, views=[part.name])
            params.append(param)
        part.params = alt.Undefined
    container["layer" if isinstance(container, alt.LayerChart) else "concat"] = list(parts)
    container.params = params or alt.Undefined
    return container


def grid(
    panels: Sequence[alt.LayerChart], title: str, notes: Sequence[str], columns: int = 3
) -> alt.ConcatChart:
    """Return a titled grid of panels, wrapped so that `|` does not add to the grid itself."""
    inner = holding(
        alt.ConcatChart(columns=columns, resolve={"scale": {"color": "independent"}}), panels
    )
    return _with_data_once(holding(alt.ConcatChart(), [_with_title(inner, title, notes, *_TITLE)]))


def titled(chart: alt.LayerChart, title: str, notes: Sequence[str] = ()) -> alt.LayerChart:
    """Return the finished chart, with notes under the title such as what was left out."""
    # The menus of charts that stand side by side come in one list, so each names its chart.
    for parameter in chart.params if isinstance(chart.params, list) else []:
        if getattr(parameter.bind, "name", None) == LINE_MENU:
            [short] = abbreviate([safe(title)]).values()
            parameter.bind.name = f"{short}: {LINE_MENU}"
    return _with_data_once(_with_title(chart, title, notes, *_TITLE))


def named_panel(chart: alt.LayerChart, name: str, notes: Sequence[str] = ()) -> alt.LayerChart:
    return _with_title(chart, name, notes, *_PANEL_TITLE)


def listing(names: Sequence[str], most: int = 4) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(abbreviate(names[:most]).values()) + rest


def _with_title(chart: ChartT, title: str, notes: Sequence[str], width: int, size: int) -> ChartT:
    lines = [line for note in notes for line in textwrap.wrap(safe(note), width * size // 10)]
    [title] = abbreviate([safe(title)], 3 * width).values()
    chart.title = {
        "text": textwrap.wrap(title, width) if len(title) > width else title,
        "anchor": "start",
        "fontSize": size,
        "color": INK,
        "offset": 10,
        **({"subtitle": lines, "subtitleColor": MUTED, "subtitleFontSize": 11} if lines else {}),
    }
    return chart


def _with_data_once(chart: ChartT) -> ChartT:
    """Return the chart with each data set held by its first mark. The others only name it."""
    seen = set()

    def settle(part: Any) -> None:
        if isinstance(part, alt.LayerChart | alt.ConcatChart):
            for child in part.layer if isinstance(part, alt.LayerChart) else part.concat:
                settle(child)
        elif (name := part.data["name"]) in seen:
            part.data = {"name": name}
        else:
            seen.add(name)

    settle(chart)
    return chart
