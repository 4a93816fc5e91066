"""What a call asks an engine for: from one read, each view of each grouping."""

from collections.abc import Sequence
from dataclasses import dataclass

from polars_roc._inputs.batch import Batch, Segments
from polars_roc._inputs.columns import Column, Columns
from polars_roc._inputs.rows import Inputs
from polars_roc._ranking.views import View
from polars_roc._sums.views import SumView


@dataclass(frozen=True, slots=True)
class Plan:
    """The rankings and sums of one call.

    Attributes
    ----------
    columns
        All that a batch must hold.
    groupings
        The key columns of each.
    row_bytes
        The working memory that one row needs, beyond its place in the batch.
    record_bytes
        The working memory that one record needs while a range is ranked.
    """

    inputs: Inputs
    columns: Sequence[Column]
    groupings: Sequence[Sequence[Column]]
    ranked: Sequence[View]
    summed: Sequence[SumView]
    row_bytes: int
    record_bytes: int

    def prepare(self, columns: Columns) -> list[Batch]:
        """Apply the input rules, and number the segments of each grouping."""
        rows, n_rows = self.inputs.read(columns), len(columns[self.inputs.label.column.slot])
        batches = []
        for by in self.groupings:
            codes, segments = Segments.of([columns[key.slot] for key in by], n_rows, rows.missing)
            batches.append(Batch(rows, rows.keep(codes), segments, by))
        return batches
