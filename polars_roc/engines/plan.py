"""What a call asks an engine for: from one read, some views under each list of keys."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from polars_roc._inputs.batch import Batch, Segments
from polars_roc._inputs.columns import Column, Columns
from polars_roc._inputs.inputs import Inputs
from polars_roc._reduce.ranking.views import View
from polars_roc._reduce.sums.views import SumView


@dataclass(frozen=True, slots=True)
class GroupingPlan:
    """The key columns of one grouping, and its rankings and sums."""

    keys: Sequence[Column]
    ranked: Sequence[View]
    summed: Sequence[SumView]

    @property
    def views(self) -> list[View | SumView]:
        return [*self.ranked, *self.summed]

    @staticmethod
    def of(keys: Sequence[Column], views: Iterable[View | SumView]) -> GroupingPlan:
        distinct = dict.fromkeys(views)
        ranked = [view for view in distinct if isinstance(view, View)]
        return GroupingPlan(keys, ranked, [view for view in distinct if isinstance(view, SumView)])


@dataclass(frozen=True, slots=True)
class Plan:
    """The rankings and sums of one call.

    Attributes
    ----------
    columns
        All that a batch must hold.
    copies
        How many copies of a record are in memory at the same time.
    keeps_rankings
        Whether several methods take turns with each grouping, and so can share its sorts.
    """

    inputs: Inputs
    columns: Sequence[Column]
    groupings: Sequence[GroupingPlan]
    copies: int = 1
    records_per_row: int = 1
    keeps_rankings: bool = False

    @property
    def is_ranked(self) -> bool:
        return any(grouping.ranked for grouping in self.groupings)

    @property
    def record_bytes(self) -> int:
        """The working memory of one record: every copy that sorting makes, rounded up."""
        inputs = self.inputs
        record = 48 * (1 + inputs.is_weighted + inputs.is_counted + (inputs.cost_fp is not None))
        record += 96 * any(score.is_wide for score in inputs.scores)
        return 8 + (record * self.copies if self.is_ranked else record // 2)

    @property
    def row_bytes(self) -> int:
        """The working memory that one row needs, beyond its place in the batch."""
        inputs, keys = self.inputs, sum(8 + 8 * len(grouping.keys) for grouping in self.groupings)
        per_model = 48 * len(inputs.scores) if inputs.is_tallied else 24 * inputs.has_rows_per_model
        records = self.records_per_row * (2 if inputs.trials else 1)
        return (self.record_bytes - 8) * records + keys + per_model

    def prepare(self, columns: Columns) -> list[Batch]:
        """Apply the input rules, and number the segments of each grouping."""
        rows, n_rows = self.inputs.read(columns), len(columns[self.inputs.label.column.slot])
        batches = []
        for grouping in self.groupings:
            keys = [columns[key.slot] for key in grouping.keys]
            codes, segments = Segments.of(keys, n_rows, rows.missing)
            batches.append(Batch(rows, rows.keep(codes), segments, self.inputs, grouping.keys))
        for batch in batches:
            batch.finer = [other for other in batches if {*batch.by} < {*other.by}]
        return batches
