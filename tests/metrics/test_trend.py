"""Periods against their reference, and the slope through them."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import polars_roc
from tests.helpers import assert_same, close


def weeks(shifts, n=600, seed=0):
    rng, week = np.random.default_rng(seed), np.arange(len(shifts)).repeat(n)
    y = np.arange(len(week)) % 3 == 0
    frame = pl.DataFrame({"week": week, "y": y, "s": rng.normal(y * np.repeat(shifts, n))})
    days = pl.col("week") * 7 + rng.integers(0, 7, len(week))
    return frame.with_columns(day=pl.date(2024, 1, 1) + pl.duration(days=days))


def test_a_sudden_fall_is_held_against_the_first_quarter(any_run):
    frame = weeks([1.5] * 7 + [0.5], n=300)
    found, periods = any_run(frame, "trend", time="week"), frame.roc.summary("y", "s", by="week")
    assert found["verdict"].to_list() == ["reference"] * 2 + ["no clear difference"] * 5 + ["lower"]
    assert found["estimate", "low", "high"].rows() == close(
        periods["auc", "auc_low", "auc_high"].rows()
    )
    assert found["diff"].to_list() == close((periods["auc"] - periods["auc"][:2].mean()).to_list())
    assert found["p_adjusted"][-1] == close(6 * found["p_value"][-1])
    assert "lower" not in frame.roc.trend("y", "s", time="week", min_gap=0.4)["verdict"]


def test_the_slope_is_near_that_of_weighted_least_squares():
    frame = weeks(np.linspace(1.3, 1.0, 12), n=3000)
    found, periods = frame.roc.trend("y", "s", time="week"), frame.roc.summary("y", "s", by="week")
    line = np.polyfit(periods["week"], periods["auc"], 1, w=1 / periods["auc_se"].to_numpy())
    assert found["slope"].to_list() == pytest.approx([line[0]] * 12, rel=0.05)
    assert found["slope_p"][0] < 0.005


@pytest.mark.parametrize(
    "time",
    [
        pl.col("day").dt.truncate("1w"),
        pl.col("week"),
        pl.when(pl.int_range(pl.len()) > 5).then(pl.col("week") / 2).otherwise(np.nan),
        pl.col("week").cast(str).cast(pl.Enum(list("01234567"))),
    ],
    ids=range(4),
)
def test_a_missing_period_keeps_its_place_on_the_line(time):
    frame = weeks(np.linspace(2, 0.5, 8)).filter(pl.col("week").is_in([0, 1, 7]))
    found = frame.with_columns(time.alias("^t$")).roc.trend("y", "s", time="^t$")[:3]
    line = np.polyfit([0, 1, 7], found["estimate"], 1)
    assert found["slope"][0] == pytest.approx(line[0], rel=0.05)


@pytest.mark.parametrize(
    "options",
    [
        {"time": "day", "every": "1w"},
        {"time": 202409 + pl.col("week") + 88 * (pl.col("week") > 3)},
        {"time": pl.col("day").dt.truncate("1w").cast(pl.Datetime("ms"))},
        {"time": pl.col("day").dt.strftime("%G-W%V")},
        {"time": pl.col("week").cast(str).replace("0", "z").cast(pl.Enum(list("z1234567")))},
    ],
    ids=range(5),
)
def test_periods_of_any_dtype(options):
    frame = weeks(np.linspace(1.5, 1, 8), n=150).reverse()
    found, expected = (frame.roc.trend("y", "s", **o)[:, 1:] for o in (options, {"time": "week"}))
    assert_same(found, expected, 1e-9)


def test_a_chosen_reference_and_rows_without_a_time():
    frame = weeks([0.3, 1.5, 1.5, 1.5]).with_columns(pl.col("day").shift(60))
    late = pl.col("day") >= date(2024, 1, 15)
    found = frame.roc.trend(
        "y", "s", time="day", every="1w", reference=late, metric="tpr", threshold=1
    )
    assert found["day"][-1] is None
    assert found["verdict"][:4].to_list() == [
        "lower",
        "no clear difference",
        "reference",
        "reference",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": pl.col("day").dt.strftime("%b")}, "Enum"),
        ({"time": "week", "every": "1w"}, "`every`"),
        ({"time": "day", "every": "weekly"}, "`every`"),
        ({"time": "week", "reference": 0}, "Boolean expression"),
        ({"time": "week", "reference": pl.col("y")}, "'week' alone"),
        ({"time": "week", "reference": pl.col("week") < 0}, "picks none"),
    ],
    ids=range(6),
)
def test_refusals(options, message):
    with pytest.raises(polars_roc.InputError, match=message):
        weeks([1] * 8, n=30).roc.trend("y", "s", **options)
