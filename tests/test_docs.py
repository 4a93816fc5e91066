"""The manual's links lead somewhere, and the docstrings that make its reference match the code.

docs/build.py runs the manual's code.
"""

import inspect
import re
import subprocess
import sys
from pathlib import Path
from types import FunctionType

import polars as pl
import pytest

import polars_roc
from polars_roc._metrics.catalog import METRICS
from polars_roc.charts.plot import PlotNamespace
from polars_roc.frame import FrameMethods
from tests.helpers import public, sample

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(name):
    return (ROOT / name).read_text(encoding="utf-8")


def sections(method):
    return re.split(r"\n\w+\n-{3,}\n", inspect.getdoc(method))


def test_the_walk_through_shows_the_real_metric():
    [code] = re.findall(r"```py\n(.*?)```", text_of("docs/contributing.md"), re.S)
    assert all(line in text_of("polars_roc/_metrics/means.py") for line in code.splitlines())


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        ("segments", "challenger loses to champion in India"),
        ("classifiers", "random forest"),
        ("cluster", "Brazil"),
        ("weak_spots", "app"),
    ],
)
@pytest.mark.thorough
def test_examples_run(example, expected, tmp_path):
    command = [sys.executable, ROOT / "examples" / f"{example}.py"]
    assert expected in subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        (["monitor.py"], 0, "Nothing has got clearly worse since the week of 24 June"),
        (["monitor.py", "--break-last-week"], 1, "### Alarms\n\n- In Germany, champion had "),
        (["gate.py"], 1, "**The gate failed"),
        (["gate.py", "--by"], 0, "**The gate passed"),
    ],
)
@pytest.mark.thorough
def test_jobs_end_with_a_status_and_markdown(arguments, status, expected, tmp_path):
    command = [sys.executable, ROOT / "examples" / arguments[0], *arguments[1:]]
    ended = subprocess.run(command, cwd=tmp_path, encoding="utf-8", capture_output=True)
    assert (ended.returncode, ended.stderr, ended.stdout[:3]) == (status, "", "## ")
    assert expected in ended.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_exist(page):
    links = re.findall(r'(?:\]\(|<img src=")(?!https?:)([^)"#]*)#?([^)"]*)', text_of(page))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_manual_names_every_metric_function_and_class():
    assert all(f"`{name}`" in text_of("docs/rules.md") for name in METRICS)
    named = (
        n for n in polars_roc.__all__ if isinstance(getattr(polars_roc, n), type | FunctionType)
    )
    assert [name for name in named if name not in text_of("docs/reference.md")] == []


def test_expressions_have_the_defaults_of_frames():
    for name, method in public(polars_roc.ExprNamespace).items():
        own = inspect.signature(getattr(FrameMethods, name)).parameters
        for option in inspect.signature(method).parameters.values():
            if option.name != "baseline":  # An expression has no other models to choose from.
                assert option.default == own[option.name].default, name


@pytest.mark.parametrize(
    "namespace", [polars_roc.FrameNamespace, polars_roc.ExprNamespace, PlotNamespace]
)
def test_every_method_documents_its_parameters_result_and_an_example(namespace):
    for name, method in public(namespace).items():
        _, described, result, example = sections(method)
        names = {
            n for line in re.findall(r"^\w.*", described, re.M) for n in re.findall(r"\w+", line)
        }
        assert names == inspect.signature(method).parameters.keys() - {"self"}, name
        assert result.strip(), name
        assert not example.splitlines()[-1].startswith((">>>", "...")), name


@pytest.mark.parametrize("name", public(FrameMethods))
def test_every_method_documents_its_columns(name):
    method = getattr(FrameMethods, name)
    known = {"threshold": 0, "baseline": "t", "time": pl.col("g").alias("time"), "max_fpr": 0.5}
    parameters = inspect.signature(method).parameters.values()
    required = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY and p.default is p.empty]
    required += {"partial_auc": ["max_fpr"], "compare": ["baseline"]}.get(name, [])
    score = {True: "s", False: "t"} if name in ("multiclass_auc", "per_class") else "s"
    frame = sample(0).select("y", "g", "t", pl.col("s").clip(0, 1))
    columns = [score] if name == "stability" else ["y", score]
    result = getattr(frame.roc, name)(*columns, **{o: known.get(o, "g") for o in required})
    text = sections(method)[2] + (name == "threshold") * sections(FrameMethods.confusion)[2]
    documented = {*re.findall(r"\w+", text.replace("<metric>", "auc")), *frame.columns, "time"}
    assert [column for column in result.columns if column not in documented] == []
