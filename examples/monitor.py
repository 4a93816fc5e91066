"""A nightly monitor: tally each day once, and answer every later question from the tallies."""

import argparse
from pathlib import Path

import fraud_data
import polars as pl

import polars_roc  # noqa: F401

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--output", type=Path, default=Path("output"))
output = parser.parse_args().output
(folder := output / "tallies").mkdir(parents=True, exist_ok=True)
payments = pl.read_parquet(fraud_data.write(output / "payments"))

# Each night. Writing a day again replaces its file, so a rerun counts no row twice.
for (day,), rows in payments.group_by("day"):
    rows.roc.tally("fraud", "champion", by=["day", "country"]).write_parquet(
        folder / f"{day}.parquet"
    )

# Each morning.
tallies, day = pl.scan_parquet(folder), pl.col("day")
for days in (1, 28, 365):
    recent = tallies.filter(day > day.max() - pl.duration(days=days))
    auc, low, high = (
        recent.roc.summary("fraud", "champion").collect()["auc", "auc_low", "auc_high"].row(0)
    )
    print(f"AUC of the last {days:3} days: {auc:.3f} ({low:.3f} to {high:.3f})")

week = day.dt.truncate("1w").alias("week")
report = tallies.roc.report("fraud", "champion", by="country", time=week, max_fpr=0.005)
report.save(output / "monitor.html")
print(*report.alarms, f"Saved {output / 'monitor.html'}", sep="\n")
