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
    recent = tallies.filter(day > day.max().dt.offset_by(f"-{days}d"))
    auc, low, high = (
        recent.roc.summary("fraud", "champion").collect()["auc", "auc_low", "auc_high"].row(0)
    )
    print(f"AUC of the last {days:3} days: {auc:.3f} ({low:.3f} to {high:.3f})")

drift = tallies.roc.trend(
    "fraud", "champion", time="day", every="1mo", metric="flag_rate", threshold=0.2
)
for month, share, verdict in drift.collect()["day", "estimate", "verdict"].rows():
    print(f"Scores of 0.2 or more in {month:%B}: {share:.2%} ({verdict})")

report = tallies.roc.report(
    "fraud", "champion", by="country", time="day", every="1w", max_fpr=0.005
)
report.save(output / "monitor.html")
print(*report.alarms, f"Saved {output / 'monitor.html'}", sep="\n")
