"""The first look at the rows: each feature's quantiles or commonest values, and the segments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_roc._inputs.batch import Batch
from polars_roc._inputs.columns import Column
from polars_roc._methods.weak_spots.cuts import N_QUANTILES, as_numbers, cut_literals
from polars_roc._methods.weak_spots.features import Feature
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.keys import from_keys
from polars_roc._reduce.ranking.records import Records
from polars_roc._reduce.ranking.views import View, as_records
from polars_roc._reduce.sums.sums import over_cells
from polars_roc._reduce.sums.views import ClassTotals, SumView, Terms
from polars_roc._util.arrays import Array
from polars_roc._util.noise import SUM_NOISE
from polars_roc._util.series import TEXT, to_array
from polars_roc.engines.dataset import Dataset
from polars_roc.engines.plan import GroupingPlan
from polars_roc.errors import InputError

MAX_VALUES = 100_000
_SEARCHED_VALUES = 100  # Only a feature's most common values are tried.


@dataclass(frozen=True)
class _TotalsByValue(ClassTotals):
    """The amount of each value of a feature. It stops the read once there are too many values."""

    feature: Column

    def terms(self, batch: Batch) -> Callable[[slice], Terms]:
        _check_values(self.feature, batch.segments.size)
        return super().terms(batch)


@dataclass(frozen=True)
class _ByValue(View):
    """A ranking of the rows by a feature's finite values, lowest first."""

    feature: Column

    def records(self, batch: Batch) -> Records:
        values = as_numbers(batch[self.feature]).fill_null(np.nan)
        records = as_records(batch, -to_array(values))
        is_finite = np.isfinite(records.key)
        return records if is_finite.all() else records.take(is_finite.nonzero()[0])


def check_feature(feature: Column) -> None:
    categorical = *TEXT, pl.Boolean, pl.Null
    if not _is_ordered(feature) and feature.dtype not in categorical:
        raise InputError(
            f"The feature {feature.name!r} is {feature.dtype}. Give numbers, times, text, "
            "categories or Booleans."
        )


def survey_plan(feature: Column, score: Column) -> GroupingPlan:
    if _is_ordered(feature):
        return GroupingPlan([], [_ByValue(feature)], [])
    return GroupingPlan([feature], [], [SumView(_TotalsByValue(score, feature))])


def read_feature(dataset: Dataset, position: int, feature: Column, needs: GroupingPlan) -> Feature:
    """Return the feature with its cuts or most common values, from the views of `survey_plan`."""
    if _is_ordered(feature):
        by_block = list(dataset.ranking(position, needs.ranked[0]).map(_quantiles))
        quantiles = np.concatenate(by_block) if by_block else np.zeros(0)
        cuts, finer = cut_literals(quantiles, feature.dtype)
        return Feature(feature, cuts, is_ordered=True, finer=finer)
    [values] = dataset.segments(position).keys
    _check_values(feature, len(values))
    rows = (
        over_cells(dataset.sums(position, needs.summed[0]).rows) * values.is_not_null().to_numpy()
    )
    commonest = np.argsort(-rows, kind="stable")[: min(_SEARCHED_VALUES, np.count_nonzero(rows))]
    return Feature(feature, _literals(values.gather(np.sort(commonest))), is_ordered=False)


def _is_ordered(feature: Column) -> bool:
    return feature.dtype.is_numeric() or feature.dtype.is_temporal()


def _check_values(feature: Column, count: int) -> None:
    if count > MAX_VALUES:
        raise InputError(
            f"The feature {feature.name!r} has more than {MAX_VALUES:,} different values. Leave it "
            "out, or group them."
        )


def _quantiles(block: Block) -> Array:
    """Return the quantiles that lie in the block, with the least and greatest value of all.

    The ranking is of negated values, so it ascends.
    """
    reached, total = block.tp + block.fp, block.totals.pos[0] + block.totals.neg[0]
    marks = np.arange(1, N_QUANTILES) * (total / N_QUANTILES * (1 - 100 * SUM_NOISE))
    points = reached.searchsorted(marks[(marks > block.before.sum()) & (marks <= reached[-1])])
    first, last = [] if block.continues else [0], [] if block.ends_later else [len(reached) - 1]
    keys = block.keys_at(np.array([*first, *points, *last], np.intp))
    return 0 - from_keys(keys, pl.Float64()).to_numpy()


def _literals(values: pl.Series) -> Sequence[str]:
    if values.dtype == pl.Boolean:
        return [str(value).upper() for value in values]
    return ["'" + text.replace("'", "''") + "'" for text in values.cast(pl.String)]
