"""The expression of a plain mean: each row's term, and then Polars' own aggregation.

That streams, and is three times as fast as gathering each group's rows for one Python call.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polars_roc._inputs.batch import Batch, Segments
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.labels import BinaryLabel
from polars_roc._sums.views import Summand
from polars_roc._util.arrays import constant


def row_mean(summand: Summand, inputs: Inputs) -> pl.Expr | None:
    """None where the input rules need to see the rows together."""
    [score], rule = inputs.scores, inputs.label
    if inputs.is_weighted or inputs.is_counted or inputs.is_ragged:
        return None
    assert isinstance(rule, BinaryLabel)
    label = rule.column
    if rule.positive is not None and label.dtype != pl.Boolean:
        return None
    if not all(column.expr.meta.is_column() for column in (score, label)):
        return None

    def terms(columns: Sequence[pl.Series]) -> pl.Series:
        rows = inputs.read({score.slot: columns[0], label.slot: columns[1]})
        batch = Batch(rows, constant(0, len(rows)), Segments([], 1), inputs)
        found = pl.Series(summand.terms(batch)(slice(0, len(rows))).term)
        if rows.kept is None:
            return found
        return (
            pl.Series(dtype=pl.Float64)
            .clear(len(rows.kept))
            .scatter(np.flatnonzero(rows.kept), found)
        )

    def checked(columns: Sequence[pl.Series]) -> pl.Series:
        """Each part of the rows may keep to 0 and 1, or to -1 and 1, and yet not all of them."""
        mean, has_minus_one, has_zero = columns
        if has_minus_one.any() and has_zero.any():
            rule.check({-1, 0, 1})
        return mean

    mean = pl.map_batches([score.expr, label.expr], terms, pl.Float64, is_elementwise=True).mean()
    if label.dtype == pl.Boolean or label.dtype.is_unsigned_integer():
        return mean
    seen = [(label.expr == value).any() for value in (-1, 0)]
    return pl.map_batches([mean, *seen], checked, pl.Float64, is_elementwise=True)
