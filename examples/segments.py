"""AUC and ROC curves per segment, from Parquet or CSV to a chart and a report.

Without arguments it makes up a data set. For your own:

    python examples/segments.py scores/ --label y --score old new --by region
"""

import argparse
import sys
from pathlib import Path

import fraud_data
import own_data
import polars as pl

import polars_roc

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("path", nargs="?", help="a Parquet, CSV or TSV file, folder or glob")
parser.add_argument("--label", default="fraud")
parser.add_argument("--positive", help="the positive label, unless labels are Boolean or 0/1")
parser.add_argument("--score", nargs="+", default=["champion", "challenger"])
parser.add_argument("--by", nargs="*", default=[])
parser.add_argument("--time", help="dates, for a weekly trend; or periods such as 7 or 2024-01")
parser.add_argument("--max-fpr", type=float, default=0.005, help="the budget of false alarms")
parser.add_argument("--missing", choices=["raise", "drop"], default="raise")
parser.add_argument("--output", type=Path, default=Path("output"))
args = parser.parse_args()

try:
    args.output.mkdir(parents=True, exist_ok=True)
    if args.path is None:
        args.path = fraud_data.write(args.output / "payments")
        args.by, args.time = args.by or ["country"], "day"
    rows = own_data.scan(args.path, args.label, args.score, args.by, args.time)
    positive = own_data.label_value(rows, args.label, args.positive)
    options = {"by": args.by, "positive": positive, "missing": args.missing}
    period = own_data.period(rows, args.time) if args.time else None

    aucs = rows.roc.auc(args.label, args.score, overall=True, **options).collect()
    curves = rows.roc.curve(args.label, args.score, max_points=300, **options)
    report = rows.roc.report(args.label, args.score, time=period, max_fpr=args.max_fpr, **options)

    polars_roc.save(curves.roc.plot.curve(), args.output / "roc.html")
    report.save(args.output / "report.html")
except (polars_roc.InputError, pl.exceptions.PolarsError, OSError) as error:
    sys.exit(own_data.one_line(error, args.path))

with pl.Config(tbl_rows=40):
    print(aucs)
print(report)
print(f"Saved {args.output / 'roc.html'} and {args.output / 'report.html'}")
