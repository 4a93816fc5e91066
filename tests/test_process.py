"""In real processes, the library behaves as plain Polars does."""

import signal
import subprocess
import sys
import time

import psutil
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="forks")]

DATA = """
import numpy as np, polars as pl, polars_roc
rng = np.random.default_rng(0)
def frame(n=300_000):
    return pl.DataFrame({"y": rng.random(n) < 0.5, "s": rng.random(n), "t": rng.random(n)})
def both():
    data, engine = frame(), polars_roc.LocalEngine(memory_limit="2MB", progress=True)
    spilled = data.lazy().roc.auc("y", "s", engine=engine).collect()
    assert spilled.equals(data.roc.auc("y", "s"))
    print("done")
"""


def run(program, **options):
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, **options)
    assert result.returncode == 0, result.stderr
    return result


def test_importing_starts_no_thread_and_loads_no_heavy_library():
    program = """
import os, sys, numpy, polars, psutil
before = len(os.listdir("/proc/self/task"))
import polars_roc
polars.col("s").roc.auc("y"), polars_roc.LocalEngine()
heavy = {"altair", "scipy", "dask", "distributed", "jinja2", "pandas", "pyarrow"}
print(len(os.listdir("/proc/self/task")) - before, heavy & set(sys.modules))
"""
    assert run(program).stdout == "0 set()\n"


def test_importing_leaves_the_allocator_alone():
    program = """
import numpy as np, psutil, polars_roc
before = psutil.Process().memory_info().rss
arrays = [np.ones(1 << 21) for _ in range(20)]
last = arrays.pop()
del arrays
print(psutil.Process().memory_info().rss - before)
"""
    assert int(run(program).stdout) < 60e6


def test_a_forked_child_works():
    program = """
import os, signal
if child := os.fork():
    raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
signal.alarm(30)
frame().group_by("y").len()
both()
"""
    assert run(DATA + program).stdout == "done\n"


def test_a_spawned_child_works(tmp_path):
    (tmp_path / "job.py").write_text(DATA)
    program = """
import job, multiprocessing
job.both()
child = multiprocessing.get_context("spawn").Process(target=job.both)
child.start(), child.join()
"""
    assert run(program, cwd=tmp_path).stdout == "done\ndone\n"


@pytest.mark.parametrize(
    "program",
    [
        "import threading; threading.Thread(target=lambda: (threading.main_thread().join(), both())).start()",  # noqa: E501
        "import sys; sys.stderr = None; both()",
        "import os; os.environ['POLARS_MAX_THREADS'] = '1'; both()",
    ],
    ids=["a thread outlives the main one", "no stderr", "one thread"],
)
def test_unusual_hosts(program):
    assert run(DATA + program).stdout == "done\n"


@pytest.mark.parametrize("pause", [0, 0.05, 0.5])
def test_exit_during_a_background_query(pause):
    program = f"""
import time
query = frame().lazy().roc.bootstrap("y", "s", resamples=100_000).collect(background=True)
time.sleep({pause})
"""
    assert run(DATA + program).stderr == ""


@pytest.mark.parametrize("source", ["frame()", "frame().lazy()"])
@pytest.mark.thorough
def test_ctrl_c_stops_the_work(source):
    program = f"""
import time
try:
    try:
        data = {source}
        print("started", flush=True)
        data.roc.bootstrap("y", "s", resamples=100_000).lazy().collect()
    finally:
        time.sleep(0.1)  # Python may raise it a second time, after Polars has.
except KeyboardInterrupt:
    print("interrupted", flush=True)
    input()
"""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", DATA + program], text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "started\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.stdout.readline() == "interrupted\n"
            usage = psutil.Process(process.pid)
            assert any(usage.cpu_percent(0.3) < 5 for _ in range(10))
            assert process.communicate("\n", timeout=30) == ("", "")
        finally:
            process.kill()
