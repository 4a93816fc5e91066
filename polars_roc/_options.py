"""The keyword options that methods share. `FrameNamespace` describes each."""

from typing import Any, TypedDict

from polars_roc._inputs.columns import IntoColumn, IntoColumns
from polars_roc._inputs.rows import Missing
from polars_roc.engines.base import Engine


class RowOptions(TypedDict, total=False):
    weight: IntoColumn | None
    count: IntoColumn | None
    missing: Missing


class SegmentOptions(RowOptions, total=False):
    by: IntoColumns | None
    overall: bool
    engine: Engine | None


class ExprOptions(RowOptions, total=False):
    positive: Any


class FrameOptions(SegmentOptions, ExprOptions, total=False):
    """All the shared options."""


def check_options(options: Any, allowed: Any) -> None:
    """Refuse an unknown keyword as Python would, had the signature spelled them all out."""
    for name in options.keys() - allowed.__optional_keys__:
        raise TypeError(
            f"got an unexpected keyword argument {name!r}; "
            f"the shared options here are {', '.join(sorted(allowed.__optional_keys__))}"
        )
