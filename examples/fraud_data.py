"""Synthetic card payments, scored by two fraud models, as Parquet partitioned by month."""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

# Share of payments, how well fraud stands out, and how suspicious honest payments look.
COUNTRIES = {
    "Brazil": (0.14, 2.0, 0.7),
    "France": (0.18, 2.3, 0.0),
    "Germany": (0.25, 2.4, -0.1),
    "India": (0.10, 1.5, 0.1),
    "United States": (0.33, 2.3, -0.1),
}


def write(folder: Path, rows: int = 1_000_000) -> Path:
    rng = np.random.default_rng(0)
    share, signal, offset = np.array(list(COUNTRIES.values())).T
    country = rng.choice(len(COUNTRIES), rows, p=share)
    day = rng.integers(0, 182, rows)
    fraud = rng.random(rows) < 0.02
    device, amount = rng.choice(3, rows, p=[0.3, 0.2, 0.5]), rng.lognormal(4.3, 1.2, rows).round(2)
    # Fraud grows harder to see, and hardly shows in large payments from the app.
    clarity = (1 - day / 1500) * np.where((device == 0) & (amount >= 300), 0.4, 1)
    evidence = rng.normal(offset[country] + fraud * signal[country] * clarity)
    # The challenger sees more, except in India.
    extra = rng.normal(fraud * np.where(country == 3, -0.2, 1.1))

    def probability(logit: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(5 - 1.6 * logit))

    payments = pl.DataFrame(
        {
            "day": pl.Series(np.datetime64(date(2024, 1, 1)) + day.astype("timedelta64[D]")),
            "country": pl.Series(list(COUNTRIES)).gather(country),
            "device": pl.Series(["app", "terminal", "web"]).gather(device),
            "amount": amount,
            "fraud": fraud,
            "champion": probability(evidence),
            "challenger": probability(0.9 * evidence + 0.4 * extra),
        }
    )
    payments.with_columns(month=pl.col("day").dt.month()).write_parquet(
        folder, partition_by="month"
    )
    return folder
