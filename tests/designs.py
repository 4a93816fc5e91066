"""Seeded populations for the simulations. Each run is one segment, `run`, of one frame.

A design draws two models `s` and `t` as probabilities. Unless it says otherwise they are equally
good. The truth is measured on two million rows of the same population.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, logit
from scipy.stats import norm

import polars_roc  # noqa: F401

GRADES = [-0.5, 0.4, 1.1, 1.8]


@dataclass(frozen=True)
class Design:
    """`n_pos` and `n_neg` are the expected numbers in a sample.

    scores: "normal", "five grades", "binary", or "mixture": 2% of positives are undetectable.
    sampling: "all"; "lognormal" weights; by "class", a tenth of the negatives; or by "score", all
    flagged rows and 5% of the rest.
    clusters: None, "even", "Zipf", "giant" (half the rows), or "six". All but six share
    30% of the variance.
    """

    n_pos: int
    n_neg: int
    auc: float = 0.8
    spread: float = 1
    scores: str = "normal"
    sampling: str = "all"
    clusters: str | None = None
    correlation: float = 0.6
    gain: float = 0  # Added to the positives' scores under `s`.
    other_spread: float | None = None

    def __str__(self):
        plain = Design(self.n_pos, self.n_neg, None)
        own = [f"{k} {v}" for k, v in vars(self).items() if v != getattr(plain, k)]
        return f"({self.n_pos}, {self.n_neg}) " + ", ".join(own)

    @property
    def prevalence(self):
        return self.n_pos / (
            self.n_pos + self.n_neg * {"class": 10, "score": 8}.get(self.sampling, 1)
        )

    @property
    def threshold(self):
        """Where about a tenth of the negatives are flagged, or the step between two grades."""
        return float(self._probability(np.array(1.1 if self.scores != "normal" else 1.28)))

    @property
    def options(self):
        weight = None if self.sampling == "all" else "w"
        return {"weight": weight, "cluster": "user" if self.clusters else None}

    def draw(self, runs, seed=0):
        rng = np.random.default_rng([seed, self.n_pos, self.n_neg, int(self.auc * 1000)])
        n = round(self.n_pos / self.prevalence)
        y, user = rng.random((runs, n)) < self.prevalence, self._users(n)

        def noise():
            own = rng.normal(size=(runs, n))
            if self.clusters in (None, "six"):
                return own
            shared = rng.normal(size=(runs, user.max() + 1, 2))
            return np.sqrt(0.7) * own + np.sqrt(0.3) * np.where(
                y, shared[:, user, 0], shared[:, user, 1]
            )

        first, is_hidden = noise(), (rng.random((runs, n)) < 0.02) & (self.scores == "mixture")
        second = self.correlation * first + np.sqrt(1 - self.correlation**2) * noise()
        s = self._score(first, y & ~is_hidden, self.spread, self.gain)
        t = self._score(second, y & ~is_hidden, self.other_spread or self.spread, 0)
        chance = {"class": np.where(y, 1, 0.1), "score": np.where(t >= self.threshold, 1, 0.05)}
        chance = chance.get(self.sampling, np.ones((runs, n)))
        w = rng.lognormal(size=(runs, n)) if self.sampling == "lognormal" else 1 / chance
        columns = {"run": np.arange(runs)[:, None], "user": user, "y": y, "s": s, "t": t, "w": w}
        kept = rng.random((runs, n)) < chance
        return pl.DataFrame({k: np.broadcast_to(v, (runs, n))[kept] for k, v in columns.items()})

    def _score(self, noise, y, spread, gain):
        x = np.where(y, noise * spread + norm.ppf(self.auc) * np.hypot(1, spread) + gain, noise)
        if self.scores in ("five grades", "binary"):
            cuts = np.array(GRADES if self.scores == "five grades" else [1.1])
            x = np.append(cuts[0] - 1, cuts + 0.3)[np.searchsorted(cuts, x)]
        return self._probability(x)

    def _probability(self, x):
        shift = norm.ppf(self.auc) * np.sqrt(2)
        return expit(logit(self.prevalence) + shift * (x - shift / 2))

    def _users(self, n):
        place = (np.arange(n) + 0.5) / n
        match self.clusters:
            case "Zipf":
                sizes = 1 / np.arange(1, 201)
                return np.searchsorted(sizes.cumsum() / sizes.sum(), place)
            case "giant":
                return np.maximum((place - 0.5) * 58 + 1, 0).astype(int)
            case "six":
                return (place * 6).astype(int)
            case _:
                return np.arange(n) // 5


def options_of(design, metric):
    metrics = [metric] if isinstance(metric, str) else metric
    options = {"metric": metric} | ({"max_fpr": 0.2} if "partial_auc" in metrics else {})
    return options | ({"threshold": design.threshold} if set(metrics) & set(RATES) else {})


RATES = (
    *("tpr", "fpr", "specificity", "precision", "npv", "f1", "accuracy", "balanced_accuracy"),
    *("mcc", "flag_rate", "lift", "lr_pos", "lr_neg"),
)
METRICS = ("auc", "gini", "average_precision", "partial_auc", *RATES, "brier", "log_loss", "bias")


@cache
def truth(design):
    """Each model's value of each metric. The positives are oversampled, and weighted back."""
    prevalence, n = design.prevalence, 1_000_000
    rng, y = np.random.default_rng(1), np.arange(2 * n) < n
    quantiles = np.tile(norm.ppf((np.arange(n) + 0.5) / n), 2)
    is_seen = y & ~((rng.permutation(2 * n) % 50 == 0) & (design.scores == "mixture"))
    frame = pl.DataFrame(
        {
            "y": y,
            "s": design._score(quantiles, is_seen, design.spread, design.gain),
            "t": design._score(quantiles, is_seen, design.other_spread or design.spread, 0),
            "w": np.where(y, prevalence, 1 - prevalence),
        }
    )
    found = frame.roc.evaluate("y", ["s", "t"], weight="w", **options_of(design, METRICS))
    return {
        (model, name): value for model, name, value in found["model", "metric", "estimate"].rows()
    }


def varied(base, **options):
    """`base` with each combination of the options' values."""
    designs = [base]
    for name, values in options.items():
        designs = [replace(design, **{name: value}) for design in designs for value in values]
    return designs
