import sys
from collections import defaultdict

import polars as pl
import pytest

import polars_roc
from tests.helpers import Runner, local_cluster

TINY_PIECE = 32


MODES = "run", "any_run"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """By default every case of every test runs, in one mode. Its other modes are `thorough`.

    The local modes take turns over a test's cases, and start elsewhere in the next test, so that
    each method meets all of them. A test with one case runs in all. Dask takes seconds a call, so
    it gets each test's first case. The quick subset starts no cluster or browser.
    """
    tests = defaultdict(lambda: defaultdict(dict))
    for item in items:
        params = item.callspec.params if hasattr(item, "callspec") else {}
        mode = next((params[name] for name in MODES if name in params), None)
        case = repr({name: value for name, value in params.items() if name not in MODES})
        if mode:
            tests[item.path, item.originalname][case][mode] = item
        if mode == "dask" or "client" in item.fixturenames or "charts" in item.path.parts[-2:]:
            item.add_marker(pytest.mark.slow)
    for start, cases in enumerate(tests.values()):
        for position, by_mode in enumerate(cases.values()):
            local = [mode for mode in by_mode if mode != "dask"]
            chosen = [local[(start + position) % len(local)]] if len(cases) > 1 else local
            for mode in by_mode.keys() - {*chosen, *(["dask"] if position == 0 else [])}:
                by_mode[mode].add_marker(pytest.mark.thorough)
    for item in items:
        if item.get_closest_marker("thorough"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def tiny_pieces(monkeypatch):
    """Make a few hundred rows take the paths of millions: threads, buckets and many blocks."""
    for name, module in list(sys.modules.items()):
        if name.startswith("polars_roc") and hasattr(module, "PIECE"):
            monkeypatch.setattr(module, "PIECE", TINY_PIECE)
    monkeypatch.setattr("polars_roc._reduce.ranking.sort._FEW_ROWS", 4)
    monkeypatch.setattr("polars_roc._reduce.ranking.packing._BUCKET_ROWS", 4)
    monkeypatch.setattr("polars_roc._inputs.segments._FEW_ROWS", 4)


@pytest.fixture(params=["memory", "blocks", "spilled"])
def run(request, tmp_path):
    """Calls a frame method in one block, in many, and through spill files."""
    return _local_runner(request, tmp_path)


def _local_runner(request, tmp_path):
    if request.param == "memory":
        return Runner(lambda frame: frame, None)
    request.getfixturevalue("tiny_pieces")
    if request.param == "blocks":
        return Runner(lambda frame: frame, None)
    return Runner(
        pl.DataFrame.lazy, polars_roc.LocalEngine(memory_limit="12kB", spill_dir=tmp_path)
    )


@pytest.fixture(params=["expression", "frame"])
def call(request):
    """Evaluates the columns `y` and `s` through either way in, and gives a frame."""

    def through_frame(data, method, /, **options):
        return getattr(pl.DataFrame(data).roc, method)("y", "s", **options)

    def through_expression(data, method, /, by=None, **options):
        frame, expr = pl.DataFrame(data), getattr(pl.col("s").roc, method)("y", **options)
        result = (
            frame.group_by(by).agg(expr).sort(by, nulls_last=True) if by else frame.select(expr)
        )
        if result["s"].dtype == pl.List:
            result = result.explode("s")
        return (
            result.unnest("s") if result["s"].dtype == pl.Struct else result.rename({"s": method})
        )

    return through_frame if request.param == "frame" else through_expression


@pytest.fixture(scope="session")
def client():
    with local_cluster() as cluster_client:
        yield cluster_client


@pytest.fixture(params=["memory", "blocks", "spilled", "dask"])
def any_run(request, tmp_path):
    """`run`, and also on uneven parts on a cluster of two processes."""
    if request.param != "dask":
        return _local_runner(request, tmp_path)
    engine = polars_roc.DaskEngine(request.getfixturevalue("client"), batch_rows=200)
    return Runner(lambda f: [f[:40].lazy(), f.clear().lazy(), f[40:].lazy()], engine, is_slow=True)
