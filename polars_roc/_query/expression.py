"""Evaluate a method for all the groups of an expression in one Python call."""

from collections.abc import Sequence
from itertools import pairwise
from typing import get_args

import numpy as np
import polars as pl

from polars_roc._inputs.batch import Batch, Segments
from polars_roc._inputs.columns import Column, no_score
from polars_roc._inputs.inputs import Inputs, Missing
from polars_roc._inputs.labels import BinaryLabel
from polars_roc._inputs.options import check_choice
from polars_roc._inputs.scores import check_direction
from polars_roc._inputs.segments import run_codes
from polars_roc._methods.method import Method
from polars_roc._methods.result_rows import ResultRows
from polars_roc._methods.results import Shape
from polars_roc._query.call import Call
from polars_roc._reduce.sums.views import Summand
from polars_roc._util.arrays import Array, constant
from polars_roc._util.background import panics_as_errors
from polars_roc._util.series import literal_column, struct_fields
from polars_roc._util.unstable import with_dtypes
from polars_roc.engines.dataset import MemoryDataset
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

# Groups are taken about this many rows at a time. Rolling windows hold each row many times over.
_ROWS_AT_ONCE = 1 << 21
_SPARE_BYTES = 1 << 28


def aggregate(method: Method, call: Call) -> pl.Expr:
    """Return the method's result in the shape that it declares."""
    check_choice("missing", call.missing, get_args(Missing))
    check_direction(call.direction)
    given = {"score": call.score, "label": call.label, **call.optional_columns}
    given |= (term_roles := {f"column {name}": name for name in call.term_columns})
    arguments = {role: _parse(argument, role) for role, argument in given.items()}
    # Only scores may be several. As a struct, any other argument shows how many it selects.
    counted = {
        r for r, expr in arguments.items() if r != "score" and expr.meta.has_multiple_outputs()
    }

    def build(resolved: list[tuple[pl.Expr, pl.DataType]]) -> pl.Expr:
        columns = {
            role: _only_column(role, *typed) if role in counted else _column(role, *typed)
            for role, typed in zip(arguments, resolved, strict=True)
        }
        others = {role: columns[role] for role in call.optional_columns}
        inputs = call.inputs(
            columns["label"], [columns["score"]], others, [], [columns[role] for role in term_roles]
        )
        method.check(inputs)
        summand = method.as_row_mean(inputs)
        if summand and (mean := row_mean(summand, inputs)) is not None:
            return mean
        kernel = _Kernel(method, inputs, list(columns.values()))
        # Each argument arrives as a list column with one list per group.
        lists = [column.expr.implode() for column in columns.values()]
        result = pl.map_batches(lists, kernel, kernel.dtype, is_elementwise=True)
        # Without `first`, a lazy `with_columns` would run the kernel for every morsel.
        return result.explode() if method.result.shape is Shape.ROWS else result.first()

    return with_dtypes([pl.struct(e) if r in counted else e for r, e in arguments.items()], build)


def _parse(argument: object, role: str) -> pl.Expr:
    if isinstance(argument, str):
        return literal_column(argument)
    if not isinstance(argument, pl.Expr):
        raise InputError(
            f"`{role}` must be a column name or an expression, not {type(argument).__name__}."
        )
    return argument


def _column(role: str, expr: pl.Expr, dtype: pl.DataType) -> Column:
    return Column(expr.meta.output_name(raise_if_undetermined=False) or role, dtype, role, expr)


def _only_column(role: str, together: pl.Expr, dtype: pl.DataType) -> Column:
    assert isinstance(dtype, pl.Struct)
    fields = pl.Schema(dtype.to_schema())
    if len(fields) != 1:
        raise InputError(f"`{role}` must be one column, but it selects {fields.names()}. Name one.")
    [(name, inner)] = fields.items()
    return Column(name, inner, role, struct_fields(together, 1)[0])


class _Kernel:
    def __init__(self, method: Method, inputs: Inputs, columns: Sequence[Column]) -> None:
        self._method, self._inputs, self._columns = method, inputs, columns
        self._result = result = method.result
        schema = result.schema(inputs)
        row = schema[result.headline] if result.shape is Shape.VALUE else pl.Struct(schema)
        self.dtype = pl.List(row) if result.shape is Shape.ROWS else row

    def __call__(self, lists: Sequence[pl.Series]) -> pl.Series:
        if not all(map(len, lists)):
            return pl.Series(dtype=self.dtype)
        with panics_as_errors():
            sizes = self._sizes(lists)
            passed = np.cumsum(sizes) // _ROWS_AT_ONCE
            starts = [0, *np.flatnonzero(np.diff(passed)) + 1, len(sizes)]
            labels: set[object] = set()
            parts = [
                self._evaluate(lists, sizes, slice(*span), labels) for span in pairwise(starts)
            ]
            self._inputs.label.check_all(labels)
            return parts[0] if len(parts) == 1 else pl.concat(parts)

    def _evaluate(
        self, lists: Sequence[pl.Series], sizes: Array, groups: slice, labels: set[object]
    ) -> pl.Series:
        batch_columns = {
            column.slot: _flatten(values if len(values) == 1 else values[groups], sizes[groups])
            for column, values in zip(self._columns, lists, strict=True)
        }
        rows, sizes = self._inputs.read(batch_columns), sizes[groups]
        labels |= rows.labels
        n_groups = len(sizes)
        codes = run_codes(sizes)
        segments = Segments.counted([], n_groups, codes, rows.missing)
        batch = Batch(rows, rows.keep(codes), segments, self._inputs)
        [stream] = self._method.evaluate(
            [Grouping(MemoryDataset([batch], _SPARE_BYTES), self._inputs)]
        )
        parts = list(stream)
        frame = parts[0].frame if len(parts) == 1 else pl.concat(part.frame for part in parts)
        if self._result.shape is Shape.VALUE:
            return frame.get_column(self._result.headline)
        structs = frame.to_struct("row")
        return _lists(structs, parts, n_groups) if self._result.shape is Shape.ROWS else structs

    def _sizes(self, lists: Sequence[pl.Series]) -> Array:
        """Return the size of each group. Every argument has it, or is a literal or an aggregate."""
        lengths = [_lengths(column) for column in lists]
        per_row = [length for length in lengths if length.max() != 1 or length.min() != 1]
        sizes = max(per_row or lengths, key=len)
        for column, length in zip(self._columns, lengths, strict=True):
            if len(length) == len(sizes) and (length == sizes).all():
                continue
            if not (column.expr.meta.is_scalar() and (length == 1).all()):
                raise InputError(
                    f"The {column.slot} {column.name!r} has {length.sum()} values where another "
                    f"argument has {sizes.sum()}. Filter the frame, or every argument alike."
                )
            if column.slot in ("score", "baseline"):
                raise no_score(column.slot)
        return sizes


def _lengths(lists: pl.Series) -> Array:
    if len(lists) == 1:
        return np.array([len(lists[0])])
    return lists.list.len().to_numpy().astype(np.int64)


def _flatten(lists: pl.Series, sizes: Array) -> pl.Series:
    """Return the values of all groups end to end. `implode` does not broadcast a lone value."""
    lists = lists.alias("values")
    flat = lists[0] if len(lists) == 1 else lists.explode(empty_as_null=False, keep_nulls=False)
    if len(flat) == len(lists) and (len(lists) != len(sizes) or (sizes != _lengths(lists)).any()):
        return flat.gather(np.resize(np.arange(len(flat)), len(sizes)).repeat(sizes))
    return flat


def _lists(structs: pl.Series, parts: Sequence[ResultRows], n_groups: int) -> pl.Series:
    if n_groups == 1:
        return structs.implode()
    group = pl.Series("group", np.concatenate([part.segment for part in parts])).set_sorted()
    return pl.DataFrame([group, structs]).group_by("group", maintain_order=True).agg("row")["row"]


def row_mean(summand: Summand, inputs: Inputs) -> pl.Expr | None:
    """Return a plain mean as each row's term and Polars' own aggregation.

    That streams, and is three times as fast as gathering each group's rows for one Python call.
    It is None where the input rules need to see the rows together.
    """
    [score], rule = inputs.scores, inputs.label
    if inputs.is_weighted or inputs.is_counted or inputs.has_rows_per_model:
        return None
    assert isinstance(rule, BinaryLabel)
    label = rule.column
    if rule.positive is not None and label.dtype != pl.Boolean:
        return None
    if not all(column.expr.meta.is_column() for column in (score, label)):
        return None

    def terms(columns: Sequence[pl.Series]) -> pl.Series:
        rows = inputs.read({score.slot: columns[0], label.slot: columns[1]})
        batch = Batch(rows, constant(0, len(rows)), Segments([], 1), inputs)
        values = pl.Series(summand.terms(batch)(slice(0, len(rows))).term)
        if rows.kept is None:
            return values
        return (
            pl.Series(dtype=pl.Float64)
            .clear(len(rows.kept))
            .scatter(np.flatnonzero(rows.kept), values)
        )

    def checked(columns: Sequence[pl.Series]) -> pl.Series:
        """Each part of the rows may keep to 0 and 1, or to -1 and 1, and yet not all of them."""
        mean, has_minus_one, has_zero = columns
        if has_minus_one.any() and has_zero.any():
            rule.check({-1, 0, 1})
        return mean

    mean = pl.map_batches([score.expr, label.expr], terms, pl.Float64, is_elementwise=True).mean()
    if label.dtype == pl.Boolean or label.dtype.is_unsigned_integer():
        return mean
    seen = [(label.expr == value).any() for value in (-1, 0)]
    return pl.map_batches([mean, *seen], checked, pl.Float64, is_elementwise=True)
