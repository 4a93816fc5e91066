"""Seeded data of the shapes that the benchmarks time."""

import numpy as np
import polars as pl


def scored(n, seed=0, rate=0.3):
    """Labels `y`, probabilities `s` and `t`, the logits of `s`, and weights `w`."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < rate
    logit = rng.normal(1.5 * y - 1, 1.2)
    other = logit + rng.normal(size=n)
    return pl.DataFrame(
        {
            "y": y,
            "logit": logit,
            "s": 1 / (1 + np.exp(-logit)),
            "t": 1 / (1 + np.exp(-other)),
            "w": rng.lognormal(size=n),
        }
    )


def keys(n, segments, *, text=False, skewed=False, seed=1):
    """Even keys, or skewed ones of which the commonest hold most rows."""
    position = np.random.default_rng(seed).random(n)
    codes = pl.Series("g", (segments * position ** (6 if skewed else 1)).astype(np.int64))
    return ("segment " + codes.cast(pl.String)).alias("g") if text else codes
