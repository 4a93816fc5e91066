"""AUC and curves in memory."""

from itertools import product

import numpy as np
import polars as pl

from tests.benchmarks import data, peers
from tests.benchmarks.timing import race


def grouped_by(frame, by, expr):
    """In a lazy query, as the peers' expressions are timed."""
    return (frame.lazy().group_by(by).agg(expr) if by else frame.lazy().select(expr)).collect()


def ways(frame, by=None, **options):
    expr = pl.col("s").roc.auc("y", **options).alias("auc")
    return {
        "frame": lambda: frame.roc.auc("y", "s", by=by, **options),
        "expression": lambda: grouped_by(frame, by, expr),
    }


def mean_auc(result):
    return result["auc"].mean()


S, LOGIT = pl.col("s"), pl.col("logit")
SCORES = {
    "Float64 logits": LOGIT,
    "Float64 probabilities": S,
    "Float32 logits": LOGIT.cast(pl.Float32),
    "Float32 probabilities": S.cast(pl.Float32),
    "crowded scores": 1 - S * 1e-9,
    "1,000 distinct floats": S.round(3),
    "1,000 distinct integers": (S * 1000).cast(int),
}
# Data as it comes. Each is timed whole and by segment.
REAL = {
    "a fifth of the rows repeated": lambda f: f[np.arange(len(f)) % (len(f) * 4 // 5)],
    "four decimals": lambda f: f.with_columns(S.round(4)),
    "Float32 stored as Float64": lambda f: f.with_columns(
        LOGIT.cast(pl.Float32).cast(float).alias("s")
    ),
    "rows grouped by segment": lambda f: f.sort("g"),
    "2% nulls to drop": lambda f: f.with_columns(s=pl.when(pl.col("w") > 0.128).then(S)),
}


def cases(n):
    frame = data.scored(n)
    for name, score in SCORES.items():
        yield name, whole, frame, score
    for segments, text, skewed in product((100, 10_000, 1_000_000), (False, True), (False, True)):
        name = f"{segments:,} {'skewed' if skewed else 'even'} {'text' if text else 'integer'} keys"
        if segments <= n // 10:
            yield name, grouped, frame, (segments, text, skewed)
    for (name, change), segments in product(REAL.items(), (1, 100, 10_000)):
        if segments > 1 or "segment" not in name:
            yield (
                f"{name}, {segments:,} segments".replace("1 segments", "whole"),
                real,
                frame,
                change,
                segments,
            )
    tails = frame.with_columns(s=LOGIT**3)
    yield "weighted AUC, signed scores with heavy tails", weighted, tails
    yield "full curve, the same scores", curve, tails


def whole(case, frame, score):
    frame = frame.with_columns(s=score)
    race(case, ways(frame), peers.whole_auc(frame), check=mean_auc)


def grouped(case, frame, shape):
    segments, text, skewed = shape
    frame = frame.with_columns(data.keys(len(frame), segments, text=text, skewed=skewed))
    race(case, ways(frame, "g"), peers.grouped_auc(frame, "g", segments), check=mean_auc)


def real(case, frame, change, segments):
    """The peers get the rows without nulls, outside the timing."""
    frame = change(frame.with_columns(data.keys(len(frame), segments)))
    complete, by = frame.drop_nulls(), "g" if segments > 1 else None
    rivals = peers.grouped_auc(complete, by, segments) if by else peers.whole_auc(complete)
    race(case, ways(frame, by, missing="drop"), rivals, check=mean_auc)


def weighted(case, frame):
    race(case, ways(frame, weight="w"), peers.whole_auc(frame, weight="w"), check=mean_auc)


def curve(case, frame):
    ours = {
        "frame": lambda: frame.roc.curve("y", "s"),
        "expression": lambda: frame.select(pl.col("s").roc.curve("y")),
    }
    race(case, ours, peers.curve(frame), check=lambda result: len(result) - 1)
