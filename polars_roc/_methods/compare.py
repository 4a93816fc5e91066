"""Each model against a baseline: another score, the best of the others, or a known value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Real

import numpy as np

from polars_roc._inference.estimate import Estimate, Pair, Pairs
from polars_roc._inference.gate import gate
from polars_roc._inference.inference import Inference
from polars_roc._inference.measure import measure, measure_pairs, pair_views
from polars_roc._inputs.columns import Column, IntoColumn
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_number
from polars_roc._methods import results
from polars_roc._methods.analysis import Analysis, Table, pick
from polars_roc._methods.method import Views
from polars_roc._methods.result_rows import ResultRows
from polars_roc._metrics.catalog import IntoGaps
from polars_roc._util.arrays import Array
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

_VERDICTS = {"higher": ("better", "worse"), "lower": ("worse", "better"), None: ("higher", "lower")}


@dataclass(frozen=True)
class Compare(Analysis):
    """`known` is the baseline, if that is a number."""

    known: float | None = None
    margin: IntoGaps | None = None
    with_verdicts: bool = True

    def __post_init__(self) -> None:
        self.metrics.require_variance()
        if self.margin is not None:
            self.metrics.gaps("margin", self.margin)
        for metric in self.metrics if self.known is not None else ():
            check_number("baseline", self.known, *metric.limits)

    @property
    def result(self) -> results.Declaration:
        declare = results.comparison if self.with_verdicts else results.paired_test
        return declare(self.metrics.name, with_margin=self.margin is not None)

    @property
    def relates_segments(self) -> bool:
        return self.inference.adjust is not None

    def copies(self, inputs: Inputs) -> int:
        if self.known is not None:
            return super().copies(inputs)
        return (3 if inputs.cluster is None else 7) + len(self.metrics) // 3

    def views(self, inputs: Inputs) -> Views:
        if inputs.baseline is None:
            return super().views(inputs)
        pairs = ([inputs.baseline, score] for score in inputs.scores)
        return (view for pair in pairs for view in pair_views(self.metrics, pair, inputs))

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        [grouping] = groupings
        by_model = [self._tables(grouping, score) for score in grouping.inputs.scores]
        families = by_model if grouping.is_overall else [list(chain(*by_model))]
        return self._judged(grouping, by_model, families)

    def _tables(self, grouping: Grouping, score: Column) -> list[Table]:
        if (baseline := grouping.inputs.baseline) is None:
            estimates = measure(grouping, self.metrics, score)
            return [self._table(grouping, score, each, self.inference) for each in estimates]
        by_metric = measure_pairs(grouping, self.metrics, [baseline, score], lambda _: [(1, 0)])
        return [self._table(grouping, score, pairs[1, 0], self.inference) for pairs in by_metric]

    def _table(
        self, grouping: Grouping, score: Column, compared: Estimate | Pair, inference: Inference
    ) -> Table:
        """Return the columns before adjustment: of a pair, or against the `known` value."""
        baseline: Estimate | float
        if isinstance(compared, Pair):
            (model, baseline, *_), test = compared, inference.test_pair(compared)
            reference = compared.baseline.value
        else:
            assert self.known is not None
            model, baseline = compared, float(self.known)
            test, reference = (
                inference.test_against(model, baseline),
                np.full(grouping.size, baseline),
            )
        table = self.table(model, grouping, score) | test._asdict()
        if self.margin is not None:
            margin = self.metrics.gaps("margin", self.margin)[model.metric.name]
            table |= gate(model, baseline, test, margin, inference)._asdict()
        return table | {"reference": reference, "better": model.metric.better}

    def _judged(
        self, grouping: Grouping, by_model: list[list[Table]], families: list[list[Table]]
    ) -> Sequence[Iterable[ResultRows]]:
        """Return each model's rows, with p-values adjusted within each family."""
        for family in families:
            for table, p_adjusted in zip(family, self.adjust(family), strict=True):
                words = _VERDICTS[table["better"]]
                table["p_adjusted"] = p_adjusted
                table["verdict"] = self.inference.verdicts(table["diff"], p_adjusted, *words)
        schema = self.result.schema(grouping.inputs)
        return [[self.rows_of(schema, tables, grouping.codes)] for tables in by_model]


@dataclass(frozen=True)
class CompareWithBest(Compare):
    """Each model against the best of the others in each segment, after Hsu (1984).

    Any of the others could have been the best, so the risk is divided between them. Only one model
    is truly the best, so it need not be divided again between the rows of the models.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if names := [metric.name for metric in self.metrics if metric.better is None]:
            raise InputError(f"`{names[0]}` has no better way, and so no best. Pass a `baseline`.")

    @property
    def result(self) -> results.Declaration:
        return super().result.extended(before=("baseline",))

    def check(self, inputs: Inputs) -> None:
        super().check(inputs)
        if len(inputs.scores) < 2:
            raise InputError("Pass a `baseline`, or several scores to hold against each other.")
        if inputs.is_tallied:
            raise InputError(
                "Pairing needs each row, and these are tallies. Pass a number as `baseline`."
            )
        inputs.require_same_rows()

    def copies(self, inputs: Inputs) -> int:
        return super().copies(inputs) + len(inputs.scores) * len(self.metrics)

    def views(self, inputs: Inputs) -> Views:
        return pair_views(self.metrics, inputs.scores, inputs)

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        [grouping] = groupings
        scores = grouping.inputs.scores
        by_metric = measure_pairs(grouping, self.metrics, scores, _with_best)
        by_model = [
            [self._against_best(grouping, n, pairs) for pairs in by_metric]
            for n in range(len(scores))
        ]
        return self._judged(grouping, by_model, by_model)

    def _against_best(self, grouping: Grouping, position: int, pairs: Pairs) -> Table:
        scores, estimates = (
            grouping.inputs.scores,
            {a: pair.model for (a, _), pair in pairs.items()},
        )
        best, n_others = _best_others(list(estimates.values()))[position], len(scores) - 1
        inference = replace(self.inference, level=1 - (1 - self.inference.level) / n_others)
        rivals = [b for a, b in pairs if a == position]
        tables = [
            self._table(grouping, scores[position], pairs[position, rival], inference)
            | {"baseline": np.full(grouping.size, scores[rival].name)}
            for rival in rivals
        ]
        table = pick(tables, np.searchsorted(rivals, best))
        return table | {"p_value": np.minimum(table["p_value"] * n_others, 1)}


def _best_others(estimates: Sequence[Estimate]) -> Array:
    """Return, by model and segment, the position of the best other model, or the first of those."""
    sign = -1 if estimates[0].metric.better == "higher" else 1
    # Rounded, equal models are equal on every engine.
    first, second = np.argsort(
        [(sign * e.value).round(11) for e in estimates], axis=0, kind="stable"
    )[:2]
    return np.where(np.arange(len(estimates))[:, None] == first, second, first)


def _with_best(estimates: Sequence[Estimate]) -> list[tuple[int, int]]:
    """Return the pairs that some segment needs, in order. Without segments, each model gets one."""
    return [
        (model, rival)
        for model, best in enumerate(_best_others(estimates))
        for rival in np.unique(best).tolist() or [int(model == 0)]
    ]


def split_baseline(baseline: IntoColumn | float | None) -> tuple[IntoColumn | None, float | None]:
    """Return the score column, or else the known value."""
    return (None, baseline) if isinstance(baseline, Real) else (baseline, None)  # type: ignore[return-value]
