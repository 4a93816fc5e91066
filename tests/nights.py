"""The report as a nightly monitor, on tallies of real data: python -m tests.nights [runs] [names].

Each run shuffles the days, picks a night in the second half, and sets `since` to its week. Any
alarm is then false, unless a fault was planted in that week, which is then a whole one.
"""

import sys
from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl

import polars_roc  # noqa: F401
from examples import real_data
from tests.placebo import LABELS, shuffled, with_random_scores

KEYS = {"flights": "origin", "stops": "precinct", "ratings": "genre"}
FAULTS = {
    "dead week": {"change"},
    "dead segment": {"change"},
    "stopped rows": {"no rows"},
    "stopped labels": {"no labels"},
}


@cache
def real(name, key):
    """The last 364 days with rows, dated one after another from a Monday."""
    rows = getattr(real_data, name)().select("date", g=key, y=LABELS[name], s="new")
    day = pl.col("date").rank("dense", descending=True).cast(int)
    return rows.filter(day <= 364).with_columns(
        date=pl.date(2024, 1, 1) + pl.duration(days=364 - day)
    )


def night(name, seed, fault=None, key=None, **options):
    """Return one night's report, and the largest segment, in which a fault may be planted."""
    rows, rng = shuffled(real(name, key or KEYS[name]), seed), np.random.default_rng(seed)
    since = rows["date"].min() + timedelta(weeks=int(rng.integers(26, 52)))
    rows = rows.filter(pl.col("date") <= since + timedelta(6 if fault else int(rng.integers(7))))
    largest = rows["g"].mode().sort()[0]
    is_new, is_inside = pl.col("date") >= since, pl.col("g") == largest
    if fault in ("dead week", "dead segment"):
        is_dead = is_new & is_inside if fault == "dead segment" else is_new
        rows = with_random_scores(rows, is_dead.cast(float), seed)
    elif fault == "stopped rows":
        rows = rows.remove(is_new & is_inside if seed % 2 else is_new)
    elif fault == "stopped labels":
        rows = rows.with_columns(pl.col("y") & ~is_new)
    tallies = rows.roc.tally("y", "s", by=["date", "g"])
    options = {"by": "g", "time": "date", "every": "1w", "since": since} | options
    return tallies.roc.report("y", "s", **options), largest


def is_first_alarm(report, largest, fault):
    first = report.tables["findings"].row(0, named=True)
    is_named = fault != "dead segment" or largest in "".join(report.alarms[:1])
    return first["is_alarm"] and first["kind"] in FAULTS[fault] and is_named


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 20
    print("| Data | False alarms |", " | ".join(FAULTS), "|")
    for name, _, key in (argument.partition(":") for argument in sys.argv[2:] or KEYS):
        false = np.mean([bool(night(name, seed, key=key)[0].alarms) for seed in range(2 * runs)])
        found = [
            np.mean([is_first_alarm(*night(name, seed, fault, key), fault) for seed in range(runs)])
            for fault in FAULTS
        ]
        print(f"| {name} {key} |", " | ".join(f"{x:.0%}" for x in (false, *found)), "|", flush=True)
