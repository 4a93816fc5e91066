"""For each allowance in the default intervals, a seeded design on which they fail without it.

Each limit lies between the figures with the allowance and without it.
"""

import numpy as np
import polars as pl
import pytest

from tests import groups, simulations
from tests.designs import Design, truth

pytestmark = pytest.mark.slow


def misses(design, metric, runs=1000):
    return 1 - simulations.coverage(runs, [design], [metric])[metric, design]


def difference_misses(design, metric, runs=2000):
    true = pl.lit(truth(design)["s", metric] - truth(design)["t", metric])
    found = simulations.compared(design.draw(runs), design, metric)
    return 1 - found.select(true.is_between("diff_low", "diff_high").mean()).item()


def equal_models_differ(design, metric, runs=1000):
    return simulations.equal_models(runs, [design], [metric])[metric, design]


def equal_budgets_differ(design, max_fpr, runs=400):
    return groups.at_equal_budgets(design, {"metric": "tpr", "max_fpr": max_fpr}, runs)[0]


def width(design, metric):
    return simulations.widths(20, [design])[metric, design]


def bias_misses(rate, low, high, n=1000, runs=1000):
    """The scores are uniform from `low` to `high`, and the positives come at this `rate`."""
    rng, size = np.random.default_rng(0), n * runs
    rows = pl.DataFrame(
        {
            "run": np.arange(size) // n,
            "y": rng.random(size) < rate,
            "s": rng.uniform(low, high, size),
        }
    )
    found, true = rows.roc.evaluate("y", "s", by="run", metric="bias"), (low + high) / 2 - rate
    return 1 - found.select(pl.lit(true).is_between("low", "high").mean()).item()


def equal_cohorts_differ(rows, alpha, **options):
    found = rows.with_columns(y=True).roc.cohorts(
        "y", "s", dimensions="part", metric="tpr", threshold=0, adjust=None, **options
    )
    return (found["p_value"] < alpha).mean()


def shared_users_differ(n_users, alpha, runs=4000):
    """Each user has five positives in both cohorts, and sets most of their score."""
    rng, row = np.random.default_rng(0), np.arange(10 * n_users * runs)
    user = row // 10
    s = rng.normal(rng.normal(0, 2, n_users * runs)[user])
    rows = pl.DataFrame({"run": user // n_users, "user": user, "part": row % 2, "s": s})
    return equal_cohorts_differ(rows, alpha, by="run", cluster="user")


def rare_events_differ(rate, alpha, size=25, n_cohorts=10_000):
    row = np.arange(size * n_cohorts)
    s = rate - np.random.default_rng(0).random(len(row))
    return equal_cohorts_differ(pl.DataFrame({"part": row // size, "s": s}), alpha)


AP = "average_precision"
FEW_POSITIVES = Design(15, 150, 0.93, 2.5, correlation=0.95, other_spread=1)
RARE_FAILURES = Design(100, 300, 0.99, 2.5, correlation=0.95, other_spread=1)

# The allowance: what is measured, on what, and the most that it may be.
CASES = {
    "_MODEL_SHARE": (difference_misses, (FEW_POSITIVES, AP), 0.065),
    "_RELIABLE_UNITS": (difference_misses, (FEW_POSITIVES, AP), 0.06),
    "_LEAST_DISCORD": (equal_models_differ, (RARE_FAILURES, "auc"), 0.1),
    "_UNSEEN_ROWS": (misses, (Design(100, 300, 0.99, scores="mixture"), "auc"), 0.05),
    "_MANY_UNITS": (width, (Design(1000, 1000, 0.99), AP), 1.1),
    "_LEAST_UNSEEN": (misses, (Design(1000, 1000, 0.999, 2), "auc", 400), 0.07),
    "_RELIABLE_EVENTS": (misses, (Design(100, 300, sampling="class"), AP, 600), 0.08),
    "_PRIOR_ROWS": (misses, (Design(20, 20, sampling="class"), "fpr"), 0.07),
    "_SURE": (misses, (RARE_FAILURES, "log_loss"), 0.05),
    "_MEAN_ERRORS": (bias_misses, (0.0005, 0, 0.5), 0.09),
    "_UNSEEN_SCORE": (misses, (Design(100, 300, 0.99, sampling="class"), "bias", 600), 0.055),
    "_FEW_EVENTS": (bias_misses, (0.00017, 0.00017, 0.00017), 0.05),
    "_ERRORS": (equal_budgets_differ, (Design(300, 600), 0.02), 0.1),
    "_CORRELATION_DOUBT": (shared_users_differ, (10, 0.01), 0.01),
    "tail_reach": (rare_events_differ, (0.02, 0.001), 0.004),
}


@pytest.mark.parametrize("allowance", CASES)
def test_the_intervals_hold_where_they_need_the_allowance(allowance):
    measure, arguments, limit = CASES[allowance]
    assert measure(*arguments) <= limit
