"""The score model of one `bias`, whose scores show how far it can go.

It is their mean less the share of positives, so it cannot exceed that mean by more than chance.
Near there it varies as the count of positives does: five defaults where 0.3 were expected are
no accident.
"""

from dataclasses import replace

import numpy as np

from polars_roc._inference.models import design_effect, least_likely_share, per_squared_z
from polars_roc._inference.score_interval import DOWN, UP, ScoreModel, z_value
from polars_roc._inference.variance import Estimate, summed_variance
from polars_roc._metrics.metric import Slopes
from polars_roc._util.arrays import ratio, share

_MEAN_ERRORS = 4  # How many of its standard errors the mean score may be off.
_UNSEEN_SCORE = 3  # As a multiple of the mean of the scores, each weighted by itself.


def within_scores(estimate: Estimate, model: ScoreModel) -> ScoreModel:
    sums, value, totals = estimate.sums, estimate.value, estimate.totals
    assert sums is not None
    rate = ratio(totals.pos, totals.pos + totals.neg)
    offset = np.arange(2) - (value + rate)[:, None, None]  # From a row's term to its score.
    of_mean = np.nan_to_num(summed_variance(sums, Slopes(offset)))
    of_scores, variance = of_mean * estimate.effective_rows[0], model.variance()
    slack = _MEAN_ERRORS * np.sqrt(of_mean * np.maximum(design_effect(estimate), 1))

    rooms, steps, blend = [], [], model.blend
    for side, events, expected in (DOWN, 1 - rate, 1 - rate - value), (UP, rate, rate + value):
        extreme = np.clip(_UNSEEN_SCORE * (expected + share(of_scores, expected)), 0, 1)
        unseen = extreme * model.unseen_reach(z_value(0.95), side)
        room = np.minimum(events + slack + 2 * unseen, np.abs(model.limits[side] - value))
        lucky = events * (1 - least_likely_share(share(events**2, variance)))
        blend = blend * extreme  # Near a limit, the variance itself allows for the skew.
        rooms.append(room)
        steps.append(per_squared_z(np.maximum(unseen, lucky), room))
    return replace(
        model,
        limits=(value - rooms[DOWN], value + rooms[UP]),
        flat=share(variance, rooms[DOWN] * rooms[UP]),
        down=steps[DOWN],
        up=steps[UP],
        blend=blend,
    )
