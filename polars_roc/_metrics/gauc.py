"""The average of many small AUCs, one per user or query."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column, IntoColumns, Resolver
from polars_roc._inputs.options import check_choice
from polars_roc._inputs.rows import Inputs
from polars_roc._metrics.auc import area, auc
from polars_roc._metrics.method import Schema, Scope, SegmentMethod, Values, floats
from polars_roc._metrics.partials import gather
from polars_roc._ranking.ranking import Ranking
from polars_roc._util.arrays import ratio

GroupAverage: TypeAlias = Literal["rows", "positives", "equal"]


@dataclass(frozen=True)
class Gauc(SegmentMethod):
    group: IntoColumns
    average: GroupAverage = "rows"

    def __post_init__(self) -> None:
        check_choice("average", self.average, get_args(GroupAverage))

    def schema(self, inputs: Inputs) -> Schema:
        return floats("gauc") | {"groups_used": pl.Int64(), "groups_total": pl.Int64()}

    def inner_keys(self, resolver: Resolver) -> Sequence[Sequence[Column]]:
        return [resolver.some(self.group, "group")]

    def measure(self, ranking: Ranking, scope: Scope) -> Values:
        partials = gather(ranking, area)
        aucs, positives = auc(partials), partials.max("total_pos")
        rows, is_used = positives + partials.max("total_neg"), ~np.isnan(aucs)
        weight = {"rows": rows, "positives": positives, "equal": 1.0}[self.average] * is_used
        return {
            "gauc": ratio(scope.sum(np.where(is_used, aucs, 0) * weight), scope.sum(weight)),
            "groups_used": scope.sum(is_used),
            "groups_total": scope.sum(rows > 0),
        }
