"""One row for each row and class, as a plain Polars query."""

from functools import partial

import numpy as np
import polars as pl

from polars_roc._inputs.class_columns import ClassColumns
from polars_roc._inputs.classes import ClassLabel
from polars_roc._inputs.columns import Resolver
from polars_roc._inputs.scores import cast_exactly, check_score, threshold_dtype
from polars_roc._util.series import literal_column, nan_to_null
from polars_roc.errors import InputError

_RESULT_COLUMNS = "class", "label", "score"


def per_class(rows: pl.LazyFrame, columns: ClassColumns) -> pl.LazyFrame:
    """Return a row for each row and class. Exploding arrays reads the source only once."""
    resolver = Resolver(schema := rows.collect_schema())
    label, scores = resolver.one(columns.label, "label"), resolver.some(columns.scores, "score")
    for score in scores:
        check_score(score)
    used = {column.name for column in columns.sources}
    others = [name for name in schema if name not in used]
    for name in set(others) & set(_RESULT_COLUMNS):
        raise InputError(f"The frame has a column {name!r}, as the result does. Rename or drop it.")
    dtype, width = threshold_dtype(scores), len(scores)
    cast_scores = [
        score.expr.map_batches(
            partial(cast_exactly, dtype=dtype, name=score.name), dtype, is_elementwise=True
        )
        if score.dtype != dtype
        else score.expr
        for score in scores
    ]
    flags = partial(_flags, rule=columns.rule(label), seen=set())
    classes = columns.classes
    if classes.dtype == pl.String:  # An Enum keeps their order, and groups three times as fast.
        classes = classes.cast(pl.Enum(classes))
    return rows.select(
        *map(literal_column, others),
        pl.lit(classes.reshape((1, width))).first().alias("class"),
        label=label.expr.map_batches(flags, pl.Array(pl.Boolean, width), is_elementwise=True),
        score=pl.concat_arr(cast_scores),
    ).explode(_RESULT_COLUMNS, empty_as_null=False)


def _flags(labels: pl.Series, rule: ClassLabel, seen: set[object]) -> pl.Series:
    """Return an Array of Booleans for each row. `seen` gathers the values of all batches."""
    (classes, values), width = rule.classify(nan_to_null(labels), labels), len(rule.classes)
    seen |= values
    rule.check(seen.copy())
    if classes.dtype == pl.Struct:
        return classes.struct.unnest().select(pl.concat_arr(pl.all())).to_series()
    flags = np.zeros(len(labels) * width, np.bool_)
    flags[np.arange(0, len(flags), width) + classes.fill_null(0).to_numpy()] = True
    flat = pl.Series(flags)
    if classes.has_nulls():
        flat = flat.scatter(np.flatnonzero(classes.is_null().to_numpy().repeat(width)), None)
    return flat.reshape((len(labels), width))
