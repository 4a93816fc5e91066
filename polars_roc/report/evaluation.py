"""The report's tables, and what is needed to put them in words."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from polars_roc._inputs.scores import PROBABILITY_RANGE
from polars_roc._util.text import CROSSING, segment_names
from polars_roc.report.request import Request
from polars_roc.report.words import Row


def over_time(kind: str, metric: str, is_divided: bool) -> str:
    """Return the name of a table over time, whose `kind` is "trend" or "periods"."""
    name = kind if metric == "auc" else f"{kind} {metric}"
    return f"{name} by segment" if is_divided else name


@dataclass
class Evaluation:
    """The results behind a report: the public `tables`, and `checks` that only findings use.

    `thresholds` has the text of each model's threshold, if all segments share one. If rows were
    left out, `unscored` says for each row of the summary how many lack its model's score.
    `unequal_rows` says where the models of a tally were not scored on the same rows.
    """

    request: Request
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    checks: dict[str, pl.DataFrame] = field(default_factory=dict)
    thresholds: dict[str, str] = field(default_factory=dict)
    unscored: pl.Series | None = None
    unequal_rows: str | None = None

    def __contains__(self, name: str) -> bool:
        return name in self.tables or name in self.checks

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self.tables[name] if name in self.tables else self.checks[name]

    def named(self, table: str) -> pl.DataFrame:
        """Return a table with a `name` for each row's segment in place of its keys."""
        frame, keys = self[table], list(self.request.keys)
        overall = frame["is_overall"].to_list()
        names = (
            segment_names([frame[k] for k in keys], overall, CROSSING)
            if keys
            else ["All rows"] * len(frame)
        )
        without_keys = frame[[name for name in frame.columns if name not in keys]]
        return without_keys.with_columns(name=pl.Series(names, dtype=pl.String))

    def by_period(self, table: str) -> pl.DataFrame:
        """Return a trend with each row's segment as `name`, if any, and its `period` as text."""
        rows = self[table]
        keys, time = [rows[k] for k in self.request.keys if k in rows], rows[str(self.request.time)]
        names = segment_names(keys, None, CROSSING) if keys else [""] * len(rows)
        return rows.with_columns(
            name=pl.Series(names, dtype=pl.String),
            period=pl.Series(segment_names([time]), dtype=pl.String),
            is_timed=time.is_not_null(),
        )

    def overall(self, table: str, model: str) -> Row:
        """Return a model's row for all segments together."""
        rows = self[table].filter(model=model)
        return (rows.filter("is_overall") if "is_overall" in rows else rows).row(0, named=True)

    def segments(self, table: str, model: str) -> pl.DataFrame:
        """Return a model's row for each segment, with its `name`. A cohort is a segment here."""
        if "cohort" in self[table]:
            return (
                self[table]
                .filter(model=model)
                .with_columns(self.segments("summary", model)["name"])
            )
        return self.named(table).filter(model=model, is_overall=False)

    def place(self, name: str) -> str:
        """Return a segment's name as a sentence uses it, after its key if there is only one."""
        keys = list(self.request.keys.values())
        return f"{keys[0]} {name}" if len(keys) == 1 else name

    @cached_property
    def n_segments(self) -> int:
        return len(self.segments("summary", self.request.models[0]))

    @cached_property
    def n_pos(self) -> int:
        return self.overall("summary", self.request.models[0])["n_pos"]

    @cached_property
    def has_both_classes(self) -> bool:
        return self.overall("summary", self.request.models[0])["auc"] is not None

    @cached_property
    def probabilities(self) -> list[str]:
        """The models whose scores may be probabilities."""
        fractional = [
            model
            for model in self.request.models
            if not self.is_hard(model)
            and ((dtype := self.request.score(model).dtype).is_float() or dtype.is_decimal())
        ]
        ends = {
            model: self["bins"].filter(model=model)["score_low", "score_high"]
            for model in fractional
        }
        return [
            model
            for model, score_range in ends.items()
            if self.has_both_classes
            and score_range.select(pl.all().is_between(*PROBABILITY_RANGE).all()).row(0)
            == (True, True)
        ]

    def is_hard(self, model: str) -> bool:
        """Return whether the model's scores take only two values, as hard predictions do."""
        return len(self["curve"].filter(model=model, is_overall=True)) == 3

    @cached_property
    def metric(self) -> str:
        """The metric that judges the models: "tpr" at an operating point, or else "auc"."""
        is_applied = (
            self.request.has_operating_point and not self._at_threshold()["tpr"].has_nulls()
        )
        return "tpr" if is_applied else "auc"

    @property
    def search_metric(self) -> str:
        """The metric for weak spots. They cut across segments, so "tpr" needs one threshold."""
        return self.metric if self.request.shares_thresholds else "auc"

    @cached_property
    def lead(self) -> str:
        """The model that looks best overall, or the first of those that do.

        At given thresholds, one that finds about as much with clearly fewer false alarms is better.
        """
        if self.unequal_rows:
            return self.request.models[0]
        rows = (
            self._at_threshold() if self.metric == "tpr" else self["summary"].filter("is_overall")
        )
        best = rows.row(rows[self.metric].round(11).arg_max() or 0, named=True)
        if self.metric == "tpr" and "given" in self and best["fpr"] is not None:
            is_cheaper = pl.col("tpr_high") >= best["tpr"], pl.col("fpr_high") < best["fpr_low"]
            best = next(rows.filter(is_cheaper).sort("fpr").iter_rows(named=True), best)
        return best["model"]

    def _at_threshold(self) -> pl.DataFrame:
        return self["threshold"] if "threshold" in self else self["given"].filter("is_overall")
