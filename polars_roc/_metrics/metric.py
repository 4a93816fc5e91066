"""What a metric declares. Every analysis works from this alone."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from enum import Enum
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.steps import Place, Steps, Totals
from polars_roc._reduce.sums.sums import NEGATIVE, POSITIVE, Sums
from polars_roc._reduce.sums.views import Summand
from polars_roc._util.arrays import Array

P = TypeVar("P")
Better: TypeAlias = Literal["higher", "lower"] | None
Points: TypeAlias = Literal["corners", "each positive", "all"]


class Basis(Enum):
    """Rows that a metric rests on, as cells of a table by bin and class."""

    POSITIVES = (slice(None), POSITIVE)
    NEGATIVES = (slice(None), NEGATIVE)
    FLAGGED = (0, slice(None))
    UNFLAGGED = (1, slice(None))
    ALL = (slice(None), slice(None))

    def sum(self, table: Array) -> Array:
        cells = table[:, self.value[0], self.value[1]]
        return cells.sum(axis=tuple(range(1, cells.ndim)))


CLASSES = Basis.POSITIVES, Basis.NEGATIVES


@dataclass(frozen=True, kw_only=True)
class Metric:
    """One number per segment. `threshold_metric` and `mean_metric` make one of your own.

    Attributes
    ----------
    name, title
        What result columns call it, and what people do.
    better, ideal
        The way in which it improves; or else the value that it should be near, if there is one.
    limits
        The range of its values.
    chance
        Its value for scores that know nothing, if that is the same for all data.
    basis
        The kinds of rows whose numbers decide how well it is known.
    has_variance
        Whether it has an influence, and so intervals and tests.
    is_smooth
        Whether the errors cancel when rows move to the nearest scores on both sides, as in a tally.
    subtracts_rate
        Whether it is the mean score less the share of positives, which the scores then limit.
    columns
        The frame's columns that it reads beside the label and the score.
    """

    name: str
    title: str
    better: Better = "higher"
    ideal: float | None = None
    limits: tuple[float, float] = (0.0, 1.0)
    chance: float | None = None
    basis: tuple[Basis, ...] = CLASSES
    has_variance: bool = True
    is_smooth: bool = True
    subtracts_rate: bool = False
    columns: tuple[str, ...] = ()

    # The options of a call that it needs. Those that are not `threshold` are its fields.
    takes: ClassVar[tuple[str, ...]] = ()
    # Whether it takes several passes, and so has no value for a resample or a rough table.
    is_fitted: ClassVar[bool] = False

    @property
    def declaration(self) -> dict[str, Any]:
        """The attributes above, for a metric that is built on this one."""
        return {field.name: getattr(self, field.name) for field in fields(Metric)}

    @property
    def uses_max_fpr(self) -> bool:
        return "max_fpr" in self.takes

    def check(self, inputs: Inputs) -> None:
        """Refuse a call whose columns do not fit."""

    def at_prevalence(self, prevalence: float) -> Metric:
        """Return the metric as it would be with this share of positives."""
        return self

    def at_threshold(self, threshold: object) -> Metric:
        """Return the metric for the option `threshold`, if its value enters the formula."""
        return self

    def row_term(self, score: Column, inputs: Inputs) -> Summand | None:
        """Return each row's term, if the metric is simply their mean."""
        return None

    def of_table(self, sums: Sums) -> Array:
        """Return the value for each segment of a table whose bins run from high scores to low."""
        raise NotImplementedError


class FirstPass(NamedTuple):
    """What a first pass over a ranking found for each segment, which influences then need.

    `reduced` is from `reduce`, and `sums` from `influence_sums`. `after` holds a segment's `sums`
    from each place on where it passes from one block to the next.
    """

    estimate: Array
    reduced: Any
    sums: Array
    after: Mapping[Place, Array]


class ChosenPoint(NamedTuple):
    """The point of each curve at which a `metric` was taken.

    Attributes
    ----------
    cells
        The amounts by flag and class.
    nearby
        The values at the furthest points that another sample might have chosen.
    coarseness
        How much of the way between those is one tie, from 0 to 1.
    """

    metric: SumMetric
    cells: Array
    nearby: Sequence[Array]
    coarseness: Array


class RankMetric(Metric, ABC, Generic[P]):
    """A metric of the order of the scores. `P` is its partial result, which blocks `merge`."""

    merge: ClassVar[np.ufunc] = np.add
    is_at_a_point: ClassVar[bool] = False

    @property
    def needs(self) -> Points:
        """The points of the curve that it cannot do without."""
        return "corners"

    def fitted(self, ranking: Ranking, score: Column) -> RankMetric[P]:
        """Return the metric with what it must first learn from a ranking, if it `is_fitted`."""
        return self

    @abstractmethod
    def reduce(self, steps: Steps) -> P:
        """Return what the steps add to each of their segments."""

    @abstractmethod
    def estimate(self, sums: P, totals: Totals) -> Array:
        """Return the value in each segment, NaN where there is none."""

    def influence_sums(self, steps: Steps) -> Array | None:
        """Return the sums by segment that `influence` needs from the first pass, if any."""
        return None

    @abstractmethod
    def influence(self, steps: Steps, first: FirstPass) -> tuple[Array, Array]:
        """Return, by point, how fast the value moves as a positive or a negative gains weight.

        The weight is measured as a share of that class.
        """

    def chosen_point(self, first: FirstPass, totals: Totals) -> ChosenPoint:
        """Return the point of each curve, for a metric that `is_at_a_point`."""
        raise NotImplementedError

    def sizes(self, n_pos: Array, n_neg: Array) -> tuple[Array, Array]:
        """Return how many of so many positives and negatives bear on the value."""
        return n_pos, n_neg

    def of_table(self, sums: Sums) -> Array:
        pos, neg = (np.ascontiguousarray(sums.amount[..., side]) for side in (POSITIVE, NEGATIVE))
        tp, fp, codes = pos.cumsum(axis=1), neg.cumsum(axis=1), np.arange(len(pos) + 1)
        totals = Totals(tp[:, -1], fp[:, -1], *(side.sum(sums.rows) for side in CLASSES))
        points = pos.ravel(), neg.ravel(), tp.ravel(), fp.ravel()
        steps = Steps(codes[:-1], codes * pos.shape[1], *points, totals, None)
        return self.estimate(self.reduce(steps), totals)


class Slopes(NamedTuple):
    """A row's influence is the `offset` of its cell, plus its term times the `slope`."""

    offset: Array
    slope: Array | float = 1.0


class SumMetric(Metric, ABC):
    """A metric of sums over rows, which needs no sort."""

    @abstractmethod
    def summand(self, score: Column, inputs: Inputs) -> Summand:
        """Return what each row adds."""

    @abstractmethod
    def estimate(self, sums: Sums) -> Array:
        """Return the value in each segment, NaN where there is none."""

    @abstractmethod
    def influence(self, sums: Sums) -> Slopes:
        """Return how fast the value moves as a row gains weight, as a share of the segment."""

    def extreme_terms(self, sums: Sums, side: int) -> Sequence[Array | float]:
        """Return the terms that a row of this class would have if it were far out of line."""
        return [0.0]

    def of_table(self, sums: Sums) -> Array:
        return self.estimate(sums)


def by_reduction(metrics: Sequence[Metric]) -> tuple[list[RankMetric[Any]], list[SumMetric]]:
    """Return the distinct metrics that need a ranking, and those that need sums."""
    distinct = dict.fromkeys(metrics)
    ranked = [metric for metric in distinct if isinstance(metric, RankMetric)]
    return ranked, [metric for metric in distinct if isinstance(metric, SumMetric)]
