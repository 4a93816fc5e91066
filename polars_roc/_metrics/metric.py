"""What a metric declares. Every analysis works from this alone."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import Enum
from typing import ClassVar, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._reduce.ranking.steps import Place, Steps, Totals
from polars_roc._reduce.sums.sums import NEGATIVE, POSITIVE, Sums
from polars_roc._reduce.sums.views import Summand
from polars_roc._util.arrays import Array

P = TypeVar("P")
Better: TypeAlias = Literal["higher", "lower"] | None

# Every subclass that sets a `name` is entered here.
DECLARED: dict[str, type[Metric]] = {}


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


class Metric(ABC):
    """One number per segment. Subclasses are frozen dataclasses of their options.

    Attributes
    ----------
    name, title
        What result columns call it, and what people do.
    better
        The way in which it improves, if there is one.
    ideal
        Or else the value that it should be near, if there is one.
    takes
        The options of a call that it needs. Those that are not `threshold` are its fields.
    has_variance
        Whether it declares its influence, and so has intervals and tests.
    subtracts_rate
        Whether it is the mean score less the share of positives, which the scores then limit.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    better: ClassVar[Better] = "higher"

    ideal: ClassVar[float | None] = None
    takes: ClassVar[tuple[str, ...]] = ()
    has_variance: ClassVar[bool] = True
    subtracts_rate: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls):
            DECLARED[cls.name] = cls

    @property
    def limits(self) -> tuple[float, float]:
        """The range of its values."""
        return 0.0, 1.0

    @property
    def basis(self) -> tuple[Basis, ...]:
        """The groups of rows whose sizes decide how well it is known."""
        return CLASSES

    @property
    def chance(self) -> float | None:
        """Its value for scores that know nothing, if that is the same for all data."""
        return None

    def check(self, inputs: Inputs) -> None:  # noqa: B027
        """Refuse a call whose columns do not fit."""

    def at_prevalence(self, prevalence: float) -> Metric:
        """The metric as it would be with this share of positives."""
        return self


class FirstPass(NamedTuple, Generic[P]):
    """What a first pass found: per segment the estimate, and the sums of `influence_sums`.

    `after` holds a segment's sums from each place on where it passes from one block to the next.
    """

    estimate: Array
    sums: P
    after: Mapping[Place, P]


class RankMetric(Metric, Generic[P]):
    """A metric of the order of the scores. `P` is its partial result, which blocks add up.

    Attributes
    ----------
    is_area
        Whether points on a straight stretch of the curve can be left out.
    """

    is_area: ClassVar[bool] = True

    @abstractmethod
    def reduce(self, steps: Steps) -> P:
        """What the steps add to each of their segments. Those without a positive may be absent."""

    @abstractmethod
    def estimate(self, sums: P, totals: Totals) -> Array:
        """The value in each segment, NaN where there is none."""

    def influence_sums(self, steps: Steps) -> Array | None:
        """Like `reduce`, for any further sums that `influence` needs."""
        return None

    def influence(self, steps: Steps, whole: FirstPass[Array]) -> tuple[Array, Array]:
        """Per point: how fast the estimate moves as a positive there, or a negative, gains weight.

        The weight is measured as a share of that class. A metric that `has_variance` needs this.
        """
        raise NotImplementedError

    def sizes(self, n_pos: Array, n_neg: Array) -> tuple[Array, Array]:
        """How many of so many positives and negatives bear on the value."""
        return n_pos, n_neg


class Slopes(NamedTuple):
    """A row's influence is the `offset` of its cell, plus its term times the `slope`."""

    offset: Array
    slope: Array | float = 1.0


class SumMetric(Metric):
    """A metric of sums over rows, which needs no sort.

    Attributes
    ----------
    is_mean
        Whether it is simply the mean of the rows' terms.
    """

    is_mean: ClassVar[bool] = False

    @property
    def extreme_terms(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The terms that a negative, and a positive, far out of line would have."""
        return (0.0,), (0.0,)

    @abstractmethod
    def summand(self, score: Column, inputs: Inputs) -> Summand:
        """What each row adds."""

    @abstractmethod
    def estimate(self, sums: Sums) -> Array:
        """The value in each segment, NaN where there is none."""

    def influence(self, sums: Sums) -> Slopes:
        """How fast the estimate moves as a row gains weight, measured as a share of the segment.

        A metric that `has_variance` needs this.
        """
        raise NotImplementedError
