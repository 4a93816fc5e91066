"""Gates, the choice among many models, and cross-validation: python -m tests.gates."""

import numpy as np
import polars as pl
from scipy.stats import norm

import polars_roc  # noqa: F401

CHAMPION_AUC = 0.8556  # Of normal scores whose classes lie 1.5 apart.


def challengers(runs, n_pos, missed=0.0, noise=0.05):
    """A champion `t`, and the same with a little noise as `s`, but for positives that it misses."""
    rng, y = np.random.default_rng(n_pos), np.tile([True, False], runs * n_pos)
    t = rng.normal(1.5 * y)
    s = np.where(y & (rng.random(len(y)) < missed), -9, t + rng.normal(0, noise, len(y)))
    return pl.DataFrame({"run": np.arange(runs).repeat(2 * n_pos), "y": y, "s": s, "t": t})


def passes(rows, margin, **options):
    gates = rows.roc.compare("y", "s", baseline="t", by="run", margin=margin, **options)
    return gates["passed"].mean()


def best_is_called_worse(runs, n_pos, n_models=12):
    """All the models are equal, which is the hardest case for the one that counts as the best."""
    rng, y = np.random.default_rng(n_pos), np.tile([True, False], runs * n_pos)
    shared = rng.normal(1.5 * y)
    scores = {f"m{n}": shared + rng.normal(0, 0.5, len(y)) for n in range(n_models)}
    rows = pl.DataFrame({"run": np.arange(runs).repeat(2 * n_pos), "y": y, **scores})
    found = rows.roc.compare("y", list(scores), by="run", adjust=None)
    return (found["verdict"] == "worse").mean()


def refitted_coverage(runs, n_rows, n_features):
    """Return how often a linear model's AUC is covered: from five folds, and from its own rows."""
    rng, y, fold = np.random.default_rng(n_rows), np.arange(n_rows) % 2, np.arange(n_rows) % 5
    signal, covered = np.full(n_features, n_features**-0.5), []
    for _ in range(runs):
        x = rng.normal(np.outer(y - 0.5, signal))
        whole, *folds = (np.linalg.lstsq(x[fold != n], y[fold != n] - 0.5)[0] for n in range(-1, 5))
        truth = norm.cdf(whole @ signal / np.sqrt(2 * whole @ whole))
        rows = pl.DataFrame({"y": y, "folds": (x * np.array(folds)[fold]).sum(1), "own": x @ whole})
        found = rows.roc.summary("y", ["folds", "own"])
        covered.append((found["auc_low"] <= truth) & (found["auc_high"] >= truth))
    return np.mean(covered, axis=0)


if __name__ == "__main__":
    for n_pos, missed, part in [(100, 0.01, 1), (50, 0.03, 1 / 3), (300, 0.01, 1), (2000, 0.01, 1)]:
        rate = passes(challengers(2000, n_pos, missed), part * missed * CHAMPION_AUC)
        print(f"passed with {n_pos} positives, {missed:.0%} missed: {rate:.1%}")
    print("an equal model passed:", passes(challengers(500, 2000), 0.01))
    print("the best is called worse:", [best_is_called_worse(1000, n) for n in (30, 300)])
    for design in [(100, 5), (100, 30), (1000, 30), (1000, 200)]:
        print("covered from folds and own rows", design, refitted_coverage(500, *design))
