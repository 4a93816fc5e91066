"""Estimates with their intervals, one row per segment: any metric, and differences in it."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from polars_roc._metrics.catalog import all_metrics
from polars_roc._metrics.metric import Metric
from polars_roc._results.declarations import SUMMARY, cohorts, comparison, value
from polars_roc._util.text import MISSING
from polars_roc.charts import _theme as theme
from polars_roc.charts._series import Keys, Result, undefined_note
from polars_roc.engines.base import Frame

MAX_ROWS = 60
WIDTH = 380
_VERDICTS = {
    "better": theme.BLUE,
    "above others": theme.BLUE,
    "worse": theme.VERMILION,
    "below others": theme.VERMILION,
    "no clear difference": theme.MUTED,
    "too few": theme.GREY,
}


def value_chart(frame: Frame, metric: Metric, by: Keys, title: str) -> alt.LayerChart:
    result = read_values(frame, metric, by)
    rows, notes = _rows(result, metric.name, metric.better)
    models = list(dict.fromkeys(row["model"] for row in rows))
    scale: Any = {"domain": models, "range": theme.PALETTE[: len(models)]}
    colour = alt.Color("model:N", scale=scale, legend=theme.legend("Model") if models[1:] else None)
    chance = metric.chance
    is_near_chance = chance is not None and any(row["low"] < chance + 0.1 for row in rows)
    guide = chance if is_near_chance else None
    return theme.titled(
        _plot(rows, result.key_title, metric.title, ".3f", colour, guide), title, notes
    )


def read_values(frame: Frame, metric: Metric, by: Keys, without: Sequence[str] = ()) -> Result:
    """A result that has a column of the metric."""
    name = metric.name
    kinds = [value(name), SUMMARY, comparison(name)]
    return Result.of(frame, kinds, [name], f"`{name}` or `summary`", by, without=without)


def diff_chart(frame: Frame, by: Keys, title: str | None) -> alt.LayerChart:
    kinds = {kind(name): m for name, m in all_metrics().items() for kind in (comparison, cohorts)}
    needs = "diff", "diff_low", "diff_high", "verdict"
    result = Result.of(frame, list(kinds), needs, "`compare` or `cohorts`", by)
    metric = kinds[result.kind]
    is_cohorts = result.kind == cohorts(metric.name) and "cohort" in result.frame
    rows, notes = _rows(result, "diff", metric.better, is_cohorts=is_cohorts)
    present = [verdict for verdict in _VERDICTS if any(row["verdict"] == verdict for row in rows)]
    scale: Any = {"domain": present, "range": [_VERDICTS[verdict] for verdict in present]}
    colour = alt.Color("verdict:N", scale=scale, legend=theme.legend("Verdict"))
    against = "the other cohorts" if is_cohorts else "the baseline"
    dimensions = result.frame["dimension"].unique().to_list() if is_cohorts else []
    keys = " / ".join([*result.keys, *(dimensions if len(dimensions) == 1 else [])])
    chart = _plot(rows, keys, f"Difference in {metric.title}", "+.4f", colour, 0)
    return theme.titled(
        chart, title or f"{metric.title[0].upper()}{metric.title[1:]} against {against}", notes
    )


def _rows(
    result: Result, column: str, better: str | None, *, is_cohorts: bool = False
) -> tuple[list[dict[str, Any]], list[str]]:
    """The rows to draw, overall first and then from the worst value on, and notes on the rest."""
    bounds, sign = result.kind.bounds_of(column), -1 if better == "lower" else 1
    rows: list[dict[str, Any]] = []
    undefined: list[str] = []
    references: list[str] = []
    has_segments = is_cohorts or any(series.segment for series in result.series)
    has_dimensions = is_cohorts and result.frame["dimension"].n_unique() > 1
    for series, row in result.rows():
        name = series.segment if has_segments else series.name
        if is_cohorts:
            cohort = MISSING if row["cohort"] is None else row["cohort"]
            cohort = f"{row['dimension']}: {cohort}" if has_dimensions else cohort
            name = " / ".join(filter(None, (name, theme.safe(cohort))))
        if row[column] is None:
            (references if row.get("verdict") == "reference" else undefined).append(name)
            continue
        low, high = map(row.get, bounds) if bounds else (None, None)
        rows.append(
            {"name": name, "model": series.model if has_segments else "", "value": row[column]}
            | {
                "low": row[column] if low is None else low,
                "high": row[column] if high is None else high,
            }
            | {"interval": "none" if low is None else f"{low:.4f} to {high:.4f}"}
            | {key: row[key] for key in ("verdict", "n_pos", "n_neg") if key in row}
            | {"is_overall": series.is_overall and not is_cohorts}
        )

    reason = "a class has no usable rows" + (", or no other cohort has both" if is_cohorts else "")
    notes = undefined_note(list(dict.fromkeys(undefined)), reason)
    notes += [f"Reference: {theme.listing(list(dict.fromkeys(references)))}"] if references else []
    models = list(dict.fromkeys(row["model"] for row in rows))
    if dropped := models[len(theme.PALETTE) :]:
        notes.append(f"Models not drawn: {theme.listing(dropped)}")
    ranked = sorted(rows, key=lambda row: (not row["is_overall"], sign * row["value"]))
    names = list(dict.fromkeys(row["name"] for row in ranked))
    if len(names) > MAX_ROWS:
        # Clear verdicts matter most, then both extremes.
        clear = [
            row["name"]
            for row in ranked
            if row["is_overall"] or (row["low"] * row["high"] > 0 and "verdict" in row)
        ]
        extremes = [name for pair in zip(names, reversed(names), strict=True) for name in pair]
        kept = set(list(dict.fromkeys(clear + extremes))[:MAX_ROWS])
        extra = len(names) - MAX_ROWS
        notes.append(f"Showing the {MAX_ROWS} most extreme of {len(names):,}; {extra:,} left out")
        names = [name for name in names if name in kept]
    rank = {name: position for position, name in enumerate(names)}
    drawn = [row for row in rows if row["name"] in rank and row["model"] not in dropped]
    short = theme.abbreviate(names)
    return [row | {"rank": rank[row["name"]], "label": short[row["name"]]} for row in drawn], notes


def _plot(
    rows: Sequence[dict[str, Any]],
    keys: str,
    measure: str,
    digits: str,
    colour: alt.Color,
    guide: float | None,
) -> alt.LayerChart:
    models = list(dict.fromkeys(row["model"] for row in rows))
    names = list(dict.fromkeys(row["label"] for row in sorted(rows, key=lambda row: row["rank"])))
    scale: Any = {"zero": False, "padding": 10, "nice": False}
    order: Any = {"domain": names}
    labels = theme.axis(None, grid=True, ticks=False, domain=False, labelLimit=600, labelPadding=6)
    if keys:
        corner = {
            "titleAngle": 0,
            "titleAlign": "right",
            "titleX": -6,
            "titleY": -4,
            "titleLimit": 200,
        }
        labels |= {"title": theme.safe(keys), **corner}
    base = theme.chart(rows).encode(y=alt.Y("label:N", scale=order, axis=labels), color=colour)
    shapes: dict[str, Any] = {}
    if models[1:]:
        domain: Any = {"domain": models, "paddingOuter": 0.5}
        base = base.encode(yOffset=alt.YOffset("model:N", scale=domain))
        symbols: Any = {"domain": models, "range": theme.SHAPES[: len(models)]}
        shapes["shape"] = alt.Shape("model:N", scale=symbols, legend=theme.legend("Model"))

    tips = [theme.tip("name", "Segment"), *([theme.tip("model", "Model")] if any(models) else [])]
    tips += [theme.tip("value", measure, digits), theme.tip("interval", "Interval")]
    optional = {
        "verdict": ("Verdict", None),
        "n_pos": ("Positives", ","),
        "n_neg": ("Negatives", ","),
    }
    tips += [theme.tip(key, *rest) for key, rest in optional.items() if rows and key in rows[0]]
    axis = theme.axis(measure, tickCount=6)
    layers = [
        base.mark_rule(strokeWidth=1.8).encode(
            x=alt.X("low:Q", scale=scale, axis=axis), x2="high:Q"
        ),
        base.mark_point(filled=True, size=55, opacity=1).encode(
            x=alt.X("value:Q", axis=axis), tooltip=tips, **shapes
        ),
    ]
    if guide is not None:
        rule = theme.chart([{"value": guide}]).mark_rule(
            color=theme.MUTED, strokeDash=[4, 4], aria=False
        )
        layers.insert(0, rule.encode(x=alt.X("value:Q", axis=axis)))
    step = max(18 if len(names) > 15 else 26, 9 * len(models) + 4)
    return theme.panel(layers, WIDTH, step * max(len(names), 1))
