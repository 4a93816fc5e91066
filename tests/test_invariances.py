"""Every method, on every engine, under the changes that must not matter."""

import polars as pl
import pytest

from tests.helpers import assert_same, repeated, sample

METHODS = {
    "auc": {},
    "partial_auc": {"max_fpr": 0.3},
    "average_precision": {},
    "curve": {},
    "curve thinned": {"max_points": 12},
    "curve corners": {"drop_intermediate": True},
    "summary": {},
    "summary clustered": {"cluster": "user"},
    "confusion": {"threshold": [0.0, 1.0], "level": 0.9},
    "confusion clustered": {"threshold": 1.0, "level": 0.9, "cluster": "user"},
    "threshold": {"max_fpr": 0.2, "level": 0.9},
    "compare": {"baseline": "t"},
    "compare clustered": {"baseline": "t", "cluster": "user"},
    "cohorts": {"dimensions": ["fold"]},
    "cohorts clustered": {"dimensions": ["fold"], "cluster": "user"},
    "bootstrap": {"resamples": 6, "baseline": "t"},
    "gauc": {"group": "user"},
    "multiclass_auc": {},
    "mean_curve": {"fold": "fold", "n_points": 6},
}
AMOUNTS = pl.selectors.by_name("tp", "fp", "tn", "fn", require_all=False)
pytestmark = pytest.mark.parametrize("case", METHODS)


def data(seed=2):
    return sample(seed, n=300, segments=2).with_columns(fold=pl.col("user") % 2)


def evaluate(run, case, frame, **options):
    method = case.split()[0]
    score = {True: "s", False: "t"} if method == "multiclass_auc" else "s"
    return run(frame, method, "y", score, **METHODS[case], **{"by": "g", "overall": True} | options)


def reference(case, frame, **options):
    return evaluate(
        lambda f, method, *a, **o: getattr(f.roc, method)(*a, **o), case, frame, **options
    )


def test_row_order_chunking_and_rescaling(any_run, case):
    frame = data()
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0).with_columns(pl.col("s", "t") ** 3)
    chunked = pl.concat(shuffled.iter_slices(37), rechunk=False)
    found, expected = evaluate(any_run, case, chunked), reference(case, frame)
    is_exact = case.split()[0] in ("auc", "average_precision", "curve", "gauc", "multiclass_auc")
    columns = pl.exclude("threshold")
    assert_same(found.select(columns), expected.select(columns), 0 if is_exact else 1e-9)


def test_count_is_repetition(any_run, case):
    frame = data(1).sort("s")
    assert_same(evaluate(any_run, case, frame, count="n"), reference(case, repeated(frame)), 1e-9)


def test_the_scale_of_weights(any_run, case):
    frame = data(0)
    expected = reference(case, frame, weight="w").drop(AMOUNTS)
    for scale in (1e-200, 3e200)[any_run.is_slow :]:
        found = evaluate(any_run, case, frame, weight=pl.col("w") * scale)
        assert_same(found.drop(AMOUNTS), expected, 1e-9)


DEGENERATE = {
    "empty": lambda frame: frame.clear(),
    "one row": lambda frame: frame[:1],
    "one class": lambda frame: frame.with_columns(y=True),
    "constant": lambda frame: frame.with_columns(s=1.0, t=1.0),
    "all missing": lambda frame: frame.with_columns(s=pl.lit(None)),
    "zero weights": lambda frame: frame.with_columns(w=0),
    "one cluster": lambda frame: frame.with_columns(user=0),
}


@pytest.mark.parametrize("kind", DEGENERATE)
def test_degenerate_input_gives_nulls_and_keeps_its_rows(any_run, case, kind):
    frame = DEGENERATE[kind](data()[:120])
    options = {"missing": "drop", "weight": "w" if kind == "zero weights" else None}
    found = evaluate(any_run, case, frame, **options)
    assert_same(found, reference(case, frame, **options), 1e-9)
    assert not any(found.select(pl.selectors.float().is_nan().any()).row(0))
    expected = {*frame["g"], None} if len(frame) or not case.startswith("cohorts") else set()
    assert set(found["g"]) == expected
    if kind not in ("constant", "one cluster") and not case.startswith("confusion"):
        headline = next(
            n
            for n in found.columns
            if n.endswith(("auc", "estimate", "flag_rate")) or n == "average_precision"
        )
        assert found[headline].null_count() == len(found)


@pytest.mark.parametrize("descending", [False, True])
def test_presorted_rows(run, case, descending):
    frame, options = data(0), {"by": None, "weight": "w"}
    found = evaluate(run, case, frame.sort("s", descending=descending), **options)
    assert_same(found, reference(case, frame, **options), 1e-9)
