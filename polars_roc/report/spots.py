"""The slices of the features in which a model is weak."""

import polars as pl

from polars_roc.charts.plot import PlotNamespace
from polars_roc.report import listings
from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import Finding, Section, harm, total_harm
from polars_roc.report.words import TITLES, against, counted, listing, percent


def section(found: Evaluation) -> Section:
    own, metric = Section("weak-spots", "Weak spots"), found.search_metric
    if "weak_spots" not in found:
        return own
    rows = found["weak_spots"].with_columns(
        name="slice", harm=harm(metric, pl.col("estimate"), pl.col("reference"), found.n_pos)
    )
    if rows.is_empty():
        searched = counted(len(found.request.features), "feature")
        own.findings.append(Finding(f"A search of {searched} found no clear weak spot."))
        return own
    own.notes.append(
        "Each slice is held against the rest. Within a narrow range of a feature that the model "
        "relies on, even a perfect model does worse."
    )
    own.charts["weak_spots"] = PlotNamespace(found["weak_spots"]).diff()
    for (model,), spots in rows.group_by("model", maintain_order=True):
        places = [
            f"{row['slice']} ({percent(row['share'])} of the rows, {TITLES[metric]} "
            f"{against(metric, row['estimate'], row['reference'])})"
            for row in spots.iter_rows(named=True)
        ]
        own.findings.append(
            Finding(f"{model} is weak where {listing(places, 3)}.", total_harm(spots))
        )
    cells = {
        "Share of the rows": listings.number("share"),
        f"Its {TITLES[metric]}": listings.number("estimate", metric),
        "In the rest": listings.number("reference", metric),
        "Positives": listings.count("n_pos"),
    }
    own.listing = listings.listed(found, rows, cells, "Slice")
    return own
