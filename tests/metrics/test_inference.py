"""`summary`, `compare`, `cohorts` and Wilson intervals, against their definitions."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

from polars_roc import InputError
from tests import oracles
from tests.helpers import assert_same, close, each_amount, repeated, sample, segments

FROZEN = Path(__file__).parents[1] / "proc"
each_cluster = pytest.mark.parametrize("cluster", [None, "user"])


def expanded(part, amounts):
    part = repeated(part) if "count" in amounts else part
    return part, part["w"] if "weight" in amounts else None


@pytest.mark.parametrize(
    "case", json.loads((FROZEN / "results.json").read_text()), ids=lambda c: c["case"]
)
def test_delong_matches_proc(run, case):
    frame = pl.read_csv(FROZEN / "data.csv").filter(case=case["case"])
    summary = run(frame, "summary", method="delong", level=0.9).row(0, named=True)
    paired = run(frame, "compare", baseline="t", method="delong").row(0, named=True)
    unpaired = run(frame, "cohorts", dimensions="g", method="delong").row(0, named=True)
    found = {
        "interval": [summary[name] for name in ("auc_low", "auc", "auc_high")],
        "variance": summary["auc_se"] ** 2,
        "paired": [paired[name] for name in ("statistic", "p_value", "diff_low", "diff_high")],
        "unpaired": [unpaired["statistic"], unpaired["p_value"]],
        "partial": [
            run(frame, "partial_auc", standardize=standardize, **bound)[0, 0]
            for bound in ({"max_fpr": 0.2}, {"min_tpr": 0.8})
            for standardize in (False, True)
        ],
    }
    for name, values in found.items():
        assert values == close(case[name], 1e-9), name


@each_amount
@each_cluster
@pytest.mark.parametrize("seed", range(3))
def test_variances_match_all_pairs(run, seed, amounts, cluster):
    frame, options = sample(seed), {"by": "g", "cluster": cluster, **amounts}
    summary, compare = (
        run(frame, "summary", **options),
        run(frame, "compare", baseline="t", **options),
    )
    for row, part in enumerate(segments(frame)):
        part, w = expanded(part, amounts)
        y, users = part["y"], cluster and part[cluster]
        own, other = (oracles.influences(y, part[score], w) for score in "st")
        assert summary["auc_se"][row] ** 2 == close(oracles.variance(y, own, users))
        assert compare["diff_se"][row] ** 2 == close(oracles.variance(y, own - other, users))
        assert compare["baseline_auc"][row] == close(oracles.auc(y, part["t"], w))
        points = np.array([point[1:] for point in oracles.points(y, part["s"], w)])
        assert summary["ks"][row] == close(np.abs(np.diff(points / points[-1])).max())


@each_cluster
def test_cohorts_against_the_weighted_mean_of_the_others(run, cluster):
    frame = sample(1, n=600).with_columns(h=pl.col("n") > 1)
    found = run(frame, "cohorts", dimensions=["g", ["g", "h"]], cluster=cluster, weight="w")
    assert found["dimension"].to_list() == ["g"] * 3 + ["g \N{MULTIPLICATION SIGN} h"] * 6
    assert found["cohort"][4] == "0 \N{MULTIPLICATION SIGN} true"

    def size(part):
        kish = part.group_by("y").agg(pl.col("w").sum() ** 2 / (pl.col("w") ** 2).sum())["w"]
        return kish.product() / kish.sum()

    parts = segments(frame)
    ids = np.unique(frame["user"])
    aucs = np.array([oracles.auc(p["y"], p["s"], p["w"]) for p in parts])
    influence = [oracles.influences(p["y"], p["s"], p["w"]) for p in parts]
    by_user = np.array(
        [[z[p["user"] == i].sum() for i in ids] for z, p in zip(influence, parts, strict=True)]
    )
    covariance = by_user @ by_user.T * bool(cluster)
    own = [
        oracles.variance(p["y"], z, cluster and p[cluster])
        for z, p in zip(influence, parts, strict=True)
    ]
    np.fill_diagonal(covariance, own)
    for row in range(3):
        contrast = -np.array([size(part) * (k != row) for k, part in enumerate(parts)])
        contrast /= -contrast.sum()
        contrast[row] = 1
        assert found["diff"][row] == close(contrast @ aucs)
        assert found["diff_se"][row] ** 2 == close(contrast @ covariance @ contrast)


def test_a_reference_cohort(run):
    frame = sample(0)
    found = run(frame, "cohorts", dimensions="g", reference=1)
    assert found["verdict", "diff"].row(1) == ("reference", None)
    pair = run(frame.filter(pl.col("g") < 2), "cohorts", dimensions="g")
    assert found.drop("p_adjusted").row(0) == close(pair.drop("p_adjusted").row(0), 1e-9)
    assert pair["statistic"][0] == close(-pair["statistic"][1], 1e-9)
    with pytest.raises(InputError, match="'x', which is no cohort"):
        run(frame, "cohorts", dimensions="g", reference="x")


def test_separated_classes_get_newcombes_interval_or_room_for_three_unseen_rows(call):
    def variance(t, m=3, n=9):
        return t * (1 - t) * (1 + ((m + n) / 2 - 1) * ((1 - t) / (2 - t) + t / (1 + t))) / (m * n)

    low = optimize.brentq(
        lambda t: (1 - t) ** 2 - stats.norm.ppf(0.975) ** 2 * variance(t), 0, 0.999
    )
    found = call({"y": [0] * 9 + [1] * 3, "s": range(12)}, "summary")
    assert found["auc_se", "auc_low", "auc_high"].row(0) == (0, close(min(low, 3 / 6), 1e-6), 1)


def test_one_positive_has_no_standard_error(call):
    data = {"y": [0, 0, 1, 0], "s": [1, 2, 3, 4]}
    assert call(data, "summary", method="delong").row(0)[:4] == (2 / 3, None, None, None)
    robust = call(data, "summary").row(0, named=True)
    assert robust["auc_low"] < 0.3 < 0.9 < robust["auc_high"]


@pytest.mark.parametrize("method", ["robust", "delong"])
@pytest.mark.parametrize("score", [pl.col("s"), pl.lit(1)], ids=["varied", "constant"])
def test_identical_scores_do_not_differ(call, method, score):
    found = call(sample(0).with_columns(s=score), "compare", baseline="s", method=method)
    assert found["diff", "diff_se", "statistic", "p_value"].row(0) == (0, 0, 0, 1)
    assert (found["diff_high"][0] > found["diff_low"][0]) == (method == "robust")


@pytest.mark.parametrize("method", ["robust", "delong"])
def test_the_interval_at_level_one_minus_p_touches_zero(method):
    frame, options = sample(3, n=120), {"baseline": "t", "method": method}
    p_value = frame.roc.compare("y", "s", **options)["p_value"][0]
    assert frame.roc.compare("y", "s", level=1 - p_value, **options)["diff_low"][0] == close(
        0, 1e-7
    )


def test_adjustment_and_verdicts():
    frame = sample(0, n=1500, segments=6).filter((pl.col("g") > 0) | (pl.col("user") < 20))
    options = {"baseline": "t", "by": "g", "overall": True}
    models = ["s", (-pl.col("s")).alias("flipped")]
    holm, bh = (frame.roc.compare("y", models, adjust=a, **options) for a in ("holm", "bh"))
    assert holm["verdict", "p_value"].rows()[:2] == [("too few", None)] * 2
    assert holm["verdict"].to_list()[-2:] == ["better", "worse"]
    assert holm["p_adjusted"][-2:].equals(holm["p_value"][-2:])

    p = holm["p_value"][2:-2].to_numpy()
    stepwise = [min(1, max(q * (p >= q).sum() for q in p[p <= own])) for own in p]
    assert holm["p_adjusted"][2:-2].to_list() == pytest.approx(stepwise, rel=1e-12)
    assert bh["p_adjusted"][2:-2].to_list() == pytest.approx(stats.false_discovery_control(p))


def test_min_gap_withholds_a_verdict():
    frame = sample(0, n=9000).with_columns(s=pl.when(g=0).then("t").otherwise("s"))
    verdicts = [
        frame.roc.cohorts("y", "s", dimensions="g", min_gap=gap)["verdict"][0] for gap in (0, 0.3)
    ]
    assert verdicts == ["below others", "no clear difference"]


INTERVALS = [
    ("summary", {}),
    ("compare", {"baseline": "t"}),
    ("cohorts", {"dimensions": "g"}),
    ("confusion", {"threshold": [0.5, 0.0], "level": 0.9}),
    ("threshold", {"level": 0.9}),
]


@pytest.mark.parametrize(("method", "options"), INTERVALS)
@pytest.mark.parametrize(
    "neutral", [{"weight": pl.lit(1)}, {"cluster": pl.int_range(pl.len())}], ids=list
)
def test_unit_weights_and_one_row_clusters_change_nothing(run, method, options, neutral):
    frame = sample(1)
    plain = run(frame, method, **options)
    assert_same(run(frame, method, **options, **neutral).cast(plain.schema), plain, 1e-9)


def test_wilson_intervals_match_scipy(call):
    row = call(sample(0), "confusion", threshold=1.5, level=0.9).row(0, named=True)
    for rate, hits, misses in [("tpr", "tp", "fn"), ("fpr", "fp", "tn"), ("precision", "tp", "fp")]:
        expected = stats.binomtest(row[hits], row[hits] + row[misses]).proportion_ci(0.9, "wilson")
        assert (row[f"{rate}_low"], row[f"{rate}_high"]) == close(tuple(expected))


@each_amount
@each_cluster
def test_threshold_and_confusion_give_the_same_intervals(run, amounts, cluster):
    frame, options = sample(2), {"by": "g", "level": 0.95, "cluster": cluster, **amounts}
    chosen = run(frame, "threshold", **options)
    assert_same(run(frame, "confusion", threshold=chosen, **options), chosen)


def test_copies_within_a_cluster_add_no_certainty(run):
    frame = sample(0).with_row_index("id")
    options = {"threshold": 0.5, "level": 0.95}
    copied = run(pl.concat([frame] * 5), "confusion", cluster="id", **options)
    plain = run(frame, "confusion", **options)
    for rate in ("tpr", "fpr", "precision"):
        width = pl.col(f"{rate}_high") - pl.col(f"{rate}_low")
        assert 1 <= copied.select(width).item() / plain.select(width).item() < 1.02
