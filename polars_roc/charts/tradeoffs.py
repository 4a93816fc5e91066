"""Other views of the same curve: precision-recall, detection error, cumulative gains."""

from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any

import altair as alt
import numpy as np

from polars_roc._results.declarations import CURVE
from polars_roc.charts import _theme as theme
from polars_roc.charts._curves import Line, curve_styles, read_curves
from polars_roc.charts._lines import FPR, Axis, Plane, lines, style_notes
from polars_roc.charts._series import Keys, Result
from polars_roc.engines.base import Frame

_DET_TICKS = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95)
_LIFTS = (1, 2, 5)


def pr_chart(result: Frame, by: Keys, title: str) -> alt.LayerChart:
    def precision(curve: Line) -> dict[str, list[Any]]:
        # The first step's precision holds from a recall of 0, where none is defined.
        values = curve.numbers("precision")
        return {"precision": [values[1] if value is None else value for value in values]}

    def prevalence(curves: Sequence[Line]) -> list[alt.Chart]:
        pooled = [c for c in curves if c.series.is_overall or not c.series.segment][:1]
        return [
            plane.guide(
                [{"tpr": x, "precision": c.last("precision")} for c in pooled for x in (0, 1)]
            )
        ]

    axes = Axis("Recall (true positive rate)", "datum.tpr"), Axis("Precision", "datum.precision")
    plane = Plane(
        *axes,
        precision,
        [theme.tip("precision", "Precision", ".2%")],
        line={"interpolate": "step-before"},
    )
    return _chart(result, by, title, plane, prevalence, ("average_precision", "AP"))


def det_chart(result: Frame, by: Keys, title: str) -> alt.LayerChart:
    """Both axes are normal deviates, on which normally distributed scores give straight lines."""
    values = [NormalDist().inv_cdf(rate) for rate in _DET_TICKS]
    scale = {"domain": [values[0], values[-1]], "nice": False}
    ticks = {
        "values": values,
        "labelExpr": "format(cumulativeNormal(datum.value), '.1~%')",
        "labelFlush": False,
    }
    x = Axis(FPR, "quantileNormal(clamp(datum.fpr, 1e-9, 1 - 1e-9))", scale, ticks)
    y = Axis(
        "False negative rate", "quantileNormal(clamp(1 - datum.tpr, 1e-9, 1 - 1e-9))", scale, ticks
    )
    plane = Plane(x, y, line={"clip": True})
    diagonal = [{"fpr": rate, "tpr": rate} for rate in (0.05, 0.95)]
    return _chart(result, by, title, plane, lambda _: [plane.guide(diagonal)])


def gains_chart(result: Frame, by: Keys, title: str) -> alt.LayerChart:
    def gains(curve: Line) -> dict[str, list[Any]]:
        flagged = (curve["tp"] + curve["fp"]) / curve.size
        lift = curve["tpr"] / np.where(flagged > 0, flagged, 1)
        return {"flagged": [float(f"{x:.5g}") for x in flagged], "lift": lift.round(2).tolist()}

    def rays(_: Sequence[Line]) -> list[alt.Chart]:
        rows = [{"guide": lift, "flagged": y / lift, "tpr": y} for lift in _LIFTS for y in (0, 1)]
        names = [{"name": f"lift {lift}", "flagged": 1 / lift, "tpr": 1} for lift in _LIFTS]
        text = theme.chart(names).mark_text(dy=-7, color=theme.MUTED, fontSize=10, aria=False)
        return [plane.guide(rows), plane.place(text).encode(text="name:N")]

    axes = (
        Axis("Share of rows flagged", "datum.flagged"),
        Axis("Share of positives found", "datum.tpr"),
    )
    tips = [theme.tip("flagged", "Flagged", ".3~p"), theme.tip("lift", "Lift", ".2f")]
    plane = Plane(*axes, gains, tips)
    return _chart(result, by, title, plane, rays)


def _chart(
    frame: Frame,
    by: Keys,
    title: str,
    plane: Plane,
    guides: Callable[[Sequence[Line]], list[alt.Chart]],
    measure: tuple[str, str] = ("auc", "AUC"),
) -> alt.LayerChart:
    column, name = measure
    result = Result.of(
        frame, [CURVE], ("fpr", "tpr", "precision", "tp", "fp", column), "`curve`", by
    )
    curves, notes = read_curves(result)
    styles = curve_styles(curves, result, column, name)
    layers = [*guides(curves), *lines(curves, styles, plane, len(curves))]
    return theme.titled(theme.panel(layers), title, notes + style_notes(styles, name))
