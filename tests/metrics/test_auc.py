from decimal import Decimal
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from tests import oracles
from tests.helpers import close, each_amount, mass, sample, segments

INF = float("inf")


@pytest.mark.parametrize(
    ("y", "s", "expected"),
    [
        ([0, 1, 1, 0, 1], [7] * 5, 1 / 2),
        ([1, 0, 1, 0], [9, 9, 4, 1], 5 / 8),
        ([0, 1, 0, 1], [1e-300, 2e-300, 3e-300, 4e-300], 3 / 4),
        ([0, 1, 0, 1], [800.0, 801.0, 802.0, 803.0], 3 / 4),
        ([1, 0, 1, 0], [INF, INF, 1.0, -INF], 5 / 8),
        ([1, 0, 1, 0], [0.0, -0.0, 1.0, -1.0], 7 / 8),
        ([0, 1], [2**53, 2**53 + 1], 1),
        ([0, 1], [1.0, np.nextafter(1.0, 2)], 1),
        ([0, 1], [Decimal("1e20"), Decimal("100000000000000000000.000001")], 1),
        ([0, 0, 1, 0], [1, 2, 3, 4], 2 / 3),
        ([1, 0], [1, 2], 0),
    ],
)
def test_known_values(call, y, s, expected):
    assert call({"y": y, "s": s}, "auc")["auc"][0] == expected


def test_every_row_order_of_a_tie(call):
    frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [2, 2, 1, 3]})
    assert {call(frame[list(rows)], "auc")["auc"][0] for rows in permutations(range(4))} == {7 / 8}


def test_pair_count_past_32_bits(call):
    sizes = [52_500, 17_500, 17_500, 52_500]
    data = {"y": np.repeat([1, 1, 0, 0], sizes), "s": np.repeat([1, 0, 1, 0], sizes)}
    summary = call(data, "summary").row(0, named=True)
    assert summary["auc"] == 3 / 4
    assert summary["auc_se"] ** 2 == pytest.approx(3 / (32 * 69_999), rel=1e-12)


@pytest.mark.parametrize("scale", [2**31, 2**49])
def test_pair_count_past_64_bits(run, scale):
    frame = (
        sample(1, n=3, segments=1)
        .clear(4)
        .with_columns(
            y=pl.Series([1, 1, 0, 0]), s=pl.Series([1, 0, 1, 0]), n=pl.Series([3, 1, 1, 3]) * scale
        )
    )
    assert run(frame, "auc", count="n").row(0) == (3 / 4, 4 * scale, 4 * scale)


def test_float32_weights_are_summed_in_float64(call):
    data = {
        "y": [0, 1, 0, 0],
        "s": [4, 3, 2, 1],
        "w": pl.Series([2**24, 1, 1, 1], dtype=pl.Float32),
    }
    assert call(data, "auc", weight="w")["auc"][0] == pytest.approx(1 / 8_388_609, rel=1e-14)


def test_zero_weight_drops_the_row(call):
    data = {"y": [0, 1, 0, 1], "s": [9, 5, 3, 1], "w": [0, 1, 1, 1]}
    assert call(data, "auc", weight="w")["auc"][0] == 1 / 2
    assert call(data, "average_precision", weight="w")["average_precision"][0] == close(5 / 6)
    assert call(data, "curve", weight="w")["threshold"].to_list() == [None, 5, 3, 1]


@pytest.mark.parametrize(
    ("g", "y", "s", "expected"),
    [
        ("aabb", [0, 1, 1, 1], [1, 2, 3, 4], [("a", 1), ("b", None)]),
        ("aabb", [0, 1, 0, 1], [1, 2, 2, 1], [("a", 1), ("b", 0)]),
        (["a", "a", None, None], [0, 1, 0, 1], [1, 2, 2, 1], [("a", 1), (None, 0)]),
    ],
)
def test_segments(call, g, y, s, expected):
    assert call({"g": list(g), "y": y, "s": s}, "auc", by="g")["g", "auc"].rows() == expected


@each_amount
@pytest.mark.parametrize("seed", range(6))
def test_areas_match_scikit_learn(run, seed, amounts):
    frame = sample(seed)
    options = {"by": "g", "overall": True, **amounts}
    aucs, precisions = run(frame, "auc", **options), run(frame, "average_precision", **options)
    partial = run(frame, "partial_auc", max_fpr=0.3, **options)
    mirrored = run(frame, "partial_auc", min_tpr=0.7, **options)
    for row, part in enumerate([*segments(frame), frame]):
        y, s, w = part["y"], part["s"], mass(part, amounts)
        assert aucs["auc"][row] == close(roc_auc_score(y, s, sample_weight=w))
        assert aucs["auc"][row] == close(oracles.auc(y, s, w))
        assert aucs["n_pos"][row] == (y * part["n"] if "count" in amounts else y).sum()
        assert precisions[row, -3] == close(average_precision_score(y, s, sample_weight=w))
        assert partial[row, -3] == close(roc_auc_score(y, s, sample_weight=w, max_fpr=0.3))
        assert mirrored[row, -3] == close(roc_auc_score(~y, -s, sample_weight=w, max_fpr=0.3))


@pytest.mark.parametrize(
    "dtype",
    [
        *(pl.Int8, pl.UInt8, pl.Int16, pl.UInt32, pl.Int64, pl.UInt64, pl.Int128, pl.UInt128),
        *(pl.Float16, pl.Float32, pl.Boolean, pl.Decimal(9, 2), pl.Decimal(38, 20)),
        pl.Enum([str(i) for i in range(100)]),
    ],
    ids=str,
)
def test_every_score_dtype(run, dtype):
    frame = sample(0).with_columns(k=(pl.col("s") * 10 + 40).clip(0, 99).cast(pl.Int64))
    if dtype == pl.Boolean:
        frame = frame.with_columns(k=(pl.col("k") > 45).cast(pl.Int64))
    source = pl.col("k").cast(pl.String) if dtype == pl.Enum else pl.col("k")
    frame = frame.with_columns(s=source.cast(dtype))
    expected = [oracles.auc(part["y"], part["k"]) for part in segments(frame)]
    assert run(frame, "auc", by="g")["auc"].to_list() == close(expected)

    thresholds = run(frame, "curve")["threshold"]
    assert thresholds.to_list() == [None, *frame["s"].unique().sort(descending=True)]

    chosen = run(frame, "threshold")
    assert chosen.schema["threshold"] == dtype
    flagged = frame.filter(pl.col("s") >= chosen["threshold"][0])["y"]
    assert (flagged.sum(), (~flagged).sum()) == chosen["tp", "fp"].row(0)
    assert run(frame, "confusion", threshold=chosen).equals(chosen)
    assert run(frame, "confusion", threshold=[chosen["threshold"][0]] * 2)[1].equals(chosen)


@pytest.mark.parametrize("weighted", [False, True])
def test_many_tiny_segments(run, weighted):
    frame = sample(3, n=900, segments=300)
    found = run(frame, "auc", by="g", weight="w" if weighted else None)["auc"]
    expected = [oracles.auc(p["y"], p["s"], p["w"] if weighted else None) for p in segments(frame)]
    assert found.to_list() == close(expected)


@pytest.mark.parametrize("decimals", [None, 2])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
@pytest.mark.thorough
def test_at_a_size_that_needs_no_patching(call, dtype, decimals):
    frame = sample(0, n=600_000, segments=2).with_columns(pl.col("s").cast(dtype))
    frame = frame if decimals is None else frame.with_columns(pl.col("s").round(decimals))
    assert call(frame, "auc")["auc"][0] == close(roc_auc_score(frame["y"], frame["s"]))
    expected = [roc_auc_score(p["y"], p["s"], sample_weight=p["w"]) for p in segments(frame)]
    assert call(frame, "auc", by="g", weight="w")["auc"].to_list() == close(expected)


def test_partial_area_between_points(call):
    data = {"y": [1, 1, 0, 0], "s": [3, 2, 2, 1]}
    assert call(data, "partial_auc", max_fpr=0.25, standardize=False)["partial_auc"][0] == 5 / 32
    assert call(data, "partial_auc", max_fpr=0.25)["partial_auc"][0] == close(11 / 14)
