"""Evaluate a method for all the groups of an expression in one Python call."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column, IntoColumn
from polars_roc._inputs.labels import BinaryLabel
from polars_roc._inputs.options import check_choice
from polars_roc._inputs.rows import Inputs, Missing
from polars_roc._inputs.segments import code_dtype
from polars_roc._metrics.curve import Curve
from polars_roc._metrics.method import Chunk, Method, Scope
from polars_roc._options import ExprOptions, check_options
from polars_roc._ranking.dataset import MemoryDataset
from polars_roc._ranking.layout import Grouped, Segments
from polars_roc._util.arrays import Array, constant
from polars_roc._util.series import literal_column
from polars_roc._util.unstable import with_dtypes
from polars_roc.errors import InputError


def aggregate(
    method: Method,
    score: pl.Expr,
    label: IntoColumn,
    options: ExprOptions,
    *,
    field: str | None = None,
    **own: IntoColumn | None,
) -> pl.Expr:
    """The method's columns as a struct, or its one `field`. `own` are further column roles."""
    check_options(options, ExprOptions)
    positive, missing = options.get("positive"), options.get("missing", "raise")
    check_choice("missing", missing, get_args(Missing))
    optional = {"weight": options.get("weight"), "count": options.get("count"), **own}
    arguments = {"score": score, "label": label} | {
        role: argument for role, argument in optional.items() if argument is not None
    }

    def build(resolved: list[tuple[pl.Expr, pl.DataType]]) -> pl.Expr:
        columns = {
            role: Column(
                expr.meta.output_name(raise_if_undetermined=False) or role, dtype, role, expr
            )
            for role, (expr, dtype) in zip(arguments, resolved, strict=True)
        }
        inputs = Inputs(
            BinaryLabel(columns["label"], positive),
            [columns["score"]],
            **{role: columns.get(role) for role in optional},
            missing=missing,
        )
        kernel = _Kernel(method, inputs, list(columns.values()), field)
        # Each argument arrives as a list column with one list per group.
        lists = [expr.implode() for expr, _ in resolved]
        result = pl.map_batches(lists, kernel, kernel.dtype, is_elementwise=True)
        # Without `first`, a lazy `with_columns` would run the kernel for every morsel.
        return result.explode() if kernel.has_many_rows else result.first()

    return with_dtypes([_parse(argument, role) for role, argument in arguments.items()], build)


def _parse(argument: object, role: str) -> pl.Expr:
    if isinstance(argument, pl.Expr):
        return argument
    if isinstance(argument, str):
        return literal_column(argument)
    raise InputError(
        f"`{role}` must be a column name or an expression, not {type(argument).__name__}."
    )


class _Kernel:
    def __init__(
        self, method: Method, inputs: Inputs, columns: Sequence[Column], field: str | None
    ) -> None:
        self._method, self._inputs, self._columns, self._field = method, inputs, columns, field
        self.has_many_rows = isinstance(method, Curve)
        self._schema = method.schema(inputs) | inputs.missing_schema(method.schema(inputs))
        row = self._schema[field] if field else pl.Struct(self._schema)
        self.dtype = pl.List(row) if self.has_many_rows else row

    def __call__(self, lists: Sequence[pl.Series]) -> pl.Series:
        if not all(map(len, lists)):
            return pl.Series(dtype=self.dtype)
        sizes, values = self._flatten(lists)
        rows = self._inputs.read(values)
        n_groups = len(sizes)
        codes = (
            np.arange(n_groups, dtype=code_dtype(n_groups)).repeat(sizes)
            if n_groups > 1
            else constant(0, sizes[0])
        )
        segments = Segments.counted([], n_groups, codes, rows.missing)
        grouped = Grouped(rows, rows.keep(codes), segments)
        dataset = MemoryDataset([grouped], self._method.views(self._inputs))
        [chunks] = self._method.evaluate(Scope(dataset, self._inputs))
        if self.has_many_rows:
            return _lists(list(chunks), n_groups)

        [chunk] = chunks
        if self._field:
            return chunk.frame.get_column(self._field)
        if "n_missing" in self._schema:
            return chunk.frame.with_columns(n_missing=segments.n_missing).to_struct()
        return chunk.frame.to_struct()

    def _flatten(self, lists: Sequence[pl.Series]) -> tuple[Array, dict[str, pl.Series]]:
        """The size of each group, and each argument's values for all groups end to end."""
        flattened = [_explode(column.alias("values")) for column in lists]
        per_row = [sizes for sizes, _ in flattened if sizes.max() != 1 or sizes.min() != 1]
        sizes = max(per_row or [sizes for sizes, _ in flattened], key=len)
        values = {}
        for column, (own, flat) in zip(self._columns, flattened, strict=True):
            if len(own) != len(sizes) or (own != sizes).any():
                if not (column.expr.meta.is_scalar() and (own == 1).all()):
                    raise InputError(
                        f"The {column.slot} {column.name!r} has {len(flat)} values where another "
                        f"argument has {sizes.sum()}. Filter the frame, or every argument alike."
                    )
                # `implode` does not broadcast a literal or an aggregate.
                flat = flat.gather(np.resize(np.arange(len(own)), len(sizes)).repeat(sizes))
            values[column.slot] = flat
        return sizes, values


def _explode(lists: pl.Series) -> tuple[Array, pl.Series]:
    if len(lists) == 1:
        return np.array([len(values := lists[0])]), values
    sizes = lists.list.len().to_numpy().astype(np.int64)
    return sizes, lists.explode(empty_as_null=False, keep_nulls=False)


def _lists(chunks: Sequence[Chunk], n_groups: int) -> pl.Series:
    rows = pl.concat(chunk.frame for chunk in chunks).to_struct("row")
    if n_groups == 1:
        return rows.implode()
    group = pl.Series("group", np.concatenate([chunk.segment for chunk in chunks])).set_sorted()
    return pl.DataFrame([group, rows]).group_by("group", maintain_order=True).agg("row")["row"]
