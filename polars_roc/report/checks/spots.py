"""The slices of the features in which a model is weak."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from polars_roc.report.checks.segments import is_weak
from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import Finding, faults, harm


def check(evaluation: Evaluation) -> Iterator[Finding]:
    """Yield each weak spot. It is an alarm unless it is slight, or the model foresees it.

    Within a range of a feature that it relies on, even a perfect model does worse. Its own
    probabilities then show most of the gap.
    """
    if "weak_spots" not in evaluation:
        return
    metric, foreseen = evaluation.search_metric, pl.col("foreseen")
    rows = evaluation["weak_spots"].with_columns(evaluation["foreseen"])
    rows = rows.with_columns(
        harm=harm(metric, evaluation.whole),
        is_large=is_weak(evaluation, metric),
        is_foreseen=(foreseen < pl.col("diff_high")) | (foreseen < pl.col("diff") / 2),
    )
    summary = evaluation.segments("summary", evaluation.lead)
    by_size = {
        (n_pos, n_neg): name for name, n_pos, n_neg in summary["segment", "n_pos", "n_neg"].rows()
    }
    for spot in faults("weak spot", metric, rows):
        row = spot.details
        is_of_key = any(key in row["slice"] for key in evaluation.request.keys.values())
        segment = by_size.get((row["n_pos"], row["n_neg"])) if is_of_key else None
        yield replace(spot, segment=segment, is_alarm=row["is_large"] and not row["is_foreseen"])
