"""The vertical average of the curves of several folds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column, IntoColumns, Resolver
from polars_roc._inputs.options import settle_integer
from polars_roc._inputs.rows import Inputs
from polars_roc._metrics.auc import area, auc
from polars_roc._metrics.method import Chunk, Method, Schema, Scope, Values, floats
from polars_roc._metrics.partials import Partial, gather
from polars_roc._ranking.block import Block
from polars_roc._util.arrays import Array, differences, ratio, share
from polars_roc.errors import InputError

MAX_GRID_POINTS = 100_000
MAX_GRID_CELLS = 10**8
_NOISE = 1e-12  # A grid point this close to a vertical step lies on it.


@dataclass(frozen=True)
class MeanCurve(Method):
    fold: IntoColumns
    n_points: int = 101

    def __post_init__(self) -> None:
        settle_integer(self, "n_points", 2, MAX_GRID_POINTS)

    def schema(self, inputs: Inputs) -> Schema:
        return floats("fpr", "tpr", "tpr_std", "auc", "auc_std") | {"n_curves": pl.Int64()}

    def inner_keys(self, resolver: Resolver) -> Sequence[Sequence[Column]]:
        return [resolver.some(self.fold, "fold")]

    def evaluate(self, scope: Scope) -> Sequence[Iterable[Chunk]]:
        if scope.cells(0).size * self.n_points > MAX_GRID_CELLS:
            raise InputError(
                f"{scope.cells(0).size:,} curves of {self.n_points:,} points exceed the limit of "
                f"{MAX_GRID_CELLS:,} values. Lower `n_points`, or check that `fold` is the fold."
            )
        return [[self._average(scope, model)] for model in range(len(scope.inputs.scores))]

    def _average(self, scope: Scope, model: int) -> Chunk:
        partials = gather(scope.ranking(model), area, self._interpolate)
        aucs = auc(partials)
        is_used = ~np.isnan(aucs)
        n_curves = scope.sum(is_used)
        heights = partials.sum("tpr") if "tpr" in partials else np.zeros((len(aucs), self.n_points))
        heights[:, 0], heights[:, -1] = 0, 1

        def mean_and_std(values: Array) -> tuple[Array, Array]:
            used, n = is_used[:, None], n_curves[:, None]
            mean = ratio(scope.sum(np.where(used, values, 0)), n)
            squares = scope.sum(np.where(used, (values - mean[scope.parents(0)]) ** 2, 0))
            return mean.ravel(), np.sqrt(ratio(squares, np.maximum(n - 1, 0))).ravel()

        tpr, tpr_std = mean_and_std(heights)
        mean_auc, auc_std = mean_and_std(aucs[:, None])
        segment = np.arange(len(n_curves)).repeat(self.n_points)
        values: Values = {
            "fpr": np.tile(np.arange(self.n_points) / (self.n_points - 1), len(n_curves)),
            "tpr": tpr,
            "tpr_std": tpr_std,
            "auc": mean_auc[segment],
            "auc_std": auc_std[segment],
            "n_curves": n_curves[segment],
        }
        return Chunk.of(self.schema(scope.inputs), values, segment)

    def _interpolate(self, block: Block) -> Partial:
        """The TPR at the grid points that the block's steps pass; 0 at the others."""
        last = self.n_points - 1

        def grid_points_before(fpr: Array) -> Array:
            return np.ceil(fpr * (last * (1 - _NOISE))).astype(np.int64)

        stop = grid_points_before(block.of_negatives(block.fp))
        start = np.append(0, stop[:-1])
        start[block.offsets[:-1]] = 0
        start[0] = grid_points_before(share(block.before[1:], block.total_neg[:1]))[0]
        step = np.arange(len(stop)).repeat(stop - start)
        passed = np.append(0, (stop - start).cumsum())
        point = start[step] + np.arange(len(step)) - passed[step]

        segment = np.arange(len(block.segments)).repeat(differences(passed[block.offsets]))
        beyond = block.fp[step] - block.total_neg[segment] * (point / last)
        height = block.tp[step] - block.pos[step] * np.clip(beyond / block.neg[step], 0, 1)
        table = np.zeros((len(block.segments), self.n_points))
        table[segment, point] = ratio(height, block.total_pos[segment])
        return {"tpr": table}
