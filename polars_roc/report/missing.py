"""Segments of which many rows were left out, and any model that is to blame."""

from collections.abc import Iterator

import polars as pl

from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import Finding
from polars_roc.report.words import listing, percent

LEAST_ROWS = 30
ALL_ROWS = pl.sum_horizontal("n_missing", "n_pos", "n_neg")
_NOTABLE_SHARE = 0.1


def findings(found: Evaluation) -> Iterator[Finding]:
    """An alarm where one model lacks scores that another has: it is spared those rows."""
    if found.unscored is None:
        return
    rows = found.named("summary").with_columns(unscored=found.unscored)
    whole, segment = rows.filter("is_overall").select(ALL_ROWS)[0, 0], ("name", "is_overall")
    skipped = pl.col("unscored") - pl.col("unscored").min().over(segment)
    for (model,), own in rows.filter(_is_notable(skipped)).group_by("model", maintain_order=True):
        places, amount = _places(found, own, "unscored")
        yield Finding(f"Left out for lack of a score of {model}: {places}.", amount / whole)
    others = rows.filter(_is_notable(pl.col("n_missing") - skipped.max().over(segment)))
    if len(others := others.unique(segment, keep="first", maintain_order=True)):
        yield Finding(f"Left out for lack of a value: {_places(found, others, 'n_missing')[0]}.")


def emptied(found: Evaluation) -> pl.DataFrame:
    """The rows of the summary of which a notable share was left out."""
    rows = found.named("summary")
    return rows.filter(_is_notable(pl.col("n_missing"))) if "n_missing" in rows else rows.clear()


def is_local(n_hit: int, n_segments: int) -> bool:
    """Whether to name the segments that were hit, or else to speak of all rows."""
    return 0 < n_hit <= n_segments / 2


def _is_notable(lost: pl.Expr) -> pl.Expr:
    return (lost >= LEAST_ROWS) & (lost >= _NOTABLE_SHARE * ALL_ROWS)


def _places(found: Evaluation, rows: pl.DataFrame, lost: str) -> tuple[str, int]:
    """In words, and the number of rows that they lost."""
    rows = rows.with_columns(share=pl.col(lost) / ALL_ROWS)
    hit = rows.remove("is_overall").sort("share", descending=True, maintain_order=True)
    if rows["is_overall"].any() and not is_local(len(hit), found.n_segments):
        share, amount = rows.filter("is_overall")["share", lost].row(0)
        return f"{percent(share)} of the rows", amount
    places = [
        f"{percent(share)} of the rows in {found.place(name)}"
        for name, share in hit["name", "share"].rows()
    ]
    return listing(places, 3), int(hit[lost].sum())
