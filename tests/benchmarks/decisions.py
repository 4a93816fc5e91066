"""Tables, thresholds, classes, tallies, the search and the report, through each way in."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polarbearings
import polars as pl
import rapidstats
import scors
from scipy.spatial import ConvexHull
from sklearn import calibration, metrics

import polars_roc
from tests import slices
from tests.benchmarks import data, peers
from tests.benchmarks.large import isolated
from tests.benchmarks.methods import arrays, compete, yardstick
from tests.benchmarks.timing import on_disk, race, seconds

EDGES = [step / 10 for step in range(1, 10)]


def cases(n):
    """Rarer positives and other draws than the other suites have."""
    frame = data.scored(n, seed=11, rate=0.05).with_columns(data.keys(n, 100, seed=12))
    with on_disk(frame) as scan:
        for name, job in JOBS.items():
            yield name, job, frame, scan


def unchecked(_):
    return 0


def on_arrays(case, frame, _, name, peer_name, sklearn, **options):
    y, s = frame["y"].to_numpy(), frame["s"].to_numpy()
    ours = {"arrays": lambda: getattr(polars_roc, name)(y, s, **options)}
    race(case, ours, {"scors": lambda: getattr(scors, peer_name)(y, s, **options)})
    race(case, ours, {"scikit-learn": lambda: sklearn(y, s, **options)})


def bins(case, frame, scan, strategy, by=None):
    def rivals(source):
        options, columns = {"n_bins": 10, "strategy": strategy}, arrays(source, "y", "s")
        found = {
            "~polarbearings": lambda: polarbearings.calibration_curve(
                source, "y", "s", by=by, **options
            ).collect()
        }
        if not by:
            found["~scikit-learn"] = lambda: calibration.calibration_curve(*columns(), **options)
        return found

    edges = EDGES if strategy == "uniform" else None
    compete(case, frame, scan, "bins", {"by": by, "edges": edges}, rivals, unchecked, False)


def hull(case, frame, scan):
    def rivals(source):
        columns = arrays(source, "y", "s")
        points = lambda: np.column_stack(metrics.roc_curve(*columns())[:2])  # noqa: E731
        return {"~scikit-learn and SciPy": lambda: ConvexHull(points())}

    compete(case, frame, scan, "curve", {"hull": True}, rivals, unchecked)


def best_mcc(case, frame, scan):
    def rivals(source):
        columns = arrays(source, "y", "s")
        table = lambda: rapidstats.metrics.confusion_matrix_at_thresholds(  # noqa: E731
            *columns(), metrics=["mcc"]
        )
        return {"rapidstats": lambda: table()["value"].max()}

    def mcc(result):
        cells = result.unnest(pl.selectors.struct())["tp", "fp", "fn", "tn"]
        tp, fp, fn, tn = map(float, cells.row(0))
        return (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))

    compete(case, frame, scan, "threshold", {"rule": "mcc"}, rivals, mcc)


def threshold(case, frame, scan, **options):
    compete(case, frame, scan, "threshold", options, yardstick(None), unchecked)


def lower(case, frame, scan):
    check = lambda result: 1 - result[0, 0]  # noqa: E731
    compete(case, frame, scan, "auc", {"direction": "lower"}, peers.whole_auc, check)


def class_curves(case, frame, _):
    names = list("abc")
    frame = frame.select(y=pl.lit(pl.Series(names)).gather(pl.col("g") % 3), a="s", b="t", c="w")

    def ours(source):
        return source.roc.per_class("y", names).roc.curve("label", "score", by="class")

    def rivals(source):
        curves = [partial(polarbearings.roc_curve, source, "y", c, pos_label=c) for c in names]
        return {"polarbearings": lambda: sum(len(curve().collect()) for curve in curves)}

    race(case, {"frame": lambda: ours(frame)}, rivals(frame), check=len)
    with on_disk(frame) as scan:
        race(case, {"scan": lambda: ours(scan).collect()}, rivals(scan), check=len)


def tally(case, frame, scan, by=None):
    def rivals(source):
        return {"~our summary": lambda: source.roc.summary("y", "s", by=by).lazy().collect()}

    compete(case, frame, scan, "tally", {"by": by}, rivals, unchecked, False)


def month(case, frame, _):
    """Thirty days, each of half the given rows."""
    n = len(frame) // 2
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        for day in range(30):
            rows = data.scored(n, day, 0.05).select("y", "s", g=data.keys(n, 5, seed=day + 50))
            rows.write_parquet(Path(folder, f"rows {day}.parquet"))
            rows.roc.tally("y", "s", by="g").write_parquet(Path(folder, f"tally {day}.parquet"))

        def summary(kind):
            scan = pl.scan_parquet(Path(folder, f"{kind} *.parquet"))
            return lambda: scan.roc.summary("y", "s", by="g").collect()["auc"]

        race(case, {"scan": summary("tally")}, {"our rows": summary("rows")}, tolerance=1e-4)


def weak_spots(case, frame, _):
    """sliceline gets five ready bins a feature. With ten it needs over 24 GB for a million rows."""
    from sliceline import Slicefinder

    rows, options = slices.rows(0, min(len(frame), 10**6), "category and range")
    fifths = (pl.col(options["features"][2:]).rank("ordinal") - 1) * 5 // len(rows)
    codes = rows.select(pl.col("country", "device").rank("dense"), fifths).to_numpy().astype(int)
    losses = -np.log(np.where(rows["y"], rows["p"], 1 - rows["p"]))
    finder = Slicefinder(alpha=0.95, k=10, max_l=2, min_sup=len(rows) // 100, verbose=False)
    finder.fit(codes[:1000], losses[:1000])  # Numba compiles.

    def ours(source):
        return source.roc.weak_spots("y", "p", metric="log_loss", **options)

    with on_disk(rows) as scan:
        ways = {"frame": lambda: ours(rows), "scan": lambda: ours(scan).collect()}
        race(
            f"{case}, {len(rows):,} rows",
            ways,
            {"~sliceline": lambda: finder.fit(codes, losses)},
            check=unchecked,
        )


def search_within_limit(folder, features):
    engine = polars_roc.LocalEngine(memory_limit="500MB")
    found = pl.scan_parquet(folder).roc.weak_spots("y", "p", features=features, engine=engine)
    return found.collect()["slice"].to_list()


def large_search(case, frame, _):
    """Twice the given rows."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        for part in range(10):
            rows, options = slices.rows(part, len(frame) // 5, "category and range")
            rows.write_parquet(Path(folder, f"{part}.parquet"))
        elapsed, peak, found = isolated(search_within_limit, folder, options["features"])
    print(f"| {case} | scan | {seconds(elapsed)}, {peak} | {found} | |", flush=True)


def report(case, frame, _):
    frame = frame.with_columns(pl.col("g") % 20, week=data.keys(len(frame), 26, seed=13))
    columns, options = arrays(frame, "y", "s", "t"), {"by": "g", "time": "week", "max_fpr": 0.01}

    def sklearn():
        y, *scores = columns()
        return [metrics.roc_auc_score(y, score) for score in scores]

    frame[:10_000].roc.report("y", "s").to_html()  # A process bundles Vega once.
    ours = {"frame": lambda: frame.roc.report("y", ["s", "t"], **options).to_html()}
    race(case, ours, {"~scikit-learn (two AUCs)": sklearn}, check=unchecked)


JOBS = {
    "auc": partial(on_arrays, name="auc", peer_name="roc_auc", sklearn=metrics.roc_auc_score),
    "partial_auc": partial(
        on_arrays,
        name="partial_auc",
        peer_name="roc_auc",
        sklearn=metrics.roc_auc_score,
        max_fpr=0.1,
    ),
    "average_precision": partial(
        on_arrays,
        name="average_precision",
        peer_name="average_precision",
        sklearn=metrics.average_precision_score,
    ),
    "auc, lower": lower,
    "bins, deciles": partial(bins, strategy="quantile"),
    "bins, deciles, 100 segments": partial(bins, strategy="quantile", by="g"),
    "bins, edges": partial(bins, strategy="uniform"),
    "bins, edges, 100 segments": partial(bins, strategy="uniform", by="g"),
    "hull": hull,
    "threshold, best MCC": best_mcc,
    "threshold, with confidence": partial(threshold, min_tpr=0.9, confidence=0.95),
    "threshold, each row's cost": partial(threshold, cost_fp=1, cost_fn="w"),
    "per_class and curve, 3 classes": class_curves,
    "tally": tally,
    "tally, 100 segments": partial(tally, by="g"),
    "a month from tallies": month,
    "weak_spots, 15 features": weak_spots,
    "weak_spots within 500 MB": large_search,
    "report, 2 models, 20 segments, 26 periods": report,
}
