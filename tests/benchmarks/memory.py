"""Peak memory against `memory_limit`, and the growth in time when one size grows tenfold.

Each run is a new process that scans Parquet and sinks its result. Its peak is counted from after
a tiny run of the same query, so it includes Polars' reader and writer.
"""

import tempfile
from pathlib import Path
from time import perf_counter, sleep

import numpy as np
import polars as pl
import psutil

import polars_roc
from tests.benchmarks import data
from tests.benchmarks.large import isolated, peak_bytes
from tests.benchmarks.timing import seconds

LIMIT = 50_000_000
HEADINGS = "Case", "Grows", "Time", "Tenfold", "Growth", f"Peak, of {LIMIT / 1e6:.0f} MB"

METHODS = {
    "auc": {},
    "partial_auc": {"max_fpr": 0.1},
    "average_precision": {},
    "brier": {},
    "log_loss": {},
    "curve": {},
    "curve, thinned": {"max_points": 300},
    "summary": {},
    "summary, clustered": {"cluster": "user"},
    "confusion": {"threshold": 0.5, "level": 0.95},
    "threshold": {"max_fpr": 0.01},
    "threshold, with confidence": {"min_precision": 0.5, "confidence": 0.95},
    "curve, hull": {"hull": True},
    "bins": {},
    "tally": {},
    "compare": {"baseline": "t"},
    "cohorts": {"dimensions": "fold"},
    "evaluate": {"metric": ["auc", "tpr", "brier"], "threshold": 0.5},
    "trend": {"time": "fold"},
    "bootstrap": {"resamples": 10},
    "gauc": {"group": "fold"},
    "mean_curve": {"fold": "fold"},
    "report": {},
}


def cases(n):
    """Each job is the larger of a pair. The smaller has a tenth of the size that grows.

    Both exceed the limit: a job that fits in memory sorts once, not twice.
    """
    yield "Polars' reader alone: rows", tenfold, {"method": "read", "rows": n}, "rows"
    for name, options in METHODS.items():
        job = {"method": name.split(",")[0], "rows": n // 10, "segments": 2, **options}
        yield f"{name}: rows", tenfold, job | {"rows": n}, "rows"
        yield f"{name}: segments", tenfold, job | {"segments": 2000}, "segments"
        yield f"{name}: models", tenfold, job | {"models": 10}, "models"
    for name, options in {
        "ovr": {},
        "ovo": {"scheme": "ovo"},
        "micro": {"average": "micro"},
    }.items():
        job = {"method": "multiclass_auc", "rows": n // 10, "classes": 100, **options}
        yield f"multiclass_auc, {name}: rows", tenfold, job, "rows"
        yield f"multiclass_auc, {name}: classes", tenfold, job, "classes"
        many = job | {"classes": 10, "segments": 2000}
        yield f"multiclass_auc, {name}: segments", tenfold, many, "segments"
    job = {"method": "per_class", "rows": n, "classes": 3, "max_points": 300}
    yield "per_class and curve: rows", tenfold, job, "rows"
    job = {"method": "confusion", "rows": n // 10, "segments": 4000, "thresholds": 1000}
    yield "confusion, 4,000 segments: thresholds", tenfold, job, "thresholds"
    yield "confusion, 1,000 thresholds: segments", tenfold, job, "segments"
    job = {"method": "bootstrap", "rows": n // 100, "resamples": 4000}
    yield "bootstrap: resamples", tenfold, job, "resamples"
    job = {
        "method": "mean_curve",
        "rows": n // 10,
        "fold": "fold",
        "folds": 2000,
        "n_points": 10_000,
    }
    yield "mean_curve: points", tenfold, job, "n_points"
    yield "mean_curve, 10,000 points: folds", tenfold, job, "folds"


def tenfold(case, job, size):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        small, large = (run(Path(folder), **own) for own in (job | {size: job[size] // 10}, job))
    cells = case.split(":")[0], f"{size}, to {job[size]:,}", seconds(small[0]), seconds(large[0])
    growth, peaks = f"{large[0] / small[0]:.1f}x", f"{small[1] / 1e6:.0f}, {large[1] / 1e6:.0f} MB"
    print("|", " | ".join([*cells, growth, peaks]), "|", flush=True)


def run(folder, method, rows, segments=1, models=1, classes=0, folds=5, thresholds=0, **options):
    rng, names = np.random.default_rng(0), [str(k) for k in range(classes or models)]
    frame = data.scored(rows).select(
        "t",
        *((pl.col("s") ** (1 + k / 10)).alias(name) for k, name in enumerate(names)),
        y=rng.integers(0, classes, rows) if classes else "y",
        g=data.keys(rows, segments),
        fold=data.keys(rows, folds, seed=2),
        user=data.keys(rows, rows // 10, seed=3),
    )
    frame.write_parquet(folder / "data.parquet", row_group_size=max(2000, 200_000 // len(names)))
    options |= {"threshold": np.linspace(0, 1, thresholds)} if thresholds else {}
    return isolated(measure, folder, method, names, options | {"by": "g"})[2]


def measure(folder, method, scores, options):
    def call(scan):
        if method == "read":  # It reads ahead while a slow consumer works.
            scan.select("y", "g", *scores).sink_batches(lambda rows: sleep(len(rows) * 4e-8))
            return
        engine = polars_roc.LocalEngine(memory_limit=LIMIT)
        if method == "per_class":
            long, own = scan.roc.per_class("y", scores), options | {"by": "class"}
            result = long.roc.curve("label", "score", engine=engine, **own)
        else:
            result = getattr(scan.roc, method)("y", scores, engine=engine, **options)
        if method == "report":
            result.save(folder / "report.html")
        else:
            result.sink_parquet(folder / "result.parquet")

    scan = pl.scan_parquet(folder / "data.parquet")
    call(scan.head(5))
    before, times = psutil.Process().memory_info().rss, []
    peaks = []
    while sum(times) < 1 and len(times) < 3:
        start = perf_counter()
        call(scan)
        times.append(perf_counter() - start)
        peaks.append(peak_bytes())
    return min(times), peaks[0] - before
