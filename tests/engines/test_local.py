import errno
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import psutil
import pytest

from polars_roc import InputError, LocalEngine, SpillError
from polars_roc._reduce.ranking.ranking import MemoryRanking
from polars_roc.engines import _memory, _progress, _spill_file
from tests.helpers import assert_same, eventually, sample

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def engine(tmp_path):
    return LocalEngine(memory_limit="200kB", spill_dir=tmp_path / "spill")


def open_spill_files(folder, pid="self"):
    found = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            found += [link] if str(link.readlink()).startswith(str(folder)) else []
        except FileNotFoundError:
            continue
    return found


def assert_released(folder):
    assert folder.exists(), "the query should have spilled"
    assert eventually(lambda: not open_spill_files(folder))
    assert not list(folder.iterdir())


SHAPES = {
    "a few huge segments": lambda f: f,
    "tiny segments": lambda f: f.with_columns(g=pl.col("user").cast(pl.String)),
    "one segment with 99%": lambda f: f.with_columns(g=pl.col("user") * (pl.col("user") < 50)),
    "one score with most rows": lambda f: f.with_columns(s=pl.col("s").clip(upper_bound=-1)),
    "sorted by score": lambda f: f.sort("s"),
    "sorted by segment": lambda f: f.sort("g", "s", descending=True),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("curve", {}),
        ("summary", {"weight": "w", "count": "n", "cluster": "user"}),
        ("compare", {"baseline": "w"}),
    ],
)
def test_spilling_changes_nothing_and_keeps_ranges_small(
    engine, shape, method, options, monkeypatch
):
    frame = SHAPES[shape](sample(0, n=8000))
    options = {"by": "g", "overall": True, **options}
    expected = getattr(frame.roc, method)("y", ["s", "t"], **options)
    sizes, rank = [], MemoryRanking.__init__
    monkeypatch.setattr(
        MemoryRanking, "__init__", lambda self, r, *a: sizes.append(len(r)) or rank(self, r, *a)
    )
    found = getattr(frame.lazy().roc, method)("y", ["s", "t"], engine=engine, **options).collect()
    assert_same(found, expected, 1e-9)
    assert max(sizes) < len(frame) / 2


def test_a_few_large_segments_in_long_runs(tmp_path):
    frame = sample(0, n=100_003, segments=5).sort(pl.col("g") > 2, maintain_order=True)
    engine = LocalEngine(memory_limit="1MB", spill_dir=tmp_path)
    assert frame.roc.curve("y", "s", by="g", engine=engine).equals(
        frame.roc.curve("y", "s", by="g")
    )


def test_many_hive_partitions_stream_into_a_file(engine, tmp_path):
    frame = sample(0, n=6000).with_columns(pl.col("user") % 300)
    frame.write_parquet(tmp_path / "data", partition_by=["g", "user"])
    scan = pl.scan_parquet(tmp_path / "data")
    scan.roc.curve("y", "s", by="g", engine=engine).sink_parquet(tmp_path / "curve.parquet")
    assert pl.read_parquet(tmp_path / "curve.parquet").equals(frame.roc.curve("y", "s", by="g"))


def test_queries_run_side_by_side(engine):
    frames = [sample(seed, n=10_000) for seed in range(6)]
    queries = [frame.lazy().roc.auc("y", "s", by="g", engine=engine) for frame in frames]
    with ThreadPoolExecutor(6) as pool:
        threaded = list(pool.map(pl.LazyFrame.collect, queries))
    for frame, *results in zip(frames, threaded, pl.collect_all(queries), strict=True):
        assert all(result.equals(frame.roc.auc("y", "s", by="g")) for result in results)


@on_linux
@pytest.mark.parametrize("polars_engine", ["in-memory", "streaming"])
def test_files_are_gone_after_success_error_and_head(engine, polars_engine):
    frame = sample(0, n=20_000)
    curve = frame.lazy().roc.curve("y", "s", engine=engine)
    for query in (curve, curve.head(3), curve.filter(pl.col("tp") > 5).head(3)):
        query.collect(engine=polars_engine)
        assert_released(engine.spill_dir)
    late_gap = frame.lazy().with_columns(pl.col("s").shift(-1))
    with pytest.raises(InputError) as kept_alive:
        late_gap.roc.auc("y", "s", engine=engine).collect(engine=polars_engine)
    assert_released(engine.spill_dir)
    assert "score 's'" in str(kept_alive.value)


ENDLESS = """
import sys, time, numpy as np, polars as pl, polars_roc
frame = pl.DataFrame({"y": np.arange(50_000) % 2, "s": np.random.default_rng(0).random(50_000)})
def batches(*_):
    while True:
        time.sleep(0.02)
        yield frame
scan = pl.io.plugins.register_io_source(batches, schema=frame.schema)
engine = polars_roc.LocalEngine(memory_limit="1MB", spill_dir=sys.argv[1])
try:
    try:
        scan.roc.auc("y", "s", engine=engine).collect()
    except KeyboardInterrupt:
        time.sleep(0.1)  # Python may raise it a second time, after Polars has.
        raise
except KeyboardInterrupt:
    print("interrupted", flush=True)
    time.sleep(60)
"""


@on_linux
@pytest.mark.slow
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_files_are_private_and_gone_after_a_signal(tmp_path, stop):
    command = [sys.executable, "-c", ENDLESS, str(tmp_path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert eventually(lambda: open_spill_files(tmp_path, process.pid))
            assert open_spill_files(tmp_path, process.pid)[0].stat().st_mode & 0o077 == 0
            os.kill(process.pid, getattr(signal, stop))
            assert process.stdout.readline() == ("interrupted\n" if stop == "SIGINT" else "")
            assert eventually(lambda: not open_spill_files(tmp_path, process.pid))
            assert not list(tmp_path.iterdir())
        finally:
            process.kill()


def test_an_unusable_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    engine = LocalEngine(memory_limit="200kB", spill_dir=tmp_path / "file" / "spill")
    assert sample(0).roc.auc("y", "s", engine=engine).height == 1
    with pytest.raises(SpillError, match=r"file.spill.*spill_dir"):
        sample(0, n=20_000).lazy().roc.auc("y", "s", engine=engine).collect()


@on_linux
def test_a_full_disk_is_named(engine, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Path("/dev/full").open("r+b"))  # noqa: SIM115
    with pytest.raises(SpillError, match=f"spill': {os.strerror(errno.ENOSPC)}.*spill_dir"):
        sample(0, n=20_000).roc.auc("y", "s", engine=engine)


def test_the_default_folder_is_not_in_memory(monkeypatch):
    temporary = Path(tempfile.gettempdir()).resolve()
    for kind, expected in [("tmpfs", Path("/var/tmp")), ("ext4", temporary)]:
        mounts = [SimpleNamespace(mountpoint=str(temporary), fstype=kind)]
        monkeypatch.setattr(psutil, "disk_partitions", lambda all, mounts=mounts: mounts)
        assert _spill_file.default_folder() == expected


def test_a_folder_in_memory_beats_one_that_is_read_only(monkeypatch):
    temporary = Path(tempfile.gettempdir()).resolve()
    mounts = [SimpleNamespace(mountpoint=str(temporary), fstype="tmpfs")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    monkeypatch.setattr("os.access", lambda path, mode: Path(path) != Path("/var/tmp"))
    assert _spill_file.default_folder() == temporary


@pytest.mark.parametrize(
    ("size", "expected"),
    [("500MB", 5 * 10**8), ("1.5 GiB", 3 * 2**29), ("2g", 2 * 10**9), (1e6, 10**6)],
)
def test_sizes(size, expected):
    assert LocalEngine(memory_limit=size).memory_limit == expected


@pytest.mark.parametrize(
    "files",
    [
        {"0::/pod/app": {"pod/memory.max": "1000", "pod/app/memory.max": "max"}},
        {"0::/outside/the/container": {"memory.max": "1000"}},
        {"4:memory:/app\n3:cpu:/": {"memory/app/memory.limit_in_bytes": "1000"}},
    ],
)
def test_container_limits(tmp_path, files):
    [(membership, limits)] = files.items()
    paths = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{k}": v for k, v in limits.items()}
    for path, text in paths.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    assert _memory.cgroup_limits(tmp_path) == [1000]


@pytest.mark.parametrize(
    ("progress", "is_terminal", "delay", "is_shown"),
    [
        (None, True, 0, True),
        (None, True, 60, False),
        (None, False, 0, False),
        (True, False, 60, True),
        (False, True, 0, False),
    ],
)
def test_progress_bar(capsys, monkeypatch, progress, is_terminal, delay, is_shown):
    monkeypatch.setattr(_progress, "_DELAY", delay)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    engine = LocalEngine(memory_limit="200kB", progress=progress)
    sample(0, n=20_000).roc.auc("y", "s", engine=engine)
    printed = capsys.readouterr().err
    assert ("Reading" in printed and "Ranking" in printed) if is_shown else not printed


def test_tied_scores_never_reach_the_disk(tmp_path):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"y": rng.integers(0, 2, 500_000), "s": rng.integers(0, 10, 500_000)})
    engine = LocalEngine(memory_limit="2MB", spill_dir=tmp_path / "spill")
    assert frame.roc.auc("y", "s", engine=engine).equals(frame.roc.auc("y", "s"))
    assert not engine.spill_dir.exists()


def test_a_long_stream_is_read_in_batches_that_grow_whatever_the_limit(monkeypatch):
    from polars_roc.engines import _batches, local

    sizes, read = [], _batches.batches

    def counted(*arguments):
        for batch, is_last in read(*arguments):
            sizes.append(len(next(iter(batch.values()))))
            yield batch, is_last

    monkeypatch.setattr(local, "batches", counted)
    monkeypatch.setattr(_batches, "_SORTED_AT_ONCE", 400)
    monkeypatch.setattr(_batches, "_QUICK_ROWS", 100)
    frame = sample(0, 10_000)
    assert frame.lazy().roc.auc("y", "s", by="g").collect().equals(frame.roc.auc("y", "s", by="g"))
    assert sizes[:2] == [400, 100]
    assert 250 < sizes[-3] < 320
