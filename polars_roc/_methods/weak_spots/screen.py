"""Judge very many slices roughly, from tables of sums by feature code, score bin and class."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import comb, log, prod
from typing import NamedTuple, TypeAlias

import numpy as np

from polars_roc._inference.inference import MIN_UNITS
from polars_roc._inference.score_interval import ScoreModel
from polars_roc._inputs.batch import Batch
from polars_roc._methods.weak_spots.features import Condition, Feature
from polars_roc._metrics.metric import Metric
from polars_roc._reduce.sums.sums import Sums, over_cells
from polars_roc._reduce.sums.views import SumView
from polars_roc._util.arrays import Array, fieldwise, ratio
from polars_roc._util.series import to_array
from polars_roc._util.threads import PIECE, parallel, spans

Crossing: TypeAlias = tuple[Feature, ...]
Slice: TypeAlias = dict[Feature, Condition]

_SWEEPS = 2


@dataclass(frozen=True)
class Tables(SumView):
    """A table for each crossing, end to end along the bins."""

    crossings: tuple[Crossing, ...] = ()

    def sums(self, batch: Batch) -> Sums:
        batch, n_bins = batch.of(self.summand.score), self.summand.n_bins
        bins, term = self.summand.all_terms(batch)
        inner = 2 * bins.astype(np.int32) + batch.rows.class_array()
        used = dict.fromkeys(feature for crossing in self.crossings for feature in crossing)
        codes = {feature: to_array(batch[feature.column]) for feature in used}

        def table(crossing: Crossing) -> Sums:
            size = prod(feature.n_codes for feature in crossing)

            def of_piece(rows: slice) -> tuple[slice, Sums]:
                cell = codes[crossing[0]][rows].astype(np.int32)
                for feature in crossing[1:]:
                    cell *= feature.n_codes
                    cell += codes[feature][rows]
                cell *= 2 * n_bins
                cell += inner[rows]
                terms = None if term is None else term[rows]
                amounts = batch.rows.amounts(rows)
                return slice(None), Sums.of(
                    cell, (1, size * n_bins), amounts, terms, with_variance=False
                )

            return Sums.merge(map(of_piece, spans(len(batch), 2 * PIECE) or [slice(0, 0)]), 1)

        return fieldwise(partial(np.concatenate, axis=1), parallel(table, self.crossings))

    def split(self, sums: Sums) -> Iterator[tuple[Crossing, Sums]]:
        """Yield each crossing's table, with an axis for each feature, the bins and the classes."""
        stop = 0
        for crossing in self.crossings:
            shape = *(feature.n_codes for feature in crossing), self.summand.n_bins, 2
            cells = slice(stop, stop := stop + prod(shape) // 2)
            yield crossing, fieldwise(lambda a: a[0][0, cells].reshape(shape) * 1.0, [sums])  # noqa: B023


class Candidate(NamedTuple):
    """`z` is its rough statistic, and `cost` the logarithm of the slices to allow for."""

    slice: Slice
    z: float
    cost: float

    @property
    def gain(self) -> float:
        return self.z**2 / 2 - self.cost


@dataclass(frozen=True)
class Screen:
    """Slices against the rest of the `whole`.

    `model` has the variance of all the segment's rows, times their number.
    """

    metric: Metric
    model: ScoreModel

    whole: Sums
    min_gap: float
    n_features: int
    depth: int

    def cost(self, candidate: Slice) -> float:
        """Return the log of the slices to allow for. Depths, then crossings, share the risk."""
        crossings = self.depth * comb(self.n_features, len(candidate))
        return log(crossings) + sum(condition.cost for condition in candidate.values())

    def best(self, crossing: Crossing, table: Sums, within: Slice) -> Candidate:
        """Return the best slice `within` another: from a coarse look, then feature by feature."""
        is_alone = len(crossing) == 1
        choices = [[c for c in f.conditions if c.is_coarse or is_alone] for f in crossing]
        best = self.among(crossing, table, choices, within)
        for feature in () if is_alone or best.gain < -best.cost / 2 else crossing * _SWEEPS:
            choices = [f.conditions if f is feature else [best.slice[f]] for f in crossing]
            best = self.among(crossing, table, choices, within)
        return best

    def among(
        self, crossing: Crossing, table: Sums, choices: Sequence[list[Condition]], within: Slice
    ) -> Candidate:
        """Return the best slice that has one of the `choices` for each feature."""

        def boxes(arrays: list[Array]) -> Array:
            sums = arrays[0]
            for axis, conditions in enumerate(choices):
                running = np.insert(sums.cumsum(axis), 0, 0, axis)
                starts, stops, *_ = zip(*conditions, strict=True)
                sums = running.take(stops, axis) - running.take(starts, axis)
            return sums.reshape(-1, *sums.shape[-2:])

        z = self._statistics(fieldwise(boxes, [table]))
        costs = sum(np.ix_(*([condition.cost for condition in some] for some in choices)))
        best = np.argmax(np.where(z > 0, z**2 / 2 - np.ravel(costs), -np.inf))
        places = np.unravel_index(best, np.shape(costs))
        chosen = within | {f: c[n] for f, c, n in zip(crossing, choices, places, strict=True)}
        return Candidate(chosen, float(z[best]), self.cost(chosen))

    def _statistics(self, inside: Sums) -> Array:
        """Return z values: positive where a slice is worse than the rest, 0 if it is unjudged."""
        rest = fieldwise(lambda both: both[0] - both[1], [self.whole, inside])
        (value, rows), (other, other_rows) = self._values(inside), self._values(rest)
        gap = {"higher": other - value, "lower": value - other, None: abs(value - other)}[
            self.metric.better
        ]
        is_judged = (np.minimum(rows, other_rows).min(axis=0) >= MIN_UNITS) & (gap > self.min_gap)
        if self.metric.better is None:  # Then a slice's rest differs as much.
            is_judged &= over_cells(inside.amount) <= over_cells(rest.amount)
        # The variance half way between the two, as a likelihood ratio would have it.
        inverse_sizes = ratio(1.0, rows).sum(axis=0) + ratio(1.0, other_rows).sum(axis=0)
        variance = self.model.variance((value + other) / 2)
        z = ratio(gap, np.sqrt(variance * np.where(is_judged, inverse_sizes, 1)))
        return np.where(is_judged & np.isfinite(z), z, 0)

    def _values(self, sums: Sums) -> tuple[Array, Array]:
        """Return the metric, and the rows of each kind in its basis."""
        if sums.weight_sum is not None:  # Subtraction leaves noise.
            sums = sums._replace(weight_sum=np.maximum(sums.weight_sum, 0) * (sums.rows > 0))
        rows = np.array([kind.sum(sums.rows) for kind in self.metric.basis])
        return self.metric.of_table(sums), rows
