"""Every other method, through each way in. Where no peer has it, `~` marks the yardstick."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polarbearings
import polars as pl
import polars_ds
import rapidstats
import scors
from sklearn import metrics

from tests.benchmarks import data, peers
from tests.benchmarks.core import grouped_by
from tests.benchmarks.timing import best_time, on_disk, race, seconds


def cases(n):
    frame = data.scored(n).with_columns(data.keys(n, 100), user=data.keys(n, n // 10, seed=2))
    with on_disk(frame) as scan:
        for name, job in JOBS.items():
            yield name, job, frame, scan


def compete(case, frame, scan, method, options, rivals, check=None, expression=True):
    """In memory, and then on Parquet that the peers must read too."""
    own = {name: value for name, value in options.items() if name != "by"}
    by, score = options.get("by"), own.pop("score", "s")
    check = check or (
        lambda result: (
            result.unnest(pl.selectors.struct()).select(pl.selectors.float())[:, 0].mean()
        )
    )

    def on(source):
        return lambda: getattr(source.roc, method)("y", score, by=by, **own)

    ours = {"frame": on(frame)}
    if expression:
        expr = getattr(pl.col("s").roc, method)("y", **own)
        ours["expression"] = lambda: grouped_by(frame, by, expr)
    race(case, ours, rivals(frame), check=check)
    race(case, {"scan": lambda: on(scan)().collect()}, rivals(scan), check=check)


def arrays(source, *names):
    """A function that gives NumPy columns: ready ones, or read from a scan."""
    if isinstance(source, pl.LazyFrame):
        return lambda: [column.to_numpy() for column in source.select(names).collect()]
    return [source[name].to_numpy() for name in names].copy


def yardstick(by):
    return lambda source: {"~rank formula (bare AUC)": lambda: peers.rank_formula(source, by)}


def auc(case, frame, scan):
    compete(case, frame, scan, "auc", {}, peers.whole_auc)


def grouped_auc(case, frame, scan):
    compete(
        case, frame, scan, "auc", {"by": "g"}, lambda source: peers.grouped_auc(source, "g", 100)
    )


def curve(case, frame, scan):
    compete(case, frame, scan, "curve", {}, peers.curve, lambda result: len(result) - 1)


def partial_auc(case, frame, scan):
    def rivals(source):
        columns = arrays(source, "y", "s")
        return {
            "scors": lambda: scors.roc_auc(*columns(), max_fpr=0.1),
            "scikit-learn": lambda: metrics.roc_auc_score(*columns(), max_fpr=0.1),
        }

    compete(case, frame, scan, "partial_auc", {"max_fpr": 0.1}, rivals)


def average_precision(case, frame, scan):
    def rivals(source):
        bearings = source.lazy().select(polarbearings.average_precision("y", "s"))
        found = peers.array_peers(
            source, None, None, "average_precision", metrics.average_precision_score
        )
        return found | {"polarbearings": lambda: bearings.collect().item()}

    compete(case, frame, scan, "average_precision", {}, rivals)


def true_positives(result):
    return result.unnest(pl.selectors.struct())["tp"].sum()


def confusion(case, frame, scan, by=None, weight=None):
    def rivals(source):
        def query(expr):
            lazy = source.lazy()
            return lambda: true_positives(
                (lazy.group_by(by).agg(expr) if by else lazy.select(expr)).collect()
            )

        found = {"polarbearings": query(polarbearings.confusion_matrix("y", "s", weight=weight))}
        if not weight and not by:  # polars-ds has no weights, and fails in a group-by.
            found["polars-ds"] = query(polars_ds.query_confusion_matrix("y", "s"))
        if not by:
            columns = source.lazy().select("y", pl.col("s") >= 0.5, *filter(None, [weight]))

            def rapid():
                y, flagged, *w = columns.collect()
                return rapidstats.metrics.confusion_matrix(
                    y, flagged, sample_weight=w[0] if w else None
                ).tp

            found["rapidstats"] = rapid
        return found

    options = {"threshold": 0.5, "by": by, "weight": weight}
    compete(case, frame, scan, "confusion", options, rivals, true_positives)


def confusion_list(case, frame, scan):
    cuts = [step / 21 for step in range(1, 21)]

    def rivals(source):
        query = polarbearings.confusion_curve(source, "y", "s", thresholds=cuts, endpoints=False)
        return {"polarbearings": lambda: query.collect()["tp"].sum()}

    compete(case, frame, scan, "confusion", {"threshold": cuts}, rivals, true_positives, False)


def probability(case, frame, scan, method, segments):
    by, keys = "g" if segments > 1 else None, data.keys(len(frame), segments)
    exprs = {
        "brier": (
            polarbearings.brier_score("y", "s"),
            polars_ds.query_l2(pl.col("y").cast(float), "s"),
        ),
        "log_loss": (polarbearings.log_loss("y", "s"), polars_ds.query_log_loss("y", "s")),
    }

    def rivals(source):
        def query(expr):
            lazy = source.lazy()
            plan = lazy.group_by(by).agg(value=expr) if by else lazy.select(value=expr)
            return lambda: plan.collect()["value"].mean()

        return dict(zip(("polarbearings", "polars-ds"), map(query, exprs[method]), strict=True))

    with on_disk(frame := frame.with_columns(keys)) as scan:
        compete(case, frame, scan, method, {"by": by}, rivals)


def threshold(case, frame, scan):
    compete(case, frame, scan, "threshold", {"max_fpr": 0.01, "by": "g"}, yardstick("g"))


def gauc(case, frame, scan):
    def rivals(source):
        return {"rank formula": lambda: peers.rank_formula(source, "user")}

    compete(case, frame, scan, "gauc", {"group": "user", "average": "equal"}, rivals, None, False)


def multiclass(case, frame, _):
    names = ["0", "1", "2"]
    odds = [pl.col("s"), pl.col("t"), pl.col("w")]
    frame = frame.select(
        *(
            (odd / pl.sum_horizontal(odds)).alias(name)
            for odd, name in zip(odds, names, strict=True)
        ),
        y=pl.when("y").then(0).otherwise(1 + pl.col("g") % 2).cast(pl.UInt32),
    )

    def rivals(source):
        columns = arrays(source, "y", *names)
        multi = polars_ds.query_multi_roc_auc("y", pl.concat_list(names), 3, "macro")

        def one_by_one():
            y, *scores = columns()
            return np.mean([rapidstats.metrics.roc_auc(y == k, s) for k, s in enumerate(scores)])

        return {
            "rapidstats per class": one_by_one,
            "polars-ds": lambda: source.lazy().select(multi).collect().item(),
        }

    with on_disk(frame) as scan:
        compete(case, frame, scan, "multiclass_auc", {"score": names}, rivals, None, False)


def mean_curve(case, frame, scan):
    options = {"fold": pl.col("g") % 5}

    def rivals(source):
        columns = arrays(source, "y", "s", "g")

        def loop():
            y, s, g = columns()
            curves = [metrics.roc_curve(y[g % 5 == k], s[g % 5 == k]) for k in range(5)]
            return np.mean([np.interp(0.5, fpr, tpr) for fpr, tpr, _ in curves])

        return {"scikit-learn": loop}

    compete(case, frame, scan, "mean_curve", options, rivals, lambda r: r["tpr"][50], False)


def summary(case, frame, scan):
    compete(case, frame, scan, "summary", {"by": "g"}, yardstick("g"))


def summary_of_users(case, frame, scan):
    compete(case, frame, scan, "summary", {"by": "user"}, yardstick("user"))


def compare(case, frame, scan):
    compete(case, frame, scan, "compare", {"baseline": "t"}, yardstick(None))


def cohorts(case, frame, scan):
    compete(case, frame, scan, "cohorts", {"dimensions": "g"}, yardstick("g"), None, False)


def evaluate(case, frame, scan):
    names = ["auc", "average_precision", "tpr", "precision", "brier", "log_loss"]

    def rivals(source):
        columns = arrays(source, "y", "s")

        def six_estimates():
            y, s = columns()
            return [
                metrics.roc_auc_score(y, s),
                metrics.average_precision_score(y, s),
                metrics.recall_score(y, s >= 0.5),
                metrics.precision_score(y, s >= 0.5),
                metrics.brier_score_loss(y, s),
                metrics.log_loss(y, s),
            ]

        return {"scikit-learn": lambda: np.mean(six_estimates())}

    options = {"metric": names, "threshold": 0.5}
    compete(case, frame, scan, "evaluate", options, rivals, None, False)
    ours = {"frame": lambda: frame.roc.evaluate("y", "s", **options)}
    race(case, ours, {"~our summary": lambda: frame.roc.summary("y", "s")}, check=lambda _: 0)


def trend(case, frame, scan):
    compete(case, frame, scan, "trend", {"time": "g"}, yardstick("g"), None, False)


def against_proc(case, frame, _):
    if not shutil.which("Rscript"):
        print(f"| {case} | | | needs Rscript with pROC on the PATH | |")
        return
    jobs = {
        "summary": (lambda **o: frame.roc.summary("y", "s", **o), "auc_low"),
        "compare": (lambda **o: frame.roc.compare("y", "s", baseline="t", **o), "statistic"),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name in "yst":
            frame[name].cast(pl.Float64).to_numpy().tofile(Path(folder, name))
        for job, (ours, column) in jobs.items():
            command = ["Rscript", Path(__file__).with_name("proc.R"), job, folder, str(len(frame))]
            elapsed, value = map(float, subprocess.check_output(command, text=True).split())
            np.testing.assert_allclose(ours(method="delong")[column][0], value, 1e-8)
            own = best_time(ours)[0]
            cells = seconds(own), f"{seconds(elapsed)} pROC", f"{elapsed / own:.1f}x"
            print(f"| {job} | frame |", " | ".join(cells), "|")


def bootstrap(case, frame, _):
    frame = frame.head(100_000)

    sampler = rapidstats.Bootstrap(1000, seed=0)  # Its optional Poisson sampling crashes Python.
    race(
        f"{case}, {len(frame):,} rows",
        {"frame": lambda: frame.roc.bootstrap("y", "s")},
        {"rapidstats": lambda: sampler.roc_auc(frame["y"], frame["s"])[::2]},
        check=lambda result: result["low", "high"].row(0),
        tolerance=0.3 / np.sqrt(len(frame)),
    )


JOBS = {
    "auc": auc,
    "auc, 100 segments": grouped_auc,
    "curve": curve,
    "partial_auc": partial_auc,
    "average_precision": average_precision,
    "confusion": confusion,
    "confusion, 100 segments": lambda *inputs: confusion(*inputs, by="g"),
    "confusion, weighted": lambda *inputs: confusion(*inputs, weight="w"),
    "confusion, 20 thresholds": confusion_list,
    **{
        f"{method}, {segments:,} segments".replace(", 1 segments", ""): partial(
            probability, method=method, segments=segments
        )
        for method in ("brier", "log_loss")
        for segments in (1, 100, 10_000)
    },
    "threshold, 100 segments": threshold,
    "gauc, 10 rows a user": gauc,
    "multiclass_auc, 3 classes": multiclass,
    "mean_curve, 5 folds": mean_curve,
    "summary, 100 segments": summary,
    "summary, 10 rows a segment": summary_of_users,
    "compare": compare,
    "cohorts, 100": cohorts,
    "trend, 100 periods": trend,
    "evaluate, 6 metrics": evaluate,
    "bootstrap": bootstrap,
    "pROC": against_proc,
}
