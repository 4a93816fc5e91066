"""Ambiguous input is refused, and a message's advice, followed, gives the right number."""

import re
import subprocess
import sys
from datetime import datetime

import numpy as np
import polars as pl
import pyarrow.dataset
import pytest

import polars_roc
from polars_roc import InputError
from tests import oracles
from tests.helpers import assert_same, close, sample


def advice(call):
    """Return the pieces of code in the message with which `call` is refused."""
    with pytest.raises(InputError) as refusal:
        call()
    return re.findall(r"`([^`]*\([^`]*)`", str(refusal.value))


FLAGS = np.array([[1, 0], [0, -1], [1, 1], [0, -1], [1, 0], [0, 1]])
SCORES = np.array([[0.2, 0.1], [0.8, 0.9], [0.6, 0.5], [0.7, 0.8], [0.9, 0.6], [0.1, 0.7]])
AUCS = [5 / 9, 3 / 4]


def multi_label(flags):
    frame = pl.DataFrame({"array": flags, "p": SCORES, "a": flags[:, 0], "b": flags[:, 1]})
    return frame.with_columns(list=pl.col("array").arr.to_list(), struct=pl.struct("a", "b"))


def test_an_unknown_flag_costs_only_itself(any_run):
    frame = multi_label(np.where(FLAGS < 0, np.nan, FLAGS))
    found = any_run(frame, "multiclass_auc", "array", "p", average=None, missing="drop")
    assert found["auc"].to_list() == close(AUCS)
    micro = any_run(frame, "multiclass_auc", "array", "p", average="micro", missing="drop")
    assert micro.item() == close(oracles.auc(FLAGS[FLAGS >= 0], SCORES[FLAGS >= 0]))
    long = frame.roc.per_class("array", "p")
    found = any_run(long, "auc", "label", "score", by="class", missing="drop")
    assert found["auc", "n_missing"].rows() == close([(AUCS[0], 0), (AUCS[1], 2)])
    with pytest.raises(InputError, match="null or NaN"):
        any_run(frame, "multiclass_auc", "array", "p")


def test_one_known_class_is_enough_for_pairs():
    frame = pl.DataFrame({"y": [[1, None], [0, 1], [None, 0], [1, 0]], "p": SCORES[:4]})
    whole = pl.DataFrame({"y": [0, 1, 0], "p": SCORES[[0, 1, 3]]})
    assert_same(
        *(f.roc.multiclass_auc("y", "p", scheme="ovo", missing="drop") for f in (frame, whole))
    )


@pytest.mark.parametrize("method", ["multiclass_auc", "per_class"])
def test_flags_to_ignore(method):
    frame = multi_label(FLAGS)
    for label in ("array", "list", "struct", ["a", "b"], {0: "a", 1: "b"}):
        [code] = advice(lambda label=label: getattr(frame.roc, method)(label, "p"))
        found = frame.roc.multiclass_auc(eval(code), "p", average=None, missing="drop")
        assert found["auc"].to_list() == close(AUCS)


def test_all_flags_share_one_coding(any_run):
    frame = multi_label(FLAGS).with_columns(b=pl.when(pl.col("b") == 1).then(1).otherwise(-1))
    for rows in (frame, frame.cast({"a": pl.Boolean})):
        with pytest.raises(InputError, match=r"values -1, (0|False), (1|True)"):
            any_run(rows, "multiclass_auc", ["a", "b"], "p")
        with pytest.raises(InputError, match="values -1"):
            rows.roc.per_class(["a", "b"], "p")


@pytest.mark.parametrize("dtype", [pl.Array(pl.Float64, 2), pl.List(pl.Float64)], ids=str)
def test_a_weight_for_each_row_and_label(dtype):
    flags, weights = FLAGS > 0, np.arange(1.0, 13).reshape(6, 2)
    frame = pl.DataFrame({"y": flags, "p": SCORES, "w": weights}).cast({"w": dtype})
    [code] = advice(lambda: frame.roc.multiclass_auc("y", "p", weight="w"))
    found = frame.roc.per_class("y", "p").roc.auc(
        "label", "score", by="class", **eval(f"dict({code})")
    )
    assert found["auc"].to_list() == close(list(map(oracles.auc, flags.T, SCORES.T, weights.T)))


def test_numbers_as_text_have_two_orders():
    names = sorted(map(str, range(12)))
    frame = pl.DataFrame({"y": names * 2, "p": np.tile(np.eye(12), (2, 1))})
    for rows in (frame, frame.cast({"y": pl.Categorical}), frame.cast({"y": pl.Enum(names)})):
        for method in (rows.roc.multiclass_auc, rows.roc.per_class):
            with pytest.raises(InputError, match="classes="):
                method("y", "p")
        assert rows.roc.multiclass_auc("y", "p", classes=names).item() == 1
    few = pl.DataFrame({"y": ["0", "1", "2"], "p": np.eye(3)})
    assert few.roc.multiclass_auc("y", "p").item() == 1


def test_struct_fields_with_the_names_of_patterns():
    scores = pl.DataFrame(np.eye(3), schema=["*", "^a$", "a"], orient="row")
    frame = pl.DataFrame({"y": scores.columns, "p": scores.to_struct()})
    assert frame.roc.multiclass_auc("y", "p").item() == 1
    assert frame.roc.per_class("y", "p").roc.auc("label", "score")["auc"].item() == 1
    doubled = scores.with_columns(y=pl.Series([1, 0, 0])).roc.auc("y", pl.selectors.float() * 2)
    assert doubled["auc"].to_list() == [1, 0.25, 0.25]


@pytest.mark.parametrize("dtype", [pl.Array(pl.Float32, 30_000), pl.List(pl.Float32)], ids=str)
def test_too_many_classes_are_refused_before_any_is_planned(dtype, monkeypatch):
    frame = pl.DataFrame({"y": [0], "p": np.zeros((1, 30_000))}).cast({"p": dtype})
    monkeypatch.setattr(pl.LazyFrame, "explain", None)
    for method in (frame.roc.multiclass_auc, frame.roc.per_class):
        with pytest.raises(InputError, match="limit is 10,000"):
            method("y", "p")


@pytest.mark.parametrize("positive", ["Yes", "yes "])
def test_a_positive_that_differs_only_in_spelling(call, any_run, positive):
    frame = pl.DataFrame({"y": ["yes"] * 300, "s": 0.9})
    with pytest.raises(InputError, match="positive='yes'"):
        call(frame, "brier", positive=positive)
    with pytest.raises(InputError, match="positive='yes'"):
        any_run(frame, "brier", positive=positive)
    both = pl.concat([frame, pl.DataFrame({"y": [positive], "s": [1.0]})])
    assert any_run(both, "auc", positive=positive)["auc"].item() == 1


def test_tallies_whose_negative_label_changed():
    rows = sample(0).with_columns(pl.col("y").cast(int))
    later = rows[200:].with_columns(y=2 * pl.col("y") - 1)
    tallies = pl.concat(part.roc.tally("y", "s") for part in (rows[:200], later))
    label, without_unlabelled = advice(lambda: tallies.roc.auc("y", "s"))
    assert_same(tallies.roc.auc(eval(label), "s"), rows.roc.auc("y", "s"))
    assert set(eval(f"tallies{without_unlabelled}")["y"]) == {0, 1}


def test_a_probability_that_is_off_by_rounding(call):
    rng = np.random.default_rng(0)
    exact = pl.DataFrame({"y": rng.random(3000) < 0.2, "s": np.r_[0, 1, rng.random(2998) ** 2]})
    rounded = exact.with_columns(pl.col("s").replace({0: -1e-7, 1: 1.000005}))
    for method in ("log_loss", "brier"):
        assert_same(call(rounded, method), call(exact, method))
    assert any("run too high" in text for text in rounded.roc.report("y", "s").alarms)
    assert rounded.roc.curve("y", "s").roc.plot.net_benefit().to_dict()
    beyond = exact.with_columns(pl.col("s") * 1.01)
    assert "Calibration was not checked for s" in beyond.roc.report("y", "s").to_html()


def test_arrays_from_a_training_loop():
    import ml_dtypes

    y, s = np.array([0, 1, 0, 1]), np.array([0.125, 0.25, 0.5, 1])
    for dtype in (np.float16, np.longdouble, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn):
        assert polars_roc.auc(y, s.astype(dtype)) == 0.75
    assert polars_roc.auc(list(map(np.array, y)), list(map(np.array, s))) == 0.75
    assert polars_roc.auc(y, s, weight=np.zeros(0, np.float32)) == 0.75
    for batches in ([s[:3], s[3:]], [s[:2], s[2:]], [s[:3, None], s[3:, None]], [[1, 2, 3], [4]]):
        with pytest.raises(InputError, match=r"np\.concatenate"):
            polars_roc.auc(y, batches)


def test_other_libraries_tables(tmp_path):
    from deltalake import DeltaTable

    rows = sample(0)
    rows.write_delta(tmp_path)
    given = {
        "pl": pl,
        "table": DeltaTable(tmp_path),
        "dataset": pyarrow.dataset.dataset(rows.to_arrow()),
    }
    for name in ("table", "dataset"):
        [code] = advice(lambda name=name: polars_roc.roc(given[name]))
        assert_same(eval(code, given).roc.auc("y", "s").collect(), rows.roc.auc("y", "s"))


def test_sparks_probability_vector():
    rows = sample(0).with_columns(pl.col("y").cast(int))
    vector = pl.struct(type=1, size=None, indices=None, values=pl.concat_list(-pl.col("s"), "s"))
    frame = rows.select("y", probability=vector)
    for method in (frame.roc.auc, frame.roc.multiclass_auc):
        [code] = advice(lambda method=method: method("y", "probability"))
        assert method("y", eval(code))["auc"].item() == close(oracles.auc(rows["y"], rows["s"]))


@pytest.mark.slow
def test_an_older_polars_gets_one_line():
    program = "import polars; polars.__version__ = '1.35.0'; import polars_roc"
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "needs Polars 2, not 1.35.0" in printed.splitlines()[-1]


class OpensOnce:
    def __init__(self, frame):
        self._table = frame.to_arrow()

    def __arrow_c_stream__(self, requested_schema=None):
        if self._table is None:
            raise OSError("Cannot read from closed stream")
        table, self._table = self._table, None
        return table.to_reader(100).__arrow_c_stream__(requested_schema)


def test_a_stream_is_opened_once():
    rows = sample(0, 3000).with_columns(pl.col("y").cast(int), p=pl.concat_list("t", "s"))
    for method, score in (
        ("multiclass_auc", "p"),
        ("multiclass_auc", {0: "t", 1: "s"}),
        ("per_class", "p"),
    ):
        found = getattr(polars_roc.roc(OpensOnce(rows)), method)("y", score)
        assert_same(found, getattr(rows.roc, method)("y", score))
    stream = OpensOnce(rows)
    assert repr(polars_roc.roc(stream).report("y", "s")) == repr(rows.roc.report("y", "s"))
    with pytest.raises(InputError, match="read before"):
        polars_roc.roc(stream).auc("y", "s")


def test_options_that_would_be_ignored():
    frame = sample(0).with_columns(
        p=pl.concat_arr("t", "s"), e=pl.col("n").cast(str).cast(pl.Enum(["1", "2", "3"]))
    )
    lower = frame.roc.threshold("y", "s", direction="lower")
    for method, arguments, options, cause in [
        ("tally", ["s"], {"direction": "lower"}, "methods that read"),
        ("tally", ["s"], {"positive": False}, "methods that read"),
        ("bootstrap", ["s"], {"max_fpr": 0.1}, "only to partial_auc"),
        ("bins", ["e"], {"n": 2}, "pass `edges`"),
        ("auc", [(-pl.col("s")).alias("m")], {"direction": {"s": "lower"}}, "is 'm'"),
        ("multiclass_auc", ["p"], {"direction": {"p": "lower"}}, "all scores"),
        ("confusion", ["s"], {"threshold": lower, "direction": {"s": "higher"}}, "low scores"),
    ]:
        with pytest.raises(InputError, match=cause):
            getattr(frame.roc, method)("y", *arguments, **options)


def test_a_lazy_threshold_frame_is_checked_as_an_eager_one():
    frame = sample(0)
    one_segment = frame.roc.threshold("y", "s", by="g", overall=True).filter(g=0)
    other_model = frame.roc.threshold("y", ["t"])
    for chosen, cause in (one_segment, "which `by` lacks"), (other_model, "no row for 's'"):
        for threshold in (chosen, chosen.lazy()):
            for method, options in {
                "confusion": {"by": "n"},
                "evaluate": {"metric": "tpr"},
                "weak_spots": {"metric": "tpr", "features": "n"},
                "report": {},
            }.items():
                with pytest.raises(InputError, match=cause):
                    getattr(frame.roc, method)("y", "s", threshold=threshold, **options)


def test_threshold_keys_that_cannot_be_the_segments():
    time = pl.Series([datetime(2024, 1, 1), datetime(2024, 1, 2)])
    zoned = time.dt.replace_time_zone("America/New_York")

    def flagged(keys, stored):
        frame = pl.DataFrame({"k": keys, "y": [0, 1], "s": [1, 2]})
        chosen = pl.LazyFrame({"k": stored, "threshold": [1, 3]})
        return frame.roc.confusion("y", "s", by="k", threshold=chosen)["flag_rate"].to_list()

    for keys in (pl.Series([0, 1]), pl.Series([0, 1], dtype=pl.Int8)):
        assert flagged(keys, [0.0, 1.0]) == [1, 0]
        with pytest.raises(InputError, match="whole numbers"):
            flagged(keys, [0.5, 1.5])
    for keys, stored in (zoned, time), (time, zoned):
        with pytest.raises(InputError, match="replace_time_zone"):
            flagged(keys, stored)
    assert flagged(zoned, zoned.dt.convert_time_zone("UTC").dt.cast_time_unit("ns")) == [1, 0]
    assert flagged(time.dt.cast_time_unit("ms"), time.dt.offset_by("1us")) == [None, None]


def test_a_threshold_frames_columns_may_come_in_any_order():
    frame = sample(0)
    chosen = frame.roc.threshold("y", "s", by="g", direction="lower")
    for columns in (["g", "direction", "threshold", "flag_rate"], sorted(chosen.columns)):
        assert_same(frame.roc.confusion("y", "s", by="g", threshold=chosen[columns]), chosen)


def test_references_of_two_columns_name_the_cohort_of_their_crossing():
    frame, reference = sample(0), {"g": 1, "n": 2}
    for dimensions in (["g", "n", ["g", "n"]], [["g", "n"]]):
        found = frame.roc.cohorts("y", "s", dimensions=dimensions, reference=reference)[-9:]
        pair = frame.filter(**reference)
        assert found.filter(verdict="reference")["auc"].item() == close(
            oracles.auc(pair["y"], pair["s"])
        )
        assert found["reference_auc"].drop_nulls().round(9).n_unique() == 1
