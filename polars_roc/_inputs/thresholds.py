"""The thresholds that a call applies, and the rule by which a score meets one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple, TypeAlias, cast

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.scores import exact_supertype, ranked_dtype
from polars_roc._util.arrays import Array
from polars_roc.errors import InputError

ThresholdValue: TypeAlias = float | Decimal | str
MAX_THRESHOLDS = 100_000


class Cuts(NamedTuple):
    """One score's thresholds: a list that all segments share, or one for each segment.

    A null one flags nothing. `is_known` is set for the second kind, and false where a segment
    has no threshold.
    """

    values: pl.Series
    is_known: Array | None = None


class Thresholds(ABC):
    """The option `threshold` in any of its forms: values, a mapping by model, or a frame."""

    @property
    def count(self) -> int:
        """How many thresholds each segment has."""
        return 1

    @property
    def has_direction(self) -> bool:
        """Whether they say for themselves which way each score runs."""
        return False

    def directed(self, score: Column) -> Column:
        """Return the score in the direction that its thresholds were chosen for."""
        return score

    def dtype(self, scores: Sequence[Column]) -> pl.DataType:
        """Return the dtype in which a result shows them. Refuse any that a score cannot meet."""
        return _shown_dtype([self.cuts(score, (), ()).values.dtype for score in scores])

    @abstractmethod
    def cuts(self, score: Column, by: Sequence[Column], keys: Sequence[pl.Series]) -> Cuts:
        """Return the thresholds for the segments that have these `keys` in the columns `by`."""

    @property
    def are_pooled(self) -> bool:
        """Whether, in the overall result, each row meets the threshold of its own segment."""
        return bool(self.pooled_keys([]))

    def pooled_keys(self, by: Sequence[Column]) -> set[str]:
        """Return the keys that `by` lacks, and from which each row takes its threshold."""
        return set()

    def check(self, by: Sequence[Column]) -> None:  # noqa: B027
        """Refuse a grouping that the thresholds cannot be matched to."""

    def check_models(self, scores: Sequence[Column]) -> None:  # noqa: B027
        """Refuse a score that has no threshold anywhere."""

    def collected(self) -> Thresholds:
        """Return the thresholds with a lazy frame collected. A query calls this as it starts."""
        return self


@dataclass(frozen=True, eq=False)
class FixedThresholds(Thresholds):
    """The same values for every model and segment."""

    values: Sequence[ThresholdValue]
    _fitted: dict[pl.DataType, pl.Series] = field(default_factory=dict, init=False)

    @staticmethod
    def of(argument: object) -> FixedThresholds:
        if isinstance(argument, pl.Series) and argument.dtype.is_float():
            argument = argument.to_numpy()  # As Python's floats they would lose their dtype.
        argument = argument.ravel() if isinstance(argument, np.ndarray) else argument
        if not isinstance(argument, list | tuple | range | np.ndarray | pl.Series):
            argument = [argument]
        if not 1 <= len(argument) <= MAX_THRESHOLDS:
            raise InputError(
                f"`threshold` lists {len(argument):,} values. Give 1 to {MAX_THRESHOLDS:,}; "
                "`curve` has the counts at every score."
            )
        return FixedThresholds([_value(value) for value in argument])

    @property
    def count(self) -> int:
        return len(self.values)

    def cuts(
        self, score: Column, by: Sequence[Column] = (), keys: Sequence[pl.Series] = ()
    ) -> Cuts:
        """Return the values in the dtype in which Polars evaluates `pl.col(score) >= value`."""
        if score.dtype not in self._fitted:
            self._fitted[score.dtype] = self._fit(score)
        return Cuts(self._fitted[score.dtype])

    def _fit(self, score: Column) -> pl.Series:
        """Cast the values for comparison with `score`, each Python type apart as Polars does."""
        kinds = [_fit_alike(list(values), score) for _, values in groupby(self.values, type)]
        dtype = _shown_dtype([values.dtype for values in kinds])
        for values in kinds:
            if values.dtype != dtype and (values.cast(pl.Float64).abs() >= 2**53).any():
                raise InputError("`threshold` mixes floats with huge integers. Pass one kind.")
        return pl.concat([values.cast(dtype) for values in kinds])


@dataclass(frozen=True, eq=False)
class ModelThresholds(Thresholds):
    """One value for each model, by its name."""

    by_model: Mapping[str, FixedThresholds]

    def cuts(self, score: Column, by: Sequence[Column], keys: Sequence[pl.Series]) -> Cuts:
        if score.name not in self.by_model:
            raise InputError(
                f"`threshold` has no value for {score.name!r}, only for {list(self.by_model)}. "
                "Give one for every score."
            )
        return self.by_model[score.name].cuts(score)


def _value(value: object) -> ThresholdValue:
    if not isinstance(value, int | float | Decimal | str | np.number) or value != value:
        raise InputError(f"`threshold` is {value!r}. Give a value of the score.")
    is_infinite = isinstance(value, Decimal) and value.is_infinite()  # Polars has no such Decimal.
    return float(value) if is_infinite else cast(ThresholdValue, value)


def _shown_dtype(dtypes: Sequence[pl.DataType]) -> pl.DataType:
    is_text = any(dtype == pl.Enum for dtype in dtypes)
    return exact_supertype(dtypes) or (pl.String() if is_text else pl.Float64())


def _fit_alike(values: list[ThresholdValue], score: Column) -> pl.Series:
    """Cast values of one Python type for comparison with `score`."""
    is_numpy = isinstance(values[0], np.generic)
    given = pl.Series(np.array(values) if is_numpy else values, strict=False)
    dtype = comparison_dtype(score, given.dtype)
    if score.dtype.is_float() and not is_numpy and given.dtype != pl.Decimal:
        dtype = score.dtype  # Python's numbers have no dtype, and take on a float score's.
    fitted = given.cast(dtype, strict=False)
    if fitted.has_nulls():
        raise InputError(
            f"`threshold` is {values[fitted.is_null().arg_max() or 0]!r}, which the score "
            f"{score.name!r} ({score.dtype}) cannot hold. Give a value of the score."
        )
    if not dtype.is_float() and score.dtype.is_numeric():
        narrowed = fitted.cast(score.dtype, strict=False)
        return narrowed if narrowed.cast(dtype).equals(fitted) else fitted
    return fitted


def comparison_dtype(score: Column, given: pl.DataType) -> pl.DataType:
    """Return the dtype in which a score is compared with thresholds of the dtype `given`."""
    dtype = ranked_dtype(score)
    if given == pl.Null or (dtype == pl.Enum and given in (pl.String, dtype)):
        return dtype
    if dtype == pl.Enum or not (given.is_numeric() or given == pl.Boolean):
        raise InputError(
            f"`threshold` is {given}, but the score {score.name!r} is {dtype}. "
            "Give a value of the score."
        )
    if dtype.is_float() or given.is_float():
        return exact_supertype([dtype, given]) or pl.Float64()
    scale = max(d.scale if isinstance(d, pl.Decimal) else 0 for d in (dtype, given))
    return exact_supertype([dtype, given]) or pl.Decimal(38, scale)


def check_given(threshold: object) -> None:
    if threshold is None:
        raise InputError("`threshold` is None. Give a value of the score.")


def check_single(threshold: object) -> None:
    """Refuse a frame or list of thresholds: an expression has no keys, and gives one row."""
    if isinstance(threshold, pl.DataFrame | pl.LazyFrame) or np.ndim(threshold):  # type: ignore[arg-type]
        raise InputError("An expression takes one `threshold`. Use the frame's method.")
