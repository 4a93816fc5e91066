"""AUC for more than two classes, as an average of two-class AUCs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from typing import Literal, TypeAlias, get_args

import numpy as np

from polars_roc._inputs.classes import ClassLabel
from polars_roc._inputs.columns import Column
from polars_roc._inputs.options import check_choice
from polars_roc._inputs.rows import Inputs
from polars_roc._inputs.scores import threshold_dtype
from polars_roc._metrics.auc import area, auc
from polars_roc._metrics.method import Chunk, Method, Schema, Scope, Values, floats
from polars_roc._metrics.partials import gather
from polars_roc._ranking.keys import to_keys
from polars_roc._ranking.layout import Grouped, View
from polars_roc._ranking.records import Records
from polars_roc._util.arrays import Array, ratio
from polars_roc.errors import InputError

Scheme: TypeAlias = Literal["ovr", "ovo"]
ClassAverage: TypeAlias = Literal["macro", "weighted", "micro"] | None

MAX_CLASSES = {"ovr": 10_000, "ovo": 200}


@dataclass(frozen=True)
class MulticlassAuc(Method):
    scheme: Scheme = "ovr"
    average: ClassAverage = "macro"

    def __post_init__(self) -> None:
        check_choice("scheme", self.scheme, get_args(Scheme))
        check_choice("average", self.average, ("macro", "weighted", "micro", None))
        if self.scheme == "ovo" and self.average == "micro":
            raise InputError('`average="micro"` pools one-vs-rest rows. Use `scheme="ovr"`.')

    def schema(self, inputs: Inputs) -> Schema:
        return ({} if self.average else {"class": inputs.label.column.dtype}) | floats("auc")

    def check(self, inputs: Inputs, by: Sequence[Column]) -> None:
        if len(inputs.scores) > MAX_CLASSES[self.scheme]:
            raise InputError(
                f"`score` has {len(inputs.scores):,} classes; the limit for {self.scheme!r} is "
                f"{MAX_CLASSES[self.scheme]:,}. Merge rare classes."
            )
        if self.average == "micro":
            threshold_dtype(inputs.scores)

    def records_per_row(self, inputs: Inputs) -> int:
        return 2 * len(inputs.scores) if self.average == "micro" else 1

    def views(self, inputs: Inputs) -> Sequence[View]:
        scores = inputs.scores
        if self.average == "micro":
            return [partial(_pooled, scores)]
        if self.scheme == "ovr":
            return [partial(_against_rest, score, own) for own, score in enumerate(scores)]
        pairs = permutations(range(len(scores)), 2)
        return [partial(_against_one, scores[own], own, other) for own, other in pairs]

    def evaluate(self, scope: Scope) -> Sequence[Iterable[Chunk]]:
        schema, label = self.schema(scope.inputs), scope.inputs.label
        assert isinstance(label, ClassLabel)
        n_classes, n_segments = len(label.classes), scope.segments.size
        per_class = 1 if self.scheme == "ovr" or self.average == "micro" else n_classes - 1
        n_views = 1 if self.average == "micro" else n_classes * per_class

        # Per class: the weighted sum of its AUCs, and the sum of their weights.
        sums, weights = np.zeros((2, n_views // per_class, n_segments))
        for view in range(n_views):
            partials = gather(scope.ranking(view), area)
            aucs, weight = auc(partials), np.ones(n_segments)
            if self.average == "weighted":
                weight = partials.max("total_pos") + partials.max("total_neg") * (
                    self.scheme == "ovo"
                )
            sums[view // per_class] += np.nan_to_num(aucs) * weight
            weights[view // per_class] += ~np.isnan(aucs) * weight

        if self.average:
            return [[Chunk.of(schema, {"auc": ratio(sums.sum(axis=0), weights.sum(axis=0))})]]
        classes = label.classes.gather(np.tile(np.arange(n_classes), n_segments))
        values: Values = {"class": classes, "auc": ratio(sums, weights).T.ravel()}
        return [[Chunk.of(schema, values, np.arange(n_segments).repeat(n_classes))]]


def _against_rest(score: Column, own: int, grouped: Grouped, key: Array | None = None) -> Records:
    key = grouped.keys(score) if key is None else key
    return grouped.records(key, positive=grouped.rows.class_array() == own)


def _against_one(score: Column, own: int, other: int, grouped: Grouped) -> Records:
    classes = grouped.rows.class_array()
    rows = ((classes == own) | (classes == other)).nonzero()[0]
    pair = grouped.records(classes).take(rows)
    key = to_keys(grouped.rows.values[score.slot].gather(rows))
    return replace(pair, key=key, positive=pair.positive == own)


def _pooled(scores: Sequence[Column], grouped: Grouped) -> Records:
    dtype = threshold_dtype(scores)
    return Records.concat(
        [
            _against_rest(score, own, grouped, to_keys(grouped.rows.values[score.slot].cast(dtype)))
            for own, score in enumerate(scores)
        ]
    )
