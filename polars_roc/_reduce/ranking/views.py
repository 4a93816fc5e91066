"""Ways to turn a batch into records. Equal views share one ranking."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_roc._inputs.batch import Batch
from polars_roc._inputs.columns import Column
from polars_roc._inputs.scores import cast_exactly
from polars_roc._reduce.ranking.keys import sortable, to_keys
from polars_roc._reduce.ranking.records import Records, Tag, TagName, Tags
from polars_roc._util.arrays import Array
from polars_roc._util.series import portable


class View(ABC):
    """A way to turn a batch into records. Subclasses are frozen dataclasses, so they compare."""

    @abstractmethod
    def records(self, batch: Batch) -> Records: ...

    @property
    def model(self) -> Column | None:
        """The score whose rows it takes, where each has its own."""
        return None

    def of(self, batch: Batch) -> Records | None:
        """Return the records of a batch, if it has any."""
        batch = batch.of(self.model)
        return (len(batch) and self.records(batch)) or None

    @property
    def whole_ties(self) -> bool:
        """Whether each tie's records must arrive in one block, however many they are."""
        return False


@dataclass(frozen=True)
class ByScore(View):
    """Rank by `score`, cast to `dtype` if given. A `cluster` and `others` become tags."""

    score: Column
    cluster: Column | None = None
    dtype: pl.DataType | None = None
    others: tuple[Column, ...] = ()

    @property
    def model(self) -> Column:
        return self.score

    def __post_init__(self) -> None:
        if self.dtype == self.score.dtype:  # So that it equals the view without a cast.
            object.__setattr__(self, "dtype", None)

    def records(self, batch: Batch) -> Records:
        tags = cluster_tag(batch, self.cluster)
        for n, other in enumerate(self.others):
            tags[Tag.OTHER_KEY, n] = to_keys(batch[other], other.is_lower)
        return as_records(batch, score_keys(batch, self.score, self.dtype), tags)


def as_records(batch: Batch, key: Array, tags: Tags | None = None) -> Records:
    """Return the batch's rows under the sort key `key`."""
    rows = batch.rows
    return Records(batch.codes, key, rows.class_array(), *rows.amounts(), tags=tags or {})


def score_keys(batch: Batch, score: Column, dtype: pl.DataType | None = None) -> Array:
    scores = batch[score] if dtype is None else cast_exactly(batch[score], dtype, score.name)
    return sortable(scores, score.is_lower)


def cluster_tag(batch: Batch, cluster: Column | None) -> dict[TagName, Array]:
    """Return a tag that tells the clusters apart, and agrees between batches and processes."""
    if cluster is None:
        return {}
    values = batch[cluster]
    if values.dtype.is_integer() or values.dtype == pl.Date:
        return {Tag.CLUSTER: to_keys(values.to_physical())}
    text = values.cast(pl.String) if values.dtype == pl.Enum else portable(values)
    return {Tag.CLUSTER: text.hash().to_numpy().view(np.int64)}
