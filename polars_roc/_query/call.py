"""A call's arguments as the user gave them, and the inputs that they come to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from polars_roc._inputs.columns import Column, IntoColumn, IntoColumns, Resolver
from polars_roc._inputs.inputs import GroupAverage, Inputs, LabelRule, Missing
from polars_roc._inputs.labels import BinaryLabel, CountedLabel
from polars_roc._inputs.scores import IntoDirection, check_direction, check_not_sources, directed
from polars_roc._inputs.tallies import check_options, is_tally, untallied
from polars_roc._inputs.threshold_frame import read_thresholds
from polars_roc._metrics.metric import Metric
from polars_roc.errors import InputError

_OPTIONAL = "baseline", "weight", "count", "trials", "cluster", "cost_fp", "cost_fn"


@dataclass(frozen=True)
class Call:
    """What expressions and frames have in common. `classes` replaces the rule for two labels."""

    label: IntoColumn
    score: IntoColumns
    positive: object = None
    direction: IntoDirection = "higher"
    weight: IntoColumn | None = None
    count: IntoColumn | None = None
    trials: IntoColumn | None = None
    missing: Missing = "raise"
    cluster: IntoColumn | None = None
    baseline: IntoColumn | None = None
    threshold: object = None
    cost_fp: IntoColumn | None = None
    cost_fn: IntoColumn | None = None
    classes: Callable[[Column], LabelRule] | None = None
    term_columns: Sequence[str] = ()
    group: IntoColumns | None = None
    average: GroupAverage = "rows"

    @property
    def optional_columns(self) -> dict[str, IntoColumn]:
        """The other column arguments that were given, by role."""
        return {r: given for r in _OPTIONAL if (given := getattr(self, r)) is not None}

    def measuring(
        self, metrics: Sequence[Metric], threshold: object, baseline: IntoColumn | None = None
    ) -> "Call":
        columns = tuple(dict.fromkeys(name for metric in metrics for name in metric.columns))
        return replace(self, threshold=threshold, baseline=baseline, term_columns=columns)

    def grouped(self, group: IntoColumns | None, average: GroupAverage) -> "Call":
        if group is None and average != "rows":
            raise InputError("`average` says how to weigh groups. Pass `group` too.")
        return replace(self, group=group, average=average)

    def with_costs(self, fp: IntoColumn | None = None, fn: IntoColumn | None = None) -> "Call":
        return replace(self, cost_fp=fp, cost_fn=fn)

    def resolved(self, resolver: Resolver, by: IntoColumns | None) -> tuple[Inputs, list[Column]]:
        """Return the inputs and the keys, resolved against a frame's schema."""
        label, scores = resolver.one(self.label, "label"), resolver.some(self.score, "score")
        for score in scores:
            if is_tally(score.dtype):  # Before their columns are missed: a tally has none of them.
                check_options(score.name, self.optional_columns)
        others = {role: resolver.one(given, role) for role, given in self.optional_columns.items()}
        check_direction(self.direction, resolver.names)
        keys = resolver.many(by, "by")
        term_columns = resolver.many(list(self.term_columns), "metric")
        group = [] if self.group is None else resolver.some(self.group, "group")
        return self.inputs(label, scores, others, keys, term_columns, group), keys

    def inputs(
        self,
        label: Column,
        scores: Sequence[Column],
        others: dict[str, Column],
        by: Sequence[Column] = (),
        term_columns: Sequence[Column] = (),
        group: Sequence[Column] = (),
    ) -> Inputs:
        def as_score(column: Column) -> Column:
            return directed(untallied(column), self.direction)

        check_not_sources(self.direction, [*scores, *filter(None, [others.get("baseline")])])
        thresholds = None
        if self.threshold is not None:
            thresholds = read_thresholds(self.threshold, by, self.direction)
        return Inputs(
            self._label_rule(label, others),
            list(map(as_score, scores)),
            missing=self.missing,
            thresholds=thresholds,
            is_segmented=bool(by or group),
            term_columns=term_columns,
            group=group,
            average=self.average,
            **{r: as_score(c) if r == "baseline" else c for r, c in others.items()},  # type: ignore[arg-type]
        )

    def _label_rule(self, label: Column, others: dict[str, Column]) -> LabelRule:
        if self.classes:
            return self.classes(label)
        if "trials" not in others:
            return BinaryLabel(label, self.positive, others.get("count"))
        if self.positive is not None:
            raise InputError("With `trials` the label counts the positives. Leave `positive` out.")
        return CountedLabel(label, others["trials"])
