"""Exact ROC curves and AUC per segment for Polars. Importing this registers `.roc`."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, overload

import polars as pl

from polars_roc._query.source import ArrowStream
from polars_roc.engines.base import Frame
from polars_roc.engines.dask import DaskEngine
from polars_roc.engines.local import LocalEngine
from polars_roc.errors import InputError, SpillError
from polars_roc.expr import ExprNamespace
from polars_roc.frame import FrameNamespace

if TYPE_CHECKING:
    import altair as alt

__all__ = [
    "DaskEngine",
    "ExprNamespace",
    "FrameNamespace",
    "InputError",
    "LocalEngine",
    "SpillError",
    "roc",
    "save",
]

pl.api.register_expr_namespace("roc")(ExprNamespace)
pl.api.register_dataframe_namespace("roc")(FrameNamespace)
pl.api.register_lazyframe_namespace("roc")(FrameNamespace)


@overload
def roc(data: pl.Expr) -> ExprNamespace: ...
@overload
def roc(data: pl.DataFrame | Sequence[pl.DataFrame]) -> FrameNamespace[pl.DataFrame]: ...  # type: ignore[overload-overlap]
@overload
def roc(data: pl.LazyFrame | Sequence[Frame]) -> FrameNamespace[pl.LazyFrame]: ...
@overload
def roc(data: ArrowStream) -> FrameNamespace[pl.DataFrame]: ...
def roc(data: Any) -> ExprNamespace | FrameNamespace[Any]:
    """The `.roc` namespace of `data`, in a form that type checkers can see.

    `data` is an expression, a frame, a list of frames that are the parts of one data set, or
    anything with the Arrow stream interface. A stream is evaluated at the call.

    Examples
    --------
    >>> parts = [pl.DataFrame({"y": [0, 1], "s": [1, 2]}), pl.DataFrame({"y": [0], "s": [3]})]
    >>> roc(parts).auc("y", "s").row(0)
    (0.5, 1, 2)
    """
    return ExprNamespace(data) if isinstance(data, pl.Expr) else FrameNamespace(data)


def save(chart: "alt.TopLevelMixin", path: str | PathLike[str]) -> None:
    """Write a chart as `.html` (one offline file), `.json` (Vega-Lite), `.svg`, `.png` or `.pdf`.

    If that fails, an existing file stays as it was.
    """
    from polars_roc.charts.export import save_chart

    save_chart(chart, path)
