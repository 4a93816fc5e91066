"""The outcome of a gate, and each model against the best of the others."""

import re

import numpy as np
import polars as pl
import pytest

import polars_roc
from tests import gates
from tests.helpers import assert_same, close, sample


@pytest.mark.parametrize(("n_pos", "missed", "part"), [(100, 0.01, 1), (50, 0.03, 1 / 3)])
def test_rare_total_failures_do_not_pass(n_pos, missed, part):
    rows, margin = gates.challengers(400, n_pos, missed), part * missed * gates.CHAMPION_AUC
    assert gates.passes(rows, margin) <= 0.025
    assert gates.passes(rows, margin, method="delong") > 0.1
    users = rows.with_columns(user=pl.int_range(pl.len()) // 10)
    assert gates.passes(users, margin, group="user") <= 0.025


def test_an_equal_model_passes():
    assert gates.passes(gates.challengers(30, 2000), 0.01) == 1


@pytest.mark.parametrize("metric", ["auc", "brier", "flag_rate", "bias"])
def test_a_wider_margin_turns_failed_into_inconclusive_and_then_passed(metric):
    probabilities = 1 / (1 + (0.75 - pl.col("s", "t")).exp())
    rows = gates.challengers(1, 1000, 0.1).with_columns(probabilities.name.keep())
    options = {"baseline": "t", "metric": [metric], "threshold": 0.5 if "flag" in metric else None}

    def gate(margin):
        return rows.roc.compare("y", "s", margin=margin, **options).row(0, named=True)

    first = gate(0)
    loss, worst = abs(first["diff"]), abs(first["worst_diff"])
    assert worst > loss
    found = [gate(margin) for margin in (0, (loss + worst) / 2, worst)]
    assert [(g["outcome"], g["passed"], g["rows_needed"] is None) for g in found] == [
        ("failed", False, True),
        ("inconclusive", False, False),
        ("passed", True, True),
    ]


@pytest.mark.parametrize("margin", [0.022, 0.034, 0.045])
def test_so_many_rows_as_are_needed_settle_a_gate(margin):
    rows = gates.challengers(1, 200, noise=0.4)

    def gate(copies):
        counted = rows.with_columns(n=copies)
        return counted.roc.compare("y", "s", baseline="t", margin=margin, count="n")

    copies = gate(1)["rows_needed"].item() / len(rows)
    assert gate(int(np.ceil(1.2 * copies)))["outcome"].item() != "inconclusive"
    assert gate(max(int(0.6 * copies), 1))["outcome"].item() == "inconclusive"


def test_too_few_rows_are_inconclusive():
    gate = gates.challengers(1, 5).roc.compare("y", "s", baseline="t", margin=0.9)
    assert gate["outcome", "passed", "rows_needed"].row(0) == ("inconclusive", False, 20)


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"cluster": "user"}], ids=str)
def test_without_a_baseline_each_model_meets_the_best_of_the_others(run, options):
    models, metrics = ["s", "t", "u"], ["auc", "fpr", "average_precision"]
    rows = sample(1, segments=2).with_columns(
        u=pl.when(g=0).then(pl.col("s") + pl.col("y")).otherwise(-pl.col("t"))
    )
    options = options | {"by": "g", "threshold": 0.5, "margin": 0.1}
    found = run(rows, "compare", "y", models, metric=metrics, **options)
    assert len(found) == 2 * 3 * 3
    for row in found.iter_rows(named=True):
        rivals = found.filter(pl.col("model") != row["model"], g=row["g"], metric=row["metric"])
        best = rivals.sort("estimate", descending=row["metric"] != "fpr").row(0, named=True)
        assert (row["baseline"], row["reference"]) == (best["model"], close(best["estimate"]))
        pair = rows.roc.compare(
            "y", row["model"], baseline=best["model"], metric=metrics, level=0.975, **options
        ).filter(g=row["g"], metric=row["metric"])
        names = "diff", "diff_low", "diff_high", "worst_diff"
        assert [row[name] for name in names] == close(list(pair[names].row(0)), 1e-9)
        assert row["p_value"] == close(min(2 * pair["p_value"].item(), 1), 1e-9)


@pytest.mark.slow
def test_the_best_of_twelve_is_seldom_called_worse():
    assert 0.002 < gates.best_is_called_worse(200, 100) <= 0.05


@pytest.mark.slow
def test_the_report_and_compare_agree_on_which_models_are_tied():
    rng, y = np.random.default_rng(3), np.arange(2000) % 2 == 0
    shared = rng.normal(1.5 * y)
    scores = {f"m{n:02}": shared + rng.normal(0, 0.3 + n / 30, len(y)) for n in range(12)}
    rows = pl.DataFrame({"y": y, **scores})
    found = rows.roc.compare("y", list(scores)).sort("auc", descending=True)
    tied = found[1:].filter(verdict="no clear difference")["model"]
    assert 1 <= len(tied) <= 4
    answer = re.split(r"[.;] ", rows.roc.report("y", list(scores)).answer)
    [sentence] = [part for part in answer if tied[0] in part]
    assert {name for name in scores if name in sentence} - {found["model"][0]} == set(tied)


def test_a_comparison_with_the_best_has_a_chart_and_may_be_empty():
    rows = sample(0)
    found = rows.roc.compare("y", ["s", "t"], by="g", margin=0.1)
    titles = [f.roc.plot.metric().to_dict()["title"] for f in (found, found.drop("baseline"))]
    assert titles[0] == titles[1]
    assert_same(rows.clear().roc.compare("y", ["s", "t"], by="g", margin=0.1), found.clear())


@pytest.mark.parametrize(
    ("score", "options", "message"),
    [
        ("s", {}, "several scores"),
        (["s", "t"], {"metric": "flag_rate", "threshold": 0}, "no better way"),
        (["s", "t"], {"missing": "drop_each"}, "the same ones"),
    ],
)
def test_refusals(score, options, message):
    with pytest.raises(polars_roc.InputError, match=message):
        sample(0).roc.compare("y", score, **options)


def test_tallies_cannot_be_held_against_each_other():
    with pytest.raises(polars_roc.InputError, match="needs each row"):
        sample(0).roc.tally("y", ["s", "t"]).roc.compare("y", ["s", "t"])
