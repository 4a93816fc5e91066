"""Verdicts over time where periods vary: quiet on a placebo, and awake to planted faults."""

import numpy as np
import polars as pl
import pytest

from examples import real_data
from tests import placebo
from tests.helpers import assert_same


@pytest.mark.slow
@pytest.mark.parametrize("name", ["flights", "ratings"])
@pytest.mark.parametrize(("every", "metric"), [("1d", "auc"), ("1w", "tpr"), ("1mo", "log_loss")])
def test_shuffled_days_are_quiet(name, every, metric):
    verdicts, slopes, _ = placebo.on_shuffled_days(name, every, metric, 10)
    assert max(verdicts, slopes) <= 0.2


@pytest.mark.slow
def test_the_textbook_test_fails_that_placebo():
    assert placebo.on_shuffled_days("flights", "1w", "auc", 3, method="delong")[0] == 1


@pytest.mark.slow
@pytest.mark.parametrize("cluster", [None, "date"])
def test_a_dead_week_is_found(cluster):
    assert placebo.dead_week_found("flights", 4, cluster=cluster) == 1


@pytest.mark.slow
def test_a_slow_fall_is_found():
    assert placebo.fall_found("flights", 10) >= 0.7


@pytest.mark.slow
def test_neighbours_that_resemble_each_other_make_no_slope():
    assert placebo.on_series("auc", 60, 24, 200, 0.06, 0.7)[1] <= 0.2


def test_a_fall_to_chance_is_found_unless_a_reference_period_was_as_low():
    def verdict(first):
        change = np.array([first, 0.15, -0.1, 0.1, -0.1, 0.15, -0.12, 0.1, -0.1, 0.15, -0.1, -0.3])
        return placebo.series(0, 12, 1000, change=change).roc.trend("y", "s", time="period")[
            "verdict"
        ][-1]

    assert (verdict(-0.1), verdict(-0.3)) == ("lower", "no clear difference")


@pytest.mark.parametrize("method", ["robust", "delong"])
@pytest.mark.parametrize("adjust", ["holm", "bh", None])
def test_a_period_gets_a_verdict_just_if_it_leaves_its_band(method, adjust):
    change = np.zeros(24)
    change[[9, 14, 20]] = -0.3, 0.15, -0.12
    runs = [placebo.series(seed, 24, 300, seed / 200, change=change) for seed in range(6)]
    options = {"metric": ["auc", "fpr"], "threshold": 0.6, "method": method, "adjust": adjust}
    trend = placebo.each_run(runs, time="period", min_gap=0.03, **options)
    tested = trend.filter(pl.col("p_value").is_not_null())
    is_outside = ~pl.col("estimate").is_between("expected_low", "expected_high")
    assert tested.select(placebo.IS_CHANGED.sum()).item() >= 12
    assert tested.filter(is_outside != placebo.IS_CHANGED).is_empty()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["robust", "delong"])
def test_users_who_stay_for_several_periods_make_no_slope(method):
    """Each is there for half of the time, so the errors of neighbouring periods agree."""

    def run(seed):
        rng, user = np.random.default_rng(seed), np.arange(200).repeat(3)
        period = np.tile(np.arange(3), 200) + 3 * (user % 2)
        s = rng.uniform(0.1, 0.9, 200)[user] + rng.normal(0, 0.01, 600)
        return pl.DataFrame({"period": period, "user": user, "y": False, "s": s})

    options = {"time": "period", "metric": "brier", "cluster": "user", "method": method}
    trend = placebo.each_run(map(run, range(150)), **options)
    assert 0.01 <= placebo.outcomes(trend)["slope"].mean() <= 0.1


def test_a_key_of_a_tally_can_be_its_cluster(run):
    rows = placebo.series(0, 30, 20, 0.05)
    tallies = rows.roc.tally("y", "s", by="period")
    options = {"metric": ["auc", "brier"], "cluster": "period"}
    assert_same(run(tallies, "evaluate", **options), rows.roc.evaluate("y", "s", **options))


@pytest.mark.slow
def test_a_report_on_tallies_of_shuffled_days_is_quiet_and_names_a_dead_week_first():
    def alarms(rows):
        tallies = rows.roc.tally("y", "s", by="date")
        return tallies.roc.report("y", "s", time="date", every="1w").alarms

    rows = placebo.shuffled(placebo.real("flights"), 0)
    assert alarms(rows) == []
    is_dead = (pl.col("date").dt.week() == 30).cast(float)
    assert "in the week of 22 July" in alarms(placebo.with_random_scores(rows, is_dead, 0))[0]


@pytest.mark.slow
def test_a_report_takes_its_days_for_clusters():
    rows = real_data.flights().filter(pl.col("date").dt.month() <= 2).gather_every(5)
    report = rows.roc.report("late", "new", time="date", every="1w")
    columns = "auc", "auc_low", "auc_high"
    expected = rows.roc.summary("late", "new", cluster="date")
    assert_same(report.tables["summary"].select(columns), expected.select(columns))
    assert "Whole days, and not rows, are taken to be independent." in report.to_html()

    short = rows.filter(pl.col("date").dt.ordinal_day() < 15)
    assert (
        "Rows are taken to be independent."
        in short.roc.report("late", "new", time="date").to_html()
    )
