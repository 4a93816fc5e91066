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
