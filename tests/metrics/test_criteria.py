"""Budgets, each row's own cost, the hull, and thresholds that hold on new data."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial import ConvexHull
from scipy.stats import beta
from sklearn.metrics import matthews_corrcoef

from polars_roc import InputError
from tests import assurance, oracles
from tests.helpers import close, each_amount, mass, sample, segments

# The options, and what the best point has the most of. `flags` is a Boolean for each row.
CRITERIA = {
    "max_flagged": (
        {"max_flagged": 25},
        lambda y, flags, w, _: w @ flags if w @ flags <= 25 else -1,
    ),
    "max_flag_rate": (
        {"max_flag_rate": 0.3},
        lambda y, flags, w, _: w @ flags if w @ flags <= 0.3 * w.sum() else -1,
    ),
    "min_specificity": (
        {"min_specificity": 0.8},
        lambda y, flags, w, _: w @ (y & flags) if w @ (~y & ~flags) >= 0.8 * (w @ ~y) else -1,
    ),
    "eer": (
        {"rule": "eer"},
        lambda y, flags, w, _: -abs(w @ (y & ~flags) / (w @ y) - w @ (~y & flags) / (w @ ~y)),
    ),
    "mcc": ({"rule": "mcc"}, lambda y, flags, w, _: np.nan_to_num(correlation(y, flags, w))),
    "costs": (
        {"cost_fp": 20, "cost_fn": "user"},
        lambda y, flags, w, cost: -w @ np.where(y, cost * ~flags, 20 * flags),
    ),
}


def correlation(y, flags, w):
    covariance = np.cov(y, flags, aweights=w)
    return (
        covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
        if 0 < flags.mean() < 1
        else 0
    )


@each_amount
@pytest.mark.parametrize("name", CRITERIA)
def test_the_best_point_by_brute_force(run, name, amounts):
    options, merit = CRITERIA[name]
    frame = sample(list(CRITERIA).index(name) + len(amounts), 200, 2)
    found = run(frame, "threshold", by="g", **options, **amounts)["threshold"]
    for part, chosen in zip(segments(frame), found, strict=True):
        y, s, cost = (part[column].to_numpy() for column in ("y", "s", "user"))
        cuts = [np.inf, *np.unique(s)[::-1]]
        merits = [round(merit(y, s >= cut, mass(part, amounts), cost), 10) for cut in cuts]
        assert (np.inf if chosen is None else chosen) == cuts[np.argmax(merits)]


def test_mcc_is_scikit_learns_and_a_tie_that_does_not_fit_stays_out(call):
    frame = sample(1)
    best = max(matthews_corrcoef(frame["y"], frame["s"] >= cut) for cut in frame["s"].unique())
    assert call(frame, "threshold", rule="mcc")["mcc"].item() == close(best)
    tied = {"y": [1, 1, 1, 0], "s": [3, 2, 2, 1]}
    assert [call(tied, "threshold", max_flagged=k)["tp"].item() for k in range(4)] == [0, 1, 1, 3]


def test_a_row_needs_only_the_cost_of_its_own_class(call):
    rows = {
        "y": [1, 0, 0, 1],
        "s": [4, 3, 2, 1],
        "loss": [5, None, None, 30],
        "fee": [None, 9, 9, None],
    }
    assert call(rows, "threshold", cost_fp="fee", cost_fn="loss")["threshold"].item() == 1
    assert call(rows, "threshold", cost_fp=16, cost_fn="loss")["threshold"].item() == 4
    with pytest.raises(InputError, match="cost_fp 'loss' has null"):
        call(rows, "threshold", cost_fp="loss", cost_fn="loss")
    with pytest.raises(InputError, match="negative"):
        call(rows, "threshold", cost_fp=1, cost_fn=-pl.col("s"))


@each_amount
@pytest.mark.parametrize("seed", range(3))
def test_the_hull_is_scipys(run, seed, amounts):
    frame = sample(seed)
    found = run(frame, "curve", hull=True, by="g", **amounts)
    for part, hull in zip(segments(frame), segments(found), strict=True):
        cuts, tp, fp = zip(*oracles.points(part["y"], part["s"], mass(part, amounts)), strict=True)
        corners = ConvexHull([*zip(fp, tp, strict=True), (fp[-1], -1)]).vertices
        assert hull["threshold"].to_list() == [cuts[n] for n in sorted(corners)[:-1]]
        assert hull["auc"][0] == close(oracles.auc(part["y"], part["s"], mass(part, amounts)))


def test_the_hull_of_a_reversed_model_is_the_diagonal(call):
    found = call({"y": [0, 0, 1, 1], "s": [4, 3, 2, 1]}, "curve", hull=True)
    assert found["fpr", "tpr"].rows() == [(0, 0), (1, 1)]


def test_confidence_takes_the_order_statistic(call):
    frame = sample(0)
    positives, negatives = (frame.filter(y=y)["s"].sort(descending=True) for y in (True, False))
    m, n = len(positives), len(negatives)
    k = next(k for k in range(1, m) if beta.sf(0.8, k, m - k + 1) >= 0.95)
    found = call(frame, "threshold", min_tpr=0.8, confidence=0.95)
    assert found["fp"].item() == (negatives >= positives[k - 1]).sum()
    j = max(j for j in range(n) if beta.cdf(0.2, j + 1, n - j) >= 0.95)
    for bound in {"max_fpr": 0.2}, {"min_specificity": 0.8}:
        found = call(frame, "threshold", confidence=0.95, **bound)
        assert found["tp"].item() == (positives > negatives[j]).sum()
    few = pl.concat([frame.filter("y")[:40], frame.filter(~pl.col("y"))])
    assert call(few, "threshold", min_tpr=0.95, confidence=0.95)["tp"].item() is None


@pytest.mark.parametrize("bound", assurance.BOUNDS)
@pytest.mark.parametrize("design", assurance.DESIGNS)
def test_a_bound_holds_on_new_data(bound, design):
    kept, answered, _ = assurance.simulate(bound, design, positives=60, runs=400)
    assert kept >= 0.93
    assert answered > 0.2 or design != "plain"


@pytest.mark.parametrize(
    "options",
    [
        {"confidence": 0.9},
        {"max_flagged": 5, "confidence": 0.9},
        {"max_fpr": 0.1, "confidence": 1},
        {"max_flagged": -1},
        {"max_flag_rate": 0.1, "max_flagged": 3},
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError):
        sample(0).roc.threshold("y", "s", **options)


@pytest.mark.parametrize("budget", [{"max_flagged": 5}, {"max_flag_rate": 0.75}], ids=str)
def test_a_budget_of_alerts_never_looks_at_the_labels(call, budget):
    scores = range(7, 0, -1)
    for labels in ([1, 0, 0, 0, 0, 0, 1], [0] * 7, [1] * 7):
        found = call({"y": labels, "s": scores}, "threshold", **budget)
        assert found["threshold", "precision"].row(0) == (3, sum(labels[:5]) / 5)


def test_an_assured_flag_rate_never_looks_at_the_labels(any_run):
    frame, options = sample(0), {"max_flag_rate": 0.3, "confidence": 0.9, "weight": "w"}
    labels = pl.col("y"), pl.lit(False), pl.col("s") > 2
    found = [
        any_run(frame, "threshold", label, "s", **options)["threshold"].item() for label in labels
    ]
    assert found == [found[0]] * 3
    assert found[0] is not None
