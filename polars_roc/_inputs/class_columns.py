"""Scores and labels of several classes, from the forms that they come in to a column for each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os.path import commonprefix
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from polars_roc._inputs.classes import ClassLabel, FlagsLabel, class_values
from polars_roc._inputs.columns import Column, IntoColumn, IntoColumns, Resolver
from polars_roc._inputs.scores import check_not_spark_vector
from polars_roc._inputs.tallies import is_tally
from polars_roc._util.series import TEXT, struct_fields
from polars_roc.errors import InputError

ByClass: TypeAlias = Mapping[Any, IntoColumn] | IntoColumns

MAX_CLASSES = 10_000
_FIRST_ROWS = 1000  # The length of a list column is looked for in these, before all are read.


@dataclass(frozen=True)
class ClassColumns:
    """A score for each class, and one label that `rule` reads. `sources` are the user's columns."""

    label: IntoColumn
    scores: list[IntoColumn]
    classes: pl.Series
    has_flags: bool
    sources: list[Column]
    without_minus_one: str

    @staticmethod
    def of(
        rows: pl.LazyFrame,
        label: ByClass,
        score: ByClass,
        classes: Sequence[Any] | None,
        limit: int = MAX_CLASSES,
    ) -> ClassColumns:
        resolver = Resolver(rows.collect_schema())
        named = None if classes is None else pl.Series(classes, strict=False).to_list()
        scores = _expand(rows, resolver, score, "score", len(named or ()), limit)
        if named is not None and (
            isinstance(score, Mapping) or set(named) == set(scores.names or ())
        ):
            scores = scores.in_order(_match_names(scores.names or [], named), named, "score")
        if len(named or scores.exprs) != len(scores.exprs) or len(scores.exprs) < 2:
            raise InputError(
                f"`score` has {len(scores.exprs)} columns or entries. It must give one for each "
                "of at least two classes, and so must `classes`."
            )
        are_names = named is None and not isinstance(score, Mapping)
        class_names = named or scores.names
        n_sources = len(resolver.columns)
        labels = _expand(rows, resolver, label, "label", len(scores.exprs), limit, class_names)
        if labels.column:
            class_names = class_names or _numbered_classes(labels.column, len(scores.exprs))
            values = class_values(class_names, labels.column, are_names=are_names)
            one_label = labels.column.source
        else:
            class_names = class_names or labels.names or list(range(len(scores.exprs)))
            values = class_values(class_names, None, are_names=False)
            flags = labels.aligned_with(
                scores, class_names, is_explicit=isinstance(label, list | tuple)
            )
            roots = [name for flag in flags[:3] for name in flag.meta.root_names()] or ["label"]
            fields = (flag.alias(str(position)) for position, flag in enumerate(flags))
            one_label = pl.struct(fields).alias(", ".join(dict.fromkeys(roots)))
        advice = _without_minus_one(label, resolver.columns[n_sources:])
        return ClassColumns(
            one_label, list(scores.exprs), values, not labels.column, resolver.columns, advice
        )

    def rule(self, label: Column) -> ClassLabel:
        if not self.has_flags:
            return ClassLabel(label, self.classes)
        return FlagsLabel(label, self.classes, self.without_minus_one)


class _PerClass(NamedTuple):
    """An expression for each class, and their names if they have any. Or else one plain column."""

    exprs: list[pl.Expr]
    names: list[Any] | None
    is_keyed: bool = False
    column: Column | None = None

    def in_order(self, order: list[int] | None, classes: Sequence[Any], role: str) -> _PerClass:
        if order is None:
            raise InputError(
                f"`{role}` is for {self.names}, but the classes are {list(classes)}. Pass "
                "`{class: column}` with the same classes, or lists of columns in the same order."
            )
        return self._replace(exprs=[self.exprs[n] for n in order], names=list(classes))

    def aligned_with(
        self, scores: _PerClass, classes: list[Any], *, is_explicit: bool
    ) -> list[pl.Expr]:
        """Return these labels in the scores' order: by name if names match, else as listed."""
        if len(self.exprs) != len(classes):
            raise InputError(f"`label` has {len(self.exprs)} classes, and `score` {len(classes)}.")
        if self.names is None:
            return self.exprs
        order = _match_names(self.names, classes) or _match_names(self.names, scores.names or [])
        if order is None and not self.is_keyed and (is_explicit or scores.names is None):
            return self.exprs
        return self.in_order(order, classes, "label").exprs


def _expand(
    rows: pl.LazyFrame,
    resolver: Resolver,
    argument: ByClass,
    role: str,
    width: int,
    limit: int,
    classes: list[Any] | None = None,
) -> _PerClass:
    """Return an expression per class from a mapping, several columns, a struct or a list."""

    def check_width(n_classes: int) -> None:
        if n_classes > limit:
            raise InputError(
                f"`{role}` has {n_classes:,} classes; the limit is {limit:,}. Merge rare classes."
            )

    if isinstance(argument, Mapping | list | tuple):
        check_width(len(argument))
    if isinstance(argument, Mapping):
        columns = {key: resolver.one(source, role) for key, source in argument.items()}
        exprs = [
            column.expr if isinstance(column.source, str) else column.expr.alias(f"class {key}")
            for key, column in columns.items()
        ]
        return _PerClass(exprs, list(argument), is_keyed=True)
    [column, *others] = selected = resolver.some(argument, role)
    if others:
        check_width(len(selected))
        return _PerClass([c.expr for c in selected], [c.name for c in selected])
    dtype, expr = column.dtype, column.expr
    if is_tally(dtype):
        raise InputError(f"{column.name!r} is a tally of two classes. Tally after `per_class`.")
    if isinstance(dtype, pl.Struct):
        names = [field.name for field in dtype.fields]
        check_width(len(names))
        check_not_spark_vector(column, "")
        fields = zip(struct_fields(expr, len(names)), names, strict=True)
        return _PerClass([field.alias(name) for field, name in fields], names)
    if not isinstance(dtype, pl.List | pl.Array):
        return _PerClass([expr], None, column=column)
    if role == "label" and dtype.inner in TEXT:
        return _named_in_list(column, classes)
    if isinstance(dtype, pl.Array):
        check_width(dtype.size)
        entries = [expr.arr.get(position) for position in range(dtype.size)]
    else:
        check_width(
            width := width
            or _first_length(rows.head(_FIRST_ROWS), expr)
            or _first_length(rows, expr)
        )
        entries = [expr.list.get(position, null_on_oob=True) for position in range(width or 2)]
        check = partial(_check_lengths, name=column.name, width=len(entries))
        entries[0] = pl.map_batches(
            [entries[0], expr.list.len()], check, dtype.inner, is_elementwise=True
        )
    return _PerClass([e.alias(f"{column.name}[{n}]") for n, e in enumerate(entries)], None)


def _first_length(rows: pl.LazyFrame, lists: pl.Expr) -> int:
    """Return the length of the first list, which the dtype does not tell, or 0 without any."""
    return rows.select(lists.list.len().drop_nulls().head(1)).collect().sum().item()


def _numbered_classes(label: Column, width: int) -> list[str]:
    """Return the classes 0, 1, ... of scores without names, if no other order suggests itself."""
    numbers = [str(position) for position in range(width)]
    if label.dtype in TEXT:
        order = (
            list(label.dtype.categories) if isinstance(label.dtype, pl.Enum) else sorted(numbers)
        )
        if order != numbers and set(order) == set(numbers):
            raise InputError(
                f"The label {label.name!r} is text, so the scores may be in the order 0, 1, 2, ... "
                f"or in its own: {', '.join(order[:3])}, ... List their classes in `classes=`."
            )
    return numbers


def _without_minus_one(label: ByClass, sources: Sequence[Column]) -> str:
    """Return the code of a `label` argument that has nulls for -1."""

    def code(column: Column) -> str:
        flags, fix = f"pl.col({column.name!r})", "replace(-1, None)"
        if isinstance(column.dtype, pl.Array | pl.List):
            kind = "arr" if column.dtype == pl.Array else "list"
            return f"{flags}.{kind}.eval(pl.element().{fix})"
        if isinstance(column.dtype, pl.Struct):
            return f"{flags}.struct.with_fields(pl.field({list(column.dtype.to_schema())}).{fix})"
        return f"{flags}.{fix}"

    codes = list(map(code, sources))
    if isinstance(label, Mapping):
        entries = (f"{key!r}: {text}" for key, text in zip(label, codes, strict=False))
        return "{" + ", ".join(entries) + "}"
    return codes[0] if len(codes) == 1 else f"[{', '.join(codes)}]"


def _named_in_list(column: Column, classes: list[Any] | None) -> _PerClass:
    """Return a flag per class for a label that lists the names of each row's classes."""
    if classes is None:
        raise InputError(f"The label {column.name!r} lists names. Give their order in `classes=`.")
    names = column.expr.cast(pl.List(pl.String))
    rule = ClassLabel(replace(column, dtype=pl.String()), pl.Series(list(map(str, classes))))

    def known(lists: pl.Series) -> pl.Series:
        rule.classify(flat := lists.explode(empty_as_null=False), flat)
        return lists

    checked = names.map_batches(known, pl.List(pl.String), is_elementwise=True)
    sources = [checked, *[names] * (len(classes) - 1)]
    return _PerClass([s.list.contains(n) for s, n in zip(sources, rule.classes, strict=True)], None)


def _check_lengths(columns: Sequence[pl.Series], name: str, width: int) -> pl.Series:
    """Return the first of `columns`, after checking that the second's lengths are `width`."""
    entries, lengths = columns
    if len(others := lengths.filter(lengths != width)):
        raise InputError(
            f"{name!r} has a list of {others[0]} entries, where there are {width} classes. Give "
            "each row one entry for each class."
        )
    return entries


def _match_names(names: Sequence[Any], classes: Sequence[Any]) -> list[int] | None:
    """Return the position in `names` of each class, or None if they do not match.

    Shared prefixes and suffixes are ignored, so `y_cat` matches both `cat` and `cat_score`.
    """
    for spell in (_texts, _stems):
        spelled, wanted = spell(names), spell(classes)
        if len(set(spelled)) == len(wanted) and set(spelled) == set(wanted):
            return [spelled.index(name) for name in wanted]
    return None


def _texts(names: Sequence[Any]) -> list[str]:
    return list(map(str, names))


def _stems(names: Sequence[Any]) -> list[str]:
    """Return the names in lower case, without the prefix and the suffix that all share."""
    texts = [text.casefold() for text in _texts(names)]
    texts = [text.removeprefix(commonprefix(texts)) for text in texts]  # noqa: RUF071
    return [text.removesuffix(commonprefix([t[::-1] for t in texts])[::-1]) for text in texts]  # noqa: RUF071
