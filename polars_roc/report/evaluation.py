"""The report's tables, and ways to look things up in them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from polars_roc._inputs.scores import PROBABILITY_RANGE
from polars_roc._util.text import CROSSING, segment_names
from polars_roc.report.request import Request
from polars_roc.report.timeline import Timeline
from polars_roc.report.words import Row

_RANK_ERROR = 0.02  # How near its own percentile each bin's mean lies, if the scores are ranks.
_LEAST_RANK_BINS = 5


def over_time(kind: str, metric: str, is_divided: bool) -> str:
    """Return the name of a table over time, whose `kind` is "trend", "others" or "since"."""
    name = kind if metric == "auc" else f"{kind} {metric}"
    return f"{name} by segment" if is_divided else name


@dataclass
class Evaluation:
    """The results behind a report: the public `tables`, and `checks` that only findings use.

    Attributes
    ----------
    volume
        The rows of each segment and period: see `count_rows`.
    thresholds
        The text of each model's threshold, if all segments share one.
    unequal_rows
        Where the models of a tally were not scored on the same rows.
    """

    request: Request
    timeline: Timeline
    volume: pl.DataFrame
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    checks: dict[str, pl.DataFrame] = field(default_factory=dict)
    thresholds: dict[str, str] = field(default_factory=dict)
    unequal_rows: str | None = None
    _named: dict[str, pl.DataFrame] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.tables or name in self.checks

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self.tables[name] if name in self.tables else self.checks[name]

    def named(self, table: str) -> pl.DataFrame:
        """Return a table with `segment` and `period` in place of its keys and time.

        The first is a name, and null for all rows. The second is a position in the timeline.
        """
        if table not in self._named:
            self._named[table] = with_places(self[table], self.request, self.timeline)
        return self._named[table]

    def overall(self, table: str, model: str) -> Row:
        """Return a model's row for all segments together."""
        rows = self[table].filter(model=model)
        return (rows.filter("is_overall") if "is_overall" in rows else rows).row(0, named=True)

    def segments(self, table: str, model: str) -> pl.DataFrame:
        """Return a model's row for each segment. A cohort is a segment here."""
        if "cohort" in self[table]:
            return self[table].filter(model=model).with_columns(segment=self.segment_names)
        return self.named(table).filter(model=model).drop_nulls("segment")

    @cached_property
    def segment_names(self) -> pl.Series:
        return self.segments("summary", self.request.models[0])["segment"]

    @cached_property
    def segment_keys(self) -> list[pl.Series]:
        """The keys of the segments, in step with `segment_names`."""
        rows = self["summary"].filter(model=self.request.models[0], is_overall=False)
        return [rows[key] for key in self.request.keys]

    @cached_property
    def whole(self) -> Row:
        """The first model's summary of all rows."""
        return self.overall("summary", self.request.models[0])

    @property
    def has_both_classes(self) -> bool:
        return self.whole["auc"] is not None

    @cached_property
    def probabilities(self) -> list[str]:
        """The models whose scores are taken for probabilities."""
        said = self.request.probability
        return [
            model
            for model in self.request.models
            if self.has_both_classes and said.get(model, self.score_kind(model) == "probabilities")
        ]

    def score_kind(self, model: str) -> str:
        """Return what a model's scores look like: "probabilities", "ranks" or "other"."""
        dtype, bins = self.request.score(model).dtype, self["bins"].filter(model=model)
        if self.is_hard(model) or not (dtype.is_float() or dtype.is_decimal()):
            return "other"
        ends = pl.concat([bins["score_low"], bins["score_high"]]).cast(pl.Float64)
        if not ends.is_between(*PROBABILITY_RANGE).all():
            return "other"
        size = pl.col("n_pos") + pl.col("n_neg")
        percentile = (size.cum_sum() - size / 2) / size.sum()
        is_rank = (pl.col("mean_score") - percentile).abs() < _RANK_ERROR
        are_ranks = bins.sort("score_low").select(is_rank.all() & (pl.len() >= _LEAST_RANK_BINS))
        return "ranks" if are_ranks.item() else "probabilities"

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

    def against_rivals(self, metric: str) -> pl.DataFrame:
        """Return the leading model's `estimate` beside each `rival`'s, which is the `reference`."""
        name, first = "compare" if metric == "auc" else f"compare {metric}", self.request.models[0]
        rows = self.named(f"rivals {metric}" if f"rivals {metric}" in self else name)
        sides = {"estimate": f"baseline_{metric}", "reference": metric, "rival": "model"}
        if f"rivals {metric}" not in self and self.lead != first:
            sides = {"estimate": metric, "reference": f"baseline_{metric}", "rival": pl.lit(first)}  # type: ignore[dict-item]
        return rows.with_columns(**sides, model=pl.lit(self.lead))

    def _at_threshold(self) -> pl.DataFrame:
        return self["threshold"] if "threshold" in self else self["given"].filter("is_overall")


def with_places(frame: pl.DataFrame, request: Request, timeline: Timeline) -> pl.DataFrame:
    """Return `Evaluation.named` of any frame."""
    keys, time = [frame[key] for key in request.keys if key in frame], request.time
    overall = (
        frame["is_overall"]
        if "is_overall" in frame
        else pl.Series([False] * len(frame), dtype=pl.Boolean)
    )
    names = segment_names(keys, overall.to_list(), CROSSING) if keys else [None] * len(frame)
    places = {"segment": pl.Series(names, dtype=pl.String).set(overall, None)}
    if time is not None and time in frame:
        places["period"] = timeline.positions(frame[time])
    others = {c.name: c for c in frame.get_columns() if c.name not in (*request.keys, time)}
    return pl.DataFrame(others | places)
