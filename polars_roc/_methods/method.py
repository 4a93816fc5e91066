"""What every public method is made of."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TypeAlias

from polars_roc._inputs.columns import Column, Resolver
from polars_roc._inputs.inputs import Inputs
from polars_roc._methods.result_rows import ResultRows, Values
from polars_roc._methods.results import Declaration
from polars_roc._reduce.ranking.views import View
from polars_roc._reduce.sums.views import Summand, SumView
from polars_roc.engines.grouping import Grouping

Views: TypeAlias = Iterable[View | SumView]


class Options(ABC):
    """The options of one call, checked when they are set."""

    @property
    def relates_segments(self) -> bool:
        """Whether one segment's rows depend on other segments, as adjusted p-values do."""
        return False

    @property
    @abstractmethod
    def result(self) -> Declaration: ...

    def check(self, inputs: Inputs) -> None:  # noqa: B027
        """Refuse options that do not fit the call's columns."""

    def inner_keys(self, resolver: Resolver) -> Sequence[Sequence[Column]]:
        """The ways in which the method divides each segment further."""
        return [[]]

    def features(self, resolver: Resolver) -> Sequence[Column]:
        """Any further columns that it looks at."""
        return []


class Method(Options):
    """Options that one read of the source can serve."""

    @abstractmethod
    def views(self, inputs: Inputs) -> Views:
        """All that `evaluate` will ask a grouping for."""

    @abstractmethod
    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        """The result rows of each model, from a grouping for each list of `inner_keys`."""

    def as_row_mean(self, inputs: Inputs) -> Summand | None:
        """Where the value of one score is just the mean of a term: that term."""
        return None

    def copies(self, inputs: Inputs) -> int:
        """How many copies of a record are in memory at the same time."""
        return 1 if inputs.cluster is None else 3

    def records_per_row(self, inputs: Inputs) -> int:
        return 1


class PerModel(Method):
    """A method that takes each model on its own."""

    @abstractmethod
    def rows(self, grouping: Grouping, score: Column) -> Iterable[ResultRows]: ...

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        [grouping] = groupings
        return [self.rows(grouping, score) for score in grouping.inputs.scores]


class PerSegment(PerModel):
    """A method that gives one row for each segment and model."""

    @abstractmethod
    def values(self, grouping: Grouping, score: Column) -> Values: ...

    def rows(self, grouping: Grouping, score: Column) -> Iterable[ResultRows]:
        return [ResultRows.of(self.result.schema(grouping.inputs), self.values(grouping, score))]

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        [grouping] = groupings
        return grouping.dataset.each(partial(self.rows, grouping), grouping.inputs.scores)
