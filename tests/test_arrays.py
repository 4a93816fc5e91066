"""The functions on bare arrays."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate

import polars_roc
from polars_roc import InputError, auc
from tests.helpers import close, sample

FORMS = {
    "numpy": lambda column: column.to_numpy(),
    "strided column": lambda column: np.repeat(column.to_numpy()[:, None], 2, axis=1)[:, :1],
    "big-endian": lambda column: column.to_numpy().astype(">f8"),
    "objects": lambda column: column.to_numpy().astype(object),
    "list": pl.Series.to_list,
    "polars": lambda column: pl.concat([column[:5], column[5:]]),
    "pandas": lambda column: column.to_pandas().set_axis(range(len(column), 0, -1)),
    "nullable": lambda column: column.to_pandas().convert_dtypes(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("seed", "n"), [(0, 30), (1, 150), (2, 3000), (0, 30_000)])
def test_the_values_are_scikit_learns(form, seed, n):
    frame = sample(seed, n).with_columns(pl.col("y").cast(int))
    y, s, w = (FORMS[form](frame[name]) for name in "ysw")
    for weights, own in (None, None), (frame["w"], w):
        given = {"y_true": frame["y"], "y_score": frame["s"], "sample_weight": weights}
        assert auc(y, s, sample_weight=own) == close(metrics.roc_auc_score(**given))
        found = polars_roc.average_precision(y, s, weight=own)
        assert found == close(metrics.average_precision_score(**given))
        found = polars_roc.partial_auc(y, s, max_fpr=0.2, weight=own)
        assert found == close(metrics.roc_auc_score(**given, max_fpr=0.2))


def test_the_options_are_those_of_frames():
    assert auc(["ok", "bad", "ok"], [3, 1, 2], positive="bad", direction="lower") == 1
    assert auc([1, 0], [2, 1], trials=[2, 2]) == auc([1, 0, 0], [2, 2, 1], count=[1, 1, 2]) == 5 / 6
    assert auc([0, 1], [2**53, 2**53 + 1]) == 1
    grades = pd.Categorical(["low", "high"], ["low", "high"], ordered=True)
    assert auc([0, 1], pd.Series(grades)) == 1
    assert np.isnan([auc([1, 1], [1, 2]), auc([], []), auc([1], [None], missing="drop")]).all()


@pytest.mark.parametrize(
    "score",
    [
        [1, 2, None],
        [1.0, 2.0, np.nan],
        np.array([1, 2, np.nan]),
        np.ma.masked_equal([1, 2, 9], 9),
        pd.Series([1, 2, None], dtype="Int8"),
    ],
)
def test_missing_values(score):
    with pytest.raises(InputError, match="null or NaN"):
        auc([0, 1, 0], score)
    assert auc([0, 1, 0], score, missing="drop") == 1


@pytest.mark.parametrize(
    ("label", "score", "cause"),
    [
        ([0, 1], np.ones((2, 2)), r"\[:, 1\]"),
        ([0, 1], [[1, 2], [3]], "list of batches"),
        ([0, 1, 1], [1, 2], "3 values"),
        (np.array([1, 2]), [1, 2], "positive="),
        (np.array([0, 1, -1]), [1, 2, 3], "more than two"),
        ([0, 1], ["1", "2"], "cannot be ranked"),
        ([0, 1, 0], [1, "x", 2.5], "cannot be ranked|no one type"),
    ],
)
def test_refusals(label, score, cause):
    with pytest.raises(InputError, match=cause):
        auc(label, score)


@pytest.mark.thorough
def test_a_scorer_in_two_processes():
    frame = sample(0)
    labels = np.where(frame["y"], "fraud", "ok")
    ours = {"response_method": "predict_proba", "pos_label": "fraud"}
    scoring = {
        "auc": metrics.make_scorer(auc, **ours),
        "their auc": "roc_auc",
        "ap": metrics.make_scorer(polars_roc.average_precision, **ours),
        "their ap": metrics.make_scorer(metrics.average_precision_score, **ours),
    }
    found = cross_validate(
        LogisticRegression(), frame["s", "t"].to_numpy(), labels, scoring=scoring, n_jobs=2
    )
    for name in ("auc", "ap"):
        assert found[f"test_{name}"].tolist() == close(found[f"test_their {name}"].tolist())


def test_a_numpy_scalar_does_not_set_the_type_of_a_list():
    assert polars_roc.auc([0, 1, 0, 1], [np.int64(0), 0.5, 0.2, 0.7]) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"label": None}, "label"),
        ({"score": None}, "score"),
        ({"direction": {"m": "lower"}}, "'m'"),
    ],
)
def test_absent_arrays_and_names_are_refused(arguments, cause):
    with pytest.raises(polars_roc.InputError, match=cause):
        polars_roc.auc(**{"label": [0, 1], "score": [1, 2]} | arguments)
