import re
from datetime import date

import numpy as np
import polars as pl
import pytest

from polars_roc import InputError, LocalEngine
from tests.helpers import assert_same, sample


def planted():
    """`new` wins except in b; c is weak for both; d raises false alarms; e and f are too small."""
    rng = np.random.default_rng(0)
    g = np.array(list("abcdef")).repeat([8000, 8000, 8000, 8000, 12, 3])
    y = (rng.random(len(g)) < 0.3) & (g != "f")
    day = rng.integers(0, 28, len(g))
    old = rng.normal(y * np.where(g == "c", 0.3, 1.9 - day / 40) + 1.0 * (g == "d"))
    new = old + y * np.where(g == "b", -0.2, 0.6) + rng.normal(0, 0.1, len(g))
    frame = pl.DataFrame(
        {
            "g": g,
            "y": y,
            "old": old,
            "new": new,
            "day": np.datetime64(date(2024, 1, 1)) + day.astype("timedelta64[D]"),
        }
    )
    return frame.with_columns(old=pl.when(pl.int_range(pl.len()) >= 7).then("old"))


OPTIONS = {"by": "g", "time": pl.col("day").dt.truncate("1w"), "max_fpr": 0.05, "missing": "drop"}


def test_findings_come_first_and_omissions_last():
    page = planted().roc.report("y", ["old", "new"], **OPTIONS).to_html()
    body = page[page.index("<body>") :]
    expected = [
        r"new beats old overall \(AUC \+0\.\d+\)\. It loses in b ",
        r"weaker than elsewhere for g c \(",
        r"breaks the false positive budget of 5%: [\d.]+% in d\.",
        r"AUC of new fell from",
        *("AUC by segment", "<h2>Curves", "At the shared threshold</h2>", "Over time"),
        r"missing value: 7 ",
        r"a class has no usable rows: f\.</li>",
        r"Too small to judge.*: e\.",
    ]
    positions = [re.search(pattern, body).start() for pattern in expected]
    assert positions == sorted(positions)


@pytest.mark.parametrize("memory_limit", ["1GB", "1MB"])
def test_one_read_gives_the_public_methods_tables(memory_limit, tmp_path):
    frame, reads = planted(), []

    def source(columns, *_):
        reads.append(1)
        yield from frame.select(columns or frame.columns).iter_slices(5000)

    scan = pl.io.plugins.register_io_source(source, schema=frame.schema)
    engine = LocalEngine(memory_limit=memory_limit, spill_dir=tmp_path)
    tables = scan.roc.report("y", ["old", "new"], engine=engine, **OPTIONS).tables
    assert len(reads) == 1
    shared = {"by": "g", "overall": True, "missing": "drop"}
    assert_same(tables["summary"], frame.roc.summary("y", ["old", "new"], **shared))
    assert_same(tables["compare"], frame.roc.compare("y", ["new"], baseline="old", **shared))
    assert_same(
        tables["threshold"], frame.roc.threshold("y", ["old", "new"], max_fpr=0.05, missing="drop")
    )


def test_every_comparison_uses_the_same_rows():
    frame = sample(0).with_columns(u=pl.when(pl.col("n") > 1).then("w"))
    tables = frame.roc.report("y", ["s", "t", "u"], missing="drop").tables
    assert tables["compare"]["auc"].equals(tables["summary"]["auc"][1:])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"threshold": 0.5, "by": ["g", "n"], "weight": "w"},
        {"max_fpr": 0, "by": "g", "cluster": "user", "count": "n", "time": "g"},
        {"by": pl.col("s") > 0, "time": pl.col("n").cast(pl.String)},
    ],
)
@pytest.mark.parametrize("rows", [0, 1, 400])
@pytest.mark.slow
def test_any_input_gives_a_page(options, rows, tmp_path):
    report = sample(0)[:rows].roc.report("y", ["s", "t"], **options)
    report.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count('class="spec"') == len(
        report.charts
    )
    assert report.findings[0].startswith("No AUC") == (rows < 2)


@pytest.mark.parametrize(
    "options",
    [{"max_fpr": 0.1, "threshold": 1}, {"max_fpr": 2}, {"time": "nope"}, {"threshold": [1, 2]}],
)
def test_bad_options(options):
    with pytest.raises(InputError):
        sample(0).roc.report("y", "s", **options)


def test_a_points_score_beside_a_probability():
    frame = sample(0).with_columns(
        points=(pl.col("t") * 3 + 10).cast(pl.Int64), s=1 / (1 + (-pl.col("s")).exp()), model="g"
    )
    report = frame.roc.report("y", ["points", "s"], by="model", threshold={"points": 12, "s": 0.6})
    overall = report.tables["confusion"].filter("is_overall")
    assert overall["tp"].to_list() == [
        frame.filter(c)["y"].sum() for c in (pl.col("points") >= 12, pl.col("s") >= 0.6)
    ]
    sliders = report.charts["explorer"].to_dict()["params"][1:]
    assert sorted((s["value"], s["bind"]["step"]) for s in sliders) == [(0.6, 0.005), (12, 1)]


@pytest.mark.parametrize("key", ["model", "is_overall", "new"])
@pytest.mark.slow
def test_findings_use_the_users_names(key):
    report = planted().roc.report("y", ["old", "new"], by=pl.col("g").alias(key), missing="drop")
    assert f"new is weaker than elsewhere for {key} c (" in " ".join(report.findings)
    assert f"of them positive, by {key}." in report.to_html()


@pytest.mark.parametrize(
    ("periods", "is_certain"),
    [
        (["2024-12", "2025-01", "2025-02"], True),
        (["2024 Q4", "2025 Q1", "2025 Q2"], True),
        (["week 08", "week 09", "week 10"], True),
        (["Q4 2024", "Q1 2025", "Q2 2025"], False),
        (["Jan", "Feb", "Mar"], False),
        (["8", "9", "10"], False),
    ],
)
@pytest.mark.slow
def test_text_periods_need_a_certain_order(periods, is_certain):
    frame = sample(0).with_columns(when=pl.lit(pl.Series(periods)).gather("g"))
    ordered = frame.cast({"when": pl.Enum(periods)}).roc.report("y", "s", time="when")
    if is_certain:
        assert frame.roc.report("y", "s", time="when").findings == ordered.findings
    else:
        with pytest.raises(InputError, match="Enum"):
            frame.roc.report("y", "s", time="when")


@pytest.mark.slow
def test_the_page_does_no_work_per_segment_that_grows_with_the_segments(monkeypatch):
    def rows_read(segments):
        report, seen = sample(0, 20 * segments, segments).roc.report("y", "s", by="g"), []
        report.charts.clear()
        with monkeypatch.context() as patch:
            original = pl.DataFrame.iter_rows
            patch.setattr(
                pl.DataFrame, "iter_rows", lambda f, **o: seen.append(len(f)) or original(f, **o)
            )
            report.to_html()
        return sum(seen)

    assert rows_read(200) <= 13 * rows_read(20)


def test_a_stub_period_is_no_trend_and_raw_timestamps_are_refused():
    frame = sample(0, n=3000).with_row_index()
    finding = frame.roc.report("y", "s", time=pl.col("index") // 990).findings[-1]
    assert re.search(r"no clear change from [\d.]+ \(0\) to [\d.]+ \(2\)", finding)
    with pytest.raises(InputError, match="truncate"):
        frame.roc.report("y", "s", time="index")
