"""Whether a model loses no more than a margin against its baseline."""

from typing import NamedTuple

import numpy as np

from polars_roc._inference.estimate import Estimate
from polars_roc._inference.inference import MIN_UNITS, Inference, Test
from polars_roc._inference.paired import worst_steps
from polars_roc._inference.score_interval import z_value
from polars_roc._util.arrays import Array, ratio, share
from polars_roc._util.noise import without_noise


class Gate(NamedTuple):
    passed: Array
    outcome: Array
    worst_diff: Array
    rows_needed: Array


class _Loss(NamedTuple):
    """A loss, the least and the most that it can be, and the sign of the difference behind it."""

    value: Array
    least: Array
    most: Array
    sign: Array | int


def gate(
    model: Estimate, baseline: Estimate | float, test: Test, margin: float, inference: Inference
) -> Gate:
    """Return the gate of a test's interval, widened for unseen rows on which only one model fails.

    Two models can agree on all the rows seen, though one fails outright on a rare kind.
    """
    loss = worst = _loss(model, baseline, test, inference)
    if isinstance(baseline, Estimate) and inference.method == "robust":
        down, up = (z_value(inference.level) ** 2 * step for step in worst_steps(model, baseline))
        low = test.diff - _with_unseen(test.diff - test.diff_low, down)
        high = test.diff + _with_unseen(test.diff_high - test.diff, up)
        span = np.ptp(model.metric.limits)
        widened = test._replace(diff_low=np.maximum(low, -span), diff_high=np.minimum(high, span))
        worst = _loss(model, baseline, widened, inference)
    is_tested = ~np.isnan(test.p_value)
    passed = is_tested & (without_noise(worst.most - margin) <= 0)
    failed = is_tested & (without_noise(loss.least - margin) > 0)
    outcome = np.select([passed, failed], ["passed", "failed"], "inconclusive")

    rows, units = model.totals.rows.sum(axis=0), model.units.min(axis=0)
    growth = np.maximum(_growth(loss, worst.most, margin), ratio(MIN_UNITS, units))
    needed = np.where(passed | failed, np.nan, np.maximum(np.ceil(rows * growth), rows + 1))
    return Gate(passed, outcome, worst.sign * worst.most, needed)


def _with_unseen(reach: Array, unseen: Array) -> Array:
    """Return a score bound's reach: `unseen` if there is no variance, and little more if much."""
    return unseen / 2 + np.hypot(reach, unseen / 2)


def _growth(loss: _Loss, worst: Array, margin: float) -> Array:
    """Return how many times the rows would settle the gate, were the loss to stay as it is.

    Reach shrinks with the root of the rows, and the allowance for unseen ones with their number.
    """
    gap, reach = without_noise(margin - loss.value), loss.most - loss.value
    unseen = share((worst - loss.value) ** 2 - reach**2, worst - loss.value)
    return ratio(np.where(gap > 0, reach**2 + gap * unseen, (loss.value - loss.least) ** 2), gap**2)


def _loss(model: Estimate, baseline: Estimate | float, test: Test, inference: Inference) -> _Loss:
    metric, fall, rise = model.metric, -test.diff_low, test.diff_high
    if metric.better == "higher":
        return _Loss(-test.diff, -rise, fall, -1)
    if metric.better == "lower":
        return _Loss(test.diff, -fall, rise, 1)
    either = np.maximum(fall, rise)
    if metric.ideal is None:
        return _Loss(
            np.abs(test.diff), -np.minimum(fall, rise), either, np.where(fall > rise, -1, 1)
        )
    other = inference.interval(baseline) if isinstance(baseline, Estimate) else (baseline, baseline)
    low, high = (
        a + b - 2 * metric.ideal for a, b in zip(inference.interval(model), other, strict=True)
    )

    def bound(fall: Array, rise: Array) -> Array:
        # With the ideal at 0, the loss |a| - |b| is at most each of |a - b|, |a| - b and |a| + b.
        return np.min([either, np.maximum(rise, -low), np.maximum(fall, high)], axis=0)

    distance = model.value - metric.ideal
    value = np.abs(distance) - np.abs(distance - test.diff)
    return _Loss(value, -bound(rise, fall), bound(fall, rise), 1)
