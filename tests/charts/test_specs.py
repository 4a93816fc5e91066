import json
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from xml.etree import ElementTree

import altair as alt
import numpy as np
import polars as pl
import pytest
import vl_convert

import polars_roc
from polars_roc import InputError
from tests import faults, slices
from tests.charts.examples import CHARTS, build, many_points, rare
from tests.helpers import sample

each_chart = pytest.mark.parametrize("kind", CHARTS)


def texts(chart):
    svg = ElementTree.fromstring(vl_convert.vegalite_to_svg(chart.to_dict(validate=False)))
    return [" ".join(node.itertext()) for node in svg.iter("{http://www.w3.org/2000/svg}text")]


def datasets(spec):
    parts = spec.get("layer") or spec.get("concat") or []
    own = [spec["data"]["values"]] if "values" in spec.get("data", {}) else []
    return [json.loads(text, parse_constant=pytest.fail) for text in own] + [
        rows for part in parts for rows in datasets(part)
    ]


def drawn(chart, field):
    """The data rows that have `field`."""
    return [row for rows in datasets(chart.to_dict(validate=False)) for row in rows if field in row]


@each_chart
def test_every_chart_exports(kind, tmp_path):
    frame = sample(1, n=300, segments=2).with_columns(pl.col("s").replace(0, float("inf")))
    chart = build(kind, frame, ["s", "t"])
    signatures = {
        "html": b"<!doctype",
        "svg": b"<svg",
        "png": b"\x89PNG",
        "pdf": b"%PDF",
        "json": b"{",
    }
    for suffix in signatures if kind in ("curve", "explorer") else ["json"]:
        polars_roc.save(chart, tmp_path / f"chart.{suffix}")  # This validates against the schema.
        assert (tmp_path / f"chart.{suffix}").read_bytes().startswith(signatures[suffix])
    spec = json.loads((tmp_path / "chart.json").read_text(), parse_constant=pytest.fail)
    assert all(datasets(spec))
    assert not spec.keys() & {"data", "datasets"}  # Streamlit would make frames of those.


@each_chart
@pytest.mark.parametrize("rows", [0, 1], ids=["empty", "one class"])
def test_a_result_with_nothing_to_draw_still_renders(kind, rows):
    found = texts(build(kind, sample(0)[:rows]))
    assert found
    if rows and kind not in ("lift", "calibration"):  # Those are defined for one class.
        assert any(re.search("Undefined|No threshold", text) for text in found)


def test_a_failed_export_leaves_the_file_alone(tmp_path):
    path = tmp_path / "chart.svg"
    path.write_text("before")
    chart = build("curve", sample(0))
    with pytest.raises(ValueError, match="conversion failed"):
        polars_roc.save(chart.transform_filter("(("), path)
    with pytest.raises(InputError, match=r"\.html, \.json"):
        polars_roc.save(chart, tmp_path / "chart.jpg")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("chart.svg", "before")
    ]


@pytest.mark.thorough
def test_charts_combine_and_restyle_without_global_settings():
    before = alt.theme.active, alt.data_transformers.active, alt.data_transformers.options
    frame = sample(0)
    curve, pr, auc, explorer = (build(kind, frame) for kind in ("curve", "pr", "auc", "explorer"))
    note = (
        alt.Chart(pl.DataFrame({"x": [0.5], "y": [0.1]}))
        .mark_text(text="mine")
        .encode(x="x:Q", y="y:Q")
    )
    combined = ((curve + note) | (note + pr) | auc) & explorer & build("facet", frame)
    found = texts(combined.properties(title="All").configure_view(stroke=None))
    assert [
        len((own | curve).to_dict()["concat"]) for own in (explorer, build("facet", frame))
    ] == [2, 2]
    assert {"mine", "All", "Precision and recall", "Threshold explorer"} <= set(found)
    assert before == (alt.theme.active, alt.data_transformers.active, alt.data_transformers.options)


def test_long_curves_are_thinned_but_keep_their_shape_and_auc():
    frame = many_points(600_000)
    chart = frame.lazy().roc.curve("y", "s", by="g").roc.plot.curve(log_fpr=True)
    assert len(chart.to_json()) < 150_000
    assert {f"{g} (AUC {auc:.3f})" for g, auc, *_ in frame.roc.auc("y", "s", by="g").rows()} <= set(
        texts(chart)
    )
    full, line = frame.filter(g=0).roc.curve("y", "s"), drawn(chart, "curve")[0]
    for scale in (np.asarray, lambda rate: np.log10(np.maximum(rate, 1e-6)) / 6):
        x, kept_x = scale(full["fpr"].to_numpy()), scale(line["fpr"])
        along, kept_along = x + full["tpr"].to_numpy(), kept_x + line["tpr"]
        assert np.abs(np.interp(along, kept_along, kept_x) - x).max() < 1 / 340  # One pixel.


def test_row_order_of_a_result_does_not_matter():
    curves = sample(0).roc.curve("y", "s")
    [found], [expected] = (drawn(c.roc.plot.curve(), "curve") for c in (curves.reverse(), curves))
    assert list(found.values()) == list(expected.values())


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("max_points", [None, 30])
@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32, pl.Float16])
def test_every_threshold_shown_flags_the_same_rows(dtype, max_points, direction):
    frame = pl.concat([sample(0, 150), sample(1, 150).with_columns(pl.col("s") / 3 + 9)]).cast(
        {"s": dtype}
    )
    for scores in ["s"], ["s", "t"]:  # Beside another, the thresholds are Float64.
        curve = frame.roc.curve("y", scores, max_points=max_points, direction=direction)
        line = drawn(curve.roc.plot.curve(), "threshold")[0]
        typed = frame.roc.confusion(
            "y", "s", threshold=list(map(float, line["threshold"][1:])), direction=direction
        )
        assert typed["tp", "fp"].equals(curve.filter(model="s")["tp", "fp"][1:])
        assert max_points or np.median(list(map(len, line["threshold"]))) <= 6


def test_rare_positives_fill_the_charts():
    frame = rare()
    curve = frame.roc.curve("y", "s")
    [bins] = drawn(curve.roc.plot.scores(), "Positives")
    assert max(bins["Positives"] + bins["Negatives"]) < 0.15
    overlaps = [
        [text for text in texts(own.roc.plot.scores()) if "Overlap" in text]
        for own in (curve, frame.roc.curve("y", pl.col("s").log()))
    ]
    assert overlaps == [[f"Overlap {1 - frame.roc.summary('y', 's')['ks'].item():.1%}"]] * 2
    assert str(frame.roc.threshold("y", "s")["tp"].item()) in texts(curve.roc.plot.explorer())
    assert "0.01%" in texts(curve.roc.plot.det())
    cells = pl.DataFrame({"threshold": 1, "tp": 1, "fn": 1, "fp": 51, "tn": 399_949})
    assert {"0.013% of negatives", "99.987% of negatives"} <= set(texts(cells.roc.plot.confusion()))


def test_a_lone_distribution_is_named():
    curves = sample(0).roc.curve("y", ["s", "t"], by="g").filter(g=1, model="t")
    assert curves.roc.plot.scores().title["subtitle"][0] == "1 \N{MIDDLE DOT} t"


def test_whole_scores_make_no_comb():
    frame = pl.DataFrame({"s": np.tile(np.arange(300, 851), 2)}).with_columns(
        y=pl.int_range(1102) < 551
    )
    [bins] = drawn(frame.roc.curve("y", "s").roc.plot.scores(), "Positives")
    assert len(set(bins["Positives"][1:-1])) == 1


@pytest.mark.thorough
def test_a_users_rule_on_the_error_chart_lies_at_its_rate():
    rule = alt.Chart(pl.DataFrame({"fpr": [0.2]})).mark_rule(color="#123456").encode(x="fpr:Q")
    chart = build("det", many_points()) + rule
    for whole in chart, chart | build("auc", sample(0)), build("auc", sample(0)) & chart:
        svg = vl_convert.vegalite_to_svg(whole.to_dict(validate=False))
        at_rule = re.search(r'translate\(([\d.]+),0\)"[^>]*#123456', svg)[1]
        at_tick = re.search(r'"middle" transform="translate\(([\d.]+),1\d\)"[^>]*>20%', svg)[1]
        assert 100 < float(at_rule) == pytest.approx(float(at_tick), abs=1)


def test_the_most_extreme_segments_are_drawn():
    result = sample(0, 16_000, 80).roc.auc("y", ["s", "t"], by="g")
    names = {row["name"] for row in drawn(result.roc.plot.auc(), "rank")}
    assert len(names) == 60
    assert {str(g) for g in result.sort("auc")["g"].gather([0, 1, -2, -1])} <= names


def test_each_model_starts_at_its_own_threshold():
    curves = sample(1).with_columns(pl.col("s", "t").round()).roc.curve("y", ["s", "t"])
    rows = drawn(curves.roc.plot.explorer(start={"s": 0.25, "t": 2}), "start")
    assert [row["text"][row["start"]] for row in rows] == ["1", "2"]


def test_a_start_that_would_go_unused_is_refused():
    frame = sample(1)
    one, both = (frame.roc.curve("y", scores).roc.plot for scores in ("t", ["s", "t"]))
    for plot, start in [
        (both, {"s": 0, "typo": 1}),
        (one, {"s": 0, "t": 1}),
        (one, float("nan")),
        (both, {"s": [0, 1]}),
    ]:
        with pytest.raises(InputError, match="`start`"):
            plot.explorer(start=start)
    assert drawn(one.explorer(start={"t": 1}), "start") == drawn(one.explorer(start=1), "start")


def band_of(frame, scores="s", **options):
    return frame.roc.bootstrap(
        "y", scores, metric="tpr", max_fpr=[0.3, 0.6], resamples=9, **options
    )


def test_a_band_of_other_keys_is_refused():
    frame = sample(0)
    plot = frame.roc.curve("y", "s", by="g").roc.plot
    for band in band_of(frame), band_of(frame, by="n"), band_of(frame, ["s", "t"], by="g"):
        with pytest.raises(InputError, match="`band` has the keys"):
            plot.curve(band=band)


def test_bands_and_points_find_their_curves_whatever_the_order_of_the_keys():
    frame = sample(0, 2000, 2).with_columns(h=pl.col("user") % 2)
    plot = frame.roc.curve("y", "s", by=["g", "h"]).roc.plot
    found = []
    for by in ["g", "h"], ["h", "g"]:
        band = band_of(frame, by=["g", "h"]).select(*by, pl.exclude(by))
        points = frame.roc.threshold("y", "s", by=by).sort("g", "h")
        found.append(drawn(plot.curve(band=band, points=points), "band"))
    assert found[0] == found[1] != []


def test_a_panel_without_a_band_says_so():
    frame = sample(0)
    plot = frame.roc.curve("y", ["s", "t"]).roc.plot
    found = " ".join(texts(plot.curve(band=band_of(frame, ["s"]), facet="model")))
    assert (found.count("Band: bootstrap"), found.count("No band")) == (1, 1)


def test_bad_options_of_the_roc_chart_are_refused():
    plot = sample(0).roc.curve("y", "s", by="g", overall=True).roc.plot
    for option, value in [
        ("facet", "precision"),
        ("facet", "is_overall"),
        ("log_fpr", "no"),
        ("points", 0.5),
        ("band", True),
    ]:
        with pytest.raises(InputError, match=f"`{option}`"):
            plot.curve(**{option: value})


def test_an_empty_title_stays_empty():
    roc = sample(0).roc
    for chart in [
        roc.auc("y", "s").roc.plot.auc(title=""),
        roc.auc("y", "s", by="g").roc.plot.metric(x="g", title=""),
        roc.evaluate("y", "s", metric=["auc", "gini"]).roc.plot.metric(title="").concat[0],
        roc.compare("y", "s", baseline="t").roc.plot.diff(title=""),
        roc.weak_spots("y", "s", features="g").roc.plot.diff(title=""),
    ]:
        assert chart.title["text"] == ""


def test_calibration_lift_and_net_benefit_are_the_rows_own():
    frame = rare(20_000).with_columns(
        y=np.random.default_rng(1).random(20_000) < 0.3, s=pl.col("s").rank() // 2001 / 10
    )
    frame = frame.with_columns(q=1 - pl.col("s"))
    for score, direction in ("s", "higher"), ("q", "lower"):
        plot = frame.roc.bins("y", score, direction=direction).roc.plot
        rates = frame.group_by("s").agg(pl.col("y").mean()).sort("s", descending=True)
        found = [(row["predicted"], row["observed"]) for row in drawn(plot.calibration(), "curve")]
        np.testing.assert_allclose(found[-10:], rates.rows(), atol=1e-12)
        np.testing.assert_allclose(
            [row["value"] for row in drawn(plot.lift(), "curve")[-10:]],
            rates["y"] / frame["y"].mean(),
        )
        [line] = drawn(
            frame.roc.curve("y", score, direction=direction).roc.plot.net_benefit(), "curve"
        )
        for risk, benefit in list(zip(line["risk"], line["benefit"], strict=True))[1::7]:
            flagged = frame.filter(pl.col("s") >= risk - 1e-9)["y"]
            expected = (flagged.sum() - (~flagged).sum() * risk / (1 - risk)) / len(frame)
            assert benefit == pytest.approx(expected, abs=1e-5)
    for wrong in (
        sample(0).roc.bins("y", "s").roc.plot.calibration,
        sample(0).roc.curve("y", "s").roc.plot.net_benefit,
    ):
        with pytest.raises(InputError, match="probabilities"):
            wrong()


def test_calibration_says_where_it_puts_bins_that_are_off_its_scale():
    frame = rare(100_000)
    for power, is_off in (1, False), (9, True):
        chart = frame.roc.bins("y", pl.col("s").clip(1e-5) ** power).roc.plot.calibration()
        assert any("left edge" in text for text in texts(chart)) == is_off


def test_metric_and_diff_draw_any_result():
    frame, options = slices.rows(0, 20_000, "two categories", n_features=3, rate=0.3)
    for result, title in [
        (frame.roc.brier("y", "p", by="device"), "Brier score"),
        (frame.roc.gauc("y", "p", group="country", by="device"), "Mean AUC of the groups"),
        (frame[:500].roc.bootstrap("y", "p", by="device", resamples=9), "AUC"),
        (
            frame[:500].roc.bootstrap("y", "p", by="device", resamples=9, baseline=-pl.col("p")),
            "Difference in AUC",
        ),
    ]:
        assert {title, "kiosk"} <= set(texts(result.roc.plot.metric()))
    assert slices.PLANTED["two categories"] in texts(
        frame.roc.weak_spots("y", "p", **options).roc.plot.diff()
    )
    weeks = faults.planted("outage", 0)[0].roc.trend("y", ["a", "b"], time="week")
    chart = weeks.roc.plot.metric()
    assert "Rings: clearly different from the reference" in " ".join(texts(chart))
    assert "Shaded: ordinary variation" in " ".join(texts(chart))
    assert set(weeks["expected_low"]) <= {row["low"] for row in drawn(chart, "band")}


def test_a_data_transformer_changes_nothing(tmp_path):
    rule = alt.Chart(pl.DataFrame({"x": [0.123]})).mark_rule().encode(x="x:Q")
    with alt.data_transformers.enable("json", prefix=str(tmp_path / "data")):
        polars_roc.save(build("curve", sample(0)) + rule, tmp_path / "chart.json")
        assert alt.data_transformers.active == "json"
    assert '{"x": 0.123}' in (tmp_path / "chart.json").read_text()


@pytest.mark.thorough
def test_fifty_segments_colour_a_few_and_hundreds_say_what_is_left_out():
    frame = sample(0, n=20_000, segments=50)
    chart = frame.roc.curve("y", "s", by="g", overall=True).roc.plot.curve()
    assert [row["depth"] for row in drawn(chart, "curve")] == [0] * 45 + [1] * 5 + [2]
    assert "45 others" in texts(chart)
    frame = sample(0, n=20_000, segments=300)
    for kind in ("curve", "auc", "scores", "confusion", "cohorts"):
        assert any("left out" in text for text in texts(build(kind, frame))), kind


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ([date(2024, 1, 2), date(2024, 3, 4)], ["2024-01-02", "2024-03-04"]),
        (
            [datetime(2024, 1, 2, 3), datetime(2024, 1, 3)],
            ["2024-01-02 03:00:00", "2024-01-03 00:00:00"],
        ),
        ([Decimal("1.50"), Decimal("2.25")], ["1.50", "2.25"]),
        ([True, False], ["true", "false"]),
        ([timedelta(days=1), timedelta(0)], ["1 day, 0:00:00"]),
        ([time(1, 2), time(3)], ["01:02:00"]),
        (pl.Series(["b", "a"], dtype=pl.Enum(["b", "a"])), ["a", "b"]),
        (["(missing)", "Overall"], ["(missing)'", "Overall'"]),
    ],
)
def test_keys_of_every_dtype_are_named(keys, names):
    frame = sample(0)
    frame = frame.with_columns(g=pl.Series(keys).extend_constant(None, 1).gather(frame["g"]))
    legend = [text.split(" (AUC")[0] for text in texts(build("curve", frame))]
    assert {*names, "(missing)", "Overall"} <= set(legend)
    assert "AUC" in texts(build("trend along the key", frame))


@pytest.mark.parametrize(
    "dtype", [pl.Boolean, pl.Int8, pl.Float32, pl.Decimal(4, 1), pl.Enum(list("0123"))], ids=str
)
def test_scores_of_every_dtype_are_drawn(dtype):
    grades = pl.col("s").clip(0, 3).cast(pl.Int8)
    frame = sample(0).with_columns(
        (grades.cast(pl.String) if dtype == pl.Enum else grades).cast(dtype)
    )
    plot = frame.roc.curve("y", "s").roc.plot
    best = frame.roc.threshold("y", "s")
    assert {str(best[cell][0]) for cell in ("tp", "fp", "tn", "fn")} <= set(texts(plot.explorer()))
    [bins] = drawn(plot.scores(), "Positives")
    expected = frame.filter("y")["s"].value_counts(normalize=True).sort("s")["proportion"]
    assert [share for share in bins["Positives"] if share] == pytest.approx(
        expected.to_list(), abs=1e-4
    )


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize(
    ("method", "options", "chart"),
    [
        ("auc", {}, "auc"),
        ("summary", {}, "auc"),
        ("curve", {}, "pr"),
        ("threshold", {}, "confusion"),
        ("compare", {"baseline": "w"}, "diff"),
        ("cohorts", {"dimensions": "n"}, "diff"),
    ],
)
def test_the_order_of_columns_and_added_ones_do_not_matter(method, options, chart, rows):
    frame = sample(0).filter(pl.col("g") < rows).with_columns(pl.format("segment {}", "g"))
    result = getattr(frame.roc, method)("y", ["s", "t"], by="g", **options)
    expected = texts(getattr(result.roc.plot, chart)())
    assert any("segment 0" in text for text in expected)
    added = result.with_columns(noise=np.random.default_rng(0).random(len(result)))
    for changed in (result[result.columns[::-1]], added):
        assert texts(getattr(changed.roc.plot, chart)()) == expected


def test_saving_names_the_users_path_and_keeps_a_files_mode(tmp_path):
    chart, path = build("auc", sample(0)), tmp_path / "missing" / "chart.json"
    with pytest.raises(FileNotFoundError) as error:
        polars_roc.save(chart, path)
    assert error.value.filename == str(path)
    (path := tmp_path / "chart.json").touch(0o600)
    polars_roc.save(chart, path)
    assert (path.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (0o600, [path])


def test_the_draft_lies_beside_the_target(tmp_path, monkeypatch):
    """In a private folder, it would take that one's access list along on Windows."""
    drafts = []
    monkeypatch.setattr(type(tmp_path), "replace", lambda draft, _: drafts.append(draft))
    polars_roc.save(build("auc", sample(0)), tmp_path / "chart.json")
    assert [draft.parent for draft in drafts] == [tmp_path]


def test_series_that_only_a_later_column_tells_apart():
    runs = pl.concat([sample(n).roc.curve("y", "s").with_columns(run=n) for n in (0, 1)])
    for by in ("run", None):
        assert len(drawn(runs.roc.plot.curve(by=by), "curve")) == 2
    with pytest.raises(InputError, match="`by`"):
        runs.drop("run").roc.plot.curve()
    with pytest.raises(InputError, match="Pass the result of `curve`"):
        sample(0).roc.auc("y", "s").roc.plot.pr()


def test_long_names_are_shortened_but_stay_distinct():
    name = (
        "The University Teaching Hospital, campus "
        + pl.col("g").cast(pl.String)
        + ", intensive care, second floor"
    )
    frame = sample(0).with_columns(g=name)
    for kind in ("curve", "auc", "cohorts"):
        shown = " ".join(texts(build(kind, frame)))
        assert all(f"campus {g}," in shown for g in range(3)), kind


def test_a_segment_keeps_its_colour_in_every_facet():
    frame = sample(0, n=2000).filter((pl.col("g") > 0) | (pl.col("n") > 1))
    chart = frame.roc.curve("y", "s", by=["n", "g"], overall=True).roc.plot.curve(facet="n")
    colours = set()
    for panel in chart.to_dict(validate=False)["concat"][0]["concat"]:
        scale = panel["layer"][0]["layer"][0]["layer"][1]["encoding"]["color"]["scale"]
        colours |= {
            (entry.split()[0], str(c))
            for entry, c in zip(scale["domain"], scale["range"], strict=True)
        }
    assert sorted(name for name, _ in colours) == ["0", "1", "2", "Overall"]


def test_models_keep_their_own_lines_beside_another_chart_and_cut_intervals_get_arrows():
    frame = sample(0, 20_000)
    frame = frame.with_columns(g=pl.when(pl.int_range(len(frame)) < 25).then(9).otherwise("g"))
    differences = frame.roc.compare("y", "s", baseline="t", by="g").roc.plot.diff()
    values = frame.roc.summary("y", ["s", "t"], by="g").roc.plot.auc()
    svg = vl_convert.vegalite_to_svg((differences | values).to_dict())
    heights = re.findall(r'aria-label="[^"]*Model: [st][^"]*"[^>]*translate\([^,]*,([^)]*)\)', svg)
    assert len(set(heights)) == 8
    svg = vl_convert.vegalite_to_svg(differences.to_dict())
    assert sorted(re.findall(r"<path[^>]* rotate\((\d+)\)", svg)) == ["270", "90"]
