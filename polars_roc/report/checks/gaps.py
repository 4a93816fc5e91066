"""Faults that no test of a metric can see, because rows, labels or scores are missing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from polars_roc._inference.episodes import runs
from polars_roc._util.arrays import Array, share
from polars_roc.report.evaluation import Evaluation, over_time
from polars_roc.report.findings import Finding, Kind
from polars_roc.report.timeline import Span

_LEAST_ROWS = 30
_LEAST_EXPECTED = 15  # Of rows or positives, for their absence to be no accident.
_LEAST_PERIODS = 4  # With some, to know what is usual.
_NOTABLE_SHARE, _LEAST_RISE = 0.1, 0.25  # Of the rows that lack a value.
_NEARLY_ALL = 0.9
_LARGE_PSI = 0.25  # The customary sign of a major shift.
_PSI_ROWS = 200  # With fewer, chance alone could give a PSI near that.
# Labels that have been missing for fewer days are taken to be on their way. With `since`, a lag
# that is longer began before it, and so raises no alarm either.
_LAG_DAYS, _LAG_DAYS_SINCE = 15, 7


def check(evaluation: Evaluation) -> Iterator[Finding]:
    timed = list(_Periods(evaluation).findings()) if len(evaluation.timeline) else []
    yield from timed
    if "stability" in evaluation:
        gaps = [f.span for f in timed if f.kind in ("no labels", "late labels") and f.span]
        yield from _moved_scores(evaluation, gaps)
    dated = {(f.segment, model) for f in timed if f.kind != "no rows" for model in (f.model, None)}
    if "n_missing" in evaluation["summary"]:
        yield from (f for f in _left_out(evaluation) if (f.segment, f.model) not in dated)


def _moved_scores(evaluation: Evaluation, gaps: Sequence[Span]) -> Iterator[Finding]:
    """Yield an alarm where periods without labels have a large PSI, and the largest so far."""
    rows = evaluation.named("stability").drop_nulls("period").filter(pl.col("n_rows") >= _PSI_ROWS)
    is_unlabelled = pl.any_horizontal(False, *(pl.col("period").is_between(*gap) for gap in gaps))
    rows = rows.with_columns(usual=pl.when(~is_unlabelled).then("psi").max().over("model"))
    rows = rows.filter(is_unlabelled, pl.col("psi") > pl.max_horizontal("usual", _LARGE_PSI))
    for (model,), moved in rows.group_by("model", maintain_order=True):
        figures = moved.select(pl.max("psi"), pl.first("usual")).row(0)
        span = moved["period"][0], moved["period"][-1]
        yield Finding(
            "scores moved", str(model), "psi", *figures, span=span, harm=0.5, is_alarm=True
        )  # type: ignore[misc]


def _left_out(evaluation: Evaluation) -> Iterator[Finding]:
    """Yield a finding wherever a notable share of the rows was left out.

    It is an alarm if one model lacks scores that another has, since it is spared those rows.
    """
    models, volume = evaluation.request.models, evaluation.volume
    names = [None, *evaluation.segment_names]
    figures = pl.col("rows", "^unscored.*$").sum()
    by_segment = volume.group_by("segment").agg(figures).drop_nulls("segment")
    by_segment = evaluation.segment_names.to_frame().join(
        by_segment, "segment", maintain_order="left"
    )
    rows, *unscored = pl.concat([volume.select(figures), by_segment.drop("segment")]).to_numpy().T
    skipped = unscored - np.min(unscored, axis=0)
    summary = evaluation["summary"].filter(model=models[0])["n_missing"].to_numpy()
    others = np.roll(summary, 1) - (
        skipped[0] if evaluation.request.inputs.is_tallied else skipped.max(axis=0)
    )
    for model, lost in [*zip(models, skipped, strict=True), (None, others)]:
        hit = np.flatnonzero((lost >= _LEAST_ROWS) & (lost >= _NOTABLE_SHARE * rows))
        for place in _local_or_overall(hit, len(names)):
            fact = Finding("left out", estimate=lost[place] / rows[place], segment=names[place])
            harm = lost[place] / rows[0]
            yield (
                replace(fact, kind="no scores", model=model, harm=harm, is_alarm=True)
                if model
                else fact
            )


def _local_or_overall(hit: Sequence[int] | Array, n_places: int) -> Sequence[int]:
    """Return the places to name, where 0 stands for all rows: a few segments, or else that."""
    segments = [int(place) for place in hit if place]
    is_local = 0 < len(segments) <= (n_places - 1) / 2
    return segments if is_local or 0 not in hit else [0]


class _Periods:
    """Tables with a column for each period, and a line for all rows and then for each segment."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self._timeline = evaluation, evaluation.timeline
        by_segment = over_time("trend", "tpr", True)
        self._names = [None, *(evaluation.segment_names if by_segment in evaluation else [])]
        self._labelled = evaluation.named(by_segment if by_segment in evaluation else "trend")
        self._rows = self._table(evaluation.volume, "rows")
        days = evaluation.volume.group_by("period").agg(
            pl.max("days"), segment=pl.lit(None, pl.String)
        )
        self._days = self._table(days, "days")[0]

    def findings(self) -> Iterator[Finding]:
        evaluation, rows = self._evaluation, self._rows
        every_period = np.vstack([np.ones(rows.shape[1]), *[rows[0]] * (len(rows) - 1)])
        is_large = [line.any() and np.median(line[line > 0]) >= _LEAST_EXPECTED for line in rows]
        absences = zip(map(_absences, rows, every_period), is_large, strict=True)
        yield from self._of("no rows", [spans if large else [] for spans, large in absences])

        labelled = self._labelled.filter(model=evaluation.lead)
        n_pos, n_neg = (self._table(labelled, name) for name in ("n_pos", "n_neg"))
        for name, count in ("positives", n_pos), ("negatives", n_neg):
            for finding in self._of("no labels", list(map(_absences, count, n_pos + n_neg))):
                finding = replace(finding, details={"absent": name})
                yield (
                    finding if self._timeline.first_new else self._unless_late(finding, rows[0] > 0)
                )

        unlabelled = self._table(evaluation.volume, "unlabelled")
        for finding in self._losses("no labels", unlabelled):
            line = self._names.index(finding.segment)
            yield self._unless_late(finding, unlabelled[line] > _NEARLY_ALL * rows[line])
        for number, model in enumerate(evaluation.request.models):
            unscored = self._table(evaluation.volume, f"unscored {number}")
            yield from (replace(f, model=model) for f in self._losses("no scores", unscored))

    def _table(self, rows: pl.DataFrame, column: str) -> Array:
        rows, lines = rows.drop_nulls("period"), {name: n for n, name in enumerate(self._names)}
        table = np.zeros((len(lines), len(self._timeline)))
        places = [lines.get(name, 0) for name in rows["segment"]], rows["period"].to_numpy()
        np.add.at(table, (np.array(places[0], int), places[1]), rows[column].to_numpy())
        table[0] = table.sum(axis=0)
        return table

    def _of(
        self, kind: Kind, spans: Sequence[Sequence[Span]], overall: Sequence[Span] | None = None
    ) -> Iterator[Finding]:
        """Yield an alarm for each line's spans. A span is named in a few segments, or overall.

        Those in `overall` never go to a segment. By default they are the spans of all rows.
        """
        overall = spans[0] if overall is None else overall
        for span in sorted({span for of_line in spans for span in of_line}):
            hit = [
                line
                for line, of_line in enumerate(spans)
                if any(first <= span[1] and span[0] <= last for first, last in of_line)
            ]
            named = [0] if span in overall else _local_or_overall(hit, len(spans))
            for line in (line for line in named if span in spans[line]):
                harm, n_periods = self._rows[line].sum() / self._rows[0].sum(), len(self._timeline)
                if span[1] == n_periods - 1:  # While it lasts, it comes before other changes.
                    harm = (1 + harm) / 2
                else:
                    harm *= (span[1] - span[0] + 1) / n_periods
                yield Finding(kind, segment=self._names[line], span=span, harm=harm, is_alarm=True)

    def _losses(self, kind: Kind, lost: Array) -> Iterator[Finding]:
        """Yield alarms for the periods in which many more rows than usual lack a value."""
        shares, spans = share(lost, self._rows), []
        for of_line, n_lost, rows in zip(shares, lost, self._rows, strict=True):
            usual = np.quantile(of_line[rows > 0], 0.25) if n_lost.any() else 1
            is_lost = (n_lost >= _LEAST_ROWS) & (of_line > usual + _LEAST_RISE)
            spans.append(_runs_among(is_lost, rows > 0))
        total = [(a, b) for a, b in spans[0] if np.nanmin(shares[0, a : b + 1]) > _NEARLY_ALL]
        for finding in self._of(kind, spans, total):
            assert finding.span is not None
            cells = self._names.index(finding.segment), slice(finding.span[0], finding.span[1] + 1)
            yield replace(finding, estimate=lost[cells].sum() / self._rows[cells].sum())

    def _unless_late(self, finding: Finding, is_whole: Array) -> Finding:
        """Return a plain finding for a short lag. `is_whole` marks periods with no label at all."""
        assert finding.span is not None
        (first, last), has_since = finding.span, bool(self._timeline.first_new)
        whole = first + np.flatnonzero(is_whole[first : last + 1])
        if self._days.any():
            is_brief = self._days[whole].sum() < (_LAG_DAYS_SINCE if has_since else _LAG_DAYS)
        else:
            is_brief = len(whole) <= (0 if has_since else len(self._timeline) / 10)
        is_late = is_brief and not self._rows[0, last + 1 :].any()
        return (
            replace(finding, kind="late labels", harm=0.0, is_alarm=False) if is_late else finding
        )


def _absences(count: Array, exposure: Array) -> list[Span]:
    """Return the runs of periods with a `count` of 0, though their `exposure` promised many.

    Breaks that recur, such as weekends, are usual. A run must then be over twice as long.
    """
    is_present = count > 0
    if is_present.sum() < _LEAST_PERIODS or is_present.all():
        return []
    spans = _runs_among(~is_present & (is_present.cumsum() > 0), exposure > 0)
    lengths = [int(np.count_nonzero(exposure[first : last + 1])) for first, last in spans]
    usual = sorted([0, 0, 0, *lengths])[-3]
    low_rate = np.quantile(count[is_present] / exposure[is_present], 0.1)
    return [
        (first, last)
        for (first, last), length in zip(spans, lengths, strict=True)
        if length > 2 * usual and low_rate * exposure[first : last + 1].sum() >= _LEAST_EXPECTED
    ]


def _runs_among(is_chosen: Array, is_counted: Array) -> list[Span]:
    """Return the runs of chosen periods, which those that are not counted do not interrupt."""
    places = np.flatnonzero(is_counted).tolist()
    return [(places[first], places[last]) for first, last in runs(is_chosen[is_counted])]
