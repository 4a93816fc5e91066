"""Each cohort against the other cohorts of its dimension."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column, IntoColumn, IntoColumns, Resolver, require_distinct
from polars_roc._inputs.options import check_number
from polars_roc._inputs.rows import Inputs
from polars_roc._metrics import delong
from polars_roc._metrics.delong import ClusterSums, Estimate
from polars_roc._metrics.inference import TEST, VERDICT, Contrast, Inference
from polars_roc._metrics.interleave import interleave
from polars_roc._metrics.method import CLASS_SIZES, Chunk, Method, Schema, Scope, Values, floats
from polars_roc._metrics.partials import Partial
from polars_roc._metrics.score_interval import ScoreModel, correlation
from polars_roc._util.arrays import Array, differences, group_sum, ratio, share
from polars_roc._util.text import CROSSING, key_text
from polars_roc.errors import InputError

MAX_DIMENSIONS = 1000
MAX_CROSSED = 8


@dataclass(frozen=True)
class Cohorts(Method):
    dimensions: IntoColumn | Sequence[IntoColumns]
    inference: Inference
    reference: Any = None
    min_gap: float = 0.0

    def __post_init__(self) -> None:
        check_number("min_gap", self.min_gap, 0, 1)

    def schema(self, inputs: Inputs) -> Schema:
        names = dict.fromkeys(("dimension", "cohort"), pl.String())
        return names | floats("auc", "reference_auc") | TEST | VERDICT | CLASS_SIZES

    def inner_keys(self, resolver: Resolver) -> Sequence[Sequence[Column]]:
        items: Sequence[Any] = (
            self.dimensions if isinstance(self.dimensions, list | tuple) else [self.dimensions]
        )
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
        if isinstance(self.reference, Mapping) and (unknown := set(self.reference) - set(names)):
            raise InputError(f"`reference` names {sorted(unknown)}. Use dimensions from {names}.")
        return dimensions

    def evaluate(self, scope: Scope) -> Sequence[Iterable[Chunk]]:
        dimensions, models = range(len(scope.inner)), range(len(scope.inputs.scores))
        cohorts = [key_text(scope.cells(d).keys[len(scope.by) :]) for d in dimensions]
        references = self._references(scope, cohorts)
        results = [self._test(scope, m, d, references[d]) for m in models for d in dimensions]
        adjusted = self.inference.adjusted([result["p_value"] for result in results])

        schema = self.schema(scope.inputs)
        schema |= scope.inputs.missing_schema(schema)
        chunks = []
        for position, (result, p_adjusted) in enumerate(zip(results, adjusted, strict=True)):
            dimension = position % len(dimensions)
            verdict = self.inference.verdicts(
                result["diff"], p_adjusted, "above others", "below others", self.min_gap
            )
            if (is_reference := references[dimension]) is not None:
                verdict.scatter(is_reference.nonzero()[0], "reference")
            values: Values = {
                "dimension": pl.Series([_name(scope.inner[dimension])]).new_from_index(
                    0, len(verdict)
                ),
                "cohort": cohorts[dimension],
                **result,
                "p_adjusted": p_adjusted,
                "verdict": verdict,
                "n_missing": scope.cells(dimension).n_missing,
            }
            chunks.append([Chunk.of(schema, values, scope.parents(dimension))])
        return [interleave(chunks[m * len(dimensions) : (m + 1) * len(dimensions)]) for m in models]

    def _references(self, scope: Scope, cohorts: Sequence[pl.Series]) -> list[Array | None]:
        """Per dimension, which cells are the `reference` cohort; None where it has none."""
        found: list[Array | None] = []
        for columns, names in zip(scope.inner, cohorts, strict=True):
            is_named = isinstance(self.reference, Mapping)
            value = self.reference.get(_name(columns)) if is_named else self.reference
            matches = (
                np.zeros(0) if value is None else names.eq_missing(_text(value, columns)).to_numpy()
            )
            found.append(matches if matches.any() else None)
            if is_named and value is not None and found[-1] is None:
                raise _no_such_cohort(value, names)
        if self.reference is not None and all(matches is None for matches in found):
            raise _no_such_cohort(self.reference, pl.concat(cohorts))
        return found

    def _test(
        self, scope: Scope, model: int, dimension: int, is_reference: Array | None
    ) -> Partial:
        ranking, parents = scope.ranking(model, dimension), scope.parents(dimension)
        own, _ = delong.estimate_rows(ranking)
        weight = (own.rows.sum(axis=0) if is_reference is None else is_reference) * ~np.isnan(
            own.auc
        )
        weight, cross = weight.astype(np.float64), np.zeros(len(weight))
        if scope.inputs.cluster:
            cells = np.arange(len(weight))
            feed = ranking, partial(delong.influences, aucs=own.auc, parents=parents, members=cells)
            terms = partial(_cross_terms, weight)
            sums = delong.sum_clusters(scope, [feed], scope.segments.size, len(cells), terms)
            own, cross = delong.with_clusters(own, sums), sums["cross"]

        contrast = self._against_others(own, weight, cross, scope, dimension)
        sizes = dict(zip(CLASS_SIZES, own.rows, strict=True))
        return (
            {"auc": own.auc, "reference_auc": contrast.second.auc}
            | self.inference.test(contrast)
            | sizes
        )

    def _against_others(
        self, own: Estimate, weight: Array, cross: Array, scope: Scope, dimension: int
    ) -> Contrast:
        """Hold each cell against the mean, by `weight`, of the other cells of its segment."""

        def others(values: Array) -> Array:
            values = np.where(weight > 0, values, 0)
            return scope.sum(values, dimension)[scope.parents(dimension)] - values

        def mean_of_variances(values: Array) -> Array:
            return np.maximum(others(weight**2 * values), 0) / rest**2

        model, rest = ScoreModel.of(own, self.inference.level), others(weight)
        rest = np.where(rest > 0, rest, np.nan)
        aucs = np.clip(others(weight * own.auc) / rest, 0, 1)
        # A cohort with one row in a class has no variance of its own; the model's stands in.
        separate = mean_of_variances(
            np.where(np.isnan(own.variance), model.variance(), own.variance)
        )
        between = (others(weight * cross) - weight * cross) / rest**2
        variance, covariance = np.maximum(separate + between, 0), cross / rest
        scale = np.where(separate > 0, share(variance, separate), 1)
        reference = ScoreModel(
            aucs, *(mean_of_variances(v) * scale for v in (model.flat, model.curved))
        )

        units = np.minimum(own.units.min(axis=0), np.minimum(*map(others, own.units)))
        sizes = own.rows.sum(axis=0) if own.clusters is None else own.clusters
        welch = ratio(
            (own.variance + variance) ** 2,
            ratio(own.variance**2, sizes - 1) + ratio(variance**2, others(sizes) - 1),
        )
        return Contrast(
            model,
            reference,
            np.maximum(own.variance + variance - 2 * covariance, 0),
            correlation(own.variance, variance, covariance, units),
            units,
            np.where(welch > 0, welch, np.inf),
        )


def _cross_terms(weight: Array, sums: ClusterSums) -> Partial:
    """A cluster's influence on a cohort, times its weighted influence on the other cohorts."""
    influence = sums.influence.sum(axis=0)
    weighted = weight[sums.member] * influence
    total = group_sum(weighted, sums.cluster_offsets).repeat(differences(sums.cluster_offsets))
    return {"cross": influence * (total - weighted)}


def _name(columns: Sequence[Column]) -> str:
    return CROSSING.join(column.name for column in columns)


def _text(value: Any, columns: Sequence[Column]) -> str | None:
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


def _no_such_cohort(value: Any, names: pl.Series) -> InputError:
    examples = names.unique(maintain_order=True).head(8).to_list()
    return InputError(f"`reference` is {value!r}, which is no cohort. Use one such as {examples}.")
