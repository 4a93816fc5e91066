"""How often a threshold chosen with `confidence` keeps its bound: python -m tests.assurance."""

import numpy as np
import polars as pl
from scipy.stats import norm

import polars_roc  # noqa: F401

BOUNDS = {"min_tpr": 0.8, "max_fpr": 0.1, "min_precision": 0.4, "max_flag_rate": 0.2}
DESIGNS = "plain", "grades", "weights", "sampled by score", "clusters"
PREVALENCE = 0.2


def simulate(bound, design, positives, runs, shift=1.5, value=None, seed=0):
    """The shares of runs that keep the bound (or give null) and that flag anything; their TPR."""
    rng, n, value = np.random.default_rng(seed), int(positives / PREVALENCE), value or BOUNDS[bound]
    y, noise, options = rng.random((runs, n)) < PREVALENCE, rng.normal(size=(runs, n)), {}
    if design == "clusters":  # Ten rows each, with a correlation of 0.3.
        noise = 0.7**0.5 * noise + 0.3**0.5 * rng.normal(size=(runs, n // 10)).repeat(10, axis=1)
        options["cluster"] = "user"
    s = (noise + shift * y).ravel()
    frame = pl.DataFrame({"y": y.ravel(), "s": np.floor(2 * s) / 2 if design == "grades" else s})
    row = pl.int_range(pl.len())
    frame = frame.with_columns(run=row // n, user=row // 10, w=rng.lognormal(size=len(s)))
    if design == "sampled by score":
        frame = frame.with_columns(w=np.where(s > 1, 1, 4)).filter(
            pl.col("w") < 1 / rng.random(len(s))
        )
    options |= {"weight": "w"} if design in ("weights", "sampled by score") else {}
    chosen = frame.roc.threshold("y", "s", by="run", confidence=0.95, **{bound: value}, **options)
    cuts = chosen["threshold"].drop_nulls().to_numpy()
    tpr, fpr = norm.sf(cuts - shift), norm.sf(cuts)
    flagged = PREVALENCE * tpr + (1 - PREVALENCE) * fpr
    truth = dict(zip(BOUNDS, (tpr, fpr, PREVALENCE * tpr / flagged, flagged), strict=True))[bound]
    broken = truth > value if bound.startswith("max") else truth < value
    return 1 - broken.sum() / runs, len(cuts) / runs, tpr.mean() if len(cuts) else np.nan


if __name__ == "__main__":
    print("| Bound | Design | Positives | Kept | Flags anything | Mean TPR |\n" + "|---" * 6 + "|")
    cells = [(bound, {}) for bound in BOUNDS] + [
        ("min_tpr", {"value": 0.95}),
        ("max_fpr", {"value": 0.01}),
    ]
    cells += [("min_precision", {"value": 0.205, "shift": shift}) for shift in (0, 0.3)]
    for bound, options in cells:
        for design in DESIGNS:
            for positives in (40, 200, 1000):
                figures = simulate(bound, design, positives, 1000, seed=positives, **options)
                row = f"{bound} {options or ''}", design, positives, *(f"{x:.3f}" for x in figures)
                print("|", " | ".join(map(str, row)), "|", flush=True)
