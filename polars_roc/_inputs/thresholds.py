"""The thresholds that `confusion` applies: fixed values, or a frame with one per segment."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.scores import exact_supertype, ranked_dtype
from polars_roc._util.dtypes import portable
from polars_roc.errors import InputError

ThresholdValue: TypeAlias = float | Decimal | str
MAX_THRESHOLDS = 100_000


@dataclass(frozen=True)
class FixedThresholds:
    values: Sequence[Any]
    _fitted: dict[pl.DataType, pl.Series] = field(default_factory=dict, init=False)

    @staticmethod
    def of(argument: Any) -> FixedThresholds:
        if isinstance(argument, pl.Series) and argument.dtype.is_float():
            argument = argument.to_numpy()  # As Python's floats they would lose their dtype.
        argument = argument.ravel() if isinstance(argument, np.ndarray) else argument
        is_list = isinstance(argument, list | tuple | range | np.ndarray | pl.Series)
        if is_list and not 1 <= len(argument) <= MAX_THRESHOLDS:
            raise InputError(
                f"`threshold` lists {len(argument):,} values. Give 1 to {MAX_THRESHOLDS:,}; "
                "`curve` has the counts at every score."
            )
        values = list(argument) if is_list else [argument]
        for value in values:
            if not isinstance(value, int | float | Decimal | str | np.number) or value != value:
                raise InputError(f"`threshold` is {value!r}. Give a value of the score.")
        # Polars has no infinite Decimal.
        return FixedThresholds(
            [float(v) if isinstance(v, Decimal) and v.is_infinite() else v for v in values]
        )

    def dtype(self, scores: Sequence[Column]) -> pl.DataType:
        return exact_supertype([self.of_score(score).dtype for score in scores]) or pl.Float64()

    def of_score(self, score: Column) -> pl.Series:
        """The thresholds in the dtype in which Polars evaluates `pl.col(score) >= value`."""
        if score.dtype not in self._fitted:
            self._fitted[score.dtype] = self._fit(score)
        return self._fitted[score.dtype]

    def _fit(self, score: Column) -> pl.Series:
        """Each kind of value is fitted on its own, since Polars would meet each on its own."""
        kinds = [_fit_alike(list(values), score) for _, values in groupby(self.values, type)]
        dtype = exact_supertype([values.dtype for values in kinds]) or pl.Float64()
        for values in kinds:
            if values.dtype != dtype and (values.cast(pl.Float64).abs() >= 2**53).any():
                raise InputError("`threshold` mixes floats with huge integers. Pass one kind.")
        return pl.concat([values.cast(dtype) for values in kinds])


def _fit_alike(values: list[Any], score: Column) -> pl.Series:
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


@dataclass(frozen=True)
class ThresholdFrame:
    """A result of `threshold`, or any frame of keys followed by a `threshold` column."""

    frame: pl.DataFrame | pl.LazyFrame

    def dtype(self, scores: Sequence[Column]) -> pl.DataType:
        dtype = self.frame.collect_schema().get("threshold")
        if dtype is None:
            raise InputError(
                "The frame passed as `threshold` has no column 'threshold'. "
                "Pass the result of `.roc.threshold(...)`."
            )
        for score in scores:
            comparison_dtype(score, dtype)
        return dtype

    def keys(self, by: Sequence[Column]) -> list[str]:
        """The frame's key columns, all of which must be among `by`."""
        schema = self.frame.collect_schema()
        names, grouped = schema.names(), {key.name: key.dtype for key in by}
        keys = [name for name in names if name in grouped]
        for name in keys:
            if _kind(schema[name]) != _kind(grouped[name]) and schema[name] != pl.Null:
                raise InputError(
                    f"The key {name!r} is {schema[name]} in the threshold frame but "
                    f"{grouped[name]} in the data. Cast one to the other's dtype."
                )
        for name in names[: names.index("threshold")]:
            if name not in (*keys, "model", "is_overall") and not self._is_all_overall():
                raise InputError(
                    f"The threshold frame has the key {name!r}, which `by` lacks. Add it to `by`, "
                    "or filter the frame to one row and drop that column."
                )
        return keys

    def look_up(
        self, score: Column, by: Sequence[Column], keys: Sequence[pl.Series], *, is_overall: bool
    ) -> pl.DataFrame:
        """For each segment its `threshold`, and whether the frame has an `answer` for it.

        A null threshold that is an answer flags nothing.
        """
        frame, on = self.frame.lazy().collect(), self.keys(by)
        if "model" in frame and "model" not in on:
            frame = frame.filter(frame["model"].cast(pl.String) == score.name)
        if self._is_all_overall():
            on = []
        elif "is_overall" in frame:
            frame = frame.filter(pl.col("is_overall") == is_overall)
        elif is_overall and on:
            frame = frame.clear()
        on = [] if is_overall else on

        if frame["threshold"].dtype.is_float() and frame["threshold"].is_nan().any():
            raise InputError("The threshold frame holds NaN. Fill it, or drop those rows.")
        answer = frame["threshold"].is_not_null()
        if "flag_rate" in frame:
            answer |= frame["flag_rate"].is_not_null()
        always = np.ones(len(frame), np.bool_)  # A key for frames that have no other.
        found = pl.DataFrame({"threshold": frame["threshold"], "answer": answer, "all": always})
        wanted = pl.DataFrame({"all": np.ones(len(keys[0]) if keys else 1, np.bool_)})
        for position, key in enumerate(by):
            if key.name in on:
                left, right = _alike(keys[position], frame[key.name])
                wanted = wanted.hstack([left.alias(f"k{position}")])
                found = found.hstack([right.alias(f"k{position}")])
        if found.select(wanted.columns).is_duplicated().any():
            raise InputError(
                f"The threshold frame has several rows for one segment of {score.name!r}. "
                "Keep one row per key and model, or pass the thresholds as a list."
            )
        joined = wanted.join(found, wanted.columns, "left", nulls_equal=True, maintain_order="left")
        return joined.select("threshold", pl.col("answer").fill_null(False))

    def _is_all_overall(self) -> bool:
        """Whether only overall rows are left; a lazy frame is given the benefit of the doubt."""
        if "is_overall" not in self.frame.collect_schema():
            return False
        return isinstance(self.frame, pl.LazyFrame) or bool(self.frame["is_overall"].all())


def comparison_dtype(score: Column, given: pl.DataType) -> pl.DataType:
    """The dtype in which a score is compared with thresholds of the dtype `given`."""
    dtype = ranked_dtype(score)
    if given == pl.Null or (dtype == pl.Enum and given in (pl.String, dtype)):
        return dtype
    if dtype == pl.Enum or not (given.is_numeric() or given == pl.Boolean):
        raise InputError(
            f"`threshold` is {given}, but the score {score.name!r} is {dtype}. "
            "Give a value of the score."
        )
    if dtype.is_float() or given.is_float():
        return (
            exact_supertype([dtype, given])
            if dtype.is_float() and given.is_float()
            else pl.Float64()
        )
    scale = max(d.scale if isinstance(d, pl.Decimal) else 0 for d in (dtype, given))
    return exact_supertype([dtype, given]) or pl.Decimal(38, scale)


def _kind(dtype: pl.DataType) -> object:
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return pl.String
    return pl.Float64 if dtype.is_numeric() else dtype.base_type()


def _alike(left: pl.Series, right: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Two key columns of one kind in one dtype, as after a round trip through a file."""
    left, right = portable(left), portable(right)
    if _kind(left.dtype) == pl.String:
        return left.cast(pl.String), right.cast(pl.String)
    dtype = exact_supertype([left.dtype, right.dtype]) or left.dtype
    return left.cast(dtype), right.cast(dtype, strict=False)
