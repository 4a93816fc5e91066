"""Segments of which many rows were left out, and any model that is to blame."""

from collections.abc import Iterator

import polars as pl

from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import Finding
from polars_roc.report.words import listing, percent

LEAST_ROWS = 30
ALL_ROWS = pl.sum_horizontal("n_missing", "n_pos", "n_neg")
_NOTABLE_SHARE = 0.1


def findings(evaluation: Evaluation) -> Iterator[Finding]:
    """Yield a finding wherever a notable share of the rows was left out.

    It is an alarm if one model lacks scores that another has, since it is spared those rows.
    """
    if evaluation.unscored is None:
        return
    rows = evaluation.named("summary").with_columns(unscored=evaluation.unscored)
    n_rows, segment = rows.filter("is_overall").select(ALL_ROWS)[0, 0], ("name", "is_overall")
    skipped = pl.col("unscored") - pl.col("unscored").min().over(segment)
    for (model,), model_rows in rows.filter(_is_notable(skipped)).group_by(
        "model", maintain_order=True
    ):
        places, amount = _places(evaluation, model_rows, "unscored")
        yield Finding(f"Left out for lack of a score of {model}: {places}.", amount / n_rows)
    others = rows.filter(_is_notable(pl.col("n_missing") - skipped.max().over(segment)))
    if len(others := others.unique(segment, keep="first", maintain_order=True)):
        yield Finding(
            f"Left out for lack of a value: {_places(evaluation, others, 'n_missing')[0]}."
        )


def emptied(evaluation: Evaluation) -> pl.DataFrame:
    """Return the summary's segments of which a notable share of the rows was left out."""
    rows = evaluation.named("summary")
    return rows.filter(_is_notable(pl.col("n_missing"))) if "n_missing" in rows else rows.clear()


def is_local(n_hit: int, n_segments: int) -> bool:
    """Return whether few enough segments were hit to name them, and not speak of all rows."""
    return 0 < n_hit <= n_segments / 2


def _is_notable(lost: pl.Expr) -> pl.Expr:
    return (lost >= LEAST_ROWS) & (lost >= _NOTABLE_SHARE * ALL_ROWS)


def _places(evaluation: Evaluation, rows: pl.DataFrame, lost: str) -> tuple[str, int]:
    """Return where rows were left out, in words, and how many. `lost` is their column."""
    rows = rows.with_columns(share=pl.col(lost) / ALL_ROWS)
    hit = rows.remove("is_overall").sort("share", descending=True, maintain_order=True)
    if rows["is_overall"].any() and not is_local(len(hit), evaluation.n_segments):
        share, amount = rows.filter("is_overall")["share", lost].row(0)
        return f"{percent(share)} of the rows", amount
    places = [
        f"{percent(share)} of the rows in {evaluation.place(name)}"
        for name, share in hit["name", "share"].rows()
    ]
    return listing(places, 3), int(hit[lost].sum())
