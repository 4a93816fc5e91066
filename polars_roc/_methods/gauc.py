"""The average of many small AUCs, one per user or query."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from polars_roc._inference.measure import measure
from polars_roc._inputs.columns import Column, IntoColumns, Resolver
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_choice
from polars_roc._methods.method import PerSegment, Views
from polars_roc._methods.result_rows import Values
from polars_roc._methods.results import GAUC
from polars_roc._metrics.auc import Auc
from polars_roc._reduce.ranking.views import ByScore
from polars_roc._util.arrays import ratio
from polars_roc.engines.grouping import Grouping

GroupAverage: TypeAlias = Literal["rows", "positives", "equal"]


@dataclass(frozen=True)
class Gauc(PerSegment):
    group: IntoColumns
    average: GroupAverage = "rows"

    result = GAUC

    def __post_init__(self) -> None:
        check_choice("average", self.average, get_args(GroupAverage))

    def inner_keys(self, resolver: Resolver) -> Sequence[Sequence[Column]]:
        return [resolver.some(self.group, "group")]

    def views(self, inputs: Inputs) -> Views:
        return map(ByScore, inputs.scores)

    def values(self, grouping: Grouping, score: Column) -> Values:
        [auc], add = measure(grouping, [Auc()], score), grouping.sum_by_parent
        rows, is_used = auc.totals.pos + auc.totals.neg, ~np.isnan(auc.value)
        weight = {"rows": rows, "positives": auc.totals.pos, "equal": 1.0}[self.average] * is_used
        return {
            "gauc": ratio(add(np.where(is_used, auc.value, 0) * weight), add(weight)),
            "groups_used": add(is_used),
            "groups_total": add(rows > 0),
        }
