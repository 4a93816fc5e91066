"""Run the manual's code, and build the site from it: python docs/build.py.

What a Python block prints goes into the `text` block after it. Where a picture follows a block
instead, it shows the chart or report that the block ends in, and the site shows that live.
"""

import argparse
import ast
import contextlib
import io
import re
import runpy
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import vl_convert
from jinja2.utils import htmlsafe_json_dumps

import polars_roc

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
BLOCK = re.compile(
    r"(?P<block>```python\n(?P<code>.*?)```\n)(?:\n```text\n.*?```\n)?"
    r"(?P<picture>\n!\[[^\]]*\]\((?P<path>images/[\w-]+\.png)\)\n)?",
    re.S,
)
WIDTH = 80  # Of a printed sentence, so that the page need not scroll.
STYLE = {
    "float_precision": 3,
    "tbl_formatting": "ASCII_MARKDOWN",
    "tbl_hide_column_data_types": True,
    "tbl_hide_dataframe_shape": True,
    "tbl_cols": -1,
    "tbl_rows": 12,
    "tbl_width_chars": 200,
    "fmt_str_lengths": 60,
}


def run(code, names):
    """What the code prints, and the value of its last line."""
    tree, printed = ast.parse(code), io.StringIO()
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
    with contextlib.redirect_stdout(printed):
        exec(compile(tree, "manual", "exec"), names)
        value = eval(
            compile(ast.fix_missing_locations(ast.Expression(last)), "manual", "eval"), names
        )
    lines = printed.getvalue().splitlines()
    wrapped = (
        line if line.startswith("|") else textwrap.fill(line, WIDTH, subsequent_indent="  ")
        for line in lines
    )
    return "".join(f"{line}\n" for line in wrapped), value


def versions(page, pages, *, redraws):
    """The page with its real output: for the repository, and with live charts for the site."""
    text, names, live = page.read_text(encoding="utf-8"), {"__name__": "__main__"}, {}

    def refreshed(found):
        printed, value = run(found["code"], names)
        if found["picture"]:
            live[found["picture"]] = shown(value, pages, Path(found["path"]).stem)
            if redraws:
                draw(value, DOCS / found["path"])
        return (
            found["block"]
            + (f"\n```text\n{printed}```\n" if printed else "")
            + (found["picture"] or "")
        )

    plain = on_site = BLOCK.sub(refreshed, text)
    for picture, html in live.items():
        on_site = on_site.replace(picture, f"\n{html}\n")
    return plain, on_site.replace("](../", "](").replace("](docs/", "](")


def shown(value, pages, name):
    if isinstance(value, polars_roc.Report):
        value.save(pages / "images" / f"{name}.html")
        return (
            f'<iframe src="images/{name}.html" title="A report" width="100%" height="600"></iframe>'
        )
    spec = htmlsafe_json_dumps(value.to_dict())
    script = f'<script class="spec" type="application/json">{spec}</script>'
    return f'<div style="overflow-x: auto"><div></div>{script}</div>'


def draw(value, path):
    if not isinstance(value, polars_roc.Report):
        path.write_bytes(vl_convert.vegalite_to_png(value.to_dict(), scale=1.25))
        return
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1280, "height": 1130})
        tab.set_content(value.to_html())
        tab.wait_for_selector("#explorer-chart svg text")
        tab.screenshot(path=path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a printed output is stale")
    parser.add_argument("--pictures", action="store_true", help="redraw them too; needs Chromium")
    options, stale = parser.parse_args(), []
    with TemporaryDirectory() as folder, contextlib.chdir(folder), pl.Config(**STYLE):
        pages = Path(folder, "pages")
        shutil.copytree(DOCS / "images", pages / "images")
        shutil.copytree(ROOT / "examples", pages / "examples", ignore=shutil.ignore_patterns("__*"))
        shutil.copy(ROOT / "polars_roc/charts/templates/charts.js", pages)
        (pages / "vega.js").write_text(vl_convert.javascript_bundle(), encoding="utf-8")
        Path("output").mkdir()
        runpy.run_path(ROOT / "examples/fraud_data.py")["write"](Path("output/payments"))
        flights = runpy.run_path(ROOT / "examples/real_data.py")["flights"]()
        flights.write_parquet("output/flights.parquet")
        for page in [*sorted(DOCS.glob("*.md")), ROOT / "CHANGELOG.md", ROOT / "README.md"]:
            plain, on_site = versions(page, pages, redraws=options.pictures)
            if page.name != "README.md":
                (pages / page.name).write_text(on_site, encoding="utf-8")
            if plain != page.read_text(encoding="utf-8"):
                stale.append(page.name)
                if not options.check:
                    page.write_text(plain, encoding="utf-8")
        if stale and options.check:
            sys.exit(f"The printed output is stale in {', '.join(stale)}. Run docs/build.py.")
        for name in ("zensical.toml", "shared_parameters.py"):
            shutil.copy(DOCS / name, folder)
        subprocess.run([sys.executable, "-m", "zensical", "build", "--strict"], check=True)
        shutil.rmtree(ROOT / "site", ignore_errors=True)
        shutil.copytree("site", ROOT / "site")
    print("Built site/. To read it: python -m http.server --bind 127.0.0.1 --directory site")


if __name__ == "__main__":
    main()
