"""The parts of a user's own metrics: a formula of shares, and a term of Polars expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import polars as pl

from polars_roc._inputs.batch import Batch
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._metrics.means import MeanMetric
from polars_roc._metrics.rates import Formula
from polars_roc._reduce.sums.sums import Sums
from polars_roc._reduce.sums.views import Summand, Terms
from polars_roc._util.arrays import Array
from polars_roc._util.noise import without_noise
from polars_roc._util.unstable import is_row_by_row
from polars_roc.errors import InputError

Term: TypeAlias = Callable[[pl.Expr, pl.Expr], pl.Expr]

_LABEL, _SCORE = "polars_roc label", "polars_roc score"


@dataclass(frozen=True)
class OfShares:
    """A user's formula, which gets the cells as shares of their segment."""

    name: str
    formula: Formula
    limits: tuple[float, float]

    def __call__(self, *cells: Array) -> Array:
        total = np.sum(cells, axis=0)
        values = np.asarray(self.formula(*(cell / total for cell in cells)), np.float64)
        if values.shape != total.shape:
            raise InputError(
                f"The formula of `{self.name}` must give a value for each entry of its arrays. Use "
                "`np.maximum` and `np.where` in place of `max` and `if`."
            )
        _check_limits(self.name, values[np.isfinite(values)], self.limits)
        return np.where(total > 0, values, np.nan)


@dataclass(frozen=True, kw_only=True)
class ExpressionMetric(MeanMetric):
    term: Term

    def check(self, inputs: Inputs) -> None:
        for score in inputs.all_scores:
            if score.is_lower:
                raise InputError(
                    f"The term of `{self.name}` gets the score as it is, so `direction` cannot "
                    "apply. Write it into the term, or turn the score round."
                )
            schema = {column.name: column.dtype for column in inputs.term_columns}
            schema |= {_LABEL: pl.Float64(), _SCORE: _term_dtype(score)}
            if not is_row_by_row(expression_of(self.term), pl.Schema(schema)):
                raise InputError(
                    f"The term of `{self.name}` needs other rows than its own. Put that part in a "
                    "column first, and use the column in the term."
                )

    def summand(self, score: Column, inputs: Inputs) -> Summand:
        return _ExpressionTerms(self, score)

    def extreme_terms(self, sums: Sums, side: int) -> Sequence[Array | float]:
        """Return its limits, or where it has none the extremes of the class's terms."""
        assert sums.least is not None
        assert sums.most is not None
        has_rows, mean = sums.rows[:, :, side, None] > 0, self.estimate(sums)[:, None, None]
        return [
            limit if np.isfinite(limit) else np.where(has_rows, seen[:, :, side, None], mean)
            for limit, seen in zip(self.limits, (sums.least, sums.most), strict=True)
        ]


@dataclass(frozen=True)
class _ExpressionTerms(Summand):
    metric: ExpressionMetric
    score: Column
    has_extremes = True

    def terms(self, batch: Batch) -> Callable[[slice], Terms]:
        name, columns = self.metric.name, {c.name: batch[c] for c in batch.inputs.term_columns}
        columns[_LABEL] = batch.rows.classes.cast(pl.Float64)
        columns[_SCORE] = batch[self.score].cast(_term_dtype(self.score))
        term = expression_of(self.metric.term).cast(pl.Float64).alias(_SCORE)
        values = pl.DataFrame(columns).with_columns(term)[_SCORE].to_numpy()
        if not np.isfinite(values).all():
            raise InputError(
                f"The term of `{name}` is null, NaN or infinite in some rows. Mend the term, as "
                "with `fill_null` or `clip`, or filter those rows out."
            )
        _check_limits(name, values, self.metric.limits)
        return lambda rows: Terms(term=values[rows])


def expression_of(term: Term) -> pl.Expr:
    expression = term(pl.col(_LABEL), pl.col(_SCORE))
    if not isinstance(expression, pl.Expr):
        raise InputError(f"`term` must return a Polars expression, not {expression!r}.")
    return expression


def columns_of(term: Term) -> tuple[str, ...]:
    """Return the names of the frame's columns that a term reads."""
    names = dict.fromkeys(expression_of(term).meta.root_names())
    return tuple(name for name in names if name not in (_LABEL, _SCORE))


def _term_dtype(score: Column) -> pl.DataType:
    """Return Float64 for integers, whose arithmetic could wrap. Floats keep their dtype."""
    return score.dtype if score.dtype.is_float() or score.dtype == pl.Enum else pl.Float64()


def _check_limits(name: str, values: Array, limits: tuple[float, float]) -> None:
    if (is_beyond := without_noise(values - values.clip(*limits), np.abs(values)) != 0).any():
        raise InputError(
            f"`{name}` has the value {values[is_beyond][0]}, outside its `limits` {limits}. Widen "
            "them, or leave them out."
        )
