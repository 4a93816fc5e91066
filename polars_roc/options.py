"""The types of the options, for annotating code. `polars_roc` exports them too."""

from polars_roc._inference.inference import Adjustment, IntervalMethod
from polars_roc._inputs.class_columns import ByClass
from polars_roc._inputs.columns import IntoColumn, IntoColumns
from polars_roc._inputs.inputs import GroupAverage, Missing
from polars_roc._inputs.scores import IntoDirection
from polars_roc._inputs.threshold_frame import IntoThreshold
from polars_roc._inputs.thresholds import ThresholdValue
from polars_roc._methods.multiclass import ClassAverage, Scheme
from polars_roc._metrics.catalog import IntoGaps, IntoMetrics
from polars_roc._metrics.threshold_rule import RuleName
from polars_roc.engines.base import Engine

__all__ = [
    "Adjustment",
    "ByClass",
    "ClassAverage",
    "Engine",
    "GroupAverage",
    "IntervalMethod",
    "IntoColumn",
    "IntoColumns",
    "IntoDirection",
    "IntoGaps",
    "IntoMetrics",
    "IntoThreshold",
    "Missing",
    "RuleName",
    "Scheme",
    "ThresholdValue",
]
