"""Choose one point of the curve by a rule."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.scores import threshold_dtype
from polars_roc._methods.matrix import Clusters, bound_columns, matrix_columns, rate_models
from polars_roc._methods.method import PerSegment, Views
from polars_roc._methods.result_rows import Values
from polars_roc._methods.results import MATRIX, MATRIX_WITH_BOUNDS, Declaration
from polars_roc._methods.threshold_choice import Choice, WithCosts, cheapest, choose
from polars_roc._methods.threshold_confidence import choose_with_confidence
from polars_roc._metrics.threshold_rule import BOUNDED, Rule
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.keys import from_keys
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.views import ByScore
from polars_roc._reduce.sums.sums import Cells, Sums
from polars_roc._reduce.sums.views import ranked_sums
from polars_roc._util.arrays import Array, ratio
from polars_roc._util.series import with_nulls
from polars_roc.engines.grouping import Grouping


@dataclass(frozen=True)
class Threshold(PerSegment):
    rule: Rule
    level: float | None = None

    @property
    def result(self) -> Declaration:
        return MATRIX_WITH_BOUNDS if self.level else MATRIX

    def views(self, inputs: Inputs) -> Views:
        return (view for score in inputs.scores for view in _views(score, inputs))

    def values(self, grouping: Grouping, score: Column) -> Values:
        dtype, views = threshold_dtype(grouping.inputs.scores), _views(score, grouping.inputs)
        choice = self._choose(grouping, ranking := grouping.ranking(views[0]))
        if choice is None:
            values: Values = dict.fromkeys(self.result.columns, np.full(grouping.size, np.nan))
            thresholds = pl.Series(dtype=dtype).clear(grouping.size)
            return values | {"threshold": thresholds, "direction": score.direction}
        columns = matrix_columns(_cells(choice))
        if self.level:
            sums, clusters = _sums(
                grouping, grouping.ranking(views[1]) if views[1:] else ranking, choice
            )
            columns |= bound_columns(sums, columns, self.level, clusters)
        thresholds = from_keys(choice.key, dtype, score.is_lower)
        thresholds = with_nulls(thresholds, (~choice.flags).nonzero()[0])
        return {"threshold": thresholds, **columns, "direction": score.direction}

    def _choose(self, grouping: Grouping, ranking: Ranking) -> Choice | None:
        rule, inputs = self.rule, grouping.inputs
        if rule.cost_columns:
            return cheapest(ranking)
        if rule.confidence and not (inputs.is_weighted or inputs.cluster):
            return choose_with_confidence(ranking, rule, np.ones(grouping.size))
        choice = choose(
            ranking,
            lambda tp, fp, pos, neg, _: rule.merit(tp, fp, pos, neg),
            rule.tolerance(is_weighted=inputs.is_weighted),
            prefers_lowest=rule.prefers_lowest,
            needs_both_classes=not rule.is_alert_budget,
        )
        if choice is None or rule.confidence is None:
            return choice
        row_amount = _amount_per_effective_row(rule, choice, *_sums(grouping, ranking, choice))
        return choose_with_confidence(ranking, rule, row_amount)


def _views(score: Column, inputs: Inputs) -> list[ByScore]:
    """Return the ranking to choose by, and another for the clusters if that one holds costs."""
    dtype = threshold_dtype(inputs.scores)
    plain = ByScore(score, inputs.cluster, dtype)
    if inputs.cost_fp is None:
        return [plain]
    return [WithCosts(score, dtype=dtype), *([plain] if inputs.cluster else [])]


def _cells(choice: Choice) -> Cells:
    _, _, tp, fp, totals = choice
    return Cells(tp, fp, totals.neg - fp, totals.pos - tp)


def _sums(grouping: Grouping, ranking: Ranking, choice: Choice) -> tuple[Sums, Clusters | None]:
    """Return the sums and clusters that intervals at the chosen points need."""

    def bins(block: Block) -> Array:
        cut, is_used = (block.of_segment(column[block.segments]) for column in choice[:2])
        return np.logical_or(block.records.key > cut, ~is_used).view(np.int8)

    if grouping.inputs.is_weighted:
        sums = ranked_sums(ranking, bins, 2, with_variance=True)
    else:
        tp, fp, tn, fn = np.nan_to_num(_cells(choice)).astype(np.int64)
        sums = Sums(np.column_stack([fp, tp, tn, fn]).reshape(-1, 2, 2))
    return sums, (grouping.dataset, ranking, bins) if grouping.inputs.cluster else None


def _amount_per_effective_row(
    rule: Rule, choice: Choice, sums: Sums, clusters: Clusters | None
) -> Array:
    """Return, per segment, the amount that is as informative as one independent row.

    It follows from the variance model of the bounded rate at `choice`, which was made without
    `confidence`.
    """
    assert rule.confidence is not None
    rate, level = BOUNDED[str(rule.option)], 2 * rule.confidence - 1
    [model] = rate_models({rate: rate.of_cells(_cells(choice))}, sums, level, clusters)
    is_cap = str(rule.option).startswith("max")
    unseen = ratio(model.up, 1 - model.value) if is_cap else ratio(model.down, model.value)
    denominator = rule.fraction(choice.tp, choice.fp, choice.totals.pos, choice.totals.neg)[1]
    row_amount = denominator * np.fmax(model.flat, unseen)
    return np.where(row_amount > 0, row_amount, np.inf)
