"""The segments in which the leading model does worse than another."""

import polars as pl

from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import harm, is_worse, risk
from polars_roc.report.words import TITLES, against, listing


def beside_leader(evaluation: Evaluation, metric: str) -> pl.DataFrame:
    """Return each other model's value as `rival`, beside the leading model's as `leader`."""
    name = f"rivals {metric}" if f"rivals {metric}" in evaluation else "compare"
    rows = evaluation.named(name).with_columns(rival=metric, leader=f"baseline_{metric}")
    if name == "compare" and evaluation.lead != evaluation.request.models[0]:
        return rows.with_columns(
            rival="leader", leader="rival", model=pl.lit(evaluation.request.models[0])
        )
    return rows


def losses(evaluation: Evaluation) -> pl.DataFrame:
    """Return the segments in which another model is clearly better than the leader."""
    if not evaluation.request.is_paired:
        return pl.DataFrame()
    sides = evaluation.metric, pl.col("leader"), pl.col("rival")
    rows = beside_leader(evaluation, evaluation.metric).filter(
        ~pl.col("is_overall"),
        pl.col("p_adjusted") < risk(evaluation.request.level, "choice", 3),
        is_worse(*sides),
    )
    if evaluation.metric == "tpr":
        costs = beside_leader(evaluation, "fpr").select(
            "name", "model", is_costly=pl.col("verdict") == "worse"
        )
        rows = rows.join(costs, ["name", "model"], maintain_order="left")
    rows = rows.with_columns(harm=harm(*sides, evaluation.n_pos))
    return rows.sort("harm", descending=True, maintain_order=True).unique(
        "name", maintain_order=True, keep="first"
    )


def loss_places(evaluation: Evaluation, rows: pl.DataFrame) -> list[str]:
    """Return a phrase for each row of `losses`: the segment, the figures and the rival."""
    metric = evaluation.metric
    return [
        f"{evaluation.place(row['name'])} ({TITLES[metric]} "
        f"{against(metric, row['leader'], row['rival'])} for {row['model']}"
        + (", which also raises more false alarms there)" if row.get("is_costly") else ")")
        for row in rows.iter_rows(named=True)
    ]


def extra_false_alarms(evaluation: Evaluation) -> list[str]:
    """Return a sentence on the segments in which the leader raises more false alarms.

    A rival counts only if the leader does not also raise more than it overall.
    """
    if "rivals fpr" not in evaluation:
        return []
    rows = beside_leader(evaluation, "fpr").filter(
        pl.col("p_adjusted") < risk(evaluation.request.level, "choice", 3),
        is_worse("fpr", pl.col("leader"), pl.col("rival")),
    )
    rows = rows.remove(pl.col("is_overall").any().over("model"))
    rows = rows.sort(pl.col("rival") - pl.col("leader"), maintain_order=True)
    places = [
        f"{evaluation.place(row['name'])} ({against('fpr', row['leader'], row['rival'])} for "
        f"{row['model']})"
        for row in rows.unique("name", keep="first", maintain_order=True).iter_rows(named=True)
    ]
    return (
        [f"{evaluation.lead} raises more false alarms in {listing(places, 3)}."] if places else []
    )
