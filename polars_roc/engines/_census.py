"""What is added up across batches: one set of labels, one numbering of segments, and the sums."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_roc._inputs.batch import Batch, Segments
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.segments import code_dtype
from polars_roc._inputs.weights import check_total
from polars_roc._reduce.sums.sums import Sums
from polars_roc._util.arrays import Array
from polars_roc.engines.plan import Plan


@dataclass(slots=True)
class Census:
    """The totals of one batch or of many: labels, rows, and each grouping's segments and sums."""

    labels: set[object]
    n_rows: int
    segments: list[Segments]
    sums: list[list[Sums]]

    @staticmethod
    def of(batches: Sequence[Batch], plan: Plan) -> Census:
        rows = batches[0].rows
        return Census(
            rows.labels,
            len(rows) if rows.count is None else int(rows.count.sum()),
            [batch.segments for batch in batches],
            [
                [view.sums(batch) for view in grouping.summed]
                for batch, grouping in zip(batches, plan.groupings, strict=True)
            ],
        )

    @staticmethod
    def merge(parts: Sequence[Census], inputs: Inputs) -> Census:
        labels = set().union(*(part.labels for part in parts))
        inputs.label.check(labels)
        merged = Census(labels, sum(part.n_rows for part in parts), [], [])
        if counted := inputs.trials or inputs.count:
            check_total(merged.n_rows, counted)
        for grouping in range(len(parts[0].segments)):
            codes, segments = _merge([part.segments[grouping] for part in parts])
            by_view = zip(*(part.sums[grouping] for part in parts), strict=True)
            merged.segments.append(segments)
            merged.sums.append(
                [Sums.merge(zip(codes, sums, strict=True), segments.size) for sums in by_view]
            )
        return merged

    @property
    def n_keys(self) -> int:
        return sum(segments.size for segments in self.segments)


def codes_in(whole: Segments, part: Sequence[pl.Series]) -> Array | None:
    """Return the code in `whole` of each of a batch's keys; None where they are the same."""
    if not part or len(part[0]) == whole.size:
        return None
    left = key_frame(part)
    right = key_frame(whole.keys).with_row_index("code")
    joined = left.join(right, on=left.columns, how="left", nulls_equal=True, maintain_order="left")
    return joined["code"].to_numpy().astype(code_dtype(whole.size))


def key_frame(keys: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({f"k{position}": key for position, key in enumerate(keys)})


def _merge(parts: Sequence[Segments]) -> tuple[list[Array], Segments]:
    """Return the new codes of each part's segments, and all segments."""
    keys = [pl.concat(column) for column in zip(*(part.keys for part in parts), strict=True)]
    missing = None
    if any(part.missing is not None for part in parts):
        missing = np.concatenate([part.n_missing for part in parts], axis=1)
    ends = np.cumsum([part.size for part in parts])
    codes, segments = Segments.of(keys, int(ends[-1]), missing)
    return np.split(codes, ends[:-1]), segments
