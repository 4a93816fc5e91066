"""The vertical average of the curves of several folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polars_roc._inference.rank_estimate import rank_estimates
from polars_roc._inputs.columns import Column, IntoColumns, Resolver
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_integer_field
from polars_roc._methods.method import PerModel, Views
from polars_roc._methods.result_rows import ResultRows, Values
from polars_roc._methods.results import MEAN_CURVE
from polars_roc._metrics.auc import Auc
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.views import ByScore
from polars_roc._util.arrays import (
    Array,
    differences,
    fieldwise,
    group_offsets,
    group_sum,
    ratio,
    share,
)
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

MAX_GRID_POINTS = 100_000
MAX_GRID_CELLS = 10**8
_NOISE = 1e-12  # A grid point this close to a vertical step lies on it.
_POINT_BYTES = 100


class _Folds(NamedTuple):
    """Groups of curves: their parent segment, number, mean and sum of squared deviations.

    Each curve is its TPR at the grid points, and then its AUC.
    """

    parent: Array
    count: Array  # type: ignore[assignment]
    mean: Array
    squares: Array

    def pooled(self) -> "_Folds":
        """Return the groups merged into one for each parent segment."""
        offsets = group_offsets(self.parent)
        count = group_sum(self.count, offsets)
        mean = share(group_sum(self.count * self.mean, offsets), count)
        between = self.count * (self.mean - mean.repeat(differences(offsets), axis=0)) ** 2
        return _Folds(
            self.parent[offsets[:-1]], count, mean, group_sum(self.squares + between, offsets)
        )


@dataclass(frozen=True)
class MeanCurve(PerModel):
    fold: IntoColumns
    n_points: int = 101

    result = MEAN_CURVE

    def __post_init__(self) -> None:
        check_integer_field(self, "n_points", 2, MAX_GRID_POINTS)

    def inner_keys(self, resolver: Resolver) -> Sequence[Sequence[Column]]:
        return [resolver.some(self.fold, "fold")]

    def views(self, inputs: Inputs) -> Views:
        return map(ByScore, inputs.scores)

    def rows(self, grouping: Grouping, score: Column) -> Iterator[ResultRows]:
        if grouping.size * self.n_points > MAX_GRID_CELLS:
            raise InputError(
                f"{grouping.size:,} curves of {self.n_points:,} points exceed the limit of "
                f"{MAX_GRID_CELLS:,} values. Lower `n_points`, or check that `fold` is the fold."
            )
        if not grouping.size:
            zeros = np.zeros((grouping.parents.size, self.n_points + 1))
            yield self._rows(_Folds(np.arange(len(zeros)), zeros[:, :1], zeros, zeros), grouping)
            return

        # The last parent of a window may have more folds in the next.
        unfinished: list[_Folds] = []
        for window in grouping.windows(_POINT_BYTES * self.n_points * len(grouping.inputs.scores)):
            parts = [*unfinished, self._folds(window, score, grouping.parent_codes[window.codes])]
            pooled = fieldwise(np.concatenate, parts).pooled()
            del parts
            yield self._rows(_Folds(*(field[:-1] for field in pooled)), grouping)
            unfinished = [_Folds(*(field[-1:] for field in pooled))]
        yield self._rows(unfinished[0], grouping)

    def _folds(self, grouping: Grouping, score: Column, parents: Array) -> _Folds:
        [auc] = rank_estimates(
            grouping.ranking(ByScore(score)), [Auc()], of_blocks=[self._interpolate]
        )
        curves = np.zeros((grouping.size, self.n_points + 1))
        if not auc.partials.is_empty:
            curves[:, 1:-2] = auc.partials.sum(self._interpolate)[:, 1:-1]
        curves[:, -2], curves[:, -1] = 1, auc.value
        is_used = ~np.isnan(auc.value)
        curves[~is_used] = 0
        return _Folds(parents, is_used[:, None] * 1.0, curves, np.zeros_like(curves))

    def _rows(self, folds: _Folds, grouping: Grouping) -> ResultRows:
        mean = np.where(folds.count > 0, folds.mean, np.nan)
        std = np.sqrt(folds.squares / np.where(folds.count > 1, folds.count - 1, np.nan))
        values: Values = {
            "fpr": np.tile(np.arange(self.n_points) / (self.n_points - 1), len(mean)),
            "tpr": mean[:, :-1].ravel(),
            "tpr_std": std[:, :-1].ravel(),
            "auc": mean[:, -1].repeat(self.n_points),
            "auc_std": std[:, -1].repeat(self.n_points),
            "n_curves": folds.count.repeat(self.n_points),
        }
        schema = self.result.schema(grouping.inputs)
        return ResultRows.of(schema, values, folds.parent.repeat(self.n_points))

    def _interpolate(self, block: Block) -> Array:
        """Return the TPR at the grid points that the block's steps pass, and 0 at the others."""
        last = self.n_points - 1

        def grid_points_before(fpr: Array) -> Array:
            return np.ceil(fpr * (last * (1 - _NOISE))).astype(np.int64)

        stop = grid_points_before(block.of_negatives(block.fp))
        start = np.append(0, stop[:-1])
        start[block.offsets[:-1]] = 0
        start[0] = grid_points_before(share(block.before[1:], block.totals.neg[:1]))[0]
        step = np.arange(len(stop)).repeat(stop - start)
        passed = np.append(0, (stop - start).cumsum())
        point = start[step] + np.arange(len(step)) - passed[step]

        segment = np.arange(len(block.segments)).repeat(differences(passed[block.offsets]))
        beyond = block.fp[step] - block.totals.neg[segment] * (point / last)
        height = block.tp[step] - block.pos[step] * np.clip(beyond / block.neg[step], 0, 1)
        table = np.zeros((len(block.segments), self.n_points))
        table[segment, point] = ratio(height, block.totals.pos[segment])
        return table
