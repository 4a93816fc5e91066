"""The charts in real hosts. These need the `hosts` extra, Chromium, Firefox and Debian's WebKit."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import altair as alt
import nbclient
import nbformat
import pytest
import vl_convert
from playwright.sync_api import expect, sync_playwright

import polars_roc
from tests.helpers import eventually, sample
from tests.hosts.gallery import KINDS, charts

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def served(folder, *arguments):
    """A server on a free loopback port, which replaces `PORT`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def is_up():
        with socket.socket() as client:
            return not client.connect_ex(("127.0.0.1", port))

    settings = {"PYTHONPATH": str(ROOT), "HOME": str(folder), "MARIMO_SKIP_UPDATE_CHECK": "1"}
    command = [sys.executable, "-m", *(str(own).replace("PORT", str(port)) for own in arguments)]
    with subprocess.Popen(command, cwd=folder, env=os.environ | settings) as server:
        try:
            assert eventually(is_up)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def opened(browser, url, scheme):
    page, errors = (
        browser.new_page(color_scheme=scheme, viewport={"width": 1100, "height": 9000}),
        [],
    )
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(url)
    return page, errors


def check(page, errors, scheme):
    views = page.locator(".vega-embed .marks")
    expect(views).to_have_count(len(KINDS), timeout=60_000)
    if folder := os.environ.get("PICTURES"):
        page.wait_for_timeout(1000)
        page.screenshot(path=Path(folder, f"{page.title()}-{scheme}.png"))
    assert all(view.bounding_box()["height"] > 100 for view in views.all())
    assert not errors
    assert not page.evaluate("window.ran")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_streamlit(browser, scheme, tmp_path):
    options = (
        "--server.address=127.0.0.1",
        "--server.headless=true",
        "--browser.gatherUsageStats=false",
    )
    with served(
        tmp_path,
        "streamlit",
        "run",
        HERE / "gallery.py",
        "--server.port=PORT",
        "--browser.serverAddress=127.0.0.1",
        *options,
    ) as url:
        page, errors = opened(browser, url, scheme)
        check(page, errors, scheme)
        assert (
            page.locator(".vega-embed .marks").nth(KINDS.index("auc")).bounding_box()["height"]
            > 200
        )
        title = page.locator(".role-title-text text").first
        expect(title).to_have_attribute("fill", "#f0f0f0" if scheme == "dark" else "#1a1a1a")
        assert page.locator('.role-mark.mark-line path[stroke-linejoin="round"]').count() > 10
        page.get_by_label("Or type a threshold").fill("1")
        expect(page.get_by_text("Flag scores \u2265 1", exact=True)).to_be_visible()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_marimo(browser, scheme, tmp_path):
    (tmp_path / ".marimo.toml").write_text(f'[display]\ntheme = "{scheme}"\n')
    options = "--host=127.0.0.1", "--port=PORT", "--headless", "--no-token"
    with served(tmp_path, "marimo", "run", HERE / "marimo_app.py", *options) as url:
        check(*opened(browser, url, scheme), scheme)


@pytest.mark.parametrize("transformer", ["default", "vegafusion"])
def test_an_executed_notebook(browser, transformer, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    cells = [
        f"import altair\naltair.data_transformers.enable({transformer!r})\n"
        "from tests.hosts.gallery import charts\ndisplay(*charts())",
        "from tests.helpers import sample\nsample(0).roc.report('y', 's')",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(notebook, kernel_name="python3").execute(cwd=tmp_path)
    outputs = [output["data"]["text/html"] for cell in notebook.cells for output in cell.outputs]
    # Altair's output fetches Vega unless the page has it.
    versions = dict(re.findall(r'maybeLoadScript\("([\w-]+)", "([^"]+)"', outputs[0]))
    has_vega = json.dumps({f"{name.replace('-', '')}_version": v for name, v in versions.items()})
    head = (
        "<meta charset=utf-8><script src=vega.js></script><script>var VEGA_DEBUG = "
        f"{has_vega}</script>"
    )
    (tmp_path / "vega.js").write_text(vl_convert.javascript_bundle(), encoding="utf-8")
    (tmp_path / "notebook.html").write_text(head + "".join(outputs), encoding="utf-8")
    page, errors = opened(browser, (tmp_path / "notebook.html").as_uri(), "light")
    check(page, errors, transformer)
    expect(page.frame_locator("iframe").locator("#explorer-chart svg")).to_be_visible()


def test_saving_under_vegafusion(tmp_path):
    with alt.data_transformers.enable("vegafusion"):
        polars_roc.save(charts()[0], tmp_path / "chart.svg")
        sample(0).roc.report("y", "s").save(tmp_path / "report.html")
    assert "ROC curve" in (tmp_path / "chart.svg").read_text(encoding="utf-8")


def firefox(url, profile):
    quiet = {
        "datareporting.policy.dataSubmissionEnabled": "false",
        "toolkit.telemetry.enabled": "false",
        "network.proxy.type": 0,
        "network.dns.disabled": "true",
    }
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {v});\n' for k, v in quiet.items()))
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    return [program, "--headless", "--no-remote", "--profile", profile, url]


def webkit(url, _):
    return ["xvfb-run", "-a", next(Path("/usr/lib").glob("*/webkit2gtk-*/MiniBrowser")), url]


@pytest.mark.parametrize("command", [firefox, webkit])
def test_other_browsers_draw_the_report(command, tmp_path):
    report, told = sample(0).roc.report("y", ["s", "t"], by="g", time="n"), []
    tell = (
        "setInterval(() => fetch('/' + document.querySelectorAll('svg.marks:has(text)').length), "
        "200)"
    )
    page = f"{report.to_html()}<script>{tell}</script>".encode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            told.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(page if self.path == "/" else b"")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        with subprocess.Popen(command(url, tmp_path), start_new_session=True) as browser:
            is_drawn = eventually(lambda: f"/{len(report.charts)}" in told)
            os.killpg(browser.pid, signal.SIGTERM)
        server.shutdown()
    assert is_drawn, told[-3:]
