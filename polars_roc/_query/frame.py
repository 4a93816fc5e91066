"""Plan a frame method against the schema, run it on an engine, and lay out the result."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any

import polars as pl

from polars_roc._inputs.columns import Column, IntoColumn, IntoColumns, Resolver
from polars_roc._inputs.labels import BinaryLabel
from polars_roc._inputs.options import check_flag
from polars_roc._inputs.rows import Inputs, LabelRule, Missing
from polars_roc._metrics.interleave import interleave
from polars_roc._metrics.method import Chunk, Method, Scope
from polars_roc._query.source import Source
from polars_roc._ranking.layout import Layout
from polars_roc._util.arrays import Array, is_constant
from polars_roc._util.background import panics_as_errors
from polars_roc._util.unstable import lazy_result
from polars_roc.engines.base import Engine, Frame
from polars_roc.engines.local import LocalEngine
from polars_roc.errors import InputError

_DEFAULT_ENGINE = LocalEngine()


class Query:
    """One call of a frame method. Everything that the schema can show is checked here."""

    def __init__(
        self,
        method: Method,
        source: Source,
        label: IntoColumn,
        score: IntoColumns,
        *,
        classes: Callable[[Column, Sequence[Column]], LabelRule] | None = None,
        baseline: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
        positive: Any = None,
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        missing: Missing = "raise",
        by: IntoColumns | None = None,
        overall: bool = False,
        engine: Engine | None = None,
    ) -> None:
        self._method, self._is_lazy, self._overall = method, source.is_lazy, overall
        check_flag("overall", overall)
        self._engine = resolve_engine(engine)
        self._parts = source.parts()
        resolver = Resolver(self._parts[0].collect_schema())
        labels, scores = resolver.one(label, "label"), resolver.some(score, "score")
        self._inputs = inputs = Inputs(
            classes(labels, scores) if classes else BinaryLabel(labels, positive),
            scores,
            resolver.optional(baseline, "baseline"),
            resolver.optional(weight, "weight"),
            resolver.optional(count, "count"),
            resolver.optional(cluster, "cluster"),
            missing,
        )
        self._by, self._inner = resolver.many(by, "by"), method.inner_keys(resolver)
        self._has_models = classes is None and _is_plural(score)
        self._schema = self._result_schema()
        method.check(inputs, self._by)

        self._levels = [self._by, []] if overall and self._by else [self._by]
        self._columns = resolver.columns

    def run(self) -> Frame:
        if self._is_lazy:
            return lazy_result(self._frames, self._schema, f"roc.{type(self._method).__name__}")
        with panics_as_errors():
            frames = list(self._frames())
        if len(frames) == 1:
            return frames[0]
        return pl.concat([pl.DataFrame(schema=self._schema), *frames])

    def _result_schema(self) -> pl.Schema:
        own = self._method.schema(self._inputs)
        result = {
            **({"model": pl.String()} if self._has_models else {}),
            **({"is_overall": pl.Boolean()} if self._overall else {}),
            **own,
            **self._inputs.missing_schema(own),
        }
        for key in (*self._by, *(key for keys in self._inner for key in keys)):
            if key.dtype == pl.Object:
                raise InputError(f"The key {key.name!r} holds Python objects. Cast it to text.")
        for key in self._by:
            if key.name in result:
                raise InputError(
                    f"The key {key.name!r} has the name of a result column. "
                    f"Rename it: `pl.col({key.name!r}).alias(...)`."
                )
        return pl.Schema({key.name: key.dtype for key in self._by} | result)

    def _row_bytes(self) -> int:
        """The working memory per row: every copy that sorting makes, rounded up."""
        inputs = self._inputs
        record = 48 + 48 * (inputs.weight is not None) + 48 * (inputs.count is not None)
        if any(isinstance(s.dtype, pl.Decimal | pl.Int128 | pl.UInt128) for s in inputs.scores):
            record += 96
        keys = sum(8 + 8 * len(inner) + 8 * len(self._by) for inner in self._inner)
        return record * self._method.records_per_row(inputs) + keys

    def _frames(self) -> Generator[pl.DataFrame]:
        method = self._method.started(self._by)
        layout = Layout(
            self._inputs,
            self._columns,
            [[*by, *inner] for by in self._levels for inner in self._inner],
            method.views(self._inputs),
            self._row_bytes(),
            method.batch_rows,
            method.whole_ties,
        )
        with self._engine.open(self._parts, layout) as dataset:
            for level, by in enumerate(self._levels):
                scope = Scope(
                    dataset,
                    self._inputs,
                    by,
                    self._inner,
                    level=level,
                    is_overall=self._overall and not by,
                )
                streams = method.evaluate(scope)
                if self._has_models:
                    streams = [
                        _with_model(stream, score.name)
                        for stream, score in zip(streams, self._inputs.scores, strict=True)
                    ]
                for chunk in interleave(streams):
                    yield self._lay_out(chunk, scope)

    def _lay_out(self, chunk: Chunk, scope: Scope) -> pl.DataFrame:
        if chunk.frame.width == len(self._schema) and not self._has_models:
            return chunk.frame
        columns, height = chunk.frame.to_dict(), len(chunk.frame)
        for position, key in enumerate(self._by):
            if scope.by:
                columns[key.name] = _keys_of(chunk.segment, scope.segments.keys[position], key)
            else:
                columns[key.name] = pl.Series(dtype=key.dtype).clear(height)
        if self._overall:
            columns["is_overall"] = pl.Series([scope.is_overall]).new_from_index(0, height)
        if self._inputs.missing_schema(chunk.frame.columns) and "n_missing" not in chunk.frame:
            columns["n_missing"] = pl.Series(scope.segments.n_missing[chunk.segment])
        return pl.DataFrame({name: columns[name] for name in self._schema})


def resolve_engine(engine: Engine | None) -> Engine:
    if engine is not None and not isinstance(engine, Engine):
        raise InputError(f"`engine` is {engine!r}. Pass a `LocalEngine` or a `DaskEngine`.")
    return engine or _DEFAULT_ENGINE


def _is_plural(score: IntoColumns) -> bool:
    """Whether `score` is a list or a selector, however many columns it turns out to hold."""
    if isinstance(score, pl.Expr):
        return score.meta.has_multiple_outputs() or isinstance(score, pl.selectors.Selector)
    return not isinstance(score, str)


def _with_model(stream: Iterable[Chunk], name: str) -> Iterator[Chunk]:
    model = pl.Series("model", [name])
    for chunk in stream:
        chunk.frame = chunk.frame.hstack([model.new_from_index(0, len(chunk.frame))])
        yield chunk


def _keys_of(segment: Array, keys: pl.Series, column: Column) -> pl.Series:
    if is_constant(segment):
        return keys.slice(int(segment[0]), 1).cast(column.dtype).new_from_index(0, len(segment))
    first, last = int(segment[0]), int(segment[-1])
    present = keys.slice(first, last - first + 1).cast(column.dtype)
    is_one_each = len(present) == len(segment) and (segment[1:] != segment[:-1]).all()
    return present if is_one_each else present.gather(segment - first)
