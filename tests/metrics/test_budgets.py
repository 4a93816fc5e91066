"""Metrics at the threshold that a budget allows, and lists of metrics in every analysis."""

import numpy as np
import polars as pl
import pytest

import polars_roc
from polars_roc import InputError
from tests import groups
from tests.helpers import assert_same, close, each_amount, sample, segments

RATES = ["tpr", "fpr", "precision", "f1", "flag_rate"]
BUDGETS = [{"max_fpr": 0.2}, {"max_flag_rate": 0.3}, {"max_flagged": 40}]
LAYOUT = ["metric", "estimate", "low", "high"]
COMPARED = ["reference", "diff", "diff_low", "diff_high", "p_value", "p_adjusted", "verdict"]
ANALYSES = {
    "evaluate": {},
    "compare": {"baseline": "t"},
    "cohorts": {"dimensions": "n"},
    "trend": {"time": "n"},
    "bootstrap": {"resamples": 20},
    "weak_spots": {"features": "user", "top": 1},
}


@each_amount
@pytest.mark.parametrize("budget", BUDGETS, ids=str)
def test_the_point_is_the_one_that_threshold_chooses(run, budget, amounts):
    frame = sample(len(amounts))
    chosen = frame.roc.threshold("y", "s", by="g", **budget, **amounts)
    for method in ("evaluate", "bootstrap"):
        found = run(frame, method, by="g", metric=RATES, **budget, **amounts, **ANALYSES[method])
        assert found["estimate"].to_list() == close(
            [v for row in chosen[RATES].rows() for v in row]
        )


def test_precision_at_k_for_each_user():
    frame = sample(0, 2000).with_columns(pl.col("user") % 150)
    top = [part.top_k(3, by="s")["y"].mean() for part in segments(frame, "user")]
    found = frame.roc.evaluate(
        "y", "s", metric="precision", max_flagged=3, group="user", average="equal"
    )
    assert found["estimate", "n_groups"].row(0) == close((np.mean(top), 150))
    assert 0 in top


@pytest.mark.slow
@pytest.mark.parametrize("position", [0, 4, 7, 8])
def test_equal_models_at_equal_budgets_seldom_differ(position):
    differ, _, width = groups.at_equal_budgets(*groups.BUDGETS[position], 800)
    assert differ <= 0.075
    assert width < 1.2


@pytest.mark.parametrize("method", ANALYSES)
def test_a_list_gives_each_metrics_own_rows_in_one_layout(any_run, method):
    frame = sample(0, 1500, 2).with_columns(pl.col("s", "t").rank() / 1501)
    frame = frame.with_columns(s=pl.when(pl.col("user") < 120).then(1 - pl.col("s")).otherwise("s"))
    metrics, options = {"auc": {}, "recall": {"max_fpr": 0.3}, "brier": {}}, ANALYSES[method]
    found = any_run(frame, method, by="g", metric=list(metrics), max_fpr=0.3, **options)
    expected = LAYOUT + ([] if method in ("evaluate", "bootstrap") else COMPARED)
    assert [name for name in found.columns if name in expected] == expected
    assert found["metric"][:3].to_list() == ["auc", "tpr", "brier"]
    for (given, budget), name in zip(metrics.items(), ("auc", "tpr", "brier"), strict=True):
        alone = getattr(frame.roc, method)("y", "s", by="g", metric=given, **budget, **options)
        plain = {
            name: "estimate",
            f"baseline_{name}": "reference",
            f"reference_{name}": "reference",
        }
        by_family = "p_adjusted", "verdict", "slope_p", "expected_low", "expected_high"
        alone = alone.rename(plain, strict=False).drop(by_family, strict=False)
        assert_same(found.filter(metric=name)[alone.columns], alone, 1e-9)


def test_the_metrics_of_a_call_are_one_family():
    found = sample(0).roc.compare(
        "y", "s", baseline="t", by="g", overall=True, metric=["auc", "gini"]
    )
    for rows, size in (found.remove("is_overall"), 6), (found.filter("is_overall"), 2):
        assert rows["p_adjusted"].min() == close(size * rows["p_value"].min())


def test_each_metric_has_its_own_margin_and_least_gap():
    frame, options = sample(0, 3000), {"metric": ["auc", "ppv"], "threshold": 1}
    gate = frame.roc.compare("y", "t", baseline="s", margin={"auc": 0.5, "ppv": 0}, **options)
    assert gate["passed"].to_list() == [True, False]
    uneven = frame.with_columns(s=pl.when(g=0).then(-pl.col("s")).otherwise("s"))
    found = uneven.roc.cohorts("y", "s", dimensions="g", min_gap={"precision": 0.99}, **options)
    assert found["verdict"][:2].to_list() == ["below others", "no clear difference"]
    for margin in ({"auc": 0.1}, {"auc": 0.1, "ppv": 0.1, "tpr": 0.1}):
        with pytest.raises(InputError, match="for each of auc, precision"):
            frame.roc.compare("y", "s", baseline="t", margin=margin, **options)


def test_a_list_takes_one_ranking_of_each_model(monkeypatch):
    from polars_roc._reduce.ranking import ranking

    sorts, sort = [], ranking.sorted_pieces
    monkeypatch.setattr(ranking, "sorted_pieces", lambda r: sorts.append(len(r)) or sort(r))
    metrics = ["auc", "average_precision", "partial_auc", "tpr", "precision"]
    sample(0).roc.compare("y", "s", baseline="t", metric=metrics, max_fpr=0.1)
    assert sorts == [400, 400]


def test_a_paired_bootstrap_of_a_list_has_both_the_model_and_the_difference():
    frame, options = sample(0), {"resamples": 30, "metric": ["auc"]}
    found = frame.roc.bootstrap("y", "s", baseline="t", **options)
    paired = frame.roc.bootstrap("y", "s", baseline="t", resamples=30)
    assert found["diff", "diff_low", "diff_high"].rows() == paired["estimate", "low", "high"].rows()
    assert found["estimate"].item() - found["reference"].item() == close(found["diff"].item())
    assert found["low"].item() < found["estimate"].item() < found["high"].item()


def test_lists_and_budgets_in_an_expression():
    frame, options = sample(0), {"metric": ["auc", "precision"], "max_flagged": 20}
    found = frame.group_by("g").agg(pl.col("s").roc.evaluate("y", **options)).sort("g")
    assert_same(found.explode("s").unnest("s"), frame.roc.evaluate("y", "s", by="g", **options))


def test_options_that_contradict_each_other():
    for options, cause in [
        ({"metric": "tpr"}, "or a budget"),
        ({"metric": "tpr", "threshold": 0, "max_fpr": 0.1}, "in place of `threshold`"),
        ({"metric": "tpr", "max_fpr": 0.1, "max_flagged": 5}, "exclude each other"),
        ({"metric": "auc", "max_flagged": 5}, "does not apply to auc"),
        ({"metric": "ppv", "max_fpr": 0.1, "prevalence": 0.1}, "pass a `threshold`"),
    ]:
        with pytest.raises(InputError, match=cause):
            polars_roc.roc(sample(0)).evaluate("y", "s", **options)
