"""Reduce each segment to a few thousand real scores a class, with their amounts.

Marks are set at amounts that grow by `2 * tolerance` from either end of a class. The scores that
hold a mark are kept, and each takes half of the gap on either side. No threshold then misplaces
more than half a gap, which is within `tolerance` of the amount outside it. That bound is relative
to the tally's own amounts, so it holds for any sum of tallies.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.labels import BinaryLabel
from polars_roc._inputs.options import check_number
from polars_roc._inputs.scores import ranked_dtype
from polars_roc._inputs.tallies import FEW_SCORES, MARK, TOLERANCE, VERSION, tally_dtype
from polars_roc._inputs.weights import MAX_ROWS
from polars_roc._methods.method import Method, Views
from polars_roc._methods.result_rows import ResultRows
from polars_roc._methods.results import Declaration, Schema, Shape
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.keys import from_keys
from polars_roc._reduce.ranking.stretches import ClassSums, pick, segments_at, whole_segments
from polars_roc._reduce.ranking.views import ByScore
from polars_roc._reduce.sums.sums import NEGATIVE, POSITIVE
from polars_roc._util.arrays import (
    Array,
    differences,
    fieldwise,
    group_cumsum,
    group_offsets,
    group_sum,
    starts_group,
)
from polars_roc._util.series import with_nulls
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

_MISSING = 2  # The slot for missing rows, after those of the two classes.
_SLOTS = 3  # For each segment.
_RELIABLE_SHARE = 1e-6  # A smaller remainder of a total may be mostly rounding.


class _Stretches(NamedTuple):
    """Single scores, and the gaps between them. `is_marked` has a column for each class."""

    segment: Array
    key: Array
    n_scores: Array
    is_marked: Array
    sums: ClassSums


class _Entries(NamedTuple):
    """A model's entries, sorted by `place`, which is `_SLOTS * segment` plus the class."""

    place: Array
    fields: pl.DataFrame


class _Layout(Declaration):
    def schema(self, inputs: Inputs) -> Schema:
        label = inputs.label.column
        scores = {
            score.name: tally_dtype(ranked_dtype(score), is_weighted=inputs.is_weighted)
            for score in inputs.scores
        }
        if label.name in scores:
            raise InputError(f"The label and a score are both named {label.name!r}. Use `.alias`.")
        return {label.name: pl.Boolean() if inputs.trials else label.dtype, **scores}


@dataclass(frozen=True)
class Tally(Method):
    tolerance: float = TOLERANCE

    result = _Layout(Shape.ROWS, (), "", has_models=False)

    def __post_init__(self) -> None:
        check_number("tolerance", self.tolerance, 0.0001, 0.1)

    def check(self, inputs: Inputs) -> None:
        """Refuse `positive` and `direction` where a reader would by default assume the opposite."""
        positive = inputs.label.positive if isinstance(inputs.label, BinaryLabel) else None
        if positive in (0, -1) or any(score.is_lower for score in inputs.scores):
            option = f"positive={positive!r}" if positive in (0, -1) else 'direction="lower"'
            raise InputError(
                f"A tally keeps labels and scores as they are, and cannot hold `{option}`. Leave "
                "it out here, and pass it to the methods that read the tally."
            )

    def views(self, inputs: Inputs) -> Views:
        return map(ByScore, inputs.scores)

    def copies(self, inputs: Inputs) -> int:
        return len(inputs.scores) + 1  # The models stream side by side.

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        return [self._rows(groupings[0])]

    def _rows(self, grouping: Grouping) -> Iterator[ResultRows]:
        inputs, schema = grouping.inputs, self.result.schema(grouping.inputs)
        (label, dtype), *_ = schema.items()
        values = [False, True]
        if isinstance(inputs.label, BinaryLabel):
            values = inputs.label.values(grouping.dataset.labels)
        labels = pl.Series(label, [*values, None], strict=False).cast(dtype, strict=False)
        streams = [grouping.ranking(ByScore(s)).map(self._stretches) for s in inputs.scores]
        for window, model_stretches in whole_segments(streams, grouping.size):
            by_model = [
                self._entries(stretches, score, window, grouping.n_missing(score)[window])
                for stretches, score in zip(model_stretches, inputs.scores, strict=True)
            ]
            place, columns = _side_by_side(by_model)
            tallies = {
                score.name: _as_struct(*column, schema[score.name])
                for score, column in zip(inputs.scores, columns, strict=True)
            }
            if len(place):
                frame = pl.DataFrame({label: labels.gather(place % _SLOTS), **tallies})
                yield ResultRows(place // _SLOTS, frame)

    def _stretches(self, block: Block) -> _Stretches:
        """Return the block's marked scores, and the gaps between them.

        A segment keeps all its scores here while it may yet turn out to be short.
        """
        sizes = differences(block.offsets)
        is_short = sizes <= FEW_SCORES / self.tolerance
        starts = np.append(is_short.repeat(sizes), True)
        starts[block.offsets] = True
        may_be_long = ~is_short
        may_be_long[0] |= block.continues
        may_be_long[-1] |= block.ends_later
        marked: tuple[list[Array], list[Array]] = [np.zeros(0, int)], [np.zeros(0, int)]
        for position in may_be_long.nonzero()[0].tolist():
            for side in (NEGATIVE, POSITIVE):
                points = self._marked(block, position, side) + block.offsets[position]
                starts[points] = starts[points + 1] = True
                marked[side].append(points)
        offsets = starts.nonzero()[0]
        first, is_marked = offsets[:-1], np.zeros((len(offsets) - 1, 2), np.bool_)
        for side, side_points in enumerate(marked):
            is_marked[first.searchsorted(np.concatenate(side_points)), side] = True
        sums = ClassSums.of(block, offsets)
        return _Stretches(
            segments_at(block, first), block.keys_at(first), differences(offsets), is_marked, sums
        )

    def _marked(self, block: Block, position: int, side: int) -> Array:
        """Return the points of one segment of the block that hold a mark of one class."""
        points = slice(*block.offsets[position : position + 2])
        amounts, running = (block.neg, block.fp) if side == NEGATIVE else (block.pos, block.tp)
        total = (block.totals.neg, block.totals.pos)[side][position]
        amounts, running = amounts[points], running[points]
        before = block.before[1 - side] if position == 0 else 0
        if running[-1] == before and not amounts.any():
            return np.zeros(0, int)
        if not block.is_weighted:
            ranks = _ranks(self.tolerance)
            ranks = ranks[: ranks.searchsorted(total / 2) + 2]
            ranks = np.concatenate([ranks, total + 1 - ranks])
            return running.searchsorted(ranks[(ranks > before) & (ranks <= running[-1])])
        # From the far end the sums are taken anew: a difference would lose the light rows.
        later = total - running[-1] if total - running[-1] > total * _RELIABLE_SHARE else 0
        from_top = _holders(amounts, before, total, self.tolerance)
        from_bottom = len(amounts) - 1 - _holders(amounts[::-1], later, total, self.tolerance)
        if not later and position == len(block.segments) - 1 and block.has_more(side == POSITIVE):
            # These marks are then out of step with the last block's, so no gap may span both.
            from_top = np.append(from_top, (amounts > 0).argmax())
        return np.concatenate([from_top, from_bottom])

    def _entries(
        self, stretches: _Stretches | None, score: Column, window: slice, n_missing: Array
    ) -> _Entries:
        lacking = n_missing.nonzero()[0]
        places = [_SLOTS * (lacking + window.start) + _MISSING]
        fields = [pl.DataFrame({"rows": n_missing[lacking]})]
        if stretches is not None:
            offsets = group_offsets(stretches.segment)
            is_short = group_sum(stretches.n_scores, offsets) <= FEW_SCORES / self.tolerance
            is_kept = stretches.is_marked | is_short.repeat(differences(offsets))[:, None]
            stretches = stretches._replace(is_marked=is_kept)
            for side in (NEGATIVE, POSITIVE):
                if len(present := stretches.sums.rows[:, side].nonzero()[0]):
                    segment, class_fields = _merge_gaps(
                        pick(stretches, present), side, ranked_dtype(score)
                    )
                    places.append(_SLOTS * segment + side)
                    fields.append(class_fields)
        order = np.argsort(place := np.concatenate(places), kind="stable")
        return _Entries(place[order], pl.concat(fields, how="diagonal")[order])


@cache
def _ranks(tolerance: float) -> Array:
    """Return the ranks that hold a mark, for unweighted rows.

    Half of the rows between two of them, rounded up, is within the tolerance of the first.
    """
    ranks = [1]
    while ranks[-1] < MAX_ROWS:
        ranks.append(ranks[-1] + max(1, int(2 * tolerance * ranks[-1])))
    return np.array(ranks)


def _holders(amounts: Array, before: float, total: float, tolerance: float) -> Array:
    """Return the positions of the weights that hold a mark, up to just past the class's middle.

    `before` is the class's weight ahead of `amounts`.
    """
    step = np.log1p(1.99 * tolerance)  # A little less than allowed, for rounding.
    running, first = amounts.cumsum() + before, (amounts > 0).argmax()
    highest = np.log(total) + np.log(0.5) + 1.37 * step  # Off the round shares that sums can hit.
    ends = (highest - np.log([running[-1], before or running[first]])) / step
    marks = np.exp(highest - step * np.arange(max(0, np.ceil(ends[0])), np.floor(ends[1]) + 1))
    held = running.searchsorted(marks).clip(first, len(amounts) - 1 - (amounts[::-1] > 0).argmax())
    return held if before else np.append(held, first)


def _merge_gaps(stretches: _Stretches, side: int, dtype: pl.DataType) -> tuple[Array, pl.DataFrame]:
    """Return the segments and fields of one class's marked scores, each with half of its gaps.

    A segment's first and last scores are always marked.
    """
    kept = stretches.is_marked[:, side].nonzero()[0]
    segment, offsets = stretches.segment[kept], np.append(kept, len(stretches.segment))
    by_segment = group_offsets(segment)

    def with_gaps(values: Array) -> Array:
        if len(kept) == len(values):
            return values
        gaps = group_sum(values * ~stretches.is_marked[:, side], offsets)
        upper = gaps / 2
        if values.dtype.kind != "f":  # Odd rows go up and down by turns.
            upper = (gaps + group_cumsum(gaps, by_segment) % 2) // 2
        return values[kept] + upper + np.append(0, (gaps - upper)[:-1])

    sums: ClassSums = fieldwise(lambda arrays: with_gaps(arrays[0][:, side]), [stretches.sums])
    fields = {"score": from_keys(stretches.key[kept], dtype), "rows": sums.rows}
    if sums.weight_sum is not None:
        totals = group_sum(sums.weight_sum, by_segment).repeat(differences(by_segment))
        fields |= {"weight": sums.weight_sum, "grain": sums.mean_weight(totals)}
    return segment, pl.DataFrame(fields)


def _side_by_side(
    by_model: Sequence[_Entries],
) -> tuple[Array, list[tuple[pl.DataFrame, pl.Series]]]:
    """Return the place of each result row, and each model's fields with its row numbers in them.

    A place gets as many rows as its longest model needs. The other models have nulls for the rest.
    """
    joined = np.sort(np.concatenate([entries.place for entries in by_model]), kind="stable")
    places = joined[starts_group(joined)[:-1]]
    starts = [
        np.append(entries.place.searchsorted(places), len(entries.place)) for entries in by_model
    ]
    sizes = np.max([differences(offsets) for offsets in starts], axis=0)
    within = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
    columns = []
    for entries, offsets in zip(by_model, starts, strict=True):
        is_padding = within >= differences(offsets).repeat(sizes)
        rows = pl.Series(offsets[:-1].repeat(sizes) + within)
        columns.append((entries.fields, with_nulls(rows, is_padding.nonzero()[0])))
    return places.repeat(sizes), columns


def _as_struct(fields: pl.DataFrame, rows: pl.Series, dtype: pl.DataType) -> pl.Series:
    assert isinstance(dtype, pl.Struct)
    filled = [
        (pl.col(name) if name in fields else pl.lit(VERSION if name == MARK else None))
        .cast(inner)
        .alias(name)
        for name, inner in dtype
    ]
    return fields.select(pl.struct(filled)).to_series().gather(rows)
