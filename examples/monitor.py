"""A nightly monitor: tally each day once, and tell what is new from the tallies.

It prints Markdown for a chat message, and ends with status 1 if there is an alarm.
"""

import argparse
import sys
from pathlib import Path

import fraud_data
import polars as pl

import polars_roc  # noqa: F401

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--output", type=Path, default=Path("output"))
parser.add_argument("--break-last-week", action="store_true", help="shuffle Germany's last scores")
args = parser.parse_args()
(folder := args.output / "tallies").mkdir(parents=True, exist_ok=True)
payments = pl.read_parquet(fraud_data.write(args.output / "payments"))
today = payments["day"].max()
if args.break_last_week:
    is_broken = (pl.col("day") > pl.lit(today).dt.offset_by("-1w")) & (
        pl.col("country") == "Germany"
    )
    score = pl.col("champion")
    payments = payments.with_columns(pl.when(is_broken).then(score.shuffle(0)).otherwise(score))

# Each night. Writing a day again replaces its file, so a rerun counts no row twice.
for (day,), rows in payments.group_by("day"):
    tally = rows.roc.tally("fraud", "champion", by=["day", "country"])
    tally.write_parquet(folder / f"{day}.parquet")

# Each morning. Take `since` from the calendar, so that a week without any rows is an alarm too.
report = pl.scan_parquet(folder).roc.report(
    "fraud", "champion", by="country", time="day", every="1w", max_fpr=0.005, since=today
)
report.save(args.output / "monitor.html")
print(report.to_markdown())
sys.exit(1 if report.alarms else 0)
