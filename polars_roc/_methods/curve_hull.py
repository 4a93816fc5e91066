"""The corners of a curve's convex hull: the points that are best at some ratio of costs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_roc._methods.curve_rows import CurveWriter
from polars_roc._methods.result_rows import ResultRows
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.steps import Totals
from polars_roc._reduce.ranking.stretches import pick, segments_at, whole_segments
from polars_roc._util.arrays import Array, differences, group_offsets, share, starts_group
from polars_roc._util.noise import SUM_NOISE


class _Points(NamedTuple):
    segment: Array
    key: Array
    tp: Array
    fp: Array


def hull_rows(ranking: Ranking, writer: CurveWriter) -> Iterator[ResultRows]:
    for segment, *columns in hull_points(ranking, writer.totals):
        offsets = group_offsets(segment)
        yield writer.rows(segment[offsets[:-1]], offsets, *columns, continues=False)


def hull_points(ranking: Ranking, totals: Totals) -> Iterator[_Points]:
    """Yield the corners of each segment's convex hull, but for the origin.

    A corner of the whole hull is also a corner of its block's hull, so each block is reduced first.
    """

    def of_block(block: Block) -> _Points:
        may_turn = block.pos > 0
        may_turn[:-1] &= block.neg[1:] > 0
        may_turn[block.offsets[:-1]] = may_turn[block.offsets[1:] - 1] = True
        points = may_turn.nonzero()[0]
        segment = segments_at(block, points)
        kept = _corners(segment, block.tp[points], block.fp[points], totals)
        points = points[kept]
        return _Points(segment[kept], block.keys_at(points), block.tp[points], block.fp[points])

    for _, [points] in whole_segments([ranking.map(of_block)], ranking.n_segments):
        if points is not None:
            starts = group_offsets(points.segment)[:-1]
            source = np.insert(np.arange(len(points.key)), starts, -1)  # -1 is an origin.
            segment = np.insert(points.segment, starts, points.segment[starts])
            tp, fp = (np.insert(amount, starts, 0) for amount in (points.tp, points.fp))
            kept = source[_corners(segment, tp, fp, totals)]
            yield pick(points, kept[kept >= 0])


def _corners(segment: Array, tp: Array, fp: Array, totals: Totals) -> Array:
    """Return the positions of the hull's corners, by Quickhull on all segments at once.

    In each round, every edge takes in the point furthest above it.
    """
    is_exact = not totals.is_weighted and int(tp.max()) * int(fp.max()) < 2**62
    x, y = (
        (fp, tp) if is_exact else (share(fp, totals.neg[segment]), share(tp, totals.pos[segment]))
    )
    starts, points = starts_group(segment), np.arange(len(segment))
    is_corner = starts[:-1] | starts[1:]
    while not is_corner.all():
        corners = is_corner.nonzero()[0]
        sizes = differences(corners)
        edge_x, edge_y = (differences(axis[corners]).repeat(sizes) for axis in (x, y))
        point_x, point_y = (axis[:-1] - axis[corners[:-1]].repeat(sizes) for axis in (x, y))
        height, noise = (
            point_y * edge_x - point_x * edge_y,
            0 if is_exact else SUM_NOISE * (edge_x + edge_y),
        )
        is_above = height > noise
        highest = np.maximum.reduceat(height, corners[:-1]).repeat(sizes)
        furthest = np.flatnonzero(is_above & (height >= highest - noise))
        # Of equals, those in the middle lie on a straight edge.
        is_corner[furthest[np.unique(corners.searchsorted(furthest), return_index=True)[1]]] = True
        keep = is_corner | np.append(is_above, True)
        points, x, y, is_corner = points[keep], x[keep], y[keep], is_corner[keep]
    return points
