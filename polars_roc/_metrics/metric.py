"""What a metric declares. Every analysis works from this alone."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Generic, Literal, NamedTuple, TypeVar

from polars_roc._inputs.columns import Column
from polars_roc._inputs.rows import Inputs
from polars_roc._ranking.block import Block
from polars_roc._ranking.steps import Place, Steps, Totals
from polars_roc._sums.sums import Sums
from polars_roc._sums.views import Summand
from polars_roc._util.arrays import Array

P = TypeVar("P")

# Every subclass that sets a `name` is entered here.
DECLARED: dict[str, type[Metric]] = {}


class Metric(ABC):
    """One number per segment. Subclasses are frozen dataclasses of their options.

    Attributes
    ----------
    name, title
        What result columns call it, and what people do.
    better
        The way in which it improves, if there is one.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    better: ClassVar[Literal["higher", "lower"] | None] = "higher"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls):
            DECLARED[cls.name] = cls

    @property
    def limits(self) -> tuple[float, float]:
        """The range of its values."""
        return 0.0, 1.0

    @property
    def chance(self) -> float | None:
        """Its value for scores that know nothing, if that is the same for all data."""
        return None

    def check(self, inputs: Inputs) -> None:  # noqa: B027
        """Refuse a call whose columns do not fit."""


class Whole(NamedTuple, Generic[P]):
    """What a first pass found: per segment the estimate and the sums behind it.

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

    def influence(self, block: Block, whole: Whole[P]) -> tuple[Array, Array]:
        """Per point: how fast the estimate moves as a positive there, or a negative, gains weight.

        The weight is measured as a share of that class.
        """
        raise NotImplementedError(f"{self.title} can only be resampled.")


class SumMetric(Metric):
    """A metric of sums over rows, which needs no sort.

    Attributes
    ----------
    is_mean
        Whether it is simply the mean of the rows' terms.
    """

    is_mean: ClassVar[bool] = False

    @abstractmethod
    def summand(self, score: Column, inputs: Inputs) -> Summand:
        """What each row adds."""

    @abstractmethod
    def estimate(self, sums: Sums) -> Array:
        """The value in each segment, NaN where there is none."""

    @abstractmethod
    def influence(self, sums: Sums) -> Array:
        """Per cell: how fast the estimate moves as a row there gains weight, less the row's term.

        The weight is measured as a share of the segment.
        """
