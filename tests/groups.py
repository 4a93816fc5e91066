"""Seeded simulations of means over groups, and of budgets: `python -m tests.groups [runs]`.

The two models `s` and `t` are equally good. A population's true value is measured on many runs.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scipy.stats import norm

import polars_roc  # noqa: F401
from tests.designs import Design


def grouped(runs, seed, n_groups, mean_size, prevalence, variation):
    """Groups of log-normal sizes, which differ in their share of positives and for each model."""
    rng, n = np.random.default_rng(seed), runs * n_groups
    group = np.arange(n).repeat(2 + rng.poisson(mean_size * rng.lognormal(-0.18, 0.6, n)))
    y = rng.random(len(group)) < (prevalence * rng.lognormal(0, 0.3, n))[group]
    shared = rng.normal(1.2, variation, n)[group] * y + 0.8 * rng.normal(size=len(y))
    s, t = (
        shared + rng.normal(0, variation / 2, n)[group] * y + 0.6 * rng.normal(size=len(y))
        for _ in "st"
    )
    return pl.DataFrame({"run": group // n_groups, "group": group, "y": y, "s": s, "t": t})


def classes(runs, seed, n_rows, n_classes=25):
    """A row for each row and class. The classes are uneven, and some are harder than others."""
    rng, n = np.random.default_rng(seed), runs * n_rows
    shares = np.linspace(1, 5, n_classes)
    y = rng.choice(n_classes, n, p=shares / shares.sum())[:, None] == np.arange(n_classes)
    shared = np.linspace(0.5, 2.5, n_classes) * y * rng.gamma(4, 0.25, (n, 1)) + rng.normal(
        size=y.shape
    )
    s, t = (shared + 0.6 * rng.normal(size=y.shape) for _ in "st")
    columns = {"row": np.arange(n)[:, None], "group": np.arange(n_classes), "y": y, "s": s, "t": t}
    rows = pl.DataFrame({name: np.broadcast_to(c, y.shape).ravel() for name, c in columns.items()})
    return rows.with_columns(run=pl.col("row") // n_rows)


def sites(n):
    return partial(grouped, n_groups=n, mean_size=200, prevalence=0.2, variation=0.4)


def users(n):
    return partial(grouped, n_groups=n, mean_size=15, prevalence=0.2, variation=0.5)


AT_K = {"metric": "precision", "max_flagged": 5, "average": "equal"}
MACRO = {"cluster": "row", "average": "equal"}
MEANS = {
    "10 sites": (sites(10), {}),
    "10 sites, equal": (sites(10), {"average": "equal"}),
    "20 sites, TPR": (sites(20), {"metric": "tpr", "threshold": 1, "average": "positives"}),
    "50 sites": (sites(50), {}),
    "AUC of 50 users": (users(50), {}),
    "AUC of 500 users": (users(500), {"average": "equal"}),
    "precision at 5 of 50 users": (users(50), AT_K),
    "precision at 5 of 500 users": (users(500), AT_K),
    "25 classes, 500 rows": (partial(classes, n_rows=500), MACRO),
    "25 classes, 4,000 rows": (partial(classes, n_rows=4000), MACRO),
}


def coverage(name, runs):
    """Return how often the interval of a mean covers, and that of two models' difference."""
    draw, options = MEANS[name]
    options, covered = {"group": "group", **options}, []
    whole = {k: v for k, v in options.items() if k != "cluster"}
    for seed, start in enumerate(range(0, runs, 100)):
        rows = draw(min(100, runs - start), seed)
        result = rows.roc.compare(
            "y", "s", baseline="t", by="run", **options | {"metric": [options.get("metric", "auc")]}
        )
        covered.append(
            result.with_columns(true=rows.roc.evaluate("y", ["s", "t"], **whole)["estimate"].mean())
        )
    is_covered = (
        pl.col("true").mean().is_between("low", "high"),
        pl.lit(0).is_between("diff_low", "diff_high"),
    )
    return pl.concat(covered).select(pl.concat_list(c.mean() for c in is_covered)).item().to_list()


BUDGETS = [
    (Design(1000, 1000), {"metric": "tpr", "max_fpr": 0.01}),
    (Design(1000, 1000, 0.95, correlation=0.95), {"metric": "tpr", "max_fpr": 0.01}),
    (Design(1000, 1000, spread=2), {"metric": "tpr", "max_fpr": 0.003}),
    (Design(100, 300), {"metric": "tpr", "max_fpr": 0.1}),
    (Design(200, 10_000, 0.9), {"metric": "tpr", "max_fpr": 0.01}),
    (Design(300, 900, clusters="even"), {"metric": "tpr", "max_fpr": 0.05}),
    (Design(100, 300, sampling="class"), {"metric": "tpr", "max_fpr": 0.05}),
    (Design(300, 600, scores="five grades"), {"metric": "tpr", "max_fpr": 0.14}),
    (Design(100, 2000), {"metric": "precision", "max_flagged": 50}),
    (Design(300, 600), {"metric": "precision", "max_flag_rate": 0.1}),
    (Design(300, 600, 0.95), {"metric": "tpr", "max_flag_rate": 0.2}),
    (Design(100, 2000), {"metric": "lift", "max_flag_rate": 0.1}),
]


def at_equal_budgets(design, options, runs):
    """Return how often equal models differ, and the interval covers the true value."""
    options = {**options, **design.options, "metric": [options["metric"]], "adjust": None}
    result = design.draw(runs).roc.compare("y", "s", baseline="t", by="run", **options)
    large = replace(design, n_pos=200 * design.n_pos, n_neg=200 * design.n_neg).draw(1)
    scaled = {"max_flagged": 200 * options["max_flagged"]} if "max_flagged" in options else {}
    true = large.roc.compare("y", "s", baseline="t", **options | scaled)["estimate"].item()
    differ, covered = pl.col("p_value") < 0.05, pl.lit(true).is_between("low", "high")
    half_width = (pl.col("diff_high") - pl.col("diff_low")).mean() / 2
    width = half_width / (norm.ppf(0.975) * pl.std("diff"))
    return result.select(differ.mean(), covered.mean().alias("covered"), width).row(0)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    for name in MEANS:
        print(
            "{:30} covered {:.3f}, difference {:.3f}".format(name, *coverage(name, runs)),
            flush=True,
        )
    for design, options in BUDGETS:
        rates = at_equal_budgets(design, options, 2 * runs)
        print(
            "differ {:.3f}, covered {:.3f}, width {:.2f}:".format(*rates),
            design,
            options,
            flush=True,
        )
