"""A damaged source gives the full result or an error, never part of one."""

from contextlib import suppress

import numpy as np
import polars as pl
import pytest

from polars_roc import DaskEngine, LocalEngine, roc
from tests.helpers import sample

ERRORS = pl.exceptions.PolarsError, OSError
FRAME = sample(0, n=20_000)["y", "s"]


@pytest.fixture
def path(tmp_path):
    FRAME.write_parquet(tmp_path / "data.parquet", row_group_size=2000)
    return tmp_path / "data.parquet"


def split(path):
    """The file's data, and its footer."""
    content = path.read_bytes()
    footer = int.from_bytes(content[-8:-4], "little") + 8
    return content[:-footer], content[-footer:]


def cut_second_half(path):
    data, footer = split(path)
    path.write_bytes(data[: len(data) // 2] + footer)


def damaged(data, footer, rng):
    """Damage to the file's structure. Parquet cannot tell a changed value from a true one."""
    start, size = rng.integers(4, len(data)), int(len(data) * rng.random() ** 3) + 1
    return [
        data[:start] + footer,
        data[:start] + data[start + size :] + footer,
        data[:4] + data[start:] + footer,
        (data + footer)[:start],
        data + footer[: rng.integers(len(footer))],
        data + footer[rng.integers(1, len(footer)) :],
        data[:start] + bytes(len(data) - start) + footer,
        data[:start] + rng.bytes(size) + data[start:] + footer,
    ]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("memory_limit", ["1GB", "200kB"])
def test_many_kinds_of_damage(path, seed, memory_limit):
    FRAME.write_parquet(good := path.with_name("good.parquet"))
    engine, refused = LocalEngine(memory_limit=memory_limit, spill_dir=path.parent), 0
    for content in damaged(*split(path), np.random.default_rng(seed)):
        path.write_bytes(content)
        files, refused = [[path], [good, path], [path, good]][seed % 3], refused + 1
        with suppress(*ERRORS):
            found = pl.scan_parquet(files).roc.auc("y", "s", engine=engine).collect()
            assert found.equals(pl.read_parquet(files).roc.auc("y", "s"))
            assert found["n_pos"][0] + found["n_neg"][0] == len(FRAME) * len(files)
            refused -= 1
    assert refused >= 6


@pytest.mark.parametrize(
    "use",
    [
        lambda scan: scan.roc.auc("y", "s").collect(),
        lambda scan: scan.roc.confusion("y", "s", threshold=0).collect(),
        lambda scan: list(scan.roc.curve("y", "s").collect_batches()),
        lambda scan: scan.roc.curve("y", "s").roc.plot.curve(),
        lambda scan: scan.roc.report("y", "s"),
        lambda scan: scan.roc.report("y", "s", engine=LocalEngine(memory_limit="100kB")),
    ],
    ids=["auc", "confusion", "batches", "chart", "report", "spilled report"],
)
def test_half_a_file(path, use):
    cut_second_half(path)
    with pytest.raises(ERRORS):
        use(pl.scan_parquet(path))


@pytest.mark.parametrize("rows", [5000, 19_000])
def test_a_file_rewritten_between_plan_and_collect(path, rows):
    query = pl.scan_parquet(path).roc.auc("y", "s")
    FRAME[:rows].write_parquet(path, row_group_size=2000)
    with pytest.raises(ERRORS):
        query.collect()


@pytest.mark.parametrize("batch_rows", [3000, None])
@pytest.mark.thorough
def test_half_a_file_on_dask(path, client, batch_rows):
    cut_second_half(path)
    engine = DaskEngine(client, batch_rows=batch_rows)
    with pytest.raises(ERRORS):
        roc([pl.scan_parquet(path)]).auc("y", "s", engine=engine).collect()
    assert FRAME.roc.auc("y", "s", engine=engine).equals(FRAME.roc.auc("y", "s"))
