"""Scores whose low values are the positive ones."""

from pathlib import Path

import polars as pl
import pytest

from polars_roc import InputError
from tests.helpers import assert_same, sample

GRADES = pl.Enum([f"grade {n}" for n in range(9, -1, -1)])
DTYPES = [
    *(pl.Int8, pl.UInt8, pl.Int64, pl.UInt64, pl.Int128, pl.UInt128, pl.Boolean),
    *(pl.Float16, pl.Float32, pl.Float64, pl.Decimal(5, 1), pl.Decimal(30, 2), GRADES),
]


def scored(dtype):
    """`s` in `dtype`, and in `rank` the same order the other way round."""
    frame = sample(0).with_columns(rank=(pl.col("s") + 3).clip(0, 9).cast(pl.Int64))
    frame = frame.with_columns(pl.col("rank") // (4 if dtype == pl.Boolean else 1))
    values = frame["rank"].max() - frame["rank"]
    values = GRADES.categories.gather(values) if dtype == GRADES else values
    return frame.with_columns(s=values.cast(dtype))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_is_mirrored_and_keeps_its_thresholds(call, dtype):
    frame = scored(dtype)
    found = call(frame, "curve", direction="lower")
    assert_same(
        found.drop("threshold", "direction"), frame.roc.curve("y", "rank").drop("threshold")
    )
    assert found["threshold"][1:].equals(frame["s"].unique().sort(), check_dtypes=True)

    chosen = call(frame, "threshold", max_fpr=0.6, direction="lower")
    assert chosen["tp"].item() == frame.filter(frame["s"] <= chosen["threshold"])["y"].sum() > 0
    assert_same(frame.roc.confusion("y", "s", threshold=chosen), chosen)
    cuts = found["threshold"][1:].to_list()[::-1]
    listed = frame.roc.confusion("y", "s", threshold=cuts, direction="lower")
    assert listed["tp"].to_list() == found["tp"][1:].to_list()[::-1]

    bins = frame.roc.bins("y", "s", direction="lower").filter(pl.col("n_pos") > 0)
    for row, tpr in enumerate(bins["tpr"]):
        flagged = frame.filter(frame["s"] <= bins["score_high"][row : row + 1])
        assert tpr == flagged["y"].sum() / frame["y"].sum()


@pytest.mark.parametrize(
    "ends", [(0, 2**64 - 1, pl.UInt64), (-128, 127, pl.Int8), (0.0, 1.0, float)]
)
def test_the_ends_of_a_dtype(ends):
    frame = pl.DataFrame({"y": [1, 0], "s": pl.Series(ends[:2], dtype=ends[2])})
    assert str(frame.roc.threshold("y", "s", direction="lower")["threshold"][0]) == str(ends[0])


def test_each_model_has_its_own_direction(run, tmp_path):
    frame = sample(0).with_columns(points=(600 - 40 * pl.col("s")).round().cast(pl.Int32))
    models, direction = ["t", "points"], {"points": "lower"}
    assert (
        run(frame, "compare", "y", "points", baseline="t", direction=direction)["verdict"][0]
        == "better"
    )
    chosen = run(frame, "threshold", "y", models, by="g", max_fpr=0.2, direction=direction)
    assert chosen["direction"].to_list() == ["higher", "lower"] * 3
    chosen.write_parquet(tmp_path / "chosen.parquet")
    chosen.write_csv(tmp_path / "chosen.csv")
    for stored in (
        pl.scan_parquet(tmp_path / "chosen.parquet"),
        pl.read_csv(tmp_path / "chosen.csv"),
    ):
        assert_same(run(frame, "confusion", "y", models, by="g", threshold=stored), chosen)
    found = run(frame, "evaluate", "y", "points", by="g", metric=["auc", "tpr"], threshold=chosen)
    assert found["estimate"].min() > 0.3


def test_a_direction_that_is_wrong_or_contradicted():
    frame = sample(0)
    with pytest.raises(InputError, match="'higher', 'lower'"):
        frame.roc.auc("y", "s", direction="<")
    with pytest.raises(InputError, match="'z', which is no score"):
        frame.roc.auc("y", "s", direction={"z": "lower"})
    with pytest.raises(InputError, match="flags the high scores"):
        frame.roc.confusion("y", "s", threshold=frame.roc.threshold("y", "s"), direction="lower")


def test_a_key_named_direction_is_a_key():
    frame = sample(0).with_columns(
        direction=pl.lit(pl.Series(["lower", "upper", "in"])).gather("g")
    )
    chosen = frame.roc.threshold("y", "s", by="direction")
    assert_same(frame.roc.confusion("y", "s", by="direction", threshold=chosen), chosen)


def test_thresholds_stored_by_the_first_release_still_apply():
    stored = pl.read_parquet(Path(__file__).parents[1] / "stored" / "thresholds-0.1.0.parquet")
    i = pl.int_range(600)
    frame = pl.select(
        y=i % 3 == 0, g=i % 4, a=(i * 37 % 101) / 100 + (i % 3 == 0) / 4, b=i % 11 / 2
    )
    found = frame.roc.confusion("y", ["a", "b"], by="g", overall=True, threshold=stored)
    assert_same(found, stored)
    assert stored["tp"].sum() > 0
