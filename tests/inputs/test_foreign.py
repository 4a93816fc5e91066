"""pandas, Arrow and DuckDB data."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from polars_roc import DaskEngine, InputError, roc
from tests.helpers import assert_same, sample

FRAME = sample(0)
FORMS = {
    "table": pl.DataFrame.to_arrow,
    "pandas": pl.DataFrame.to_pandas,
    "pandas with an index": lambda frame: frame.to_pandas().set_index("g"),
    "reader": lambda frame: frame.to_arrow().to_reader(max_chunksize=50),
    "duckdb": lambda frame: duckdb.from_arrow(frame.to_arrow()),
}
WITH_ODD_COLUMN = {
    "mixed objects": lambda: FRAME.to_pandas().assign(odd=[1, "a", object(), None] * 100),
    "interval": lambda: duckdb.from_arrow(FRAME.to_arrow()).project("*, interval 1 day as odd"),
    "twice": lambda: pa.table(
        [*FRAME.to_arrow(), FRAME["n"], FRAME["n"]], [*FRAME.columns, "odd", "odd"]
    ),
    "objects": lambda: FRAME.with_columns(pl.Series("odd", [object()] * 400, pl.Object)),
    "lazy objects": lambda: WITH_ODD_COLUMN["objects"]().lazy(),
}


@pytest.fixture(params=["local", "dask"])
def engine(request):
    return DaskEngine(request.getfixturevalue("client")) if request.param == "dask" else None


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.slow
def test_streams_give_a_dataframe(form, engine):
    found = roc(FORMS[form](FRAME)).auc("y", "s", by="g", engine=engine)
    assert_same(found, FRAME.roc.auc("y", "s", by="g"))
    report = roc(FORMS[form](FRAME)).report("y", "s", engine=engine)
    assert report.findings == FRAME.roc.report("y", "s").findings


@pytest.mark.parametrize("kind", WITH_ODD_COLUMN)
def test_a_column_matters_only_if_it_is_used(kind, engine):
    found = roc(WITH_ODD_COLUMN[kind]()).auc("y", "s", by="g", engine=engine)
    assert_same(found.lazy().collect(), FRAME.roc.auc("y", "s", by="g"))
    with pytest.raises(InputError, match="'odd'"):
        roc(WITH_ODD_COLUMN[kind]()).auc("y", "s", by="odd", engine=engine)


def test_a_reader_gives_one_result():
    reader = FORMS["reader"](FRAME)
    with pytest.raises(InputError, match="'nope'"):
        roc(reader).auc("y", "nope")
    assert roc(reader).auc("y", "s").equals(FRAME.roc.auc("y", "s"))
    with pytest.raises(InputError, match="has been read"):
        roc(reader).auc("y", "s")


def test_a_reader_that_others_have_emptied_is_refused():
    reader = FORMS["reader"](FRAME)
    reader.read_all()
    with pytest.raises(InputError, match="has been read"):
        roc(reader).auc("y", "s")
    assert roc(FORMS["duckdb"](FRAME).limit(0)).auc("y", "s").row(0) == (None, 0, 0)


def test_a_reader_that_fails_gives_no_result_then_or_later():
    def batches():
        yield from FRAME.to_arrow().to_batches(100)[:2]
        raise ConnectionError("lost")

    reader = pa.RecordBatchReader.from_batches(FRAME.to_arrow().schema, batches())
    with pytest.raises(Exception, match="lost"):
        roc(reader).auc("y", "s")
    with pytest.raises(InputError, match="has been read"):
        roc(reader).auc("y", "s")


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.table], ids=["pandas", "arrow"])
@pytest.mark.parametrize(
    ("key", "names"),
    [
        (lambda g: pd.cut(g * 10, [-1, 5, 10, 100]), ["(-1, 5]", "(5, 10]", "(10, 100]"]),
        (
            lambda g: pd.Categorical.from_codes(g, ["low", "mid", "high"], True),
            ["low", "mid", "high"],
        ),
        (lambda g: pd.Categorical.from_codes(g, [3, 1, 2], True), ["3", "1", "2"]),
        (
            lambda g: pd.period_range("2024-11", periods=3, freq="M")[g],
            ["2024-11", "2024-12", "2025-01"],
        ),
    ],
    ids=["cut", "ordered", "ordered numbers", "periods"],
)
def test_pandas_keys_keep_their_names_and_order(convert, key, names):
    data = FRAME.to_pandas()
    data = convert(data.assign(g=key(data["g"].to_numpy())))
    cohorts = roc(data).cohorts("y", "s", dimensions="g")
    assert cohorts["cohort"].to_list() == names
    assert np.array_equal(cohorts["auc"], FRAME.roc.auc("y", "s", by="g")["auc"])
    spec = roc(data).auc("y", "s", by="g").roc.plot.auc().to_json()
    assert all(name in spec for name in names)


def test_intervals_that_pandas_wrote_to_parquet_are_readable(tmp_path):
    data = FRAME.to_pandas()
    data.assign(g=pd.IntervalIndex.from_breaks([0, 1, 2, 3])[data["g"]]).to_parquet(tmp_path / "a")
    cohorts = pl.scan_parquet(tmp_path / "a").roc.cohorts("y", "s", dimensions="g").collect()
    assert cohorts["cohort"].to_list() == ["(0, 1]", "(1, 2]", "(2, 3]"]
