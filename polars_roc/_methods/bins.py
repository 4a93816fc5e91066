"""The decile, lift, rating-grade and reliability table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_roc._inference.jeffreys import jeffreys_test
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_flag, check_integer_field, check_level
from polars_roc._inputs.scores import PROBABILITY_RANGE, cast_exactly, ranked_dtype, threshold_dtype
from polars_roc._inputs.thresholds import FixedThresholds, ThresholdValue
from polars_roc._methods import bin_edges
from polars_roc._methods.bin_edges import MAX_BINS, Binning
from polars_roc._methods.matrix import rate_bounds
from polars_roc._methods.method import PerModel, Views
from polars_roc._methods.result_rows import ResultRows, Values
from polars_roc._methods.results import BINS
from polars_roc._metrics.rates import PRECISION
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.keys import from_keys, to_keys
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import Records
from polars_roc._reduce.ranking.stretches import ClassSums, pick, segments_at, whole_segments
from polars_roc._reduce.ranking.views import ByScore
from polars_roc._reduce.sums.flags import Intervals
from polars_roc._reduce.sums.sums import NEGATIVE, POSITIVE, Moments, Sums
from polars_roc._reduce.sums.views import SumView, bin_of, ranked_sums
from polars_roc._util.arrays import (
    Array,
    changes,
    differences,
    fieldwise,
    group_cumsum,
    group_offsets,
    group_sum,
    ratio,
)
from polars_roc._util.series import with_nulls
from polars_roc._util.threads import PIECE, spans
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

# Up to this many edges, sums replace the sort. With segments, each holds a table of its own.
_SUMMED_EDGES, _SUMMED_EDGES_BY_SEGMENT = 100, 10
_WINDOW_SEGMENTS = 1024  # Whose sums are turned into parts at a time.


class _Parts(NamedTuple):
    """The part of each bin that lies in one block. Parts of the same bin add up.

    `scores` is the sum of the scores, each weighted by its share of the segment.
    """

    segment: Array
    bin: Array
    first_key: Array
    last_key: Array
    scores: Array
    sums: ClassSums


@dataclass(frozen=True)
class Bins(PerModel):
    n: int = 10
    edges: Sequence[ThresholdValue] | None = None
    level: float = 0.95
    isotonic: bool = False

    result = BINS

    def __post_init__(self) -> None:
        check_integer_field(self, "n", 1, MAX_BINS)
        check_level(self.level)
        check_flag("isotonic", self.isotonic)
        if (self.edges is not None) + (self.n != Bins.n) + self.isotonic > 1:
            raise InputError("`n`, `edges` and `isotonic` exclude each other. Pass only one.")

    def check(self, inputs: Inputs) -> None:
        if self.n != Bins.n and all(score.dtype == pl.Enum for score in inputs.scores):
            raise InputError("An Enum gets a bin for each grade. For fewer, pass `edges`, not `n`.")
        for score in inputs.scores:
            self._edges(score)

    def views(self, inputs: Inputs) -> Views:
        for score in inputs.scores:
            yield _view(score, self._edges(score), inputs)
            yield from [ByScore(score, inputs.cluster)] if inputs.cluster else []

    def copies(self, inputs: Inputs) -> int:
        return len(inputs.scores) + (4 if inputs.cluster else 1)  # The models stream side by side.

    def rows(self, grouping: Grouping, score: Column) -> Iterator[ResultRows]:
        edges, schema = self._edges(score), BINS.schema(grouping.inputs)
        view, cluster = _view(score, edges, grouping.inputs), grouping.inputs.cluster
        stream: Iterator[_Parts]
        if isinstance(view, SumView):
            assert edges is not None
            binning, windows = (
                bin_edges.between_edges(score, edges),
                spans(grouping.size, _WINDOW_SEGMENTS),
            )
            stream = (_summed_parts(grouping.sums(view), window, score) for window in windows)
        else:
            binning = self._binning(ranking := grouping.ranking(view), score, edges)
            stream = ranking.map(partial(_ranked_parts, score, binning))
        n_fixed = None if edges is None else binning.count
        bounds = self._cluster_bounds(grouping, score, binning) if cluster else None
        for window, [parts] in whole_segments([stream], grouping.size):
            for span in spans(window.stop - window.start, max(1, PIECE // (n_fixed or 1))):
                codes = np.arange(span.start, span.stop) + window.start
                span_parts = parts and pick(
                    parts, slice(*parts.segment.searchsorted(codes[[0, -1]] + [0, 1]))
                )
                segment, values = self._table(
                    span_parts, codes, n_fixed, score, grouping.inputs, bounds
                )
                values["n_missing"] = grouping.n_missing(score)[segment]
                yield ResultRows.of(schema, values, segment)

    @cached_property
    def _given(self) -> FixedThresholds:
        return FixedThresholds.of(self.edges)

    def _edges(self, score: Column) -> pl.Series | None:
        """Return the ascending edges in the dtype that the score is compared in, or None.

        None stands for `n` bins of equal amounts. Without `edges`, an Enum gets a bin for each
        grade.
        """
        if self.edges is None:
            is_graded = isinstance(score.dtype, pl.Enum) and not self.isotonic
            return score.dtype.categories[1:].cast(score.dtype) if is_graded else None  # type: ignore[attr-defined]
        try:
            edges = self._given.cuts(score).values
        except InputError as error:
            raise InputError(str(error).replace("`threshold`", "`edges`")) from None
        if len(edges) >= MAX_BINS or edges.n_unique() < len(edges):
            raise InputError(f"`edges` must be under {MAX_BINS:,} different values of the score.")
        return edges.sort()

    def _binning(self, ranking: Ranking, score: Column, edges: pl.Series | None) -> Binning:
        if self.isotonic:
            return bin_edges.isotonic(ranking)
        return (
            bin_edges.of_equal_amounts(self.n)
            if edges is None
            else bin_edges.between_edges(score, edges)
        )

    def _cluster_bounds(self, grouping: Grouping, score: Column, binning: Binning) -> Array:
        """Return the positive rates' low and high bounds by segment and bin.

        Each bin becomes a segment whose rows are all flagged, so that its rate is their precision.
        """
        n_bins = binning.count

        def by_bin(block: Block) -> Records:
            bins = block.per_record(binning.at(block, np.arange(len(block.pos))))
            records = block.records.to_records(np.zeros(len(bins), np.int64))
            return replace(
                records, segment=records.segment * np.uint32(n_bins) + bins.astype(np.uint32)
            )

        feed = grouping.ranking(ByScore(score, grouping.inputs.cluster)), by_bin
        ranking = grouping.dataset.rerank([feed], grouping.size * n_bins, whole_ties=False)
        sums = ranked_sums(ranking, bin_of, 2, with_variance=grouping.inputs.is_weighted)
        rates, clusters = {PRECISION: PRECISION.estimate(sums)}, (grouping.dataset, ranking, bin_of)
        return np.reshape(rate_bounds(rates, sums, self.level, clusters), (2, -1, n_bins))

    def _table(
        self,
        parts: _Parts | None,
        codes: Array,
        n_fixed: int | None,
        score: Column,
        inputs: Inputs,
        bounds: Array | None,
    ) -> tuple[Array, Values]:
        """Return the segment of each result row, and the result's columns.

        With fixed edges every bin gets a row. Otherwise only bins with rows do, and an empty
        segment gets one.
        """
        if parts is None or not len(parts.segment):
            parts = _no_parts(score, inputs)
        cell = parts.segment * MAX_BINS + parts.bin
        if n_fixed:
            cells = (codes[:, None] * MAX_BINS + np.arange(n_fixed)).ravel()
        else:
            cells = np.union1d(cell, np.setdiff1d(codes, parts.segment) * MAX_BINS)
        offsets, segment = np.append(cell.searchsorted(cells), len(cell)), cells // MAX_BINS
        sums: ClassSums = fieldwise(lambda a: group_sum(a[0], offsets), [parts.sums])
        by_segment = group_offsets(segment)
        totals = group_sum(sums.amount, by_segment).repeat(differences(by_segment), axis=0)
        pos, amount = sums.amount[:, POSITIVE], sums.amount.sum(axis=1)
        rate, cumulative = ratio(pos, amount), {}
        for name, side in ("tpr", POSITIVE), ("fpr", NEGATIVE):
            running = group_cumsum(np.ascontiguousarray(sums.amount[:, side]), by_segment)
            last = running[by_segment[1:] - 1].repeat(differences(by_segment))
            cumulative[name] = ratio(running, last)
        if bounds is None:
            [(low, high)] = rate_bounds({PRECISION: rate}, _as_flagged(sums, totals), self.level)
        else:
            low, high = bounds[:, segment, cells % MAX_BINS]
        ends = [
            _scores(keys, rows, amount == 0, score, threshold_dtype(inputs.scores))
            for keys, rows in ((parts.last_key, offsets[1:] - 1), (parts.first_key, offsets[:-1]))
        ]
        # An empty grade has a name too.
        if isinstance(score.dtype, pl.Enum) and self.edges is None and not self.isotonic:
            grades = score.dtype.categories.cast(score.dtype).sort(descending=not score.is_lower)
            ends = [grades.gather(cells % MAX_BINS)] * 2
        with np.errstate(invalid="ignore"):
            mean = ratio(group_sum(parts.scores, offsets), ratio(amount, totals.sum(axis=1)))
        mean = mean if score.dtype == pl.Enum else _clipped(mean, ends)
        size = sums.rows.sum(axis=1) if bounds is None and not inputs.is_weighted else None
        risk = _risks(mean, ends, by_segment, score)
        return segment, {
            "p_jeffreys": jeffreys_test(risk, rate, size, (low, high), self.level),
            "bin": group_cumsum(np.ones(len(cells), np.int64), by_segment),
            "score_low": ends[score.is_lower],
            "score_high": ends[not score.is_lower],
            "mean_score": mean,
            "positive_rate": rate,
            "positive_rate_low": low,
            "positive_rate_high": high,
            "lift": ratio(rate, ratio(totals[:, POSITIVE], totals.sum(axis=1))),
            **cumulative,
            "n_pos": sums.rows[:, POSITIVE],
            "n_neg": sums.rows[:, NEGATIVE],
            "direction": score.direction,
        }


def _view(score: Column, edges: pl.Series | None, inputs: Inputs) -> ByScore | SumView:
    """Return sums for unweighted floats between a few edges, which need no sort; else a ranking."""
    most = _SUMMED_EDGES_BY_SEGMENT if inputs.is_segmented else _SUMMED_EDGES
    if edges is None or len(edges) > most or inputs.is_weighted or not score.dtype.is_float():
        return ByScore(score)
    return SumView(Intervals(score, tuple(edges)))


def _ranked_parts(score: Column, binning: Binning, block: Block) -> _Parts:
    scores = from_keys(keys := block.keys_at(), ranked_dtype(score), score.is_lower)
    totals = block.totals.pos + block.totals.neg
    first, cells = changes(
        lambda at: segments_at(block, at) * MAX_BINS + binning.at(block, at), len(keys)
    )
    offsets, sums = np.append(first, len(keys)), np.full(len(first), np.nan)
    if scores.dtype != pl.Enum:
        is_plain = block.points is None and block.records.amount is None
        shares = (1 if is_plain else block.pos + block.neg) / block.broadcast(totals)
        with np.errstate(invalid="ignore"):  # Both infinities have no mean.
            sums = group_sum(scores.cast(pl.Float64).to_numpy() * shares, offsets)
    ends = keys[first], keys[offsets[1:] - 1]
    return _Parts(*np.divmod(cells, MAX_BINS), *ends, sums, ClassSums.of(block, offsets))


def _summed_parts(sums: Sums, window: slice, score: Column) -> _Parts:
    window_sums = sums.within(window)
    assert window_sums.total is not None
    assert window_sums.least is not None
    assert window_sums.most is not None
    cells = segment, bins = window_sums.rows.sum(axis=2).nonzero()
    is_empty = window_sums.rows[cells] == 0
    low, high = (
        to_keys(pl.Series(values).cast(ranked_dtype(score)), score.is_lower)
        for values in (
            np.where(is_empty, np.inf, window_sums.least[cells]).min(axis=1),
            np.where(is_empty, -np.inf, window_sums.most[cells]).max(axis=1),
        )
    )
    with np.errstate(invalid="ignore", over="ignore"):
        scores = window_sums.total[cells].sum(axis=1) / window_sums.rows.sum(axis=(1, 2))[segment]
    ends = (low, high) if score.is_lower else (high, low)
    return _Parts(
        segment + window.start, bins, *ends, scores, ClassSums(window_sums.rows[cells], None, None)
    )


def _no_parts(score: Column, inputs: Inputs) -> _Parts:
    no_integers = np.zeros(0, np.int64)
    weight_sum = np.zeros((0, 2)) if inputs.is_weighted else None
    sums = ClassSums(np.zeros((0, 2), np.int64), weight_sum, weight_sum)
    return _Parts(no_integers, no_integers, no_integers, no_integers, np.zeros(0), sums)


def _scores(
    keys: Array, rows: Array, is_empty: Array, score: Column, dtype: pl.DataType
) -> pl.Series:
    """Return the scores of the keys at `rows`, with null for an empty bin."""
    if not len(keys):
        return pl.Series(dtype=dtype).clear(len(rows))
    scores = from_keys(keys.take(rows, mode="clip"), ranked_dtype(score), score.is_lower)
    return with_nulls(cast_exactly(scores, dtype, score.name), is_empty.nonzero()[0])


def _clipped(mean: Array, ends: Sequence[pl.Series]) -> Array:
    """Return each bin's mean score clipped to its ends, which rounding could take it past."""
    return mean.clip(*np.sort([end.cast(pl.Float64).to_numpy() for end in ends], axis=0))


def _risks(mean: Array, ends: Sequence[pl.Series], by_segment: Array, score: Column) -> Array:
    """Return each bin's mean probability of a positive, or NaN in a segment of other scores."""
    if not (score.dtype.is_float() or score.dtype.is_decimal()):
        return np.full(len(mean), np.nan)
    is_beyond = [
        (~end.cast(pl.Float64).is_between(*PROBABILITY_RANGE)).fill_null(False) for end in ends
    ]
    n_beyond = group_sum((is_beyond[0] | is_beyond[1]).to_numpy(), by_segment)
    risk = (1 - mean if score.is_lower else mean).clip(0, 1)
    return np.where(n_beyond.repeat(differences(by_segment)) > 0, np.nan, risk)


def _as_flagged(sums: ClassSums, totals: Array) -> Sums:
    """Return sums in which a bin's rows are all flagged, so that precision is its positive rate."""

    def table(values: Array) -> Array:
        return np.stack([values, np.zeros_like(values)], axis=1)

    if sums.weight_sum is None:
        return Sums(table(sums.rows))
    return Sums(
        table(sums.rows), table(sums.weight_sum), None, Moments(table(sums.mean_weight(totals)))
    )
