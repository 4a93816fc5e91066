import numpy as np
import polars as pl
import pytest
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
