import numpy as np
import polars as pl
import pytest
from scipy.stats import binom
from sklearn import metrics

from polars_roc import InputError
from tests.helpers import close, each_amount, mass, sample, segments

ORACLES = {"brier": metrics.brier_score_loss, "log_loss": metrics.log_loss}
each_metric = pytest.mark.parametrize("metric", ORACLES)


def probabilities(seed):
    """Some of them are exactly 0 and 1."""
    return sample(seed).with_columns((pl.col("s") / 3 + 0.3).clip(0, 1))


@each_metric
@each_amount
@pytest.mark.parametrize("seed", range(3))
def test_matches_scikit_learn(run, metric, amounts, seed):
    frame = probabilities(seed)
    found = run(frame, metric, by="g", overall=True, **amounts)
    parts = [*segments(frame), frame]
    expected = [ORACLES[metric](p["y"], p["s"], sample_weight=mass(p, amounts)) for p in parts]
    assert found[metric].to_list() == close(expected)
    assert found["n_pos", "n_neg"].equals(
        run(frame, "auc", by="g", overall=True, **amounts)["n_pos", "n_neg"]
    )


@each_metric
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Boolean, pl.Int8, pl.Decimal(5, 2)], ids=str)
def test_other_dtypes(call, metric, dtype):
    frame = probabilities(0).cast({"s": dtype})
    scores = frame["s"] if dtype == pl.Float32 else frame["s"].cast(pl.Float64)
    expected = ORACLES[metric](frame["y"], scores.to_numpy())
    assert call(frame, metric)[metric][0] == close(expected, 1e-6)


@each_metric
@pytest.mark.parametrize(
    "scores",
    [[0.5, 1.01], [-0.01, 0.5], [0.5, np.inf], pl.Series(["a", "b"], dtype=pl.Enum(["a", "b"]))],
    ids=str,
)
def test_other_scores_are_refused(call, metric, scores):
    with pytest.raises(InputError, match="probabilit"):
        call({"y": [0, 1], "s": scores}, metric)


@each_metric
@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize("label", [pl.Boolean, pl.Int8, pl.String], ids=str)
def test_the_expression_in_every_context(metric, engine, label):
    frame = probabilities(0).with_row_index().cast({"y": label})
    frame = frame.with_columns(s=pl.when(pl.col("g") > 0, pl.col("n") > 1).then("s"))
    options = {"missing": "drop", "positive": "true" if label == pl.String else None}
    expr = getattr(pl.col("s").roc, metric)("y", **options)

    def expected(rows, **more):
        return close(getattr(rows.roc, metric)("y", "s", **options, **more)[metric].to_list())

    def found(query):
        return query.collect(engine=engine)["s"].to_list()

    lazy, by_segment = frame.lazy(), expected(frame, by="g")
    assert found(lazy.select(expr)) == expected(frame)
    assert found(lazy.clear().select(expr)) == [None]
    assert found(lazy.group_by("g").agg(expr).sort("g")) == by_segment
    assert found(lazy.select(expr.over("g"))) == [by_segment[g] for g in frame["g"]]
    assert found(lazy.rolling("index", period="30i").agg(expr))[-1:] == expected(frame[-30:])


@pytest.mark.parametrize("by", [None, "g"])
def test_labels_are_checked_across_the_parts_of_a_stream(by):
    parts = [pl.LazyFrame({"g": 0, "y": [other, 1], "s": 0.5}) for other in (0, -1)]
    rows, expr = pl.concat(parts), pl.col("s").roc.brier("y")
    with pytest.raises(InputError, match="-1, 0, 1"):
        (rows.group_by(by).agg(expr) if by else rows.select(expr)).collect(engine="streaming")


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("expected", [0.17, 1, 3, 20])
def test_the_bias_of_one_probability_is_tested_about_as_by_the_binomial(expected, is_mirrored):
    n, events = 3000, np.arange(200)
    y, p = (n - events, 1 - expected / n) if is_mirrored else (events, expected / n)
    grades = pl.DataFrame({"grade": events, "y": y, "n": n, "p": p})
    found = grades.roc.compare(
        "y", "p", trials="n", by="grade", metric="bias", baseline=0, adjust=None
    )["p_value"].to_numpy()
    null, worse = (binom.pmf(events, n, mean / n) for mean in (expected, 1.5 * expected + 5))
    exact = 2 * binom.sf(events - 1, n, expected / n)
    assert null @ (found < 0.05) < 0.06
    assert null @ (found < 0.001) < 0.001
    assert worse @ (found < 0.05) > 0.85 * (worse @ (exact < 0.05))


def test_the_interval_of_bias_stays_near_what_the_scores_allow():
    found = pl.DataFrame({"y": [0] * 145, "p": 0.0003}).roc.evaluate("y", "p", metric="bias")
    assert -0.03 < found["low"].item() < -0.02  # No positive in 145 rows: at most 2.6%.
    assert 0.0003 <= found["high"].item() < 0.0004
