"""Estimates with their intervals, one row per segment: AUCs and differences between them."""

from collections.abc import Sequence
from typing import Any

import altair as alt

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


def auc_chart(frame: Frame, by: Keys, title: str) -> alt.LayerChart:
    result = Result.of(frame, ("auc",), "`auc` or `summary`", by)
    rows, notes = _rows(result, "auc")
    models = list(dict.fromkeys(row["model"] for row in rows))
    scale: Any = {"domain": models, "range": theme.PALETTE[: len(models)]}
    colour = alt.Color("model:N", scale=scale, legend=theme.legend("Model") if models[1:] else None)
    shows_chance = any(row["low"] < 0.6 for row in rows)
    chart = _plot(rows, result.key_title, "AUC", ".3f", colour, 0.5 if shows_chance else None)
    return theme.titled(chart, title, notes)


def diff_chart(frame: Frame, by: Keys, title: str | None) -> alt.LayerChart:
    result = Result.of(
        frame, ("diff", "diff_low", "diff_high", "verdict"), "`compare` or `cohorts`", by
    )
    is_cohorts = "cohort" in result.frame and "reference_auc" in result.frame
    rows, notes = _rows(result, "diff", is_cohorts=is_cohorts)
    present = [verdict for verdict in _VERDICTS if any(row["verdict"] == verdict for row in rows)]
    scale: Any = {"domain": present, "range": [_VERDICTS[verdict] for verdict in present]}
    colour = alt.Color("verdict:N", scale=scale, legend=theme.legend("Verdict"))
    against = "the other cohorts" if is_cohorts else "the baseline"
    dimensions = result.frame["dimension"].unique().to_list() if is_cohorts else []
    keys = " / ".join([*result.keys, *(dimensions if len(dimensions) == 1 else [])])
    chart = _plot(rows, keys, "Difference in AUC", "+.4f", colour, 0)
    return theme.titled(chart, title or f"AUC against {against}", notes)


def _rows(
    result: Result, value: str, *, is_cohorts: bool = False
) -> tuple[list[dict[str, Any]], list[str]]:
    """The rows to draw, overall first and then from the lowest value up, and notes on the rest."""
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
        if row[value] is None:
            (references if row.get("verdict") == "reference" else undefined).append(name)
            continue
        low, high = (row.get(f"{value}_{side}") for side in ("low", "high"))
        rows.append(
            {"name": name, "model": series.model if has_segments else "", "value": row[value]}
            | {
                "low": row[value] if low is None else low,
                "high": row[value] if high is None else high,
            }
            | {"interval": "none" if low is None else f"{low:.4f} to {high:.4f}"}
            | {key: row[key] for key in ("verdict", "n_pos", "n_neg") if key in row}
            | {"is_overall": series.is_overall and not is_cohorts}
        )

    reason = "a class has no usable rows" + ", or no other cohort has both" * is_cohorts
    notes = undefined_note(list(dict.fromkeys(undefined)), reason)
    notes += [f"Reference: {theme.listing(list(dict.fromkeys(references)))}"] if references else []
    models = list(dict.fromkeys(row["model"] for row in rows))
    if dropped := models[len(theme.PALETTE) :]:
        notes.append(f"Models not drawn: {theme.listing(dropped)}")
    ranked = sorted(rows, key=lambda row: (not row["is_overall"], row["value"]))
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
