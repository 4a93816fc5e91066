from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from polars_roc import InputError
from tests import oracles
from tests.helpers import assert_same, close, each_amount, mass, sample, segments

# Each rule as a sort key of (tp, fp, positives, negatives); None where a point does not qualify.
RULES = [
    ({}, lambda tp, fp, p, n: tp / p - fp / n),
    ({"rule": "closest"}, lambda tp, fp, p, n: -((1 - tp / p) ** 2) - (fp / n) ** 2),
    ({"rule": "f1"}, lambda tp, fp, p, n: 2 * tp / (tp + fp + p)),
    ({"rule": "accuracy"}, lambda tp, fp, p, n: tp - fp),
    ({"cost_fp": 1, "cost_fn": 3}, lambda tp, fp, p, n: 3 * tp - fp),
    ({"cost_fp": 1, "cost_fn": 0}, lambda tp, fp, p, n: (-fp, tp)),
    ({"max_fpr": 0.25}, lambda tp, fp, p, n: (tp, -fp) if fp / n <= 0.25 else None),
    ({"min_tpr": 0.75}, lambda tp, fp, p, n: (-fp, tp) if tp / p >= 0.75 else None),
    ({"min_precision": 0.5}, lambda tp, fp, p, n: (tp, -fp) if tp and tp >= fp else None),
]


@each_amount
@pytest.mark.parametrize(("options", "merit"), RULES, ids=[str(rule) for rule, _ in RULES])
def test_rules_match_a_search_of_all_points(run, options, merit, amounts):
    for seed in range(3):
        frame = sample(seed, n=240).with_columns((pl.col("w") * 8).ceil() / 8)
        found = run(frame, "threshold", by="g", **options, **amounts)
        for row, part in enumerate(segments(frame)):
            points = oracles.points(part["y"], part["s"], mass(part, amounts))
            exact = [(t, Fraction(tp), Fraction(fp)) for t, tp, fp in points]
            ranked = [(merit(tp, fp, *exact[-1][1:]), t, tp, fp) for t, tp, fp in exact]
            best = max((p for p in ranked if p[0] is not None), key=lambda p: p[0])
            assert found["threshold", "tp", "fp"].row(row) == best[1:]


def test_the_higher_of_two_best_thresholds_wins(call):
    assert call({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1]}, "threshold")["threshold"][0] == 4


@pytest.mark.parametrize("weight", [None, pl.lit(0.1)], ids=["plain", "weighted"])
def test_a_cap_that_is_met_exactly(call, weight):
    data = {"y": [0, 1, *[0] * 199], "s": range(201, 0, -1)}
    assert call(data, "threshold", max_fpr=0.005, weight=weight)["threshold", "tpr"].row(0) == (
        200,
        1,
    )


def test_flagging_nothing_differs_from_no_answer(run):
    frame = pl.DataFrame({"g": list("aabbcc"), "y": [1, 0, 1, 1, 0, 1], "s": [1, 2, 1, 2, 1, 2]})
    chosen = run(frame, "threshold", by="g", max_fpr=0)
    assert chosen["threshold", "tn", "flag_rate"].rows() == [(None, 1, 0), (None,) * 3, (2, 1, 0.5)]
    assert run(frame, "threshold", by="g", min_precision=0.9).row(0)[1:] == (None,) * 14
    assert_same(run(frame, "confusion", by="g", threshold=chosen), chosen)
    assert run(frame, "confusion", by="g", threshold=chosen[:2]).row(2)[1:] == (None,) * 14


@each_amount
@pytest.mark.parametrize(
    "thresholds", [[0.25], [0.5, -1.0, 0.25, 0.5], list(np.linspace(-1, 2, 130))]
)
def test_confusion_matches_scikit_learn(run, amounts, thresholds):
    frame = sample(2)
    found = run(frame, "confusion", by="g", overall=True, threshold=thresholds, **amounts)
    assert found["threshold"].to_list() == thresholds * 4
    cases = [(part, t) for part in [*segments(frame), frame] for t in thresholds]
    step = len(thresholds) // 4 + 1
    for row, (part, threshold) in list(zip(found.rows(named=True), cases, strict=True))[::step]:
        data, w = (part["y"], part["s"] >= threshold), {"sample_weight": mass(part, amounts)}
        cells = [row[name] for name in ("tn", "fp", "fn", "tp")]
        assert cells == close(list(metrics.confusion_matrix(*data, **w).ravel()))
        assert row["tpr"] == close(metrics.recall_score(*data, **w))
        assert row["specificity"] == close(metrics.recall_score(*data, pos_label=0, **w))
        assert row["precision"] == close(metrics.precision_score(*data, **w))
        assert row["npv"] == close(metrics.precision_score(*data, pos_label=0, **w))
        assert row["f1"] == close(metrics.f1_score(*data, **w))
        assert row["accuracy"] == close(metrics.accuracy_score(*data, **w))
        assert row["mcc"] == close(metrics.matthews_corrcoef(*data, **w))


def test_screening_test(call):
    data = {
        "y": np.repeat([1, 1, 0, 0], [10, 5, 40, 45]),
        "s": np.repeat([1, 0, 1, 0], [10, 5, 40, 45]),
    }
    found = call(data, "confusion", threshold=1)
    assert found["tpr", "specificity", "precision"].row(0) == (2 / 3, 9 / 17, 1 / 5)


@pytest.mark.parametrize(
    "dtype", [pl.Float16, pl.Float32, pl.Int8, pl.UInt64, pl.Decimal(5, 1)], ids=str
)
@pytest.mark.parametrize(
    "threshold", [0.7, np.float64(0.7), 1, np.int64(1), -3, 1000, float("inf")], ids=repr
)
def test_a_row_is_flagged_as_polars_would(call, dtype, threshold):
    frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": pl.Series([0.0, 0.7, 1.0, 2.0]).cast(dtype)})
    found = call(frame, "confusion", threshold=threshold)
    assert found["tp"][0] + found["fp"][0] == len(frame.filter(pl.col("s") >= threshold))


def test_a_threshold_frame_survives_parquet_and_matches_models_and_null_keys(run, tmp_path):
    key = pl.when(pl.col("g") > 0).then(pl.col("g").cast(pl.String)).cast(pl.Categorical)
    frame = sample(0).with_columns(pl.col("s").cast(pl.Float32), g=key)
    options = {"by": "g", "overall": True}
    chosen = run(frame, "threshold", "y", ["s", "t"], max_fpr=0.1, **options)
    chosen.write_parquet(tmp_path / "chosen.parquet")
    stored = pl.scan_parquet(tmp_path / "chosen.parquet").reverse()
    assert_same(run(frame, "confusion", "y", ["s", "t"], threshold=stored, **options), chosen)


def test_an_overall_threshold_applies_to_every_segment(run):
    frame = sample(0)
    overall = run(frame, "threshold", max_fpr=0.1)
    expected = run(frame, "confusion", by="g", threshold=overall["threshold"][0])
    filtered = run(frame, "threshold", max_fpr=0.1, by="g", overall=True).filter("is_overall")
    assert_same(run(frame, "confusion", by="g", threshold=overall), expected)
    assert_same(run(frame, "confusion", by="g", threshold=filtered), expected)


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"cluster": "user"}], ids=str)
@pytest.mark.parametrize(
    ("method", "own"),
    [
        ("confusion", {"level": 0.95}),
        ("evaluate", {"metric": ["f1", "fpr"]}),
        ("compare", {"metric": "tpr", "baseline": "t"}),
        ("trend", {"metric": "tpr", "time": "n"}),
        ("cohorts", {"metric": "fpr", "dimensions": "n"}),
        ("bootstrap", {"metric": "precision", "resamples": 400}),
        ("bootstrap", {"metric": "tpr", "resamples": 400, "baseline": "t"}),
    ],
)
def test_overall_each_row_meets_its_own_segments_threshold(run, method, own, options):
    frame = sample(0)
    chosen = frame.roc.threshold("y", ["s", "t"], by="g", max_fpr=0.3)
    cuts = chosen.pivot("model", index="g", values="threshold")
    flags = frame.join(cuts, "g", suffix="_cut").with_columns(
        pl.col(model) >= pl.col(f"{model}_cut") for model in "st"
    )
    found = run(frame, method, by="g", overall=True, threshold=chosen, **own, **options)
    expected = run(flags, method, threshold=True, **own, **options)
    shown = [name for name in expected.columns if name not in ("threshold", "metric", "baseline")]
    found, expected = found.filter("is_overall")[shown], expected[shown]
    if method == "bootstrap":  # Other scores give other resamples.
        np.testing.assert_allclose(found, expected, atol=0.025)
    else:
        assert_same(found, expected, 1e-9)


def test_pooled_thresholds_on_tallies_and_with_a_segment_that_has_none(run):
    frame = sample(0).with_columns(s=pl.when(pl.col("n") > 1).then("s"))
    options, models = {"by": "g", "overall": True}, ("y", ["s", "t"])
    chosen = frame.roc.threshold(*models, by="g", max_fpr=0.3, missing="drop_each")
    tally = frame.roc.tally(*models, by="g", missing="drop_each")
    options["missing"] = "drop_each"
    for rows in (frame, tally):
        found = run(rows, "confusion", *models, threshold=chosen, **options)
        sums = chosen.group_by("model", maintain_order=True).agg(pl.sum("tp", "fp"))
        assert found.filter("is_overall")["model", "tp", "fp"].rows() == sums.rows()
    lacking = run(tally, "confusion", *models, threshold=chosen[:-1], **options)
    assert lacking.filter("is_overall")["tp"].is_null().to_list() == [False, True]
    spec = found.roc.plot.confusion().to_json()
    assert ("each segment's" in spec, "nothing flagged" in spec) == (True, False)


def test_a_new_segment_without_a_threshold_costs_only_its_own_periods(run):
    frame = sample(0)
    chosen = frame.roc.threshold("y", "s", by="g", max_fpr=0.3)
    frame = frame.with_columns(g=pl.when(g=0, n=2).then(7).otherwise("g"))
    found = run(frame, "trend", time="n", metric="tpr", threshold=chosen, by="g", overall=True)
    assert found.filter("is_overall")["estimate"].is_null().to_list() == [False, True, False]


def test_ambiguous_threshold_frames_are_refused():
    frame = sample(0)
    chosen = frame.roc.threshold("y", "s", by="g")
    with pytest.raises(InputError, match="key 'g', which `by` lacks"):
        frame.lazy().roc.confusion("y", "s", threshold=chosen)
    with pytest.raises(InputError, match="several rows"):
        frame.roc.confusion("y", "s", threshold=chosen.drop("g"))


@pytest.mark.parametrize("dtype", [pl.Float16, pl.Float32, pl.Float64, pl.Int64], ids=str)
def test_each_threshold_of_a_mixed_list_is_compared_as_polars_would(dtype):
    frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": pl.Series([0.1, 0.3, 0.7, 2.0]).cast(dtype)})
    thresholds = [0.7, np.float64(0.1), np.float32(0.1), Decimal("0.7"), 2, np.int8(1)]
    found = frame.roc.confusion("y", "s", threshold=thresholds)
    expected = [len(frame.filter(pl.col("s") >= threshold)) for threshold in thresholds]
    assert (found["tp"] + found["fp"]).to_list() == expected


def test_thresholds_that_cannot_be_applied_exactly_are_refused():
    frame = pl.DataFrame({"y": [1, 0], "s": [2**53, 2**53 + 1]})
    assert frame.roc.confusion("y", "s", threshold=2**53 + 1)["tp", "fp"].row(0) == (0, 1)
    assert frame.roc.confusion("y", "s", threshold=Decimal("Infinity"))["flag_rate"][0] == 0
    for threshold in ([2**53 + 1, 0.5], pl.DataFrame({"threshold": [float("nan")]})):
        with pytest.raises(InputError):
            frame.roc.confusion("y", "s", threshold=threshold)


@pytest.mark.parametrize("dtype", [pl.Float16, pl.Float32, pl.Float64], ids=str)
def test_a_threshold_with_a_dtype_keeps_it(dtype):
    frame = pl.DataFrame({"y": [1, 0, 1], "s": pl.Series([0.1, 0.7, 2], dtype=pl.Float32)})
    stored = pl.DataFrame({"threshold": [0.7]}).cast(dtype)
    expected = len(frame.join(stored, how="cross").filter(pl.col("s") >= pl.col("threshold")))
    for threshold in (stored, stored["threshold"]):
        assert frame.roc.confusion("y", "s", threshold=threshold)["flag_rate"][0] == expected / 3


def test_each_model_may_have_its_own_threshold(run):
    frame = sample(0).cast({"t": pl.Float32})
    found = run(frame, "confusion", "y", ["s", "t"], threshold={"t": 0.7, "s": 0.1})
    flagged = frame.select(pl.col("s") >= 0.1, pl.col("t") >= 0.7).sum().row(0)
    assert tuple(found["tp"] + found["fp"]) == flagged
    with pytest.raises(InputError, match="no value for 't'"):
        run(frame, "confusion", "y", ["s", "t"], threshold={"s": 0.1})


def test_only_the_ratio_of_costs_matters():
    huge, plain = (sample(0).roc.threshold("y", "s", cost_fp=c, cost_fn=c) for c in (1e308, 1))
    assert huge.equals(plain)


def test_a_stored_frame_with_directions_gives_its_own_counts():
    stored = pl.read_parquet(Path(__file__).parents[1] / "stored/thresholds-0.2.0.parquet")
    found = sample(1).roc.confusion("y", ["s", "t"], by="g", overall=True, threshold=stored)
    assert set(stored["direction"]) == {"higher", "lower"}
    assert_same(found, stored)
