"""Scores and labels of several classes, in every form."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from polars_roc import InputError
from tests.helpers import assert_same, close

NAMES = ["cat", "dog", "cow"]
RNG = np.random.default_rng(0)
Y = RNG.integers(0, 3, 200)
ONE_HOT, MANY = np.eye(3, dtype=int)[Y], (RNG.random((200, 3)) < 0.4).astype(int)
P = RNG.dirichlet([1, 1, 1], 200) + ONE_HOT / 4 + MANY / 8
P /= P.sum(axis=1, keepdims=True)


def forms(values, prefix):
    """Columns, and each form of naming them. Named ones come in another order."""
    named = {f"{prefix}_{name}": values[:, NAMES.index(name)] for name in sorted(NAMES)}
    frame = pl.DataFrame(named | {f"{prefix}a": values}).with_columns(
        pl.col(f"{prefix}a").arr.to_list().alias(f"{prefix}l"),
        pl.struct(**{n: pl.col(f"{prefix}_{n}") for n in sorted(NAMES)}).alias(f"{prefix}s"),
    )
    return frame, {
        "mapping": {name: f"{prefix}_{name}" for name in sorted(NAMES)},
        "columns": [f"{prefix}_{name}" for name in NAMES],
        "array": f"{prefix}a",
        "list": f"{prefix}l",
        "struct": f"{prefix}s",
    }


SCORES, FORMS = forms(P, "p")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("scheme", ["ovr", "ovo"])
def test_every_form_of_score(any_run, form, scheme):
    frame = SCORES.with_columns(y=pl.Series(NAMES).gather(Y))
    found = any_run(frame, "multiclass_auc", "y", FORMS[form], classes=NAMES, scheme=scheme)
    assert found.item() == close(roc_auc_score(Y, P, multi_class=scheme))


@pytest.mark.parametrize("form", ["pa", "pl"])
@pytest.mark.parametrize("dtype", [pl.UInt8, pl.Float64, pl.String])
def test_classes_count_from_zero(form, dtype):
    found = SCORES.with_columns(y=pl.Series(Y).cast(dtype)).lazy().roc.multiclass_auc("y", form)
    assert found.collect().item() == close(roc_auc_score(Y, P, multi_class="ovr"))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_every_form_of_multi_label(run, form, average):
    labels, named = forms(MANY, "y")
    found = run(
        SCORES.hstack(labels), "multiclass_auc", named[form], "pa", classes=NAMES, average=average
    )
    assert found.item() == close(roc_auc_score(MANY, P, average=average))


def test_one_hot_labels_and_lists_of_names(any_run):
    frame = SCORES.hstack(forms(ONE_HOT, "y")[0]).with_columns(
        tags=pl.Series([[name for name, y in zip(NAMES, row, strict=True) if y] for row in MANY])
    )
    found = any_run(frame, "multiclass_auc", "ya", "pa", scheme="ovo")
    assert found.item() == close(roc_auc_score(Y, P, multi_class="ovo"))
    found = any_run(frame, "multiclass_auc", "tags", "ps")
    assert found.item() == close(roc_auc_score(MANY, P))


def test_columns_are_matched_by_name_where_it_tells():
    frame = SCORES.hstack(forms(MANY, "y")[0])
    found = frame.roc.multiclass_auc(pl.col("^y_.*$"), FORMS["columns"], average=None)
    assert found["auc"].to_list() == close(roc_auc_score(MANY, P, average=None).tolist())
    with pytest.raises(InputError, match="same order"):
        frame.rename({"y_cat": "y_bird"}).roc.multiclass_auc(pl.col("^y_.*$"), FORMS["columns"])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("is_multi", [False, True])
def test_per_class_then_any_method(any_run, form, is_multi):
    frame = SCORES.with_columns(
        y=MANY if is_multi else pl.Series(NAMES).gather(Y), row=np.arange(200)
    )
    long = frame.lazy().roc.per_class("y", FORMS[form], classes=NAMES).collect()
    assert long.columns[-4:] == ["row", "class", "label", "score"]
    truth = MANY if is_multi else ONE_HOT
    expected = {"row": np.arange(200).repeat(3), "class": NAMES * 200, "label": truth.ravel() == 1}
    assert long["class"].dtype == pl.Enum(NAMES)
    assert_same(
        long[:, -4:].cast({"class": pl.String}), pl.DataFrame(expected | {"score": P.ravel()}), 0
    )
    found = dict(any_run(long, "auc", "label", "score", by="class")["class", "auc"].rows())
    assert [found[name] for name in NAMES] == close(roc_auc_score(truth, P, average=None).tolist())


@pytest.mark.parametrize("label", [[0, None, 1, 1], [[1, 0], [None, 1], [0, 1], [0, 1]]])
@pytest.mark.parametrize("kind", [pl.List(pl.Float32), pl.Array(pl.Float32, 2)])
def test_missing_labels_and_scores(label, kind):
    frame = pl.DataFrame({"y": label, "p": pl.Series([[3, 1], [2, 2], None, [1, 3]], dtype=kind)})
    with pytest.raises(InputError, match="null or NaN"):
        frame.roc.multiclass_auc("y", "p")
    assert frame.roc.multiclass_auc("y", "p", missing="drop").item() == 1
    found = frame.roc.per_class("y", "p").roc.auc("label", "score", by="class", missing="drop")
    has_flags = frame["y"].dtype.is_nested()  # Then the second row's other flag still counts.
    assert found.rows() == [(0, 1, 1, 1, 2), (1, 1, 1 + has_flags, 1, 2 - has_flags)]
    assert frame.clear().roc.per_class("y", "p").shape == (0, 3)


@pytest.mark.parametrize("method", ["multiclass_auc", "per_class"])
@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"y": [0, 1], "p": [[1, 2], [1, 2, 3]]}, {}, "list of 3 entries"),
        ({"y": [0, 2], "p": [[1, 2], [1, 2]]}, {}, "without a score column: 2"),
        ({"y": ["a", "b"], "p": [[1, 2], [1, 2]]}, {}, "classes="),
        ({"y": [[0, 2], [1, 0]], "p": [[1, 2], [1, 2]]}, {}, "must be 0 and 1"),
        ({"y": [["a"], ["z"]], "p": [[1, 2], [1, 2]]}, {"classes": ["a", "b"]}, "'z'"),
        ({"y": [0, 1], "p": np.ones((2, 3))}, {"classes": [0, 1]}, "one for each"),
        ({"y": [0, 1], "p": [1, 2]}, {}, "at least two classes"),
    ],
)
def test_refusals(method, columns, options, cause):
    with pytest.raises(InputError, match=cause):
        getattr(pl.DataFrame(columns).roc, method)("y", "p", **options)


def test_pairs_need_one_class_a_row():
    with pytest.raises(InputError, match="exactly one class"):
        SCORES.with_columns(y=MANY).roc.multiclass_auc("y", "pa", scheme="ovo")


def test_columns_are_paired_by_name_in_any_case():
    frame = pl.DataFrame({"y_a": [0, 1], "y_b": [1, 0], "p_A": [0.1, 0.9], "p_B": [0.9, 0.1]})
    assert frame.roc.multiclass_auc(["y_a", "y_b"], ["p_B", "p_A"]).item() == 1
