"""Segments in which a model does worse than elsewhere, than its budget, or than another model."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import FOUR_FIFTHS, Finding, faults, harm, is_worse, risk

_TABLES = {"auc": "cohorts", "tpr": "cohorts tpr", "fpr": "cohorts fpr"}


def check(evaluation: Evaluation) -> Iterator[Finding]:
    if not evaluation.request.keys or not evaluation.has_both_classes:
        return
    for model in evaluation.request.models:
        for metric in _TABLES:
            yield from _weak(evaluation, model, metric)
        rows = evaluation.segments("chance", model).filter(verdict="too few")
        if model == evaluation.lead:
            for row in rows.iter_rows(named=True):
                yield Finding("too few", segment=row["segment"], details=row)
    if evaluation.request.is_paired:
        yield from _losses(evaluation, evaluation.metric)
        if "compare fpr" in evaluation:
            yield from (replace(f, is_alarm=False) for f in _losses(evaluation, "fpr"))


def is_weak(evaluation: Evaluation, metric: str) -> pl.Expr:
    """Return whether some rows are worse than the rest by enough to matter.

    At one threshold, the recall of sound segments differs too. So by default it must break the
    four-fifths rule, in the positives found or in those missed.
    """
    min_gap, value, reference = evaluation.request.min_gap, pl.col("estimate"), pl.col("reference")
    if metric != "tpr" or metric in min_gap:
        return is_worse(metric, min_gap)
    is_far = (value < FOUR_FIFTHS * reference) | (1 - reference < FOUR_FIFTHS * (1 - value))
    return is_worse(metric, min_gap) & is_far


def _weak(evaluation: Evaluation, model: str, metric: str) -> list[Finding]:
    request = evaluation.request
    is_clear = pl.col("p_adjusted") < risk(request.level, "segments", 4)
    if has_budget := metric == "fpr" and "budget" in evaluation:
        rows = evaluation.segments("budget", model).with_columns(reference="baseline_fpr")
        is_large = pl.col("diff") > request.min_gap.get(metric, 0)
    else:
        rows = evaluation.segments(_TABLES[metric], model)
        rows, is_large = (
            rows.with_columns(reference=f"reference_{metric}"),
            is_weak(evaluation, metric),
        )
    rows = rows.with_columns(estimate=metric).filter(is_clear, is_large)
    rows = rows.with_columns(harm=harm(metric, evaluation.whole))
    return faults("over budget" if has_budget else "weak segment", metric, rows)


def _losses(evaluation: Evaluation, metric: str) -> list[Finding]:
    """Return the segments in which a rival clearly beats the leader, if it does not overall."""
    request = evaluation.request
    rows = evaluation.against_rivals(metric).filter(
        pl.col("p_adjusted") < risk(request.level, "models", 3), is_worse(metric, request.min_gap)
    )
    rows = rows.remove(pl.col("is_overall").any().over("rival"))
    if metric == "tpr":
        is_costly = pl.col("verdict").is_in(["better", "worse"])
        is_costly &= pl.col("reference") > pl.col("estimate")
        costs = evaluation.against_rivals("fpr").select("segment", "rival", is_costly=is_costly)
        rows = rows.join(costs, ["segment", "rival"], maintain_order="left")
    return faults("loses", metric, rows.with_columns(harm=harm(metric, evaluation.whole)))
