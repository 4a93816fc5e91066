"""Plan `weak_spots`, copy the source once, and search each segment and model in the copy."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from polars_roc._inputs.batch import Segments
from polars_roc._inputs.columns import Column, IntoColumns, Resolver
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_integer_field, check_level
from polars_roc._methods.method import Options, Views
from polars_roc._methods.result_rows import ResultRows
from polars_roc._methods.results import WEAK_SPOTS
from polars_roc._methods.weak_spots.features import Feature
from polars_roc._methods.weak_spots.search import Reader, Row, Search
from polars_roc._methods.weak_spots.survey import check_feature, read_feature, survey_plan
from polars_roc._metrics.catalog import MetricSet
from polars_roc._query.frame import Query, with_model
from polars_roc._util.series import portable_dtype
from polars_roc.engines.base import Frame
from polars_roc.engines.grouping import Grouping
from polars_roc.engines.plan import GroupingPlan, Plan
from polars_roc.errors import InputError

MAX_FEATURES = 100
MAX_DEPTH = 3
MAX_TOP = 100
MAX_SEGMENTS = 100
# Passes follow each other so closely that the allocators still hold what the last ones freed.
_COPIES = 4


def resolve_features(resolver: Resolver, given: IntoColumns) -> list[Column]:
    found = resolver.some(given, "features")
    if len(found) > MAX_FEATURES:
        raise InputError(f"There are {len(found):,} `features`; the limit is {MAX_FEATURES}.")
    for feature in found:
        check_feature(feature)
        if resolver.shadows_column(feature):
            raise InputError(
                f"The feature {feature.name!r} is an expression, so a slice of that name would "
                "select other rows. Name it with `alias`."
            )
    return found


@dataclass(frozen=True)
class WeakSpots(Options):
    metrics: MetricSet
    given: IntoColumns
    depth: int = 2
    top: int = 10
    min_gap: float = 0.0
    level: float = 0.95

    result = WEAK_SPOTS
    relates_segments = True

    def __post_init__(self) -> None:
        check_integer_field(self, "depth", 1, MAX_DEPTH)
        check_integer_field(self, "top", 1, MAX_TOP)
        self.metrics.require_variance()
        self.metrics.check_gap("min_gap", self.min_gap)
        check_level(self.level)

    def features(self, resolver: Resolver) -> Sequence[Column]:
        """Apart from the other columns, since they will be replaced by their codes."""
        found = resolve_features(resolver, self.given)
        return [replace(feature, slot=f"f{n}") for n, feature in enumerate(found)]

    def check(self, inputs: Inputs) -> None:
        if inputs.is_tallied:
            name = inputs.scores[0].name
            raise InputError(
                f"`weak_spots` needs each row, and {name!r} is a tally. Use `cohorts`."
            )
        for metric in self.metrics:
            metric.check(inputs)


class SearchQuery(Query[WeakSpots]):
    def _frames(self, parts: Sequence[Frame], inputs: Inputs) -> Generator[pl.DataFrame]:
        plain = list({own.slot: own for own in (*inputs.columns, *self._by)}.values())
        columns = [*plain, *inputs.features]
        with self._engine.keep(parts, columns) as kept:
            segments, features = self._survey(kept, inputs, columns)
            groups = [(self._by, n, _has_key(self._by, segments, n)) for n in range(segments.size)]
            groups += [([], 0, pl.lit(True))] if self._overall and self._by else []
            coded = [replace(own.column, source=own.codes) for own in features]
            for by, segment, condition in groups:
                rows = [part.lazy().filter(condition) for part in kept]
                with self._engine.keep(rows, [*_slots(plain), *coded]) as own:
                    read = partial(self._read, own, [*plain, *coded], by, inputs)
                    for score in inputs.scores:
                        found = self._search(read, inputs, score, features, len(groups))
                        frame = pl.DataFrame(found, WEAK_SPOTS.schema(inputs))
                        result = ResultRows(np.full(len(frame), segment), frame)
                        result = with_model(result, score) if self._has_models else result
                        if len(frame):
                            yield self._lay_out(result, segments.keys if by else [])

    def _search(
        self,
        read: Reader,
        inputs: Inputs,
        score: Column,
        features: Sequence[Feature],
        n_groups: int,
    ) -> list[Row]:
        own, n_searches = self._method, n_groups * len(inputs.scores)
        options = own.metrics[0], min(own.depth, len(features)), own.top, own.min_gap, own.level
        return Search(read, inputs, score, features, *options, n_searches).findings()

    def _survey(
        self, parts: Sequence[Frame], inputs: Inputs, columns: Sequence[Column]
    ) -> tuple[Segments, list[Feature]]:
        needs = [survey_plan(feature, inputs.scores[0]) for feature in inputs.features]
        plan = Plan(inputs, _slots(columns), [*needs, GroupingPlan(self._by, [], [])], 2 * _COPIES)
        with self._engine.open(parts, plan) as dataset:
            inputs.label.check_all(dataset.labels)
            if (segments := dataset.segments(len(needs))).size > MAX_SEGMENTS:
                raise InputError(
                    f"`weak_spots` searches each segment, and `by` gives {segments.size:,}; the "
                    f"limit is {MAX_SEGMENTS}. Make that key one of the `features`."
                )
            both = enumerate(zip(inputs.features, needs, strict=True))
            return segments, [read_feature(dataset, position, *own) for position, own in both]

    @contextmanager
    def _read(
        self,
        parts: Sequence[Frame],
        columns: Sequence[Column],
        by: Sequence[Column],
        inputs: Inputs,
        views: Views,
        where: pl.Expr,
        key: pl.Expr | None,
    ) -> Iterator[Grouping]:
        # A name that no threshold frame has as a key.
        inner = [] if key is None else [Column("\0", pl.Boolean(), "inside", key)]
        needs = GroupingPlan.of([*by, *inner], views)
        plan = Plan(inputs, [*_slots(columns), *inner], [needs], _COPIES + 2 * bool(inputs.cluster))
        with self._engine.open([part.filter(where) for part in parts], plan) as dataset:
            yield Grouping(dataset, inputs, 0, by, inner)


def _slots(columns: Iterable[Column]) -> list[Column]:
    """As they stand in a copy."""
    return [replace(column, source=column.slot) for column in columns]


def _has_key(by: Sequence[Column], segments: Segments, segment: int) -> pl.Expr:
    same = (
        pl.col(key.slot)
        .cast(portable_dtype(key.dtype))
        .eq_missing(pl.lit(own[segment : segment + 1]).first())
        for key, own in zip(by, segments.keys, strict=True)
    )
    return pl.all_horizontal(True, *same)
