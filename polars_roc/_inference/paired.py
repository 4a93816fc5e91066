"""The default test and interval for two estimates on the same rows.

The observed variance of the difference sees a small, steady gain, but is unsafe with few rows near
a limit. So it is raised towards the variance that the two score models give the difference,
which must also stand out from what a few unseen rows could do.
"""

from dataclasses import replace

import numpy as np

from polars_roc._inference.estimate import Estimate, Pair
from polars_roc._inference.row_weights import RowWeights
from polars_roc._inference.score_interval import DOWN, UP, ScoreModel, correlation
from polars_roc._util.arrays import Array, ratio, share
from polars_roc._util.noise import without_noise

_ITERATIONS = 12
_MODEL_SHARE = 2 / 3  # How far a variance that is low by chance is raised towards the models'.
_LEAST_DISCORD = 0.3  # Near a limit, one model's rare failures are often all unseen.


def paired_test(pair: Pair, level: float) -> tuple[Array, Array, Array, Array]:
    """Return the bounds of the difference, its statistic, and the degrees of freedom of that."""
    from scipy.special import stdtrit

    first, second = (_at_heaviest(estimate).score_model(None) for estimate in pair[:2])
    diff, freedom = without_noise(first.value - second.value), _freedom(pair.model)
    of_first, of_second = (np.nan_to_num(estimate.jackknife_variance) for estimate in pair[:2])
    observed, units = np.nan_to_num(pair.jackknife), np.maximum(pair.model.units.min(axis=0), 1)
    # It stays short of 1: no interval may have zero width.
    rho = np.minimum(
        correlation(of_first, of_second, (of_first + of_second - observed) / 2), 1 - 1 / units**2.0
    )

    discord = np.sqrt(np.minimum(share(observed, of_first + of_second), 1))
    if pair.model.has_large_terms:  # Coarse scores can agree on every row by chance.
        discord[observed == 0] = 1
    down, up = unseen_steps(pair.model, pair.baseline, first, second, discord)

    one_row = np.minimum(*whole_steps(first, second)) * pair.model.coarseness
    if pair.model.has_large_terms:  # A few large terms act as coarse steps do.
        one_row = np.minimum(down, up)

    def error(true_diff: Array) -> Array:
        shift = (true_diff - diff) / 2
        a, b = first.variance(first.value + shift), second.variance(second.value - shift)
        excess = np.maximum(a + b - 2 * rho * np.sqrt(a * b) - observed, 0)
        # A larger difference needs more rows to disagree, and their number varies as a count does.
        further = np.maximum(np.abs(true_diff) - np.abs(diff), 0) * one_row
        return np.sqrt(observed + np.maximum(_MODEL_SHARE * excess, further))

    by_unseen = np.sqrt(ratio(np.abs(diff), np.where(diff > 0, down, up)))
    size = np.fmin(ratio(np.abs(diff), error(np.zeros(len(diff)))), by_unseen)
    statistic = np.where(diff == 0, 0, np.sign(diff) * size)

    quantile, span = stdtrit(freedom, (1 + level) / 2), first.limits[1] - first.limits[0]
    bounds = []
    for sign, step in ((-1, down), (1, up)):
        reach = least = quantile**2 * step
        for _ in range(_ITERATIONS):
            reach = np.maximum(quantile * error(diff + sign * reach), least)
        # Where the iteration is slow to settle, the test decides on which side of 0 a bound lies.
        beyond = sign * diff + reach
        beyond = np.where(
            -sign * statistic > quantile, np.minimum(beyond, 0), np.maximum(beyond, 0)
        )
        bounds.append(sign * np.minimum(beyond, span))
    return bounds[0], bounds[1], statistic, freedom


def unseen_steps(
    model: Estimate, baseline: Estimate, first: ScoreModel, second: ScoreModel, discord: Array
) -> tuple[Array, Array]:
    """Return how far unseen rows can move the difference down and up, per squared z.

    Coarse scores differ on few rows, by a whole step. Otherwise unseen rows differ in proportion
    to the seen ones' `discord`, from 0 to 1, and fully so if they are heavy.
    """
    coarseness = np.maximum(model.coarseness, baseline.coarseness)
    part = np.maximum(coarseness, np.maximum(model.unevenness**2, _LEAST_DISCORD) * discord)
    down, up = whole_steps(first, second)
    return down * part, up * part


def whole_steps(first: ScoreModel, second: ScoreModel) -> tuple[Array, Array]:
    """Return `unseen_steps` for rows on which the two models disagree entirely."""
    return (
        first.unseen_step(DOWN) + second.unseen_step(UP),
        first.unseen_step(UP) + second.unseen_step(DOWN),
    )


def worst_steps(model: Estimate, baseline: Estimate) -> tuple[Array, Array]:
    """Return the `whole_steps` of two estimates."""
    return whole_steps(*(_at_heaviest(each).score_model(None) for each in (model, baseline)))


def _at_heaviest(estimate: Estimate) -> Estimate:
    """Where one model's score chose the sample, the rows that only the other flags are heavy."""
    seen, unseen = estimate.by_row.weights
    weights = RowWeights(seen, np.maximum(seen, unseen))
    return replace(estimate, known_by_row=estimate.by_row._replace(weights=weights))


def _freedom(estimate: Estimate) -> Array:
    """Return Welch's degrees of freedom, were each class's variance inverse to its size."""
    units = np.maximum(estimate.effective_units, 2)
    welch = (1 / units).sum(axis=0) ** 2 / (1 / (units**2 * (units - 1))).sum(axis=0)
    if estimate.clustering is None:
        return welch
    # Clusters that hold both classes do not count twice.
    shared = 1 - share(estimate.clustering.count, estimate.clustering.units.sum(axis=0))
    return welch * (1 - np.maximum(shared, 0))
