"""What only a browser shows: interaction, console errors, requests, and scripts that run."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import altair as alt
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import polars_roc
from tests.charts.examples import (
    CHARTS,
    HOSTILE,
    ODD_COLUMN,
    ODD_VALUES,
    build,
    many_points,
    odd_names,
)
from tests.helpers import sample

MODELS = ["s", "</script>.t[0]\\"]


def needs(*programs):
    """Return the path of the first that there is. Without any, the test skips, but fails in CI."""
    if path := next(filter(None, map(shutil.which, programs)), None):
        return path
    stop = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
    return stop(f"{programs[0]} is not on the PATH")


@pytest.fixture(scope="module")
def browser():
    path = needs("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a chart, a report or some HTML, and fails on an error, a request or a stray script."""

    @contextmanager
    def opened(content, width=1200, **options):
        path = tmp_path / "page.html"
        if isinstance(content, str):
            path.write_text(content, encoding="utf-8")
        elif isinstance(content, alt.TopLevelMixin):
            polars_roc.save(content, path)
        else:
            content.save(path)
        page, problems = browser.new_page(viewport={"width": width, "height": 900}, **options), []
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.route(
            re.compile("^(?!file:|data:)"), lambda r: problems.append(r.request.url) or r.abort()
        )
        page.goto(path.as_uri())
        page.frames[-1].wait_for_selector("svg.marks text")
        yield page
        assert problems == []
        assert not any(frame.evaluate("window.ran") for frame in page.frames)
        page.close()

    return opened


def svg_text(page):
    return " ".join(page.locator("svg.marks text").all_text_contents()).replace(
        "\N{WORD JOINER}", ""
    )


def test_hovering_shows_the_threshold_and_its_rates(show):
    frame = sample(1).with_columns(sample(1)["s"].round(0))
    with show(frame.roc.curve("y", "s", by="g").roc.plot.curve()) as page:
        page.locator(".role-mark.mark-symbol path").nth(3).hover(force=True)
        tooltip = page.locator("#vg-tooltip-element")
        expect(tooltip).to_be_visible()
        keys, values = (tooltip.locator(part).all_inner_texts() for part in (".key", ".value"))
    shown = dict(zip((key.rstrip(":") for key in keys), values, strict=True))
    part = frame.filter(g=int(shown["Segment"]))
    row = part.roc.confusion("y", "s", threshold=float(shown["Threshold"])).row(0, named=True)
    assert shown["True positive rate"] == f"{row['tpr']:.2%}"
    assert float(shown["False positive rate"].rstrip("%")) == pytest.approx(
        100 * row["fpr"], rel=5e-3
    )


@pytest.mark.parametrize(
    "combine", [lambda c: c, lambda c: c | build("pr", sample(0))], ids=["alone", "combined"]
)
def test_clicking_the_legend_highlights_one_segment(show, combine):
    with show(combine(many_points().roc.curve("y", "s", by="g").roc.plot.curve())) as page:
        dimmed = page.locator('.role-mark.mark-line path[opacity="0.12"]')
        expect(dimmed).to_have_count(0)
        page.locator(".role-legend-label text").nth(1).click(force=True)
        expect(dimmed).to_have_count(2)
        page.locator(".role-legend-label text").nth(1).click(force=True)
        expect(dimmed).to_have_count(0)


def test_a_models_entry_the_keyboard_and_hovering_between_points(show):
    frame = sample(0, 4000, 8).with_columns((pl.col("s", "t") > 0.5).cast(int))
    with show(frame.roc.curve("y", ["s", "t"], by="g").roc.plot.curve()) as page:
        dimmed = page.locator('.role-mark.mark-line path[opacity="0.12"]')
        for count in (8, 0):
            page.locator(".role-legend-label text").get_by_text("t", exact=True).click(force=True)
            expect(dimmed).to_have_count(count)
        page.keyboard.press("Tab")
        page.keyboard.press("ArrowDown")
        expect(dimmed).to_have_count(14)
        halo = page.locator('.role-mark.mark-area path[stroke-width="7"]').first
        at = (
            halo.evaluate("p => p.getPointAtLength(80).matrixTransform(p.getScreenCTM()).x"),
            halo.evaluate("p => p.getPointAtLength(80).matrixTransform(p.getScreenCTM()).y"),
        )
        page.mouse.move(*at, steps=20)
        expect(page.locator("#vg-tooltip-element")).to_contain_text("Segment")


def explored(page):
    """The explorer's threshold, and its four cells."""
    page.evaluate("new Promise(requestAnimationFrame)")
    cells = page.locator('text[font-size="16px"]').all_text_contents()
    return re.search(r"Flag scores . (\S+)", svg_text(page))[1], tuple(
        int(n.replace(",", "")) for n in cells
    )


@pytest.mark.parametrize(("max_points", "direction"), [(None, "higher"), (40, "lower")])
def test_the_slider_and_the_box_show_what_confusion_gives(show, max_points, direction):
    frame, seen = many_points(900), set()
    curves = frame.roc.curve("y", "s", by="g", max_points=max_points, direction=direction)
    with show(curves.roc.plot.explorer(start=0.5)) as page:
        for segment, kind, value in [
            (0, "range", "1"),
            (0, "range", "2"),
            (2, "text", "-0.5"),
            (1, "text", "0.24"),
            (1, "range", "-5"),
        ]:
            page.select_option("select", label=str(segment))
            page.locator(f"input[type={kind}]").fill(value)
            text, cells = explored(page)
            seen.add(text)
            for cut in [text, value] if kind == "text" and not max_points else [text]:
                found = frame.filter(g=segment).roc.confusion(
                    "y", "s", threshold=float(cut), direction=direction
                )
                assert cells == found["tp", "fn", "fp", "tn"].row(0)
            assert f"Precision {found['precision'][0]:.1%}" in svg_text(page)
    assert len(seen) == 5


def test_each_model_keeps_its_own_threshold_also_after_back(show):
    frame = sample(1).with_columns(pl.col("s").round(), t=pl.col("t") * 100)
    with show(frame.roc.curve("y", ["s", "t"]).roc.plot.explorer(start={"s": 1, "t": 200})) as page:
        page.locator("input[type=text]").fill("-1")
        assert explored(page)[0] == "-1"
        page.select_option("select", label="t")
        assert explored(page)[0] == "200"
        page.goto("data:text/html,elsewhere")
        page.go_back()
        page.wait_for_selector("svg.marks text")
        assert explored(page)[0] == ["1", "200"][int(page.input_value("select"))]


def test_enter_applies_a_threshold_and_the_box_never_contradicts_the_counts(show):
    frame = sample(1).with_columns(pl.col("s", "t").round(1))
    with show(frame.roc.curve("y", ["s", "t"]).roc.plot.explorer(start=1)) as page:
        box = page.locator("input[type=text]")
        page.evaluate("window.isSamePage = true")
        box.fill("0.2")
        box.press("Enter")
        assert (explored(page)[0], page.evaluate("window.isSamePage")) == ("0.2", True)
        page.select_option("select", label="t")
        expect(box).to_have_value("")
        box.fill("0.2")
        page.locator("input[type=range]").fill("1")
        expect(box).to_have_value("")
        for text in ("0,2", "1%"):
            box.fill(text)
            expect(page.locator("svg.marks")).to_contain_text("Not used: type a score such as")


def test_the_menu_overrules_the_legend(show):
    with show(many_points().roc.curve("y", "s", by="g").roc.plot.curve()) as page:
        page.locator(".role-legend-label text").nth(1).click(force=True)
        page.select_option("select", label="2")
        expect(page.locator('.role-mark.mark-line path[opacity="0.12"]')).to_have_count(2)


def test_joined_charts_stack_on_a_phone_and_a_users_rule_shows_in_the_dark(show):
    plot = many_points().roc.curve("y", "s").roc.plot
    rule = alt.Chart(pl.DataFrame({"fpr": [0.05]})).mark_rule(strokeWidth=5).encode(x="fpr:Q")
    with show((plot.curve() | plot.det() + rule) & plot.scores(), 390, color_scheme="dark") as page:
        assert (
            page.locator("svg.marks").evaluate("s => s.clientWidth / s.viewBox.baseVal.width")
            > 0.85
        )
        expect(page.locator('line[stroke-width="5"]')).to_have_attribute("stroke", "#f0f0f0")


def test_the_report_by_keyboard_alone_and_in_print(show, tmp_path):
    frame = sample(0, 8000, 70).with_columns(s=pl.when(g=3).then(-pl.col("s")).otherwise("s"))
    with show(frame.roc.report("y", "s", by="g", probability=False)) as page:

        def tab_to(selector):
            for _ in range(80):
                page.keyboard.press("Tab")
                if page.evaluate("s => document.activeElement.matches(s)", selector):
                    return
            pytest.fail(f"The keyboard does not reach {selector}.")

        tab_to("#alarms a")
        page.keyboard.press("Enter")
        expect(page.locator("#auc h2")).to_be_in_viewport()
        tab_to("#auc input[type=search]")
        page.keyboard.type("69")
        expect(page.locator("#auc tbody tr:visible")).to_have_count(1)
        tab_to("#auc th button")
        page.keyboard.press("Enter")
        expect(page.locator("#auc th").first).to_have_attribute("aria-sort", "ascending")
        page.pdf(path=tmp_path / "report.pdf")
    needs("pdftotext")
    pages = subprocess.check_output(
        ["pdftotext", "-layout", tmp_path / "report.pdf", "-"], text=True
    )
    with_rows = [text for text in pages.split("\f") if re.search(r"0\.\d{3} to [01]\.\d+  ", text)]
    assert len(with_rows) > 1
    assert all("Average precision" in text for text in with_rows)
    assert len(re.findall(r"0\.\d{3} to [01]\.\d+  ", pages)) == 71


def test_text_is_light_on_a_dark_page_and_dark_in_print(show):
    with show(build("curve", sample(0)), color_scheme="dark") as page:
        title = page.locator(".role-title-text text")
        expect(title).to_have_attribute("fill", "#f0f0f0")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        expect(title).to_have_attribute("fill", "#1a1a1a")


@pytest.mark.thorough
def test_fifty_long_names_are_legible_on_a_phone_and_can_be_searched_and_sorted(show):
    name = pl.format("The University Teaching Hospital, campus {}, intensive care", "g")
    frame = sample(0, 10_000, 50).with_columns(g=name, u=pl.col("s") + pl.col("t"), v="w")
    with show(frame.roc.report("y", list("stuv"), by="g", time="n"), 390) as page:
        page.wait_for_selector("#trend_by_segment-chart svg text")
        scales = page.locator("svg.marks").evaluate_all(
            "all => all.map(s => s.clientWidth / s.viewBox.baseVal.width)"
        )
        assert min(scales) * 11 > 8.5
        rows = page.locator("#auc tbody tr:visible")
        expect(rows).to_have_count(204)
        page.fill("#auc input[type=search]", "Campus 17,")
        page.locator("#auc").get_by_label("Sort by AUC").click()
        aucs = rows.locator("td:nth-child(3)").all_text_contents()
        assert (len(aucs), aucs) == (4, sorted(aucs))
        assert page.locator("#explorer-chart option").count() == 204
        assert "campus 17" in page.locator("#explorer-chart select").text_content()


@pytest.mark.parametrize("kind", CHARTS)
def test_odd_names_stay_text(show, kind):
    chart = build(kind, odd_names(), MODELS, ODD_COLUMN)
    assert not re.search("</|<!--", json.dumps(chart.to_dict(validate=False)))
    with show(chart) as page:
        assert kind in ("explorer", "cohorts") or '"ran=1"><!--' in svg_text(page)
        assert not page.locator("img").count()


def test_a_charts_own_save_and_display_are_safe(show, tmp_path):
    chart = odd_names().roc.curve("y", "s", by=ODD_COLUMN).roc.plot.curve(title=HOSTILE)
    (chart | build("pr", odd_names(), by=ODD_COLUMN)).save(
        tmp_path / "own.html", inline=True, embed_options={"renderer": "svg"}
    )
    with show((tmp_path / "own.html").read_text(encoding="utf-8")) as page:
        assert all(text in svg_text(page) for text in (HOSTILE, ODD_COLUMN[:20], *ODD_VALUES[1:]))
        assert page.locator('.role-mark.mark-line path[stroke-linejoin="round"]').count() == 7
    notebook = chart._repr_mimebundle_()["text/html"]
    assert notebook.count("</script") == 1
    assert "<!--" not in notebook


@pytest.mark.parametrize("width", [390, 1200], ids=["phone", "laptop"])
@pytest.mark.thorough
def test_the_report_fits_the_screen_and_keeps_names_as_text(show, width):
    report = odd_names().roc.report(
        "y", MODELS, by=ODD_COLUMN, time="n", max_fpr=0.1, title=HOSTILE
    )
    with show(report, width) as page:
        expect(page.locator("svg.marks")).to_have_count(len(report.charts))
        assert page.title() == page.locator("h1").text_content() == HOSTILE
        assert set(ODD_VALUES) <= set(page.locator("#threshold td").all_text_contents())
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_report_shows_itself_in_a_notebook(show):
    report = sample(0).roc.report("y", "s", title=HOSTILE)
    with show('<meta charset="utf-8">' + report._repr_html_()) as page:
        assert page.frames[-1].locator("h1").text_content() == HOSTILE
