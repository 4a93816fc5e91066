"""The same exact results on a Dask cluster, here one of two local processes.

Needs Dask: pip install ".[dask]"
"""

import argparse
from pathlib import Path

import fraud_data
import polars as pl
from distributed import Client, LocalCluster

import polars_roc

# Workers import this file, so the work must stand behind this guard.
if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("output"))
    folder = fraud_data.write(parser.parse_args().output.resolve() / "payments")
    parts = [pl.scan_parquet(path) for path in sorted(folder.rglob("*.parquet"))]

    with (
        LocalCluster(
            host="127.0.0.1", dashboard_address=None, n_workers=2, threads_per_worker=1
        ) as cluster,
        Client(cluster) as client,
    ):
        engine = polars_roc.DaskEngine(client)
        print(
            polars_roc.roc(parts)
            .summary("fraud", "challenger", by="country", engine=engine)
            .collect()
        )
