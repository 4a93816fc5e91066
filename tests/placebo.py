"""`trend` on real data with days shuffled, and on series that wobble: python -m tests.placebo.

Shuffling days leaves no drift and no season, so every verdict is false. Beside ours stands the
usual rule: three standard deviations of the reference periods.
"""

import sys
from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
from scipy.stats import norm

import polars_roc  # noqa: F401
from examples import real_data

LABELS = {"flights": "late", "ratings": "liked", "stops": "traffic"}
METRICS = "auc", "tpr", "fpr", "log_loss"
IS_CHANGED = pl.col("verdict").is_in(["higher", "lower"])


@cache
def real(name):
    """The rows of the last 2,000 days that have any, which is all that `trend` takes."""
    rows = getattr(real_data, name)().select("date", y=LABELS[name], s="new")
    return rows.filter(pl.col("date").rank("dense", descending=True) <= 2000)


def shuffled(rows, seed):
    days = rows["date"].unique().sort()
    return rows.with_columns(pl.col("date").replace_strict(days, days.shuffle(seed)))


def options_of(rows, metric):
    """A threshold flags the top fifth of the scores."""
    return {"metric": metric, "threshold": rows["s"].quantile(0.8) if "pr" in metric else None}


def outcomes(trend):
    """Return, for each run, whether it has any verdict, a slope, and an alarm by the usual rule."""
    estimate, is_reference = pl.col("estimate"), pl.col("verdict") == "reference"
    usual = estimate.filter(is_reference)
    is_beyond = (estimate.filter(~is_reference) - usual.mean()).abs() > 3 * usual.std()
    return (
        trend.group_by("run")
        .agg(
            verdict=IS_CHANGED.any(), slope=(pl.col("slope_p") < 0.05).any(), usual=is_beyond.any()
        )
        .drop("run")
    )


def each_run(runs, **options):
    """Return the trends of all runs, each adjusted as a call of its own."""
    return pl.concat(
        rows.roc.trend("y", "s", **options).with_columns(run=run) for run, rows in enumerate(runs)
    )


def on_shuffled_days(name, every, metric, runs, **options):
    rows = real(name)
    options |= {"time": "date", "every": every, **options_of(rows, metric)}
    return (
        outcomes(each_run((shuffled(rows, seed) for seed in range(runs)), **options)).mean().row(0)
    )


def series(seed, n_periods, n_rows, wobble=0.0, autocorrelation=0.0, change=0.0):
    """Periods with an AUC of 0.8, give or take a `wobble` and a `change` for each."""
    rng, noise = np.random.default_rng(seed), np.zeros(n_periods)
    for n, step in enumerate(rng.normal(size=n_periods)):
        noise[n] = (
            autocorrelation * noise[n - 1] + np.sqrt(1 - autocorrelation**2) * step if n else step
        )
    period, y = np.arange(n_periods).repeat(2 * n_rows), np.tile([False, True], n_periods * n_rows)
    shift = (np.sqrt(2) * norm.ppf(0.8 + wobble * noise + change))[period]
    s = 1 / (1 + np.exp(-rng.normal((y - 0.5) * shift)))
    return pl.DataFrame({"period": period, "y": y, "s": s})


def on_series(metric, runs, *design):
    options = options_of(series(0, *design), metric)
    made = (series(seed, *design) for seed in range(runs))
    return outcomes(each_run(made, time="period", **options)).mean().row(0)


def with_random_scores(rows, share, seed):
    is_random = pl.Series(np.random.default_rng(seed).random(len(rows)))
    return rows.with_columns(
        s=pl.when(is_random < share).then(pl.col("s").shuffle(seed)).otherwise("s")
    )


def dead_week_found(name, runs, **options):
    rows, found = real(name), []
    weeks = rows["date"].dt.truncate("1w").unique().sort()
    for seed in range(runs):
        week = weeks[int(np.random.default_rng(seed).integers(len(weeks) // 3, len(weeks) - 1))]
        is_dead = pl.col("date").is_between(week, week + timedelta(6))
        broken = with_random_scores(shuffled(rows, seed), is_dead.cast(float), seed)
        trend = broken.roc.trend("y", "s", time="date", every="1w", **options)
        found.append(trend.filter(date=week)["verdict"].item() == "lower")
    return np.mean(found)


def fall_found(name, runs):
    date, rows = pl.col("date"), real(name)
    share = 0.3 * (date - date.min()) / (date.max() - date.min())
    made = (with_random_scores(shuffled(rows, seed), share, seed) for seed in range(runs))
    trend = each_run(made, time="date", every="1w")
    return trend.select(((pl.col("slope_p") < 0.05) & (pl.col("slope") < 0)).mean()).item()


def power(runs, n_periods, kind, n_rows=500):
    """Return how often a change of about five standard errors is found, in independent rows."""
    place, error = np.arange(n_periods), 0.0138 * np.sqrt(500 / n_rows)
    change = (
        -error
        * {
            "last period": 4.5 * (place == n_periods - 1),
            "one period": 4.5 * (place == n_periods // 2),
            "step": 3.5 * (place >= 2 * n_periods // 3),
            "slope": 10 * place / n_periods**1.5,
        }[kind]
    )
    trend = each_run(
        (series(seed, n_periods, n_rows, change=change) for seed in range(runs)), time="period"
    )
    return outcomes(trend)["slope" if kind == "slope" else "verdict"].mean()


if __name__ == "__main__":
    runs, names = int(sys.argv[1]) if sys.argv[1:] else 100, sys.argv[2:] or LABELS

    def show(title, by_metric):
        cells = ["{:.0%} {:.0%} {:.0%}".format(*by_metric(metric)) for metric in METRICS]
        print(f"| {title} |", " | ".join(cells), "|", flush=True)

    print("Runs with a verdict, a slope, and by the usual rule:", *METRICS)
    for name in names:
        for every in ("1d", "1w", "1mo"):
            show(f"{name} {every}", lambda metric: on_shuffled_days(name, every, metric, runs))  # noqa: B023
    for design in [
        (12, 1000, 0.011),
        (24, 5000, 0.011),
        (24, 5000, 0.011, 0.7),
        (52, 2000, 0.02, 0.7),
    ]:
        show(design, lambda metric: on_series(metric, 2 * runs, *design))  # noqa: B023
    for name in names:
        print(name, "dead week", dead_week_found(name, runs), "fall", fall_found(name, runs))
    for kind in ("last period", "one period", "step", "slope"):
        print("power:", kind, [power(4 * runs, n, kind) for n in (6, 12, 52)], flush=True)
