"""A call's data under one list of keys: all that a method gets to see."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polars_roc._inputs.batch import Segments
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.thresholds import Cuts
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.views import View
from polars_roc._reduce.sums.sums import Sums
from polars_roc._reduce.sums.views import SumView
from polars_roc._util.arrays import Array, group_offsets, group_sum
from polars_roc._util.threads import spans
from polars_roc.engines.dataset import Dataset


@dataclass(frozen=True)
class Grouping:
    """The segments under the keys `by` and `inner`, with their rankings and sums.

    Attributes
    ----------
    position
        Its place among the plan's groupings.
    by
        The user's keys; none for the overall result.
    inner
        Keys by which the method divides the user's segments further, such as a period or a cohort.
        The segments under `by` alone are then the parents.
    window
        Set where this is only some consecutive segments, numbered from 0.
    models
        All the scores that were read, where `inputs` has only some.
    pools
        For the overall result: the same division within each segment.
    """

    dataset: Dataset
    inputs: Inputs
    position: int = 0
    by: Sequence[Column] = ()
    inner: Sequence[Column] = ()
    is_overall: bool = False
    window: slice | None = None
    models: Sequence[Column] = ()
    pools: Grouping | None = None

    @cached_property
    def segments(self) -> Segments:
        segments = (
            self.groups.parents if self.inputs.group else self.dataset.segments(self.position)
        )
        return segments if self.window is None else segments[self.window]

    @cached_property
    def groups(self) -> Grouping:
        """The call's groups, whose parents are these segments. Only they have rankings and sums."""
        inputs, group = replace(self.inputs, group=()), self.inputs.group
        pools = self.pools and replace(self.pools, inputs=inputs, inner=[*self.inner, *group])
        return replace(self, inputs=inputs, by=[*self.by, *self.inner], inner=group, pools=pools)

    @property
    def size(self) -> int:
        return self.segments.size

    @property
    def codes(self) -> Array:
        """The codes that the segments have outside a window."""
        return np.arange(self.size) + (self.window.start if self.window else 0)

    def n_missing(self, score: Column) -> Array:
        lines = self.segments.n_missing
        return lines[(self.models or self.inputs.scores).index(score) if len(lines) > 1 else 0]

    def only(self, *scores: Column) -> Grouping:
        inputs = replace(self.inputs, scores=scores)
        return replace(self, inputs=inputs, models=self.models or self.inputs.scores)

    def ranking(self, view: View) -> Ranking:
        if self.window is None:
            return self.dataset.ranking(self.position, view)
        return self.dataset.window(self.position, view, self.window)

    def offer(self, view: View, ranking: Ranking) -> None:
        if self.window is None:
            self.dataset.offer(self.position, view, ranking)

    def sums(self, view: SumView) -> Sums:
        sums = self.dataset.sums(self.position, view)
        return sums if self.window is None else sums.within(self.window)

    def cuts(self, score: Column) -> Cuts:
        thresholds, by = self.inputs.thresholds, [*self.by, *self.inner]
        assert thresholds is not None
        cuts = thresholds.cuts(score, by, self.segments.keys)
        if self.pools is None or not thresholds.pooled_keys(by):
            return cuts
        parts, is_known = self.pools.segments, self.pools.cuts(score).is_known
        assert is_known is not None
        within, _ = Segments.of(parts.keys[len(self.pools.by) :], parts.size)
        return Cuts(cuts.values, ~np.isin(self.codes, within[~is_known]))

    def windows(self, segment_bytes: int) -> Iterator[Grouping]:
        """Return as many segments at a time as there is memory for, at so many bytes each."""
        size = max(1, self.dataset.spare_bytes // segment_bytes)
        if size >= self.size or self.inputs.group:
            return iter([self])
        return (replace(self, window=window) for window in spans(self.size, size))

    @property
    def parents(self) -> Segments:
        return self._nesting[1] if self.inner else self.segments

    @property
    def parent_codes(self) -> Array:
        """The parent that each segment lies in."""
        return self._nesting[0]

    def sum_by_parent(self, values: Array) -> Array:
        if not len(values):
            return np.zeros((self.parents.size, *values.shape[1:]))
        return group_sum(values, group_offsets(self.parent_codes))

    @cached_property
    def _nesting(self) -> tuple[Array, Segments]:
        segments = self.segments
        return Segments.of(segments.keys[: len(self.by)], segments.size, segments.missing)
