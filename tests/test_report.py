import re
from datetime import date, datetime, timedelta
from html import unescape
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from examples import fraud_data
from polars_roc import InputError, LocalEngine
from tests import faults, nights, slices
from tests.helpers import assert_same, sample

pytestmark = pytest.mark.slow


def said(report):
    return " ".join([report.answer, *report.findings])


def found(report, *columns, **where):
    """These columns of the findings that match."""
    return report.tables["findings"].filter(**where)[columns].rows()


def table(page, section):
    """The rows of the page's table, by heading."""
    part = re.search(rf'<section id="{section}">.*?</section>', page, re.S)[0]
    head, *rows = (
        [unescape(cell) for cell in re.findall(r"<t[hd][ >][^>]*?>?([^<>]*)</t[hd]>", row)]
        for row in re.findall(r"<tr.*?</tr>", part)
    )
    return [dict(zip(head, row, strict=True)) for row in rows]


def agrees(text, value):
    """Whether a printed figure is the value, rounded."""
    number = text.rstrip("%")
    return f"{value * (100 if '%' in text else 1):.{len(number.split('.')[1])}f}" == number


@pytest.mark.parametrize("fault", faults.FAULTS)
def test_each_planted_fault_is_found(fault):
    seed = faults.FAULTS.index(fault)
    frame, columns = faults.planted(fault, seed)
    report = faults.report(frame, [None, 0.02][seed % 2])
    is_alarm, start = found(report, "is_alarm", "start", **columns)[0]
    is_secondary = report.answer.startswith(f"Use {'ab'.replace(columns['model'], '')}:")
    assert is_alarm == (
        not is_secondary or start is not None or fault in ("reversed", "crossing curves")
    )


def test_sound_and_equal_models_raise_no_alarm_and_tie():
    report = faults.report(faults.planted(None, 0)[0], 0.02)
    assert report.alarms == []
    assert re.search(r"cannot be told from .*\. No check raised an alarm\.$", report.answer)
    assert "No model got clearly worse over the 16 periods." in report.findings


def test_the_readmes_faults_are_each_told_once_and_lead_to_their_evidence(tmp_path):
    payments = pl.read_parquet(fraud_data.write(tmp_path))
    options = {"by": "country", "time": "day", "every": "1w", "max_fpr": 0.005}
    features = ["device", "amount", "country"]
    report = payments.roc.report("fraud", ["champion", "challenger"], features=features, **options)
    assert report.answer.endswith(". But challenger loses to champion in India.")
    starts = [
        "In Brazil, challenger breaks the false positive budget",
        "challenger has been finding less over time",
        "In India, challenger finds less",
        "Where device is app and amount is at least 300 ",
        "challenger gives probabilities that run too high",
    ]
    assert [text[: len(start)] for text, start in zip(report.alarms, starts, strict=True)] == starts
    assert "points a week" in report.alarms[1]
    assert report.tables["findings"].columns == [
        *("kind", "model", "country", "slice", "metric", "start", "end", "estimate", "reference"),
        *("p_adjusted", "is_alarm", "text"),
    ]
    assert_links_lead_somewhere(report.to_html())


def assert_links_lead_somewhere(page):
    body = page[: page.index("</main>")]
    assert {*re.findall(r'href="#([^"]+)"', body)} <= {*re.findall(r' id="([^"]+)"', body)}


def test_models_are_judged_at_the_budget():
    frame, columns = faults.planted("crossing curves", 0)
    leader = columns["model"]
    assert frame.roc.report("y", ["a", "b"]).answer.startswith(f"Use {leader}")
    for budget in {"max_fpr": 0.02}, {"max_flag_rate": 0.02}, {"max_flagged": 1200}:
        report = frame.roc.report("y", ["a", "b"], **budget)
        assert report.answer.startswith(f"Use {'ab'.replace(leader, '')}: at the threshold")
        assert found(report, "is_alarm", **columns) == [(True,)]
    assert report.tables["threshold"].select(pl.col("tp") + pl.col("fp")).max().item() <= 1200


def test_three_models_the_exception_and_a_trade():
    frame = faults.planted(None, 0, 20_000)[0]
    frame = frame.with_columns(c=pl.col("a") + pl.col("y") * pl.when(g=3).then(-0.1).otherwise(0.2))
    answer = frame.roc.report("y", ["a", "b", "c"], by="g").answer
    assert re.match(r"Use c: it beats a .* and b .*But c loses to . or . where g is 3\.", answer)
    answer = frame.roc.report("y", ["a", "b"], threshold={"a": 0.5, "b": 0.1}).answer
    assert re.search("b finds more than a .*, but also raises more false alarms", answer)


def test_only_the_broken_crossing_is_named():
    frame = faults.planted("dead segment", 1)[0].with_columns(
        ch=pl.col("week") % 2, g=pl.col("g") % 3
    )
    noise = np.random.default_rng(0).random(len(frame))
    frame = frame.with_columns(s=pl.when(g=2, ch=1).then(noise).otherwise(pl.col("y") + noise * 2))
    report = frame.roc.report("y", "s", by=["g", "ch"])
    assert found(report, "g", "ch", kind="weak segment", metric="auc") == [(2, 1)]
    assert report.alarms[0].startswith("Where g \u00d7 ch is 2 \u00d7 1, s ")


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("scores", ["sixths", "distinct", "Float32"])
def test_the_pages_numbers_can_be_recounted_from_the_rows(scores, direction):
    frame, s = sample(0, 3000), pl.col("s") * (1 if direction == "higher" else -1)
    frame = frame.with_columns(
        {"sixths": (2 * s).round() / 6, "distinct": s, "Float32": s.cast(pl.Float32)}[scores]
    )
    report = frame.roc.report(
        "y", ["s", "t"], by="g", weight="w", max_fpr=0.2, direction={"s": direction}
    )
    page = report.to_html()
    for ranking, row in zip(table(page, "auc"), table(page, "threshold"), strict=True):
        for own in (ranking, row):
            rows = frame if own["g"] == "Overall" else frame.filter(g=int(own["g"]))
            y, w, sign = (
                rows["y"].to_numpy(),
                rows["w"].to_numpy(),
                -1 if own["Model"] == "s" and direction == "lower" else 1,
            )
            if own is ranking:
                assert agrees(
                    own["AUC"], roc_auc_score(y, sign * rows[own["Model"]], sample_weight=w)
                )
                assert own["Positives"] == f"{y.sum():,}"
                continue
            flagged = (sign * rows[own["Model"]] >= sign * float(own["Threshold"])).to_numpy()
            assert agrees(own["Recall"], np.average(flagged[y], weights=w[y]))
            assert agrees(own["False positive rate"], np.average(flagged[~y], weights=w[~y]))
            assert agrees(own["Precision"], np.average(y[flagged], weights=w[flagged]))
    [(text,)] = found(report, "text", kind="threshold", model="s")
    text = re.search(r"at a score of (\S+) or", text)[1]
    for kind, model, g, estimate in found(report, "kind", "model", "g", "estimate", metric="auc"):
        rows, sign = (
            frame.filter(g=g) if g is not None else frame,
            -1 if (model, direction) == ("s", "lower") else 1,
        )
        auc = roc_auc_score(rows["y"], sign * rows[model], sample_weight=rows["w"])
        assert estimate == pytest.approx(auc), kind
    typed = frame.roc.confusion("y", "s", threshold=float(text), weight="w", direction=direction)
    assert_same(typed["tp", "fp"], report.tables["threshold"]["tp", "fp"][:1])
    assert len(text) <= 7


@pytest.mark.parametrize("memory_limit", ["1GB", "1MB"])
def test_one_read_gives_the_public_methods_tables(memory_limit, tmp_path):
    frame, reads = faults.planted("outage", 0, 20_000)[0], []
    frame = frame.with_columns(a=pl.when(pl.int_range(pl.len()) >= 7).then("a"))

    def source(columns, *_):
        reads.append(1)
        yield from frame.select(columns or frame.columns).iter_slices(5000)

    scan = pl.io.plugins.register_io_source(source, schema=frame.schema)
    engine, drop = LocalEngine(memory_limit=memory_limit, spill_dir=tmp_path), {"missing": "drop"}
    tables = scan.roc.report(
        "y", ["a", "b"], by="g", time="week", max_fpr=0.05, engine=engine, **drop
    ).tables
    assert len(reads) == 1
    shared, roc, models = {"by": "g", "overall": True, **drop}, frame.roc, ("y", ["a", "b"])
    chosen = roc.threshold(*models, max_fpr=0.05, **drop)
    expected = {
        "summary": roc.summary(*models, **shared),
        "curve": roc.curve(*models, max_points=250, **shared),
        "compare": roc.compare("y", ["b"], baseline="a", **shared),
        "threshold": chosen,
        "confusion": roc.confusion(*models, threshold=chosen, level=0.95, **shared),
        "cohorts": roc.cohorts(*models, dimensions="g", **drop),
        "trend": roc.trend(*models, time="week", **drop),
        "bins": roc.bins(*models, **drop),
    }
    for name, own in expected.items():
        assert_same(tables[name], own, 1e-9)


def test_each_model_is_sorted_once_for_each_grouping(monkeypatch):
    from polars_roc._reduce.ranking import ranking

    sorts, original = [], ranking.sorted_pieces
    monkeypatch.setattr(ranking, "sorted_pieces", lambda rows: sorts.append(1) or original(rows))
    sample(0).roc.report("y", ["s", "t"], by="g", time="n")
    assert len(sorts) == 2 * 4


def test_on_a_cluster_and_from_tallies(client):
    from polars_roc import DaskEngine

    frame, options = sample(1, 900), {"by": "g", "time": "n", "max_fpr": 0.2}
    expected = frame.roc.report("y", "s", **options)
    assert (
        frame.lazy().roc.report("y", "s", engine=DaskEngine(client), **options).findings
        == expected.findings
    )
    tally = frame.roc.tally("y", ["s", "t"], by=["g", "n"])
    assert tally.roc.report("y", "s", **options).findings == expected.findings
    both = tally.roc.report("y", ["s", "t"], **options)
    assert both.answer.startswith("Use s")
    assert "rests on tallies" in both.to_html()


def test_weak_spots():
    frame, options = slices.rows(0, 30_000, "two categories", n_features=3)
    report = frame.roc.report("y", "p", **options)
    assert found(report, "slice", kind="weak spot", is_alarm=True) == [
        (slices.PLANTED["two categories"],)
    ]
    assert any(text.startswith("Where country is IN and device is tv (") for text in report.alarms)
    assert table(report.to_html(), "weak-spots")[0]["Slice"] == slices.PLANTED["two categories"]


def test_it_says_how_it_was_made():
    frame = sample(0, 2000).with_columns(
        pl.when(pl.int_range(pl.len()) >= 1234).then("n").alias("when"),
        hard=pl.when(pl.int_range(pl.len()) > 0).then(pl.col("s") < 0.5),
        g=pl.when(pl.int_range(pl.len()) < 1990).then("g").otherwise(7),
    )
    options = {"weight": "w", "cluster": "user", "missing": "drop", "direction": {"hard": "lower"}}
    report = frame.roc.report("y", ["s", "hard"], by="g", time="when", **options)
    page = report.to_html()
    for words in (
        "missing value: 1 row (",
        "in no period: 1,233 rows",
        "weighted by w",
        "share their user",
        "A lower score of hard",
        "hard has only two values",
        "Where g is 7, there are too few values of user with ",
        "chosen on these same rows",
    ):
        assert words in page


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"threshold": 0.5, "by": ["g", "n"], "weight": "w", "features": "user"},
        {"max_fpr": 0, "by": "g", "cluster": "user", "count": "n", "time": "g"},
        {"by": pl.col("s") > 0, "time": pl.col("n").cast(pl.String)},
        {"threshold": sample(0).roc.threshold("y", ["s", "t"], by="g"), "by": "g", "time": "n"},
    ],
    ids=range(5),
)
@pytest.mark.parametrize("rows", [0, 1, 400])
def test_any_input_gives_a_page(options, rows):
    report = sample(0)[:rows].roc.report("y", ["s", "t"], **options)
    page = report.to_html()
    assert page.count('class="spec"') == len(report.charts)
    assert_links_lead_somewhere(page)
    assert report.answer.startswith("No model can be judged") == (rows < 2)
    assert not re.search(r"None|nan|\u2013", said(report))


@pytest.mark.parametrize(
    "options",
    [
        {"max_fpr": 0.1, "threshold": 1},
        {"max_fpr": 2},
        {"time": "nope"},
        {"since": 1},
        {"time": "n", "since": date(2024, 1, 1)},
        {"min_gap": 0.1},
        {"min_gap": {"brier": 0.1}},
        {"margin": {"auc": -1}},
        {"margin": {"tpr": 0.1}},
        {"probability": {"u": True}},
        {"probability": "yes"},
        {"probability": True},
        {"threshold": [1, 2]},
        {"missing": "drop_each"},
        {"time": pl.int_range(pl.len())},
        {"by": pl.int_range(pl.len())},
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError):
        sample(0, 10_001).roc.report("y", ["s", "t"], **options)


def test_every_segment_is_in_the_page():
    page = sample(0, 30_000, 1500).roc.report("y", "s", by="g").to_html()
    assert all(
        len({row["g"] for row in table(page, name)}) == 1501 for name in ("auc", "threshold")
    )


@pytest.mark.parametrize(
    "other", [(pl.col("t") * 3 + 10).cast(pl.Int64), pl.col("t").cast(pl.Float32)], ids=str
)
def test_scores_of_two_dtypes(other):
    frame, given = sample(0).with_columns(other), {"t": 1, "s": 0.6}
    overall = frame.roc.report("y", ["t", "s"], threshold=given).tables["confusion"]
    assert overall["tp"].to_list() == [
        frame.filter(pl.col(m) >= v)["y"].sum() for m, v in given.items()
    ]


@pytest.mark.parametrize("key", ["model", "name", "a", "bin", "segment", "kind", "rows"])
def test_findings_use_the_users_names(key):
    frame, columns = faults.planted("dead segment", 0, 10_000)
    report = frame.roc.report("y", ["a", "b"], by=pl.col("g").alias(key), time="week")
    assert f"Where {key} is {columns['g']}, {columns['model']} " in said(report)
    assert f"of them positive, by {key}, over 16 periods." in report.to_html()


@pytest.mark.parametrize(
    ("periods", "is_certain"),
    [
        (["2024 Q4", "2025 Q1", "2025 Q2"], True),
        (["week 08", "week 09", "week 10"], True),
        (["Q4 2024", "Q1 2025", "Q2 2025"], False),
        (["Jan", "Feb", "Mar"], False),
        (["8", "9", "10"], False),
    ],
)
def test_text_periods_need_a_certain_order(periods, is_certain):
    frame = sample(0).with_columns(when=pl.lit(pl.Series(periods)).gather("g"))
    if is_certain:
        assert frame.roc.report("y", "s", time="when").tables["trend"]["when"].to_list() == periods
    else:
        with pytest.raises(InputError, match="Enum"):
            frame.roc.report("y", "s", time="when")


def weekly(separation, shift=lambda week: 0):
    rng = np.random.default_rng(0)
    y, week = rng.random(6000) < 0.3, rng.integers(0, 12, 6000)
    score = rng.normal(y * separation(week) + shift(week))
    return pl.DataFrame({"y": y, "week": week, "g": rng.integers(0, 2, 6000), "a": score})


@pytest.mark.parametrize(
    "separation", [lambda week: 1.2 + 1.8 * (week > 8), lambda week: 0.5 + week / 5]
)
def test_getting_better_is_no_alarm(separation):
    assert weekly(separation).roc.report("y", "a", time="week").alarms == []


def test_an_outage_at_the_start_is_a_finding():
    report = weekly(lambda week: 1.5 * (week > 1)).roc.report("y", "a", time="week")
    assert "a had a low AUC from week 0 to week 1" in said(report)
    assert report.alarms == []


def test_thresholds_by_segment_are_watched_over_time():
    frame = weekly(lambda _: 1.5, lambda week: -2 * (week > 9))
    chosen = frame.filter(pl.col("week") < 5).roc.threshold("y", "a", by="g", max_fpr=0.1)
    report = frame.roc.report("y", "a", by="g", time="week", threshold=chosen)
    assert "a has had low recall since week 10" in report.alarms[0]


@pytest.mark.parametrize("is_tallied", [False, True])
def test_as_much_recall_for_more_false_alarms_is_no_trade(is_tallied):
    frame = weekly(lambda _: 2).with_columns(b=np.random.default_rng(1).random(6000))
    thresholds = {"a": 1, "b": 0.155}
    frame = frame.roc.tally("y", ["a", "b"]) if is_tallied else frame
    answer = frame.roc.report("y", ["b", "a"], threshold=thresholds).answer
    assert re.match("Use a: .* finds about as much as b .*, with fewer false alarms", answer)


def test_few_clusters_are_named_as_the_cause():
    frame = weekly(lambda _: 1).with_columns(b=-pl.col("a"), metric="g", site=pl.col("week") % 3)
    report = frame.roc.report("y", ["a", "b"], by="metric", cluster="site")
    assert "with so few values of site" in report.answer


def daily(**changes):
    rng, n = np.random.default_rng(0), 120_000
    y = rng.random(n) < 0.05
    rows = {
        "y": y,
        "d": rng.integers(0, 42, n),
        "g": rng.integers(0, 4, n),
        "a": rng.normal(2.0 * y),
    }
    return pl.DataFrame(rows).with_columns(**changes)


DAY, SCORE, IN_1 = pl.col("d"), pl.col("a"), pl.col("g") == 1


@pytest.mark.parametrize(
    ("where", "words"),
    [
        (DAY >= 10, r"^a has had low recall since d 10 \(12.2% against 5"),
        ((DAY >= 28) & IN_1, "^Where g is 1, a has had low recall since d 28"),
    ],
)
def test_a_step_is_dated_and_in_the_answer(where, words):
    frame = daily(a=SCORE - 1.2 * (pl.col("y") & where))
    report = frame.roc.report("y", "a", by="g", time="d", threshold=2)
    [alarm] = report.alarms
    assert re.search(words, alarm)
    assert report.answer.endswith(report.tables["findings"]["text"][0])


@pytest.mark.parametrize("is_tallied", [False, True])
def test_periods_without_scores_or_rows(is_tallied):
    def alarms(frame):
        frame = frame.roc.tally("y", "a", by=["g", "d"], missing="drop") if is_tallied else frame
        report = frame.roc.report("y", "a", by="g", time="d", threshold=2, missing="drop")
        return found(report, "kind", "g", "start", "end", is_alarm=True)

    assert alarms(daily(a=pl.when(DAY < 39).then(SCORE))) == [("no scores", None, 39, 41)]
    assert alarms(daily(a=pl.when((DAY < 39) | ~IN_1).then(SCORE))) == [("no scores", 1, 39, 41)]
    assert alarms(daily().remove(IN_1, DAY > 38)) == [("no rows", 1, 39, 41)]
    assert alarms(daily(a=pl.when(pl.col("g") > 0).then(SCORE)).remove(IN_1, DAY % 7 > 4)) == []


def test_a_tally_shows_its_outage_without_being_asked():
    tally = daily(a=pl.when(DAY < 39).then(SCORE)).roc.tally("y", "a", by="d", missing="drop")
    assert "100.0% of the rows since d 39" in tally.roc.report("y", "a", time="d").alarms[0]
    assert tally.roc.bins(pl.lit(False), "a")["n_neg"].sum() == len(daily().filter(DAY < 39))


@pytest.mark.parametrize("is_tallied", [False, True])
def test_a_model_that_skips_a_segment_is_named(is_tallied):
    frame, models = daily(b=pl.when(~IN_1).then(SCORE)), ("y", ["a", "b"])
    frame = frame.roc.tally(*models, by="g", missing="drop_each") if is_tallied else frame
    report = frame.roc.report(*models, by="g", missing="drop")
    assert report.alarms == ["Where g is 1, b has no score for 100.0% of the rows."]
    assert report.answer.endswith(report.alarms[0])


@pytest.mark.parametrize("options", [{}, {"count": "five"}])
@pytest.mark.parametrize(
    ("gaps", "blamed"),
    [
        ({"a": IN_1, "b": pl.col("g") == 2}, [("a", 1, 1), ("b", 2, 1)]),
        ({"y": IN_1 & (DAY < 7), "b": ~IN_1 & (DAY < 2)}, []),
        ({"y": (pl.col("g") > 1) & (DAY < 25), "b": IN_1}, [("b", 1, 1)]),
    ],
)
def test_only_a_models_own_gaps_are_laid_at_its_door(gaps, blamed, options):
    frame = daily(b=SCORE, five=5)[:20_000]
    frame = frame.with_columns(pl.when(~gap).then(name) for name, gap in gaps.items())
    report = frame.roc.report("y", ["a", "b"], by="g", missing="drop", **options)
    assert sorted(found(report, "model", "g", "estimate", kind="no scores")) == blamed


def test_each_tallied_model_has_its_own_gaps():
    frame = daily(b=pl.when(DAY < 40).then(SCORE), a=pl.when(~IN_1).then(SCORE))
    tally = frame.roc.tally("y", ["a", "b"], by="d", missing="drop_each")
    report = tally.roc.report("y", ["a", "b"], time="d")
    assert found(report, "model", "start", kind="no scores") == [("b", 40), ("a", None)]
    assert f"and {frame['b'].null_count():,} rows (" in report.to_html()


def test_one_model_at_two_thresholds_is_a_trade():
    frame = daily(a=pl.when(~pl.col("y") & (DAY < 2)).then(10).otherwise(SCORE))
    report = frame.with_columns(b=SCORE).roc.report("y", ["a", "b"], threshold={"a": 2.3, "b": 2.6})
    assert "but also raises more false alarms" in report.answer


def test_a_long_break_in_the_rows_is_said_and_weekends_are_not():
    def breaks(frame):
        return found(
            frame.roc.report("y", "a", by="g", time="d"), "g", "start", "end", kind="no rows"
        )

    is_out, is_weekend = DAY.is_between(20, 28), DAY % 7 > 4
    assert breaks(daily().remove(is_out)) == [(None, 20, 28)]
    assert breaks(daily().remove(is_out, IN_1)) == [(1, 20, 28)]
    assert breaks(daily().remove(is_weekend)) == breaks(daily().remove(is_weekend, IN_1)) == []


def test_it_says_where_the_leader_raises_more_false_alarms():
    frame = daily(b=SCORE + 0.5 * pl.col("y") + 0.6 * IN_1)
    chosen = frame.roc.threshold("y", ["a", "b"], max_fpr=0.05)
    rates = frame.filter(IN_1).roc.confusion("y", ["a", "b"], threshold=chosen)["fpr"]
    report = frame.roc.report("y", ["a", "b"], by="g", threshold=chosen)
    [row] = found(report, "g", "reference", "estimate", kind="loses", metric="fpr", model="b")
    assert row == pytest.approx((1, *rates))


def a_year(**changes):
    """Calibrated probabilities `a` over 2025, and a weaker model `b`."""
    rng, n = np.random.default_rng(0), 100_000
    x, more = rng.normal(size=(2, n))
    a, b = (1 / (1 + np.exp(2.5 - logit)) for logit in (1.2 * x + 0.8 * more, 1.1 * x))
    rows = {"y": rng.random(n) < a, "a": a, "b": b, "x": x, "g": rng.integers(0, 4, n)}
    days = np.datetime64("2025-01-01") + rng.integers(0, 365, n).astype("timedelta64[D]")
    return pl.DataFrame(rows | {"day": days}).with_columns(**changes)


MONTH, MONTHLY = pl.col("day").dt.month(), {"time": "day", "every": "1mo"}


def test_a_month_without_rows_or_positives_is_not_blamed_on_the_model():
    report = a_year().remove(MONTH == 6).roc.report("y", "a", by="g", **MONTHLY)
    assert report.alarms == ["There were no rows in June."]
    report = a_year(y=pl.col("y") & (MONTH != 6)).roc.report("y", "a", by="g", **MONTHLY)
    assert report.alarms == ["The labels hold no positives in June; they seem to have stopped."]
    june = next(row for row in table(report.to_html(), "periods") if row["Month"] == "June")
    assert june["Positives"] == "0"


@pytest.mark.parametrize("every", ["1d", "1w", "1mo"])
@pytest.mark.parametrize("lacking", [None, False])
def test_labels_that_lag_are_said_and_raise_no_alarm(every, lacking):
    def report(days):
        is_known = pl.col("day") <= date(2025, 12, 31) - timedelta(days)
        rows = a_year(y=pl.when(is_known).then("y").otherwise(lacking))
        return rows.roc.report("y", "a", time="day", every=every, missing="drop")

    assert (lagging := report(5)).alarms == []
    assert every == "1mo" or found(lagging, "is_alarm", kind="late labels") == [(False,)]
    assert report(40).tables["findings"]["kind", "is_alarm"].row(0) == ("no labels", True)


def test_an_old_model_that_now_wins_is_the_answer():
    frame = a_year(a=pl.when(MONTH < 11).then(SCORE).otherwise(SCORE / 3))
    report = frame.roc.report("y", ["b", "a"], max_fpr=0.02, **MONTHLY)
    assert re.match(r"Over all rows, .*a beats b .*But b now wins: .*since November", report.answer)


def test_an_alarm_for_false_positives_has_its_chart_and_rows():
    frame = a_year(a=pl.when(MONTH == 6, ~pl.col("y")).then(SCORE**0.7).otherwise(SCORE))
    report = frame.roc.report("y", "a", threshold=0.3, probability=False, **MONTHLY)
    assert "a had a high false positive rate in June" in report.alarms[0]
    page = report.to_html()
    assert 'href="#trend_fpr-chart"' in page
    assert_links_lead_somewhere(page)
    [june] = [row for row in table(page, "periods") if row["Month"] == "June"]
    rate = frame.filter(MONTH == 6, ~pl.col("y")).select((SCORE >= 0.3).mean()).item()
    assert agrees(june["False positive rate"], rate)


@pytest.mark.parametrize("options", [{}, {"max_fpr": 0.05}])
def test_a_model_that_is_exactly_right_has_no_weak_spot_to_answer_for(options):
    report = a_year().roc.report("y", "a", features="x", **options)
    assert report.alarms == []
    assert "as its own probabilities foresee" in said(report)


def test_ranks_are_no_probabilities_unless_the_user_says_so():
    frame = a_year(a=SCORE.rank() / pl.len())
    assert (report := frame.roc.report("y", "a")).alarms == []
    assert "as percentile ranks are" in report.to_html()
    assert "run too high" in frame.roc.report("y", "a", probability={"a": True}).alarms[0]
    assert a_year(a=SCORE / 2).roc.report("y", "a", probability=False).alarms == []


def test_a_segment_that_is_off_the_other_way_is_named():
    report = a_year(
        a=SCORE * pl.when(IN_1).then(1.4).otherwise(0.6).clip(None, 1 / SCORE)
    ).roc.report("y", "a", by="g")
    rows = found(report, "g", "estimate", "reference", kind="calibration")
    assert {g: predicted > observed for g, predicted, observed in rows} == {None: False, 1: True}


@pytest.mark.parametrize("since", [date(2025, 12, 10), "2025-12-01", datetime(2025, 12, 1, 8)])
def test_since_keeps_only_what_is_new(since):
    def alarms(*changes, **options):
        frame = a_year()
        for where, factor in changes:
            frame = frame.with_columns(a=pl.when(where).then(SCORE * factor).otherwise(SCORE))
        options |= {"by": "g", "threshold": 0.2, "since": since, **MONTHLY}
        report = frame.roc.report("y", "a", **options)
        return {(g, start.month) for g, start in found(report, "g", "start", is_alarm=True)}

    assert alarms((IN_1, 0.5), (MONTH == 5, 0.3)) == alarms((MONTH >= 10, 0.5)) == set()
    assert (None, 12) in alarms((MONTH >= 10, 0.5), (MONTH == 12, 0.5))
    assert (1, 12) in alarms(((MONTH == 12) & IN_1, 0.4))
    assert alarms(((MONTH == 12) & IN_1, 0.4), min_gap={"recall": 0.9}) == set()


def test_an_outage_that_began_before_since_is_no_all_clear():
    options = {"time": "d", "since": 40, "threshold": 2, "missing": "drop"}
    stopped = daily().filter(DAY < 35).roc.report("y", "a", **options)
    assert stopped.alarms == ["There have been no rows since d 35."]
    unlabelled = daily(y=pl.when(DAY < 30).then("y")).roc.report("y", "a", **options)
    assert unlabelled.alarms == []
    assert unlabelled.answer.endswith("since d 30; labels seem to have stopped.")


def test_an_outage_in_all_rows_is_not_blamed_on_the_only_large_segment():
    g = pl.when(pl.int_range(pl.len()) % 100 == 0).then("g").otherwise(0)
    frame = daily(a=pl.when(DAY < 41).then(SCORE), g=g)
    report = frame.roc.report("y", "a", by="g", time="d", threshold=2, missing="drop")
    assert found(report, "kind", "g", is_alarm=True) == [("no scores", None)]


def test_since_is_read_as_the_periods_are_written():
    days = daily(d=pl.date(2024, 1, 1) + pl.duration(days=DAY))
    in_tokyo = datetime(2024, 2, 5, tzinfo=ZoneInfo("Asia/Tokyo"))
    assert "since 5 February began" in days.roc.report("y", "a", time="d", since=in_tokyo).answer
    weeks = days.with_columns(DAY.dt.strftime("%G-W%V"))
    with pytest.raises(InputError, match="written like '2024-W06'"):
        weeks.roc.report("y", "a", time="d", since="2024-02-05")


def test_a_beaten_model_raises_no_standing_alarm_when_the_best_are_tied():
    frame = daily(b=SCORE, weak=SCORE - 1.5 * (pl.col("y") & IN_1))
    report = frame.roc.report("y", ["weak", "a", "b"], by="g")
    assert report.alarms == []
    assert found(report, "g", kind="weak segment", model="weak", metric="auc") == [(1,)]


@pytest.mark.parametrize("fault", [None, *nights.FAULTS])
def test_a_night_on_real_tallies(fault):
    report, largest = nights.night("stops", 2, fault)
    assert nights.is_first_alarm(report, largest, fault) if fault else report.alarms == []


def test_the_gate_is_that_of_compare_and_goes_into_markdown():
    name, margin = "<b>@all</b> *|", {"auc": 0.02, "recall": 0.05}
    frame, shared = a_year().rename({"a": name}), {"by": "g", "max_fpr": 0.1, "margin": margin}
    report = frame.roc.report("y", ["b", name], **shared)
    expected = frame.roc.compare(
        "y", [name], baseline="b", metric=list(margin), overall=True, **shared
    )
    assert_same(report.tables["gate"], expected)
    assert report.passed is True
    assert frame.roc.report("y", name).passed is None
    failing = frame.roc.report("y", [name, "b"], **shared)
    assert failing.passed is False
    assert "**The gate failed" in (text := failing.to_markdown())
    assert "Use \\<b\\>@\N{WORD JOINER}all\\</b\\> \\*\\|: " in text
    assert table(failing.to_html(), "gate")[0]["Outcome"] == "failed"


@pytest.mark.parametrize("overall", [False, True])
def test_models_are_judged_at_their_thresholds_by_segment(overall):
    frame = daily(b=pl.when("y").then(1.4 + 0.3 * SCORE).otherwise(SCORE + 0.3 * IN_1))
    chosen = frame.roc.threshold("y", ["a", "b"], by="g", max_fpr=0.005, overall=overall)
    own = chosen.drop_nulls("g").group_by("model", maintain_order=True).agg(pl.sum("tp"))
    a, b = (f"{tp / frame['y'].sum():.1%}" for tp in own["tp"])
    report = frame.roc.report("y", ["a", "b"], by="g", threshold=chosen, features="d")
    assert report.answer.startswith(f"Use a: at the threshold it beats b (recall {a} against {b})")
    assert "judged by AUC" in frame.roc.report("y", "a", by="g", threshold=chosen[:2]).to_html()


def test_noise_is_not_recommended_over_a_model_that_flags_nothing():
    frame = daily(a=SCORE.clip(None, 2), b=np.random.default_rng(1).random(120_000))
    report = frame.roc.report("y", ["a", "b"], max_fpr=0.01)
    assert re.fullmatch(r"Over all rows, .*b beats a .*But b .*than guessing.*", report.answer)
    assert report.alarms[0] == "a flags nothing, since no threshold fits the budget."


def test_decimal_probabilities_are_checked_as_floats_are():
    frame = faults.planted(None, 0, 20_000)[0].with_columns((SCORE / 2).round(4))
    alarms = frame.roc.report("y", "a").alarms
    assert "run too low" in alarms[0]
    assert frame.cast({"a": pl.Decimal(7, 4)}).roc.report("y", "a").alarms == alarms


def test_a_given_threshold_is_shown_as_typed():
    report = daily(b=SCORE.cast(pl.Float32)).roc.report("y", ["a", "b"], threshold=0.3)
    assert found(report, "text", kind="threshold", model="b")[0][0].endswith(
        "score of 0.3 or more."
    )


def test_one_segments_bias_is_not_the_whole_models():
    frame = faults.planted(None, 0)[0].with_columns(pl.col("g") % 4)
    frame = frame.with_columns(SCORE * pl.when(IN_1).then(0.4).otherwise(1))
    assert found(frame.roc.report("y", "a", by="g"), "g", kind="calibration") == [(1,)]


def test_it_says_why_segments_cannot_be_judged():
    frame = weekly(lambda _: 1).with_columns(g=(pl.int_range(6000) // 10).clip(0, 2))
    frame = frame.with_columns(g=pl.when(pl.col("week") == 5, ~pl.col("y")).then(3).otherwise("g"))
    assert found(frame.roc.report("y", "a", by="g"), "text", kind="too few") == [
        ("Where g is 0, there are too few positives to judge by.",),
        ("Where g is 1, there are too few positives to judge by.",),
        ("Where g is 3, there are no positives to judge by.",),
    ]


@pytest.mark.parametrize(("shift", "n_alarms"), [(40, 0), (48, 1)])
def test_an_alarm_needs_more_evidence_than_a_verdict(shift, n_alarms):
    """A page holds many tests, which share one risk of a false alarm."""
    row = np.arange(2000)
    y, g = row % 2 == 0, row // 1000
    frame = pl.DataFrame({"y": y, "g": g, "a": row // 2 % 500 + y * (250 - shift * g)})
    assert frame.roc.cohorts("y", "a", dimensions="g")["p_adjusted"].max() < 0.02
    assert (
        sum("ranks worse" in text for text in frame.roc.report("y", "a", by="g").alarms) == n_alarms
    )


def test_scores_that_move_while_labels_are_to_come_raise_an_alarm():
    def report(factor):
        is_late = pl.col("day") >= date(2025, 12, 22)
        rows = a_year(
            y=pl.when(~is_late).then("y"), a=SCORE * pl.when(is_late).then(factor).otherwise(1)
        )
        return rows.roc.report("y", "a", time="day", every="1w", missing="drop")

    assert report(1).alarms == []
    moved = report(0.3)
    assert found(moved, "kind", "start", is_alarm=True) == [("scores moved", date(2025, 12, 22))]
    assert_links_lead_somewhere(page := moved.to_html())
    slope = moved.tables["calibration"].filter(metric="calibration_slope")["estimate"].item()
    assert f"For a, the slope is {slope:.2f} (" in page
