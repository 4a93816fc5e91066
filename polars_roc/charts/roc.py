"""The ROC chart."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import polars as pl

from polars_roc._inputs.options import check_flag
from polars_roc._methods import results
from polars_roc._methods.results import CURVE, MATRIX_WITH_BOUNDS, MEAN_CURVE
from polars_roc._util.text import segment_names
from polars_roc.charts import _theme as theme
from polars_roc.charts._curves import MAX_CURVES, Line, curve_styles, read_curves, threshold_texts
from polars_roc.charts._lines import FPR, TPR, Plane, band, lines, style_notes
from polars_roc.charts._scales import Axis, log_rates
from polars_roc.charts._series import Keys, Result, Series
from polars_roc.charts._styles import Styles
from polars_roc.engines.base import Frame
from polars_roc.errors import InputError

MAX_PANELS = 24
MAX_MARKERS = 2000
_CURVES_PER_PANEL = 12
_LABELLED_MARKERS = 8


class _Grid(NamedTuple):
    """What the panels of a faceted chart share."""

    n_panels: int
    colours: dict[str, str]


def roc_chart(
    result: Frame,
    by: Keys,
    title: str,
    *,
    log_fpr: bool,
    facet: str | None,
    points: Frame | None,
    bootstrap: Frame | None,
) -> alt.LayerChart | alt.ConcatChart:
    check_flag("log_fpr", log_fpr)
    for option, frame in {"points": points, "band": bootstrap}.items():
        if not isinstance(frame, Frame | None):
            raise InputError(f"`{option}` is {frame!r}. Pass a result frame.")
    curves = result.lazy().collect()
    overlays = [None if frame is None else frame.lazy().collect() for frame in (points, bootstrap)]
    markers, bounds = overlays
    if facet is None:
        chart, notes = _panel(curves, markers, bounds, by, log_fpr)
        return theme.titled(chart, title, notes)
    declared = "is_overall", *results.recognise(curves.columns, [CURVE, MEAN_CURVE]).columns
    choices = [name for name in curves.columns if name not in declared]
    if not isinstance(facet, str) or facet not in choices:
        raise InputError(f"`facet` is {facet!r}. Name one key of the result, from {choices}.")

    has_overall = "is_overall" in curves and facet != "model"
    values = curves[[facet, "is_overall"] if has_overall else [facet]].unique(maintain_order=True)
    values = values.sort(~pl.col("is_overall"), maintain_order=True) if has_overall else values
    names = segment_names([values[facet]], values["is_overall"].to_list() if has_overall else None)
    by_others = [key for key in ([by] if isinstance(by, str) else by or []) if key != facet]
    grid, panels = _Grid(min(len(names), MAX_PANELS), {}), []
    for row, name in enumerate(names[:MAX_PANELS]):
        dots, shade = (None if frame is None else _facet(frame, values[row]) for frame in overlays)
        chart, notes = _panel(_facet(curves, values[row]), dots, shade, by_others, log_fpr, grid)
        panels.append(theme.named_panel(chart, name, notes))
    notes = [f"Left out: {theme.listing(names[MAX_PANELS:])}"] if names[MAX_PANELS:] else []
    return theme.grid(panels, title, notes)


def roc_plane(curves: Sequence[Line], log_fpr: bool = False) -> Plane:
    x = Axis(FPR, "datum.fpr")
    if log_fpr:
        rates = np.concatenate([[], *(curve["fpr"] for curve in curves)])
        x = Axis.of_rates(FPR, "datum.fpr", log_rates(rates))
    return Plane(x, Axis(TPR, "datum.tpr"))


def chance(plane: Plane) -> alt.Chart:
    rates = np.geomspace(1e-9, 1, 150) if plane.x.scale else np.arange(2.0)
    return plane.guide([{"fpr": rate, "tpr": rate} for rate in rates.round(12).tolist()])


def _facet(frame: pl.DataFrame, value: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of one panel. A frame without the facet's column appears in every panel."""
    shared = [name for name in value.columns if name in frame]
    for name in shared:
        frame = frame.filter(frame[name].eq_missing(value[name]))
    return frame[[name for name in frame.columns if name != value.columns[0]]]


def _panel(
    frame: pl.DataFrame,
    points: pl.DataFrame | None,
    bootstrap: pl.DataFrame | None,
    by: Keys,
    log_fpr: bool,
    grid: _Grid | None = None,
) -> tuple[alt.LayerChart, list[str]]:
    result = Result.of(
        frame, [CURVE, MEAN_CURVE], ("fpr", "tpr", "auc"), "`curve` or `mean_curve`", by
    )
    curves, notes = read_curves(result, _CURVES_PER_PANEL if grid else MAX_CURVES)
    series = [curve.series for curve in curves]
    styles = curve_styles(curves, result, "auc", "AUC", familiar=grid and grid.colours)
    plane = roc_plane(curves, log_fpr)
    legend: dict[str, Any] = {}
    is_brief = len(curves) <= 2 and all(len(one.name) <= 12 for one in series)
    if is_brief and not styles.has_dashes and (grid or len(curves) == 1):
        legend = {"orient": "top-left" if log_fpr else "bottom-right", "offset": 8}
    elif grid:
        legend = {"orient": "bottom", "direction": "vertical"}

    layers = [chance(plane)]
    if "tpr_std" in frame:
        layers.append(plane.place(band([row for c in curves for row in _std_band(c, styles)])))
        notes.append("Band: one standard deviation across folds")
    if bootstrap is not None:
        rows = [
            {"fpr": row["max_fpr"], "tpr": row["low"], "high": row["high"]}
            | styles.band_fields(one)
            for one, row in _bounds(bootstrap, result).rows()
            if row["low"] is not None and one in series
        ]
        layers.append(plane.place(band(rows)))
        notes.append(
            "Band: bootstrap intervals, joined by straight lines"
            if rows
            else "No band: the bootstrap has no interval for these curves"
        )
    layers += lines(curves, styles, plane, len(curves) * (grid.n_panels if grid else 1), **legend)
    if points is not None:
        layers += _markers(points, result.keys, series, styles, plane, notes)
    return theme.panel(layers, 220 if grid else theme.SIDE), notes + style_notes(styles, "AUC")


def _bounds(bootstrap: pl.DataFrame, curves: Result) -> Result:
    """Return the bootstrap's result, which must have the curves' keys.

    Series are matched by name, so under other keys a band would find no curve or a wrong one.
    """
    bounds = Result.of(
        bootstrap,
        [results.bootstrap(by_fpr=True)],
        ("max_fpr", "low", "high"),
        '`bootstrap(metric="tpr")`',
        [key for key in curves.keys if key in bootstrap],
    )
    table = bounds.frame
    is_of_tpr = "metric" not in table or (table["metric"] == "tpr").all()
    if not is_of_tpr or "baseline" in table.columns[len(bounds.keys) :]:
        raise InputError('`band` must be from `bootstrap(metric="tpr")`, without a `baseline`.')
    band_keys, curve_keys = (
        [*r.keys, "model"] if "model" in r.frame else r.keys for r in (bounds, curves)
    )
    if band_keys != curve_keys:
        raise InputError(
            f"`band` has the keys {band_keys}, but the curves have {curve_keys}. "
            "Give `bootstrap` the same `score` and `by` as `curve`."
        )
    return bounds


def _std_band(curve: Line, styles: Styles) -> list[dict[str, Any]]:
    curve = curve.filter(curve.selection(10))
    fields = styles.band_fields(curve.series)
    deviation = np.nan_to_num(curve["tpr_std"])
    bounds = np.clip([curve["tpr"] - deviation, curve["tpr"] + deviation], 0, 1).round(4).tolist()
    points = zip(curve.numbers("fpr"), *bounds, strict=True)
    return [{"fpr": x, "tpr": low, "high": high, **fields} for x, low, high in points]


def _is_pooled(row: dict[str, Any]) -> bool:
    """Return whether the row sums up segments that each have a threshold of their own."""
    return row["threshold"] is None and row["tpr"] + row["fpr"] > 0


def _markers(
    points: pl.DataFrame,
    keys: Sequence[str],
    drawn: Sequence[Series],
    styles: Styles,
    plane: Plane,
    notes: list[str],
) -> list[alt.Chart]:
    result = Result.of(
        points,
        [MATRIX_WITH_BOUNDS, CURVE],
        ("threshold", "fpr", "tpr"),
        "`threshold` or `confusion`",
        [key for key in keys if key in points],
    )
    rows = [
        {"name": series.name, "threshold": text, "fpr": row["fpr"], "tpr": row["tpr"]}
        | ({"threshold": "each segment's own"} if _is_pooled(row) else {})
        | styles.band_fields(series)
        | {"label": series not in drawn and series.segment}
        for (series, row), text in zip(
            result.rows(), threshold_texts(result.frame["threshold"]), strict=True
        )
        if row["fpr"] is not None and row["tpr"] is not None
    ]
    if len(rows) > MAX_MARKERS:
        notes.append(f"{len(rows) - MAX_MARKERS:,} of {len(rows):,} points left out")
    base = plane.place(theme.chart(rows[:MAX_MARKERS]))
    tips = [theme.tip("name", "Point"), theme.tip("threshold", "Threshold")]
    tips += [theme.tip("tpr", TPR, ".2%"), theme.tip("fpr", FPR, ".3~p")]
    edge: Any = {"expr": "background"}
    layers = [
        base.mark_point(
            size=80, fill=theme.OWN_COLOUR, stroke=edge, strokeWidth=1, opacity=1
        ).encode(tooltip=tips)
    ]
    if len(rows) <= _LABELLED_MARKERS:
        text = base.transform_filter("datum.label").mark_text(
            align="left", dx=7, dy=7, color=theme.MUTED, limit=120
        )
        layers.append(text.encode(text="label:N"))
    return layers
