"""The calibration slope and the stability index."""

import numpy as np
import polars as pl
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from tests.benchmarks import data, real
from tests.benchmarks.timing import race


def cases(n):
    frame = real.flights(max(1, n // 327_346))
    yield "slope", slope, frame, None
    yield "slope, 1,000 segments", slope, frame.with_columns(data.keys(len(frame), 1000)), "g"
    yield "stability by year", stability, frame.with_columns(year=pl.col("date").dt.year())


def slope(case, frame, by):
    """scikit-learn gets each segment's arrays outside the timing, and gives no interval."""
    parts = frame.sort(by).partition_by(by) if by else [frame]
    arrays = [(part["s"].to_numpy(), part["y"].to_numpy()) for part in parts]

    def sklearn():
        return [
            LogisticRegression(C=np.inf).fit(logit(s)[:, None], y).coef_.item() for s, y in arrays
        ]

    ours = {"frame": lambda: frame.roc.evaluate("y", "s", metric="calibration_slope", by=by)}
    race(
        case,
        ours,
        {"scikit-learn": sklearn},
        check=lambda result: result["estimate"],
        tolerance=0.01,
    )


def stability(case, frame):
    """The peer gives no KS statistic."""
    is_reference = pl.col("year") < 2013 + -(-frame["year"].n_unique() // 4)

    def in_polars():
        deciles = (pl.col("s").quantile(k / 10).alias(str(k)) for k in range(1, 10))
        edges = pl.Series(frame.lazy().filter(is_reference).select(deciles).collect().row(0))
        counts = (
            frame.lazy()
            .group_by("year", bin=pl.lit(edges).search_sorted(pl.col("s"), "right"))
            .len()
        )
        then = (
            pl.col("len").filter(is_reference).sum().over("bin")
            / pl.col("len").filter(is_reference).sum()
        )
        now = pl.col("len") / pl.col("len").sum().over("year")
        terms = counts.with_columns(psi=(now - then) * (now / then).log())
        return terms.group_by("year").agg(pl.sum("psi")).collect()["psi"].sum()

    ours = {"frame": lambda: frame.roc.stability("s", time="year")}
    race(
        case,
        ours,
        {"plain Polars": in_polars},
        check=lambda result: result["psi"].sum(),
        tolerance=0.01,
    )
