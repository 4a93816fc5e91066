"""A call's arguments as the user gave them, and the inputs that they come to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from polars_roc._inputs.columns import Column, IntoColumn, IntoColumns
from polars_roc._inputs.labels import BinaryLabel
from polars_roc._inputs.rows import Inputs, LabelRule, Missing
from polars_roc._inputs.threshold_frame import read_thresholds


@dataclass(frozen=True)
class Call:
    """What expressions and frames have in common. `classes` replaces the rule for two labels."""

    label: IntoColumn
    score: IntoColumns
    positive: object = None
    weight: IntoColumn | None = None
    count: IntoColumn | None = None
    missing: Missing = "raise"
    cluster: IntoColumn | None = None
    baseline: IntoColumn | None = None
    threshold: object = None
    classes: Callable[[Column, Sequence[Column]], LabelRule] | None = None

    @property
    def optional_columns(self) -> dict[str, IntoColumn]:
        """The other column arguments that were given, by role."""
        roles = {role: getattr(self, role) for role in ("baseline", "weight", "count", "cluster")}
        return {role: argument for role, argument in roles.items() if argument is not None}

    def inputs(
        self,
        label: Column,
        scores: Sequence[Column],
        others: dict[str, Column],
        by: Sequence[Column],
    ) -> Inputs:
        count = others.get("count")
        return Inputs(
            self.classes(label, scores)
            if self.classes
            else BinaryLabel(label, self.positive, count),
            scores,
            others.get("baseline"),
            others.get("weight"),
            count,
            others.get("cluster"),
            self.missing,
            None if self.threshold is None else read_thresholds(self.threshold, by),
            is_segmented=bool(by),
        )
