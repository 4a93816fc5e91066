"""Exact ROC curves and AUC per segment for Polars. Importing this registers `.roc`."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, overload

import polars as pl

if int(pl.__version__.split(".")[0]) < 2:  # Before the imports that would fail obscurely.
    raise ImportError(f"polars_roc needs Polars 2, not {pl.__version__}: pip install -U polars")

from polars_roc._query.source import ArrowStream, Data
from polars_roc.arrays import auc, average_precision, partial_auc
from polars_roc.engines.base import Frame
from polars_roc.engines.dask import DaskEngine
from polars_roc.engines.local import LocalEngine
from polars_roc.errors import InputError, SpillError
from polars_roc.expr import ExprNamespace
from polars_roc.metric import Metric, mean_metric, threshold_metric
from polars_roc.namespace import FrameNamespace
from polars_roc.options import (
    Adjustment,
    ByClass,
    ClassAverage,
    Engine,
    GroupAverage,
    IntervalMethod,
    IntoColumn,
    IntoColumns,
    IntoDirection,
    IntoGaps,
    IntoMetrics,
    IntoThreshold,
    Missing,
    RuleName,
    Scheme,
    ThresholdValue,
)
from polars_roc.planning import sample_size

if TYPE_CHECKING:
    import altair as alt

    from polars_roc.report.page import Report

__version__ = "0.2.0"
__all__ = [
    "Adjustment",
    "ByClass",
    "ClassAverage",
    "DaskEngine",
    "Engine",
    "ExprNamespace",
    "FrameNamespace",
    "GroupAverage",
    "InputError",
    "IntervalMethod",
    "IntoColumn",
    "IntoColumns",
    "IntoDirection",
    "IntoGaps",
    "IntoMetrics",
    "IntoThreshold",
    "LocalEngine",
    "Metric",
    "Missing",
    "Report",
    "RuleName",
    "Scheme",
    "SpillError",
    "ThresholdValue",
    "auc",
    "average_precision",
    "mean_metric",
    "partial_auc",
    "roc",
    "sample_size",
    "save",
    "threshold_metric",
]

pl.api.register_expr_namespace("roc")(ExprNamespace)
pl.api.register_dataframe_namespace("roc")(FrameNamespace)
pl.api.register_lazyframe_namespace("roc")(FrameNamespace)


def __getattr__(name: str) -> object:
    """`Report` is imported on first use, since Altair takes long to load."""
    if name != "Report":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from polars_roc.report.page import Report

    return Report


@overload
def roc(data: pl.Expr) -> ExprNamespace: ...
@overload
def roc(data: pl.DataFrame | Sequence[pl.DataFrame]) -> FrameNamespace[pl.DataFrame]: ...  # type: ignore[overload-overlap]
@overload
def roc(data: pl.LazyFrame | Sequence[Frame]) -> FrameNamespace[pl.LazyFrame]: ...
@overload
def roc(data: ArrowStream) -> FrameNamespace[pl.DataFrame]: ...
def roc(data: pl.Expr | Data) -> ExprNamespace | FrameNamespace[Any]:
    """The `.roc` namespace of `data`, in a form that type checkers can see.

    Parameters
    ----------
    data
        An expression, a frame, a list of frames that are the parts of one data set, or anything
        with the Arrow stream interface. A stream is evaluated at the call.

    Returns
    -------
    ExprNamespace or FrameNamespace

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
