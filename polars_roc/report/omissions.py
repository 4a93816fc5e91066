"""What the report could not judge."""

import polars as pl

from polars_roc._inference.inference import MIN_UNITS
from polars_roc.report.tables import Evaluation
from polars_roc.report.words import listing, percent

_MISSING_SHARE = pl.col("n_missing") / pl.sum_horizontal("n_missing", "n_pos", "n_neg")


def omissions(evaluation: Evaluation) -> list[str]:
    segments = evaluation.segments("summary", evaluation.lead)
    found = _missing_rows(evaluation.overall("summary").head(1), segments)
    undefined = segments.filter(pl.col("auc").is_null())
    if len(undefined):
        found.append(f"No AUC, because a class has no usable rows: {listing(undefined)}.")
    small = [segments.filter(pl.min_horizontal("n_pos", "n_neg").is_between(1, MIN_UNITS - 1))]
    if "compare" in evaluation.tables:  # With clusters, a segment of many rows can be too small.
        unjudged = evaluation.named("compare").filter(verdict="too few", is_overall=False)
        small.append(unjudged.drop_nulls("auc"))
    names = pl.concat(rows.select("name") for rows in small).unique(maintain_order=True)
    if len(names):
        found.append(f"Too small to judge, with under {MIN_UNITS} of a class: {listing(names)}.")
    if len(segments) and not len(undefined) and not len(names):
        found.append("Every segment is large enough to judge.")
    return found


def _missing_rows(overall: pl.DataFrame, segments: pl.DataFrame) -> list[str]:
    if "n_missing" not in overall or not overall["n_missing"].item():
        return ["No row was left out for a missing value."]
    missing, share = overall.select("n_missing", share=_MISSING_SHARE).row(0)
    found = [f"Rows left out for a missing value: {missing:,} ({percent(share)})."]
    hit = segments.with_columns(share=_MISSING_SHARE.fill_nan(0))
    hit = hit.filter(pl.col("share") > max(2 * share, 0.1))
    if len(hit):
        worst = hit.sort("share", descending=True, maintain_order=True)
        found.append(
            f"Most affected: {listing(worst, lambda r: _with_share(r['name'], r['share']))}."
        )
    return found


def _with_share(name: str, share: float) -> str:
    return f"{name} ({percent(share)})"
