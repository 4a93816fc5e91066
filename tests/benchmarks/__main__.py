"""Time polars_roc beside its peers: python -m tests.benchmarks [suite] [--rows N] [--only TEXT]."""

import argparse
import re
from importlib import import_module

import polars_roc  # noqa: F401
from tests.benchmarks.timing import HEADINGS, describe_machine

SUITES = dict.fromkeys(
    ["real", "core", "methods", "decisions", "validation", "breadth", "memory"], 10**7
)
SUITES["large"] = 10**8


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", default="real", choices=SUITES)
    parser.add_argument("--rows", type=lambda text: int(float(text)))
    parser.add_argument("--only", default="", help="a regular expression for the cases to run")
    arguments = parser.parse_args()

    suite = import_module(f"tests.benchmarks.{arguments.suite}")
    describe_machine(getattr(suite, "HEADINGS", HEADINGS))
    for name, run, *inputs in suite.cases(arguments.rows or SUITES[arguments.suite]):
        if re.search(arguments.only, name):
            run(name, *inputs)


if __name__ == "__main__":
    main()
