"""What is particular to a cluster. tests/test_invariances.py runs every method on one."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from distributed import get_task_stream

from polars_roc import DaskEngine, InputError, roc
from polars_roc.engines import _tasks
from polars_roc.engines._batches import Budget
from tests.helpers import assert_same, eventually, local_cluster, sample

pytestmark = pytest.mark.slow


def scans(frame, folder, n_parts):
    for number, part in enumerate(frame.iter_slices(-(-len(frame) // n_parts))):
        part.write_parquet(folder / f"{number}.parquet")
    return [pl.scan_parquet(folder / f"{number}.parquet") for number in range(n_parts)]


def is_idle(client):
    tasks = client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
    held = client.run(
        lambda dask_worker: (
            len(dask_worker.data) + len(dask_worker.plugins["shuffle"].shuffle_runs._runs)
        )
    )
    return tasks + sum(held.values()) == 0


def test_categorical_keys_and_clusters_agree_across_processes(client, tmp_path):
    names = pl.col("g", "user").cast(pl.String).cast(pl.Categorical)
    frame = sample(0, n=4000, segments=40).sort("g", descending=True).with_columns(names)
    parts = [part.filter(pl.col("n") > 1) for part in scans(frame, tmp_path, 4)]
    options = {"by": "g", "cluster": "user"}
    found = (
        roc(parts).summary("y", "s", engine=DaskEngine(client, batch_rows=500), **options).collect()
    )
    assert_same(found, frame.filter(pl.col("n") > 1).roc.summary("y", "s", **options))
    assert eventually(lambda: is_idle(client))


def test_one_frame_and_expressions_that_need_all_rows(client, tmp_path):
    frame, engine = sample(0, n=3000).sort("s"), DaskEngine(client, batch_rows=1000)
    parts, rank = scans(frame, tmp_path, 3), pl.col("s").rank()
    assert_same(roc(parts).curve("y", rank, engine=engine).collect(), frame.roc.curve("y", rank))
    assert_same(frame.roc.auc("y", "s", engine=DaskEngine(client)), frame.roc.auc("y", "s"))


@pytest.mark.parametrize(
    ("score", "by"),
    [
        (np.exp(pl.col("s")), "g"),
        (-pl.col("s", "t"), "g"),
        ("s", pl.concat_list(pl.col("g").cast(pl.String).cast(pl.Categorical))),
        ("s", pl.struct(pl.col("g").cast(pl.String).cast(pl.Categorical))),
    ],
    ids=["NumPy function", "several columns", "list of categoricals", "struct of categoricals"],
)
def test_any_argument_works_as_it_does_locally(client, tmp_path, score, by):
    frame = sample(0, n=1200).sort("g", descending=True).with_columns(g=by)
    options, engine = {"by": "g", "cluster": pl.col("g")}, DaskEngine(client, batch_rows=250)
    found = roc(scans(frame, tmp_path, 3)).summary("y", score, engine=engine, **options).collect()
    assert_same(found, frame.roc.summary("y", score, **options))


def test_sums_need_no_shuffle(client, tmp_path, monkeypatch):
    frame = sample(0).with_columns(pl.col("s").clip(0, 1))
    monkeypatch.delattr(_tasks.Tasks, "shuffle")
    for method, options in {"log_loss": {}, "confusion": {"threshold": 0.5}}.items():
        found = getattr(roc(scans(frame, tmp_path, 20)), method)(
            "y", "s", by="g", engine=DaskEngine(client), **options
        )
        assert_same(found.collect(), getattr(frame.roc, method)("y", "s", by="g", **options))


@pytest.mark.thorough
def test_batches_are_sized_for_a_worker_that_has_yet_to_start(monkeypatch):
    sizes, of = [], Budget.of
    monkeypatch.setattr(Budget, "of", lambda plan, size: sizes.append(size) or of(plan, size))
    with local_cluster(n_workers=0, memory_limit="700MB") as client:
        client.cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=100)
        sample(0).roc.auc("y", "s", engine=DaskEngine(client))
    assert 1e8 < sizes[0] < 7e8 / 2


def test_a_report(client):
    frame = sample(0)
    reports = [
        frame.roc.report("y", "s", by="g", engine=engine) for engine in (DaskEngine(client), None)
    ]
    assert reports[0].findings == reports[1].findings


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (pl.DataFrame({"y": [1, -1], "s": [1.0, 2.0]}).lazy(), "-1, 0, 1"),
        (pl.DataFrame({"y": [1, 0], "s": [1.0, None]}).lazy(), "score 's' has null"),
        (sample(0).lazy().select(pl.col("y").cast(int), pl.col("s").shuffle()), "different rows"),
    ],
)
def test_bad_input_reaches_the_caller_and_leaves_nothing(client, second, message):
    parts = [pl.DataFrame({"y": [1, 0], "s": [1.0, 2.0]}).lazy(), second]
    with pytest.raises(InputError, match=message) as kept_alive:
        roc(parts).auc("y", "s", engine=DaskEngine(client, batch_rows=100)).collect()
    assert eventually(lambda: is_idle(client)), kept_alive


def test_a_dropped_query_leaves_nothing(client, tmp_path):
    parts = scans(sample(0, n=6000), tmp_path, 3)
    curve = roc(parts).curve("y", "s", engine=DaskEngine(client, batch_rows=500))
    assert curve.filter(pl.col("tp") > 0).head(3).collect().height == 3
    assert eventually(lambda: is_idle(client))


def test_tasks_grow_with_parts_plus_ranges(client, tmp_path):
    def tasks(n_parts):
        parts = scans(sample(0, n=100 * n_parts), tmp_path, n_parts)
        with get_task_stream(client) as stream:
            roc(parts).auc("y", "s", engine=DaskEngine(client, batch_rows=100)).collect()
        return len(stream.data)

    assert 6 < tasks(24) < 4.5 * tasks(6)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGKILL")
@pytest.mark.parametrize("stage", ["reduce", "shuffle"])
@pytest.mark.thorough
def test_a_worker_dies_mid_run(tmp_path, monkeypatch, stage):
    frame, killed = sample(0, n=20_000), []
    submit = getattr(_tasks.Tasks, stage)

    def submit_then_kill(tasks, *arguments):
        submitted = submit(tasks, *arguments)
        if not killed:
            tasks.result(submitted[0] if stage == "shuffle" else submitted)
            holdings = client.run(lambda dask_worker: (len(dask_worker.data), os.getpid()))
            killed.append(max(holdings.values())[1])
            os.kill(killed[0], signal.SIGKILL)
        return submitted

    monkeypatch.setattr(_tasks.Tasks, stage, submit_then_kill)
    with local_cluster() as client, ThreadPoolExecutor(1) as thread:
        engine = DaskEngine(client, batch_rows=2500)
        query = roc(scans(frame, tmp_path, 8)).summary("y", "s", by="g", engine=engine)
        assert_same(thread.submit(query.collect).result(120), frame.roc.summary("y", "s", by="g"))
    assert killed


def test_without_dask_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match="pip install"):
        DaskEngine(None)
