from datetime import datetime

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from polars_roc import DaskEngine, InputError, LocalEngine, roc
from tests import slices
from tests.helpers import assert_same, close, repeated


def weak_where(values, inside, name="x"):
    """Scores that are reversed where `inside`."""
    rng = np.random.default_rng(0)
    y = rng.random(len(inside)) < 0.4
    frame = pl.DataFrame({"y": y, "s": rng.normal(y * np.where(inside, -2, 2))})
    return frame.with_columns(pl.Series(values).alias(name))


@pytest.mark.parametrize("planted", slices.PLANTED)
def test_the_planted_slice_comes_first_and_noise_gives_nothing(planted):
    any_row, first = slices.simulate(planted, 40_000, 2, n_features=6)
    assert (any_row, first) == ((0, 0) if planted == "nothing" else (1, 1))


def test_the_figures_are_those_of_the_slices_own_rows():
    frame, options = slices.rows(0, 30_000, "category and range", n_features=4, design="weights")
    row = frame.roc.weak_spots("y", "p", **options).row(0, named=True)
    inside, rest = (frame.filter(pl.sql_expr(row["slice"]) == own) for own in (True, False))
    aucs = [roc_auc_score(own["y"], own["p"], sample_weight=own["w"]) for own in (inside, rest)]
    assert [row["estimate"], row["reference"], row["diff"]] == close([*aucs, aucs[0] - aucs[1]])
    assert (row["share"], row["n_pos"]) == (
        close(inside["w"].sum() / frame["w"].sum()),
        inside["y"].sum(),
    )
    assert row["diff_low"] < row["diff"] < row["diff_high"] < 0


@pytest.mark.parametrize("engine", ["spilled", "dask"])
def test_any_engine_row_order_direction_and_count(engine, request):
    frame, options = slices.rows(1, 6000, "two categories", n_features=3, rate=0.4, strength=-1)
    frame = frame.with_columns(n=1 + pl.col("user") % 2, g=pl.col("user") % 3 == 0)
    expected = repeated(frame).roc.weak_spots("y", "p", by="g", top=1, **options)
    assert expected["slice"].to_list() == ["country = 'IN' AND device = 'tv'"] * 2
    engine = (
        LocalEngine(memory_limit="300kB")
        if engine == "spilled"
        else DaskEngine(request.getfixturevalue("client"), batch_rows=4000)
    )
    parts = [part.lazy() for part in frame.reverse().with_columns(-pl.col("p")).iter_slices(3500)]
    options |= {"by": "g", "top": 1, "count": "n", "direction": "lower", "engine": engine}
    assert_same(roc(parts).weak_spots("y", "p", **options).collect(), expected, 1e-9)


@pytest.mark.parametrize(
    "metric",
    [
        {"metric": "average_precision"},
        {"metric": "partial_auc", "max_fpr": 0.2},
        {"metric": "brier"},
        {"metric": "bias"},
        {"metric": "tpr", "threshold": 0.3},
        {"metric": "mcc", "threshold": 0.3},
    ],
    ids=lambda own: own["metric"],
)
def test_any_metric(metric):
    frame, options = slices.rows(0, 20_000, "two categories", n_features=3, rate=0.3, strength=-0.5)
    assert frame.roc.weak_spots("y", "p", **options, **metric)["slice"].to_list() == [
        slices.PLANTED["two categories"]
    ]


def test_two_faults_a_slope_and_three_features():
    rng = np.random.default_rng(0)
    a, b, c, x = *rng.integers(0, 3, (3, 30_000)), rng.random(30_000)
    named = {name: pl.Series(own).cast(str) for name, own in zip("abc", (a, b, c), strict=True)}
    frame = weak_where(x, ((a == 0) & (b == 1) & (c == 2)) | (x >= 0.9)).with_columns(**named)
    found = frame.roc.weak_spots("y", "s", features=list("abcx"), depth=3)
    assert found["slice"].to_list() == ["x >= 0.9", "a = '0' AND b = '1' AND c = '2'"]
    assert frame.roc.weak_spots("y", "s", features=list("abcx"), min_gap=0.95).is_empty()
    sloping = frame.with_columns(s=pl.col("y") * (3 - 3 * pl.col("x")) + rng.normal(size=len(x)))
    assert len(sloping.roc.weak_spots("y", "s", features="x")) == 1


STEP = np.arange(3000) // 100
MOMENTS = pl.Series(STEP * 3600 * 10**6 * 24).cast(pl.Datetime) + (
    datetime(2024, 1, 12) - datetime(1970, 1, 1)
)
TEXTS = pl.Series(["ok", 'it\'s "x"; -- \\ 東京', ""]).gather(STEP // 20)


@pytest.mark.parametrize(
    "values",
    [
        STEP.astype(np.uint8),
        STEP.astype(np.uint64) * 10**17 + 2**63,
        (STEP / 10 - 1.3).astype(np.float32),
        STEP * 1e-300,
        np.where(STEP >= 20, np.inf, STEP),
        np.where(STEP >= 20, np.nan, STEP),
        np.where(STEP < 3, np.nan, STEP),
        pl.Series(np.where(STEP >= 20, np.nan, STEP), nan_to_null=True),
        pl.Series(STEP / 100).cast(pl.Decimal(5, 2)),
        STEP >= 20,
        MOMENTS,
        MOMENTS.dt.date(),
        MOMENTS.dt.replace_time_zone("UTC")
        .dt.convert_time_zone("Asia/Tokyo")
        .dt.cast_time_unit("ns"),
        pl.Series(STEP * 1800 * 10**9).cast(pl.Time),
        pl.Series((STEP - 30) * 60_000).cast(pl.Duration("ms")),
        TEXTS,
        TEXTS.cast(pl.Categorical),
        TEXTS.cast(pl.Enum(TEXTS.unique().sort())),
    ],
    ids=range(18),
)
def test_the_text_picks_the_slices_rows(values):
    frame = weak_where(values, STEP >= 20).with_row_index()
    row = frame.roc.weak_spots("y", "s", features="x").row(0, named=True)
    picked = frame.filter(pl.sql_expr(row["slice"]))
    assert len(picked) == row["n_pos"] + row["n_neg"]
    assert abs(picked["index"][0] - 2000) <= 200 >= abs(len(picked) - 1000)


@pytest.mark.parametrize(
    "name", ["order", "user", "true", 'a "b".c', "*", "^.*$", "x; DROP", "1", "é"]
)
def test_names_stay_data(name):
    frame = weak_where(STEP >= 20, STEP >= 20, name)
    [text] = frame.roc.weak_spots("y", "s", features=name)["slice"]
    if "*" in name and pl.__version__.startswith("2.0."):
        pytest.skip("Polars 2.0 reads even a quoted name as a pattern.")
    assert len(frame.filter(pl.sql_expr(text))) == 1000


def test_the_source_is_read_once_for_all_segments_and_models():
    frame, reads = weak_where(STEP, STEP >= 20).with_columns(t="s", g=pl.int_range(3000) % 2), []

    def source(columns, *_):
        reads.append(1)
        yield frame.select(columns or frame.columns)

    scan = pl.io.plugins.register_io_source(source, schema=frame.schema)
    chosen = frame.roc.threshold("y", ["s", "t"], by="g", overall=True)
    options = {
        "by": "g",
        "overall": True,
        "metric": "tpr",
        "threshold": chosen,
        "missing": "drop_each",
    }
    found = scan.roc.weak_spots("y", ["s", "t"], features=["x", "g"], **options).collect()
    assert found["g", "model", "is_overall"].equals(chosen["g", "model", "is_overall"])
    assert (set(found["slice"]), len(reads)) == ({"x >= 20"}, 1)


@pytest.mark.parametrize("rows", [0, 1, 15])
@pytest.mark.parametrize("by", [None, "y"])
def test_nothing_to_search_gives_no_rows(rows, by):
    frame = weak_where(STEP, STEP > 0)[:rows].with_columns(none=None, text=pl.lit("a"))
    assert frame.roc.weak_spots("y", "s", features=["x", "none", "text"], by=by).is_empty()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"features": "x", "depth": 4}, "`depth`"),
        ({"features": "x", "metric": "ece"}, "bias"),
        ({"features": pl.concat_list("x")}, "is List"),
        ({"features": [pl.col("x").alias(str(n)) for n in range(101)]}, "limit is 100"),
        ({"features": "x", "by": pl.int_range(pl.len())}, "limit is 100"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        weak_where(STEP, STEP > 0).roc.weak_spots("y", "s", **options)


@pytest.mark.parametrize("method", ["weak_spots", "report"])
def test_an_expression_cannot_pass_for_a_column(method):
    frame = slices.rows(0, 100, "nothing")[0]
    with pytest.raises(InputError, match="alias"):
        getattr(frame.roc, method)("y", "p", features=pl.col("amount") * 100)


def test_a_slightly_weak_neighbour_does_not_widen_a_slice():
    rng, n = np.random.default_rng(0), 200_000
    y, x = rng.random(n) < 0.5, rng.integers(0, 10, n)
    s = rng.normal(y * np.select([x == 9, x == 8], [0, 1.3], 1.6))
    found = pl.DataFrame({"y": y, "s": s, "x": x}).roc.weak_spots("y", "s", features="x")
    assert found["slice"][0] == "x >= 9"


def rows_that_fail_late(times):
    i = pl.int_range(len(times))
    return pl.select(y=i % 2, s=i % 7 + 5 * (i % 2) * (i < 0.7 * len(times)), t=times)


def test_a_slice_of_zoned_times_picks_the_same_rows_in_any_time_zone():
    import duckdb

    times = pl.datetime_range(
        datetime(2024, 1, 1), datetime(2024, 1, 5), "1m", eager=True, time_zone="Asia/Tokyo"
    )
    rows = rows_that_fail_late(times)
    spot = rows.roc.weak_spots("y", "s", features="t").row(0, named=True)
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'America/New_York'")
        connection.register("rows", rows.to_arrow())
        found = connection.execute(f"SELECT count(*) FROM rows WHERE {spot['slice']}").fetchall()
    assert (
        found[0][0] == spot["n_pos"] + spot["n_neg"] == len(rows.filter(pl.sql_expr(spot["slice"])))
    )


@pytest.mark.parametrize("kind", ["naive", "zoned", "date", "duration"])
def test_the_furthest_times(kind):
    times = pl.datetime_range(datetime(2020, 1, 1), datetime(2024, 1, 1), "6h", eager=True)
    times = times.scatter(range(0, 600, 2), datetime.min).scatter(range(1, 600, 2), datetime.max)
    times = {
        "naive": times,
        "zoned": times.dt.replace_time_zone("UTC"),
        "date": times.dt.date(),
        "duration": times - datetime(2020, 1, 1),
    }[kind]
    rows = rows_that_fail_late(times)
    spot = rows.roc.weak_spots("y", "s", features="t").row(0, named=True)
    assert spot["estimate"] < 0.7
    assert len(rows.filter(pl.sql_expr(spot["slice"]))) == spot["n_pos"] + spot["n_neg"]


@pytest.mark.parametrize("planted", ["income > 70000", "income > 33000 AND income < 46000"])
def test_the_ends_of_a_range_are_refined(planted):
    rng, n = np.random.default_rng(0), 200_000
    frame = pl.DataFrame({"income": rng.lognormal(10.6, 0.5, n), "y": rng.random(n) < 0.3})
    frame = frame.with_columns(inside=pl.sql_expr(planted))
    frame = frame.with_columns(
        s=rng.normal(size=n) + 2 * (frame["y"] & ~frame["inside"]).to_numpy()
    )
    [spot] = frame.roc.weak_spots("y", "s", features="income").iter_rows(named=True)
    assert slices.overlap(frame, spot["slice"]) > 0.96
    assert spot["n_pos"] == frame.filter(pl.sql_expr(spot["slice"]))["y"].sum()
