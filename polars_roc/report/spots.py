"""The slices of the features in which a model is weak."""

import polars as pl

from polars_roc.charts.plot import PlotNamespace
from polars_roc.report import listings
from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import Finding, Section, harm, total_harm
from polars_roc.report.words import TITLES, against, counted, listing, percent


def section(evaluation: Evaluation) -> Section:
    section, metric = Section("weak-spots", "Weak spots"), evaluation.search_metric
    if "weak_spots" not in evaluation:
        return section
    rows = evaluation["weak_spots"].with_columns(
        name="slice", harm=harm(metric, pl.col("estimate"), pl.col("reference"), evaluation.n_pos)
    )
    if rows.is_empty():
        searched = counted(len(evaluation.request.features), "feature")
        section.findings.append(Finding(f"A search of {searched} found no clear weak spot."))
        return section
    section.notes.append(
        "Each slice is held against the rest. Within a narrow range of a feature that the model "
        "relies on, even a perfect model does worse."
    )
    section.charts["weak_spots"] = PlotNamespace(evaluation["weak_spots"]).diff()
    for (model,), spots in rows.group_by("model", maintain_order=True):
        places = [
            f"{row['slice']} ({percent(row['share'])} of the rows, {TITLES[metric]} "
            f"{against(metric, row['estimate'], row['reference'])})"
            for row in spots.iter_rows(named=True)
        ]
        section.findings.append(
            Finding(f"{model} is weak where {listing(places, 3)}.", total_harm(spots))
        )
    cells = {
        "Share of the rows": listings.number("share"),
        f"Its {TITLES[metric]}": listings.number("estimate", metric),
        "In the rest": listings.number("reference", metric),
        "Positives": listings.count("n_pos"),
    }
    section.listing = listings.listed(evaluation, rows, cells, "Slice")
    return section
