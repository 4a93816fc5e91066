import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve

from polars_roc import InputError
from tests.helpers import assert_same, close, each_amount, mass, sample, segments


def table(frame, bins, weights, count):
    """The rows for the numbers `bins`, by brute force."""
    y, s, rows = frame["y"].to_numpy(), frame["s"].to_numpy(), []
    for own in np.unique(bins):
        inside, above = bins == own, bins <= own
        rate = np.average(y[inside], weights=weights[inside])
        rows.append(
            {
                "score_low": s[inside].min(),
                "score_high": s[inside].max(),
                "mean_score": np.average(s[inside], weights=weights[inside]),
                "positive_rate": rate,
                "lift": rate / np.average(y, weights=weights),
                "tpr": weights[above & y].sum() / weights[y].sum(),
                "fpr": weights[above & ~y].sum() / weights[~y].sum(),
                "n_pos": int(count[inside & y].sum()),
                "n_neg": int(count[inside & ~y].sum()),
            }
        )
    return pl.DataFrame(rows)


@each_amount
@pytest.mark.parametrize("seed", range(3))
def test_bins_of_equal_weight_and_at_edges(run, seed, amounts):
    frame, edges = sample(seed), [1.0, -0.5, 0.25]
    found = [run(frame, "bins", by="g", **own, **amounts) for own in ({"n": 7}, {"edges": edges})]
    for part, *results in zip(segments(frame), *map(segments, found), strict=True):
        s, weights = part["s"].to_numpy(), mass(part, amounts)
        count = mass(part, {"count": "n"} if "count" in amounts else {})
        middle = np.array([weights[s > own].sum() + weights[s == own].sum() / 2 for own in s])
        numbers = (7 * middle / weights.sum()).astype(int), (s[:, None] < edges).sum(axis=1)
        for result, bins in zip(results, numbers, strict=True):
            expected = table(part, bins, weights, count)
            assert_same(result.select(expected.columns), expected)
            assert result["bin"].to_list() == list(range(1, len(result) + 1))


def test_the_reliability_table_is_scikit_learns_with_wilsons_intervals():
    frame = sample(0, 1000).with_columns(s=1 / (1 + (-pl.col("s")).exp()))
    for strategy, options in {
        "quantile": {"n": 5},
        "uniform": {"edges": [0.2, 0.4, 0.6, 0.8]},
    }.items():
        found = frame.roc.bins("y", "s", level=0.9, **options).reverse()
        expected = calibration_curve(frame["y"], frame["s"], n_bins=5, strategy=strategy)
        np.testing.assert_allclose(found["positive_rate", "mean_score"].to_numpy().T, expected)
        for row in found.iter_rows(named=True):
            bounds = binomtest(row["n_pos"], row["n_pos"] + row["n_neg"]).proportion_ci(
                0.9, "wilson"
            )
            assert (row["positive_rate_low"], row["positive_rate_high"]) == close(
                tuple(bounds), 1e-9
            )


def test_every_grade_and_every_edge_keeps_its_row(run):
    grades = pl.Enum(["A", "B", "C", "D"])
    frame = pl.DataFrame({"y": [0, 0, 1, 1], "s": pl.Series(list("ABBD"), dtype=grades)})
    found = run(frame, "bins")["bin", "score_low", "mean_score", "positive_rate", "tpr"]
    assert found.rows() == [
        (1, "D", None, 1, 0.5),
        (2, "C", None, None, 0.5),
        (3, "B", None, 0.5, 1),
        (4, "A", None, 0, 1),
    ]
    assert run(frame, "bins", direction="lower")["score_high"].to_list() == list("ABCD")
    points = frame.with_columns(s=pl.Series([580, 600, 619, 620]))
    assert run(points, "bins", edges=[600, 620, 700])["n_pos", "n_neg"].rows() == [
        (0, 0),
        (1, 0),
        (1, 1),
        (0, 1),
    ]
    lower = run(points, "bins", edges=[600, 619.5], direction="lower")
    assert lower["score_low", "score_high"].rows() == [(580, 580), (600, 619), (620, 620)]


def test_infinite_scores_and_a_shared_dtype():
    frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [-np.inf, 0.1, 0.1, np.inf], "t": [1, 2, 3, 4]})
    assert frame.roc.bins("y", ["s", "t"], n=3)["mean_score"][:3].to_list() == [
        np.inf,
        0.1,
        -np.inf,
    ]
    assert frame.roc.bins("y", "s", n=1)["mean_score"].item() is None


@pytest.mark.parametrize(
    "options", [{"n": 0}, {"n": 10**5}, {"edges": [1, 1]}, {"edges": ["a"]}, {"n": 3, "edges": [1]}]
)
def test_bad_options(options):
    with pytest.raises(InputError, match=r"`n`|`edges`"):
        sample(0).lazy().roc.bins("y", "s", **options)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_sums_between_edges_give_what_the_ranking_gives(run, dtype, direction):
    """Weights take the way of the ranking."""
    odd = pl.when(pl.col("s") > 2).then(np.inf).when(pl.col("s").abs() < 0.1).then(-0.0)
    frame = sample(3).with_columns(s=odd.otherwise(pl.col("s").round(1)).cast(dtype))
    options = {"edges": [-9, -0.3, 0, 0.7], "by": "g", "overall": True, "direction": direction}
    summed = run(frame, "bins", "y", "s", count="n", **options)
    assert_same(
        summed, run(frame, "bins", "y", "s", count="n", weight=pl.lit(1.0), **options), 1e-9
    )


@pytest.mark.parametrize("options", [{"n": 3}, {"edges": [0.0, 1.0], "weight": "w"}], ids=str)
def test_a_clustered_bin_has_the_interval_of_its_own_rows(run, options):
    frame = sample(1, segments=2)
    found = run(frame, "bins", by="g", cluster="user", **options)
    for row in found.iter_rows(named=True):
        rows = frame.filter(pl.col("s").is_between(row["score_low"], row["score_high"]), g=row["g"])
        alone = rows.roc.confusion(
            "y", "s", threshold=-99, level=0.95, cluster="user", weight=options.get("weight")
        )
        bounds = row["positive_rate_low"], row["positive_rate_high"]
        assert bounds == close(alone["precision_low", "precision_high"].row(0), 1e-9)


def test_rows_of_trials_whose_rates_vary_are_covered_as_clusters():
    rng, n = np.random.default_rng(0), 200 * 100
    s = np.tile([0.02, 0.05], n // 2)
    clicks = rng.binomial(2000, s * rng.gamma(11, 1 / 11, n))
    ads = pl.DataFrame({"run": np.arange(n) // 100, "y": clicks, "s": s, "shown": 2000})
    is_covered = pl.col("mean_score").is_between("positive_rate_low", "positive_rate_high")

    def coverage(**options):
        bins = ads.with_row_index().roc.bins("y", "s", trials="shown", by="run", **options)
        return bins.select(is_covered.mean()).item()

    assert coverage() < 0.7
    assert 0.92 < coverage(cluster="index") < 0.98
