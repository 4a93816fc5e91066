"""What every engine provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TypeAlias

import polars as pl

from polars_roc._inputs.columns import Column
from polars_roc.engines.dataset import Dataset
from polars_roc.engines.plan import Plan

Frame: TypeAlias = pl.DataFrame | pl.LazyFrame


class Engine(ABC):
    """Reads the parts of a data set and ranks them."""

    @abstractmethod
    def open(self, parts: Sequence[Frame], plan: Plan) -> AbstractContextManager[Dataset]:
        """Read the parts. Whatever that stores is released when the context ends."""

    def run(self, parts: Sequence[Frame], work: Callable[[], None]) -> None:
        """Do the work of a lazy query, of which Polars may start many at once."""
        work()

    @abstractmethod
    def keep(
        self, parts: Sequence[Frame], columns: Sequence[Column]
    ) -> AbstractContextManager[Sequence[Frame]]:
        """Provide the `columns` of the parts under their slots, for several queries to read."""
