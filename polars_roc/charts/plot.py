"""The `.roc.plot` namespace of result frames."""

from dataclasses import dataclass

import altair as alt
import polars as pl
from altair.utils.schemapi import debug_mode

from polars_roc.charts._series import Keys
from polars_roc.charts.calibration import calibration_chart, lift_chart
from polars_roc.charts.explorer import Start, explorer_chart
from polars_roc.charts.intervals import diff_chart
from polars_roc.charts.matrix import confusion_chart
from polars_roc.charts.metric import auc_chart, forest_chart, metric_chart
from polars_roc.charts.roc import roc_chart
from polars_roc.charts.scores import scores_chart
from polars_roc.charts.tradeoffs import (
    cumulative_gains,
    detection_errors,
    net_benefit,
    precision_recall,
    tradeoff_chart,
)
from polars_roc.engines.base import Frame


# Without `debug_mode`, Altair validates a chart once, when it is shown, and not each part anew.
@dataclass(frozen=True, eq=False)
class PlotNamespace:
    """Ordinary Altair charts of a result frame. A LazyFrame is collected first.

    Each segment and model is a series, named by the columns that the result does not declare.

    Parameters
    ----------
    by
        On every chart: further key columns, where the chart does not find them by itself.
    title
        On every chart: its heading.
    """

    _result: pl.DataFrame | pl.LazyFrame

    @debug_mode(False)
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
        by, title
            See `PlotNamespace`.

        Returns
        -------
        LayerChart or ConcatChart

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4], "t": [1, 3, 2, 4]})
        >>> frame.roc.curve("y", "s").roc.plot.curve().title["text"]
        'ROC curve'
        """
        extras = {"points": points, "bootstrap": band}
        return roc_chart(self._result, by, title, log_fpr=log_fpr, facet=facet, **extras)

    @debug_mode(False)
    def pr(self, *, by: Keys = None, title: str = "Precision and recall") -> alt.LayerChart:
        """Precision against recall, from `curve`.

        Parameters
        ----------
        by, title
            See `PlotNamespace`.

        Returns
        -------
        LayerChart

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4], "t": [1, 3, 2, 4]})
        >>> frame.roc.curve("y", "s").roc.plot.pr().title["text"]
        'Precision and recall'
        """
        return tradeoff_chart(
            self._result, by, title, precision_recall, ("average_precision", "AP")
        )

    @debug_mode(False)
    def det(self, *, by: Keys = None, title: str = "Error trade-off") -> alt.LayerChart:
        """Misses against false alarms on normal-deviate axes, from `curve`.

        Parameters
        ----------
        by, title
            See `PlotNamespace`.

        Returns
        -------
        LayerChart

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4], "t": [1, 3, 2, 4]})
        >>> frame.roc.curve("y", "s").roc.plot.det().title["text"]
        'Error trade-off'
        """
        return tradeoff_chart(self._result, by, title, detection_errors)

    @debug_mode(False)
    def gains(self, *, by: Keys = None, title: str = "Cumulative gains") -> alt.LayerChart:
        """The share of positives found against the share flagged, with lift, from `curve`.

        Parameters
        ----------
        by, title
            See `PlotNamespace`.

        Returns
        -------
        LayerChart

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4], "t": [1, 3, 2, 4]})
        >>> frame.roc.curve("y", "s").roc.plot.gains().title["text"]
        'Cumulative gains'
        """
        return tradeoff_chart(self._result, by, title, cumulative_gains)

    @debug_mode(False)
    def scores(
        self, *, by: Keys = None, title: str = "Score distributions"
    ) -> alt.LayerChart | alt.ConcatChart:
        """The two classes' score distributions and their overlap, from `curve`.

        Parameters
        ----------
        by, title
            See `PlotNamespace`.

        Returns
        -------
        LayerChart or ConcatChart

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4], "t": [1, 3, 2, 4]})
        >>> frame.roc.curve("y", "s").roc.plot.scores().title["text"]
        'Score distributions'
        """
        return scores_chart(self._result, by, title)

    @debug_mode(False)
    def explorer(
        self, *, start: Start = None, by: Keys = None, title: str = "Threshold explorer"
    ) -> alt.ConcatChart:
        """A threshold to move or type, with the curve, distributions and matrix, from `curve`.

        Parameters
        ----------
        start
            The threshold to begin at, `{model: start}`, or a DataFrame from `threshold` with one
            for each curve. By default, Youden's best point.
        by, title
            See `PlotNamespace`.

        Returns
        -------
        ConcatChart

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4], "t": [1, 3, 2, 4]})
        >>> frame.roc.curve("y", "s").roc.plot.explorer().concat[0].title["text"]
        'Threshold explorer'
        """
        return explorer_chart(self._result, by, title, start)

    @debug_mode(False)
    def auc(self, *, x: str | None = None, by: Keys = None, title: str = "AUC") -> alt.LayerChart:
        """AUC by segment, from `auc` or `summary`.

        Parameters
        ----------
        x
            A key, such as a week, to draw a trend along.
        by, title
            See `PlotNamespace`.

        Returns
        -------
        LayerChart

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4], "t": [1, 3, 2, 4]})
        >>> frame.roc.summary("y", "s").roc.plot.auc().title["text"]
        'AUC'
        """
        return auc_chart(self._result, by, title, x)

    @debug_mode(False)
    def metric(
        self, *, x: str | None = None, by: Keys = None, title: str | None = None
    ) -> alt.LayerChart | alt.ConcatChart:
        """Estimates with intervals, from an analysis, `stability` or a one-number method.

        Parameters
        ----------
        x
            A key to draw them along. A trend is drawn along its periods, with changes ringed.
        by, title
            See `PlotNamespace`.

        Returns
        -------
        LayerChart or ConcatChart
            A panel for each metric.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
        >>> frame.roc.evaluate("y", "s", metric="gini").roc.plot.metric().title["text"]
        'Gini'
        """
        return metric_chart(self._result, by, title, x)

    @debug_mode(False)
    def forest(self, mean: Frame, *, title: str | None = None) -> alt.LayerChart | alt.ConcatChart:
        """Each group's estimate from `evaluate` with `by`, above their mean and a new one's range.

        Parameters
        ----------
        mean
            The same call of `evaluate`, with `group` in place of `by`.
        title
            See `PlotNamespace`.

        Returns
        -------
        LayerChart or ConcatChart
            A panel for each metric.

        Examples
        --------
        >>> i = pl.int_range(300)
        >>> roc = pl.select(y=i % 2, site=i % 5, s=i % 7 + 3 * (i % 2)).roc
        >>> mean = roc.evaluate("y", "s", metric="auc", group="site")
        >>> roc.evaluate("y", "s", metric="auc", by="site").roc.plot.forest(mean).title["text"]
        'AUC'
        """
        return forest_chart(self._result, mean, title)

    @debug_mode(False)
    def calibration(self, *, by: Keys = None, title: str = "Calibration") -> alt.LayerChart:
        """Observed against predicted rates, with a band, from `bins` of probabilities.

        Parameters
        ----------
        by, title
            See `PlotNamespace`.

        Returns
        -------
        LayerChart

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.3, 0.6, 0.9]})
        >>> frame.roc.bins("y", "p", n=2).roc.plot.calibration().title["text"]
        'Calibration'
        """
        return calibration_chart(self._result, by, title)

    @debug_mode(False)
    def lift(self, *, by: Keys = None, title: str = "Lift by bin") -> alt.LayerChart:
        """Each bin's share of positives over that of all rows, from `bins`.

        Parameters
        ----------
        by, title
            See `PlotNamespace`.

        Returns
        -------
        LayerChart

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
        >>> frame.roc.bins("y", "s", n=2).roc.plot.lift().title["text"]
        'Lift by bin'
        """
        return lift_chart(self._result, by, title)

    @debug_mode(False)
    def net_benefit(self, *, by: Keys = None, title: str = "Decision curve") -> alt.LayerChart:
        """Net benefit by threshold, beside flagging all and none, from `curve` of probabilities.

        Parameters
        ----------
        by, title
            See `PlotNamespace`.

        Returns
        -------
        LayerChart

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.3, 0.6, 0.9]})
        >>> frame.roc.curve("y", "p").roc.plot.net_benefit().title["text"]
        'Decision curve'
        """
        return tradeoff_chart(self._result, by, title, net_benefit)

    @debug_mode(False)
    def diff(
        self, *, by: Keys = None, title: str | None = None
    ) -> alt.LayerChart | alt.ConcatChart:
        """Differences with their intervals and verdicts, from `compare`, `cohorts` or `weak_spots`.

        Parameters
        ----------
        by, title
            See `PlotNamespace`.

        Returns
        -------
        LayerChart or ConcatChart
            A panel for each metric.

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4], "t": [1, 3, 2, 4]})
        >>> frame.roc.compare("y", "s", baseline="t").roc.plot.diff().title["text"]
        'AUC against the baseline'
        """
        return diff_chart(self._result, by, title)

    @debug_mode(False)
    def confusion(
        self, *, by: Keys = None, title: str = "Confusion matrix"
    ) -> alt.LayerChart | alt.ConcatChart:
        """The matrix of `confusion` or `threshold`.

        Parameters
        ----------
        by, title
            See `PlotNamespace`.

        Returns
        -------
        LayerChart or ConcatChart

        Examples
        --------
        >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4], "t": [1, 3, 2, 4]})
        >>> frame.roc.threshold("y", "s").roc.plot.confusion().title["text"]
        'Confusion matrix'
        """
        return confusion_chart(self._result, by, title)
