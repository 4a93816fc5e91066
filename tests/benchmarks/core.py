"""AUC and curves in memory."""

from itertools import product

import polars as pl

from tests.benchmarks import data, peers
from tests.benchmarks.timing import race


def ways(frame, by=None, **options):
    expr = pl.col("s").roc.auc("y", **options).alias("auc")
    return {
        "frame": lambda: frame.roc.auc("y", "s", by=by, **options),
        "expression": lambda: frame.group_by(by).agg(expr) if by else frame.select(expr),
    }


def mean_auc(result):
    return result["auc"].mean()


def cases(n):
    frame = data.scored(n)
    for dtype, (kind, score) in product(
        (pl.Float64, pl.Float32), {"probabilities": "s", "logits": "logit"}.items()
    ):
        yield f"AUC, {dtype} {kind}", whole, frame.with_columns(s=pl.col(score).cast(dtype)), 6
    yield "AUC, 1,000 distinct floats", whole, frame.with_columns(pl.col("s").round(3)), 2
    yield (
        "AUC, 1,000 distinct integers",
        whole,
        frame.with_columns((pl.col("s") * 1000).cast(int)),
        2,
    )
    for segments, text, skewed in product((100, 10_000, 1_000_000), (False, True), (False, True)):
        name = f"{segments:,} {'skewed' if skewed else 'even'} {'text' if text else 'integer'} keys"
        yield name, grouped, frame, (segments, text, skewed)
    yield "weighted AUC", weighted, frame
    yield "full curve", curve, frame


def whole(case, frame, target):
    race(case, ways(frame), peers.whole_auc(frame), target=target, check=mean_auc)


def grouped(case, frame, shape):
    segments, text, skewed = shape
    frame = frame.with_columns(data.keys(len(frame), segments, text=text, skewed=skewed))
    targets = {"frame": 3, "expression": 2}
    race(
        case,
        ways(frame, "g"),
        peers.grouped_auc(frame, "g", segments),
        target=targets,
        check=mean_auc,
    )


def weighted(case, frame):
    race(
        case, ways(frame, weight="w"), peers.whole_auc(frame, weight="w"), target=2, check=mean_auc
    )


def curve(case, frame):
    ours = {
        "frame": lambda: frame.roc.curve("y", "s"),
        "expression": lambda: frame.select(pl.col("s").roc.curve("y")),
    }
    race(case, ours, peers.curve(frame), target=3, check=lambda result: len(result) - 1)
