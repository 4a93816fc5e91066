"""What a stretch of sorted records must know about the records around it.

Totals are arrays of shape (2, 2): rows, then amount; each for positives, then negatives.
Float64 holds row counts exactly up to the stated limit of 2**53.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from polars_roc._reduce.ranking.records import Payload, Piece, Records, segment_span
from polars_roc._util.arrays import Array

ROWS, AMOUNT = 0, 1


@dataclass(slots=True)
class Edges:
    """The first and last segment of a stretch, and their totals inside it."""

    first: int
    head: Array
    last: int
    tail: Array

    @staticmethod
    def of(records: Records) -> Edges:
        first, last = int(records.segment[0]), int(records.segment[-1])
        inner = segment_span(records, first)[1], segment_span(records, last)[0]
        return Edges._around(records, first, last, *inner)

    @staticmethod
    def of_piece(piece: Piece) -> Edges:
        first, last = piece.segments[[0, -1]].tolist()
        return Edges._around(piece, first, last, piece.offsets[1], piece.offsets[-2])

    @staticmethod
    def _around(records: Payload, first: int, last: int, first_end: int, last_start: int) -> Edges:
        head = _totals(records, slice(first_end))
        tail = head if first == last else _totals(records, slice(last_start, None))
        return Edges(first, head, last, tail)

    def __or__(self, other: Edges) -> Edges:
        """Return the edges of both stretches sorted into one."""
        first, last = min(self.first, other.first), max(self.last, other.last)
        head = self.head * (self.first == first) + other.head * (other.first == first)
        tail = self.tail * (self.last == last) + other.tail * (other.last == last)
        return Edges(first, head, last, tail)


@dataclass(slots=True)
class Carry:
    """The totals that reach across the two ends of a stretch.

    Attributes
    ----------
    first, last
        The segments that the stretch begins and ends in.
    before, first_total
        Of the first segment: up to the stretch's start, and in all.
    through, last_total
        Of the last segment: up to the stretch's end, and in all.
    tie
        Set where the stretch is a slice of one tie too large to hold: that tie's totals.
    is_repeat
        Whether an earlier slice has already shown that tie.
    """

    first: int
    last: int
    before: Array
    first_total: Array
    through: Array
    last_total: Array
    tie: Array | None = None
    is_repeat: bool = False


def carries(edges: Sequence[Edges], outer: Carry | None = None) -> list[Carry]:
    """Return the carries of consecutive stretches that lie within the stretch of `outer`."""
    parts = []
    for edge in edges:
        parts.append((edge.first, edge.head))
        if edge.last != edge.first:
            parts.append((edge.last, edge.tail))

    placed: list[tuple[Array, Array, Array]] = []  # Before, through and total of each part.
    for segment, group in groupby(parts, key=lambda part: part[0]):
        sums = np.cumsum([totals for _, totals in group], axis=0)
        start, end, total = np.zeros_like(sums[-1]), sums[-1], sums[-1]
        if outer and segment == outer.first:
            start, end, total = outer.before, outer.first_total, outer.first_total
        if outer and segment == outer.last:
            end, total = outer.through, outer.last_total
        sums = anchor(sums, start, end)
        placed += zip([start, *sums[:-1]], sums, [total] * len(sums), strict=True)

    edge_carries, parts_placed = [], iter(placed)
    for edge in edges:
        head = next(parts_placed)
        tail = head if edge.last == edge.first else next(parts_placed)
        edge_carries.append(Carry(edge.first, edge.last, head[0], head[2], tail[1], tail[2]))
    return edge_carries


def anchor(sums: Array, start: Array, end: Array) -> Array:
    """Continue running sums from `start` so that they finish at exactly `end`.

    Float sums taken in different orders differ in the last bit. Left alone, a weighted curve
    could step backwards between two blocks, or miss (1, 1).
    """
    is_final = sums == sums[-1]
    anchored = sums + start
    np.minimum(anchored, end, out=anchored)
    np.copyto(anchored, end, where=is_final)
    return anchored


def _totals(records: Payload, part: slice) -> Array:
    positive = records.positive[part]
    if records.count is None:
        n_pos = int(np.count_nonzero(positive))
        rows = [n_pos, len(positive) - n_pos]
    else:
        rows = _by_class(records.count[part], positive)
    amount = rows if records.weight_sum is None else _by_class(records.weight_sum[part], positive)
    return np.array([rows, amount], np.float64)


def _by_class(values: Array, positive: Array) -> list[int]:
    of_positives = values * positive
    return [of_positives.sum(), (values - of_positives).sum()]
