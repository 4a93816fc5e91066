"""The `.roc` namespace of frames: the methods, and the report and charts built on them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from polars_roc._query.call import Call
from polars_roc.frame import FrameMethods, FrameT
from polars_roc.options import (
    Engine,
    IntoColumn,
    IntoColumns,
    IntoDirection,
    Missing,
    ThresholdValue,
)

if TYPE_CHECKING:
    from polars_roc.charts.plot import PlotNamespace
    from polars_roc.report.page import Report


class FrameNamespace(FrameMethods[FrameT]):
    __doc__ = FrameMethods.__doc__

    def report(
        self,
        label: IntoColumn,
        score: IntoColumns,
        *,
        time: IntoColumn | None = None,
        max_fpr: float | None = None,
        threshold: ThresholdValue | Mapping[str, ThresholdValue] | None = None,
        title: str = "Model evaluation",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        by: IntoColumns | None = None,
        overall: bool = False,
        positive: object = None,
        direction: IntoDirection = "higher",
        weight: IntoColumn | None = None,
        count: IntoColumn | None = None,
        trials: IntoColumn | None = None,
        missing: Missing = "raise",
        engine: Engine | None = None,
    ) -> Report:
        """Findings, charts and tables for one HTML file, computed now from one read of the source.

        Parameters
        ----------
        label, score
            Each row's true class, and the models. The others are compared with the first.
        time
            The period of each row, such as `pl.col("day").dt.truncate("1w")`, for a trend.
        max_fpr, threshold
            The budget that sets the threshold all segments share, or that threshold itself, or
            `{model: threshold}`. With neither, Youden's rule chooses it.
        title
            The page's heading.
        overall
            A report has the overall result either way.
        level, cluster, by, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        Report
            With `.save(path)`, `.findings`, `.tables` and `.charts`.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
        >>> frame.roc.report("y", "s").tables["summary"]["auc"].item()
        0.75
        """
        from polars_roc.report.page import Report
        from polars_roc.report.tables import Request, compute_tables

        call = Call(
            label,
            score,
            positive,
            direction,
            weight,
            count,
            trials,
            missing,
            cluster,
            threshold=threshold,
        )
        request = Request(call, by, time, max_fpr, level, engine)
        return Report(compute_tables(self._source.parts(), request), title)

    @property
    def plot(self) -> PlotNamespace:
        """The charts of this result frame."""
        from polars_roc.charts.plot import PlotNamespace

        return PlotNamespace(self._source.lazy())
