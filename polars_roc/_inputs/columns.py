"""Column arguments, resolved against a schema."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Literal, TypeAlias

import polars as pl

from polars_roc._util.series import literal_column, struct_fields
from polars_roc._util.threads import waiting_for_polars
from polars_roc._util.unstable import is_row_by_row, is_scalar
from polars_roc.errors import InputError

IntoColumn: TypeAlias = str | pl.Expr
IntoColumns: TypeAlias = IntoColumn | Sequence[IntoColumn]
Columns: TypeAlias = Mapping[str, pl.Series]


@dataclass(frozen=True, slots=True)
class Column:
    """One input column. Within a plan, those of one slot and direction are equal.

    Attributes
    ----------
    name
        What the user calls it.
    slot
        Its name in a batch. Slots are ours, so the user's names can neither clash nor be
        mistaken for patterns.
    source
        The name of a column of the frame, or an expression.
    is_lower
        Whether it is a score whose low values are the positive ones.
    tally
        Set where it is a tally of a score, which then has the `dtype`.
    """

    name: str = field(compare=False)
    dtype: pl.DataType = field(compare=False)
    slot: str
    source: IntoColumn = field(compare=False)
    is_lower: bool = False
    tally: Literal["counted", "weighted"] | None = None

    @property
    def direction(self) -> str:
        return "lower" if self.is_lower else "higher"

    @property
    def is_wide(self) -> bool:
        return isinstance(self.dtype, pl.Decimal | pl.Int128 | pl.UInt128)

    @property
    def expr(self) -> pl.Expr:
        return literal_column(self.source) if isinstance(self.source, str) else self.source


def raising_column(name: str, message: str) -> pl.Expr:
    """Return a column that raises if a query uses it. Polars prunes it from other queries."""

    def refuse(_: pl.Series) -> pl.Series:
        raise InputError(message)

    return pl.nth(0).map_batches(refuse, pl.Null, is_elementwise=True).alias(name)


def no_score(role: str) -> InputError:
    """Return the error for a constant score, which would rank as a coin toss does."""
    return InputError(
        f"`{role}` is one value for all rows, which is no score. Name a score column."
    )


class Resolver:
    """Turns the column arguments of one call into `Column`s, and remembers them."""

    def __init__(self, schema: pl.Schema) -> None:
        self.schema = schema
        self.columns: list[Column] = []
        self._by_name: dict[str, Column] = {}

    @property
    def names(self) -> set[str]:
        return {*self.schema, *(column.name for column in self.columns)}

    def one(self, argument: IntoColumn, role: str) -> Column:
        """Return the column of an argument that must select exactly one."""
        columns = self.many(argument, role)
        if len(columns) != 1:
            names = [column.name for column in columns]
            raise InputError(f"`{role}` must be one column, but it selects {names}. Name one.")
        return columns[0]

    def some(self, argument: IntoColumns, role: str) -> list[Column]:
        """Return the columns of an argument that must select at least one."""
        if not (columns := self.many(argument, role)):
            raise InputError(f"`{role}` selects no column. Name at least one.")
        return columns

    def many(self, argument: IntoColumns | None, role: str) -> list[Column]:
        """Return the columns of an argument, which may select none."""
        if argument is None:
            return []
        items = argument if isinstance(argument, list | tuple) else [argument]
        columns = [self._column(*column) for item in items for column in self._expand(item, role)]
        require_distinct((column.name for column in columns), role)
        return columns

    def shadows_column(self, column: Column) -> bool:
        """Return whether it is an expression that has the name of one of the frame's columns."""
        return not isinstance(column.source, str) and column.name in self.schema

    def _column(self, name: str, dtype: pl.DataType, source: IntoColumn) -> Column:
        if isinstance(source, str) and source in self._by_name:
            return self._by_name[source]
        self.columns.append(column := Column(name, dtype, f"c{len(self.columns)}", source))
        if isinstance(source, str):
            self._by_name[source] = column
        return column

    def _expand(self, item: object, role: str) -> list[tuple[str, pl.DataType, IntoColumn]]:
        if isinstance(item, str):
            if item not in self.schema:
                close = get_close_matches(item, self.schema.names(), 3) or self.schema.names()[:20]
                raise InputError(
                    f"`{role}` names the column {item!r}, which the frame does not have. "
                    f"Use one that it has, such as {', '.join(map(repr, close))}."
                )
            return [(item, self.schema[item], item)]
        if not isinstance(item, pl.Expr):
            raise InputError(
                f"`{role}` must be a column name or an expression, not {type(item).__name__}. "
                "Put the values in the frame and pass the column's name."
            )

        try:
            schema = pl.LazyFrame(schema=self.schema).select(item).collect_schema()
        except pl.exceptions.PolarsError as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"`{role}` does not fit this frame: {reason}") from error
        if item.meta.is_column_selection():
            return [(name, dtype, name) for name, dtype in schema.items()]

        expanded: list[tuple[str, pl.DataType, IntoColumn]] = []
        exprs = [item] if len(schema) == 1 else struct_fields(pl.struct(item), len(schema))
        for expr, (name, dtype) in zip(exprs, schema.items(), strict=True):
            if role in ("score", "baseline") and is_scalar(expr, self.schema):
                raise no_score(role)
            expanded.append((name, dtype, self._one_per_row(expr, dtype, f"The {role} {name!r}")))
        return expanded

    def _one_per_row(self, expr: pl.Expr, dtype: pl.DataType, subject: str) -> pl.Expr:
        """Return `expr`, checked for one value a row. Streaming would repeat a lone value."""
        if is_row_by_row(expr, self.schema) or is_scalar(expr, self.schema):
            return expr

        def check(columns: Sequence[pl.Series]) -> pl.Series:
            values, n_rows = columns[0][0], columns[1][0]
            if len(values) != n_rows:
                raise InputError(
                    f"{subject} has {len(values):,} values for {n_rows:,} rows. Give one value "
                    "per row; to leave rows out, filter the frame."
                )
            return values

        return pl.map_batches([expr.implode(), pl.len()], check, dtype)


def require_distinct(names: Iterable[str], role: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(
                f"`{role}` has two columns named {name!r}. Drop one, or rename it with `.alias`."
            )
        seen.add(name)


def project(frame: pl.LazyFrame, columns: Sequence[Column]) -> pl.LazyFrame:
    """Return the columns under their slots, so that a scan reads no others."""
    return frame.select(column.expr.alias(column.slot) for column in columns)


def take_batch(frame: pl.DataFrame, columns: Sequence[Column]) -> Columns:
    """Return `project` of a frame in memory, without a query if all columns are plain names."""
    names = [column.source for column in columns if isinstance(column.source, str)]
    if len(names) < len(columns):
        with waiting_for_polars():
            return project(frame.lazy(), columns).collect().to_dict()
    return {
        c.slot: frame.get_column(name).alias(c.slot) for c, name in zip(columns, names, strict=True)
    }
