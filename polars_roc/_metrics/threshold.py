"""Choose one point of the curve by a rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from polars_roc._inputs.options import check_choice, check_number, only_one
from polars_roc._inputs.rows import Inputs
from polars_roc._inputs.scores import threshold_dtype
from polars_roc._metrics import rates
from polars_roc._metrics.method import Schema, Scope, SegmentMethod, Values, score_view
from polars_roc._metrics.partials import Partial, gather, if_both_classes
from polars_roc._metrics.wilson import rate_intervals
from polars_roc._ranking.block import Block
from polars_roc._ranking.keys import from_keys
from polars_roc._ranking.layout import View
from polars_roc._ranking.ranking import Ranking
from polars_roc._util.arrays import Array, group_offsets, ratio, share, spread
from polars_roc.errors import InputError

RuleName: TypeAlias = Literal["youden", "closest", "f1", "accuracy"]

# Values this close count as equal: they differ by the rounding of a formula, or of weight sums.
_FORMULA_NOISE = 1e-15
_SUM_NOISE = 1e-12


@dataclass(frozen=True)
class Rule:
    """What makes one point better than another."""

    name: RuleName | None = None
    max_fpr: float | None = None
    min_tpr: float | None = None
    min_precision: float | None = None
    cost_fp: float | None = None
    cost_fn: float | None = None

    def __post_init__(self) -> None:
        bounds = {name: getattr(self, name) for name in ("max_fpr", "min_tpr", "min_precision")}
        if (self.cost_fp is None) != (self.cost_fn is None):
            raise InputError("`cost_fp` and `cost_fn` go together. Pass both.")
        given = only_one(rule=self.name, **bounds, cost_fp=self.cost_fp)
        if given == "rule":
            check_choice("rule", self.name, get_args(RuleName))
        elif given in bounds:
            check_number(given, bounds[given], 0, 1)
        elif given:
            check_number("cost_fp", self.cost_fp, 0, np.inf, ends="[)")
            check_number("cost_fn", self.cost_fn, 0, np.inf, ends="[)")
            if self.cost_fp == self.cost_fn == 0:
                raise InputError("`cost_fp` and `cost_fn` are both 0. Give one a positive value.")

    @property
    def prefers_last(self) -> bool:
        """Whether equals share their FPR, so that the lowest threshold has the best TPR."""
        return self.min_tpr is not None or self.cost_fn == 0

    def tolerance(self, amounts: Array) -> float:
        if self.max_fpr is not None or self.min_tpr is not None or self.min_precision is not None:
            return 0  # These compare running sums, which stay the same until something is added.
        return _SUM_NOISE if amounts.dtype.kind == "f" else _FORMULA_NOISE

    def merit(self, tp: Array, fp: Array, total_pos: Array, total_neg: Array) -> Array:
        """Higher is better; minus infinity where a point does not qualify."""
        slack = _SUM_NOISE if tp.dtype.kind == "f" else 0
        if self.max_fpr is not None:
            return np.where(share(fp, total_neg) <= self.max_fpr * (1 + slack), tp, -np.inf)
        if self.min_tpr is not None:
            return np.where(share(tp, total_pos) >= self.min_tpr * (1 - slack), -fp, -np.inf)
        if self.min_precision is not None:
            return np.where(ratio(tp, tp + fp) >= self.min_precision * (1 - slack), tp, -np.inf)
        if self.cost_fp is not None and self.cost_fn is not None:
            highest = max(self.cost_fp, self.cost_fn)
            fp_part, fn_part = self.cost_fp / highest, self.cost_fn / highest
            return share(fn_part * tp - fp_part * fp, fn_part * total_pos + fp_part * total_neg)
        match self.name:
            case "f1":
                return share(2 * tp, tp + fp + total_pos)
            case "accuracy":
                return share(tp - fp, total_pos + total_neg)
            case "closest":
                squared = share(total_pos - tp, total_pos) ** 2 + share(fp, total_neg) ** 2
                return np.negative(np.sqrt(squared))
            case _:
                return np.subtract(share(tp, total_pos), share(fp, total_neg))

    def best(self, merit: Array, offsets: Array, tolerance: float) -> Array:
        """The best point of each segment."""
        highest = np.maximum.reduceat(merit, offsets[:-1])
        equals = (merit >= spread(highest - tolerance, offsets)).nonzero()[0]
        if self.prefers_last:
            return equals[equals.searchsorted(offsets[1:]) - 1]
        return equals[equals.searchsorted(offsets[:-1])]


@dataclass(frozen=True)
class Threshold(SegmentMethod):
    rule: Rule
    level: float | None = None

    def schema(self, inputs: Inputs) -> Schema:
        return rates.schema(threshold_dtype(inputs.scores), inputs, self.level)

    def views(self, inputs: Inputs) -> Sequence[View]:
        dtype = threshold_dtype(inputs.scores)
        return [score_view(score, inputs.cluster, dtype) for score in inputs.scores]

    def measure(self, ranking: Ranking, scope: Scope) -> Values:
        rule, dtype = self.rule, threshold_dtype(scope.inputs.scores)
        partials = gather(ranking, self._best_of_block)
        if "key" not in partials:
            nothing = np.full(ranking.n_segments, np.nan)
            threshold = pl.Series(dtype=dtype).clear(ranking.n_segments)
            return dict.fromkeys(self.schema(scope.inputs), nothing) | {"threshold": threshold}

        tolerance = rule.tolerance(partials.all("tp"))
        offsets = group_offsets(partials.segment)
        best = np.zeros(ranking.n_segments, np.intp)
        best[partials.segment[offsets[:-1]]] = rule.best(partials.all("merit"), offsets, tolerance)
        key, tp, fp, merit = (partials.all(name)[best] for name in ("key", "tp", "fp", "merit"))

        # The origin, where nothing is flagged, is a point too: the one before all others.
        total_pos, total_neg = partials.max("total_pos"), partials.max("total_neg")
        at_origin = rule.merit(tp * 0, fp * 0, total_pos, total_neg)
        flags = (
            merit >= at_origin - tolerance if rule.prefers_last else merit > at_origin + tolerance
        )
        answer = if_both_classes(
            partials, np.where(np.maximum(merit, at_origin) > -np.inf, 1, np.nan)
        )
        tp, fp = tp * flags * answer, fp * flags * answer
        cells = rates.Cells(tp, fp, total_neg - fp, total_pos - tp)
        flags &= answer == 1

        values = rates.rates(cells)
        values["threshold"] = from_keys(key, dtype).scatter((~flags).nonzero()[0], None)
        if self.level:

            def bins(block: Block) -> Array:
                cut, is_used = (block.of_segment(column[block.segments]) for column in (key, flags))
                return np.logical_or(block.records.key > cut, ~is_used).view(np.int8)

            table = rates.Cells(*(cell[:, None] for cell in cells))
            intervals = rate_intervals(scope, ranking, bins, table, self.level)
            values |= {name: bounds[:, 0] for name, bounds in intervals.items()}
        return values

    def _best_of_block(self, block: Block) -> Partial:
        totals = block.spread(block.total_pos), block.spread(block.total_neg)
        merit = self.rule.merit(block.tp, block.fp, *totals)
        best = self.rule.best(merit, block.offsets, self.rule.tolerance(block.tp))
        records = best if block.points is None else block.points[best]
        key = block.records.key[records]
        return {"key": key, "tp": block.tp[best], "fp": block.fp[best], "merit": merit[best]}
