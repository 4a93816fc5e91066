"""Vectorised operations on arrays that are divided into consecutive groups."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from polars_roc._util.threads import PIECE, parallel, spans

Array: TypeAlias = NDArray[Any]

P = TypeVar("P")

FIBONACCI = np.uint64(0x9E3779B97F4A7C15)  # The factor of a hash: 2**64 over the golden ratio.
_LONG_GROUP = 256  # A longer group repays a `cumsum` call of its own.
_STRIDE = 32  # `changes` first looks at places this far apart.


def constant(value: int, length: int, dtype: DTypeLike | None = None) -> Array:
    """Return an array of one repeated value that takes no memory."""
    one = np.array(value, dtype or np.min_scalar_type(value))
    return np.ndarray((length,), one.dtype, one, strides=(0,))


def is_constant(values: Array) -> bool:
    """Return whether `values` came from `constant`."""
    return values.strides == (0,) and len(values) > 0


def is_one_value(arrays: Sequence[Array]) -> bool:
    """Return whether all `arrays` came from `constant`, with the same value."""
    return all(is_constant(array) and array[0] == arrays[0][0] for array in arrays)


def concatenate(arrays: Sequence[Array]) -> Array:
    """Join arrays end to end, in threads. Equal `constant` arrays stay constant."""
    if len(arrays) == 1:
        return arrays[0]
    if is_one_value(arrays):
        return constant(arrays[0][0], sum(map(len, arrays)))
    ends = list(accumulate(map(len, arrays)))
    if ends[-1] < max(8 * PIECE, len(arrays) * PIECE // 8) or arrays[0].ndim > 1:
        return np.concatenate(arrays)
    joined = np.empty(ends[-1], np.result_type(*{array.dtype for array in arrays}))
    parallel(
        lambda i: np.copyto(joined[ends[i] - len(arrays[i]) : ends[i]], arrays[i]), range(len(ends))
    )
    return joined


def fieldwise(function: Callable[[list[Array]], Array], parts: Sequence[P]) -> P:
    """Combine arrays, or named tuples of arrays field by field. A field that is None stays so."""
    first = parts[0]
    if isinstance(first, tuple):
        fields = zip(*cast(Sequence[tuple[object, ...]], parts), strict=True)
        return type(first)(*(fieldwise(function, field) for field in fields))
    return first if first is None else cast(P, function(cast(list[Array], list(parts))))


def take(values: Array, index: Array) -> Array:
    """Return `values[index]` for indices known to be in range."""
    if is_constant(values):
        return constant(values[0], len(index))
    return values.take(index, mode="wrap")  # The mode skips the bounds check.


def bounds(values: Array) -> tuple[Any, Any]:
    """Return the lowest and highest value, in one pass through memory."""
    if is_constant(values):
        return values[0].item(), values[0].item()
    pieces = parallel(
        lambda s: (values[s].min(), values[s].max()),
        spans(len(values), 8 * PIECE // values.itemsize),
    )
    lows, highs = zip(*pieces, strict=True)
    return min(lows).item(), max(highs).item()


def holds_throughout(order: np.ufunc, values: Array) -> bool:
    """Return whether `order` holds between all neighbours. Most arrays fail on a sample."""

    def check(rows: slice) -> bool:
        return bool(order(values[rows], values[rows.start + 1 : rows.stop + 1]).all())

    sample = values[:: len(values) // 64 + 1]
    return bool(order(sample[:-1], sample[1:]).all()) and all(
        parallel(check, spans(len(values) - 1))
    )


def split(values: Array, cuts: Array) -> list[Array]:
    """Return the parts of `np.split` that are not empty."""
    ends = sorted({0, *cuts.tolist(), len(values)})
    return [values[start:stop] for start, stop in pairwise(ends)]


def group_offsets(*columns: Array) -> Array:
    """Return where each run of equal rows starts, followed by the number of rows."""
    length = len(columns[0])
    varying = [column for column in columns if not is_constant(column)]
    if not varying:
        return np.array([0, length])
    return starts_group(*varying).nonzero()[0]


def starts_group(*columns: Array) -> Array:
    """Mark the rows that differ from the row before, and the position past the end."""
    first, *others = columns
    starts = np.empty(len(first) + 1, np.bool_)
    starts[0] = starts[-1] = True
    np.not_equal(first[1:], first[:-1], out=starts[1:-1])
    for column in others:
        if not is_constant(column):
            starts[1:-1] |= column[1:] != column[:-1]
    return starts


def changes(value_at: Callable[[Array], Array], length: int) -> tuple[Array, Array]:
    """Return where each distinct value of a sorted sequence starts, and those values.

    `value_at` gives the values at some positions, and is asked for few of them.
    """
    marks = np.arange(0, length + _STRIDE - 1, _STRIDE).clip(max=length - 1)
    mixed = marks[:-1][differences(value_at(marks)) != 0]
    places = np.append(0, mixed[:, None] + np.arange(1, _STRIDE + 1)).clip(max=length - 1)
    values = value_at(places)
    is_first = starts_group(values)[:-1]
    return places[is_first], values[is_first]


def differences(values: Array) -> Array:
    """Return `np.diff(values)`, at a fraction of its overhead."""
    return values[1:] - values[:-1]


def broadcast(values: Array, offsets: Array) -> Array:
    """Repeat each group's value over its rows; a single group is left to broadcast."""
    return values if len(values) == 1 else values.repeat(differences(offsets))


def group_sum(values: Array, offsets: Array) -> Array:
    if values.dtype == np.bool_ and len(offsets) == 2:
        return np.array([np.count_nonzero(values)])
    return reduce_groups(np.add, values, offsets)


def reduce_groups(operation: np.ufunc, values: Array, offsets: Array) -> Array:
    """Reduce each group. An empty one gives 0."""
    dtype = np.int64 if values.dtype == np.bool_ else values.dtype
    if len(offsets) == 2 and len(values):
        return operation.reduce(values, dtype=dtype, keepdims=True)
    is_filled = offsets[1:] > offsets[:-1]
    if is_filled.all():
        return operation.reduceat(values, offsets[:-1], dtype=dtype)
    reduced = np.zeros((len(is_filled), *values.shape[1:]), dtype)
    reduced[is_filled] = operation.reduceat(values, offsets[:-1][is_filled], dtype=dtype)
    return reduced


def group_cumsum(values: Array, offsets: Array) -> Array:
    """Return running sums that restart with each group."""
    if len(offsets) == 2:
        return values.cumsum()
    if values.dtype.kind != "f":
        restarted = values.copy()
        restarted[offsets[1:-1]] -= group_sum(values, offsets)[:-1]
        return restarted.cumsum(out=restarted)

    # Subtracting earlier groups, as above, would wipe out a light group after a heavy one.
    sums = values.copy()
    starts, lengths = offsets[:-1], differences(offsets)
    is_long = lengths > _LONG_GROUP
    for start, length in zip(starts[is_long].tolist(), lengths[is_long].tolist(), strict=True):
        values[start : start + length].cumsum(out=sums[start : start + length])
    rows, remaining = starts[~is_long], lengths[~is_long]
    while len(rows):
        goes_on = remaining > 1
        rows, remaining = rows[goes_on] + 1, remaining[goes_on] - 1
        sums[rows] += sums[rows - 1]
    return sums


def ratio(numerator: Array | float, denominator: Array | float) -> Array:
    """Divide, with NaN for 0/0. Results turn NaN into null."""
    with np.errstate(divide="ignore", invalid="ignore"):
        quotient: Array = np.true_divide(numerator, denominator)
    return quotient


def share(part: Array, whole: Array) -> Array:
    """Divide a part by its whole, with zero where the whole is zero."""
    return part / np.where(whole == 0, 1, whole)


def bessel(n: Array) -> Array:
    """Return the small-sample factor n / (n - 1) of a variance."""
    return share(n, np.maximum(n - 1, 0))
