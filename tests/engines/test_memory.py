"""`memory_limit` holds however large the options make a job. NumPy reports to `tracemalloc`."""

import pickle
import threading
import tracemalloc
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from polars_roc import LocalEngine
from polars_roc._inputs.columns import Resolver
from polars_roc._reduce.ranking import runs
from polars_roc.engines._spill_file import SpillFile
from tests.helpers import assert_same, sample

LIMIT = 50_000_000
PER_THREAD = 20_000_000
CUTS = np.linspace(-2, 2, 500).tolist()


def classes(n, k):
    rng = np.random.default_rng(0)
    return pl.DataFrame({"y": rng.integers(0, k, n), **{str(c): rng.random(n) for c in range(k)}})


def peak(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("rows", "segments", "method", "options"),
    [
        (50_000, 1, "bootstrap", {"resamples": 1000}),
        (20_000, 200, "bootstrap", {"by": "g", "resamples": 10_000, "baseline": "t"}),
        (100_000, 2000, "confusion", {"by": "g", "threshold": CUTS}),
        (20_000, 1000, "confusion", {"by": "g", "threshold": CUTS, "level": 0.9, "weight": "w"}),
        (100_000, 500, "mean_curve", {"fold": "g", "n_points": 10_000}),
        (100_000, 500, "mean_curve", {"by": "g", "fold": "n", "n_points": 2000}),
    ],
)
@pytest.mark.thorough
def test_large_options(tmp_path, rows, segments, method, options):
    scan, engine = (
        sample(0, rows, segments).lazy(),
        LocalEngine(memory_limit=LIMIT, spill_dir=tmp_path),
    )
    query = getattr(scan.roc, method)("y", "s", engine=engine, **options)
    assert peak(lambda: query.sink_parquet(tmp_path / "result.parquet")) < 1.5 * LIMIT


@pytest.mark.slow
@pytest.mark.parametrize("max_points", [None, 800])
def test_curves_stream(tmp_path, max_points):
    scan, engine = (
        sample(0, 3_000_000, 3000).lazy(),
        LocalEngine(memory_limit=LIMIT, spill_dir=tmp_path),
    )
    query = scan.roc.curve("y", "s", by="g", max_points=max_points, engine=engine)
    assert (
        peak(lambda: query.sink_batches(lambda _: None))
        < LIMIT + PER_THREAD * pl.thread_pool_size()
    )


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"scheme": "ovo"}, {"average": "micro"}], ids=str)
def test_many_classes(tmp_path, options):
    frame, engine = classes(60_000, 60), LocalEngine(memory_limit=LIMIT, spill_dir=tmp_path)
    query = frame.lazy().roc.multiclass_auc("y", frame.columns[1:], engine=engine, **options)
    assert peak(query.collect) < 1.5 * LIMIT


def test_pooled_classes_fill_their_ranges(tmp_path, monkeypatch):
    """Ranges as small as a batch's rows would make the time grow with the square of the rows."""
    planned, plan = [], runs.plan_ranges
    monkeypatch.setattr(
        runs, "plan_ranges", lambda contents: planned.append(contents) or plan(contents)
    )
    frame, engine = classes(5000, 40), LocalEngine(memory_limit="2MB", spill_dir=tmp_path)
    frame.roc.multiclass_auc("y", frame.columns[1:], average="micro", engine=engine)
    assert len(planned[0]) < 12


@pytest.mark.slow
def test_rolling_windows_are_taken_a_few_at_a_time():
    windows = sample(0, 10_000).with_row_index().rolling("index", period="1000i")
    assert peak(lambda: windows.agg(pl.col("s").roc.auc("y"))) < 10_000 * 1000 * 8


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("bootstrap", {"resamples": 200, "baseline": "t", "by": "g"}),
        ("confusion", {"threshold": CUTS[::12], "level": 0.9, "cluster": "user", "by": "g"}),
        ("confusion", {"threshold": CUTS[::50], "level": 0.9, "weight": "w", "by": "g"}),
        ("mean_curve", {"fold": "n", "by": "g", "n_points": 30}),
        ("curve", {"max_points": 20, "by": "g"}),
    ],
)
@pytest.mark.slow
def test_a_few_segments_at_a_time_give_the_same(any_run, monkeypatch, method, options):
    frame = sample(1, n=700, segments=5).with_columns(s=pl.when(pl.col("g") != 3).then("s"))
    options = {"missing": "drop", "overall": True, **options}
    expected = getattr(frame.roc, method)("y", ["s", "w"], **options)
    monkeypatch.setattr("polars_roc.engines._batches._SPARE_SHARE", 1e-12)
    assert_same(any_run(frame, method, "y", ["s", "w"], **options), expected, 1e-9)


@pytest.mark.parametrize(
    ("method", "options"),
    [("brier", {}), ("confusion", {"threshold": [0.2, 0.5], "level": 0.9})],
)
def test_sums_never_reach_the_disk(tmp_path, method, options):
    frame = sample(0, n=60_000, segments=300).with_columns(pl.col("s").clip(0, 1))
    engine = LocalEngine(memory_limit="100kB", spill_dir=tmp_path / "spill")
    options = {"by": "g", "weight": "w", "overall": True, **options}
    found = getattr(frame.lazy().roc, method)("y", "s", engine=engine, **options).collect()
    assert_same(found, getattr(frame.roc, method)("y", "s", **options), 1e-9)
    assert not engine.spill_dir.exists()


@pytest.mark.parametrize("sources", [["y", "*"], ["*", "y", "*"], ["y", pl.col("t") * 2]])
@pytest.mark.parametrize("rows", [0, 2000])
def test_a_copy_on_disk_is_whole_and_one_thread_loads_it(tmp_path, monkeypatch, sources, rows):
    """The allocator keeps freed buffers for each thread, and Polars has dozens."""
    frame = sample(0, 2000).head(rows).rename({"s": "*"})
    frame.write_parquet(tmp_path / "rows.parquet", row_group_size=50)
    resolver, threads, load = Resolver(frame.schema), set(), SpillFile.load_frame
    columns = {f"own {n}": resolver.one(source, "score") for n, source in enumerate(sources)}
    monkeypatch.setattr(
        SpillFile,
        "load_frame",
        lambda *given: threads.add(threading.current_thread().name) or load(*given),
    )
    engine = LocalEngine(memory_limit="4kB", spill_dir=tmp_path)
    named = [replace(own, slot=name) for name, own in columns.items()]
    with engine.keep([pl.scan_parquet(tmp_path / "rows.parquet")], named) as [copy]:
        found = copy.lazy().collect()
    assert_frame_equal(found, frame.select(**{name: own.expr for name, own in columns.items()}))
    assert threads == ({"polars_roc-disk"} if rows else set())


def test_queries_on_one_engine_share_its_limit(tmp_path):
    frame, engine = sample(0, 900_000), LocalEngine(memory_limit=LIMIT, spill_dir=tmp_path)
    queries = [frame.lazy().roc.auc("y", pl.col("s") + n, engine=engine) for n in range(12)]
    assert peak(lambda: pl.collect_all(queries)) < 1.5 * LIMIT


def test_queries_that_wait_for_each_other_all_end():
    frame, engine = sample(0, 30_000, 40), LocalEngine(memory_limit="300kB")
    rows, options = frame.lazy(), {"by": "g", "engine": engine}
    nested = rows.roc.tally("y", "s", **options).roc.auc("y", "s", **options)
    assert_same(nested.collect(), frame.roc.auc("y", "s", by="g"))

    first, second = (
        rows.roc.curve("y", score, **options).select(pl.col("tp").alias(score)) for score in "st"
    )
    beside = pl.concat([first, second], how="horizontal").collect(engine="streaming")
    assert beside["t"].equals(frame.roc.curve("y", "t", by="g")["tp"], check_names=False)

    def shifted(scores):
        return scores + rows.roc.auc("y", "t", engine=engine).collect()["auc"].item()

    inner = rows.roc.auc("y", pl.col("s").map_batches(shifted, pl.Float64), **options)
    assert_same(inner.collect(), frame.roc.auc("y", "s", by="g"))


def test_a_lazy_result_can_be_pickled_and_filtered_by_a_function():
    result = sample(0).lazy().roc.auc("y", "s", by="g", engine=LocalEngine(memory_limit="1MB"))
    is_wanted = pl.col("g").map_elements({1}.__contains__, pl.Boolean)
    assert_same(pickle.loads(pickle.dumps(result)).filter(is_wanted).collect(), result.collect()[1])
