"""The manual's code runs, its links lead somewhere, and its reference matches the code."""

import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import polars_roc
from polars_roc._metrics.catalog import all_metrics
from polars_roc.charts.plot import PlotNamespace
from polars_roc.frame import FrameMethods
from tests.helpers import close, public, sample

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SHARED = "by", "overall", "positive", "weight", "count", "missing", "engine"
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
ROWS = {
    name: cells for name, *cells in re.findall(r"^\| `([\w.]+)` \|(.*)\|(.*)\|$", REFERENCE, re.M)
}


def code_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S))


def python(*arguments, folder):
    result = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, check=False
    )
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    (folder / "output").mkdir()
    runpy.run_path(ROOT / "examples" / "fraud_data.py")["write"](
        folder / "output" / "payments", 50_000
    )
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_code_blocks_run(page, folder):
    (folder / "page.py").write_text(code_of(page), encoding="utf-8")
    python("page.py", folder=folder)


@pytest.mark.slow
def test_the_printed_output_is_real(tmp_path):
    page, example = ROOT / "docs" / "decisions.md", runpy.run_path(ROOT / "examples/fraud_data.py")
    (tmp_path / "output").mkdir()
    example["write"](tmp_path / "output" / "payments")
    shown = re.findall(r"```text\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
    assert python("-c", code_of(page), folder=tmp_path) == "".join(shown)


def test_the_walk_through_shows_the_real_metric():
    source = (ROOT / "polars_roc/_metrics/brier.py").read_text(encoding="utf-8")
    assert code_of(ROOT / "docs/contributing.md") == source


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "expected"),
    [("segments", "It loses in India"), ("classifiers", "random forest"), ("cluster", "Brazil")],
)
def test_examples_run(example, expected, tmp_path):
    assert expected in python(ROOT / "examples" / f"{example}.py", folder=tmp_path)


def test_the_daily_table_suits_tiny_and_saturated_probabilities():
    [recipe] = re.findall(
        r"^log_odds = .*?\n(?=```)",
        (ROOT / "docs/segments.md").read_text(encoding="utf-8"),
        re.M | re.S,
    )
    for shift in (-8.5, 0, 8.5):
        probability = 1 / (1 + (-shift - pl.col("s")).exp())
        rows = sample(0, n=5000).select(fraud="y", day="g", champion=probability)
        names = {"pl": pl, "payments": rows.lazy()}
        *steps, last = recipe.strip().splitlines()
        exec("\n".join(steps), names)
        assert eval(last, names)["auc"][0] == close(
            rows.roc.auc("fraud", "champion")["auc"][0], 1e-4
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_exist(page):
    targets = re.findall(
        r'(?:\]\(|<img src=")(?!https?:)([^)"#]+)', page.read_text(encoding="utf-8")
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


def own_options(function, skip=SHARED):
    parameters = inspect.signature(function).parameters.values()
    own = (p for p in parameters if p.kind is p.KEYWORD_ONLY and p.name not in skip)
    return [p.name if p.default is p.empty else f"{p.name}={p.default!r}" for p in own]


def listed(cell):
    return re.findall("`(.*?)`", cell)


def test_the_reference_lists_every_name_and_option():
    methods, charts = public(polars_roc.FrameNamespace), public(PlotNamespace)
    assert set(ROWS) == {
        *methods,
        *(f"plot.{name}" for name in charts),
        *SHARED,
    }
    for name, method in methods.items():
        assert listed(ROWS[name][0]) == own_options(method)
    for name, method in public(polars_roc.ExprNamespace).items():
        assert own_options(method) == own_options(methods[name], skip=["adjust", *SHARED])
    for name, chart in charts.items():
        assert listed(ROWS[f"plot.{name}"][0]) == own_options(chart, skip=["by", "title"])
    assert all(re.search(rf"`{name}[`(]", REFERENCE) for name in polars_roc.__all__)
    assert all(f"`{name}`" in REFERENCE.split("\n## ")[2] for name in all_metrics())


@pytest.mark.parametrize(
    "namespace", [polars_roc.FrameNamespace, polars_roc.ExprNamespace, PlotNamespace]
)
def test_every_method_documents_its_parameters_result_and_an_example(namespace):
    for name, method in public(namespace).items():
        _, described, result, example = re.split(r"\n\w+\n-{3,}\n", inspect.getdoc(method))
        names = {
            n for line in re.findall(r"^\w.*", described, re.M) for n in re.findall(r"\w+", line)
        }
        assert names == inspect.signature(method).parameters.keys() - {"self"}, name
        assert result.strip(), name
        assert not example.splitlines()[-1].startswith((">>>", "...")), name


@pytest.mark.parametrize("name", public(FrameMethods))
def test_the_reference_lists_the_columns(name):
    required = {
        "threshold": 0,
        "baseline": "t",
        "dimensions": "g",
        "group": "g",
        "fold": "g",
        "time": pl.col("g").alias("time"),
    }
    options = {option: required[option] for option in listed(ROWS[name][0]) if option in required}
    options |= {"max_fpr": 0.5} if name == "partial_auc" else {}
    score = {True: "s", False: "t"} if name == "multiclass_auc" else "s"
    result = getattr(sample(0).with_columns(pl.col("s").clip(0, 1)).roc, name)(
        "y", score, **options
    )
    assert [", ".join(result.columns)] == listed(ROWS[name][1])
