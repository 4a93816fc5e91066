"""The calibration line, isotonic bins, Jeffreys' test, stability and study planning."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression

import polars_roc
from polars_roc import InputError
from tests import studies
from tests.helpers import assert_same, close, each_amount, mass, repeated, segments
from tests.metrics.test_evaluate import calibration_intercept, calibration_slope, data

LINE = ["calibration_slope", "calibration_intercept"]
SHAPES = {
    "saturated": lambda x: expit(25 * x),
    "reversed": lambda x: expit(-3 * x),
    "crowded": lambda x: 0.3 + 1e-4 * x,
    "tiny": lambda x: 1e-9 * np.exp(x),
    "tied": lambda x: expit(x).round(1),
}


@pytest.mark.filterwarnings("ignore:Line search", "ignore:The inner solver")
@pytest.mark.parametrize("shape", SHAPES)
def test_the_line_is_the_maximum_of_the_likelihood(run, shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=900)
    y, s = rng.random(900) < expit(x - 1), SHAPES[shape](x)
    found = run(pl.DataFrame({"y": y, "s": s}), "evaluate", metric=LINE)["estimate"]
    certain = s.clip(np.finfo(float).eps, 1 - np.finfo(float).eps)
    fits = calibration_slope, calibration_intercept
    assert found.to_list() == close([fit(y, certain, np.ones(900)) for fit in fits], 1e-6)


@pytest.mark.parametrize(
    "s", [[0.1, 0.2, 0.3, 0.4], [0.1, 0.3, 0.3, 0.4], [0.4] * 4, [0.4, 0.3, 0.2, 0.1]]
)
def test_separated_classes_have_an_intercept_but_no_slope(s):
    y = np.array([False, False, True, True])
    found = pl.DataFrame({"y": y, "s": s}).roc.evaluate("y", "s", metric=LINE)["estimate"]
    assert found.to_list() == [
        None,
        pytest.approx(calibration_intercept(y, np.array(s), np.ones(4))),
    ]


def test_the_line_over_time_in_groups_and_on_tallies():
    frame = data(0, 3000).with_columns(site=pl.col("user") % 5)
    by_site = frame.roc.evaluate("y", "s", metric=LINE, by="site")
    mean = frame.roc.evaluate("y", "s", metric=LINE, group="site", average="equal")
    assert mean["estimate"].to_list() == close(
        by_site["estimate"].to_numpy().reshape(5, 2).mean(0), 1e-9
    )
    tallies = frame.roc.tally("y", "s", by="site")
    trend = tallies.roc.trend("y", "s", metric=LINE, time="site")
    assert_same(trend[by_site.drop("se").columns], by_site.drop("se"), 1e-8)
    assert not {"higher", "lower"} & {*trend["verdict"]}


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("bootstrap", {"metric": LINE}, "several passes"),
        ("weak_spots", {"metric": LINE, "features": "g"}, "several passes"),
        ("evaluate", {"metric": LINE, "prevalence": 0.1}, "weight"),
        ("evaluate", {"metric": "net_benefit", "max_fpr": 0.1}, "one number"),
        ("evaluate", {"metric": "net_benefit", "threshold": 1}, "one number"),
        ("evaluate", {"metric": "net_benefit", "threshold": 0.1, "direction": "lower"}, "risk"),
        ("bins", {"isotonic": True, "n": 5}, "exclude"),
    ],
)
def test_what_cannot_apply_is_refused(method, options, cause):
    with pytest.raises(InputError, match=cause):
        getattr(data(0).roc, method)("y", "s", **options)


@each_amount
def test_isotonic_bins_are_the_isotonic_regression(run, amounts):
    frame = data(1, segments=2)
    found = run(frame, "bins", by="g", isotonic=True, **amounts)
    for rows, bins in zip(segments(frame), found.partition_by("g"), strict=True):
        fitted = IsotonicRegression().fit(rows["s"], rows["y"], sample_weight=mass(rows, amounts))
        for end in ("score_low", "score_high"):
            assert bins["positive_rate"].to_list() == close(fitted.predict(bins[end]), 1e-9)
        assert len(bins) == len(np.unique(fitted.predict(rows["s"]).round(9)))


def test_jeffreys_test_is_the_beta_distribution_and_allows_for_clusters():
    frame = data(0, 2000)
    bins = frame.roc.bins("y", "s", n=5)
    expected = stats.beta.cdf(bins["mean_score"], bins["n_pos"] + 0.5, bins["n_neg"] + 0.5)
    assert bins["p_jeffreys"].to_list() == close(expected, 1e-9)
    evenly = frame.roc.bins("y", "s", n=5, weight=pl.lit(3.0))["p_jeffreys"]
    copies = pl.concat([frame.with_row_index()] * 4).roc.bins("y", "s", n=5, cluster="index")
    for p_values in (evenly, copies["p_jeffreys"]):
        assert stats.norm.ppf(p_values.clip(1e-9, 1 - 1e-9)) == pytest.approx(
            stats.norm.ppf(expected.clip(1e-9, 1 - 1e-9)), rel=0.03
        )
    assert frame.roc.bins("y", pl.col("s") * 3)["p_jeffreys"].is_null().all()
    assert "p_jeffreys" not in frame.roc.bins("y", "user")


def psi_and_ks(reference, period, n):
    """From shares of the rows at or above each score. A tie goes where its middle lies."""
    scores = np.unique(np.concatenate([reference[0], period[0]]))[::-1]
    then, now = (((s >= scores[:, None]) @ w) / w.sum() for s, w in (reference, period))
    own = np.flatnonzero(np.diff(then, prepend=0) > 0)
    bins = np.minimum(((then - np.diff(then, prepend=0) / 2)[own] * n + 1e-9).astype(int), n - 1)
    ends = own[:-1][np.diff(bins) > 0]
    a, b = (np.diff([0, *shares[ends], 1]).clip(1e-4) for shares in (then, now))
    return ((b - a) * np.log(b / a)).sum(), np.abs(then - now).max()


@each_amount
@pytest.mark.parametrize("digits", [1, 9])
def test_stability_against_its_definition(any_run, amounts, digits):
    frame = data(2, 600, segments=2).with_columns(week=pl.col("user") % 6)
    frame = frame.with_columns((pl.col("s") + pl.col("week") / 20).round(digits))
    options = {"time": "week", "by": "g", "n": 4, **amounts}
    found = any_run(frame, "stability", "s", **options)
    expected = [
        psi_and_ks(
            *(
                (p["s"].to_numpy(), mass(p, amounts))
                for p in (rows.filter(pl.col("week") < 2), period)
            ),
            4,
        )
        for rows in segments(frame)
        for period in rows.sort("week").partition_by("week")
    ]
    assert found["psi", "ks"].to_numpy() == pytest.approx(np.array(expected), abs=1e-9)


def test_stability_on_many_rows_tallies_and_counts():
    rng = np.random.default_rng(0)
    month = rng.integers(0, 4, 400_000)
    frame = pl.DataFrame({"s": rng.normal(0.3 * (month == 3)), "month": month})
    found = frame.roc.stability("s", time="month", n=100)
    by_month = [frame.filter(month=m)["s"] for m in range(4)]
    ks = [stats.ks_2samp(by_month[0], each, method="asymp").statistic for each in by_month]
    assert found["ks"].to_list() == pytest.approx(ks, abs=1e-12)
    # With many bins, the PSI of a normal shift nears its square.
    assert found["psi"].to_list() == pytest.approx([0, 0, 0, 0.09], abs=0.005)
    tallies = frame.roc.tally(pl.lit(False).alias("y"), "s", by="month")
    of_tallies = tallies.roc.stability("s", time="month")
    assert of_tallies.to_numpy() == pytest.approx(
        frame.roc.stability("s", time="month").to_numpy(), abs=0.005
    )
    small = data(0)
    assert_same(
        small.roc.stability("s", time="g", count="n"),
        repeated(small).roc.stability("s", time="g"),
        1e-9,
    )
    assert found.roc.plot.metric().title["text"] == "PSI by month"


@pytest.mark.parametrize("dtype", [pl.Float64, pl.UInt8, pl.Decimal(38, 2)])
def test_stability_sees_a_move_away_from_a_constant(any_run, dtype):
    frame = pl.DataFrame({"t": np.repeat(range(4), 2), "s": [1, 1, 1, 1, 0, 0, 2, 2]})
    found = any_run(frame.cast({"s": dtype}), "stability", "s", time="t")
    total = 2 * (1 - 1e-4) * np.log(1e4)
    assert found["psi"].to_list() == pytest.approx([0, 0, total, total])


def test_stability_gives_each_grade_a_bin(any_run):
    then, now = np.array([950, 30, 20, 0]), np.array([950, 5, 15, 30])
    grades = pl.Series(np.repeat(list("ABCD") * 2, [*then, *now])).cast(pl.Enum(list("ABCD")))
    frame = pl.DataFrame({"t": np.repeat([0, 1], 1000), "s": grades})
    then, now = (then / 1000).clip(1e-4), now / 1000
    expected = ((now - then) * np.log(now / then)).sum()
    assert any_run(frame, "stability", "s", time="t")["psi"][1] == pytest.approx(expected)
    with pytest.raises(InputError, match="each grade"):
        frame.roc.stability("s", time="t", n=3)


def test_stability_without_a_reference_or_rows_is_null():
    frame = pl.DataFrame({"g": [0, 0, 1, 1], "t": [1, 2, 2, None], "s": [1.0, None, 3, 4]})
    found = frame.roc.stability("s", time="t", by="g", reference=pl.col("t") == 1, missing="drop")
    assert found["psi", "ks", "n_rows"].rows() == [
        (0, 0, 1),
        (None, None, 0),
        (None, None, 1),
        (None, None, 1),
    ]
    assert frame.clear().roc.stability("s", time="t").is_empty()


@pytest.mark.slow
def test_the_new_intervals_cover():
    assert min(studies.coverage("too extreme", 50, 600).values()) > 0.91
    covered, width = studies.new_centre(10, 0.5, 500)
    assert covered > 0.91
    assert width < 1.3 * np.ptp(expit(logit(0.78) + np.array([-0.98, 0.98])))


@pytest.mark.parametrize(
    ("plan", "aim"),
    [
        ({"width": 0.1}, 0.1),
        ({"baseline_auc": 0.72}, 0.8),
        ({"baseline_auc": 0.75, "correlation": 0.7, "power": 0.9}, 0.9),
    ],
)
def test_a_planned_study_reaches_its_aim(plan, aim):
    assert studies.planned(300, auc=0.8, prevalence=0.2, **plan)[1] == pytest.approx(aim, rel=0.1)


@pytest.mark.parametrize(
    "plan",
    [
        {},
        {"width": 0.1, "power": 0.9},
        {"width": 0.1, "baseline_auc": 0.7},
        {"baseline_auc": 0.8},
        {"width": 0},
    ],
)
def test_a_plan_must_be_whole(plan):
    with pytest.raises(InputError):
        polars_roc.sample_size(auc=0.8, prevalence=0.2, **plan)
