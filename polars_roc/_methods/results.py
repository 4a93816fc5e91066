"""The shape and columns of each result. Methods fill them, and charts recognise them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TypeAlias

import polars as pl

from polars_roc._inputs.classes import FlagsLabel
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.scores import threshold_dtype
from polars_roc._inputs.threshold_frame import BOUNDS, CELLS, RATES

Schema: TypeAlias = dict[str, pl.DataType]


class Shape(Enum):
    """What a method gives for each segment and model, and so what its expression is."""

    VALUE = auto()  # One row, of which the expression is the headline alone.
    ROW = auto()  # One row, as a struct.
    ROWS = auto()  # Any number, as a list of structs.


@dataclass(frozen=True)
class Declaration:
    """A result's own columns, which follow the keys, `model` and `is_overall`.

    Attributes
    ----------
    headline, bounds
        The main column, null where the result is undefined, and the two of its interval.
    counts_rows
        Whether `n_pos` and `n_neg` follow, and `n_missing` where rows may be dropped.
    last
        Any columns after those.
    shows_inner_keys
        Whether the method's own keys come first, under the user's names.
    holds_scores
        Whether it ends in `direction` where a score is "lower".
    renamed
        Columns that are named after the metric, each with the name that it has otherwise.
    has_models
        Whether each score has rows of its own, with a `model`.
    """

    shape: Shape
    own: tuple[str, ...]
    headline: str
    bounds: tuple[str, str] | None = None
    counts_rows: bool = False
    last: tuple[str, ...] = ()
    shows_inner_keys: bool = False
    holds_scores: bool = False
    has_models: bool = True
    renamed: tuple[tuple[str, str], ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """All that it can have, but for `direction`."""
        counts = ("n_pos", "n_neg", "n_missing") if self.counts_rows else ()
        return *self.own, *counts, *self.last

    def bounds_of(self, column: str) -> tuple[str, str] | None:
        return self.bounds if column == self.headline else None

    def schema(self, inputs: Inputs) -> Schema:
        names = [n for n in self.columns if n != "n_missing" or inputs.missing != "raise"]
        names += ["direction"] if self.holds_scores and inputs.shows_direction else []
        return {name: _dtype(name, inputs) for name in names}

    def extended(self, *, before: tuple[str, ...] = (), after: tuple[str, ...] = ()) -> Declaration:
        return replace(self, own=(*before, *self.own, *after))


def _dtype(name: str, inputs: Inputs) -> pl.DataType:
    match name:
        case "threshold" | "score_low" | "score_high":
            given = inputs.thresholds
            return given.dtype(inputs.scores) if given else threshold_dtype(inputs.scores)
        case "tp" | "fp" | "tn" | "fn":
            return pl.Float64() if inputs.is_weighted else pl.Int64()
        case "n_pos" | "n_neg" | "n_missing" | "groups_used" | "groups_total" | "n_curves" | "bin":
            return pl.Int64()
        case "dimension" | "cohort" | "verdict" | "metric" | "direction" | "slice":
            return pl.String()
        case "passed":
            return pl.Boolean()
        case "class":
            label = inputs.label
            return (label.classes if isinstance(label, FlagsLabel) else label.column).dtype
        case _:
            return pl.Float64()


_TEST = "diff", "diff_se", "diff_low", "diff_high", "statistic", "p_value"
_VERDICT = "p_adjusted", "verdict"
_DIFF = "diff", ("diff_low", "diff_high")

CURVE = Declaration(
    Shape.ROWS,
    ("threshold", "fpr", "tpr", "precision", "tp", "fp", "auc", "average_precision"),
    "auc",
    holds_scores=True,
)
MEAN_CURVE = Declaration(Shape.ROWS, ("fpr", "tpr", "tpr_std", "auc", "auc_std", "n_curves"), "auc")
SUMMARY = Declaration(
    Shape.ROW,
    ("auc", "auc_se", "auc_low", "auc_high", "gini", "ks", "average_precision"),
    "auc",
    ("auc_low", "auc_high"),
    counts_rows=True,
)
MATRIX = Declaration(Shape.ROW, ("threshold", *CELLS, *RATES), "mcc", holds_scores=True)
MATRIX_WITH_BOUNDS = MATRIX.extended(after=BOUNDS)
BOOTSTRAP = Declaration(Shape.ROW, ("estimate", "low", "high"), "estimate", ("low", "high"))
BOOTSTRAP_BY_FPR = replace(BOOTSTRAP.extended(before=("max_fpr",)), shape=Shape.ROWS)
EVALUATION = Declaration(
    Shape.ROWS, ("metric", "estimate", "se", "low", "high"), "estimate", ("low", "high"), True
)
TREND = Declaration(
    Shape.ROWS,
    ("estimate", "low", "high", "reference", "diff", "p_value", *_VERDICT, "slope", "slope_p"),
    "estimate",
    ("low", "high"),
    counts_rows=True,
    shows_inner_keys=True,
)
GAUC = Declaration(Shape.ROW, ("gauc", "groups_used", "groups_total"), "gauc")
MULTICLASS = Declaration(Shape.VALUE, ("auc",), "auc", has_models=False)
BY_CLASS = Declaration(Shape.ROWS, ("class", "auc"), "auc", has_models=False)
_RATE_BOUNDS = "positive_rate_low", "positive_rate_high"
_BIN = "bin", "score_low", "score_high", "mean_score", "positive_rate", *_RATE_BOUNDS
BINS = Declaration(
    Shape.ROWS,
    (*_BIN, "lift", "tpr", "fpr"),
    "positive_rate",
    _RATE_BOUNDS,
    counts_rows=True,
    holds_scores=True,
)
WEAK_SPOTS = Declaration(
    Shape.ROWS,
    ("slice", "share", "estimate", "reference", "diff", "diff_low", "diff_high", "p_adjusted"),
    *_DIFF,
    counts_rows=True,
)


def value(metric: str) -> Declaration:
    return Declaration(Shape.VALUE, (metric,), metric, counts_rows=True)


def paired_test(metric: str, *, with_margin: bool = True) -> Declaration:
    last = ("passed",) if with_margin else ()
    return _with_estimates(Declaration(Shape.ROW, _TEST, *_DIFF, last=last), metric, "baseline")


def comparison(metric: str, *, with_margin: bool = True) -> Declaration:
    test = paired_test(metric, with_margin=with_margin)
    return replace(test.extended(after=_VERDICT), counts_rows=True)


def cohorts(metric: str) -> Declaration:
    test = Declaration(Shape.ROWS, (*_TEST, *_VERDICT), *_DIFF, counts_rows=True)
    return _with_estimates(test, metric, "reference").extended(before=("dimension", "cohort"))


def _with_estimates(test: Declaration, metric: str, prefix: str) -> Declaration:
    """Return a test's columns after those of the two values that it compares."""
    renamed = (metric, "estimate"), (f"{prefix}_{metric}", "reference")
    return replace(test.extended(before=tuple(dict(renamed))), renamed=renamed)
