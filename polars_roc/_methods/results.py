"""The shape and columns of each result. Methods fill them, and charts recognise them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import product
from typing import TypeAlias

import polars as pl

from polars_roc._inputs.classes import FlagsLabel
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.scores import threshold_dtype
from polars_roc._inputs.threshold_frame import BOUNDS, CELLS, RATES

Schema: TypeAlias = dict[str, pl.DataType]

_NEW_GROUP = "group_low", "group_high"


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
    metric
        The metric of all rows, in a result without a column `metric`.
    renamed
        Columns that are named after that metric, each with the name that it has otherwise.
    counts_groups
        Whether `n_groups` follows its own columns in a call with groups.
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
    metric: str | None = None
    counts_groups: bool = False
    renamed: tuple[tuple[str, str], ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """All that it can have, but for `direction`."""
        counts = ("n_pos", "n_neg", "n_missing") if self.counts_rows else ()
        return *self.own, *(["n_groups"] if self.counts_groups else []), *counts, *self.last

    def bounds_of(self, column: str) -> tuple[str, str] | None:
        if column == self.headline:
            return self.bounds
        return ("low", "high") if column == "estimate" and "low" in self.own else None

    def schema(self, inputs: Inputs) -> Schema:
        is_present = dict.fromkeys(["n_groups", *_NEW_GROUP], bool(inputs.group))
        is_present["n_missing"] = inputs.missing != "raise"
        is_present["p_jeffreys"] = any(
            s.dtype.is_float() or s.dtype.is_decimal() for s in inputs.scores
        )
        names = [name for name in self.columns if is_present.get(name, True)]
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
        case (
            "n_pos"
            | "n_neg"
            | "n_missing"
            | "groups_used"
            | "groups_total"
            | "n_curves"
            | "bin"
            | "n_groups"
            | "n_rows"
            | "rows_needed"
        ):
            return pl.Int64()
        case "dimension" | "cohort" | "verdict" | "metric" | "direction" | "slice" | "baseline":
            return pl.String()
        case "outcome":
            return pl.String()
        case "passed":
            return pl.Boolean()
        case "class":
            label = inputs.label
            return (label.classes if isinstance(label, FlagsLabel) else label.column).dtype
        case _:
            return pl.Float64()


_TEST = "diff", "diff_se", "diff_low", "diff_high", "statistic", "p_value"
_ESTIMATE = "metric", "estimate", "low", "high"
_VERDICT = "p_adjusted", "verdict"
_GATE = "passed", "outcome", "worst_diff", "rows_needed"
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
    metric="auc",
)
MATRIX = Declaration(Shape.ROW, ("threshold", *CELLS, *RATES), "mcc", holds_scores=True)
MATRIX_WITH_BOUNDS = MATRIX.extended(after=BOUNDS)
EVALUATION = Declaration(
    Shape.ROWS,
    ("metric", "estimate", "se", "low", "high"),
    "estimate",
    ("low", "high"),
    counts_rows=True,
    counts_groups=True,
    last=_NEW_GROUP,
)
_AGAINST_REFERENCE = *_ESTIMATE, "reference", "diff", "diff_low", "diff_high", "p_value", *_VERDICT
TREND = replace(
    EVALUATION,
    own=(*_AGAINST_REFERENCE, "slope", "slope_p", "expected_low", "expected_high"),
    shows_inner_keys=True,
    last=(),
)
STABILITY = Declaration(
    Shape.ROWS, ("psi", "ks", "n_rows", "n_missing"), "psi", shows_inner_keys=True, metric="psi"
)
GAUC = Declaration(Shape.ROW, ("gauc", "groups_used", "groups_total"), "gauc", metric="auc")
MULTICLASS = Declaration(Shape.VALUE, ("auc",), "auc", has_models=False, metric="auc")
BY_CLASS = Declaration(Shape.ROWS, ("class", "auc"), "auc", has_models=False, metric="auc")
_RATE_BOUNDS = "positive_rate_low", "positive_rate_high"
_BIN = "bin", "score_low", "score_high", "mean_score", "positive_rate", *_RATE_BOUNDS
BINS = Declaration(
    Shape.ROWS,
    (*_BIN, "lift", "tpr", "fpr"),
    "positive_rate",
    _RATE_BOUNDS,
    counts_rows=True,
    last=("p_jeffreys",),
    holds_scores=True,
)
WEAK_SPOTS = Declaration(
    Shape.ROWS, ("slice", "share", *_AGAINST_REFERENCE), *_DIFF, counts_rows=True
)


def value(metric: str) -> Declaration:
    return Declaration(Shape.VALUE, (metric,), metric, counts_rows=True, metric=metric)


def bootstrap(
    *, by_fpr: bool = False, is_paired: bool = False, is_list: bool = False
) -> Declaration:
    """A pair's `estimate` is its difference, unless a list of metrics asks for the full layout."""
    named = "metric", *(["max_fpr"] if by_fpr else []), *(["baseline"] if is_paired else [])
    compared = ("reference", "diff", "diff_low", "diff_high") if is_paired and is_list else ()
    columns = *named, "estimate", "low", "high", *compared
    return Declaration(Shape.ROWS, columns, "estimate", ("low", "high"))


def paired_test(metric: str | None, *, with_margin: bool = True) -> Declaration:
    test = Declaration(Shape.ROW, _TEST, *_DIFF, last=_GATE if with_margin else ())
    return _with_estimates(test, metric, "baseline")


def comparison(metric: str | None, *, with_margin: bool = True) -> Declaration:
    test = paired_test(metric, with_margin=with_margin)
    return replace(test.extended(after=_VERDICT), counts_rows=True, counts_groups=True)


def cohorts(metric: str | None) -> Declaration:
    test = Declaration(
        Shape.ROWS, (*_TEST, *_VERDICT), *_DIFF, counts_rows=True, counts_groups=True
    )
    return _with_estimates(test, metric, "reference").extended(before=("dimension", "cohort"))


def _with_estimates(test: Declaration, metric: str | None, prefix: str) -> Declaration:
    """Return a test with the two values that it compares, named after the metric if that is one."""
    if metric is None:
        return replace(test.extended(before=(*_ESTIMATE, "reference")), shape=Shape.ROWS)
    renamed = (metric, "estimate"), (f"{prefix}_{metric}", "reference")
    return replace(test.extended(before=tuple(dict(renamed))), metric=metric, renamed=renamed)


def recognise(columns: Collection[str], kinds: Iterable[Declaration]) -> Declaration:
    """Return the kind of result that declares the most of these columns, and then the fewest."""
    return max(kinds, key=lambda kind: (len({*columns} & {*kind.columns}), -len(kind.columns)))


def of_metrics(columns: Collection[str], known: Collection[str]) -> Iterator[Declaration]:
    """Yield each kind of result about metrics that could have these columns."""
    yield from (EVALUATION, TREND, WEAK_SPOTS, SUMMARY, GAUC, STABILITY, *_comparisons(None))
    for by_fpr, is_paired, is_list in product([False, True], repeat=3):
        yield bootstrap(by_fpr=by_fpr, is_paired=is_paired, is_list=is_list)
    for name in columns:
        if name in known or f"baseline_{name}" in columns or f"reference_{name}" in columns:
            yield from (value(name), *_comparisons(name))


def _comparisons(metric: str | None) -> tuple[Declaration, ...]:
    return comparison(metric), comparison(metric).extended(before=("baseline",)), cohorts(metric)


# A user's metric can give its name to a column beside any of these.
RESERVED_NAMES = {
    "model",
    "is_overall",
    "baseline",
    *comparison(None).columns,
    *cohorts(None).columns,
}
