"""Numbers and lists as the report writes them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from polars_roc._util import numbers

Row: TypeAlias = dict[str, Any]

DASH = "\N{EN DASH}"
TITLES = {"auc": "AUC", "tpr": "recall", "fpr": "false positive rate"}


def percent(rate: float | None) -> str:
    return DASH if rate is None else numbers.percent(rate)


def figure(metric: str, value: float | None) -> str:
    """Return an AUC as a decimal, with more digits near 1, and any other value as a percentage."""
    if metric != "auc" or value is None:
        return percent(value)
    return (
        f"{value:.{len(numbers.percent(value).split('.')[1]) + 1}f}"
        if value > 0.99
        else f"{value:.3f}"
    )


def against(metric: str, value: float, other: float) -> str:
    """Return "x against y", with as many digits as it takes to tell the two apart."""
    texts = figure(metric, value), figure(metric, other)
    for digits in range(2, 8):
        if texts[0] == texts[1] and value != other:
            spec = f".{digits + 2}f" if metric == "auc" else f".{digits}%"
            texts = format(value, spec), format(other, spec)
    return " against ".join(texts)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def heading(text: str) -> str:
    return text[0].upper() + text[1:]


def listing(items: Sequence[str], last: str = "and") -> str:
    """Return "a, b and c"."""
    return f" {last} ".join(filter(None, (", ".join(items[:-1]), items[-1])))
