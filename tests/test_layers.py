"""Imports run one way: a part of the package uses only those listed before it."""

import re
from pathlib import Path

import polars_roc

LAYERS = [
    *("errors", "_util"),
    *("_inputs", "_ranking", "_metrics", "engines", "_options", "_query"),
    *("charts", "report", "expr", "frame", "__init__"),
]


def test_imports_run_one_way():
    package = Path(polars_roc.__file__).parent
    for path in package.rglob("*.py"):
        own = LAYERS.index(path.relative_to(package).parts[0].removesuffix(".py"))
        imported = re.findall(r"^ *from polars_roc\.(\w+)", path.read_text(encoding="utf-8"), re.M)
        assert [name for name in imported if LAYERS.index(name) > own] == [], path
