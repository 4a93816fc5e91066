"""Choose among a curve's points as its blocks stream by: the corners, or a bounded number."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from polars_roc._methods import curve_thinning as thinning
from polars_roc._methods.curve_rows import CurveWriter
from polars_roc._methods.result_rows import ResultRows
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.stretches import segments_at
from polars_roc._util.arrays import (
    Array,
    broadcast,
    changes,
    differences,
    fieldwise,
    group_offsets,
    share,
    starts_group,
)
from polars_roc._util.threads import PIECE


def corners(ranking: Ranking, writer: CurveWriter) -> Iterator[ResultRows]:
    """Yield the rows of the points at which the curve changes direction.

    A block's rows are held back, since only the next block shows whether its last point is one.
    """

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
    """Return whether each step differs in slope from the next."""
    if pos.dtype.kind != "f" and int(pos.max()) * int(neg.max()) < 2**63:
        return pos[:-1] * neg[1:] != neg[:-1] * pos[1:]
    size = pos + neg
    pos, neg = pos / size, neg / size
    return ~np.isclose(pos[:-1] * neg[1:], neg[:-1] * pos[1:], rtol=1e-13, atol=0)


class Candidates(NamedTuple):
    """Points that thinning may keep. `advance` is by how many cells each passes the one before."""

    segment: Array
    key: Array
    tp: Array
    fp: Array
    advance: Array


def candidates(block: Block, limit: int) -> Candidates:
    """Return the block's points that thinning may keep, once it knows the neighbouring blocks."""
    sizes, totals = differences(block.offsets), block.totals

    def cells_at(points: Array) -> Array:
        offsets = points.searchsorted(block.offsets)
        pos, neg, n_pos, n_neg = (broadcast(total, offsets) for total in totals)
        rates = share(block.fp[points], neg), share(block.tp[points], pos)
        return thinning.cells(*rates, n_neg, n_pos, limit - 1)

    # Cells only grow along a curve. The last point of each stands before the first of the next.
    first, _ = changes(lambda at: (segments_at(block, at) << 32) + cells_at(at), len(block.pos))
    is_needed = (sizes < limit).repeat(sizes)
    is_needed[first] = is_needed[first - 1] = True
    cell = cells_at(points := is_needed.nonzero()[0])
    advance, offsets = np.diff(cell, prepend=0), points.searchsorted(block.offsets)
    advance[offsets[:-1]] = cell[offsets[:-1]]
    if block.continues:
        tpr, fpr = share(block.before, np.array([totals.pos[0], totals.neg[0]]))[:, None]
        advance[0] -= thinning.cells(fpr, tpr, totals.n_neg[:1], totals.n_pos[:1], limit - 1)[0]
    keep = thinning.select(advance) | broadcast(sizes < limit, offsets)
    keep[offsets[1:] - 1] = True
    kept = points[keep]
    columns = block.keys_at(kept), block.tp[kept], block.fp[kept], advance[keep]
    return Candidates(segments_at(block, kept), *columns)


def thinned(
    parts: Iterable[Candidates], is_short: Array, writer: CurveWriter
) -> Iterator[ResultRows]:
    """Yield the rows that thinning keeps, and all rows of the segments that are `is_short`."""
    latest = -1
    for chunk, is_last in _chunks(parts):
        keep = thinning.select(chunk.advance) | is_short[chunk.segment]
        keep |= starts_group(chunk.segment)[1:]
        keep[-1] = is_last
        segment, *points, _ = (column[keep] for column in chunk)
        if len(segment):
            offsets = group_offsets(segment)
            yield writer.rows(
                segment[offsets[:-1]], offsets, *points, continues=bool(segment[0] == latest)
            )
            latest = segment[-1]


def _chunks(parts: Iterable[Candidates]) -> Iterator[tuple[Candidates, bool]]:
    """Yield the candidates joined into larger chunks, each with whether it is the last.

    A chunk's last point also begins the next chunk, which decides whether to keep it.
    """
    held, size = [], 0
    for part in parts:
        held.append(part)
        if (size := size + len(part.key)) > PIECE // 4:
            chunk = fieldwise(np.concatenate, held)
            held, size = [Candidates(*(column[-1:] for column in chunk))], 1
            yield chunk, False
    if held:
        yield fieldwise(np.concatenate, held), True
