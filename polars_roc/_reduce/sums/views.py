"""Ways to turn a batch into sums. Equal views share one table."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from typing import ClassVar, NamedTuple

import numpy as np

from polars_roc._inputs.batch import Batch
from polars_roc._inputs.columns import Column
from polars_roc._inputs.segments import code_dtype
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import Records
from polars_roc._reduce.ranking.views import View, as_records, cluster_tag
from polars_roc._reduce.sums.sums import Sums
from polars_roc._util.arrays import Array, concatenate, constant, is_constant
from polars_roc._util.scratch import scratch
from polars_roc._util.threads import PIECE, free_threads, parallel, parallel_stream, spans


class Terms(NamedTuple):
    """Per row: its bin, if there are several, and the term that it adds, if any."""

    bin: Array | None = None
    term: Array | None = None


class Summand(ABC):
    """What each row adds to a table of sums. Subclasses are frozen dataclasses."""

    score: Column
    has_extremes: ClassVar[bool] = False

    @property
    def n_bins(self) -> int:
        return 1

    @abstractmethod
    def terms(self, batch: Batch) -> Callable[[slice], Terms]:
        """Return a function from some of the batch's rows to their terms."""

    def shortcut(self, batch: Batch, *, with_variance: bool) -> Sums | None:
        """Return the batch's sums by a quicker way than `terms`, or None if there is none."""
        return None

    def all_terms(self, batch: Batch) -> tuple[Array, Array | None]:
        """Return every row's bin, and its term."""
        bins, terms = zip(
            *parallel(self.terms(batch), spans(len(batch)) or [slice(0, 0)]), strict=True
        )
        return (
            constant(0, len(batch)).view(np.int8) if bins[0] is None else concatenate(bins),
            None if terms[0] is None else concatenate(terms),
        )


@dataclass(frozen=True)
class ClassTotals(Summand):
    """A summand without bins or terms, which gives only each class's rows and weight."""

    score: Column

    def terms(self, batch: Batch) -> Callable[[slice], Terms]:
        return lambda _: Terms()


@dataclass(frozen=True)
class SumView:
    """The sums of a summand, and their moments if `with_variance` is set."""

    summand: Summand
    with_variance: bool = False

    def sums(self, batch: Batch) -> Sums:
        batch = batch.of(self.summand.score)
        if len(batch) and (quick := self.summand.shortcut(batch, with_variance=self.with_variance)):
            return quick
        shape = batch.segments.size, self.summand.n_bins
        n_cells = 2 * shape[0] * shape[1]
        terms, positive = self.summand.terms(batch), batch.rows.class_array()

        def of_piece(rows: slice, known: Sums | None = None) -> Sums:
            bins, term = terms(rows)
            cell = _cells(batch.codes[rows], bins, positive[rows], shape)
            amounts = batch.rows.amounts(rows)
            sums = Sums.of(cell, shape, amounts, term, with_variance=self.with_variance)
            return sums.with_extremes(cell, term, known) if self.summand.has_extremes else sums

        # Each piece fills a whole table, so it should have many more rows than that has cells.
        size = max(PIECE, min(8 * n_cells, -(-len(batch) // free_threads())))
        pieces = spans(len(batch), size)
        if len(pieces) < 2:
            return of_piece(slice(0, len(batch)))
        known = of_piece(pieces[0]) if self.summand.has_extremes else None
        parts = parallel_stream(lambda rows: (slice(None), of_piece(rows, known)), pieces)
        return Sums.merge(parts, shape[0])


@dataclass(frozen=True)
class ByBin(View):
    """A summand's rows as records, for clusters and for tables too large to hold.

    The key is the bin, and the value the term.
    """

    summand: Summand
    cluster: Column | None = None

    @property
    def model(self) -> Column:
        return self.summand.score

    def records(self, batch: Batch) -> Records:
        bins, term = self.summand.all_terms(batch)
        key = np.zeros(len(batch), np.int8) if is_constant(bins) else bins
        return replace(as_records(batch, key, cluster_tag(batch, self.cluster)), value=term)


def bin_of(block: Block) -> Array:
    """Return the bin of each record of a `ByBin` ranking."""
    return block.records.key


def ranked_sums(
    ranking: Ranking, bins: Callable[[Block], Array], n_bins: int, *, with_variance: bool
) -> Sums:
    """Return the amounts of a ranking's records by their `bins`."""

    def of_block(block: Block) -> tuple[Array, Sums]:
        records, shape = block.records, (len(block.segments), n_bins)
        segment = np.broadcast_to(block.of_segment(np.arange(shape[0])), len(records))
        cell = _cells(segment, bins(block), records.positive, shape)
        return block.segments, Sums.of(
            cell, shape, records.amounts, None, with_variance=with_variance
        )

    parts = ranking.map(of_block)
    first = next(parts, None)
    if first is None:
        return Sums(np.zeros((ranking.n_segments, n_bins, 2), np.int64))
    return Sums.merge(chain([first], parts), ranking.n_segments)


def _cells(segment: Array, bins: Array | None, positive: Array, shape: tuple[int, int]) -> Array:
    """Return each row's place in a flat table. Narrow integers make this several times faster."""
    if shape == (1, 1):
        return positive
    cell = segment.astype(code_dtype(2 * shape[0] * shape[1]))
    if bins is not None:
        cell *= shape[1]
        np.add(cell, bins, out=cell, casting="unsafe")
    cell += cell
    cell += positive.view(np.uint8)
    np.copyto(wide := scratch(len(cell), np.intp, slot=2), cell)
    return wide


@dataclass(frozen=True)
class Difference(Summand):
    """Compares two summands on the same rows: their bins crossed, or one term less the other.

    Terms get two bins, of which the first holds the rows where they are equal.
    """

    score: Column
    first: Summand
    second: Summand

    @property
    def n_bins(self) -> int:
        return max(self.first.n_bins * self.second.n_bins, 2)

    def terms(self, batch: Batch) -> Callable[[slice], Terms]:
        of_first, of_second = self.first.terms(batch), self.second.terms(batch)

        def of_rows(rows: slice) -> Terms:
            first, second = of_first(rows), of_second(rows)
            if first.bin is not None:
                return Terms(first.bin * self.second.n_bins + second.bin)
            assert first.term is not None
            term = first.term - second.term
            return Terms((term != 0).view(np.int8), term)

        return of_rows
