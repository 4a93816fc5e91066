"""`gauc`, `multiclass_auc` and `mean_curve`."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from polars_roc import InputError
from tests import oracles
from tests.helpers import assert_same, close, each_amount, mass, repeated, sample, segments


@each_amount
@pytest.mark.parametrize("average", ["rows", "positives", "equal"])
def test_gauc(run, average, amounts):
    frame = sample(1).with_columns(pl.col("user") // 3)
    found = run(frame, "gauc", group="user", by="g", overall=True, average=average, **amounts)
    for row, part in enumerate([*segments(frame), frame]):
        users = [(u["y"].to_numpy(), u["s"], mass(u, amounts)) for u in segments(part, "user")]
        used = [user for user in users if oracles.auc(*user) is not None]
        weights = [
            {"rows": w.sum(), "positives": w[y].sum(), "equal": 1}[average] for y, _, w in used
        ]
        expected = np.average([oracles.auc(*user) for user in used], weights=weights)
        assert found.row(row)[2:] == (close(expected), len(used), len(users))


def test_gauc_leaves_out_a_one_class_group():
    frame = pl.DataFrame({"g": list("aabb"), "y": [0, 1, 1, 1], "s": [1, 2, 3, 4]})
    assert frame.roc.gauc("y", "s", group="g").row(0) == (1, 1, 2)


def classes(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, 300, p=[0.5, 0.3, 0.2])
    scores = rng.integers(1, 6, (300, 3)) + 2 * np.eye(3)[y]
    scores /= scores.sum(axis=1, keepdims=True)
    return sample(seed, 300).with_columns(y=y, **{str(k): scores[:, k] for k in range(3)})


@pytest.mark.parametrize(
    ("scheme", "average"),
    [
        *(("ovr", a) for a in ("macro", "weighted", "micro", None)),
        ("ovo", "macro"),
        ("ovo", "weighted"),
    ],
)
def test_multiclass_matches_scikit_learn(run, scheme, average):
    frame, names = classes(0), ["0", "1", "2"]
    options = {"by": "g", "scheme": scheme, "average": average}
    found = run(frame, "multiclass_auc", "y", names, count="n", **options)
    expected = [
        roc_auc_score(part["y"], part[names].to_numpy(), multi_class=scheme, average=average)
        for part in segments(repeated(frame))
    ]
    assert found["auc"].to_list() == close(list(np.ravel(expected)))
    rescaled = frame.with_columns(pl.col(names) * 8)
    mapping = {2: "2", 0: "0", 1: "1"} if average else dict(enumerate(names))
    assert_same(run(rescaled, "multiclass_auc", "y", mapping, weight="n", **options), found)


def test_a_class_without_rows_is_left_out():
    scores = np.array([(0.6, 0.3, 0.1), (0.3, 0.5, 0.2), (0.4, 0.4, 0.2), (0.1, 0.8, 0.1)])
    frame = pl.DataFrame(scores, list("abc")).with_columns(y=pl.Series(list("aabb")))
    assert frame.roc.multiclass_auc("y", list("abc"), scheme="ovo").item() == 3 / 4
    each = frame.roc.multiclass_auc("y", list("abc"), average=None)
    assert each.rows() == [("a", 0.75), ("b", 0.75), ("c", None)]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["0", "1", "2"])], ids=str)
def test_a_label_without_a_score_column_is_refused(run, dtype):
    frame = classes(0).with_columns(pl.col("y").cast(pl.String).cast(dtype))
    assert run(frame, "multiclass_auc", "y", ["0", "1", "2"], average=None)["class"].dtype == dtype
    with pytest.raises(InputError, match=r"'y' has values without a score column: '2'"):
        run(frame, "multiclass_auc", "y", ["0", "1"])


@each_amount
@pytest.mark.parametrize("seed", range(3))
def test_mean_curve(run, seed, amounts):
    frame = sample(seed).with_columns(fold=pl.col("user") % 4)
    found = run(frame, "mean_curve", fold="fold", by="g", n_points=21, **amounts)
    for curve, part in zip(found.partition_by("g"), segments(frame), strict=True):
        folds = [(f["y"], f["s"], mass(f, amounts)) for f in segments(part, "fold")]
        curves = [roc_curve(y, s, sample_weight=w) for y, s, w in folds]
        heights = np.array([np.interp(np.arange(21) / 20, fpr, tpr) for fpr, tpr, _ in curves])
        heights[:, 0] = 0
        aucs = [oracles.auc(*fold) for fold in folds]
        assert curve["tpr"].to_list() == close(list(heights.mean(axis=0)))
        assert curve["tpr_std"].to_list() == close(list(heights.std(axis=0, ddof=1)))
        assert curve.row(0)[-3:] == close((np.mean(aucs), np.std(aucs, ddof=1), 4))
