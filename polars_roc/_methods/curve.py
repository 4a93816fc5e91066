"""The points of the curve: all of them, its corners, its hull, or a bounded selection."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from polars_roc._inference.rank_estimate import rank_estimates
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_flag, check_integer_field, only_one
from polars_roc._inputs.scores import threshold_dtype
from polars_roc._methods.curve_hull import hull_rows
from polars_roc._methods.curve_points import candidates, corners, thinned
from polars_roc._methods.curve_rows import CurveWriter
from polars_roc._methods.method import PerModel, Views
from polars_roc._methods.result_rows import ResultRows, interleave
from polars_roc._methods.results import CURVE
from polars_roc._metrics.auc import Auc
from polars_roc._metrics.average_precision import AveragePrecision
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.views import ByScore
from polars_roc._util.arrays import Array, differences
from polars_roc.engines.grouping import Grouping

MAX_POINTS = 10**9
_POINT_BYTES = 150


@dataclass(frozen=True)
class Curve(PerModel):
    max_points: int | None = None
    drop_intermediate: bool = False
    hull: bool = False

    result = CURVE

    def __post_init__(self) -> None:
        check_flag("drop_intermediate", self.drop_intermediate)
        check_flag("hull", self.hull)
        flags = {"drop_intermediate": self.drop_intermediate or None, "hull": self.hull or None}
        only_one(max_points=self.max_points, **flags)
        if self.max_points is not None:
            check_integer_field(self, "max_points", 2, MAX_POINTS)

    def views(self, inputs: Inputs) -> Views:
        dtype = threshold_dtype(inputs.scores)
        return (ByScore(score, dtype=dtype) for score in inputs.scores)

    def copies(self, inputs: Inputs) -> int:
        # Curves stream side by side, so that the models of a segment stay together.
        # A point on its way out outweighs the record that it came from.
        return (
            2 * len(inputs.scores) + 1 if self.max_points is None else len(inputs.scores) // 2 + 3
        )

    def rows(self, grouping: Grouping, score: Column) -> Iterable[ResultRows]:
        inputs, limit = grouping.inputs, self.max_points or MAX_POINTS
        ranking = grouping.ranking(ByScore(score, dtype=threshold_dtype(inputs.scores)))
        # The areas come first. A second pass for the points is spared where those fit in memory.
        find_candidates = partial(candidates, limit=limit)
        n_bytes = _POINT_BYTES * limit * grouping.size * len(inputs.scores)
        is_held = self.max_points is not None and n_bytes <= grouping.dataset.spare_bytes
        measures: list[Callable[[Block], object]] = [
            *([_n_points] if self.max_points else []),
            *([find_candidates] if is_held else []),
        ]
        auc, precision = rank_estimates(ranking, [Auc(), AveragePrecision()], of_blocks=measures)
        writer = CurveWriter(CURVE.schema(inputs), score, auc.totals, auc.value, precision.value)

        points: Iterable[ResultRows]
        if auc.partials.is_empty:
            points = []
        elif self.max_points is not None:
            parts = auc.partials.each(find_candidates) if is_held else ranking.map(find_candidates)
            points = thinned(parts, auc.partials.sum(_n_points) < limit, writer)
        elif self.hull:
            points = hull_rows(ranking, writer)
        else:
            points = (
                corners(ranking, writer) if self.drop_intermediate else ranking.map(writer.full)
            )
        origins = writer.lone_origins()
        return interleave([points, origins]) if origins else points


def _n_points(block: Block) -> Array:
    return differences(block.offsets)
