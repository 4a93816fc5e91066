"""Choose among a curve's points as its blocks stream by: the corners, or a bounded number."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from polars_roc._ranking.block import Block
from polars_roc._ranking.ranking import Ranking
from polars_roc._results import thinning
from polars_roc._results.rows import ResultRows
from polars_roc._tables.curve_rows import CurveWriter
from polars_roc._util.arrays import (
    Array,
    differences,
    fieldwise,
    group_offsets,
    share,
    starts_group,
)
from polars_roc._util.threads import PIECE


def corners(ranking: Ranking, writer: CurveWriter) -> Iterator[ResultRows]:
    """The points where the direction changes. The next block decides on a block's last one."""

    def of_block(block: Block) -> tuple[ResultRows, bool, Array]:
        keep = np.empty(len(block.pos), np.bool_)
        keep[:-1] = _turns(block.pos, block.neg)
        keep[block.offsets[1:] - 1] = True
        kept = keep.nonzero()[0]
        points = block.keys_at(kept), block.tp[kept], block.fp[kept]
        offsets = kept.searchsorted(block.offsets)
        rows = writer.rows(block.segments, offsets, *points, continues=block.continues)
        return rows, block.continues, np.array([block.pos[[0, -1]], block.neg[[0, -1]]])

    held, last_step = None, np.zeros(2)
    for rows, continues, end_steps in ranking.map(of_block):
        if held:
            is_straight = continues and not _turns(*np.c_[last_step, end_steps[:, 0]])[0]
            yield ResultRows(held.segment[:-1], held.frame[:-1]) if is_straight else held
        held, last_step = rows, end_steps[:, 1]
    if held:
        yield held


def _turns(pos: Array, neg: Array) -> Array:
    """Whether each step differs in slope from the next."""
    if pos.dtype.kind != "f" and int(pos.max()) * int(neg.max()) < 2**63:
        return pos[:-1] * neg[1:] != neg[:-1] * pos[1:]
    size = pos + neg
    pos, neg = pos / size, neg / size
    return ~np.isclose(pos[:-1] * neg[1:], neg[:-1] * pos[1:], rtol=1e-13, atol=0)


class Candidates(NamedTuple):
    """Points that thinning may keep, once it knows the blocks around theirs."""

    segment: Array
    key: Array
    tp: Array
    fp: Array
    advance: Array


def candidates(block: Block, limit: int) -> Candidates:
    """The points that thinning may keep, once it knows the blocks around this one."""
    starts, sizes = block.offsets[:-1], differences(block.offsets)
    n_neg, n_pos = block.spread(block.totals.n_neg), block.spread(block.totals.n_pos)
    rates = block.of_negatives(block.fp), block.of_positives(block.tp)
    cell = thinning.cells(*rates, n_neg, n_pos, limit - 1)
    advance = np.diff(cell, prepend=0)
    advance[starts] = cell[starts]
    if block.continues:
        totals = np.array([block.totals.pos[0], block.totals.neg[0]])
        tpr, fpr = (share(block.before, totals))[:, None]
        advance[0] -= thinning.cells(fpr, tpr, n_neg[:1], n_pos[:1], limit - 1)[0]

    keep = thinning.select(advance) | block.spread(sizes < limit)
    keep[block.offsets[1:] - 1] = True
    kept = keep.nonzero()[0]
    segment = block.segments.repeat(differences(kept.searchsorted(block.offsets)))
    return Candidates(segment, block.keys_at(kept), block.tp[kept], block.fp[kept], advance[kept])


def thinned(
    parts: Iterable[Candidates], is_short: Array, writer: CurveWriter
) -> Iterator[ResultRows]:
    """The kept points, and all points of the segments that are `is_short`."""
    latest = -1
    for found, is_last in _bunches(parts):
        keep = thinning.select(found.advance) | is_short[found.segment]
        keep |= starts_group(found.segment)[1:]
        keep[-1] = is_last
        segment, *points, _ = (column[keep] for column in found)
        if len(segment):
            offsets = group_offsets(segment)
            yield writer.rows(
                segment[offsets[:-1]], offsets, *points, continues=bool(segment[0] == latest)
            )
            latest = segment[-1]


def _bunches(parts: Iterable[Candidates]) -> Iterator[tuple[Candidates, bool]]:
    """Each bunch but the last ends in a point that the next one begins with, and decides on."""
    held, size = [], 0
    for part in parts:
        held.append(part)
        if (size := size + len(part.key)) > PIECE // 4:
            bunch = fieldwise(np.concatenate, held)
            held, size = [Candidates(*(column[-1:] for column in bunch))], 1
            yield bunch, False
    if held:
        yield fieldwise(np.concatenate, held), True
