"""examples/segments.py on a user's own files."""

import runpy
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.helpers import sample

EXAMPLES = Path(__file__).parents[1] / "examples"
DAY = pl.date(2024, 1, 1) + pl.duration(days=pl.col("n") * 7)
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


@pytest.mark.slow
@pytest.mark.parametrize("time", ["day", "n", "month"])
def test_csv_gives_what_parquet_gives(example, time):
    FRAME.write_parquet("own.parquet")
    FRAME.write_csv("own.csv")
    printed = example("own.csv", "--time", time)
    assert printed == example("own.parquet", "--time", time)
    assert "over the 3 periods." in printed
    assert Path("output/roc.html").exists()


@pytest.mark.slow
def test_the_positive_label_is_given_as_text(example):
    FRAME.write_csv("own.csv")
    assert "worse than guessing" in example("own.csv", "--positive", "0")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (None, [], "no file at 'own.csv'"),
        ("", [], "empty"),
        (FRAME.write_csv(separator=";"), [], "'y;s;g;n;day;month'.*commas"),
        (FRAME.write_csv(decimal_comma=True), [], r"holds '-?\d,\d+', which is no number"),
        ("Scores of January\n" + FRAME.write_csv(), [], "header in line 1"),
        ("y,s,s,g\n1,1,2,a\n", [], "'s' twice"),
        ("y,s,g\n1,NA,a\n0,1,a\n", [], "holds 'NA'"),
        ("y,s,g\n1,,a\n0,1,a\n", [], "--missing drop"),
        ("y,s,g\nyes,2,a\nno,1,a\n", [], "--positive"),
        ("y,s,g\n1,2,a\n0,1,a,extra\n", [], "more fields"),
        ("y,s,g,t\n1,2,a,01/02/2024\n0,1,a,02/01/2024\n", ["--time", "t"], "year first"),
        (FRAME.write_csv(), ["--time", "week"], "no column 'week'"),
    ],
    ids=range(12),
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
