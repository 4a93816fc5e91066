import re
from html import unescape

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from polars_roc import InputError, LocalEngine
from tests import faults, slices
from tests.helpers import assert_same, sample

pytestmark = pytest.mark.slow


def said(report):
    return " ".join([report.answer, *report.findings])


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
    frame, words = faults.planted(fault, seed)
    report = faults.report(frame, [None, 0.02][seed % 2])
    assert any(re.search(words, text) for text in report.alarms), report
    assert fault != "shifted segment" or re.search(words, report.findings[0])


def test_sound_and_equal_models_raise_no_alarm_and_tie():
    report = faults.report(faults.planted(None, 0)[0], 0.02)
    assert (report.alarms, report.answer[:20]) == ([], "The data cannot tell")
    assert "No model shows a clear fall over the 16 periods." in report.findings


def test_models_are_judged_at_the_budget():
    frame, words = faults.planted("crossing curves", 0)
    leader = re.search(r"cross: (\w)", words)[1]
    assert frame.roc.report("y", ["a", "b"]).answer.startswith(f"Use {leader}")
    for budget in {"max_fpr": 0.02}, {"max_flag_rate": 0.02}, {"max_flagged": 1200}:
        report = frame.roc.report("y", ["a", "b"], **budget)
        assert report.answer.startswith(f"Use {'ab'.replace(leader, '')}: at the threshold")
        assert any(re.search(words, text) for text in report.alarms)
    assert report.tables["threshold"].select(pl.col("tp") + pl.col("fp")).max().item() <= 1200


def test_three_models_the_exception_and_a_trade():
    frame = faults.planted(None, 0, 20_000)[0]
    frame = frame.with_columns(c=pl.col("a") + pl.col("y") * pl.when(g=3).then(-0.1).otherwise(0.2))
    answer = frame.roc.report("y", ["a", "b", "c"], by="g").answer
    assert re.match(r"Use c: it beats a .* and b .*But c loses in g 3 ", answer)
    answer = frame.roc.report("y", ["a", "b"], threshold={"a": 0.5, "b": 0.1}).answer
    assert "b finds more than a" in answer
    assert "more false alarms" in answer


def test_only_the_broken_crossing_is_named():
    frame = faults.planted("dead segment", 1)[0].with_columns(
        ch=pl.col("week") % 2, g=pl.col("g") % 3
    )
    noise = np.random.default_rng(0).random(len(frame))
    frame = frame.with_columns(s=pl.when(g=2, ch=1).then(noise).otherwise(pl.col("y") + noise * 2))
    ranks = [text for text in frame.roc.report("y", "s", by=["g", "ch"]).alarms if "ranks" in text]
    assert re.fullmatch(r"s ranks worse than elsewhere in 2 \u00d7 1 \([^(]*\)\.", *ranks)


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
    [text] = re.findall(r"At a score of (\S+) or \w+, s ", said(report))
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
    assert any(f"p is weak where {slices.PLANTED['two categories']} (" in t for t in report.alarms)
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
        "under 10 values of user in a class: 7.",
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
    assert report.to_html().count('class="spec"') == len(report.charts)
    assert report.answer.startswith("No model can be judged") == (rows < 2)
    assert not re.search(r"None|nan|\u2013", said(report))


@pytest.mark.parametrize(
    "options",
    [
        {"max_fpr": 0.1, "threshold": 1},
        {"max_fpr": 2},
        {"time": "nope"},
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


@pytest.mark.parametrize("key", ["model", "name", "a", "bin"])
def test_findings_use_the_users_names(key):
    frame, words = faults.planted("dead segment", 0, 10_000)
    report = frame.roc.report("y", ["a", "b"], by=pl.col("g").alias(key))
    assert re.search(words.replace("in g", f"in {key}"), said(report))
    assert f"of them positive, by {key}." in report.to_html()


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
    assert "AUC of a was clearly low from 0 to 1" in said(report)
    assert report.alarms == []


def test_thresholds_by_segment_are_watched_over_time():
    frame = weekly(lambda _: 1.5, lambda week: -2 * (week > 9))
    chosen = frame.filter(pl.col("week") < 5).roc.threshold("y", "a", by="g", max_fpr=0.1)
    report = frame.roc.report("y", "a", by="g", time="week", threshold=chosen)
    assert re.search("the recall of a .*clearly low from 10 on", report.alarms[0])


@pytest.mark.parametrize("is_tallied", [False, True])
def test_as_much_recall_for_more_false_alarms_is_no_trade(is_tallied):
    frame = weekly(lambda _: 2).with_columns(b=np.random.default_rng(1).random(6000))
    thresholds = {"a": 1, "b": 0.155}
    frame = frame.roc.tally("y", ["a", "b"]) if is_tallied else frame
    answer = frame.roc.report("y", ["b", "a"], threshold=thresholds).answer
    assert answer.startswith("Use a. a raises fewer false alarms than b")


def test_few_clusters_are_named_as_the_cause():
    frame = weekly(lambda _: 1).with_columns(b=-pl.col("a"), metric="g", site=pl.col("week") % 3)
    report = frame.roc.report("y", ["a", "b"], by="metric", cluster="site")
    assert "too few values of site" in report.answer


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
        (DAY >= 10, "^The recall of a was clearly low from 10 on: 12.2% against 5"),
        ((DAY >= 28) & IN_1, "^In g 1, the recall of a was clearly low from 28 on"),
    ],
)
def test_a_step_is_dated_and_in_the_answer(where, words):
    frame = daily(a=SCORE - 1.2 * (pl.col("y") & where))
    report = frame.roc.report("y", "a", by="g", time="d", threshold=2)
    assert re.search(words, report.alarms[0])
    assert report.answer.endswith(report.alarms[0])


@pytest.mark.parametrize("is_tallied", [False, True])
def test_periods_without_scores_or_rows(is_tallied):
    def alarms(frame):
        frame = frame.roc.tally("y", "a", by=["g", "d"], missing="drop") if is_tallied else frame
        return frame.roc.report("y", "a", by="g", time="d", threshold=2, missing="drop").alarms

    left_out = "Rows lack a value and were left out {}from 39 on (100.0% of them)."
    assert alarms(daily(a=pl.when(DAY < 39).then(SCORE))) == [left_out.format("")]
    assert alarms(daily(a=pl.when((DAY < 39) | ~IN_1).then(SCORE))) == [left_out.format("in g 1 ")]
    assert alarms(daily().remove(IN_1, DAY > 38)) == ["There are no more rows in g 1 after 38."]
    assert alarms(daily(a=pl.when(pl.col("g") > 0).then(SCORE)).remove(IN_1, DAY % 7 > 4)) == []


def test_a_tally_shows_its_outage_without_being_asked():
    tally = daily(a=pl.when(DAY < 39).then(SCORE)).roc.tally("y", "a", by="d", missing="drop")
    assert "left out from 39 on" in tally.roc.report("y", "a", time="d").alarms[0]
    assert tally.roc.bins(pl.lit(False), "a")["n_neg"].sum() == len(daily().filter(DAY < 39))


@pytest.mark.parametrize("is_tallied", [False, True])
def test_a_model_that_skips_a_segment_is_named(is_tallied):
    frame, models = daily(b=pl.when(~IN_1).then(SCORE)), ("y", ["a", "b"])
    frame = frame.roc.tally(*models, by="g", missing="drop_each") if is_tallied else frame
    report = frame.roc.report(*models, by="g", missing="drop")
    assert report.alarms == ["Left out for lack of a score of b: 100.0% of the rows in g 1."]
    assert report.answer.endswith(report.alarms[0])


@pytest.mark.parametrize("options", [{}, {"count": "five"}])
@pytest.mark.parametrize(
    ("gaps", "blamed"),
    [
        ({"a": IN_1, "b": pl.col("g") == 2}, [("a", "1"), ("b", "2")]),
        ({"y": IN_1 & (DAY < 7), "b": ~IN_1 & (DAY < 2)}, []),
        ({"y": (pl.col("g") > 1) & (DAY < 25), "b": IN_1}, [("b", "1")]),
    ],
)
def test_only_a_models_own_gaps_are_laid_at_its_door(gaps, blamed, options):
    frame = daily(b=SCORE, five=5)[:20_000]
    frame = frame.with_columns(pl.when(~gap).then(name) for name, gap in gaps.items())
    alarms = frame.roc.report("y", ["a", "b"], by="g", missing="drop", **options).alarms
    words = "Left out for lack of a score of {}: 100.0% of the rows in g {}."
    assert sorted(text for text in alarms if "Left out" in text) == [
        words.format(*own) for own in blamed
    ]


def test_each_tallied_model_has_its_own_gaps():
    frame = daily(b=pl.when(DAY < 40).then(SCORE), a=pl.when(~IN_1).then(SCORE))
    tally = frame.roc.tally("y", ["a", "b"], by="d", missing="drop_each")
    report = tally.roc.report("y", ["a", "b"], time="d")
    assert "Rows lack a score of b and were left out from 40 on (100.0% of them)." in report.alarms
    assert f"and {frame['b'].null_count():,} rows (" in report.to_html()


def test_one_model_at_two_thresholds_is_a_trade():
    frame = daily(a=pl.when(~pl.col("y") & (DAY < 2)).then(10).otherwise(SCORE))
    report = frame.with_columns(b=SCORE).roc.report("y", ["a", "b"], threshold={"a": 2.3, "b": 2.6})
    assert "but also raises more false alarms" in report.answer


def test_a_long_break_in_the_rows_is_said_and_weekends_are_not():
    def breaks(frame):
        findings = frame.roc.report("y", "a", by="g", time="d").findings
        return [text for text in findings if "no rows" in text]

    is_out, is_weekend = DAY.is_between(20, 28), DAY % 7 > 4
    assert breaks(daily().remove(is_out)) == ["There are no rows between 19 and 29."]
    assert breaks(daily().remove(is_out, IN_1)) == ["There are no rows in g 1 between 19 and 29."]
    assert breaks(daily().remove(is_weekend)) == breaks(daily().remove(is_weekend, IN_1)) == []


def test_the_answer_says_where_the_leader_raises_more_false_alarms():
    frame = daily(b=SCORE + 0.5 * pl.col("y") + 0.6 * IN_1)
    chosen = frame.roc.threshold("y", ["a", "b"], max_fpr=0.05)
    rates = frame.filter(IN_1).roc.confusion("y", ["a", "b"], threshold=chosen)["fpr"]
    words = f"b raises more false alarms in g 1 ({rates[1]:.1%} against {rates[0]:.1%} for a)."
    assert words in frame.roc.report("y", ["a", "b"], by="g", threshold=chosen).answer


def test_late_labels_are_said_and_raise_no_alarm():
    report = daily().remove(pl.col("y"), DAY > 39).roc.report("y", "a", time="d")
    assert "There are too few positives for a verdict from 40 on." in report.findings
    report = daily(y=pl.when(DAY < 21).then("y")).roc.report("y", "a", by="g", missing="drop")
    assert re.search(r"Left out for lack of a value: \d\d\.\d% of the rows\.$", report.answer)
    assert report.alarms == []


@pytest.mark.parametrize("overall", [False, True])
def test_models_are_judged_at_their_thresholds_by_segment(overall):
    frame = daily(b=pl.when("y").then(1.4 + 0.3 * SCORE).otherwise(SCORE + 0.3 * IN_1))
    chosen = frame.roc.threshold("y", ["a", "b"], by="g", max_fpr=0.005, overall=overall)
    own = chosen.drop_nulls("g").group_by("model", maintain_order=True).agg(pl.sum("tp"))
    a, b = (f"{tp / frame['y'].sum():.1%}" for tp in own["tp"])
    report = frame.roc.report("y", ["a", "b"], by="g", threshold=chosen, features="d")
    assert report.answer.startswith(f"Use a: at the threshold it beats b (recall {a} against {b})")
    assert "goes by AUC" in frame.roc.report("y", "a", by="g", threshold=chosen[:2]).answer


def test_noise_is_not_recommended_over_a_model_that_flags_nothing():
    frame = daily(a=SCORE.clip(None, 2), b=np.random.default_rng(1).random(120_000))
    answer = frame.roc.report("y", ["a", "b"], max_fpr=0.01).answer
    assert re.fullmatch(r"b beats a .*than guessing.* Nothing at all is flagged by a\.", answer)


def test_decimal_probabilities_are_checked_as_floats_are():
    frame = faults.planted(None, 0, 20_000)[0].with_columns((SCORE / 2).round(4))
    alarms = frame.roc.report("y", "a").alarms
    assert "runs too low" in alarms[0]
    assert frame.cast({"a": pl.Decimal(7, 4)}).roc.report("y", "a").alarms == alarms


def test_a_given_threshold_is_shown_as_typed():
    report = daily(b=SCORE.cast(pl.Float32)).roc.report("y", ["a", "b"], threshold=0.3)
    assert "At a score of 0.3 or more, b finds" in said(report)


def test_one_segments_bias_is_not_the_whole_models():
    frame = faults.planted(None, 0)[0].with_columns(pl.col("g") % 4)
    frame = frame.with_columns(SCORE * pl.when(IN_1).then(0.4).otherwise(1))
    [alarm] = [a for a in frame.roc.report("y", "a", by="g").alarms if "probability" in a]
    assert alarm.startswith("As a probability, a is off in g 1 (")


def test_the_answer_says_how_many_segments_cannot_be_judged():
    frame = weekly(lambda _: 1).with_columns(g=(pl.int_range(6000) // 10).clip(0, 2))
    assert "Too small to judge: 2 of 3 segments." in frame.roc.report("y", "a", by="g").answer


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
