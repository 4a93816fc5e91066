"""What a section hands to the page, and how sure it must be to raise an alarm."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

# The smallest gaps that are worth an alarm, however sure: absolute, and as a ratio.
LEAST_GAP = {"auc": 0.01, "tpr": 0.03}
LEAST_RATIO = {"fpr": 1.25, "bias": 1.1}
# Each section's share of the chance of a false alarm, which in all is `1 - level`.
_RISKS = {"choice": 0.15, "segments": 0.25, "time": 0.35, "calibration": 0.15, "weak spots": 0.1}
_HARM = {"auc": 2.0, "tpr": 1.0}  # From guessing to perfect, AUC spans half of what recall does.


class Finding(NamedTuple):
    """One statement of the report. It is an alarm if it has a `harm`.

    `harm` is about the share of the positives that the fault costs. `changed` names the model of a
    finding about a change over time.
    """

    text: str
    harm: float | None = None
    changed: str | None = None


class Listing(NamedTuple):
    """A table on the page. Each cell is its text and, for sorting, any number behind it."""

    headings: list[str]
    rows: list[tuple[str, list[tuple[str, float | None]]]]


@dataclass
class Section:
    name: str
    heading: str
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    charts: dict[str, Any] = field(default_factory=dict)
    listing: Listing | None = None


def risk(level: float, section: str, n_tables: int = 1) -> float:
    """Return the two-sided p-value below which a change for the worse is an alarm."""
    return 2 * (1 - level) * _RISKS[section] / max(n_tables, 1)


def is_worse(metric: str, value: pl.Expr, reference: pl.Expr) -> pl.Expr:
    """Return whether `value` is worse than `reference` by enough to matter."""
    if metric == "fpr":
        return value > reference * LEAST_RATIO[metric]
    return (value < reference - LEAST_GAP[metric]) | (value < reference / 2)


def total_harm(rows: pl.DataFrame) -> float:
    return float(rows["harm"].sum())


def harm(metric: str, value: pl.Expr, reference: pl.Expr, n_pos: int) -> pl.Expr:
    """Return about the share of all positives that a row's gap costs, by which alarms are sorted.

    False alarms and calibration cost no positives, and count for less.
    """
    if metric in _HARM:
        loss = (reference - value) * _HARM[metric] / (reference if metric == "tpr" else 1)
    else:
        loss = (value - reference).abs() / pl.max_horizontal(value, reference) / 10
    return loss * pl.col("n_pos").clip(1) / max(n_pos, 1)
