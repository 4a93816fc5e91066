"""examples/segments.py on a user's own files."""

import gzip
import re
import runpy
import sys
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from examples import own_data, real_data
from tests.helpers import sample

EXAMPLES = Path(__file__).parents[1] / "examples"
DAY = pl.date(2024, 1, 1) + pl.duration(days=pl.col("n") * 7 + pl.col("user") % 7)
FRAME = sample(0).select(
    pl.col("y").cast(int), "s", "g", "n", day=DAY, month="2024-0" + pl.col("n").cast(str)
)


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)

    def run(*arguments):
        monkeypatch.setattr(
            sys,
            "argv",
            [
                "segments.py",
                "--label",
                "y",
                "--score",
                "s",
                "--by",
                "g",
                "--missing",
                "raise",
                *arguments,
            ],
        )
        runpy.run_path(EXAMPLES / "segments.py")
        return capsys.readouterr().out

    return run


def printed_auc(printed, key):
    """The AUC in the table's first row for a segment."""
    return float(re.search(rf"^. {key} .*? (0\.\d+) ", printed, re.M)[1])


@pytest.mark.slow
@pytest.mark.parametrize("time", ["day", "n", "month"])
def test_csv_gives_what_parquet_gives(example, time):
    FRAME.write_parquet("own.parquet")
    FRAME.write_csv("own.csv")
    printed = example("own.csv", "--time", time)
    assert printed == example("own.parquet", "--time", time)
    assert "over the 3 " in printed
    assert Path("output/roc.html").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("own.csv", FRAME.write_csv(separator=";").encode()),
        ("own.csv", FRAME.write_csv(separator="\t").encode()),
        ("own.tsv", FRAME.write_csv(separator="\t").encode()),
        ("own.tsv.gz", gzip.compress(FRAME.write_csv(separator="\t").encode())),
        ("own.csv", FRAME.write_csv().encode() + b"\n\r\n"),
        ("own.csv", FRAME.write_csv(date_format="%Y/%m/%d").encode()),
    ],
    ids=["semicolons", "tabs", "tsv", "compressed", "blank lines", "slashes"],
)
def test_other_forms_give_what_the_clean_file_gives(example, name, content):
    FRAME.write_parquet("own.parquet")
    Path(name).write_bytes(content)
    printed = example(name, "--time", "day")
    assert printed == example("own.parquet", "--time", "day")
    assert "over the 3 " in printed


@pytest.mark.slow
def test_na_is_missing(example):
    row = pl.int_range(pl.len())
    gaps = FRAME.with_columns(
        pl.when(row % 20 != place).then(name) for place, name in enumerate(["y", "s", "g", "day"])
    )
    gaps.write_parquet("own.parquet")
    gaps.write_csv("own.csv", null_value="NA")
    options = "--time", "day", "--missing", "drop"
    assert example("own.csv", *options) == example("own.parquet", *options)


@pytest.mark.slow
def test_codes_with_leading_zeros_are_segments_of_their_own(example):
    coded = FRAME.with_columns(pl.col("g").replace_strict({0: "01", 1: "1", 2: "001"}))
    coded.write_csv("own.csv")
    printed = example("own.csv")
    for (code,), rows in coded.group_by("g"):
        assert printed_auc(printed, code) == pytest.approx(
            roc_auc_score(rows["y"], rows["s"]), abs=1e-6
        )


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["10", "2", "NA", ""], [10, 2, None, None]),
        (["10.5", "2.0"], [10.5, 2.0]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["NA", "ZA", ""], ["NA", "ZA", None]),
        (["NA"], ["NA"]),
        (["Z\u00fcrich", "Zu\u0308rich", " Z\u00fcrich "], ["Z\u00fcrich"] * 3),
    ],
    ids=["integers", "decimals", "versions", "Namibia", "only Namibia", "look alike"],
)
def test_keys(tmp_path, written, read):
    path = tmp_path / "own.csv"
    path.write_text("y;s;g\n" + "".join(f"1;0.5;{key}\n" for key in written), encoding="utf-8")
    keys = own_data.scan(path, "y", ["s"], ["g"], None).collect()["g"]
    assert (keys.dtype, keys.to_list()) == (pl.Series(read).dtype, read)


@pytest.mark.parametrize("form", ["%Y/%m/%d", "%Y/%-m/%-d %H:%M", "%Y.%m.%d"])
def test_dates_with_the_year_first_give_weeks(form):
    days = pl.datetime_range(date(2024, 1, 1), date(2024, 1, 14), eager=True)
    rows = pl.LazyFrame({"t": days.dt.to_string(form)})
    weeks = rows.select(own_data.period(rows, "t")).collect().to_series()
    assert weeks.to_list() == [date(2024, 1, 1)] * 7 + [date(2024, 1, 8)] * 7


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_another_encoding_is_named_as_the_cause(example, encoding):
    Path("own.csv").write_text("y,s,g\n1,2,Zürich\n0,1,Zürich\n", encoding=encoding)
    with pytest.raises(SystemExit, match=r"^.*'own\.csv'.*Save it as UTF-8\.$"):
        example("own.csv")


@pytest.mark.slow
def test_the_flights(example, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["real_data.py", "flights", "output/flights.parquet"])
    runpy.run_path(EXAMPLES / "real_data.py", run_name="__main__")
    options = "--label late --score old new --by carrier --time date"
    printed = example("output/flights.parquet", *options.split())
    united = real_data.flights().filter(carrier="UA")
    assert printed_auc(printed, "UA") == pytest.approx(
        roc_auc_score(united["late"], united["old"]), abs=1e-6
    )
    assert Path("output/report.html").exists()


@pytest.mark.slow
def test_the_positive_label_is_given_as_text(example):
    FRAME.write_csv("own.csv")
    assert "worse than guessing" in example("own.csv", "--positive", "0")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (None, [], "no file at 'own.csv'"),
        ("", [], "empty"),
        ("y,s,g\n", [], "no rows"),
        (FRAME.write_csv(separator="|"), [], "is no header.*commas, semicolons or tabs"),
        (FRAME.write_csv(decimal_comma=True), [], r"holds '-?\d,\d+', which is no number"),
        ("Scores of January\n" + FRAME.write_csv(), [], "header in line 1"),
        ("y,s,s,g\n1,1,2,a\n", [], "'s' twice"),
        ("y,s,g\n1,?,a\n0,1,a\n", [], r"holds '\?'"),
        ("y,s,g\n1,NA,a\n0,1,a\n", [], "--missing drop"),
        ("y,s,g\n1,,a\n0,1,a\n", [], "--missing drop"),
        ("y,s,g\nyes,2,a\nno,1,a\n", [], "--positive"),
        ("y,s,g\n1,2,a\n0,1,a,extra\n", [], "more fields"),
        ("y,s,g,t\n1,2,a,01/02/2024\n0,1,a,02/01/2024\n", ["--time", "t"], "year first"),
        ("y,s,g,t\n1,2,a,01/02/24\n0,1,a,02/01/24\n", ["--time", "t"], "year first"),
        ("y,s,g,t\n1,2,a,2024/02/01\n0,1,a,2024/02/30\n", ["--time", "t"], "2024/02/30"),
        (FRAME.write_csv(), ["--time", "week"], "no column 'week'"),
    ],
    ids=range(16),
)
def test_bad_input_gives_one_line(example, text, options, cause):
    if text is not None:
        Path("own.csv").write_text(text)
    with pytest.raises(SystemExit, match=cause) as stop:
        example("own.csv", *options)
    assert "\n" not in str(stop.value)


def test_a_file_that_is_no_parquet(example):
    Path("own.parquet").write_text("y,s\n" * 10)
    with pytest.raises(SystemExit, match=r"Failed on 'own\.parquet'"):
        example("own.parquet")
