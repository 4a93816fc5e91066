"""The segments in which the leading model does worse than another."""

import polars as pl

from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import harm, is_worse, risk
from polars_roc.report.words import TITLES, against, listing


def beside_leader(found: Evaluation, metric: str) -> pl.DataFrame:
    """Each other model's value as `rival`, beside the leader's `own`."""
    name = f"rivals {metric}" if f"rivals {metric}" in found else "compare"
    rows = found.named(name).with_columns(rival=metric, own=f"baseline_{metric}")
    if name == "compare" and found.lead != found.request.models[0]:
        return rows.with_columns(rival="own", own="rival", model=pl.lit(found.request.models[0]))
    return rows


def losses(found: Evaluation) -> pl.DataFrame:
    """The segments in which another model is clearly better than the leader."""
    if not found.request.is_paired:
        return pl.DataFrame()
    sides = found.metric, pl.col("own"), pl.col("rival")
    rows = beside_leader(found, found.metric).filter(
        ~pl.col("is_overall"),
        pl.col("p_adjusted") < risk(found.request.level, "choice", 3),
        is_worse(*sides),
    )
    if found.metric == "tpr":
        costs = beside_leader(found, "fpr").select(
            "name", "model", is_costly=pl.col("verdict") == "worse"
        )
        rows = rows.join(costs, ["name", "model"], maintain_order="left")
    rows = rows.with_columns(harm=harm(*sides, found.n_pos))
    return rows.sort("harm", descending=True, maintain_order=True).unique(
        "name", maintain_order=True, keep="first"
    )


def loss_places(found: Evaluation, rows: pl.DataFrame) -> list[str]:
    metric = found.metric
    return [
        f"{found.place(row['name'])} ({TITLES[metric]} {against(metric, row['own'], row['rival'])} "
        f"for {row['model']}"
        + (", which also raises more false alarms there)" if row.get("is_costly") else ")")
        for row in rows.iter_rows(named=True)
    ]


def extra_false_alarms(found: Evaluation) -> list[str]:
    """The segments in which the leader pays with false alarms, if overall it does not."""
    if "rivals fpr" not in found:
        return []
    rows = beside_leader(found, "fpr").filter(
        pl.col("p_adjusted") < risk(found.request.level, "choice", 3),
        is_worse("fpr", pl.col("own"), pl.col("rival")),
    )
    rows = rows.remove(pl.col("is_overall").any().over("model"))
    rows = rows.sort(pl.col("rival") - pl.col("own"), maintain_order=True)
    places = [
        f"{found.place(row['name'])} ({against('fpr', row['own'], row['rival'])} for "
        f"{row['model']})"
        for row in rows.unique("name", keep="first", maintain_order=True).iter_rows(named=True)
    ]
    return [f"{found.lead} raises more false alarms in {listing(places, 3)}."] if places else []
