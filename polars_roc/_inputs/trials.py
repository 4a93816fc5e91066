"""The rule for a label that counts the positives among some trials."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc._inputs.weights import check_amount, check_total, read_counts
from polars_roc._util.arrays import Array
from polars_roc.errors import InputError


@dataclass(frozen=True, slots=True)
class CountedLabel:
    """Its rows have no one class until they are `split`."""

    column: Column
    trials: Column
    relates_rows = False

    def __post_init__(self) -> None:
        check_amount(self.column, "label")

    def classify(self, labels: pl.Series, score: pl.Series) -> tuple[pl.Series, set[Any]]:
        return labels, set()

    def check(self, seen: Collection[Any]) -> None:
        pass

    check_all = check

    def split(
        self, labels: pl.Series, trials: Array, count: Array | None
    ) -> tuple[Array, pl.Series, Array]:
        """Up to two entries for each row: the row that each came from, its class and its count."""
        positives = read_counts(labels, self.column, "label")[0]
        if (excess := positives > trials).any():
            raise InputError(
                f"The label {self.column.name!r} counts {positives[excess][0]:,} positives among "
                f"{trials[excess][0]:,} trials of {self.trials.name!r}. Filter such rows out."
            )
        counts = np.concatenate([positives, trials - positives])
        if count is not None:
            check_total(float(np.dot(trials.astype(np.float64), count)), self.trials)
            counts *= np.tile(count, 2)
        used = counts.nonzero()[0]
        is_positive = used < len(trials)
        return used - len(trials) * ~is_positive, pl.Series(is_positive), counts[used]
