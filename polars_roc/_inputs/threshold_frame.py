"""Thresholds from a stored frame, matched to segments and models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, get_args

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.scores import Direction, IntoDirection, exact_supertype
from polars_roc._inputs.thresholds import (
    Cuts,
    FixedThresholds,
    ModelThresholds,
    Thresholds,
    ThresholdValue,
    comparison_dtype,
)
from polars_roc._util.series import TEXT, portable
from polars_roc.errors import InputError

IntoThreshold: TypeAlias = (
    ThresholdValue | Mapping[str, ThresholdValue] | pl.DataFrame | pl.LazyFrame
)

# The columns that follow `threshold` in a stored frame.
CELLS = "tp", "fp", "tn", "fn"
RATES = "tpr", "fpr", "specificity", "precision", "npv", "f1", "accuracy", "mcc", "flag_rate"
BOUNDS = "tpr_low", "tpr_high", "fpr_low", "fpr_high", "precision_low", "precision_high"


def read_thresholds(
    argument: object, by: Sequence[Column], direction: IntoDirection = "higher"
) -> Thresholds:
    """Return the `Thresholds` for the option `threshold` of a call with the keys `by`."""
    if isinstance(argument, Thresholds):
        return argument
    if isinstance(argument, pl.DataFrame | pl.LazyFrame):
        named = direction.items() if isinstance(direction, Mapping) else []
        higher = frozenset(name for name, way in named if way == "higher")
        return ThresholdFrame(argument, frozenset(key.name for key in by), higher)
    if isinstance(argument, Mapping):
        return ModelThresholds({name: FixedThresholds.of([v]) for name, v in argument.items()})
    return FixedThresholds.of(argument)


@dataclass(frozen=True, eq=False)
class ThresholdFrame(Thresholds):
    """A result of `threshold`, or any frame of keys followed by a `threshold` column.

    A grouping that lacks the call's `segment_keys` is the overall one. `named_higher` has the
    scores that the call's `direction` maps to "higher" by name.
    """

    frame: pl.DataFrame | pl.LazyFrame
    segment_keys: frozenset[str]
    named_higher: frozenset[str]

    @property
    def has_direction(self) -> bool:
        """Whether the frame's column `direction` holds the directions of the scores.

        A key may have that name too. Then it is among `by`, or has other values.
        """
        dtype = self.frame.collect_schema().get("direction", pl.Null())
        if "direction" in self.segment_keys or _kind(dtype) != pl.String:
            return False
        if isinstance(self.frame, pl.LazyFrame):
            return True
        return set(self.frame["direction"]) <= {*get_args(Direction), None}

    def directed(self, score: Column) -> Column:
        frame = self._of_model(score, set())
        if self.has_direction:
            stored = set(frame["direction"]) & {"higher", "lower"}
        else:
            stored = {"higher"} if {"tpr", "fpr"} <= set(frame.columns) else set()
        if len(stored) > 1 or (score.is_lower and "higher" in stored):
            raise InputError(
                f"The threshold frame flags the high scores of {score.name!r}, but `direction` or "
                "another of its rows says 'lower'. Choose the thresholds with that `direction`, "
                "and keep their column 'direction'."
            )
        if "lower" in stored and score.name in self.named_higher:
            raise InputError(
                f"The threshold frame flags the low scores of {score.name!r}, but `direction` says "
                "'higher'. Leave that out, or choose the thresholds anew."
            )
        return replace(score, is_lower=True) if "lower" in stored else score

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

    def check(self, by: Sequence[Column]) -> None:
        schema, grouped = self.frame.collect_schema(), {key.name: key.dtype for key in by}
        for name in filter(grouped.__contains__, schema):
            if _kind(schema[name]) != _kind(grouped[name]) and schema[name] != pl.Null:
                raise InputError(
                    f"The key {name!r} is {schema[name]} in the threshold frame but "
                    f"{grouped[name]} in the data. {_cast_advice(schema[name], grouped[name])}"
                )
            if isinstance(self.frame, pl.DataFrame) and grouped[name].is_integer():
                _require_whole_numbers(self.frame[name])
        names, known = schema.names(), {*grouped, "model", "is_overall", *CELLS, *RATES, *BOUNDS}
        known |= {"direction"} if self.has_direction else set()
        for name in names[: names.index("threshold")]:
            if name not in known and not self._is_all_overall():
                raise InputError(
                    f"The threshold frame has the key {name!r}, which `by` lacks. Add it to `by`, "
                    "or filter the frame to one row and drop that column."
                )

    def check_models(self, scores: Sequence[Column]) -> None:
        frame = self.frame
        if isinstance(frame, pl.LazyFrame) or "model" not in {*frame.columns} - self.segment_keys:
            return
        models = frame["model"].cast(pl.String).unique(maintain_order=True).to_list()
        for score in scores:
            if score.name not in models:
                raise InputError(
                    f"The threshold frame has no row for {score.name!r}, only for {models}. Choose "
                    "a threshold for every score, or drop `model` to share one."
                )

    def collected(self) -> ThresholdFrame:
        is_lazy = isinstance(self.frame, pl.LazyFrame)
        return replace(self, frame=self.frame.lazy().collect()) if is_lazy else self

    def cuts(self, score: Column, by: Sequence[Column], keys: Sequence[pl.Series]) -> Cuts:
        frame = self._rows_for(score, {key.name for key in by})
        if frame["threshold"].dtype.is_float() and frame["threshold"].is_nan().any():
            raise InputError("The threshold frame holds NaN. Fill it, or drop those rows.")
        is_known = frame["threshold"].is_not_null()
        if "flag_rate" in frame:
            is_known |= frame["flag_rate"].eq_missing(0)
        always = np.ones(len(frame), np.bool_)  # A key for frames that have no other.
        stored = pl.DataFrame({"threshold": frame["threshold"], "known": is_known, "all": always})
        wanted = pl.DataFrame({"all": np.ones(len(keys[0]) if keys else 1, np.bool_)})
        for position, key in enumerate(by):
            if key.name in frame and not self._is_all_overall():
                left, right = _in_one_dtype(keys[position], frame[key.name])
                wanted = wanted.hstack([left.alias(f"k{position}")])
                stored = stored.hstack([right.alias(f"k{position}")])
        if stored.select(wanted.columns).is_duplicated().any():
            raise InputError(
                f"The threshold frame has several rows for one segment of {score.name!r}. "
                "Keep one row per key and model, or pass the thresholds as a list."
            )
        joined = wanted.join(
            stored, wanted.columns, "left", nulls_equal=True, maintain_order="left"
        )
        return Cuts(joined["threshold"], joined["known"].fill_null(False).to_numpy())

    def pooled_keys(self, by: Sequence[Column]) -> set[str]:
        assert isinstance(self.frame, pl.DataFrame)
        if "is_overall" in self.frame and self.frame["is_overall"].any():
            return set()
        return {*self.frame.columns} & self.segment_keys - {key.name for key in by}

    def _of_model(self, score: Column, grouped: set[str]) -> pl.DataFrame:
        frame = self.frame.collect() if isinstance(self.frame, pl.LazyFrame) else self.frame
        if "model" in frame and "model" not in grouped | self.segment_keys:
            return frame.filter(frame["model"].cast(pl.String) == score.name)
        return frame

    def _rows_for(self, score: Column, grouped: set[str]) -> pl.DataFrame:
        frame = self._of_model(score, grouped)
        if self._is_all_overall():
            return frame
        pooled = self.segment_keys - grouped
        if "is_overall" in frame:
            return frame.filter(pl.col("is_overall") == bool(pooled))
        return frame.clear() if pooled.intersection(frame.columns) else frame

    def _is_all_overall(self) -> bool:
        """Return whether the frame has only overall rows. A lazy frame is assumed to."""
        if "is_overall" not in self.frame.collect_schema():
            return False
        return isinstance(self.frame, pl.LazyFrame) or bool(self.frame["is_overall"].all())


def _kind(dtype: pl.DataType) -> object:
    """Return a value that is equal for dtypes whose keys can be matched."""
    if dtype in TEXT:
        return pl.String
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime, dtype.time_zone is None
    return pl.Float64 if dtype.is_numeric() else dtype.base_type()


def _cast_advice(first: pl.DataType, second: pl.DataType) -> str:
    if first == second.base_type() == pl.Datetime:  # A cast would take the naive time for UTC.
        return "Give the one without a zone its own, with `.dt.replace_time_zone(...)`."
    return "Cast one to the other's dtype."


def _require_whole_numbers(keys: pl.Series) -> None:
    if keys.dtype.is_numeric() and len(fractions := keys.filter(keys.cast(pl.Float64) % 1 != 0)):
        raise InputError(
            f"The key {keys.name!r} is {fractions[0]} in the threshold frame, but the data has "
            "whole numbers. Choose the thresholds by the same key."
        )


def _in_one_dtype(left: pl.Series, right: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return two key columns in one dtype. A round trip through a file may have changed one."""
    left, right = portable(left), portable(right)
    if _kind(left.dtype) == pl.String:
        return left.cast(pl.String), right.cast(pl.String)
    if left.dtype.is_integer() and right.dtype.is_numeric():
        return left.cast(pl.Int128), right.cast(pl.Int128)
    if left.dtype in (pl.Datetime, pl.Duration) and left.dtype != right.dtype != pl.Null:
        return _nanoseconds(left), _nanoseconds(right)
    dtype = exact_supertype([left.dtype, right.dtype]) or left.dtype
    return left.cast(dtype), right.cast(dtype)


def _nanoseconds(times: pl.Series) -> pl.Series:
    per_unit = {"ms": 10**6, "us": 10**3, "ns": 1}[times.dtype.time_unit]  # type: ignore[attr-defined]
    return times.to_physical().cast(pl.Int128) * pl.Series([per_unit], dtype=pl.Int128)
