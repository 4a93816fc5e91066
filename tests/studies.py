"""Simulated validation studies: python -m tests.studies.

Coverage of the calibration metrics, of isotonic bins and of the range of a new centre, and what
studies of a planned size reach.
"""

import numpy as np
import polars as pl
from scipy.special import expit, logit
from scipy.stats import norm

import polars_roc

METRICS = [
    *("calibration_slope", "calibration_intercept", "observed_expected"),
    *("brier_skill", "net_benefit"),
]
# The mean and deviation of the true log odds, and the scores' log odds as a line in them.
DESIGNS = {
    "right": (-2, 1, 0, 1),
    "rare": (-5.5, 1.3, 0, 1),
    "too extreme": (-1, 1, 0.5, 2),
    "sharp and low": (-3, 2.5, -1, 0.8),
}


def patients(rng, n, design, runs=1):
    mean, deviation, shift, stretch = DESIGNS[design]
    true = rng.normal(mean, deviation, n * runs)
    rows = {"y": rng.random(n * runs) < expit(true), "p": expit(shift + stretch * true)}
    return pl.DataFrame(rows | {"risk": expit(true), "run": np.arange(n * runs) // n})


def coverage(design, events, runs):
    """Return the coverage of each metric, and of the isotonic bins' rates by their rows."""
    rng = np.random.default_rng(events)
    population = patients(rng, 400_000, design)
    rate = population["risk"].mean()
    options = {"metric": METRICS, "threshold": round(rate, 4)}
    both = [
        population.with_columns(y=y, w=pl.col("risk") if y else 1 - pl.col("risk"))
        for y in (True, False)
    ]
    truth = pl.concat(both).roc.evaluate("y", "p", weight="w", **options)["metric", "estimate"]
    rows = patients(rng, round(events / rate), design, runs)
    found = rows.roc.evaluate("y", "p", by="run", **options).join(truth, "metric")
    covered = found.group_by("metric").agg(
        pl.col("estimate_right").is_between("low", "high").mean()
    )
    bins = rows.roc.bins("y", "p", by="run", isotonic=True).sort("score_low")
    in_bins = rows.sort("p").join_asof(
        bins, left_on="p", right_on="score_low", by="run", check_sortedness=False
    )
    is_inside = (
        pl.col("risk")
        .mean()
        .over("run", "bin")
        .is_between("positive_rate_low", "positive_rate_high")
    )
    return dict(covered.rows()) | {"isotonic": in_bins.select(is_inside.mean()).item()}


def new_centre(n_centres, deviation, runs, events=50, metric="auc"):
    """Return the coverage and mean width of the range, for centres of uneven size."""
    rng = np.random.default_rng(n_centres)
    sizes = (5 * events * rng.lognormal(0, 0.6, runs * n_centres)).astype(int) + 40
    centre = np.arange(len(sizes)).repeat(sizes)
    effect = rng.normal(0, deviation, len(sizes))
    if metric == "auc":
        y = rng.random(len(centre)) < 0.2
        p = rng.normal(y * np.sqrt(2) * norm.ppf(expit(logit(0.78) + effect))[centre])
    else:  # The calibration intercept.
        p = expit(rng.normal(-1.6, 1, len(centre)))
        y = rng.random(len(centre)) < expit(logit(p) + effect[centre])
    rows = pl.DataFrame({"y": y, "p": p, "centre": centre, "run": centre // n_centres})
    found = rows.roc.evaluate("y", "p", metric=metric, group="centre", by="run")
    low, high = found["group_low"].to_numpy(), found["group_high"].to_numpy()
    ends = logit([low, high]) - logit(0.78) if metric == "auc" else np.array([low, high])
    return np.diff(norm.cdf(ends / deviation), axis=0).mean(), np.mean(high - low)


def planned(runs, **plan):
    """Return the rows that `sample_size` asks for, and the width or power that they reach."""
    n, rng = polars_roc.sample_size(**plan), np.random.default_rng(0)
    y, rho = rng.random(n * runs) < plan["prevalence"], plan.get("correlation", 0)
    first, other = rng.normal(size=(2, n * runs))
    shifts = np.sqrt(2) * norm.ppf([plan["auc"], plan.get("baseline_auc", 0.5)])
    scores = {
        "s": first + y * shifts[0],
        "t": rho * first + np.sqrt(1 - rho**2) * other + y * shifts[1],
    }
    roc = pl.DataFrame({"y": y, "run": np.arange(n * runs) // n, **scores}).roc
    if "width" in plan:
        return n, roc.evaluate("y", "s", by="run").select(
            (pl.col("high") - pl.col("low")).mean()
        ).item()
    baseline = "t" if "correlation" in plan else plan["baseline_auc"]
    return n, (roc.compare("y", "s", baseline=baseline, by="run")["p_value"] < 0.05).mean()


if __name__ == "__main__":
    for design in DESIGNS:
        for events in (50, 300):
            runs = 300 if design == "rare" and events > 50 else 1000
            print(
                design,
                events,
                {m: round(c, 3) for m, c in sorted(coverage(design, events, runs).items())},
            )
    for metric in ("auc", "calibration_intercept"):
        for n_centres in (10, 30):
            cells = (
                new_centre(n_centres, sd, 1000 if n_centres == 10 else 400, metric=metric)
                for sd in (0.05, 0.1, 0.2, 0.5)
            )
            print(metric, n_centres, ["{:.3f}, {:.3f} wide".format(*cell) for cell in cells])
    for auc, prevalence in (0.7, 0.3), (0.8, 0.1), (0.93, 0.05):
        plans = [{"width": 0.1}, {"width": 0.04}, {"baseline_auc": auc - 0.06}]
        plans += [{"baseline_auc": auc - 0.03, "correlation": rho} for rho in (0.3, 0.8)]
        print(
            auc,
            prevalence,
            [
                "{}: {:.3f}".format(*planned(400, auc=auc, prevalence=prevalence, **plan))
                for plan in plans
            ],
        )
