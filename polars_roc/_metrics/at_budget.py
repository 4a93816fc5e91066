"""A metric at the threshold that each curve's own budget allows, such as precision at k."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polars_roc._metrics.metric import (
    CLASSES,
    ChosenPoint,
    FirstPass,
    Metric,
    Points,
    RankMetric,
)
from polars_roc._metrics.rates import FLAG_RATE, FPR, ThresholdMetric
from polars_roc._metrics.threshold_rule import Rule
from polars_roc._reduce.ranking.steps import Steps, Totals
from polars_roc._reduce.sums.sums import NEGATIVE, POSITIVE, Sums
from polars_roc._util.arrays import Array, ratio, share
from polars_roc.errors import InputError

_ERRORS = 1.96  # The standard errors of the share spent that the window reaches each way.


def at_budget(metric: ThresholdMetric, rule: Rule) -> Metric:
    declaration: dict[str, Any] = metric.declaration | {"basis": CLASSES}
    return _AtBudget(metric=metric, rule=rule, **declaration)


@dataclass(frozen=True, kw_only=True)
class _AtBudget(RankMetric[Array]):
    """Its point is the one that `threshold` would choose by the `rule`."""

    metric: ThresholdMetric
    rule: Rule

    merge, is_at_a_point = np.maximum, True

    @property
    def needs(self) -> Points:
        return "all" if self.rule.is_alert_budget else "corners"

    @property
    def uses_max_fpr(self) -> bool:
        return not self.rule.is_alert_budget

    def at_prevalence(self, prevalence: float) -> Metric:
        if self.metric.depends_on_prevalence:
            raise InputError(f"To restate `{self.name}` for a `prevalence`, pass a `threshold`.")
        return self

    def reduce(self, steps: Steps) -> Array:
        """Return `tp` and `fp` at the last point within the budget."""
        totals = steps.broadcast(steps.totals.pos), steps.broadcast(steps.totals.neg)
        return self._last_point(steps, self.rule.merit(steps.tp, steps.fp, *totals) > -np.inf)

    def estimate(self, sums: Array, totals: Totals) -> Array:
        value = self.metric.estimate(_table(sums, totals))
        return value if self.rule.is_alert_budget else totals.if_both_classes(value)

    def influence_sums(self, steps: Steps) -> Array:
        """Return the points at both ends of the `_window`, and the largest rise between them."""
        spent = steps.tp + steps.fp if self.rule.is_alert_budget else steps.fp
        spent = share(spent, steps.broadcast(self._whole(steps.totals)[0]))
        low, high = (spent <= steps.broadcast(end) for end in self._window(steps.totals))
        ends = (self._last_point(steps, fits) for fits in (low, high))
        return np.column_stack([*ends, steps.max(steps.pos * (high & ~low))])

    def influence(self, steps: Steps, first: FirstPass) -> tuple[Array, Array]:
        """A row counts in its own cell, and moves the threshold as far as it uses up the budget."""
        totals, point = steps.totals, first.reduced[steps.segments]
        table, (low, high) = _table(point, totals), self._window(totals)
        at_low, at_high = self._at_ends(first.sums[steps.segments], table, totals)
        slope = np.nan_to_num(share(at_high - at_low, high - low))[:, None, None]
        spending = FLAG_RATE if self.rule.is_alert_budget else FPR
        by_cell = self.metric.influence(table).offset - slope * spending.influence(table).offset
        by_cell *= ratio(totals.amounts[::-1], totals.pos + totals.neg).T[:, None, :]
        tp, fp = map(steps.broadcast, point.T)
        is_flagged = (steps.tp <= tp) & (steps.fp <= fp)
        of_positive, of_negative = (
            np.where(is_flagged, *map(steps.broadcast, by_cell[:, :, side].T))
            for side in (POSITIVE, NEGATIVE)
        )
        return of_positive, of_negative

    def chosen_point(self, first: FirstPass, totals: Totals) -> ChosenPoint:
        table, (low_tp, _, high_tp, _, largest_rise) = _table(first.reduced, totals), first.sums.T
        coarseness = np.where(high_tp > low_tp, share(largest_rise, high_tp - low_tp), 1)
        ends = self._at_ends(first.sums, table, totals)
        return ChosenPoint(self.metric, table.amount, ends, coarseness)

    def _last_point(self, steps: Steps, fits: Array) -> Array:
        if not self.rule.is_alert_budget:  # More false alarms are only worth more finds.
            fits = fits & (steps.pos > 0)
        return np.column_stack([steps.max(steps.tp * fits), steps.max(steps.fp * fits)])

    def _whole(self, totals: Totals) -> tuple[Array, Array]:
        """Return the amount of which the budget is a share, and its rows."""
        if self.rule.is_alert_budget:
            return totals.pos + totals.neg, totals.n_pos + totals.n_neg
        return totals.neg, totals.n_neg

    def _window(self, totals: Totals) -> tuple[Array, Array]:
        """Return the shares between which the budget may truly end, as Woodruff's interval does."""
        amount, rows = self._whole(totals)
        budget = np.full(len(rows), float(self.rule.bound))
        budget = np.minimum(
            share(budget, amount) if self.rule.option == "max_flagged" else budget, 1
        )
        reach = _ERRORS * np.sqrt(share(budget * (1 - budget), rows))
        return np.maximum(budget - reach, 0), np.minimum(budget + reach, 1)

    def _at_ends(self, sums: Array, table: Sums, totals: Totals) -> list[Array]:
        """Return the values at the ends of the window, or where one has none that at the point."""
        value = self.metric.estimate(table)
        ends = (self.metric.estimate(_table(sums[:, n : n + 2], totals)) for n in (0, 2))
        return [np.where(np.isnan(end), value, end) for end in ends]


def _table(point: Array, totals: Totals) -> Sums:
    """Return the four cells at `tp` and `fp` as a table of amounts."""
    tp, fp = point.T
    return Sums(np.column_stack([fp, tp, totals.neg - fp, totals.pos - tp]).reshape(-1, 2, 2))
