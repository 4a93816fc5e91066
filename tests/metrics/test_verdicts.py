"""Verdicts and gates on single data sets. tests/test_coverage.py has their rates."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

import polars_roc
from polars_roc import InputError
from tests.designs import Design
from tests.helpers import close, sample


def normal(rng, m, n, auc, **columns):
    y = np.arange(m + n) < m
    return pl.DataFrame({"y": y, "s": rng.normal(y * norm.ppf(auc) * np.sqrt(2))} | columns)


def test_a_small_steady_gain_is_found():
    rng = np.random.default_rng(0)
    frame = normal(rng, 300, 600, 0.9)
    frame = frame.with_columns(new=pl.col("s") + 0.03 * pl.col("y") + 0.05 * rng.normal(size=900))
    found = frame.roc.compare("y", "new", baseline="s").row(0, named=True)
    assert found["verdict"] == "better"
    assert found["statistic"] > 0.85 * found["diff"] / found["diff_se"]


def test_a_cohort_with_few_events_does_not_hide_a_weak_one():
    rng, cohorts = (
        np.random.default_rng(0),
        [(100, 300, 0.64), *[(100, 300, 0.8)] * 3, (2, 4000, 0.8)],
    )
    frame = pl.concat(
        normal(rng, *cohort, run=run, g=g) for run in range(50) for g, cohort in enumerate(cohorts)
    )
    found = frame.roc.cohorts("y", "s", dimensions="g", by="run", adjust=None, level=0.99)
    assert (found.filter(cohort="0")["verdict"] == "below others").mean() > 0.9


def test_a_few_uncorrelated_clusters_widen_as_students_t_does():
    design, options = Design(480, 720, clusters="six"), {"by": "run", "metric": "tpr"}
    widths = [
        design.draw(200)
        .roc.evaluate("y", "s", threshold=design.threshold, cluster=cluster, **options)
        .select((pl.col("high") - pl.col("low")).median())
        .item()
        for cluster in ("user", None)
    ]
    assert 1.2 < widths[0] / widths[1] < 1.6


def test_a_bootstrap_has_no_bounds_within_fewer_than_three_negatives():
    frame = normal(np.random.default_rng(0), 100, 100, 0.8)
    found = frame.roc.bootstrap("y", "s", metric="tpr", max_fpr=[1e-6, 0.02, 0.1], resamples=50)
    assert (
        found["low"].is_null().to_list() == found["high"].is_null().to_list() == [True, True, False]
    )


@pytest.mark.parametrize("options", [{"max_fpr": 0.2}, {"threshold": -50}], ids=str)
def test_a_bootstrap_of_a_perfect_rate_has_a_width(options):
    frame = normal(np.random.default_rng(0), 40, 400, 0.9999)
    found = frame.roc.bootstrap("y", "s", metric="tpr", resamples=50, **options)
    assert found["estimate", "high"].row(0) == (1, 1)
    assert 0.88 < found["low"][0] < 0.95


@pytest.mark.parametrize("baseline", [None, "t"])
@pytest.mark.parametrize("metric", ["gini", "f1", "brier"])
def test_a_bootstrap_of_any_metric_is_near_its_formula(metric, baseline):
    design = Design(1000, 2000)
    frame = design.draw(1)
    options = {"metric": metric, "threshold": design.threshold if metric == "f1" else None}
    found = frame.roc.bootstrap("y", "s", baseline=baseline, resamples=600, **options)
    if baseline:
        formula = frame.roc.compare("y", "s", baseline=baseline, **options)
    else:
        formula = frame.roc.evaluate("y", "s", **options)
    value, low, high = formula.select(pl.col("^(estimate|diff|(diff_)?(low|high))$")).row(0)
    assert found["estimate"][0] == close(value)
    assert found["low", "high"].row(0) == pytest.approx((low, high), abs=0.12 * (high - low))


@pytest.mark.parametrize(("metric", "label"), [("tpr", True), ("fpr", False)])
def test_the_paired_test_of_a_rate_agrees_with_mcnemars(metric, label):
    design = Design(5000, 5000, gain=0.02)
    frame, cut = design.draw(1), design.threshold
    found = frame.roc.compare("y", "s", baseline="t", metric=metric, threshold=cut)
    new, old = (frame.filter(y=label)[score] >= cut for score in "st")
    gained, lost = (new & ~old).sum(), (old & ~new).sum()
    assert found["statistic"][0] == close((gained - lost) / np.sqrt(gained + lost), 0.01)


def test_a_gate_stops_a_model_whose_recall_fell_in_one_segment(any_run):
    rng = np.random.default_rng(0)
    frame = pl.concat(
        [normal(rng, 300, 300, 0.9, g=g) for g in "ab"] + [normal(rng, 3, 50, 0.9, g="c")]
    )
    frame = frame.with_columns(new=pl.col("s") - 9 * (pl.col("g") == "b"))
    options = {"baseline": "s", "by": "g", "margin": 0.04}
    assert any_run(frame, "compare", "y", "new", **options)["passed"].to_list() == [
        True,
        True,
        False,
    ]
    gate = any_run(frame, "compare", "y", "new", metric="tpr", threshold=1.0, **options)
    assert gate["verdict", "passed"].rows() == [
        ("no clear difference", True),
        ("worse", False),
        ("too few", False),
    ]
    assert gate["tpr"][1] == 0


@pytest.mark.parametrize(
    ("metric", "verdict", "passed"),
    [("tpr", "better", True), ("fpr", "worse", False), ("flag_rate", "higher", False)],
)
def test_a_verdict_follows_the_better_way(metric, verdict, passed):
    options = {"metric": metric, "threshold": {"s": 0, "t": 1.5}, "margin": 0.01}
    found = sample(0).roc.compare("y", "s", baseline="t", **options)
    assert found.columns[:2] == [metric, f"baseline_{metric}"]
    assert found["verdict", "passed"].row(0) == (verdict, passed)


def test_a_known_value_is_tested_by_the_interval(call):
    frame = sample(0)
    low = frame.roc.summary("y", "s")["auc_low"][0]
    found = call(frame, "compare", baseline=low)
    assert found["baseline_auc", "diff_low", "p_value"].row(0) == close((low, 0, 0.05), 1e-6)
    with pytest.raises(polars_roc.InputError, match="`baseline`"):
        call(frame, "compare", baseline=85)


def test_a_metric_without_an_interval_is_refused_by_every_test():
    rows = Design(100, 300).draw(1).with_columns(k=1)
    for method, options in {
        "compare": {"baseline": "t", "margin": 0.5},
        "cohorts": {"dimensions": "k"},
        "trend": {"time": "k"},
        "bootstrap": {},
        "weak_spots": {"features": "k"},
    }.items():
        with pytest.raises(InputError, match="no interval"):
            getattr(rows.roc, method)("y", "s", metric="ece", **options)


def test_the_margin_of_bias_is_on_its_distance_from_zero():
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.2, 0.8, 20_000)
    shifts = {"right": 0, "copy": 0, "low": -0.15, "high": 0.15, "higher": 0.19}
    rows = pl.DataFrame({name: truth + shift for name, shift in shifts.items()})
    rows = rows.with_columns(y=rng.random(len(truth)) < truth)

    def passed(baseline):
        gate = rows.roc.compare("y", list(shifts), baseline=baseline, metric="bias", margin=0.02)
        return gate.filter("passed")["model"].to_list()

    assert passed("low") == passed(-0.15) == ["right", "copy", "low", "high"]
    assert passed("right") == passed(0) == ["right", "copy"]


def test_cohorts_at_one_threshold_and_their_chart(run):
    frame = sample(0, 1500).with_columns(pl.col("s") + (pl.col("g") == 2))
    found = run(frame, "cohorts", dimensions="g", metric="fpr", threshold=1.0, reference=0)
    rates = frame.roc.confusion("y", "s", threshold=1.0, by="g")["fpr"]
    assert found["fpr", "reference_fpr"].rows()[1:] == close([(rates[k], rates[0]) for k in (1, 2)])
    assert found["verdict"].to_list() == ["reference", "no clear difference", "above others"]
    assert "FPR" in found.roc.plot.diff().to_json()


def test_models_that_disagree_on_three_rows_of_a_thousand_pass_a_gate():
    row = pl.int_range(1000)
    frame = pl.select(y=False, s=row == 0, t=row.is_in([1, 2])).cast({"s": float, "t": float})
    found = frame.roc.compare("y", "s", baseline="t", metric="fpr", threshold=0.5, margin=0.01)
    assert found["diff_low", "diff_high"].row(0) == pytest.approx((-0.006, 0.004), abs=0.002)
    assert found["passed"][0]


@pytest.mark.parametrize("weight", [None, 1 + 9 * (1 - pl.col("y"))], ids=["plain", "by class"])
def test_the_interval_of_the_fpr_ignores_the_positives(weight):
    frame = pl.DataFrame({"y": [0] * 60 + [1] * 5, "s": 0.0})
    for rows in (frame, frame[:60]):
        found = rows.roc.evaluate("y", "s", metric="fpr", threshold=0.5, weight=weight)
        assert found["high"][0] == close(1 / (1 + 60 / norm.ppf(0.975) ** 2))


def test_many_small_cohorts_with_rare_events_seldom_differ():
    """Holm's adjustment asks for p-values far out in the tail, where counts are not normal."""
    rng, n = np.random.default_rng(0), 1000 * 25
    frames = (
        pl.DataFrame({"y": np.zeros(n, bool), "s": rng.random(n), "g": np.arange(n) // 25})
        for _ in range(40)
    )
    results = (
        f.roc.cohorts("y", "s", dimensions="g", metric="fpr", threshold=0.98) for f in frames
    )
    assert sum(result["p_adjusted"].min() < 0.05 for result in results) <= 4


def test_a_cohort_with_rare_events_is_still_found():
    flagged = pl.int_range(50, eager=True).gather(np.arange(50_000) % 50)
    frame = pl.DataFrame({"y": [False] * 50_000, "g": np.arange(50_000) // 50, "s": flagged})
    frame = frame.with_columns(pl.col("s") < pl.when(g=7).then(9).otherwise(1))
    result = frame.roc.cohorts("y", "s", dimensions="g", metric="fpr", threshold=True)
    assert result.filter(pl.col("p_adjusted") < 0.05)["cohort"].to_list() == ["7"]
