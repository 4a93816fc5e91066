"""Seeded simulations of the intervals and tests.

`python -m tests.simulations [part]` prints the worst cells; tests/test_coverage.py runs fewer.
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.stats import norm

from tests.designs import METRICS, Design, options_of, truth, varied

SIZES = [(5, 200), (10, 10), (20, 500), (50, 50), (100, 300), (300, 600)]
SCORES = "five grades", "binary", "mixture"
GRID = [
    *(
        d
        for sizes in SIZES
        for d in varied(Design(*sizes), auc=(0.6, 0.8, 0.95, 0.99), spread=(1, 2))
    ),
    *(
        d
        for sizes in SIZES[1::2] + SIZES[4:5]
        for d in varied(Design(*sizes), auc=(0.8, 0.99), scores=SCORES)
    ),
    *varied(Design(100, 300), auc=(0.8, 0.95, 0.99), sampling=("lognormal", "class", "score")),
    *varied(Design(300, 900), auc=(0.8, 0.95, 0.99), clusters=("even", "Zipf", "giant", "six")),
]
# Those with enough of each class for a verdict, and the same with near-identical models.
TESTED = [design for design in GRID if design.n_pos >= 20]
CLOSE = [replace(d, correlation=0.998) for d in TESTED if d.spread == 1 and d.auc != 0.6]
UNEQUAL = [
    Design(m, 300, auc, 2.5, correlation=r, other_spread=1)
    for m in (15, 30, 100)
    for auc in (0.8, 0.95, 0.99)
    for r in (0.8, 0.95)
]
LARGE = [
    *varied(Design(1000, 1000), auc=(0.6, 0.8, 0.95, 0.99), n_neg=(1000, 20_000)),
    *varied(Design(1000, 1000), auc=(0.8, 0.95), scores=SCORES),
    *varied(Design(1000, 1000), sampling=("lognormal", "class")),
    Design(1000, 1000, clusters="even"),
]
GAINING = [
    design
    for sizes in [(30, 300), (100, 300), (300, 600)]
    for design in varied(Design(*sizes), auc=(0.7, 0.9), correlation=(0.5, 0.9, 0.998))
]
GAINING += [
    design
    for base in GAINING[7::4]
    for design in (*varied(base, scores=SCORES), *varied(base, sampling=("lognormal", "class")))
] + varied(Design(300, 900, clusters="even"), correlation=(0.5, 0.998))
FALLING = [
    Design(30, 300),
    Design(100, 300),
    Design(300, 600),
    Design(100, 300, scores="five grades"),
    Design(100, 300, sampling="lognormal"),
    Design(300, 900, clusters="even"),
]
SOME_METRICS = (
    "auc",
    "average_precision",
    "partial_auc",
    "tpr",
    "fpr",
    "precision",
    "mcc",
    "lr_pos",
    "brier",
    "log_loss",
    "bias",
)
FEW_METRICS = "auc", "tpr", "precision", "brier"
DIFFERENT = pl.col("verdict").is_in(["no clear difference", "too few", "reference"]).not_()


def rates(result, expr, by="metric"):
    return dict(result.group_by(by, maintain_order=True).agg(rate=expr.mean()).rows())


def coverage(runs, designs=GRID, metrics=METRICS):
    """A run in which a metric is undefined claims nothing, and is no miss."""
    found = {}
    for design in designs:
        options = options_of(design, metrics) | design.options
        result = design.draw(runs).roc.evaluate("y", "s", by="run", **options)
        true = pl.col("metric").replace_strict({m: truth(design)["s", m] for m in metrics})
        covered = true.is_between("low", "high") | pl.col("estimate").is_null()
        found |= {(m, design): rate for m, rate in rates(result, covered.fill_null(False)).items()}
    return found


def widths(runs, designs=LARGE):
    """Over that of the estimate plus or minus z standard errors, from 1,000 of each class."""
    found = {}
    for design in designs:
        frame, options = design.draw(runs), {"by": "run", **design.options}
        result = frame.roc.evaluate("y", "s", **options, **options_of(design, METRICS))
        result = result.group_by("metric").agg(
            (pl.col("high") - pl.col("low")).mean() / pl.mean("se")
        )
        found |= {(m, design): width / (2 * norm.ppf(0.975)) for m, width in result.rows()}
        for own in (design, replace(design, correlation=0.998)):
            paired = own.draw(runs).roc.compare("y", "s", baseline="t", **options)
            width = (paired["diff_high"] - paired["diff_low"]).mean() / paired["diff_se"].mean()
            found["paired auc", own] = width / (2 * norm.ppf(0.975))
    return found


def compared(frame, design, metric, **options):
    options = {"by": "run", "adjust": None, "baseline": "t", **design.options, **options}
    return frame.roc.compare("y", "s", **options, **options_of(design, metric))


def equal_models(runs, designs=(*TESTED, *CLOSE, *UNEQUAL), metrics=SOME_METRICS):
    found = {}
    for design in designs:
        frame = design.draw(runs)
        for metric in ["auc"] if design.other_spread else metrics:
            found[metric, design] = compared(frame, design, metric).select(DIFFERENT.mean()).item()
    return found


def known_values(runs, designs=TESTED, metrics=SOME_METRICS):
    """How often a model differs from its own true value."""
    found = {}
    for design in designs:
        frame = design.draw(runs)
        for metric in metrics:
            result = compared(frame, design, metric, baseline=truth(design)["s", metric])
            found[metric, design] = result.select(DIFFERENT.mean()).item()
    return found


def parts_of(design, runs, count, **changes):
    """`count` independent samples for each run, the later ones smaller; `changes` list values."""
    designs = [replace(design, **{k: v[n] for k, v in changes.items()}) for n in range(count)]
    return pl.concat(
        own.draw(runs, seed=n + 1).with_columns(pl.col("user") + n * 10**6, part=n)
        for n, own in enumerate(designs)
    )


def equal_parts(runs, designs=TESTED[::2], metrics=FEW_METRICS):
    """Of four equal cohorts or periods: the share that are called different, and slopes found."""
    found = {}
    for design in designs:
        frame = parts_of(design, runs // 2, 4)
        for metric in metrics:
            options = {"by": "run", "adjust": None, **design.options, **options_of(design, metric)}
            cohorts = frame.roc.cohorts("y", "s", dimensions="part", **options)
            trend = frame.roc.trend("y", "s", time="part", **options)
            found[f"cohorts {metric}", design] = cohorts.select(DIFFERENT.mean()).item()
            found[f"periods {metric}", design] = (
                trend.filter(pl.col("part") > 0).select(DIFFERENT.mean()).item()
            )
            found[f"slope {metric}", design] = (trend["slope_p"] < 0.05).fill_null(False).mean()
    return found


def power(runs, designs=GAINING):
    """How often `compare` finds a gain, over how often DeLong's test does."""
    found = {}
    for base in designs:
        # A gain of about three standard errors, which DeLong's test finds in most runs.
        error = compared(base.draw(200), base, "auc", method="delong")["diff_se"].mean()
        slope = (truth(replace(base, gain=0.05))["s", "auc"] - truth(base)["s", "auc"]) / 0.05
        design = replace(base, gain=round(3 * error / slope, 3))
        frame = design.draw(runs)
        ours, delong = (
            (compared(frame, design, "auc", method=m)["verdict"] == "better").mean()
            for m in ("robust", "delong")
        )
        found["auc", design] = ours / delong
    return found


def falls(runs, designs=FALLING):
    """How often `trend` finds a fall from 0.80 to 0.74, over how often least squares does."""
    found = {}
    for design in designs:
        frame = parts_of(design, runs, 12, auc=np.linspace(0.8, 0.74, 12))
        trend = frame.roc.trend("y", "s", time="part", by="run", adjust=None, **design.options)
        periods = frame.roc.summary("y", "s", by=["run", "part"], **design.options)
        weight, x = pl.col("auc_se") ** -2, pl.col("part")
        x = x - (weight * x).sum() / weight.sum()
        z = periods.group_by("run").agg(
            z=(weight * x * pl.col("auc")).sum() / (weight * x**2).sum().sqrt()
        )["z"]
        ours = ((trend["slope_p"] < 0.05) & (trend["slope"] < 0)).mean()
        found["auc", design] = ours / (z < norm.ppf(0.025)).mean()
    return found


def passes(runs, designs=(*TESTED[::2], *CLOSE[::2]), metrics=FEW_METRICS):
    """How often a model that is worse by exactly the margin passes."""
    found = {}
    for base in designs:
        design = replace(base, gain=-0.08 if base.correlation > 0.9 else -0.3)
        frame = design.draw(runs)
        for metric in metrics:
            margin = abs(truth(design)["s", metric] - truth(design)["t", metric])
            found[metric, design] = compared(frame, design, metric, margin=margin)["passed"].mean()
    return found


PARTS = {
    "coverage": (coverage, 2000, False),
    "widths": (widths, 20, True),
    "equal_models": (equal_models, 1500, True),
    "known_values": (known_values, 1000, True),
    "equal_parts": (equal_parts, 1600, True),
    "power": (power, 2000, False),
    "falls": (falls, 1000, False),
    "passes": (passes, 1000, True),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        simulate, runs, is_high_bad = PARTS[name]
        cells = sorted(simulate(runs).items(), key=lambda cell: cell[1], reverse=is_high_bad)
        median, best = cells[len(cells) // 2][1], cells[-1][1]
        print(f"{name}: {len(cells)} cells, median {median:.3f}, best {best:.3f}")
        worst = {metric: (value, design) for (metric, design), value in reversed(cells)}
        for metric, (value, design) in sorted(
            worst.items(), key=lambda w: w[1][0], reverse=is_high_bad
        ):
            print(f"  {metric:24} {value:.3f}  {design}", flush=True)
