"""The rules for scores: their dtypes, their direction, and when they are probabilities."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias, get_args

import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.options import check_choice
from polars_roc._util.arrays import Array
from polars_roc.errors import InputError

# Bits of precision.
_FLOATS: dict[pl.DataType, int] = {pl.Float16(): 11, pl.Float32(): 24, pl.Float64(): 53}
_INTEGERS = {
    dtype: (-(1 << bits - 1), (1 << bits - 1) - 1) if signed else (0, (1 << bits) - 1)
    for bits in (8, 16, 32, 64, 128)
    for signed, dtype in (
        (False, getattr(pl, f"UInt{bits}")()),
        (True, getattr(pl, f"Int{bits}")()),
    )
}
_MAX_DIGITS = 38
# Rounding takes a probability a little outside 0 and 1: in Float16, by up to 0.00098.
PROBABILITY_RANGE = -0.001, 1.001
Direction: TypeAlias = Literal["higher", "lower"]
IntoDirection: TypeAlias = Direction | Mapping[str, Direction]


def check_score(column: Column) -> None:
    dtype = column.dtype
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Enum, pl.Null):
        return
    if dtype in (pl.String, pl.Categorical):
        fix = (
            "Cast numbers to Float64, or grades to a `pl.Enum` that lists them lowest first. "
            "If it is the label, change the order of the arguments."
        )
    elif isinstance(dtype, pl.Array | pl.List):
        get = f"{'arr' if dtype == pl.Array else 'list'}.get(1)"
        fix = f"Take the positive class's score, such as `pl.col({column.name!r}).{get}`."
    elif dtype == pl.Struct:
        check_not_spark_vector(column, ".list.get(1)")
        fix = f"Take the positive class's score with `pl.col({column.name!r}).struct.field(...)`."
    elif dtype.is_temporal():
        fix = "Rank it as a number with `.to_physical()`."
    else:
        fix = "Give one number per row."
    raise InputError(f"The score {column.name!r} is {dtype}, which cannot be ranked. {fix}")


def check_not_spark_vector(column: Column, then: str) -> None:
    """Refuse Spark ML's vector. `then` is the code that turns its values into the argument."""
    assert isinstance(column.dtype, pl.Struct)
    if list(column.dtype.to_schema()) == ["type", "size", "indices", "values"]:
        raise InputError(
            f"The score {column.name!r} is a Spark ML vector. Pass "
            f'`pl.col({column.name!r}).struct.field("values"){then}`.'
        )


def check_probability(column: Column, metric: str) -> None:
    if column.dtype == pl.Enum:
        raise InputError(
            f"`{metric}` needs probabilities, but the score {column.name!r} holds grades. "
            "Map each grade to its probability with `replace_strict`."
        )


def read_probabilities(values: pl.Series, column: Column) -> Array:
    """Return each row's probability of a positive. A "lower" score is that of a negative."""
    numbers = (values if values.dtype.is_float() else values.cast(pl.Float64)).to_numpy()
    lowest, highest = (numbers.min(), numbers.max()) if len(numbers) else (0, 1)
    if not PROBABILITY_RANGE[0] <= lowest <= highest <= PROBABILITY_RANGE[1]:
        outlier = lowest if lowest < PROBABILITY_RANGE[0] else highest
        raise InputError(
            f"The score {column.name!r} has the value {outlier}, which is no probability. This "
            "metric needs scores within 0 and 1: pass logits through `1 / (1 + (-score).exp())`, "
            "and divide percentages by 100."
        )
    numbers = numbers if 0 <= lowest <= highest <= 1 else numbers.clip(0, 1)
    return 1 - numbers if column.is_lower else numbers


def ranked_dtype(column: Column) -> pl.DataType:
    """Return the score's dtype. A column without any value ranks as Float64."""
    return pl.Float64() if column.dtype == pl.Null else column.dtype


def threshold_dtype(scores: Sequence[Column]) -> pl.DataType:
    """Return the dtype of a `threshold` column that several models share."""
    dtype = shared_dtype([ranked_dtype(score) for score in scores])
    if dtype is None:
        listed = ", ".join(f"{score.name!r} ({score.dtype})" for score in scores)
        raise InputError(
            f"No dtype holds the thresholds of {listed} exactly. "
            "Cast the scores to one dtype, or pass one at a time."
        )
    return dtype


def shared_dtype(dtypes: Sequence[pl.DataType]) -> pl.DataType | None:
    """Return a dtype for `cast_exactly`. Wide integers beside floats mostly fit Float64."""
    are_plain = all(d.is_integer() or d.is_float() or d == pl.Boolean for d in dtypes)
    has_floats = any(dtype.is_float() for dtype in dtypes)
    return exact_supertype(dtypes) or (pl.Float64() if are_plain and has_floats else None)


def cast_exactly(values: pl.Series, dtype: pl.DataType, name: str) -> pl.Series:
    """Return the values of the column `name` in a `shared_dtype`."""
    if values.dtype == dtype:
        return values
    cast = values.cast(dtype)
    is_lossy = values.dtype.is_integer() and exact_supertype([values.dtype, dtype]) is None
    if is_lossy and (cast.abs() >= 2**53).any():
        raise InputError(
            f"{name!r} has integers from 2^53 up beside floats, and no dtype holds both exactly. "
            "Cast them to one dtype, or pass one at a time."
        )
    return cast


def exact_supertype(dtypes: Sequence[pl.DataType]) -> pl.DataType | None:
    """Return the narrowest dtype that holds every value of all `dtypes`, if there is one."""
    if all(dtype == dtypes[0] for dtype in dtypes):
        return dtypes[0]
    if not all(dtype.is_numeric() or dtype == pl.Boolean for dtype in dtypes):
        return None

    bounds = [(0, 1), *(_INTEGERS[dtype] for dtype in dtypes if dtype.is_integer())]
    low, high = min(low for low, _ in bounds), max(high for _, high in bounds)
    floats = [_FLOATS[dtype] for dtype in dtypes if dtype.is_float()]
    decimals = [dtype for dtype in dtypes if isinstance(dtype, pl.Decimal)]
    if floats and decimals:
        return None
    if floats:
        needed = max(*floats, high.bit_length())
        return next((dtype for dtype, bits in _FLOATS.items() if bits >= needed), None)
    if decimals:
        scale = max(dtype.scale for dtype in decimals)
        digits = scale + max(len(str(high)), *(d.precision - d.scale for d in decimals))
        return pl.Decimal(digits, scale) if digits <= _MAX_DIGITS else None
    return next((dtype for dtype, (lo, hi) in _INTEGERS.items() if lo <= low and high <= hi), None)


def check_direction(direction: IntoDirection, names: Collection[str] | None = None) -> None:
    """Refuse an unknown direction, and a mapping with a key outside `names` if given."""
    for value in direction.values() if isinstance(direction, Mapping) else [direction]:
        check_choice("direction", value, get_args(Direction))
    if isinstance(direction, Mapping) and names is not None:
        for name in direction.keys() - names:
            raise InputError(f"`direction` names {name!r}, which is no score and no column.")


def check_not_sources(direction: IntoDirection, scores: Sequence[Column]) -> None:
    """Refuse a mapping that names the column behind a score, in place of the score itself."""
    names = {score.name for score in scores}
    unused = direction.keys() - names if isinstance(direction, Mapping) else ()
    for score in scores if unused else ():
        for name in filter(unused.__contains__, score.expr.meta.root_names()):
            raise InputError(
                f"`direction` names {name!r}, but the score made from it is {score.name!r}. Name "
                'that, or pass `direction="lower"` for all scores.'
            )


def directed(score: Column, direction: IntoDirection) -> Column:
    """Return `score`, marked `is_lower` if `direction` says so."""
    score_direction = direction.get(score.name) if isinstance(direction, Mapping) else direction
    return replace(score, is_lower=True) if score_direction == "lower" else score
