"""Find where a model fails, without guessing which feature to slice by."""

import argparse
from pathlib import Path

import fraud_data
import polars as pl

import polars_roc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--output", type=Path, default=Path("output"))
output = parser.parse_args().output
output.mkdir(parents=True, exist_ok=True)
payments = pl.scan_parquet(fraud_data.write(output / "payments"))

features = ["country", "device", "amount", "day"]
spots = payments.roc.weak_spots("fraud", "champion", features=features, min_gap=0.03).collect()
for text, share, auc, rest in spots["slice", "share", "estimate", "reference"].rows():
    print(f"{text}: {share:.1%} of the rows, AUC {auc:.3f} against {rest:.3f}")

print(payments.filter(pl.sql_expr(spots["slice"][0])).head(3).collect())
polars_roc.save(spots.roc.plot.diff(), output / "weak_spots.html")
print(f"Saved {output / 'weak_spots.html'}")
