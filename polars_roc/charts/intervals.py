"""Estimates with their intervals, one row per segment: any metric, and differences in it."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_roc._methods.results import WEAK_SPOTS
from polars_roc._util.text import MISSING
from polars_roc.charts import _theme as theme
from polars_roc.charts._series import Keys, Result, undefined_note
from polars_roc.charts._values import Measure, by_metric
from polars_roc.engines.base import Frame

MAX_ROWS = 60
_SHORT_NAME = 14  # Longer names stand above their rows, which leaves the width of a phone.
_UNCLEAR = {"no clear difference": theme.MUTED, "too few": theme.GREY}
_DIFF = "diff", "diff_low", "diff_high"


def value_chart(
    frame: pl.DataFrame, measure: Measure, by: Keys, title: str, means: pl.DataFrame | None = None
) -> alt.LayerChart:
    """Return the estimates, and under them any `means` of those groups with a new one's range."""
    result = measure.read(frame, by)
    rows, notes = _rows(result, measure.column, measure.metric.better)
    rows += [] if means is None else list(_mean_rows(means))
    models = list(dict.fromkeys(row["model"] for row in rows))
    scale: Any = {"domain": models, "range": theme.PALETTE[: len(models)]}
    colour = alt.Color(
        "model:N", scale=scale, legend=_legend("Model", models) if models[1:] else None
    )
    chance = measure.metric.chance
    is_near = chance is not None and any(row["low"] < chance + 0.1 for row in rows)
    chart = _plot(
        rows, result.key_title, measure.title, colour, chance if is_near else measure.metric.ideal
    )
    return theme.titled(chart, title, notes)


def _mean_rows(means: pl.DataFrame) -> Iterator[dict[str, Any]]:
    lines = {"\N{RIGHTWARDS ARROW} Mean": "", "\N{RIGHTWARDS ARROW} A new one": "group_"}
    for rank, (name, prefix) in enumerate(lines.items(), MAX_ROWS):
        for row in means.drop_nulls([f"{prefix}low", "estimate"]).iter_rows(named=True):
            low, high = row[f"{prefix}low"], row[f"{prefix}high"]
            yield (
                {
                    "name": name,
                    "label": name,
                    "rank": rank,
                    "model": theme.safe(row.get("model", "")),
                }
                | {"value": row["estimate"], "low": low, "high": high, "is_kept": True}
                | {
                    "interval": f"{low:.4g} to {high:.4g}",
                    "n_pos": row["n_pos"],
                    "n_neg": row["n_neg"],
                }
            )


def diff_chart(frame: Frame, by: Keys, title: str | None) -> alt.LayerChart | alt.ConcatChart:
    parts = by_metric(frame.lazy().collect())
    if len(parts) == 1:
        return _diff_panel(parts[0], by, title)
    panels = [_diff_panel(part, by, None) for part in parts]
    return theme.grid(panels, "Differences" if title is None else title, [], columns=2)


def _diff_panel(table: pl.DataFrame, by: Keys, title: str | None) -> alt.LayerChart:
    measure = Measure.of(table, "`compare`, `cohorts` or `weak_spots`")
    metric, is_search = measure.metric, measure.kind is WEAK_SPOTS
    needs = _DIFF if is_search else (*_DIFF, "verdict")
    result = Result.of(table, [measure.kind], needs, measure.source, by)
    if is_search:
        rows, notes = _rows(result, "diff", None, ["slice"])
        axis = f"{measure.title} less that of the rest" if rows else "Difference from the rest"
        chart = _plot(rows, "", axis, alt.ColorValue(theme.VERMILION), 0)
        title = "Weak spots" if title is None else title
        return theme.titled(chart, title, notes if rows else ["None was found"])
    is_cohorts = "cohort" in measure.kind.own and "cohort" in table
    dimensions = table["dimension"].unique().to_list() if is_cohorts else []
    cohort_keys = ["cohort"] if len(dimensions) == 1 else ["dimension", "cohort"]
    rows, notes = _rows(result, "diff", metric.better, cohort_keys if is_cohorts else [])
    good, bad = theme.BLUE, theme.VERMILION
    above, below = (bad, good) if metric.better == "lower" else (good, bad)
    colours = {"better": good, "worse": bad, "above others": above, "below others": below}
    colours |= {"higher": above, "lower": below, **_UNCLEAR}
    present = [verdict for verdict in colours if any(row["verdict"] == verdict for row in rows)]
    scale: Any = {"domain": present, "range": [colours[verdict] for verdict in present]}
    colour = alt.Color("verdict:N", scale=scale, legend=_legend("Verdict", present))
    keys = " / ".join([*result.keys, *(dimensions if len(dimensions) == 1 else [])])
    chart = _plot(
        rows,
        keys,
        f"Difference in {metric.title}",
        colour if present else alt.ColorValue(theme.BLUE),
        0,
    )
    if title is None:
        against = "the other cohorts" if is_cohorts else "the baseline"
        title = f"{measure.title} against {against}"
    return theme.titled(chart, title, notes)


def _rows(
    result: Result, column: str, better: str | None, inner_keys: Sequence[str] = ()
) -> tuple[list[dict[str, Any]], list[str]]:
    """Return the rows to draw, overall and then the worst first, and notes on the rest."""
    bounds = result.kind.bounds_of(column)
    rows: list[dict[str, Any]] = []
    undefined: dict[str, None] = {}
    references: dict[str, None] = {}
    has_segments = bool(inner_keys) or any(series.segment for series in result.series)
    for series, row in result.rows():
        cohort = ": ".join(
            MISSING if row[key] is None else theme.safe(row[key]) for key in inner_keys
        )
        name = " / ".join(filter(None, (series.segment, cohort))) if has_segments else series.name
        if (value := row[column]) is None:
            (references if row.get("verdict") == "reference" else undefined)[name] = None
            continue
        low, high = map(row.get, bounds) if bounds else (None, None)
        rows.append(
            {"name": name, "model": series.model if has_segments else "", "value": value}
            | {"low": value if low is None else low, "high": value if high is None else high}
            | {"interval": "none" if low is None else f"{low:.4g} to {high:.4g}"}
            | {key: row[key] for key in ("verdict", "n_pos", "n_neg") if key in row}
            | {"is_overall": series.is_overall and not inner_keys}
        )
    notes = undefined_note(list(undefined), "too few usable rows")
    notes += [f"Reference: {theme.listing(list(references))}"] if references else []
    models = list(dict.fromkeys(row["model"] for row in rows))
    if dropped := models[len(theme.PALETTE) :]:
        notes.append(f"Models not drawn: {theme.listing(dropped)}")
    rows = [row for row in rows if row["model"] not in dropped]
    sign = -1 if better == "lower" else 1
    ranked = sorted(rows, key=lambda row: (not row["is_overall"], sign * row["value"]))
    names = list(dict.fromkeys(row["name"] for row in ranked))
    if len(names) > MAX_ROWS:
        kept, extra = _most_telling(ranked), len(names) - MAX_ROWS
        notes.append(f"Showing the {MAX_ROWS} most extreme of {len(names):,}; {extra:,} left out")
        names = [name for name in names if name in kept]
    rank, short = {name: n for n, name in enumerate(names)}, theme.abbreviate(names, 54)
    drawn = (row for row in rows if row["name"] in rank)
    return [row | {"rank": rank[row["name"]], "label": short[row["name"]]} for row in drawn], notes


def _most_telling(ranked: Sequence[dict[str, Any]]) -> set[str]:
    """Return the names to draw: overall, clear verdicts, the rest; each from both ends in."""
    inwards = list(chain.from_iterable(zip(ranked, reversed(ranked), strict=True)))
    inwards.sort(key=lambda row: (not row["is_overall"], row.get("verdict") in _UNCLEAR))
    return set(list(dict.fromkeys(row["name"] for row in inwards))[:MAX_ROWS])


def _legend(title: str, entries: Sequence[str]) -> Any:
    short = theme.literal(list(theme.abbreviate(entries).values()))
    layout = "vertical" if sum(map(len, entries)) > 36 else "horizontal"
    labels = f"{short}[indexof({theme.literal(list(entries))}, datum.value)]"
    return theme.legend(title, orient="top", direction=layout, labelExpr=labels)


def _domain(rows: Sequence[dict[str, Any]], guide: float | None) -> list[float]:
    """Return a range with all estimates, and the intervals unless they squeeze the rest."""
    values, lows, highs = (
        np.array([row[key] for row in rows] or [0]) for key in ("value", "low", "high")
    )
    whole = [row[end] for row in rows if "is_kept" in row for end in ("low", "high")]
    values = np.append(values, whole if guide is None else [guide, *whole])
    reach = max(np.ptp(values) / 2, 2 * np.median(highs - lows))
    low = min(values.min(), max(lows.min(), values.min() - reach))
    high = max(values.max(), min(highs.max(), values.max() + reach))
    margin = (high - low or abs(high) or 1) / 25
    return [float(low - margin), float(high + margin)]


def _plot(
    rows: Sequence[dict[str, Any]], keys: str, measure: str, colour: Any, guide: float | None
) -> alt.LayerChart:
    models = list(dict.fromkeys(row["model"] for row in rows))
    names = list(dict.fromkeys(row["label"] for row in sorted(rows, key=lambda row: row["rank"])))
    is_above = max(map(len, names), default=0) > _SHORT_NAME
    step = 8 * len(models) + (26 if is_above else 8 if len(names) > 15 else 16)
    labels = theme.axis(None, ticks=False, domain=False, labelLimit=600, labelPadding=6)
    if is_above:
        labels |= {
            "labelAlign": "left",
            "labelPadding": -3,
            "labelOffset": 8 - step / 2,
            "gridColor": theme.GREY,
            "gridOpacity": 0.6,
        }
    labels |= {"grid": True, "tickBand": "extent"}
    if keys and not is_above:
        corner = {"titleAngle": 0, "titleAlign": "right", "titleX": -6, "titleY": -4}
        labels |= {"title": theme.safe(keys), "titleLimit": 100, **corner}
    bands: Any = {"domain": names, "type": "band", "padding": 0}
    # As an expression: charts that stand side by side would share the scale of an offset.
    first = (16 if is_above else (step - 8 * len(models)) / 2) + 4 - step / 2
    place: Any = {"yOffset": {"expr": f"{first} + 8 * datum.line"}}
    base = theme.chart([row | {"line": models.index(row["model"])} for row in rows]).encode(
        y=alt.Y("label:N", scale=bands, axis=labels), color=colour
    )
    shapes: dict[str, Any] = {}
    if models[1:]:
        symbols: Any = {"domain": models, "range": theme.SHAPES[: len(models)]}
        is_by_model = getattr(colour, "shorthand", None) == "model:N"
        ink = {} if is_by_model else {"symbolFillColor": theme.INK}
        shapes["shape"] = alt.Shape("model:N", scale=symbols, legend=_legend("Model", models) | ink)
    tips = [theme.tip("name", "Segment"), *([theme.tip("model", "Model")] if any(models) else [])]
    tips += [theme.tip("value", measure, ".4~g"), theme.tip("interval", "Interval")]
    optional = {
        "verdict": ("Verdict", None),
        "n_pos": ("Positives", ","),
        "n_neg": ("Negatives", ","),
    }
    tips += [theme.tip(key, *rest) for key, rest in optional.items() if rows and key in rows[0]]
    scale: Any = {"domain": _domain(rows, guide), "zero": False, "nice": False, "clamp": True}
    side = "top" if len(names) > 15 else "bottom"  # Where a reader of a long chart begins.
    x = {"scale": scale, "axis": theme.axis(measure, tickCount=5, labelFlush=False, orient=side)}
    layers = [
        base.mark_rule(strokeWidth=1.8, **place).encode(x=alt.X("low:Q", **x), x2="high:Q"),
        base.mark_point(filled=True, size=55, opacity=1, **place).encode(
            x=alt.X("value:Q", **x), tooltip=tips, **shapes
        ),
    ]
    for (end, sign), limit in zip((("low", -1), ("high", 1)), scale["domain"], strict=True):
        if any(sign * row[end] > sign * limit for row in rows):  # An arrow where the axis cuts it.
            cut = base.transform_filter(f"{sign} * datum.{end} > {sign * limit!r}")
            arrow = cut.mark_point(
                shape="triangle",
                angle=90 * sign % 360,
                filled=True,
                size=45,
                opacity=1,
                aria=False,
                **place,
            )
            layers.append(arrow.encode(x=alt.X(f"{end}:Q", **x)))
    if guide is not None:
        rule = theme.chart([{"value": guide}]).mark_rule(
            color=theme.GREY, strokeDash=[4, 4], aria=False
        )
        layers.insert(0, rule.encode(x=alt.X("value:Q", **x)))
    # As a step, the height stays when a host fits the chart to its page.
    return theme.panel(layers, theme.SIDE if is_above else 300, {"step": step})
