import sys
from collections import defaultdict
from zlib import crc32

import polars as pl
import pytest

import polars_roc
from tests.helpers import Runner, local_cluster

TINY_PIECE = 32


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """By default a fixed sample of each test's cases runs, and the others are `thorough`.

    The quick subset takes fewer still, and starts no cluster or browser.
    """
    cases = defaultdict(list)
    for item in items:
        if item.get_closest_marker("thorough"):
            item.add_marker(pytest.mark.slow)
        modes = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if "client" in item.fixturenames or "dask" in map(str, modes):
            sizes = 0, 2
        else:
            sizes = (0, 3) if "charts" in item.path.parts[-2:] else (3, 6)
        cases[item.nodeid.split("[")[0], sizes].append(item)
    for (_, (quick, default)), own in cases.items():
        own.sort(key=lambda item: crc32(item.name.encode()))
        for item in own[quick:]:
            item.add_marker(pytest.mark.slow)
        for item in own[default:]:
            item.add_marker(pytest.mark.thorough)


@pytest.fixture
def tiny_pieces(monkeypatch):
    """Make a few hundred rows take the paths of millions: threads, buckets and many blocks."""
    for name, module in list(sys.modules.items()):
        if name.startswith("polars_roc") and hasattr(module, "PIECE"):
            monkeypatch.setattr(module, "PIECE", TINY_PIECE)
    monkeypatch.setattr("polars_roc._reduce.ranking.sort._FEW_ROWS", 4)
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
