"""Each cohort against the other cohorts of its dimension."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import polars as pl

from polars_roc._inference.inference import Contrast, Inference
from polars_roc._inference.measure import measure, views_for
from polars_roc._inference.others import against_others, reference_weights, siblings
from polars_roc._inference.variance import Estimate, row_estimates
from polars_roc._inputs.columns import Column, IntoColumn, IntoColumns, Resolver, require_distinct
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_number
from polars_roc._methods import results
from polars_roc._methods.method import Method, Views
from polars_roc._methods.result_rows import ResultRows, Values, interleave, row_counts
from polars_roc._metrics.metric import Metric
from polars_roc._util.arrays import Array
from polars_roc._util.text import CROSSING, key_text
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

MAX_DIMENSIONS = 1000
MAX_CROSSED = 8
MAX_FRACTIONS = 1000


@dataclass(frozen=True)
class Cohorts(Method):
    metric: Metric
    dimensions: IntoColumn | Sequence[IntoColumns]
    inference: Inference
    reference: object = None
    min_gap: float = 0.0

    def __post_init__(self) -> None:
        low, high = self.metric.limits
        check_number("min_gap", self.min_gap, 0, high - low)

    @property
    def result(self) -> results.Declaration:
        return results.cohorts(self.metric.name)

    @property
    def relates_segments(self) -> bool:
        # A `reference` need only occur in some segment.
        return self.inference.adjust is not None or self.reference is not None

    def check(self, inputs: Inputs) -> None:
        self.metric.check(inputs)

    def views(self, inputs: Inputs) -> Views:
        return (
            v
            for s in inputs.scores
            for v in views_for([self.metric], s, inputs, with_variance=True)
        )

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
        inputs, name = groupings[0].inputs, self.metric.name
        cohorts = [_cohort_names(grouping) for grouping in groupings]
        references = self._references(groupings, cohorts)
        dimensions = list(zip(groupings, cohorts, references, strict=True))
        contrasts = [
            self._contrast(grouping, score, is_reference)
            for score in inputs.scores
            for grouping, _, is_reference in dimensions
        ]
        tests = [self.inference.test(contrast) for _, contrast in contrasts]
        adjusted = self.inference.adjusted([test.p_value for test in tests])

        results = []
        for (score, (grouping, names, is_reference)), (own, contrast), test, p_adjusted in zip(
            product(inputs.scores, dimensions), contrasts, tests, adjusted, strict=True
        ):
            verdict = self.inference.verdicts(
                self.metric, test.diff, p_adjusted, "above others", "below others", self.min_gap
            )
            if is_reference is not None:
                verdict.scatter(is_reference.nonzero()[0], "reference")
            values: Values = {
                "dimension": pl.Series([_name(grouping.inner)]).new_from_index(0, len(verdict)),
                "cohort": names,
                name: own.value,
                f"reference_{name}": contrast.second.value,
                **test._asdict(),
                "p_adjusted": p_adjusted,
                "verdict": verdict,
                **row_counts(own.totals, grouping, score),
            }
            results.append(
                [ResultRows.of(self.result.schema(inputs), values, grouping.parent_codes)]
            )
        each = len(groupings)
        return [interleave(results[start : start + each]) for start in range(0, len(results), each)]

    def _contrast(
        self, grouping: Grouping, score: Column, is_reference: Array | None
    ) -> tuple[Estimate, Contrast]:
        [measured] = measure(grouping, [self.metric], score, with_variance=True)
        [by_row] = row_estimates([measured])
        weight = reference_weights(by_row, is_reference)
        found = siblings(grouping, measured, by_row, weight)
        return found.estimate, against_others(grouping, found, weight, self.inference.level)

    def _reference_names(self, columns: Sequence[Column]) -> list[str]:
        """Return the keys of `reference` that give a dimension's cohort: its own, or its parts'."""
        given = self.reference if isinstance(self.reference, Mapping) else {}
        choices = [_name(columns)], [column.name for column in columns]
        return next((names for names in choices if all(name in given for name in names)), [])

    def _references(
        self, groupings: Sequence[Grouping], cohorts: Sequence[pl.Series]
    ) -> list[Array | None]:
        """Per dimension, which segments are the `reference` cohort; None where it has none."""
        found: list[Array | None] = []
        for grouping, names in zip(groupings, cohorts, strict=True):
            value = self.reference
            if is_named := isinstance(self.reference, Mapping):
                parts = [self.reference[name] for name in self._reference_names(grouping.inner)]
                value = parts[0] if len(parts) == 1 else parts or None
            if value is None:
                found.append(None)
                continue
            matches = names.eq_missing(_text(value, grouping.inner)).to_numpy()
            found.append(matches if matches.any() else None)
            if is_named and found[-1] is None:
                raise _no_such_cohort(value, names)
        if self.reference is not None and all(matches is None for matches in found):
            raise _no_such_cohort(self.reference, pl.concat(cohorts))
        return found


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
    """A cohort, given as text or by its key values, as the `cohort` column spells it."""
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
