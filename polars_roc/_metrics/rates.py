"""The metrics at a threshold. Each is one formula, so they share a file."""

import numpy as np

from polars_roc._metrics.metric import Basis
from polars_roc._metrics.rate import RateMetric
from polars_roc._reduce.sums.sums import Cells
from polars_roc._util.arrays import Array


class Tpr(RateMetric):
    name, title = "tpr", "TPR"
    basis, depends_on_prevalence = (Basis.POSITIVES,), False

    def formula(self, cells: Cells) -> Array:
        return cells.tp / cells.positives


class Fpr(RateMetric):
    name, title, better = "fpr", "FPR", "lower"
    basis, depends_on_prevalence = (Basis.NEGATIVES,), False

    def formula(self, cells: Cells) -> Array:
        return cells.fp / cells.negatives


class Specificity(RateMetric):
    name, title = "specificity", "specificity"
    basis, depends_on_prevalence = (Basis.NEGATIVES,), False

    def formula(self, cells: Cells) -> Array:
        return cells.tn / cells.negatives


class Precision(RateMetric):
    name, title = "precision", "precision"
    basis = (Basis.FLAGGED,)

    def formula(self, cells: Cells) -> Array:
        return cells.tp / cells.flagged


class Npv(RateMetric):
    name, title = "npv", "NPV"
    basis = (Basis.UNFLAGGED,)

    def formula(self, cells: Cells) -> Array:
        return cells.tn / cells.unflagged


class F1(RateMetric):
    name, title = "f1", "F1"
    basis = (Basis.POSITIVES,)

    def formula(self, cells: Cells) -> Array:
        return 2 * cells.tp / (cells.positives + cells.flagged)


class Accuracy(RateMetric):
    name, title = "accuracy", "accuracy"
    basis = (Basis.ALL,)

    def formula(self, cells: Cells) -> Array:
        return (cells.tp + cells.tn) / cells.total


class BalancedAccuracy(RateMetric):
    name, title = "balanced_accuracy", "balanced accuracy"
    chance, depends_on_prevalence = 0.5, False

    def formula(self, cells: Cells) -> Array:
        return (cells.tp / cells.positives + cells.tn / cells.negatives) / 2


class Mcc(RateMetric):
    name, title = "mcc", "MCC"
    limits, chance = (-1.0, 1.0), 0.0

    def formula(self, cells: Cells) -> Array:
        """From rates alone: a product of four amounts could overflow."""
        informedness = cells.tp / cells.positives - cells.fp / cells.negatives
        odds = (cells.positives / cells.flagged) * (cells.negatives / cells.unflagged)
        return informedness * np.sqrt(odds)


class FlagRate(RateMetric):
    name, title, better = "flag_rate", "flag rate", None
    basis = (Basis.ALL,)

    def formula(self, cells: Cells) -> Array:
        return cells.flagged / cells.total


class Lift(RateMetric):
    name, title = "lift", "lift"
    limits, chance, basis = (0.0, np.inf), 1.0, (Basis.POSITIVES, Basis.FLAGGED)

    def formula(self, cells: Cells) -> Array:
        return (cells.tp / cells.flagged) / (cells.positives / cells.total)


class LrPos(RateMetric):
    name, title = "lr_pos", "positive likelihood ratio"
    limits, chance, depends_on_prevalence = (0.0, np.inf), 1.0, False

    def formula(self, cells: Cells) -> Array:
        return (cells.tp / cells.positives) / (cells.fp / cells.negatives)


class LrNeg(RateMetric):
    name, title, better = "lr_neg", "negative likelihood ratio", "lower"
    limits, chance, depends_on_prevalence = (0.0, np.inf), 1.0, False

    def formula(self, cells: Cells) -> Array:
        return (cells.fn / cells.positives) / (cells.tn / cells.negatives)
