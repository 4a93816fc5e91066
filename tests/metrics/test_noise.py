"""Rounding noise decides no verdict and no bound."""

import re

import numpy as np
import polars as pl
import pytest

from tests.helpers import assert_same, close, sample

S = pl.col("s")
STEPS = pl.DataFrame({"y": [1, 1, 0] + [1] * 8 + [0] * 9, "s": range(20, 0, -1)})


@pytest.mark.parametrize("weight", [None, pl.lit(0.1)], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("bound", "typed", "tpr"),
    [
        ("max_fpr", 1 - 0.9, 1),
        ("min_tpr", 1 - 0.8 + 1e-16, 0.2),
        ("min_tpr", np.float32(0.2), 0.2),
        ("min_precision", 1 - 1 / 11 + 2e-16, 1),
        ("max_fpr", 0.1 - 1e-9, 0.2),
    ],
)
def test_a_bound_that_is_met_but_for_its_rounding(call, weight, bound, typed, tpr):
    found = call(STEPS, "threshold", weight=weight, **{bound: typed})
    assert found["tpr"][0] == pytest.approx(tpr)


def test_the_same_in_bootstrap_and_report():
    assert STEPS.roc.bootstrap("y", "s", metric="tpr", max_fpr=1 - 0.9)["estimate"][0] == 1
    both = pl.concat([STEPS.with_columns(g=g) for g in (0, 1)])
    report = both.roc.report("y", "s", by="g", max_fpr=1 - 0.9)
    assert re.search(r"finds 100.0% of the positives .* and flags 10.0%", report.answer)
    assert report.alarms == []


def test_a_cap_of_zero_allows_no_false_alarm_however_light():
    frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1], "w": [1.0, 1e-20, 1, 1]})
    assert frame.roc.threshold("y", "s", max_fpr=0, weight="w")["tpr"][0] == 0.5


@pytest.mark.parametrize("method", ["robust", "delong"])
@pytest.mark.parametrize("cluster", [None, "user"])
@pytest.mark.parametrize("seed", [1, 2, 4])
def test_models_in_the_same_order_do_not_differ(any_run, method, cluster, seed):
    frame = sample(seed, n=900).with_columns(t=2 * S + 1)
    found = any_run(frame, "compare", baseline="t", weight="w", method=method, cluster=cluster)
    assert found["diff", "diff_se", "p_value", "verdict"].row(0) == (0, 0, 1, "no clear difference")


def test_nor_do_their_resamples(run):
    frame = sample(1, n=900).with_columns(t=2 * S + 1)
    estimate, low, high = run(frame, "bootstrap", baseline="t", weight="w", resamples=20).row(0)[
        -3:
    ]
    assert estimate == 0
    assert -low == close(high)  # The room for unseen rows alone.


@pytest.mark.parametrize("method", ["robust", "delong"])
@pytest.mark.parametrize("cluster", [None, "user"])
@pytest.mark.parametrize("score", [S * 0, S * 0 + pl.col("y"), S + 99 * pl.col("y")], ids=str)
def test_a_score_without_variance_gives_one_result(run, method, cluster, score):
    frame = sample(0, n=900).with_columns(s=score)
    options = {"weight": "w", "method": method, "cluster": cluster}
    for name, own in {
        "summary": {},
        "compare": {"baseline": "t"},
        "cohorts": {"dimensions": "g"},
    }.items():
        expected = getattr(frame.reverse().roc, name)("y", "s", **options, **own)
        assert_same(run(frame, name, **options, **own), expected, 1e-9)
    assert run(frame, "summary", **options)["auc_se"][0] == 0


def test_a_gap_of_exactly_min_gap_earns_no_verdict():
    y, s = np.tile([1, 0], 2000), np.tile([1, 0], 2000)
    s[:600:2] = 0  # The AUCs are 0.85 and 1, and 1 - 0.85 is 0.15000000000000002.
    frame = pl.DataFrame({"y": y, "s": s, "g": np.arange(4000) // 2000})
    for min_gap, verdict in ((0.15, "no clear difference"), (0.149, "below others")):
        assert frame.roc.cohorts("y", "s", dimensions="g", min_gap=min_gap)["verdict"][0] == verdict
