"""Each cohort against the other cohorts of its dimension."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import polars as pl

from polars_roc._inference.contrasts import against_others, reference_weights
from polars_roc._inference.measure import measure
from polars_roc._inputs.columns import Column, IntoColumn, IntoColumns, Resolver, require_distinct
from polars_roc._methods import results
from polars_roc._methods.analysis import Analysis, Table
from polars_roc._methods.result_rows import ResultRows, interleave
from polars_roc._metrics.catalog import IntoGaps
from polars_roc._util.arrays import Array
from polars_roc._util.text import CROSSING, key_text
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

MAX_DIMENSIONS = 1000
MAX_CROSSED = 8
MAX_FRACTIONS = 1000


@dataclass(frozen=True)
class Cohorts(Analysis):
    dimensions: IntoColumn | Sequence[IntoColumns]
    reference: object = None
    min_gap: IntoGaps = 0.0

    def __post_init__(self) -> None:
        self.metrics.require_variance()
        self.metrics.gaps("min_gap", self.min_gap, 0)

    @property
    def result(self) -> results.Declaration:
        return results.cohorts(self.metrics.name)

    @property
    def relates_segments(self) -> bool:
        # A `reference` need only occur in some segment.
        return self.inference.adjust is not None or self.reference is not None

    def inner_keys(self, resolver: Resolver) -> Sequence[Sequence[Column]]:
        given = self.dimensions
        items = [given] if isinstance(given, str) or not isinstance(given, Sequence) else given
        dimensions = []
        for item in items:
            columns = resolver.some(item, "dimensions")
            dimensions += [columns] if isinstance(item, list | tuple) else [[c] for c in columns]
            if len(dimensions) > MAX_DIMENSIONS or len(dimensions[-1]) > MAX_CROSSED:
                raise InputError(
                    f"`dimensions` is limited to {MAX_DIMENSIONS:,} dimensions of at most "
                    f"{MAX_CROSSED} crossed columns each. Pass fewer."
                )
        if not dimensions:
            raise InputError("`dimensions` selects no column. Name at least one.")
        names = [_name(columns) for columns in dimensions]
        require_distinct(names, "dimensions")
        usable = {name for columns in dimensions for name in self._reference_names(columns)}
        if isinstance(self.reference, Mapping) and (unknown := set(self.reference) - usable):
            raise InputError(f"`reference` names {sorted(unknown)}. Use dimensions from {names}.")
        return dimensions

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        inputs, cohorts = groupings[0].inputs, list(map(_cohort_names, groupings))
        dimensions = list(
            zip(groupings, cohorts, self._references(groupings, cohorts), strict=True)
        )
        by_model = [[self._tables(score, *each) for each in dimensions] for score in inputs.scores]
        family = [table for by_dimension in by_model for table in chain(*by_dimension)]
        self.judge(family, "above others", "below others", self.min_gap)
        schema = self.result.schema(inputs)
        return [
            interleave(
                [
                    [self.rows_of(schema, tables, grouping.parent_codes)]
                    for grouping, tables in zip(groupings, by_dimension, strict=True)
                ]
            )
            for by_dimension in by_model
        ]

    def _tables(
        self, score: Column, grouping: Grouping, cohorts: pl.Series, is_reference: Array | None
    ) -> list[Table]:
        tables = []
        for estimate in measure(grouping, self.metrics, score):
            weight = reference_weights(estimate, is_reference)
            contrast = against_others(grouping, estimate, weight, self.inference.level)
            tables.append(
                self.table(estimate, grouping, score)
                | self.inference.test(contrast)._asdict()
                | {"dimension": _name(grouping.inner), "cohort": cohorts}
                | {"reference": contrast.second.value, "is_reference": is_reference}
            )
        return tables

    def _reference_names(self, columns: Sequence[Column]) -> list[str]:
        """Return the keys of `reference` that give a dimension's cohort: its own, or its parts'."""
        given = self.reference if isinstance(self.reference, Mapping) else {}
        choices = [_name(columns)], [column.name for column in columns]
        return next((names for names in choices if all(name in given for name in names)), [])

    def _references(
        self, groupings: Sequence[Grouping], cohorts: Sequence[pl.Series]
    ) -> list[Array | None]:
        """Return, per dimension, which segments are the `reference` cohort, if it has that."""
        references: list[Array | None] = []
        for grouping, names in zip(groupings, cohorts, strict=True):
            value = self.reference
            if is_named := isinstance(self.reference, Mapping):
                parts = [self.reference[name] for name in self._reference_names(grouping.inner)]
                value = parts[0] if len(parts) == 1 else parts or None
            if value is None:
                references.append(None)
                continue
            matches = names.eq_missing(_text(value, grouping.inner)).to_numpy()
            references.append(matches if matches.any() else None)
            if is_named and references[-1] is None:
                raise _no_such_cohort(value, names)
        if self.reference is not None and all(matches is None for matches in references):
            raise _no_such_cohort(self.reference, pl.concat(cohorts))
        return references


def _cohort_names(grouping: Grouping) -> pl.Series:
    keys = grouping.segments.keys[len(grouping.by) :]
    for column, key in zip(grouping.inner, keys, strict=True):
        if key.dtype.is_float() and key.filter(key != key.round()).n_unique() > MAX_FRACTIONS:
            raise InputError(
                f"The dimension {column.name!r} has {key.n_unique():,} different values, so each "
                f"cohort is tiny. Cut it into ranges, as `qcut` does: "
                f"`pl.col({column.name!r}).bin_quantiles(5, labels=False)`. Or let `weak_spots` "
                "find the ranges."
            )
    return key_text(keys)


def _name(columns: Sequence[Column]) -> str:
    return CROSSING.join(column.name for column in columns)


def _text(value: object, columns: Sequence[Column]) -> str | None:
    """Return a cohort, given as text or by its keys, as the `cohort` column spells it."""
    values = value if isinstance(value, list | tuple) else [value]
    if isinstance(value, str) or len(values) != len(columns):
        return str(value)
    keys = []
    for part, column in zip(values, columns, strict=True):
        fitted = pl.Series([part]).cast(column.dtype, strict=False)
        keys.append(fitted if column.dtype.is_float() or fitted[0] == part else pl.Series([part]))
    text: str | None = key_text(keys)[0]
    return text


def _no_such_cohort(value: object, names: pl.Series) -> InputError:
    examples = names.unique(maintain_order=True).head(8).to_list()
    return InputError(f"`reference` is {value!r}, which is no cohort. Use one such as {examples}.")
