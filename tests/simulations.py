"""Seeded simulations of the intervals and tests. Each run is one segment of one frame.

`python -m tests.simulations` prints the full-size results; tests/test_coverage.py runs fewer.
"""

from itertools import product

import numpy as np
import polars as pl
from scipy.stats import norm

import polars_roc  # noqa: F401

SIZES = [(3, 9), (5, 200), (10, 10), (20, 500), (50, 50), (200, 500)]
SHAPES = list(product((0.6, 0.8, 0.95), (1, 2)))  # True AUC, and the positives' spread.


def draw(runs, n_pos, n_neg, auc=0.8, spread=1, *, correlation=0.6, per_user=1, seed=0):
    """Two equally good models `s` and `t`. Half of a score's variance belongs to its user."""
    rng = np.random.default_rng([seed, n_pos, n_neg, int(auc * 100), spread])
    n = n_pos + n_neg
    y = np.tile(np.arange(n) < n_pos, runs)
    user = np.tile(np.arange(n) // per_user, runs)

    def noise():
        shared = rng.normal(size=(runs, n))[:, np.arange(n) // per_user].ravel()
        return (shared + rng.normal(size=runs * n)) / np.sqrt(2)

    first = noise()
    second = correlation * first + np.sqrt(1 - correlation**2) * noise()
    shift, scale = y * norm.ppf(auc) * np.hypot(1, spread), np.where(y, spread, 1)
    columns = {"run": np.arange(runs).repeat(n), "y": y, "user": user}
    scores = {"s": shift + scale * first, "t": shift + scale * second}
    return pl.DataFrame(columns | scores | {"w": rng.lognormal(size=runs * n)})


def covered(result, name, truth):
    is_covered = pl.lit(float(truth)).is_between(f"{name}_low", f"{name}_high")
    return result.select(is_covered.fill_null(False).mean()).item()


def grid_coverage(runs, method="robust"):
    """Coverage of the AUC interval, for each pair of class sizes and each shape."""
    return {
        sizes: [
            covered(
                draw(runs, *sizes, *shape).roc.summary("y", "s", by="run", method=method),
                "auc",
                shape[0],
            )
            for shape in SHAPES
        ]
        for sizes in SIZES
    }


def design_coverage(runs):
    """Coverage of the AUC's and the TPR's interval with uneven weights, and with repeat users."""
    found = {}
    designs = {"uneven weights": (1, {"weight": "w"}), "repeat users": (5, {"cluster": "user"})}
    for (name, (per_user, options)), sizes in product(designs.items(), [(100, 400), (500, 1000)]):
        frame = draw(runs, *sizes, per_user=per_user)
        summary = frame.roc.summary("y", "s", by="run", **options)
        rates = frame.roc.confusion("y", "s", by="run", threshold=1, level=0.95, **options)
        tpr = norm.cdf(norm.ppf(0.8) * np.sqrt(2) - 1)
        found[name, sizes] = [
            covered(summary, "auc", 0.8),
            covered(rates, "tpr", tpr),
            covered(rates, "fpr", norm.cdf(-1)),
        ]
    return found


def width_ratios(runs):
    """The default interval's mean width over DeLong's, from 1,000 rows of each class."""

    def width(frame, method):
        result = frame.roc.summary("y", "s", by="run", method=method)
        return (result["auc_high"] - result["auc_low"]).mean()

    frames = (
        draw(runs, *sizes, *shape) for sizes in [(1000, 1000), (1000, 20_000)] for shape in SHAPES
    )
    return [width(frame, "robust") / width(frame, "delong") for frame in frames]


def false_differences(runs):
    """How often two equal models are called different."""
    found = {}
    for sizes, auc, correlation in product(
        [(10, 10), (20, 500), (200, 500)], (0.6, 0.95), (0, 0.9)
    ):
        frame = draw(runs, *sizes, auc, correlation=correlation)
        result = frame.roc.compare("y", "s", baseline="t", by="run", adjust=None)
        found[sizes, auc, correlation] = (result["verdict"] != "no clear difference").mean()
    return found


def flagged_cohorts(runs, weakest=0.8):
    """Among 40 cohorts of mixed size: how often any is flagged, and how often the last one."""
    sizes = np.geomspace(5, 300, 40).astype(int).tolist()
    cohorts = [
        draw(runs, n, 4 * n, weakest if k == 39 else 0.8, seed=k).with_columns(cohort=k)
        for k, n in enumerate(sizes)
    ]
    flags = [
        part.roc.cohorts("y", "s", dimensions="cohort")["verdict"].str.ends_with("others")
        for part in pl.concat(cohorts).partition_by("run")
    ]
    return np.mean([flag.any() for flag in flags]), np.mean([flag[-1] for flag in flags])


if __name__ == "__main__":
    for method in ("robust", "delong"):
        for sizes, cells in grid_coverage(10_000, method).items():
            print(f"{method} {sizes}: {min(cells):.3f} to {max(cells):.3f}")
    for design, values in design_coverage(4000).items():
        print(design, "AUC, TPR, FPR:", np.round(values, 3))
    print("width over DeLong's:", np.round(width_ratios(100), 3))
    print("equal models called different:", np.round(list(false_differences(10_000).values()), 3))
    print("any equal cohort flagged:", flagged_cohorts(1000)[0])
    print("a cohort of AUC 0.7 found:", flagged_cohorts(200, weakest=0.7)[1])
