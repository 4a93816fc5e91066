"""How well `weak_spots` finds a planted slice, and how seldom noise: python -m tests.slices."""

import numpy as np
import polars as pl

import polars_roc  # noqa: F401

PLANTED = {
    "category and range": "country = 'BR' AND amount >= 1.96",
    "two ranges": "x0 > 0.76 AND x1 < -0.76",
    "two categories": "country = 'IN' AND device = 'tv'",
    "a middle range": "device = 'app' AND x2 > -0.1 AND x2 < 0.42",
    "nothing": "FALSE",
}


def rows(seed, n, planted, *, n_features=15, rate=0.1, strength=0.3, design="plain"):
    """Scores `p` that separate well but in a slice of 5%, and the options of the `design`."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "country": pl.Series(["BR", "DE", "FR", "IN", "US"]).gather(rng.integers(0, 5, n)),
            "device": pl.Series(["app", "tv", "web", "kiosk"]).gather(rng.integers(0, 4, n)),
            "amount": rng.lognormal(size=n),
            **{f"x{k}": rng.normal(size=n) for k in range(n_features - 3)},
        }
    )
    user, noise, options = np.arange(n), rng.normal(size=n), {}
    if design == "clusters":  # A user's five rows share their features and half their noise.
        user = np.arange(n) // 5
        frame, noise, options = (
            frame[user],
            (noise + rng.normal(size=n)[user]) / 2**0.5,
            {"cluster": "user"},
        )
    options |= {"weight": "w"} if design == "weights" else {}
    inside = frame.with_columns(inside=pl.sql_expr(PLANTED[planted]))["inside"].to_numpy()
    y = rng.random(n) < rate
    score = noise + y * np.where(inside, strength, 1.6)
    p = 1 / (1 + (1 / rate - 1) * np.exp(1.28 - 1.6 * score))
    extra = {"y": y, "p": p, "user": user, "w": rng.lognormal(0, 0.7, n), "inside": inside}
    return frame.with_columns(**extra), {"features": frame.columns, **options}


def overlap(frame, text):
    """Jaccard's index of a slice and the planted one."""
    found = pl.sql_expr(text)
    return frame.select((found & pl.col("inside")).sum() / (found | pl.col("inside")).sum()).item()


def simulate(planted, n, runs, metric=None, **design):
    """The shares of runs with any row, and with the planted slice first and at most two others."""
    any_row = first = 0
    for seed in range(runs):
        frame, options = rows(seed, n, planted, **design)
        found = frame.roc.weak_spots("y", "p", **options, **(metric or {}))["slice"]
        any_row += len(found) > 0
        first += 0 < len(found) <= 3 and overlap(frame, found[0]) > 0.5
    return any_row / runs, first / runs


if __name__ == "__main__":
    print("| Planted | Rows | Design | Any row | Planted first |\n" + "|---" * 5 + "|")
    cells = [(planted, n, {}) for planted in PLANTED for n in (20_000, 100_000)]
    for planted in ("category and range", "nothing"):
        cells += [(planted, 50_000, {"design": design}) for design in ("weights", "clusters")]
        cells += [(planted, 100_000, {"rate": 0.01})]
        metrics = {"metric": "log_loss"}, {"metric": "bias"}, {"metric": "tpr", "threshold": 0.2}
        cells += [(planted, 50_000, {"metric": metric}) for metric in metrics]
    for planted, n, design in cells:
        figures = simulate(planted, n, 40, **design)
        print("|", " | ".join(map(str, (planted, n, design or "", *figures))), "|", flush=True)
