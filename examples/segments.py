"""AUC and ROC curves per segment, from Parquet to a chart and a report.

Without arguments it makes up a data set. For your own:

    python examples/segments.py scores/ --label y --score old new --by region
"""

import argparse
from pathlib import Path

import fraud_data
import polars as pl

import polars_roc

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("path", nargs="?", help="a Parquet file, folder or glob")
parser.add_argument("--label", default="fraud")
parser.add_argument("--positive", help="the positive label, unless labels are Boolean or 0/1")
parser.add_argument("--score", nargs="+", default=["champion", "challenger"])
parser.add_argument("--by", nargs="*")
parser.add_argument("--time", help="a date column, for a weekly trend")
parser.add_argument("--max-fpr", type=float, default=0.005, help="the budget of false alarms")
parser.add_argument("--missing", choices=["raise", "drop"], default="raise")
parser.add_argument("--output", type=Path, default=Path("output"))
args = parser.parse_args()

args.output.mkdir(parents=True, exist_ok=True)
if args.path is None:
    args.path = fraud_data.write(args.output / "payments")
    args.by, args.time = args.by or ["country"], "day"
scores = pl.scan_parquet(args.path)

try:
    label = args.label
    if args.positive is not None and label in scores.collect_schema():
        label = pl.col(label).cast(pl.String)  # Command-line values are text.
    options = {"by": args.by, "positive": args.positive, "missing": args.missing}

    with pl.Config(tbl_rows=40):
        print(scores.roc.auc(label, args.score, overall=True, **options).collect())

    curves = scores.roc.curve(label, args.score, max_points=300, **options)
    polars_roc.save(curves.roc.plot.curve(), args.output / "roc.html")

    week = pl.col(args.time).dt.truncate("1w").alias("week") if args.time else None
    report = scores.roc.report(label, args.score, time=week, max_fpr=args.max_fpr, **options)
    report.save(args.output / "report.html")
except polars_roc.InputError as error:
    parser.exit(1, f"{error}\nOptions such as `positive=` are `--positive` here.\n")

print(report)
print(f"Saved {args.output / 'roc.html'} and {args.output / 'report.html'}")
