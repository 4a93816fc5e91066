"""The package's imports: their direction, and that each is declared."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from importlinter.cli import lint_imports

import polars_roc

PROJECT = Path(__file__).parents[1] / "pyproject.toml"


def test_imports_run_one_way():
    assert lint_imports(str(PROJECT), no_cache=True) == 0


def test_every_imported_package_is_declared():
    project = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]
    requirements = [*project["dependencies"], *project["optional-dependencies"]["dask"]]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    imported = set()
    for path in Path(polars_roc.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [node.module] if hasattr(node, "module") else [a.name for a in node.names]
                imported |= {module.split(".")[0] for module in modules}
    sources = packages_distributions()
    imported.add("cloudpickle")  # By Polars, on our behalf.
    foreign = imported - sys.stdlib_module_names - {"polars_roc"}
    assert {sources[name][0].lower().replace("_", "-") for name in foreign} == declared
