import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from tests.helpers import assert_same, close, sample


def tpr_at(y, s, sample_weight):
    fpr, tpr, _ = roc_curve(y, s, sample_weight=sample_weight, drop_intermediate=False)
    return tpr[fpr <= 0.2].max()


METRICS = [
    ({}, roc_auc_score),
    (
        {"metric": "partial_auc", "max_fpr": 0.2},
        lambda y, s, **w: roc_auc_score(y, s, max_fpr=0.2, **w),
    ),
    ({"metric": "average_precision"}, average_precision_score),
    ({"metric": "tpr", "max_fpr": 0.2}, tpr_at),
]


@pytest.mark.parametrize(("options", "metric"), METRICS, ids=["auc", "partial", "precision", "tpr"])
@pytest.mark.parametrize(
    "design", [{}, {"baseline": "t", "weight": "w"}, {"cluster": "user", "baseline": "t"}], ids=list
)
def test_agrees_with_literal_resampling(options, metric, design):
    frame = sample(0, n=800).with_columns(pl.col("s") + pl.col("user") % 3 * pl.col("y"))
    y, s, t = (frame[name].to_numpy() for name in "yst")
    weight = frame["w"].to_numpy() if "weight" in design else np.ones(len(y))
    unit = frame["user"].to_numpy() if "cluster" in design else np.arange(len(y))

    def statistic(w):
        return metric(y, s, sample_weight=w) - (
            "baseline" in design and metric(y, t, sample_weight=w)
        )

    n, rng = unit.max() + 1, np.random.default_rng(0)
    values = [statistic(weight * rng.multinomial(n, np.full(n, 1 / n))[unit]) for _ in range(150)]
    low, high = np.quantile(values, [0.1, 0.9])
    found = frame.roc.bootstrap("y", "s", level=0.8, **options, **design).row(0, named=True)
    assert found["estimate"] == close(statistic(weight))
    assert (found["low"], found["high"]) == pytest.approx((low, high), abs=0.2 * (high - low))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "design",
    [{}, {"baseline": "t", "count": "n"}, {"weight": "w"}, {"cluster": "user", "baseline": "t"}],
    ids=list,
)
def test_blocks_and_engines_draw_the_same_resamples(run, seed, design):
    frame = sample(seed, segments=2)
    options = {"by": "g", "metric": "tpr", "max_fpr": [0.1, 0.5], "resamples": 10, **design}
    expected = pl.concat([frame.filter(g=g).roc.bootstrap("y", "s", **options) for g in (0, 1)])
    assert expected["low"].null_count() == 0
    assert_same(run(frame.reverse(), "bootstrap", **options), expected)


def test_counts_resample_as_rows_do():
    frame = sample(1, n=20_000).with_columns(pl.col("s").round())
    table = frame.group_by("y", "s").len()
    found, normal = table.roc.bootstrap("y", "s", count="len"), frame.roc.summary("y", "s")
    assert_same(found, frame.roc.bootstrap("y", "s"))
    assert found["low", "high"].row(0) == pytest.approx(
        normal["auc_low", "auc_high"].row(0), abs=1e-3
    )


def test_the_seed_decides():
    frame = sample(0)
    first, again, other = (frame.roc.bootstrap("y", "s", seed=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_too_few_rows_or_clusters_give_no_interval():
    frame = pl.DataFrame({"y": [0, 1] * 30, "s": np.arange(60), "user": np.arange(60) // 4})
    assert frame.roc.bootstrap("y", "s")["low"][0] is not None
    for found in (frame[1:].roc.bootstrap("y", "s"), frame.roc.bootstrap("y", "s", cluster="user")):
        assert found["estimate", "low", "high"].null_count().row(0) == (0, 1, 1)
