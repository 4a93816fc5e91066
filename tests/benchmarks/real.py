"""The flights, as they are and 30 times over, by segments of each kind."""

import numpy as np
import polars as pl

from examples import real_data
from tests.benchmarks import data, peers
from tests.benchmarks.core import mean_auc, ways
from tests.benchmarks.timing import on_disk, race

CARRIER, DATE = pl.col("carrier"), pl.col("date")
SEGMENTS = {
    "whole": [],
    "carrier": ["carrier"],
    "date": ["date"],
    "aircraft": ["tailnum"],
    "origin and destination": ["origin", "dest"],
    "date and carrier": ["date", "carrier"],
}
# Other forms of a key, each made from the flights' own columns.
KEYS = {
    "long text": lambda f: f.select(pl.format("flights of the airline {}", CARRIER)),
    "Categorical": lambda f: f.select(CARRIER.cast(pl.Categorical)),
    "Enum": lambda f: f.select(CARRIER.cast(pl.Enum(f["carrier"].unique().sort()))),
    "times": lambda f: f.select(DATE.cast(pl.Datetime) + pl.duration(hours="hour")),
    "dates out of order": lambda f: f.select(DATE.shuffle(0)),
}


def flights(copies=1):
    """Each copy is a year later, and has its scores scaled by another 0.1%."""
    year = real_data.flights().rename({"late": "y", "new": "s", "old": "t"})
    return pl.concat(
        (
            year.with_columns(DATE.dt.offset_by(f"{copy}y"), pl.col("s", "t") * (1 - copy / 1000))
            for copy in range(copies)
        ),
        rechunk=True,
    )


def cases(n):
    for copies in sorted({1, max(1, n // 327_346)}):
        frame, size = flights(copies), f"flights times {copies}" if copies > 1 else "flights"
        with on_disk(frame) as scan:
            for name, by in SEGMENTS.items():
                yield f"{size}, {name}", auc, frame, scan, by
        for name, key in KEYS.items():
            yield f"{size}, key of {name}", other_key, frame, key
    yield "a third of the rows repeated, 7,000 segments", repeats, n


def auc(case, frame, scan, by):
    def rivals(source):
        if not by:
            return peers.whole_auc(source)
        return peers.grouped_auc(source, by, frame.n_unique(by))

    race(case, ways(frame, by or None), rivals(frame), check=mean_auc)
    if scan is not None:
        ours = {"scan": lambda: scan.roc.auc("y", "s", by=by or None).collect()}
        race(case, ours, rivals(scan), check=mean_auc)


def other_key(case, frame, key):
    auc(case, frame.select("y", "s", g=key(frame).to_series()), None, ["g"])


def repeats(case, n):
    rng = np.random.default_rng(0)
    frame = data.scored(n).with_columns(data.keys(n, 7000))
    auc(case, frame[rng.permutation(n) % (n * 2 // 3)], None, ["g"])
