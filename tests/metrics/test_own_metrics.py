"""A user's own metrics: against scikit-learn and a jackknife, and wherever a name works."""

import math

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import fbeta_score

from polars_roc import InputError, mean_metric, threshold_metric
from tests.designs import Design
from tests.helpers import assert_same, close, each_amount, mass, sample

F2 = threshold_metric("f2", lambda tp, fp, fn, tn: 5 * tp / (5 * tp + 4 * fn + fp), limits=(0, 1))
KINKED = threshold_metric(
    "kinked", lambda tp, fp, fn, tn: abs(fp - 3 * fn) + np.maximum(tp, tn), better="lower"
)
COST = mean_metric(
    "cost",
    lambda label, score: pl.when(score >= 0.5).then(1 - label).otherwise(label * pl.col("user")),
    limits=(0, math.inf),
)
ALL = {"metric": [F2, KINKED, COST], "threshold": 0.5}


def literal(frame, w):
    y, flags = frame["y"].to_numpy(), frame["s"].to_numpy() >= 0.5
    tp, fp, fn, tn = (w @ (a & b) / w.sum() for a in (flags, ~flags) for b in (y, ~y))
    cost = np.where(flags, ~y, y * frame["user"].to_numpy())
    return [
        fbeta_score(y, flags, beta=2, sample_weight=w),
        abs(fp - 3 * fn) + max(tp, tn),
        np.average(cost, weights=w),
    ]


@each_amount
def test_values(any_run, amounts):
    frame = sample(0)
    found = any_run(frame, "evaluate", **ALL, **amounts)
    assert found["estimate"].to_list() == close(literal(frame, mass(frame, amounts)))


@pytest.mark.parametrize("cluster", [None, "user"])
def test_standard_errors_are_the_jackknifes(cluster):
    frame = sample(0)
    unit = np.arange(len(frame)) if cluster is None else frame[cluster].to_numpy()
    values = [literal(frame, 1.0 * (unit != left)) for left in np.unique(unit)]
    expected = np.std(values, axis=0) * np.sqrt(len(values) - 1)
    found = frame.roc.evaluate("y", "s", cluster=cluster, **ALL)
    assert found["se"].to_numpy() == pytest.approx(expected, 0.03)


def test_in_every_analysis_as_on_the_metric_of_ours_that_it_copies(any_run):
    frame = sample(0, 1200, 2).with_columns(pl.col("s", "t").rank() / 1201)
    frame = frame.with_columns(
        s=pl.when(pl.col("user") < 90).then(1 - pl.col("s")).otherwise("s"), one=1
    )
    copies = [
        threshold_metric(
            "my_mcc",
            lambda a, b, c, d: (a * d - b * c) / np.sqrt((a + b) * (a + c) * (d + b) * (d + c)),
            limits=(-1, 1),
        ),
        mean_metric("my_brier", lambda y, s: (y - s) ** 2 * pl.col("one"), limits=(0, 1)),
    ]
    for method, options in {
        "compare": {"baseline": "t", "margin": 0.2},
        "cohorts": {"dimensions": "n"},
        "trend": {"time": "n"},
        "bootstrap": {"resamples": 20, "baseline": "t"},
        "weak_spots": {"features": "user", "top": 1},
    }.items():
        options |= {"threshold": 0.5, "weight": "w"}
        found = any_run(frame, method, metric=copies, **options).drop("metric")
        expected = getattr(frame.roc, method)("y", "s", metric=["mcc", "brier"], **options)
        assert len(found) >= 2
        assert_same(found, expected.drop("metric"), 0.02)


def test_one_metric_names_its_columns_and_its_charts(call):
    frame = sample(0)
    gate = call(frame, "compare", baseline="t", metric=COST, margin=5)
    assert gate.columns[:2] == ["cost", "baseline_cost"]
    assert gate["passed"].item()
    worse = frame.with_columns(s=-pl.col("s")).roc.compare("y", "s", baseline="t", metric=COST)
    assert worse["verdict"].item() == "worse"
    assert worse.roc.plot.diff().title["text"] == "Cost against the baseline"
    trend = frame.roc.trend("y", "s", time="n", metric=KINKED, threshold=0.5)
    assert trend.roc.plot.metric().title["text"] == "Kinked by n"
    for result in (
        frame.roc.cohorts("y", "s", dimensions="g", **ALL),
        frame.roc.compare("y", "s", baseline="t", **ALL),
    ):
        assert "Difference in f2" in result.roc.plot.diff().to_json()
        assert "Kinked" in result.roc.plot.metric(x=None).to_json()


@pytest.mark.slow
def test_intervals_without_limits_cover():
    profit = threshold_metric("profit", lambda tp, fp, fn, tn: 40 * tp - 5 * fp)
    gain = mean_metric(
        "gain", lambda y, s: -y * (s < 0.2) * pl.col("amount"), limits=(-math.inf, 0)
    )
    rows = Design(50, 500).draw(1000)
    rows = rows.with_columns(amount=np.random.default_rng(0).lognormal(size=len(rows)))
    found = rows.roc.evaluate("y", "s", by="run", metric=[profit, gain], threshold=0.2)
    covered = found.group_by("metric").agg(pl.mean("estimate").is_between("low", "high").mean())
    assert covered["estimate"].is_between(0.92, 0.98).all()


def test_refusals():
    frame = sample(0).with_columns(gaps=pl.when(pl.col("n") > 1).then(1))
    for declare, options, cause in [
        (lambda: threshold_metric("auc", max), {}, "no metric or result column"),
        (lambda: mean_metric("diff", max), {}, "no metric or result column"),
        (lambda: threshold_metric("m", max, limits=(1, 0)), {}, "two rising numbers"),
        (lambda: threshold_metric("m", max, better="up"), {}, "`better`"),
        (lambda: threshold_metric("m", lambda *cells: 1), {"threshold": 0}, "for each entry"),
        (
            lambda: threshold_metric("m", lambda *c: 9 * c[0], limits=(0, 1)),
            {"threshold": 0},
            "outside",
        ),
        (lambda: mean_metric("m", lambda y, s: 1), {}, "Polars expression"),
        (lambda: mean_metric("m", lambda y, s: s - s.mean()), {}, "other rows"),
        (lambda: mean_metric("m", lambda y, s: s * pl.col("gaps")), {}, "null, NaN or infinite"),
        (lambda: mean_metric("m", lambda y, s: pl.col("absent")), {}, "'absent'"),
        (lambda: mean_metric("m", lambda y, s: s), {"direction": "lower"}, "cannot apply"),
        (
            lambda: [mean_metric("m", lambda y, s: s), mean_metric("m", lambda y, s: y)],
            {},
            "share a name",
        ),
    ]:
        with pytest.raises(InputError, match=cause):
            frame.roc.evaluate("y", "s", metric=declare(), **options)
