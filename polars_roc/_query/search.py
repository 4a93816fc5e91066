"""Plan `weak_spots`, copy the source once, and search each segment and model in the copy."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from polars_roc._inputs.batch import Segments
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._methods.method import Views
from polars_roc._methods.result_rows import ResultRows
from polars_roc._methods.results import WEAK_SPOTS
from polars_roc._methods.weak_spots.features import Feature
from polars_roc._methods.weak_spots.options import WeakSpots
from polars_roc._methods.weak_spots.search import Reader
from polars_roc._methods.weak_spots.survey import read_feature, survey_plan
from polars_roc._query.frame import Query, with_model
from polars_roc._util.series import portable_dtype
from polars_roc.engines.base import Frame
from polars_roc.engines.grouping import Grouping
from polars_roc.engines.plan import GroupingPlan, Plan
from polars_roc.errors import InputError

MAX_SEGMENTS = 100
# Passes follow each other so closely that the allocators still hold what the last ones freed.
_COPIES = 4


class SearchQuery(Query[WeakSpots]):
    def _frames(self, parts: Sequence[Frame], inputs: Inputs) -> Generator[pl.DataFrame]:
        used = (*inputs.columns, *inputs.term_columns, *self._by)
        plain = list({column.slot: column for column in used}.values())
        columns, schema = [*plain, *inputs.features], WEAK_SPOTS.schema(inputs)
        with self._engine.keep(parts, columns) as kept:
            segments, features = self._survey(kept, inputs, columns)
            areas = [(self._by, n, _has_key(self._by, segments, n)) for n in range(segments.size)]
            areas += [([], 0, pl.lit(True))] if self._overall and self._by else []
            for by, segment, condition in areas:
                rows = [part.lazy().filter(condition) for part in kept]
                recode = partial(self._recode, rows, plain, by, inputs)
                with recode(features) as read:
                    for score in inputs.scores:
                        spots = self._method.search(
                            read, recode, inputs, score, features, len(areas)
                        )
                        result = ResultRows(
                            np.full(len(spots), segment), pl.DataFrame(spots, schema)
                        )
                        result = with_model(result, score) if self._has_models else result
                        if spots:
                            yield self._lay_out(result, segments.keys if by else [])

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
            return segments, [read_feature(dataset, position, *each) for position, each in both]

    @contextmanager
    def _recode(
        self,
        rows: Sequence[Frame],
        plain: Sequence[Column],
        by: Sequence[Column],
        inputs: Inputs,
        features: Sequence[Feature],
    ) -> Iterator[Reader]:
        coded = [replace(feature.column, source=feature.codes) for feature in features]
        with self._engine.keep(rows, [*_slots(plain), *coded]) as copy:
            used = replace(inputs, features=[feature.column for feature in features])
            yield partial(self._read, copy, [*plain, *coded], by, used)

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
    """Return the columns as they stand in a copy."""
    return [replace(column, source=column.slot) for column in columns]


def _has_key(by: Sequence[Column], segments: Segments, segment: int) -> pl.Expr:
    same = (
        pl.col(key.slot)
        .cast(portable_dtype(key.dtype))
        .eq_missing(pl.lit(values[segment : segment + 1]).first())
        for key, values in zip(by, segments.keys, strict=True)
    )
    return pl.all_horizontal(True, *same)
