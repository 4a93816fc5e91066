from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_curve

from tests.helpers import assert_same, close, each_amount, mass, sample, segments


@each_amount
@pytest.mark.parametrize("seed", range(3))
def test_matches_scikit_learn(run, seed, amounts):
    frame = sample(seed)
    curves = run(frame, "curve", by="g", **amounts).partition_by("g")
    areas = run(frame, "summary", by="g", **amounts)
    for row, (curve, part) in enumerate(zip(curves, segments(frame), strict=True)):
        w = mass(part, amounts)
        fpr, tpr, thresholds = roc_curve(
            part["y"], part["s"], sample_weight=w, drop_intermediate=False
        )
        assert curve["threshold"].to_list() == [None, *thresholds[1:]]
        assert curve["fpr"].to_list() == close(list(fpr))
        assert curve["tpr"].to_list() == close(list(tpr))
        assert curve["tp"].to_list() == close(list(tpr * w[part["y"]].sum()))
        assert curve["precision"].equals(curve["tp"] / (curve["tp"] + curve["fp"]).replace(0, None))
        assert curve["fpr", "tpr"].row(-1) == (1, 1)
        assert curve["fpr"].is_sorted()
        assert curve["tpr"].is_sorted()
        assert curve["auc", "average_precision"].unique().rows() == [
            close(areas["auc", "average_precision"].row(row))
        ]


def test_starts_at_the_origin_and_ties_signed_zeros(call):
    curve = call({"y": [1, 0, 1, 0], "s": [0.0, -0.0, 1, -1]}, "curve")
    assert curve["threshold", "tp", "fp"].rows() == [(None, 0, 0), (1, 1, 0), (0, 2, 1), (-1, 2, 2)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("weight", [None, pl.lit(0.1)], ids=["plain", "weighted"])
def test_drop_intermediate_keeps_exactly_the_corners(run, seed, weight):
    frame = sample(seed)
    corners = run(frame, "curve", by="g", drop_intermediate=True, weight=weight).partition_by("g")
    for found, full in zip(
        corners, frame.roc.curve("y", "s", by="g").partition_by("g"), strict=True
    ):
        slopes = [Fraction(a, a + b) for a, b in full.select(pl.col("tp", "fp").diff())[1:].rows()]
        turns = [i for i in range(1, len(slopes)) if slopes[i - 1] != slopes[i]]
        assert found["threshold"].equals(full["threshold"][[0, *turns, len(slopes)]])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("max_points", [2, 3, 20, 60, 1000])
def test_max_points_keeps_real_points_whatever_the_engine(run, seed, max_points):
    frame = sample(seed)
    thinned = run(frame, "curve", by="g", max_points=max_points)
    for part, found in zip(
        segments(frame), thinned.partition_by("g", include_key=False), strict=True
    ):
        full = part.roc.curve("y", "s")
        assert len(found) <= max_points
        assert len(found) == len(full) or len(full) > max_points
        assert found["fpr", "tpr"][[0, -1]].rows() == [(0, 0), (1, 1)]
        assert_same(
            found,
            full.filter(pl.col("threshold").is_in(found["threshold"].implode(), nulls_equal=True)),
        )
        assert_same(found, part.roc.curve("y", "s", max_points=max_points))


@pytest.mark.parametrize("rate", [0.002, 0.4])
@pytest.mark.parametrize("with_tie", [False, True])
def test_a_thinned_curve_stays_close_on_every_axis(rate, with_tie):
    rng = np.random.default_rng(0)
    y = rng.random(500_000) < rate
    s = rng.normal(2.5 * y)
    frame = pl.DataFrame({"y": y, "s": np.where(with_tie & (abs(s - 1) < 0.5), 1, s)})
    full, thin = frame.roc.curve("y", "s")[1:], frame.roc.curve("y", "s", max_points=300)[1:]

    def largest_distance(x, y):
        """From each point of the full curve to the thinned line, in a unit square."""
        points, line = (curve.select(x=x, y=y).to_numpy() for curve in (full[::37], thin))
        start, step = line[:-1], np.diff(line, axis=0)
        offset = points[:, None] - start
        along = (offset * step).sum(axis=2) / np.maximum((step**2).sum(axis=1), 1e-300)
        gaps = np.linalg.norm(offset - along.clip(0, 1)[:, :, None] * step, axis=2)
        return gaps.min(axis=1).max()

    assert largest_distance("fpr", "tpr") < 0.005
    assert largest_distance(pl.col("fp").log1p() / np.log(len(frame)), "tpr") < 0.005
    assert largest_distance("tpr", "precision") < 0.01


@pytest.mark.parametrize("options", [{}, {"max_points": 9}, {"drop_intermediate": True}])
def test_models_and_emptied_segments_stay_in_order(run, options):
    frame = sample(0, segments=4).with_columns(s=pl.when(pl.col("g") % 2 == 1).then("s"))
    options = {"missing": "drop", **options}
    found = run(frame, "curve", "y", ["t", "s"], by="g", overall=True, **options)
    expected = [
        part.filter(pl.col("s").is_not_null()).roc.curve("y", model, **options)
        for part in [*segments(frame), frame]
        for model in "ts"
    ]
    assert_same(found.drop("g", "model", "is_overall"), pl.concat(expected))
    assert found["g", "model"].unique(maintain_order=True).rows() == [
        (g, model) for g in [0, 1, 2, 3, None] for model in "ts"
    ]
    assert found.row(0)[3:] == (None, None, None, None, 0, 0, None, None)


def test_one_class_leaves_its_rate_null(call):
    curve = call({"y": [1, 1], "s": [1, 2]}, "curve")
    assert curve["fpr", "tpr", "auc"].rows() == [
        (None, 0, None),
        (None, 0.5, None),
        (None, 1, None),
    ]
