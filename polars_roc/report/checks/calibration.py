"""Whether predicted probabilities match the observed rates: overall, by bin and by segment."""

from collections.abc import Iterator

import polars as pl

from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import FOUR_FIFTHS, LEAST_RATIO, Finding, faults, harm, risk

# Predicted over observed odds, so that probabilities near 1 count as those near 0 do.
_ODDS_RATIO = (pl.col("estimate") * (1 - pl.col("reference"))) / (
    pl.col("reference") * (1 - pl.col("estimate"))
)


def check(evaluation: Evaluation) -> Iterator[Finding]:
    for model in evaluation.probabilities:
        rows = rates(evaluation).filter(model=model)
        off = _clearly_off(evaluation, rows, 1)
        overall, segments = off.filter("is_overall"), off.remove("is_overall")
        if overall.is_empty():
            yield from faults("calibration", "bias", _off_by_bin(evaluation, model))
        elif segments.is_empty() or not _is_right_elsewhere(rows, segments["segment"]):
            yield from faults("calibration", "bias", overall)
            segments = segments.filter(_stands_out(rows))
        yield from faults("calibration", "bias", segments)


def rates(evaluation: Evaluation) -> pl.DataFrame:
    """Return the predicted rate as `estimate` and the observed one as `reference`, by segment."""
    cells = evaluation.named("confusion").filter(pl.col("model").is_in(evaluation.probabilities))
    amount = cells.select(pl.sum_horizontal("tp", "fn", "fp", "tn")).to_series()
    observed = ((cells["tp"] + cells["fn"]) / amount).fill_nan(None)
    return _with_predicted(evaluation.named("bias").with_columns(reference=observed, amount=amount))


def _with_predicted(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(estimate=(pl.col("reference") + pl.col("bias")).clip(0, 1))


def _off_by_bin(evaluation: Evaluation, model: str) -> pl.DataFrame:
    bins = evaluation["bins"].filter(model=model).sort("score_low")
    rows = evaluation[f"bias by bin {model}"].drop_nulls("bias")
    rows = rows.with_columns(
        *bins["score_low", "score_high"],
        reference=bins["positive_rate"],
        slice="bin " + bins["bin"].cast(pl.String),
        model=pl.lit(model),
    )
    return _clearly_off(evaluation, _with_predicted(rows), len(evaluation.probabilities))


def _is_right_elsewhere(rows: pl.DataFrame, names: pl.Series) -> bool:
    """Return whether the other segments hold a fair share of the rows, and little of the bias."""
    overall = rows.filter("is_overall").row(0, named=True)
    rest = rows.filter(~pl.col("segment").is_in(names.implode()))
    amount, excess = rest.select("amount", pl.col("bias") * pl.col("amount")).sum().row(0)
    return amount > overall["amount"] / 4 and abs(excess / amount) < abs(overall["bias"]) / 2


def _stands_out(rows: pl.DataFrame) -> pl.Expr:
    """Return whether a segment that is off is so the other way, or by far more than is typical."""
    error = _ODDS_RATIO.log()
    overall = rows.filter("is_overall").select(error).item()
    typical = rows.remove("is_overall").select(error.fill_nan(None).abs().median()).item()
    is_further = error.abs().exp() * FOUR_FIFTHS > pl.lit(max(abs(overall), typical or 0)).exp()
    return (error * overall < 0) | is_further


def _clearly_off(evaluation: Evaluation, rows: pl.DataFrame, n_tables: int) -> pl.DataFrame:
    """Return the rows whose bias is significant and large, with their `harm`."""
    request, least = evaluation.request, LEAST_RATIO["bias"]
    is_far = ~_ODDS_RATIO.is_between(1 / least, least)
    if "bias" in request.min_gap:
        is_far = pl.col("bias").abs() > request.min_gap["bias"]
    # Either way is a fault, and the overall rows are not adjusted for each other.
    n_tests = 2 * (2 + len(evaluation.probabilities)) * n_tables
    rows = rows.filter(pl.col("p_adjusted") < risk(request.level, "calibration", n_tests), is_far)
    return rows.with_columns(harm=harm("bias", evaluation.whole))
