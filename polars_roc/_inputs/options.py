"""Checks of option values, made at the call."""

from collections.abc import Sequence
from math import isfinite
from numbers import Integral, Real

from polars_roc.errors import InputError


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise InputError(f"`{name}` is {value!r}. Use one of {', '.join(map(repr, choices))}.")


def check_number(name: str, value: object, low: float, high: float, *, ends: str = "[]") -> None:
    """Require a number between `low` and `high`; `ends` is interval notation, such as `(]`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        is_above = number > low if ends[0] == "(" else number >= low
        is_below = number < high if ends[1] == ")" else number <= high
        if is_above and is_below and isfinite(number):
            return
    raise InputError(f"`{name}` is {value!r}. Give a number in {ends[0]}{low}, {high}{ends[1]}.")


def check_integer(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or not low <= int(value) <= high:
        raise InputError(f"`{name}` is {value!r}. Give a whole number from {low:,} to {high:,}.")


def check_integer_field(options: object, name: str, low: int, high: int) -> None:
    """Check a field of a frozen dataclass, and make it Python's int: NumPy's can overflow."""
    check_integer(name, value := getattr(options, name), low, high)
    object.__setattr__(options, name, int(value))


def check_flag(name: str, value: object) -> None:
    if value not in (True, False):
        raise InputError(f"`{name}` is {value!r}. Give True or False.")


def check_level(level: object) -> None:
    check_number("level", level, 0, 1, ends="()")


def only_one(**options: object) -> str | None:
    """Return the name of the option that is set, of several that exclude each other."""
    given = [name for name, value in options.items() if value is not None]
    if len(given) > 1:
        raise InputError(f"`{given[0]}` and `{given[1]}` exclude each other. Pass only one.")
    return given[0] if given else None


def check_optional_interval(
    level: float | None, cluster: object, confidence: object = None
) -> None:
    if level is not None:
        check_level(level)
    elif cluster is not None and confidence is None:
        raise InputError("`cluster` only affects intervals. Pass `level` too, such as 0.95.")
