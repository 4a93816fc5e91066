"""A thinned or resized chart draws no value that the rows contradict by more than two pixels."""

import numpy as np
import polars as pl
import pytest
import vl_convert
from scipy.special import expit

from polars_roc.charts._theme import SIDE
from tests.charts.test_specs import drawn, texts

TWO_PIXELS = 2 / SIDE


def scored(kind, n=100_000, n_segments=1):
    rng = np.random.default_rng(0)
    y = rng.random(n) < 0.1
    z = rng.normal(1.8 * y)
    scores = {
        "smooth": expit(1.8 * z - 3.8),
        "saturated": expit(60 * (z - 1.8)),
        "tied": expit(1.8 * z - 3.8).round(2),
        "points": np.round(np.exp(z / 2) * 60),
    }
    return pl.DataFrame({"y": y, "s": scores[kind], "g": np.arange(n) % n_segments})


each_kind = pytest.mark.parametrize("kind", ["smooth", "saturated", "tied"])


@each_kind
@pytest.mark.parametrize("chart", ["curve", "pr", "det", "gains", "explorer"])
def test_lines_stay_near_the_whole_curve(chart, kind):
    whole = scored(kind).roc.curve("y", "s")
    [line] = drawn(getattr(whole.roc.plot, chart)(), "text" if chart == "explorer" else "threshold")
    if chart == "explorer":
        line |= {
            "fpr": np.divide(line["fp"], line["neg"]),
            "tpr": np.divide(line["tp"], line["pos"]),
        }
    along = np.add(line["fpr"], line["tpr"])
    drawn_tpr = np.interp(whole["fpr"] + whole["tpr"], along, line["tpr"])
    assert np.abs(drawn_tpr - whole["tpr"].to_numpy()).max() < TWO_PIXELS
    if chart == "pr":  # It is drawn in steps, so each holds back to the point before.
        beyond = whole.filter(pl.col("tpr") > 5 * TWO_PIXELS)
        steps = np.searchsorted(along, beyond["fpr"] + beyond["tpr"] - 1e-5)
        drawn_precision = np.array(line["precision"])[steps]
        is_wide = np.diff(line["tpr"], prepend=0)[steps] > TWO_PIXELS
        assert (
            np.abs(drawn_precision - beyond["precision"].to_numpy())[is_wide].max(initial=0)
            < TWO_PIXELS
        )


@each_kind
@pytest.mark.parametrize(("max_points", "n_segments"), [(100, 1), (None, 50)])
def test_net_benefit_is_that_of_the_rows(kind, max_points, n_segments):
    rows = scored(kind, n_segments=n_segments)
    chart = rows.roc.curve("y", "s", by="g", max_points=max_points).roc.plot.net_benefit()
    line = drawn(chart, "threshold")[0]
    y, s = (rows.filter(g=int(line["segment"]))[name].to_numpy() for name in "ys")
    risk = np.array(line["risk"])
    exact = [np.mean((s >= r) * np.where(y, 1, -r / (1 - r))) for r in risk]
    height = 1.2 * 0.15
    assert (
        np.abs(np.clip([line["benefit"], exact], -height / 6, 1).T @ [1, -1]).max()
        < TWO_PIXELS * height
    )
    assert np.diff(np.sort(risk)).max() < TWO_PIXELS * risk.max()


def test_a_tiny_segment_does_not_flatten_the_other_decision_curves():
    tiny = pl.DataFrame({"y": [True] * 8 + [False], "s": np.linspace(0.9, 0.1, 9), "g": 1})
    rows = pl.concat([scored("smooth", 5000), tiny], how="vertical_relaxed")
    assert "0.8" not in texts(rows.roc.curve("y", "s", by="g").roc.plot.net_benefit())


@pytest.mark.parametrize("chart", ["scores", "explorer"])
@pytest.mark.parametrize("kind", ["smooth", "tied", "points"])
def test_bars_are_the_shares_of_the_rows(chart, kind):
    rows = scored(kind)
    curve = rows.roc.curve("y", "s", max_points=250)
    [bars], [placed] = (
        drawn(getattr(curve.roc.plot, chart)(), "span"),
        drawn(curve.roc.plot.scores(), "span"),
    )
    edges = [-np.inf, *placed["edges"][1:-1], np.inf]
    exact = [
        np.histogram(rows.filter(y=y)["s"], edges)[0] / (rows["y"] == y).sum()
        for y in (True, False)
    ]
    error = np.abs(np.array([bars["Positives"], bars["Negatives"]]) - exact).max()
    assert error < 2.5 / 220 * np.max(exact)  # The frame itself is thinned here.
    assert bars["span"][-1].endswith(" or more")


def test_sure_and_wrong_is_visibly_off_the_diagonal():
    chart = scored("saturated").roc.bins("y", "s", n=20).roc.plot.calibration()
    assert "Predicted (logit scale)" in texts(chart)


def test_a_resized_chart_beside_another_fills_its_new_size():
    plot = scored("smooth", 2000).roc.curve("y", "s").roc.plot
    chart = plot.det().properties(width=600, height=200) | plot.pr()
    scales = vl_convert.vegalite_to_vega(chart.to_dict(validate=False))["scales"]
    ends = {end["signal"] for scale in scales if len(scale["range"]) > 50 for end in scale["range"]}
    assert {"1.0 * (width || 600)", "1.0 * (height || 200)"} <= ends


def test_a_trend_is_not_drawn_through_a_gap_or_a_week_of_few_rows():
    rows = scored("smooth", 20_000).with_columns(week=pl.int_range(pl.len()) % 10)
    rows = rows.remove(week=4).remove(pl.col("week") == 7, pl.int_range(pl.len()) > 300)
    points = drawn(rows.roc.trend("y", "s", time="week").roc.plot.metric(), "interval")
    assert [p["x"] for p in points if p["value"] is None][:2] == [3, 7]
    assert " to " in points[0]["interval"]


def test_the_explorer_opens_at_each_segments_own_threshold():
    rows = scored("tied", 3000, 3)
    chosen = pl.DataFrame({"g": [0, 1, 2], "threshold": [0.1, 0.2, 0.05]})
    chart = rows.roc.report("y", "s", by="g", threshold=chosen).charts["explorer"]
    assert [row["cut"][row["start"]] for row in drawn(chart, "cut")] == [0.1, 0.2, 0.05]
