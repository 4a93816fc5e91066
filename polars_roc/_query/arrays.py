"""A ranking metric of bare arrays: the same rules and kernel, without a query around them."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from polars_roc._inference.rank_estimate import rank_estimates
from polars_roc._inputs.batch import Batch, Segments
from polars_roc._inputs.columns import Column
from polars_roc._inputs.scores import check_direction
from polars_roc._metrics.metric import RankMetric
from polars_roc._query.call import Call
from polars_roc._reduce.ranking.ranking import MemoryRanking
from polars_roc._reduce.ranking.views import ByScore
from polars_roc._util.arrays import constant
from polars_roc.errors import InputError

_USER_DEFINED = 2  # NumPy's mark of another package's dtype, such as bfloat16.


def value_of(metric: RankMetric[Any], call: Call, arrays: Mapping[str, object]) -> float:
    """Return the metric of bare arrays. `arrays` holds them by role, for `call`'s columns."""
    check_direction(call.direction, ["score"])
    roles = [role for role in arrays if arrays[role] is not None or role in ("label", "score")]
    values = {role: _series(arrays[role], role) for role in roles}
    n_rows = len(values["score"])
    if "weight" in values and values["weight"].is_empty():  # XGBoost's way to say there is none.
        del values["weight"]
    for role, series in values.items():
        if len(series) != n_rows:
            raise InputError(f"`{role}` has {len(series):,} values, and `score` {n_rows:,}.")
    columns = {role: Column(role, series.dtype, role, role) for role, series in values.items()}
    inputs = call.inputs(columns.pop("label"), [columns.pop("score")], columns, [])
    rows = inputs.read(values)
    inputs.label.check_all(rows.labels)
    batch = Batch(rows, constant(0, len(rows)), Segments([], 1), inputs)
    if (records := ByScore(inputs.scores[0]).of(batch)) is None:
        return np.nan
    return float(rank_estimates(MemoryRanking(records, 1), [metric])[0].value[0])


def _series(values: Any, role: str) -> pl.Series:
    """Return an array, list or pandas column as a Series, without changing a value."""
    if isinstance(values, pl.Series):
        return values
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(
        values, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray
    ):
        from polars_roc._query.arrow import from_pandas_column

        return from_pandas_column(values, role)
    # As Python's values, large integers stay exact and None is missing.
    try:
        array = np.asanyarray(values, object if isinstance(values, list | tuple) else None)
    except TypeError as error:
        raise InputError(f"NumPy cannot hold `{role}` ({error}). Cast it to 32 bits.") from None
    except ValueError:
        raise _batches_error(role) from None
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(
            f"`{role}` has the shape {array.shape}. Give one value a row, such as the positive "
            "class's `[:, 1]`, or `np.concatenate` of batches; for several classes, use "
            "`multiclass_auc` on a frame."
        )
    if array.dtype == object or np.ma.is_masked(array):
        items = (_python_value(item, role) for item in array.tolist())
        return pl.Series([None if item != item else item for item in items], strict=False)
    if array.dtype.isbuiltin == _USER_DEFINED and np.can_cast(array.dtype, np.float32):
        array = array.astype(np.float32)
    if array.dtype == np.longdouble:
        wide, array = array, array.astype(np.float64)
        if not np.array_equal(wide, array, equal_nan=True):
            raise InputError(f"`{role}` has more digits than Polars holds. Cast it to float64.")
    return pl.Series(np.asarray(array, array.dtype.newbyteorder("=")))


def _python_value(item: Any, role: str) -> object:
    """Return `item` as Python's value. A leading NumPy scalar would set the dtype of all."""
    if isinstance(item, list | tuple) or getattr(item, "shape", None):
        raise _batches_error(role)
    return item.item() if hasattr(item, "item") else item


def _batches_error(role: str) -> InputError:
    return InputError(f"`{role}` is a list of batches. Join them with `np.concatenate`.")
