"""The `.roc.plot` namespace of result frames."""

from dataclasses import dataclass

import altair as alt

from polars_roc.charts._series import Keys
from polars_roc.charts.explorer import Start, explorer_chart
from polars_roc.charts.intervals import auc_chart, diff_chart
from polars_roc.charts.matrix import confusion_chart
from polars_roc.charts.roc import roc_chart
from polars_roc.charts.scores import scores_chart
from polars_roc.charts.tradeoffs import det_chart, gains_chart, pr_chart
from polars_roc.charts.trend import trend_chart
from polars_roc.engines.base import Frame


@dataclass(frozen=True, eq=False)
class PlotNamespace:
    """Ordinary Altair charts of a result frame. A LazyFrame is collected first.

    The keys are the columns before the first result column. Every chart takes `by`, for key
    columns that stand elsewhere, and `title`.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
    >>> frame.roc.curve("y", "s").roc.plot.curve().properties(width=500).width
    500
    """

    _result: Frame

    def curve(
        self,
        *,
        log_fpr: bool = False,
        facet: str | None = None,
        points: Frame | None = None,
        band: Frame | None = None,
        by: Keys = None,
        title: str = "ROC curve",
    ) -> alt.LayerChart | alt.ConcatChart:
        """The ROC curves of `curve` or `mean_curve`.

        Parameters
        ----------
        log_fpr
            Put the false positive rate on a logarithmic axis.
        facet
            A key, or `"model"`, whose values get a panel each.
        points
            A result of `threshold` or `confusion`, drawn as dots.
        band
            A result of `bootstrap(metric="tpr", max_fpr=[...])`, drawn as a band.
        """
        extras = {"points": points, "bootstrap": band}
        return roc_chart(self._result, by, title, log_fpr=log_fpr, facet=facet, **extras)

    def pr(self, *, by: Keys = None, title: str = "Precision and recall") -> alt.LayerChart:
        """Precision against recall, from `curve`."""
        return pr_chart(self._result, by, title)

    def det(self, *, by: Keys = None, title: str = "Error trade-off") -> alt.LayerChart:
        """Misses against false alarms on normal-deviate axes, from `curve`."""
        return det_chart(self._result, by, title)

    def gains(self, *, by: Keys = None, title: str = "Cumulative gains") -> alt.LayerChart:
        """The share of positives found against the share flagged, with lift, from `curve`."""
        return gains_chart(self._result, by, title)

    def scores(
        self, *, by: Keys = None, title: str = "Score distributions"
    ) -> alt.LayerChart | alt.ConcatChart:
        """The two classes' score distributions and their overlap, from `curve`."""
        return scores_chart(self._result, by, title)

    def explorer(
        self, *, start: Start = None, by: Keys = None, title: str = "Threshold explorer"
    ) -> alt.ConcatChart:
        """A threshold slider linked to the curve, distributions and confusion matrix of `curve`.

        `start` is where the slider begins, or `{model: start}`; by default, at the best point by
        Youden's rule. Models whose scores have different scales get a slider each.
        """
        return explorer_chart(self._result, by, title, start)

    def auc(self, *, x: str | None = None, by: Keys = None, title: str = "AUC") -> alt.LayerChart:
        """AUC by segment from `auc` or `summary`, or its trend along the key `x`."""
        if x is None:
            return auc_chart(self._result, by, title)
        return trend_chart(self._result, by, title, x)

    def diff(self, *, by: Keys = None, title: str | None = None) -> alt.LayerChart:
        """Differences in AUC with intervals and verdicts, from `compare` or `cohorts`."""
        return diff_chart(self._result, by, title)

    def confusion(
        self, *, by: Keys = None, title: str = "Confusion matrix"
    ) -> alt.LayerChart | alt.ConcatChart:
        """The matrix of `confusion` or `threshold`."""
        return confusion_chart(self._result, by, title)
