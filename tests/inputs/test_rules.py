from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from polars_roc import InputError, LocalEngine
from tests.helpers import sample

NAN, INF = float("nan"), float("inf")
FRAUD = ["fraud", "ok", "fraud", "ok"]


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (pl.Series([True, False, True, False]), None),
        (pl.Series([False, True, False, True]), False),
        (pl.Series([True, False, True, False]), 1),
        (pl.Series([1, 0, 1, 0], dtype=pl.UInt8), None),
        (pl.Series([1, -1, 1, -1]), None),
        (pl.Series([1.0, -0.0, 1.0, 0.0]), None),
        (pl.Series([Decimal(1), Decimal(0)] * 2), None),
        (pl.Series([0, 1, 0, 1]), 0),
        (pl.Series([2, 1, 2, 1]), 2),
        (pl.Series([0.1, 0.2] * 2, dtype=pl.Float32), 0.1),
        (pl.Series(FRAUD), "fraud"),
        (pl.Series(FRAUD).cast(pl.Binary), b"fraud"),
        (pl.Series(FRAUD, dtype=pl.Categorical), "fraud"),
        (pl.Series(FRAUD, dtype=pl.Enum(["ok", "fraud", "unused"])), "fraud"),
    ],
)
def test_labels(call, labels, positive):
    assert call({"y": labels, "s": [4, 3, 2, 1]}, "auc", positive=positive)["auc"][0] == 3 / 4


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"y": FRAUD}, {}, "label 'y' is String.*`positive=`"),
        ({"y": [1, 2, 1, 2]}, {}, "label 'y' has the values 1, 2.*`positive=`"),
        ({"y": [2, 2, 2, 2]}, {}, "label 'y' has the values 2"),
        ({"y": [0, -1, 0, -1]}, {}, "label 'y' has the values -1, 0"),
        ({"y": [0, 1, -1, 1]}, {}, "more than two values: -1, 0, 1"),
        ({"y": [0.0, 1.0, 0.5, 1.0]}, {}, "more than two values"),
        ({"y": ["Yes", "yes", "no", "no"]}, {"positive": "yes"}, "'Yes', 'no', 'yes'"),
        ({"y": FRAUD}, {"positive": "Fraud"}, "neither is 'Fraud'"),
        ({"y": FRAUD}, {"positive": 1}, "`positive` is 1.*cannot hold"),
        ({}, {"positive": "1"}, "`positive` is '1'.*cannot hold"),
        ({}, {"positive": 0.5}, "`positive` is 0.5.*cannot hold"),
        ({"y": [0, 1, None, 1]}, {}, "label 'y' has null"),
        ({"y": [0.0, 1.0, NAN, 1.0]}, {}, "label 'y' has null or NaN"),
        ({"y": [[0], [1], [0], [1]]}, {}, "label 'y' is List"),
        ({"s": [0.2, NAN, 0.6, 0.4]}, {}, "score 's' has null or NaN.*missing=\"drop\""),
        ({"s": [None] * 4}, {}, "score 's' has null"),
        ({"s": list("1234")}, {}, "score 's' is String.*Cast"),
        ({"s": pl.Series(list("1234"), dtype=pl.Categorical)}, {}, "score 's' is Categorical"),
        ({"s": [date(2020, 1, 1)] * 4}, {}, "score 's' is Date"),
        ({"w": [2, 1, -1, 1]}, {"weight": "w"}, "weight 'w' has the negative value -1"),
        ({"w": [INF, 1, 1, 1]}, {"weight": "w"}, "weight 'w'.*finite"),
        ({"w": [NAN, 1, 1, 1]}, {"weight": "w"}, "weight 'w' has null or NaN"),
        ({"w": list("1234")}, {"weight": "w"}, "weight 'w' is String"),
        ({"n": [1.5, 1, 1, 1]}, {"count": "n"}, "count 'n' has the fractional value 1.5"),
        ({"n": [INF, 1, 1, 1]}, {"count": "n"}, "count 'n'.*finite"),
        ({"n": [2**62] * 4}, {"count": "n"}, "count 'n'.*2\\^53"),
        ({"u": [1, 2, None, 3]}, {"cluster": "u"}, "cluster 'u' has null"),
        ({}, {"missing": "ignore"}, "`missing` is 'ignore'"),
        ({}, {"weight": np.ones(4)}, "`weight` must be a column name or an expression"),
    ],
)
def test_bad_input_names_the_column_and_the_fix(call, columns, options, message):
    with pytest.raises(InputError, match=message):
        call({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]} | columns, "summary", **options)


def test_labels_are_checked_across_batches_and_segments(run):
    frame = pl.DataFrame({"g": np.repeat([0, 1], 500), "s": np.arange(1000)})
    labels = pl.when(pl.col("s") % 2 == 0).then(1).otherwise(-pl.col("g")).alias("y")
    with pytest.raises(InputError, match="-1, 0, 1"):
        run(frame, "auc", labels, "s", by="g")


def test_dropping_counts_the_missing_rows(call):
    data = {"y": [0, 1, 0, 1, None], "s": [0.2, NAN, 0.6, 0.4, 1.0], "n": [1, 3, 1, 1, 2]}
    assert call(data, "auc", missing="drop")["auc"][0] == 1 / 2
    assert call(data, "summary", missing="drop", count="n").row(0)[-3:] == (1, 2, 5)


def test_models_are_scored_on_the_same_rows(run):
    frame = sample(0).with_columns(t=pl.when((pl.col("g") > 0) & (pl.col("n") > 1)).then("t"))
    found = run(frame, "auc", "y", ["s", "t"], by="g", overall=True, missing="drop")
    assert found.columns == ["g", "model", "is_overall", "auc", "n_pos", "n_neg", "n_missing"]
    complete = frame.drop_nulls().roc.auc("y", ["s", "t"], by="g", overall=True)
    assert found[2:].drop("n_missing").equals(complete)
    assert found.row(0) == (0, "s", False, None, 0, 0, (frame["g"] == 0).sum())
    assert found["n_missing"][-1] == frame["t"].null_count()


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("curve", {"max_points": 1}),
        ("curve", {"max_points": 2.5}),
        ("curve", {"max_points": 9, "drop_intermediate": True}),
        ("partial_auc", {}),
        ("partial_auc", {"max_fpr": 0}),
        ("partial_auc", {"min_tpr": 1}),
        ("partial_auc", {"max_fpr": 0.1, "min_tpr": 0.9}),
        ("threshold", {"rule": "best"}),
        ("threshold", {"rule": "youden", "max_fpr": 0.1}),
        ("threshold", {"max_fpr": 5}),
        ("threshold", {"min_precision": NAN}),
        ("threshold", {"cost_fp": 1}),
        ("threshold", {"cost_fp": -1, "cost_fn": 1}),
        ("threshold", {"cost_fp": 0, "cost_fn": 0}),
        ("threshold", {"cluster": "user"}),
        ("confusion", {"threshold": None}),
        ("confusion", {"threshold": NAN}),
        ("confusion", {"threshold": "high"}),
        ("confusion", {"threshold": []}),
        ("confusion", {"threshold": range(10**12)}),
        ("summary", {"level": 95}),
        ("summary", {"method": "wald"}),
        ("compare", {"baseline": "t", "adjust": "bonferroni"}),
        ("compare", {"baseline": None}),
        ("cohorts", {"dimensions": []}),
        ("cohorts", {"dimensions": "g", "min_gap": -1}),
        ("cohorts", {"dimensions": [[(pl.col("g") + i).alias(str(i)) for i in range(9)]]}),
        ("bootstrap", {"metric": "tpr"}),
        ("bootstrap", {"metric": "average_precision", "max_fpr": 0.1}),
        ("bootstrap", {"max_fpr": [0.1, 2]}),
        ("bootstrap", {"resamples": 10**9}),
        ("gauc", {"group": "user", "average": "mean"}),
        ("mean_curve", {"fold": "g", "n_points": 10**9}),
        ("multiclass_auc", {"scheme": "ovo", "average": "micro"}),
        ("auc", {"by": "nope"}),
        ("auc", {"overall": "no"}),
        ("auc", {"by": ["g", "g"]}),
        ("auc", {"by": pl.col("g").alias("auc")}),
        ("auc", {"weight": pl.col("nope") * 2}),
        ("auc", {"engine": "streaming"}),
    ],
)
def test_options_are_refused_at_the_call(method, options):
    with pytest.raises(InputError):
        getattr(sample(0).lazy().roc, method)("y", "s", **options)


def test_an_unknown_keyword_is_a_type_error(call):
    with pytest.raises(TypeError, match="'weights'"):
        call(sample(0), "auc", weights="w")


@pytest.mark.parametrize("size", ["lots", "5 parsecs", 0, -1, NAN, True])
def test_bad_memory_limits(size):
    with pytest.raises(InputError, match="memory_limit"):
        LocalEngine(memory_limit=size)


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        (pl.Float32, pl.Float64, pl.Float64),
        (pl.Float32, pl.Int32, pl.Float64),
        (pl.UInt64, pl.Int8, pl.Int128),
        (pl.Boolean, pl.UInt8, pl.UInt8),
        (pl.Decimal(5, 2), pl.Int16, pl.Decimal(7, 2)),
        (pl.Float32, pl.Int64, pl.Float64),
        (pl.Float64, pl.Decimal(5, 2), None),
    ],
    ids=str,
)
def test_models_share_a_threshold_dtype_or_are_refused(first, second, shared):
    frame = pl.DataFrame({"y": [0, 1], "a": [0, 1], "b": [1, 0]}).cast({"a": first, "b": second})
    assert frame.roc.auc("y", ["a", "b"])["auc"].to_list() == [1, 0]
    if shared is None:
        with pytest.raises(InputError, match=r"'a' .* 'b' .* exactly"):
            frame.lazy().roc.curve("y", ["a", "b"])
    else:
        expected = pl.Series([None, 1, 0] * 2).cast(shared)
        assert frame.roc.curve("y", ["a", "b"])["threshold"].equals(expected, check_dtypes=True)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.uint64])
@pytest.mark.parametrize("method", ["auc", "curve", "summary", "threshold"])
def test_the_callers_arrays_are_not_changed(call, dtype, method):
    rng = np.random.default_rng(0)
    arrays = {
        "y": rng.integers(0, 2, 5000),
        "s": (rng.random(5000) * 1e6).astype(dtype),
        "w": rng.random(5000),
        "g": rng.integers(0, 3, 5000, np.uint8),
    }
    originals = {name: array.copy() for name, array in arrays.items()}
    call(arrays, method)
    call(arrays, method, weight="w", by="g")
    assert all((arrays[name] == originals[name]).all() for name in arrays)


def test_narrow_numpy_integers_as_options():
    frame = sample(0)
    found = frame.roc.bootstrap("y", "s", resamples=np.int8(100))
    assert found.equals(frame.roc.bootstrap("y", "s", resamples=100))
