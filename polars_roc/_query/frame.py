"""Plan a frame method against the schema, run it on an engine, and lay out the result."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Generic, TypeVar

import polars as pl

from polars_roc._inputs.columns import Column, IntoColumns, Resolver, require_distinct
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_flag
from polars_roc._methods.method import Method, Options
from polars_roc._methods.result_rows import ResultRows, interleave
from polars_roc._query.call import Call
from polars_roc._query.same_rows import class_sizes, require_same_rows, tally_keys
from polars_roc._query.source import Source
from polars_roc._util.arrays import Array, is_constant
from polars_roc._util.background import Send, panics_as_errors
from polars_roc._util.unstable import is_row_by_row, lazy_result
from polars_roc.engines.base import Engine, Frame
from polars_roc.engines.dataset import Dataset
from polars_roc.engines.grouping import Grouping
from polars_roc.engines.local import LocalEngine
from polars_roc.engines.plan import GroupingPlan, Plan
from polars_roc.errors import InputError

M = TypeVar("M", bound=Options)

_DEFAULT_ENGINE = LocalEngine()


class Query(ABC, Generic[M]):
    """One call of a frame method. Everything that the schema can show is checked here."""

    def __init__(
        self,
        method: M,
        source: Source,
        call: Call,
        by: IntoColumns | None,
        overall: bool,
        engine: Engine | None,
        resolver: Resolver | None = None,
    ) -> None:
        self._method, self._is_lazy, self._overall = method, source.is_lazy, overall
        check_flag("overall", overall)
        self._engine = resolve_engine(engine)
        self._parts = source.parts()
        resolver = resolver or Resolver(self._parts[0].collect_schema())
        self._inputs, self._by = call.resolved(resolver, by)
        self._inner = method.inner_keys(resolver)
        if features := method.features(resolver):
            self._inputs = replace(self._inputs, features=features)
        self._has_models = method.result.has_models and is_plural(call.score)
        self._tally_keys = tally_keys(resolver, self._inputs) if method.result.has_models else None
        self._columns = resolver.columns
        self._check(self._inputs)
        self._schema = self._result_schema()

    def run(self) -> Frame:
        if self._is_lazy:
            name = f"roc.{type(self._method).__name__}"
            return lazy_result(self._send_frames, self._schema, name, self._separable_keys())
        return self.collect()

    def collect(self) -> pl.DataFrame:
        """Return the result, worked out in this thread even if the source is lazy."""
        with panics_as_errors():
            return self.joined(list(self._frames(self._parts, self._collected_inputs())))

    def joined(self, frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
        if len(frames) == 1:
            return frames[0]
        return pl.concat([pl.DataFrame(schema=self._schema), *frames])

    @abstractmethod
    def _frames(self, parts: Sequence[Frame], inputs: Inputs) -> Generator[pl.DataFrame]:
        """Yield the result."""

    def _send_frames(self, predicate: pl.Expr | None, send: Send) -> None:
        """Send at least the result's rows that meet a predicate on the `_separable_keys`."""
        parts = self._parts if predicate is None else self._parts_where(predicate)
        inputs = self._collected_inputs()

        def work() -> None:
            with closing(self._frames(parts, inputs)) as frames:
                any(map(send, frames))

        self._engine.run(parts, work)

    def _check(self, inputs: Inputs) -> None:
        self._method.check(inputs)
        if thresholds := inputs.thresholds:
            thresholds.dtype(inputs.all_scores)
            thresholds.check_models(inputs.all_scores)
            for inner in self._inner:
                thresholds.check([*self._by, *inner, *inputs.group])

    def _collected_inputs(self) -> Inputs:
        """Return the inputs as the query runs. Only now can lazy thresholds be checked."""
        inputs = self._inputs.collected()
        if inputs.thresholds is not self._inputs.thresholds:
            self._check(inputs)
        return inputs

    def _separable_keys(self) -> list[str]:
        """Return the keys on which a filter of the result can be applied to the source instead."""
        if self._overall or self._method.relates_segments or self._inputs.label.relates_rows:
            return []
        schema = self._parts[0].collect_schema()
        computed = (c.source for c in self._columns if isinstance(c.source, pl.Expr))
        if not all(is_row_by_row(expr, schema) for expr in computed):
            return []
        return [key.name for key in self._by]

    def _parts_where(self, predicate: pl.Expr) -> list[Frame]:
        """Return the source's rows whose keys meet a predicate on the result's key columns."""
        used = [key for key in self._by if key.name in predicate.meta.root_names()]
        if all(isinstance(key.source, str) for key in used):
            return [part.lazy().filter(predicate) for part in self._parts]
        keys = pl.struct(key.expr.alias(key.name) for key in used)
        meets = keys.map_batches(
            lambda rows: rows.struct.unnest().select(predicate).to_series(),
            pl.Boolean,
            is_elementwise=True,
        )
        return [part.lazy().filter(meets) for part in self._parts]

    def _result_schema(self) -> pl.Schema:
        roles = {
            **({"model": pl.String()} if self._has_models else {}),
            **({"is_overall": pl.Boolean()} if self._overall else {}),
        }
        result = self._method.result.schema(self._inputs)
        shown = self._inner[0] if self._method.result.shows_inner_keys else []
        require_distinct((key.name for key in (*self._by, *shown)), "by` with `time")
        for key in (*self._by, *(key for keys in self._inner for key in keys), *self._inputs.group):
            if key.dtype == pl.Object:
                raise InputError(f"The key {key.name!r} holds Python objects. Cast it to text.")
        for key in (*self._by, *shown):
            if key.name in result or key.name in roles:
                raise InputError(
                    f"The key {key.name!r} has the name of a result column. "
                    f"Rename it: `pl.col({key.name!r}).alias(...)`."
                )
        by, inner = ({key.name: key.dtype for key in keys} for keys in (self._by, shown))
        return pl.Schema(by | roles | inner | result)

    def _lay_out(self, rows: ResultRows, keys: Sequence[pl.Series]) -> pl.DataFrame:
        """Return the rows with all columns, given the segments' `keys`. Overall rows have none."""
        if rows.frame.width == len(self._schema) and not self._has_models:
            return rows.frame
        columns, height = rows.frame.to_dict(), len(rows.frame)
        for position, key in enumerate(self._by):
            if keys:
                columns[key.name] = _keys_of(rows.segment, keys[position], key)
            else:
                columns[key.name] = pl.Series(dtype=key.dtype).clear(height)
        if self._overall:
            columns["is_overall"] = pl.Series([not keys]).new_from_index(0, height)
        return pl.DataFrame({name: columns[name] for name in self._schema})


class MethodQuery(Query[Method]):
    """A call that one read of the source serves."""

    def groupings(self) -> list[tuple[Sequence[Column], list[list[Column]]]]:
        """Return the keys, and those of each division, of the segments and then of all rows."""
        outer = [self._by, []] if self._overall and self._by else [self._by]
        return [(by, [[*by, *inner, *self._inputs.group] for inner in self._inner]) for by in outer]

    def plan(self, inputs: Inputs | None = None) -> Plan:
        inputs, method = inputs or self._collected_inputs(), self._method
        views = list(method.views(inputs))
        needs = [
            GroupingPlan.of(keys, views) for _, divisions in self.groupings() for keys in divisions
        ]
        return Plan(
            inputs, self._columns, needs, method.copies(inputs), method.records_per_row(inputs)
        )

    def frames_of(
        self,
        dataset: Dataset,
        inputs: Inputs,
        models: Sequence[Column],
        by: Sequence[Column],
        positions: Iterable[int],
        first: int = 0,
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows of one of the `groupings`, given where its divisions are in the plan.

        Those of the segments' divisions count up from `first`.
        """
        groupings = [
            Grouping(dataset, inputs, position, by, inner, models=models)
            for inner, position in zip(self._inner, positions, strict=False)
        ]
        if self._overall and not by:
            groupings = [
                replace(each, is_overall=True, pools=replace(each, position=position, by=self._by))
                for position, each in enumerate(groupings, first)
            ]
        streams = self._method.evaluate(groupings)
        if self._has_models:
            streams = [
                map(partial(with_model, score=score), stream)
                for stream, score in zip(streams, inputs.scores, strict=True)
            ]
        return (self._lay_out(rows, groupings[0].parents.keys) for rows in interleave(streams))

    def _frames(self, parts: Sequence[Frame], inputs: Inputs) -> Generator[pl.DataFrame]:
        plan, positions = self.plan(inputs), count()
        if self._tally_keys is not None:
            by_key = class_sizes(self._tally_keys, plan.inputs)
            plan = replace(plan, groupings=[*plan.groupings, by_key])
        with self._engine.open(parts, plan) as dataset:
            plan.inputs.label.check_all(dataset.labels)
            if self._tally_keys is not None:
                require_same_rows(dataset, plan)
            for by, _ in self.groupings():
                yield from self.frames_of(dataset, plan.inputs, plan.inputs.scores, by, positions)


def resolve_engine(engine: Engine | None) -> Engine:
    if engine is not None and not isinstance(engine, Engine):
        raise InputError(f"`engine` is {engine!r}. Pass a `LocalEngine` or a `DaskEngine`.")
    return engine or _DEFAULT_ENGINE


def is_plural(score: IntoColumns) -> bool:
    """Whether `score` is a list or a selector, however many columns it turns out to hold."""
    if isinstance(score, pl.Expr):
        return score.meta.has_multiple_outputs() or isinstance(score, pl.selectors.Selector)
    return not isinstance(score, str)


def with_model(rows: ResultRows, score: Column) -> ResultRows:
    model = pl.Series("model", [score.name]).new_from_index(0, len(rows.frame))
    return ResultRows(rows.segment, rows.frame.hstack([model]))


def _keys_of(segment: Array, keys: pl.Series, column: Column) -> pl.Series:
    if is_constant(segment):
        return keys.slice(int(segment[0]), 1).cast(column.dtype).new_from_index(0, len(segment))
    first, last = int(segment[0]), int(segment[-1])
    present = keys.slice(first, last - first + 1).cast(column.dtype)
    is_one_each = len(present) == len(segment) and (segment[1:] != segment[:-1]).all()
    return present if is_one_each else present.gather(segment - first)
