"""A release gate: the challenger may lose no more than a margin, overall or in any segment.

It prints Markdown for a pull request, and ends with status 1 unless the gate passed.
"""

import argparse
import sys
from pathlib import Path

import fraud_data
import polars as pl

import polars_roc  # noqa: F401

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--by", nargs="*", default=["country"])
parser.add_argument("--output", type=Path, default=Path("output"))
args = parser.parse_args()
args.output.mkdir(parents=True, exist_ok=True)
payments = pl.scan_parquet(fraud_data.write(args.output / "payments"))

report = payments.roc.report(
    "fraud",
    ["champion", "challenger"],
    by=args.by,
    max_fpr=0.005,
    margin={"auc": 0.01, "recall": 0.02},
    title="Release gate",
)
report.save(args.output / "gate.html")
print(report.to_markdown())
sys.exit(0 if report.passed else 1)
