"""The weak slices of one model in one segment.

Each round screens all slices of the rows that earlier findings left, and tests the best exactly.
So a slice that only echoes a finding has nothing left to show.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from itertools import combinations
from math import exp, log, prod
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_roc._inference.contrasts import against_others, reference_weights
from polars_roc._inference.inference import Inference
from polars_roc._inference.measure import measure, measure_views
from polars_roc._inference.score_interval import ScoreModel
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.thresholds import FixedThresholds
from polars_roc._methods.curve import Curve
from polars_roc._methods.method import Views
from polars_roc._methods.result_rows import row_counts
from polars_roc._methods.weak_spots.features import Feature
from polars_roc._methods.weak_spots.screen import Candidate, Crossing, Screen, Slice, Tables
from polars_roc._metrics.metric import Metric, by_reduction
from polars_roc._reduce.sums.flags import Flags
from polars_roc._reduce.sums.sums import Sums
from polars_roc._reduce.sums.views import Summand
from polars_roc._util.arrays import fieldwise, ratio
from polars_roc._util.threads import parallel
from polars_roc.engines.grouping import Grouping

Row: TypeAlias = dict[str, Any]
# One pass over the rows where a condition holds, for some views, perhaps divided by a key.
Reader: TypeAlias = Callable[[Views, pl.Expr, pl.Expr | None], AbstractContextManager[Grouping]]
# Gives a reader of a copy of the rows, in which these features have become their codes.
Recoder: TypeAlias = Callable[[Sequence[Feature]], AbstractContextManager[Reader]]

_SCORE_BINS = 18
_TRIES = 3  # The slices that a round tests, and the pairs that it extends by a third feature.
_ROUGHNESS = 1.2  # By how much a screened statistic may fall short of the exact one.
_CELL_BYTES = 200


@dataclass
class Search:
    """`read` gives rows whose features have become their codes."""

    read: Reader
    recode: Recoder
    inputs: Inputs
    score: Column
    features: Sequence[Feature]
    metric: Metric
    depth: int
    top: int
    min_gap: float
    inference: Inference
    n_searches: int
    _searched: list[Slice] = field(default_factory=list)
    _with_nan: set[Column] = field(default_factory=set)

    def findings(self) -> list[Row]:
        if (start := self._start()) is None:
            return []
        spots: list[tuple[Slice, Row]] = []
        screens = []
        for _ in range(2 * self.top):
            screen, candidates = self._screen(*start)
            screens.append(screen)
            tested = ((c, self._test(c.slice, c.cost, self._searched)) for c in candidates)
            best, row = next((pair for pair in tested if self._is_clear(pair[1])), (None, {}))
            if best is None:
                break
            self._enter(spots, best, row, screen)
            if len(spots) == self.top:
                break
        return [self._refined(spot, row, start[0], screens[0]) for spot, row in spots]

    def _refined(self, spot: Slice, row: Row, summand: Summand, screen: Screen) -> Row:
        """Return a finding's row, with the ends of its ranges moved to where the weakness begins.

        The p-value stays that of the slice found, which allows for the search.
        """
        near = dict(feature.around(spot[feature]) for feature in self.features if feature in spot)
        as_found = {feature: variants[0] for feature, variants in near.items()}
        best = as_found
        if movable := [feature for feature, variants in near.items() if variants[1:]]:
            with self.recode(list(near)) as read:
                search = replace(self, read=read)
                for feature in movable:
                    others = {f: condition for f, condition in best.items() if f is not feature}
                    [[(_, table)]] = search._tables(summand, [(feature,)], _inside(others), 0)
                    best = best | screen.among((feature,), table, [near[feature]], others).slice
                if best != as_found:
                    moved = search._test(best, 0, [])
                    best = best if self._is_clear(moved) else as_found
                    row = (
                        moved | {"p_adjusted": row["p_adjusted"]} if self._is_clear(moved) else row
                    )
        texts = (
            f.text(condition, has_nan=f.column in self._with_nan) for f, condition in best.items()
        )
        return row | {"slice": " AND ".join(texts)}

    @property
    def _alone(self) -> Inputs:
        return replace(self.inputs, scores=[self.score])

    @contextmanager
    def _read(self, views: Views, where: pl.Expr, key: pl.Expr | None = None) -> Iterator[Grouping]:
        """Give the rows that the rules leave for all models, as seen by this one."""
        with self.read(views, where, key) as rows:
            yield rows.only(self.score)

    def _start(self) -> tuple[Summand, ScoreModel, int] | None:
        """Return what the tables add up, the model of all rows, and how many cells fit."""
        metric, curve = self.metric, Curve(max_points=_SCORE_BINS)
        _, summed = by_reduction([metric])
        views = list(measure_views([metric], self.score, self.inputs))
        views += [] if summed else curve.views(self._alone)
        with self._read(views, pl.lit(True)) as rows:
            [whole] = measure(rows, [metric], self.score)
            if not len(whole.value) or np.isnan(whole.variance[0]):
                return None
            if summed:
                summand = summed[0].summand(self.score, self.inputs)
            else:
                cuts = pl.concat(part.frame["threshold"] for part in curve.rows(rows, self.score))
                summand = Flags(self.score, FixedThresholds.of(cuts.drop_nulls()))
            # As if of one row, so that it can be scaled to any number.
            model = whole.score_model(None).scaled(1 / ratio(1.0, whole.by_row.rows).sum(axis=0))
            return summand, model, rows.dataset.spare_bytes // _CELL_BYTES

    def _screen(
        self, summand: Summand, model: ScoreModel, room: int
    ) -> tuple[Screen, list[Candidate]]:
        """Return the best few slices of the rows that are left, if they stand a chance."""
        from scipy.special import log_ndtr

        left = ~_in_any(self._searched)
        alone = [(feature,) for feature in self.features]
        crossings = [*alone, *(combinations(self.features, 2) if self.depth > 1 else [])]
        candidates: list[Candidate] = []
        for tables in self._tables(summand, crossings, left, room):
            if not candidates:
                whole = fieldwise(lambda a: a[0].sum(axis=0, keepdims=True), [tables[0][1]])
                screen = Screen(self.metric, model, whole, self.min_gap, len(alone), self.depth)
            candidates += parallel(lambda table: screen.best(*table, {}), tables)  # noqa: B023
            self._with_nan |= {
                f.column for (f, *more), t in tables if not more and t.rows[f.nan_code].any()
            }
        pairs = [candidate for candidate in _ranked(candidates) if len(candidate.slice) == 2]
        for pair, *_ in pairs[: _TRIES if self.depth > 2 else 0]:
            thirds = [crossing for crossing in alone if crossing[0] not in pair]
            for tables in self._tables(summand, thirds, left & _inside(pair), room):
                candidates += [screen.best(*table, pair) for table in tables]
        allowed = log((1 - self.inference.level) / self.n_searches)
        hopeful = [c for c in _ranked(candidates) if log_ndtr(-_ROUGHNESS * c.z) + c.cost < allowed]
        return screen, hopeful[:_TRIES]

    def _tables(
        self, summand: Summand, crossings: Sequence[Crossing], where: pl.Expr, room: int
    ) -> Iterator[list[tuple[Crossing, Sums]]]:
        """Yield the crossings' tables, as many from each pass as there is `room` for."""
        sizes = [summand.n_bins * prod(feature.n_codes for feature in each) for each in crossings]
        passes = np.cumsum(sizes) // max(room, 1 << 16)
        for number in np.unique(passes):
            view = Tables(
                summand,
                False,
                tuple(crossings[n] for n in np.flatnonzero(passes == number).tolist()),
            )
            with self._read([view], where) as rows:
                yield list(view.split(rows.sums(view)))

    def _test(self, tested: Slice, cost: float, without: Sequence[Slice]) -> Row:
        """Return the row of a slice against the rest, both `without` the rows of some others."""
        views, inference = measure_views([self.metric], self.score, self.inputs), self.inference
        with self._read(views, ~_in_any(without), _inside(tested)) as rows:
            [estimate] = measure(rows, [self.metric], self.score)
            contrast = against_others(
                rows, estimate, reference_weights(estimate, None), self.inference.level
            )
            amounts = estimate.totals.amounts.sum(axis=0)
            columns = inference.test(contrast)._asdict() | row_counts(
                estimate.totals, rows, self.score
            )
            columns["low"], columns["high"] = inference.interval(estimate)
        columns |= {
            "share": amounts / amounts.sum(),
            "estimate": estimate.value,
            "reference": contrast.second.value,
        }
        row = {name: values[-1].item() for name, values in columns.items()}
        is_worse = self.metric.better is None or (self.metric.better == "lower") == (
            row["diff"] > 0
        )
        # Two-sided either way: so far out, tails are heavier than the normal's.
        p_adjusted = row["p_value"] * exp(cost) * self.n_searches
        row["metric"] = self.metric.name
        row["verdict"] = "above others" if row["diff"] > 0 else "below others"
        return row | {"p_adjusted": p_adjusted if is_worse and p_adjusted < 1 else 1.0}

    def _is_clear(self, row: Row) -> bool:
        return row["p_adjusted"] < 1 - self.inference.level and abs(row["diff"]) > self.min_gap

    def _enter(
        self, spots: list[tuple[Slice, Row]], new: Candidate, among_left: Row, screen: Screen
    ) -> None:
        """Add a slice: as a wider range of an earlier one, by itself, or not if it is an echo."""
        is_first = not self._searched
        self._searched.append(new.slice)
        for position, (earlier, known) in enumerate(spots):
            # With very many rows, a neighbour that is only a little weak is clear too.
            is_alike = abs(among_left["diff"]) > abs(known["diff"]) / 3
            if is_alike and (joined := _joined(earlier, new.slice)):
                if self._is_clear(row := self._test(joined, screen.cost(joined), [])):
                    spots[position] = joined, row
                    self._searched.append(joined)
                return
        row = among_left if is_first else self._test(new.slice, new.cost, [])
        is_echo = 2 * (among_left["n_pos"] + among_left["n_neg"]) < row["n_pos"] + row["n_neg"]
        if self._is_clear(row) and not is_echo:
            p_adjusted = max(row["p_adjusted"], among_left["p_adjusted"])
            spots.append((new.slice, row | {"p_adjusted": p_adjusted}))


def _ranked(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return the best first. Gains are rounded, so that no order of summation decides."""
    return sorted((c for c in candidates if c.z > 0), key=lambda c: -float(f"{c.gain:.9g}"))


def _inside(spot: Slice) -> pl.Expr:
    codes = ((pl.col(feature.column.slot), condition) for feature, condition in spot.items())
    return pl.all_horizontal(True, *(code.is_between(c.start, c.stop, "left") for code, c in codes))


def _in_any(slices: Sequence[Slice]) -> pl.Expr:
    return pl.any_horizontal(False, *map(_inside, slices))


def _joined(earlier: Slice, new: Slice) -> Slice | None:
    """Return `earlier` with one range wider, if `new` extends it at that one end."""
    if earlier.keys() != new.keys():
        return None
    beyond = {f: max(earlier[f].start - new[f].start, new[f].stop - earlier[f].stop) for f in new}
    feature = max(beyond, key=beyond.__getitem__)
    old, added = earlier[feature], new[feature]
    span = min(old.start, added.start), max(old.stop, added.stop)
    wider = next((c for c in feature.conditions if c[:2] == span), None)
    touches = added.start <= old.stop and old.start <= added.stop
    # Cuts are approximate, so the other ranges may be off by one.
    is_alike = all(far <= f.is_ordered for f, far in beyond.items() if f is not feature)
    return earlier | {feature: wider} if wider and touches and is_alike else None
