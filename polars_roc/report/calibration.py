"""The section on calibration: whether predicted probabilities match the observed rates."""

from collections.abc import Iterator

import polars as pl

from polars_roc.charts.plot import PlotNamespace
from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import LEAST_RATIO, Finding, Section, harm, risk, total_harm
from polars_roc.report.words import against, listing

_SIDES = pl.col("predicted"), pl.col("observed")


def section(evaluation: Evaluation) -> Section:
    section = Section("calibration", "Calibration")
    if not evaluation.probabilities:
        return section
    section.notes.append(
        "Scores within 0 and 1 are taken for probabilities here. If you use only their order, "
        "calibration does not matter. Each point is a tenth of the rows, or a tie."
    )
    rows = evaluation["bins"].filter(pl.col("model").is_in(evaluation.probabilities))
    section.charts["calibration"] = PlotNamespace(rows).calibration()
    for model in evaluation.probabilities:
        section.findings += _of_model(evaluation, model)
    return section


def _of_model(evaluation: Evaluation, model: str) -> Iterator[Finding]:
    """Yield a model's calibration alarms: overall, or else by bin and by segment."""
    cells = evaluation.named("confusion").filter(model=model)
    amounts = cells.select(pl.sum_horizontal("tp", "fn", "fp", "tn")).to_series()
    share = (cells["tp"] + cells["fn"]) / amounts
    rows = evaluation.named("bias").filter(model=model).with_columns(observed=share, amount=amounts)
    off = _clearly_off(evaluation, rows, 1)
    bins = evaluation["bins"].filter(model=model).sort("score_low")
    by_bin = evaluation[f"bias by bin {model}"].filter(pl.col("bias").is_not_null())
    by_bin = by_bin.with_columns(bins["bin"], observed=bins["positive_rate"])
    subject = f"As a probability, {model}"
    overall, off = off.filter("is_overall"), off.filter(~pl.col("is_overall"))
    is_local = len(off) and _is_right_elsewhere(rows, off["name"])
    if len(overall) and not is_local:
        row = overall.row(0, named=True)
        text = f"runs too {'high' if row['bias'] > 0 else 'low'}: on average {_gap(row)}"
        yield Finding(f"{subject} {text}.", row["harm"])
        return
    if not len(overall) and len(
        wrong := _clearly_off(evaluation, by_bin, len(evaluation.probabilities))
    ):
        ranges = [
            f"bin {row['bin']} of {len(bins)} ({_gap(row)})" for row in wrong.iter_rows(named=True)
        ]
        text = f"is off in {listing(ranges, 3)}; bin 1 holds the likeliest rows"
        yield Finding(f"{subject} {text}.", total_harm(wrong))
    if len(off):
        places = [
            f"{evaluation.place(row['name'])} ({_gap(row)})" for row in off.iter_rows(named=True)
        ]
        yield Finding(f"{subject} is off in {listing(places, 3)}.", total_harm(off))


def _is_right_elsewhere(rows: pl.DataFrame, names: pl.Series) -> bool:
    """Return whether the other segments hold a fair share of the rows, and little of the bias."""
    overall = rows.filter("is_overall").row(0, named=True)
    rest = rows.filter(~pl.col("is_overall"), ~pl.col("name").is_in(names.implode()))
    amount, excess = rest.select("amount", pl.col("bias") * pl.col("amount")).sum().row(0)
    return amount > overall["amount"] / 4 and abs(excess / amount) < abs(overall["bias"]) / 2


def _clearly_off(evaluation: Evaluation, rows: pl.DataFrame, n_tables: int) -> pl.DataFrame:
    """Return the rows whose bias is significant and large, the most harmful first.

    Its size is a ratio of odds, so that probabilities near 1 count as those near 0 do.
    """
    rows = rows.with_columns(predicted=(pl.col("observed") + pl.col("bias")).clip(0, 1))
    odds = [side / (1 - side) for side in _SIDES]
    is_far = pl.max_horizontal(odds) > LEAST_RATIO["bias"] * pl.min_horizontal(odds)
    # Either way is a fault, and the overall rows are not adjusted for each other.
    allowed = risk(
        evaluation.request.level, "calibration", 2 * (2 + len(evaluation.probabilities)) * n_tables
    )
    rows = rows.filter(pl.col("p_adjusted") < allowed, is_far)
    return rows.with_columns(harm=harm("bias", *_SIDES, evaluation.n_pos)).sort(
        "harm", descending=True, maintain_order=True
    )


def _gap(row: dict[str, float]) -> str:
    return (
        against("", row["predicted"], row["observed"]).replace(" against", " predicted against")
        + " observed"
    )
