"""A finding as data, and how sure and how large it must be to raise an alarm."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import polars as pl

from polars_roc.report.timeline import Span

# docs/report.md says what each means.
Kind: TypeAlias = Literal[
    "comparison",
    "standing",
    "threshold",
    "near chance",
    "two values",
    "reversed",
    "crossing",
    "flags none",
    "flags all",
    "weak segment",
    "over budget",
    "loses",
    "weak spot",
    "calibration",
    "change",
    "drift",
    "overtaken",
    "steady",
    "no rows",
    "no labels",
    "late labels",
    "scores moved",
    "no scores",
    "left out",
    "too few",
]

# The smallest gaps that are worth an alarm, however sure: absolute, and as a ratio.
LEAST_GAP = {"auc": 0.01, "tpr": 0.03}
LEAST_RATIO = {"fpr": 1.25, "bias": 1.1}
FOUR_FIFTHS = 0.8  # The customary ratio from which two groups' rates count as different.
# Each check's share of the chance of a false alarm, which in all is `1 - level`.
_RISKS = {"models": 0.15, "segments": 0.25, "time": 0.35, "calibration": 0.15, "weak spots": 0.1}


@dataclass(frozen=True, eq=False)
class Finding:
    """One statement of the report.

    Attributes
    ----------
    segment
        The name of the segment that it is about; None for all rows.
    harm
        About the share of the positives that a fault costs; 0 for a plain fact.
    is_alarm
        Whether it calls for action. The checks set it as if there were one model and no `since`.
    details
        Any further values that its words need.
    """

    kind: Kind
    model: str | None = None
    metric: str | None = None
    estimate: float | None = None
    reference: float | None = None
    p_adjusted: float | None = None
    segment: str | None = None
    slice: str | None = None
    span: Span | None = None
    rival: str | None = None
    harm: float = 0.0
    is_alarm: bool = False
    details: Mapping[str, Any] = field(default_factory=dict)


def faults(kind: Kind, metric: str, rows: pl.DataFrame) -> list[Finding]:
    """Return an alarm for each row. Columns named as a `Finding`'s fields fill those."""
    fields = {*rows.columns} & {*Finding.__dataclass_fields__} - {"metric"}
    return [
        Finding(kind, metric=metric, is_alarm=True, details=row, **{f: row[f] for f in fields})
        for row in rows.iter_rows(named=True)
    ]


def risk(level: float, check: str, n_tables: int = 1) -> float:
    """Return the two-sided p-value below which a change for the worse is an alarm."""
    return 2 * (1 - level) * _RISKS[check] / max(n_tables, 1)


def is_worse(
    metric: str,
    min_gap: Mapping[str, float],
    value: pl.Expr = pl.col("estimate"),  # noqa: B008
    reference: pl.Expr = pl.col("reference"),  # noqa: B008
) -> pl.Expr:
    """Return whether `value` is worse than `reference` by enough to matter."""
    if metric in min_gap:
        return (value - reference if metric == "fpr" else reference - value) > min_gap[metric]
    if metric == "fpr":
        return value > reference * LEAST_RATIO[metric]
    return (value < reference - LEAST_GAP[metric]) | (value < reference / 2)


def harm(
    metric: str,
    whole: Mapping[str, Any],
    value: pl.Expr = pl.col("estimate"),  # noqa: B008
    reference: pl.Expr = pl.col("reference"),  # noqa: B008
) -> pl.Expr:
    """Return about the share of the positives that a row's gap costs, by which faults are sorted.

    `whole` has the `n_pos` and `n_neg` of all rows. Twice as many false alarms count as a quarter
    of the positives, and wrong probabilities for less.
    """
    gap, size = (value - reference).abs(), "n_neg" if metric == "fpr" else "n_pos"
    larger = pl.max_horizontal(value, reference)
    # From guessing to perfect, AUC spans half of what recall does.
    losses = {"auc": 2 * gap, "tpr": gap / larger, "bias": gap / larger / 10}
    loss = losses.get(metric, (gap / reference).clip(0, 4) / 4)
    return loss.fill_nan(0) * pl.col(size).clip(1) / max(whole[size], 1)
