"""Merge what each block found into one value per segment."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from polars_roc._ranking.block import Block, Steps
from polars_roc._ranking.ranking import Ranking
from polars_roc._util.arrays import Array, concatenate, differences, group_offsets

Partial: TypeAlias = dict[str, Array]

_WORD = 2.0**64


class Partials:
    """The partial results of all blocks. Most hold one value per segment of their block."""

    def __init__(self, parts: Iterable[Partial], n_segments: int) -> None:
        self._parts = [part for part in parts if part]
        self.n_segments = n_segments
        self.segment = self.all("segment").astype(np.int64, copy=False)
        self._offsets = group_offsets(self.segment)

    def __contains__(self, name: str) -> bool:
        return bool(self._parts) and name in self._parts[0]

    def all(self, name: str) -> Array:
        """The blocks' values end to end."""
        return concatenate([part[name] for part in self._parts]) if self._parts else np.zeros(0)

    def sum(self, name: str) -> Array:
        return self.reduce(np.add, self.all(name))

    def integer_sum(self, name: str) -> Array:
        """The sum of the blocks' `integer_dot`, as Float64."""
        wrapped = self.sum(name)
        return wrapped + np.rint((self.sum(f"{name} estimate") - wrapped) / _WORD) * _WORD

    def max(self, name: str) -> Array:
        """The largest value; also the way to read a total that every block reports."""
        return self.reduce(np.maximum, self.all(name))

    def reduce(self, operation: np.ufunc, values: Array) -> Array:
        """Combine values that are aligned with `segment`. A segment without blocks gets 0."""
        starts = self._offsets[:-1]
        if len(starts) < len(values):
            values = _reduce_repeats(operation, values, self._offsets)
        if len(values) == self.n_segments:
            return values
        complete = np.zeros((self.n_segments, *values.shape[1:]), values.dtype)
        complete[self.segment[starts]] = values
        return complete


def gather(ranking: Ranking, *measures: Callable[[Block], Partial]) -> Partials:
    """Apply measures of a block's steps in one pass. Totals come along unasked."""

    def measure(block: Block) -> Partial:
        if block.is_repeat:
            return {}
        partial = totals(block) | {"n_pos": block.n_pos, "n_neg": block.n_neg}
        for function in measures:
            partial |= function(block)
        return partial

    return Partials(ranking.map(measure), ranking.n_segments)


def gather_records(ranking: Ranking, measure: Callable[[Block], Partial]) -> Partials:
    """Like `gather`, for a measure of a block's records: it sees every slice of a large tie."""
    parts = ranking.map(lambda block: {"segment": block.segments} | measure(block))
    return Partials(parts, ranking.n_segments)


def integer_dot(name: str, steps: Steps, left: Array, right: Array, largest: float) -> Partial:
    """A sum of products, at most `largest`, that no order of summation can change.

    Past 2^63 it wraps, and a float estimate then tells how many times.
    """
    wrapped = steps.dot(left, right)
    estimate = steps.dot(left.astype(np.float64), right) if largest > _WORD / 4 else wrapped
    return {name: wrapped, f"{name} estimate": estimate.astype(np.float64)}


def totals(steps: Steps) -> Partial:
    return {"segment": steps.segments, "total_pos": steps.total_pos, "total_neg": steps.total_neg}


def class_sizes(partials: Partials) -> Partial:
    return {"n_pos": partials.max("n_pos"), "n_neg": partials.max("n_neg")}


def if_both_classes(partials: Partials, values: Array) -> Array:
    """`values`, undefined for the segments that lack a class."""
    has_both = (partials.max("total_pos") > 0) & (partials.max("total_neg") > 0)
    return np.where(has_both, values, np.nan)


def _reduce_repeats(operation: np.ufunc, values: Array, offsets: Array) -> Array:
    """`reduceat`, which is slow per group, on just the segments that span blocks."""
    if len(values) < 1000:
        return operation.reduceat(values, offsets[:-1])
    reduced = values[offsets[:-1]]
    for group in (differences(offsets) > 1).nonzero()[0]:
        reduced[group] = operation.reduce(values[offsets[group] : offsets[group + 1]])
    return reduced
