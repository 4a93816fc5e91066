"""Means over groups: their values, their variances against a jackknife, and their coverage."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from polars_roc import InputError
from tests import groups, oracles
from tests.helpers import assert_same, close, each_amount, mass, sample, segments


def mean_auc(frame, group, average="equal", score="s", weight=None):
    w = np.ones(len(frame)) if weight is None else weight
    aucs, sizes, (y, s, key) = [], [], (frame[c].to_numpy() for c in ("y", score, group))
    for rows in (key == value for value in np.unique(key)):
        if (auc := oracles.auc(y[rows], s[rows], w[rows])) is not None:
            aucs.append(auc)
            sizes.append(
                {"rows": w[rows].sum(), "positives": w[rows] @ y[rows], "equal": 1}[average]
            )
    return np.average(aucs, weights=sizes), len(aucs)


def jackknife_se(frame, unit, statistic):
    values = [statistic(frame.filter(pl.col(unit) != left)) for left in frame[unit].unique()]
    return np.std(values) * np.sqrt(len(values) - 1)


@each_amount
@pytest.mark.parametrize("average", ["rows", "positives", "equal"])
def test_the_mean_is_that_of_the_groups_that_have_a_value(any_run, average, amounts):
    frame = sample(1, 600, 2)
    found = any_run(frame, "evaluate", by="g", group="user", average=average, **amounts)
    expected = [
        mean_auc(part, "user", average, weight=mass(part, amounts)) for part in segments(frame)
    ]
    assert found["estimate", "n_groups"].rows() == close(expected)


@pytest.mark.parametrize("average", ["rows", "positives", "equal"])
def test_groups_are_the_clusters_unless_others_are_named(any_run, average):
    frame = sample(0, 600).with_columns(pl.col("user") % 40)
    options = {"group": "user", "average": average, "metric": ["auc", "precision"], "threshold": 1}
    for method, own in {"compare": {"baseline": "t"}, "cohorts": {"dimensions": "g"}}.items():
        implied = any_run(frame, method, **options, **own)
        assert_same(any_run(frame, method, cluster="user", **options, **own), implied, 1e-9)


def test_the_standard_errors_are_the_jackknifes():
    frame = groups.users(120)(1, 0).with_columns(half=pl.int_range(pl.len()) % 2)
    options = {"group": "group", "average": "equal"}

    def auc(rows, score="s"):
        return rows.roc.gauc("y", score, **options)["gauc"].item()

    def gap(rows):
        return auc(rows.filter(half=0)) - auc(rows.filter(half=1))

    found = [
        frame.roc.evaluate("y", "s", **options)["se"].item(),
        frame.roc.compare("y", "s", baseline="t", **options)["diff_se"].item(),
        frame.roc.cohorts("y", "s", dimensions="half", **options)["diff_se"][0],
    ]
    statistics = auc, lambda rows: auc(rows) - auc(rows, "t"), gap
    assert found == pytest.approx([jackknife_se(frame, "group", f) for f in statistics], 0.02)


def test_the_macro_average_varies_as_resampled_rows_do():
    rows = groups.classes(1, 0, 1500, n_classes=6)
    y, s = (rows[name].to_numpy().reshape(-1, 6) for name in "ys")
    found = rows.roc.evaluate("y", "s", group="group", **groups.MACRO).row(0, named=True)
    draws = np.random.default_rng(0).integers(0, len(y), (200, len(y)))
    assert found["estimate"] == close(roc_auc_score(y, s))
    assert found["se"] == pytest.approx(np.std([roc_auc_score(y[d], s[d]) for d in draws]), 0.12)


def test_each_group_may_have_its_own_threshold_also_in_a_tally():
    frame = sample(1)
    chosen = frame.roc.threshold("y", "s", by="n", rule="f1")
    for rows in (frame, frame.roc.tally("y", "s", by="n")):
        found = rows.roc.evaluate(
            "y", "s", metric="f1", threshold=chosen, group="n", average="equal"
        )
        assert found["estimate"].item() == close(chosen["f1"].mean())


def test_groups_that_all_agree_still_have_an_interval_and_one_group_has_none():
    frame = pl.DataFrame({"y": [0, 1] * 20, "s": [0, 1] * 20, "user": np.arange(40) // 2})
    assert frame.roc.evaluate("y", "s", group="user")["low"].item() == close(0.82, 0.03)
    assert frame[:2].roc.evaluate("y", "s", group="user")["estimate", "low"].row(0) == (1, None)
    with pytest.raises(InputError, match="Pass `group` too"):
        frame.roc.evaluate("y", "s", average="equal")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["10 sites", "AUC of 50 users", "precision at 5 of 50 users"])
def test_coverage(name):
    assert all(0.92 < rate < 0.98 for rate in groups.coverage(name, 500))
