"""The `.roc` namespace of frames: the methods, and the report and charts built on them."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta
from typing import TYPE_CHECKING

from polars_roc._query.call import Call
from polars_roc.errors import InputError
from polars_roc.frame import FrameMethods, FrameT
from polars_roc.options import (
    Engine,
    IntoColumn,
    IntoColumns,
    IntoDirection,
    IntoGaps,
    IntoThreshold,
    Missing,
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
        every: str | timedelta | None = None,
        features: IntoColumns | None = None,
        max_fpr: float | None = None,
        max_flag_rate: float | None = None,
        max_flagged: float | None = None,
        threshold: IntoThreshold | None = None,
        since: object = None,
        min_gap: IntoGaps | None = None,
        margin: IntoGaps | None = None,
        probability: bool | Mapping[str, bool] | None = None,
        title: str = "Model evaluation",
        level: float = 0.95,
        cluster: IntoColumn | None = None,
        by: IntoColumns | None = None,
        overall: bool = True,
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
        time, every
            Each row's period, for a trend; or its date and a period's length, such as `"1w"`.
        features
            Columns to search for weak spots.
        max_fpr, max_flag_rate, max_flagged, threshold
            The budget that sets each model's threshold for all segments, or that threshold itself.
            The models are then judged there, and otherwise by AUC.
        since
            A value of `time`. Only what began or got clearly worse from its period on is an alarm.
        min_gap
            `{metric: gap}` for `auc`, `tpr`, `fpr` or `bias`, in place of the size that an alarm
            needs by default.
        margin
            `{metric: margin}`: adds the gate of each model against the first, overall and in each
            segment.
        probability
            Whether the scores are probabilities, or `{model: flag}`. By default the report decides,
            and says what it decided.
        title
            The page's heading.
        overall
            A report always has the overall result, so False is refused.
        level, cluster, by, positive, direction, weight, count, trials, missing, engine
            The options that methods share; see `FrameMethods`.

        Returns
        -------
        Report
            With `.answer`, `.alarms`, `.passed`, `.tables`, `.to_markdown()` and `.save(path)`.

        Examples
        --------
        >>> import polars as pl
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
        >>> frame.roc.report("y", "s").tables["summary"]["auc"].item()
        0.75
        """
        from polars_roc.report.page import Report
        from polars_roc.report.request import Request
        from polars_roc.report.tables import evaluate

        if overall is not True:
            raise InputError("A report always has the overall result. Leave `overall` out.")
        call = Call(label, score, positive, direction, weight, count, trials, missing, cluster)
        call = call.measuring([], threshold)
        budget = {"max_fpr": max_fpr, "max_flag_rate": max_flag_rate, "max_flagged": max_flagged}
        parts = self._source.parts()
        request = Request.of(
            parts,
            call,
            by,
            time,
            every,
            features,
            budget,
            level,
            since,
            min_gap,
            margin,
            probability,
        )
        return Report(evaluate(parts, request, engine), title)

    @property
    def plot(self) -> PlotNamespace:
        """The charts of this result frame."""
        from polars_roc.charts.plot import PlotNamespace

        return PlotNamespace(self._source.lazy())
