"""The columns of a call, and the input rules that make usable rows of a batch of them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Protocol, TypeAlias, get_args

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column, Columns
from polars_roc._inputs.labels import BinaryLabel, CountedLabel
from polars_roc._inputs.options import check_choice
from polars_roc._inputs.rows import Rows
from polars_roc._inputs.scores import check_score
from polars_roc._inputs.tallies import check_options, read_entries
from polars_roc._inputs.thresholds import Thresholds
from polars_roc._inputs.weights import check_amount, read_counts, read_weights
from polars_roc._util.arrays import Array
from polars_roc._util.series import has_null_field, nan_to_null, to_array
from polars_roc.errors import InputError

Missing: TypeAlias = Literal["raise", "drop", "drop_each"]
GroupAverage: TypeAlias = Literal["rows", "positives", "equal"]

_AMOUNTS = "weight", "count", "trials", "cost_fp", "cost_fn"


class LabelRule(Protocol):
    """How a label column becomes classes, and which of its values are refused."""

    @property
    def column(self) -> Column: ...

    @property
    def relates_rows(self) -> bool:
        """Whether what one row's label means depends on the labels of the others."""

    def classify(self, labels: pl.Series, score: pl.Series) -> tuple[pl.Series, set[Any]]:
        """Return each row's class, and the labels present. `score` only serves messages."""

    def check(self, seen: Collection[Any]) -> None:
        """Refuse the labels present in some of the rows, if they break the rule."""

    def check_all(self, seen: Collection[Any]) -> None:
        """Like `check`, once all rows have been read."""


@dataclass(frozen=True)
class Inputs:
    """The columns and thresholds of a call, checked as far as their dtypes allow.

    `features`, and the `term_columns` of a user's metric, only ride along with the rows: no rule
    applies to them. `group` has the keys of the groups over which to take the `average`.
    """

    label: LabelRule
    scores: Sequence[Column]
    baseline: Column | None = None
    weight: Column | None = None
    count: Column | None = None
    trials: Column | None = None
    cluster: Column | None = None
    cost_fp: Column | None = None
    cost_fn: Column | None = None
    missing: Missing = "raise"
    thresholds: Thresholds | None = None
    features: Sequence[Column] = ()
    term_columns: Sequence[Column] = ()
    group: Sequence[Column] = ()
    average: GroupAverage = "rows"
    is_segmented: bool = False

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, get_args(Missing))
        check_choice("average", self.average, get_args(GroupAverage))
        for role, column in self._roles:
            if role in ("score", "baseline"):
                check_score(column)
            elif role in _AMOUNTS:
                check_amount(column, role)
            elif role == "cluster" and column.dtype == pl.Object:
                raise InputError(
                    f"The cluster {column.name!r} holds Python objects. Cast it to text."
                )
        if any(score.tally for score in self.all_scores):
            self._check_tallies()
        if self.baseline or not self.has_two_classes:
            self.require_same_rows()

    def require_same_rows(self) -> None:
        if self.missing == "drop_each":
            raise InputError(
                '`missing="drop_each"` gives each score its own rows, but these scores must be '
                'judged on the same ones. Pass `missing="drop"`.'
            )

    @property
    def all_scores(self) -> list[Column]:
        return [*self.scores, *([self.baseline] if self.baseline else [])]

    @property
    def columns(self) -> list[Column]:
        """The columns that the rules apply to: all but the `riders` and the keys."""
        return [column for _, column in self._roles]

    @property
    def riders(self) -> list[Column]:
        return [*self.features, *self.term_columns]

    @property
    def has_clusters(self) -> bool:
        """Whether rows are not independent. Groups are clusters unless others are named."""
        return bool(self.cluster or self.group)

    @property
    def has_two_classes(self) -> bool:
        return isinstance(self.label, BinaryLabel | CountedLabel)

    @property
    def is_tallied(self) -> bool:
        return self.scores[0].tally is not None

    @property
    def is_weighted(self) -> bool:
        return self.weight is not None or self.scores[0].tally == "weighted"

    @property
    def is_counted(self) -> bool:
        return bool(self.count or self.trials or self.is_tallied)

    @property
    def has_rows_per_model(self) -> bool:
        """Whether each model has rows of its own."""
        return self.missing == "drop_each" or self.is_tallied

    @property
    def shows_direction(self) -> bool:
        is_stored = self.thresholds is not None and self.thresholds.has_direction
        return is_stored or any(score.is_lower for score in self.scores)

    def collected(self) -> Inputs:
        """Return these inputs with lazy thresholds collected, and scores in their direction."""
        if self.thresholds is None:
            return self
        thresholds = self.thresholds.collected()
        scores, baseline = list(map(thresholds.directed, self.scores)), self.baseline
        baseline = baseline and thresholds.directed(baseline)
        return replace(self, scores=scores, baseline=baseline, thresholds=thresholds)

    def read(self, batch: Columns) -> Rows:
        """Apply the input rules to a batch, and return its usable rows."""
        if self.is_tallied:
            return self._read_tallies(batch)
        values = {column.slot: nan_to_null(batch[column.slot]) for column in self.columns}
        (weight, count, trials), kept = self._amounts(values)
        label_values = values[self.label.column.slot]
        if kept is not None:  # A row that counts for nothing, such as padding, needs no label.
            label_values = pl.select(pl.when(pl.Series(kept)).then(label_values)).to_series()
        classes, labels = self.label.classify(label_values, values[self.scores[0].slot])
        absent = self._unusable_rows(values, classes, kept)
        counts = [amount for amount in (count, trials) if amount is not None]
        missing = self._missing_counts(values, absent, kept, counts)
        if absent is not None:
            kept = ~absent if kept is None else kept & ~absent
        values |= {column.slot: batch[column.slot] for column in self.riders}
        rows = Rows(values, classes, count, weight, labels)
        rows = rows if kept is None else rows.where(kept)
        rows.missing = missing
        if isinstance(self.label, CountedLabel) and trials is not None:
            rows.origin, rows.classes, rows.count = self.label.split(
                rows.classes, rows.keep(trials), rows.count
            )
            rows.values = {slot: series.gather(rows.origin) for slot, series in rows.values.items()}
            rows.weight = None if rows.weight is None else rows.weight[rows.origin]
        rows.cost = self._costs(rows)
        return rows

    def _amounts(self, values: Columns) -> tuple[list[Array | None], Array | None]:
        """Return the weights, counts and trials, and which rows have no zero among them."""
        amounts, kept = [], None
        for role, read in ("weight", read_weights), ("count", read_counts), ("trials", read_counts):
            column, amount = getattr(self, role), None
            if column:
                amount, has_zeros = read(values[column.slot], column, role)
                if has_zeros:
                    kept = amount > 0 if kept is None else kept & (amount > 0)
            amounts.append(amount)
        return amounts, kept

    def _unusable_rows(
        self, values: Columns, classes: pl.Series, kept: Array | None
    ) -> Array | None:
        """Return the rows that no model can use for lack of a value."""
        absent = None
        for role, column in self._roles:
            series = classes if role == "label" else values[column.slot]
            if role == "label" and self.missing == "raise" and series.dtype == pl.Struct:
                series = pl.select(pl.when(~has_null_field(series)).then(True)).to_series()
            if not series.has_nulls() or (role == "score" and self.missing == "drop_each"):
                continue
            gaps = series.is_null()
            if role in ("cost_fp", "cost_fn"):  # A row needs only the cost of its own class.
                gaps &= self._has_class(values, classes, is_positive=role == "cost_fn")
            is_missing = to_array(gaps) if kept is None else to_array(gaps) & kept
            if self.missing == "raise" and is_missing.any():
                advice = self._advice_on_missing(role)
                raise InputError(f"The {role} {column.name!r} has null or NaN values. {advice}")
            absent = is_missing if absent is None else absent | is_missing
        return absent

    def _has_class(self, values: Columns, classes: pl.Series, *, is_positive: bool) -> pl.Series:
        if self.trials:
            return (classes != (0 if is_positive else values[self.trials.slot])).fill_null(True)
        return (classes == is_positive).fill_null(True)

    def _missing_counts(
        self, values: Columns, absent: Array | None, kept: Array | None, counts: Sequence[Array]
    ) -> Array | None:
        """Return `Rows.missing`: how many rows with a missing value each row stands for."""
        missing = None if absent is None else absent[None]
        if self.missing == "drop_each":
            no_score = np.array([to_array(values[score.slot].is_null()) for score in self.scores])
            no_score = no_score if kept is None else no_score & kept
            missing = no_score if missing is None else no_score | missing
        for count in counts:
            missing = None if missing is None else missing * count
        return missing

    def _costs(self, rows: Rows) -> Array | None:
        if not (self.cost_fp and self.cost_fn):
            return None
        of_fp, of_fn = (
            read_weights(rows.values[column.slot], column, role)[0]
            for role, column in (("cost_fp", self.cost_fp), ("cost_fn", self.cost_fn))
        )
        return np.where(rows.class_array(), of_fn, of_fp)

    def _read_tallies(self, batch: Columns) -> Rows:
        given = nan_to_null(batch[self.label.column.slot])
        label = self.label.column.source
        is_computed = isinstance(label, pl.Expr) and not label.meta.is_column()
        tallies = {
            score.slot: read_entries(batch[score.slot], given, score, is_label_computed=is_computed)
            for score in self.scores
        }
        values = {slot: entries.score for slot, entries in tallies.items()}
        classes, labels = self.label.classify(given, values[self.scores[0].slot])
        others = [*self.riders, *filter(None, [self.cluster])]
        values |= {column.slot: batch[column.slot] for column in others}
        if self.cluster and values[self.cluster.slot].has_nulls():
            raise InputError(
                f"The cluster {self.cluster.name!r} has nulls. Fill them, or filter them out."
            )
        missing = np.array([tallies[score.slot].missing for score in self.scores])
        return Rows(values, classes, None, None, labels, missing=missing, tallies=tallies)

    def _check_tallies(self) -> None:
        name = next(score.name for score in self.all_scores if score.tally)
        check_options(name, (role for role, _ in self._roles))
        if len({score.tally for score in self.scores}) > 1 or not self.has_two_classes:
            raise InputError(
                f"The tally {name!r} can only stand beside tallies of two classes that were made "
                "alike, all with weights or all without. Pass one score at a time."
            )

    def _advice_on_missing(self, role: str) -> str:
        advice = 'Fill them, or pass missing="drop" to leave those rows out.'
        if role != "score" or len(self.scores) == 1 or self.baseline or not self.has_two_classes:
            return advice
        return (
            f"{advice} That keeps only the rows that all {len(self.scores):,} scores have; "
            'missing="drop_each" judges each on its own rows.'
        )

    @cached_property
    def _roles(self) -> list[tuple[str, Column]]:
        """Each column that was given, with the name of its argument."""
        roles = [("label", self.label.column), *(("score", score) for score in self.scores)]
        roles += [(role, getattr(self, role)) for role in ("baseline", *_AMOUNTS, "cluster")]
        return [(role, column) for role, column in roles if column is not None]
