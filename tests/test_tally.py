"""Tallies: their bound, their stored form, and what they refuse."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from polars_roc import InputError
from tests.helpers import assert_same, close, each_amount, sample

SHAPES = {
    "tiny": lambda z: np.exp(z - 40),
    "saturated": lambda z: 1 / (1 + np.exp(-12 * z - 20)),
    "crowded": lambda z: 1e6 + z * 1e-7,
    "tied": lambda z: np.where(z < 0.5, 0, z.round(3)),
    "integer": lambda z: (z * 1000).astype(np.int64),
    "infinite": lambda z: np.where(abs(z) > 2, z * np.inf, z),
}
WEIGHTS = {
    "none": None,
    "very uneven": lambda z, rng: np.exp(rng.normal(0, 8, len(z))),
    "light tails": lambda z, rng: np.exp(-6 * z**2),
}


def entries(tally, name="s"):
    return tally.filter(pl.col(name).is_not_null()).unnest(name)


def worst_error(rows, tally):
    """Over all thresholds and both classes, relative to the lesser amount beside the threshold."""
    worst, cuts = 0, np.unique(rows["s"])
    for y in (False, True):
        exact, kept = rows.filter(y=y).sort("s"), entries(tally).filter(y=y).sort("score")
        sides = []
        for scores, amounts in (
            (exact["s"], exact["w"]),
            (kept["score"], kept[:, -2 if "grain" in kept else -1]),
        ):
            at, amounts = scores.to_numpy().searchsorted(cuts), amounts.to_numpy()
            sides.append(
                np.array(
                    [
                        np.append(0, amounts.cumsum())[at],
                        np.append(amounts[::-1].cumsum()[::-1], 0)[at],
                    ]
                )
            )
        true, found = np.take_along_axis(np.array(sides), sides[0].argmin(axis=0)[None, None], 1)[
            :, 0
        ]
        worst = max(worst, (abs(found - true) / np.maximum(true, 1e-300)).max())
    return worst


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_bound_holds_on_any_union(shape, weights, monkeypatch):
    monkeypatch.setattr("polars_roc._reduce.ranking.words.PIECE", 1000)
    rng = np.random.default_rng([len(shape), len(weights)])
    day = rng.choice(5, 30_000, p=[0.5, 0.3, 0.15, 0.049, 0.001])
    y = rng.random(len(day)) < 0.2
    z = rng.normal(y + day / 3)
    w = WEIGHTS[weights](z, rng) if WEIGHTS[weights] else np.ones(len(z))
    rows = pl.DataFrame({"day": day, "y": y, "s": SHAPES[shape](z), "w": w})
    options = {"weight": "w"} if WEIGHTS[weights] else {}
    tally = rows.roc.tally("y", "s", by="day", tolerance=0.02, **options)
    assert len(tally) < len(rows) / 1.5
    for days in [0], [4], [1, 3], range(5):
        chosen = pl.col("day").is_in(days)
        assert worst_error(rows.filter(chosen), tally.filter(chosen)) <= 0.02
    assert worst_error(rows, tally.roc.tally("y", "s", tolerance=0.02)) <= 0.0404
    sizes = "day", "n_pos", "n_neg"
    assert_same(tally.roc.auc("y", "s", by="day")[sizes], rows.roc.auc("y", "s", by="day")[sizes])


@each_amount
def test_every_engine_and_row_order_give_the_same_tally(any_run, amounts):
    frame, options = sample(0, 600, 2), {"by": "g", "tolerance": 0.1, **amounts}
    found = any_run(frame.reverse(), "tally", "y", ["s", "t"], **options)
    expected = frame.roc.tally("y", ["s", "t"], **options)
    assert len(found) < 400
    assert_same(
        found.unnest("s", "t", separator="."), expected.unnest("s", "t", separator="."), 1e-9
    )


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(("n", "rate"), [(1_000_000, 0.5), (200_000, 0.005)])
@pytest.mark.slow
def test_ordinary_data_loses_little_and_takes_little_room(n, rate, weight, tmp_path):
    rng = np.random.default_rng(0)
    y = rng.random(n) < rate
    rows = pl.DataFrame(
        {"y": y, "s": 1 / (1 + np.exp(-rng.normal(1.5 * y - 2))), "w": rng.lognormal(size=n)}
    )
    rows.lazy().roc.tally("y", "s", weight=weight).sink_parquet(tmp_path / "tally.parquet")
    assert (tmp_path / "tally.parquet").stat().st_size < 100_000
    found = pl.read_parquet(tmp_path / "tally.parquet").roc.summary("y", "s")
    expected = rows.roc.summary("y", "s", weight=weight)
    assert found["auc"].item() == pytest.approx(expected["auc"].item(), abs=1e-4)
    assert found["auc_se"].item() == pytest.approx(expected["auc_se"].item(), rel=0.02)


def test_the_call_is_the_same_as_on_the_rows(call):
    rows = sample(1).with_columns(
        y=pl.when("y").then(pl.lit("bad")).when(pl.col("user") > 3).then(pl.lit("ok"))
    )
    options = {"positive": "bad", "missing": "drop"}
    tally = rows.roc.tally("y", "s", by=["g", "n"], **options)
    options["direction"] = "lower"
    for method in ("summary", "curve", "threshold"):
        assert_same(call(tally, method, by="g", **options), call(rows, method, by="g", **options))
    assert call(tally, "auc", positive="bad")["auc"].item() == close(
        1 - call(rows, "auc", **options)["auc"].item()
    )
    assert_same(
        call(tally, "compare", baseline=0.5, **options),
        call(rows, "compare", baseline=0.5, **options),
    )


def test_trials_and_the_bootstrap():
    rows = sample(1, 3000).with_columns(clicks=pl.col("y") * pl.col("n"), shown=pl.col("n") + 1)
    options = {"trials": "shown", "weight": "w"}
    found = (
        rows.roc.tally("clicks", "s", **options).roc.bootstrap("clicks", "s", resamples=4000).row(0)
    )
    assert found == pytest.approx(
        rows.roc.bootstrap("clicks", "s", resamples=4000, **options).row(0), abs=0.003
    )


def test_a_stored_tally_of_version_1_is_read():
    stored = pl.scan_parquet(Path(__file__).parent / "stored" / "tally-1.parquet")
    i = pl.int_range(600)
    rows = pl.select(
        y=i % 3 == 0, g=i % 2, a=pl.when(i > 4).then(i * 37 % 11), b=i % 7 / 2, w=1 + i % 5
    )
    options = {"by": "g", "overall": True, "missing": "drop_each"}
    expected = rows.roc.summary("y", ["a", "b"], weight="w", **options)
    assert_same(stored.roc.summary("y", ["a", "b"], **options).collect(), expected)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"polars_roc_tally": 2}, "version 2"),
        ({"polars_roc_tally": pl.lit(None, pl.UInt8)}, "no version"),
        ({"rows": 0}, "'rows'"),
        ({"rows": 1.5}, "fraction"),
        ({"rows": pl.lit(None, pl.Int64)}, "'rows'"),
        ({"rows": pl.lit("1")}, "fields"),
        ({"score": float("nan")}, "NaN"),
        ({"score": pl.lit(None, pl.Float64)}, "no score"),
        ({"weight": -pl.field("weight")}, "'weight'"),
        ({"weight": float("inf")}, "'weight'"),
        ({"grain": 2 * pl.field("weight")}, "'grain' above"),
        ({"extra": 1}, "fields"),
    ],
)
def test_a_damaged_tally_is_refused_by_name(call, edit, cause):
    tally = sample(0).roc.tally("y", "s", weight="w")
    with pytest.raises(InputError, match=f"tally 's'.*{cause}"):
        call(tally.with_columns(pl.col("s").struct.with_fields(**edit)), "auc")


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("compare", {"baseline": "t"}, "`baseline` needs each row"),
        ("threshold", {"cost_fp": 1, "cost_fn": "g"}, "needs each row"),
        ("weak_spots", {"features": "g"}, "`weak_spots` needs each row"),
        *(("auc", {role: "g"}, f"Leave `{role}` out") for role in ("weight", "count", "trials")),
    ],
)
def test_what_needs_the_rows_is_refused(method, options, cause):
    tally = sample(0).roc.tally("y", ["s", "t"], by="g")
    with pytest.raises(InputError, match=cause):
        getattr(tally.lazy().roc, method)("y", "s", **options)


@pytest.mark.parametrize("rows", [0, 1])
def test_next_to_no_rows(run, rows):
    tally = run(sample(0)[:rows], "tally", by="g")
    assert len(tally) == rows
    assert run(tally, "auc")["auc"].item() is None


def test_tallies_without_weights_join_weighted_ones_at_weight_one(run):
    early, late = sample(0), sample(1)
    parts = early.roc.tally("y", "s"), late.roc.tally("y", "s", weight="w")
    rows = pl.concat([early.with_columns(w=1.0), late])
    found = run(pl.concat(parts, how="diagonal_relaxed"), "summary")
    assert_same(found, run(rows, "summary", weight="w"), 1e-9)
    with pytest.raises(InputError, match="Leave `trials` out"):
        parts[0].roc.auc("y", "s", trials="impressions")


def tallies_of_different_rows():
    """`new` equals `old`, but was logged on the last and hardest day only."""
    rng, day = np.random.default_rng(0), np.arange(1600) // 400
    y = np.arange(1600) % 2 == 0
    rows = pl.DataFrame({"y": y, "day": day, "old": rng.normal(y * np.where(day < 3, 2, 0.5))})
    rows = rows.with_columns(new=pl.when(day=3).then("old"))
    early, late = rows.filter(pl.col("day") < 3), rows.filter(day=3)
    joined = [early.roc.tally("y", "old", by="day"), late.roc.tally("y", ["old", "new"], by="day")]
    # Equal totals hide that these two have no day in common.
    apart = [
        rows.filter(day=0).roc.tally("y", "old", by="day"),
        late.roc.tally("y", "new", by="day"),
    ]
    yield rows.roc.tally("y", ["old", "new"], by="day", missing="drop_each")
    yield from (pl.concat(parts, how="diagonal_relaxed") for parts in (joined, apart))


def test_models_are_judged_on_the_same_rows_unless_asked(any_run):
    models = "y", ["old", "new"]
    for tallies in tallies_of_different_rows():
        for missing in ("raise", "drop"):
            with pytest.raises(InputError, match="day=0, y=false, old has 200 rows and new has 0"):
                any_run(tallies, "auc", *models, missing=missing)
        assert any_run(tallies, "auc", *models, missing="drop_each")["n_pos"][1] == 200
    shared = next(tallies_of_different_rows()).filter(day=3)
    assert any_run(shared, "auc", *models)["auc"].n_unique() == 1


@pytest.mark.slow
def test_a_report_names_no_winner_on_different_rows():
    for tallies in tallies_of_different_rows():
        answer = tallies.roc.report("y", ["old", "new"]).answer
        assert answer.startswith("The models cannot be compared")
        assert "beats" not in answer


def test_stored_tallies_and_new_ones_scan_as_one_folder(tmp_path):
    rows = sample(1).with_columns(pl.col("s", "t").round(0), day=pl.int_range(400) // 200)
    options = {"by": ["day", "g"], "missing": "drop"}
    shutil.copy(Path(__file__).parent / "stored/tally-0.2.0.parquet", tmp_path / "0.parquet")
    rows.filter(day=1).roc.tally("y", ["s", "t"], **options).write_parquet(tmp_path / "1.parquet")
    found = pl.scan_parquet(tmp_path).roc.summary("y", ["s", "t"], by="g").collect()
    assert_same(found, rows.roc.summary("y", ["s", "t"], by="g"))


@pytest.mark.slow
def test_an_interval_also_covers_the_tallys_own_error():
    rng = np.random.default_rng(0)
    y = rng.random(6_000_000) < 0.3
    rows = pl.DataFrame({"y": y, "s": rng.normal(1.5 * y)})
    options = {"metric": ["auc", "average_precision", "tpr", "fpr"], "threshold": 1.0}
    exact = rows.roc.evaluate("y", "s", **options)
    found = rows.roc.tally("y", "s").roc.evaluate("y", "s", **options)
    # It takes in one and a half standard errors on each side of the rows' estimate.
    assert (found["low"] < exact["estimate"] - 1.5 * exact["se"]).all()
    assert (found["high"] > exact["estimate"] + 1.5 * exact["se"]).all()
    widening = (found["high"] - found["low"]) / (exact["high"] - exact["low"])
    assert widening[0] < 1.01
    assert widening.max() < 4
