"""What every public method is made of."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import TypeAlias

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column, Resolver
from polars_roc._inputs.rows import Inputs
from polars_roc._inputs.scores import cast_exactly
from polars_roc._ranking.dataset import Dataset
from polars_roc._ranking.keys import to_keys
from polars_roc._ranking.layout import Grouped, Segments, View
from polars_roc._ranking.ranking import Ranking
from polars_roc._ranking.records import Records
from polars_roc._util.arrays import Array, group_offsets, group_sum

Schema: TypeAlias = dict[str, pl.DataType]
Values: TypeAlias = dict[str, Array | pl.Series]

CLASS_SIZES: Schema = {"n_pos": pl.Int64(), "n_neg": pl.Int64()}


def floats(*names: str) -> Schema:
    return dict.fromkeys(names, pl.Float64())


@dataclass(slots=True)
class Chunk:
    """Result rows in segment order, and the segment of each."""

    segment: Array
    frame: pl.DataFrame

    @staticmethod
    def of(
        schema: Schema, values: Mapping[str, Array | pl.Series], segment: Array | None = None
    ) -> Chunk:
        """One row per segment unless `segment` says otherwise. NaN becomes null."""
        frame = pl.DataFrame([_column(name, values[name], dtype) for name, dtype in schema.items()])
        return Chunk(np.arange(len(frame)) if segment is None else segment, frame)


def _column(name: str, values: Array | pl.Series, dtype: pl.DataType) -> pl.Series:
    if isinstance(values, pl.Series):
        column = values.alias(name)
    else:
        has_nan = values.dtype.kind == "f" and len(values) and isnan(np.maximum.reduce(values))
        column = pl.Series(name, values, nan_to_null=bool(has_nan))
    return column if column.dtype == dtype else column.cast(dtype)


class Scope:
    """The data as one level of a result sees it: by segment, or overall.

    A method may divide each segment further by inner keys, such as user or cohort. Its rankings
    then have one segment, called a cell here, for each such part.
    """

    def __init__(
        self,
        dataset: Dataset,
        inputs: Inputs,
        by: Sequence[Column] = (),
        inner: Sequence[Sequence[Column]] = ((),),
        *,
        level: int = 0,
        is_overall: bool = False,
    ) -> None:
        self.dataset, self.inputs, self.by, self.inner = dataset, inputs, by, inner
        self.is_overall = is_overall
        self._first_grouping = level * len(inner)
        cells = [self.cells(position) for position, keys in enumerate(inner) if keys]
        self._nesting = [Segments.of(c.keys[: len(by)], c.size, c.missing) for c in cells]
        self.segments = self._nesting[0][1] if cells else self.cells(0)

    def ranking(self, view: int, inner: int = 0) -> Ranking:
        return self.dataset.ranking(self._first_grouping + inner, view)

    def cells(self, inner: int) -> Segments:
        return self.dataset.segments(self._first_grouping + inner)

    def parents(self, inner: int) -> Array:
        """The segment that each cell lies in."""
        return self._nesting[inner][0]

    def sum(self, values: Array, inner: int = 0) -> Array:
        """From per cell to per segment."""
        if not len(values):
            return np.zeros((self.segments.size, *values.shape[1:]))
        return group_sum(values, group_offsets(self.parents(inner)))


class Method(ABC):
    """The options of one call, checked when they are set."""

    batch_rows: int | None = None
    whole_ties = False

    @abstractmethod
    def schema(self, inputs: Inputs) -> Schema:
        """The result's own columns."""

    @abstractmethod
    def evaluate(self, scope: Scope) -> Sequence[Iterable[Chunk]]:
        """The result rows of each model."""

    def check(self, inputs: Inputs, by: Sequence[Column]) -> None:  # noqa: B027
        """Refuse options that do not fit the call's columns."""

    def started(self, by: Sequence[Column]) -> Method:
        """The method as it runs, with any lazy option collected."""
        return self

    def inner_keys(self, resolver: Resolver) -> Sequence[Sequence[Column]]:
        """The ways in which the method divides each segment further."""
        return [[]]

    def views(self, inputs: Inputs) -> Sequence[View]:
        return [score_view(score, inputs.cluster) for score in inputs.scores]

    def records_per_row(self, inputs: Inputs) -> int:
        """How many records of one row are in memory at the same time."""
        return 1 if inputs.cluster is None else 3


class SegmentMethod(Method):
    """A method that gives one row for each segment and model."""

    @abstractmethod
    def measure(self, ranking: Ranking, scope: Scope) -> Values: ...

    def evaluate(self, scope: Scope) -> Sequence[Iterable[Chunk]]:
        schema = self.schema(scope.inputs)
        return [
            [Chunk.of(schema, self.measure(scope.ranking(model), scope))]
            for model in range(len(scope.inputs.scores))
        ]


def score_view(score: Column, cluster: Column | None, dtype: pl.DataType | None = None) -> View:
    """Rank by `score`, cast to `dtype` if given, with the cluster as a tag."""

    def view(grouped: Grouped) -> Records:
        scores = grouped.rows.values[score.slot]
        key = to_keys(scores if dtype is None else cast_exactly(scores, dtype, score.name))
        return grouped.records(key, *cluster_tags(grouped, cluster))

    return view


def cluster_tags(grouped: Grouped, cluster: Column | None) -> list[Array]:
    """Integers that tell the clusters apart, and agree between batches and processes."""
    if cluster is None:
        return []
    values = grouped.rows.values[cluster.slot]
    if values.dtype.is_integer():
        return [to_keys(values)]
    text = values.cast(pl.String) if values.dtype in (pl.Categorical, pl.Enum) else values
    return [text.hash().to_numpy().view(np.int64)]
