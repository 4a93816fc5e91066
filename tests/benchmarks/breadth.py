"""AUC on data of awkward shapes."""

import polarbearings
import polars as pl

from tests.benchmarks import data, peers
from tests.benchmarks.core import mean_auc, ways
from tests.benchmarks.timing import on_disk, race

S = pl.col("s")


def cases(n):
    frame = data.scored(n, seed=7).drop("logit")
    yield "rare positives", whole, lambda: data.scored(n, seed=7, rate=max(1e-4, 5 / n))
    yield "saturated scores", whole, lambda: frame.with_columns((S * 3 - 1).clip(0, 1))
    yield "crowded scores", whole, lambda: frame.with_columns(s=1 - S * 1e-9)
    yield "presorted rows", whole, lambda: frame.sort("s")
    yield "integer labels", whole, lambda: frame.cast({"y": pl.Int64}), pl.col("y") == 1
    text = pl.when("y").then(pl.lit("fraud")).otherwise(pl.lit("genuine"))
    yield "text labels", whole, lambda: frame.with_columns(y=text), pl.col("y") == "fraud", "fraud"
    yield "chunks of 100 rows", whole, lambda: pl.concat(frame.iter_slices(100), rechunk=False)
    segments = max(5, n // 2000)
    keys = data.keys(n, segments, text=True)
    long_keys = ("https://shop.example/catalogue/department/" + keys).alias("g")
    yield "long text keys", grouped, lambda: frame.with_columns(long_keys), ["g"]
    two = {"g": data.keys(n, 5, text=True), "h": data.keys(n, segments // 5, seed=3)}
    yield "two key columns", grouped, lambda: frame.with_columns(**two), ["g", "h"]
    yield "20 models", models, lambda: frame
    yield "rolling windows", rolling, lambda: frame


def whole(case, make, y=None, positive=None):
    frame = make()
    race(case, ways(frame, positive=positive), peers.whole_auc(frame, y), check=mean_auc)
    with on_disk(frame) as scan:
        ours = {"scan": lambda: scan.roc.auc("y", "s", positive=positive).collect()}
        race(case, ours, peers.whole_auc(scan, y), check=mean_auc)


def grouped(case, make, by):
    frame = make()
    race(case, ways(frame, by), peers.grouped_auc(frame, by, 5000), check=mean_auc)
    with on_disk(frame) as scan:
        ours = {"scan": lambda: scan.roc.auc("y", "s", by=by).collect()}
        race(case, ours, peers.grouped_auc(scan, by, 5000), check=mean_auc)


def models(case, make):
    import rapidstats

    names = [f"m{k}" for k in range(20)]
    frame = make().select("y", *((S + k / 20 * pl.col("t")).alias(m) for k, m in enumerate(names)))
    ours = {
        "frame": lambda: frame.roc.auc("y", names)["auc"],
        "expression": lambda: frame.select(pl.col(names).roc.auc("y")).row(0),
    }
    rivals = {
        "rapidstats": lambda: [rapidstats.metrics.roc_auc(frame["y"], frame[m]) for m in names],
        "polarbearings": lambda: frame.select(polarbearings.roc_auc("y", m) for m in names).row(0),
    }
    race(case, ours, rivals)


def rolling(case, make):
    """Windows of 100 rows that hold the given number of rows between them."""
    frame = make()
    windows = frame.head(len(frame) // 100 + 100).with_row_index().rolling("index", period="100i")

    def mean(expr):
        return lambda: windows.agg(auc=expr)["auc"].mean()

    race(
        case,
        {"expression": mean(S.roc.auc("y"))},
        {"polarbearings": mean(polarbearings.roc_auc("y", "s"))},
    )
