"""The ways to divide a ranking into bins. Each gives the bin of some points of a block."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.scores import ranked_dtype
from polars_roc._methods.curve_hull import hull_points
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.keys import from_keys, to_keys
from polars_roc._reduce.ranking.partials import gather_rises
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.stretches import segments_at
from polars_roc._util.arrays import Array, differences
from polars_roc._util.noise import SUM_NOISE
from polars_roc.errors import InputError

MAX_BINS = 10_000

BinsAt: TypeAlias = Callable[[Block, Array], Array]


class Binning(NamedTuple):
    """`count` is the most bins that a segment has."""

    at: BinsAt
    count: int  # type: ignore[assignment]


def of_equal_amounts(n: int) -> Binning:
    return Binning(partial(_by_share, n), n)


def between_edges(score: Column, edges: pl.Series) -> Binning:
    return Binning(partial(_by_edges, score, edges), len(edges) + 1)


def isotonic(ranking: Ranking) -> Binning:
    """Return the stretches of the convex hull, whose rates are the isotonic regression."""
    hulls = list(hull_points(ranking, gather_rises(ranking).totals))
    if not hulls:
        return of_equal_amounts(1)
    segment, key = (np.concatenate([hull[field] for hull in hulls]) for field in (0, 1))
    if (count := int(np.bincount(segment).max())) > MAX_BINS:
        raise InputError(f"`isotonic` gives {count:,} bins; the limit is {MAX_BINS:,}. Pass `n`.")
    return Binning(partial(_by_corners, _pairs(segment, key)), count)


def _by_share(n: int, block: Block, points: Array) -> Array:
    """A tie goes where its middle lies."""
    amount = block.pos[points] + block.neg[points]
    middle = block.tp[points] + block.fp[points] - amount / 2
    totals = block.totals.pos + block.totals.neg
    total = totals.repeat(differences(points.searchsorted(block.offsets)))
    return np.minimum((middle * (n * (1 + SUM_NOISE) / total)).astype(np.int32), n - 1)


def _by_edges(score: Column, edges: pl.Series, block: Block, points: Array) -> Array:
    scores = from_keys(block.keys_at(points), ranked_dtype(score), score.is_lower)
    above = to_keys(edges)[::-1].searchsorted(to_keys(scores.cast(edges.dtype)))
    return len(edges) - above if score.is_lower else above


def _by_corners(corners: Array, block: Block, points: Array) -> Array:
    segment = segments_at(block, points)
    place = corners.searchsorted(_pairs(segment, block.keys_at(points)))
    return place - corners["segment"].searchsorted(segment)


def _pairs(segment: Array, key: Array) -> Array:
    """Return an array that sorts by segment and then by key."""
    pairs = np.empty(len(key), [("segment", np.int64), ("key", key.dtype)])
    pairs["segment"], pairs["key"] = segment, key
    return pairs
