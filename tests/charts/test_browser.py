"""What only a browser shows: interaction, console errors, requests, and scripts that run."""

import json
import os
import re
import shutil
from contextlib import contextmanager

import altair as alt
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


@pytest.fixture(scope="module")
def browser():
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if path is None:
        stop = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        stop("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a chart, a report or some HTML, and fails on an error, a request or a stray script."""

    @contextmanager
    def opened(content, width=1200):
        path = tmp_path / "page.html"
        if isinstance(content, str):
            path.write_text(content, encoding="utf-8")
        elif isinstance(content, alt.TopLevelMixin):
            polars_roc.save(content, path)
        else:
            content.save(path)
        page, problems = browser.new_page(viewport={"width": width, "height": 900}), []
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


@pytest.mark.parametrize("max_points", [None, 40])
def test_the_slider_shows_what_confusion_gives(show, max_points):
    frame = many_points()
    curves = frame.roc.curve("y", "s", by="g", max_points=max_points)
    with show(curves.roc.plot.explorer()) as page:
        for segment, position in [(0, "1.5"), (2, "-0.5"), (1, "0.24")]:
            before = page.locator(".role-mark.mark-symbol path").get_attribute("transform")
            page.select_option("select", label=str(segment))
            page.locator("input[type=range]").fill(position)
            expect(page.locator(".role-mark.mark-symbol path")).not_to_have_attribute(
                "transform", before
            )
            threshold = float(re.search(r"Flag scores . (\S+)", svg_text(page))[1])
            cells = [
                int(n.replace(",", ""))
                for n in page.locator('text[font-size="16px"]').all_text_contents()
            ]
            for cut in [threshold] if max_points else [threshold, float(position)]:
                found = frame.filter(g=segment).roc.confusion("y", "s", threshold=cut)
                assert tuple(cells) == found["tp", "fn", "fp", "tn"].row(0)
            assert f"Precision {found['precision'][0]:.1%}" in svg_text(page)


@pytest.mark.parametrize("kind", CHARTS)
def test_odd_names_stay_text(show, kind):
    chart = build(kind, odd_names(), MODELS, ODD_COLUMN)
    assert not re.search("</|<!--", json.dumps(chart.to_dict(validate=False)))
    with show(chart) as page:
        assert kind in ("explorer", "cohorts") or "</script><img" in svg_text(page)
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
