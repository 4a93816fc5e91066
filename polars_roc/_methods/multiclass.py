"""AUC for more than two classes, as an average of two-class AUCs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from polars_roc._inference.estimate import weighted_mean
from polars_roc._inference.rank_estimate import rank_estimates
from polars_roc._inputs.batch import Batch
from polars_roc._inputs.class_columns import MAX_CLASSES
from polars_roc._inputs.classes import ClassLabel
from polars_roc._inputs.columns import Column
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_choice
from polars_roc._inputs.scores import threshold_dtype
from polars_roc._methods.method import Method
from polars_roc._methods.result_rows import ResultRows, Values
from polars_roc._methods.results import BY_CLASS, MULTICLASS, Declaration
from polars_roc._metrics.auc import Auc, most_pairs
from polars_roc._reduce.ranking.block import Block
from polars_roc._reduce.ranking.partials import gather_records
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._reduce.ranking.records import Records, Tag, TagName, Tags
from polars_roc._reduce.ranking.steps import Products
from polars_roc._reduce.ranking.views import View, score_keys
from polars_roc._util.arrays import Array
from polars_roc.engines.grouping import Grouping
from polars_roc.errors import InputError

Scheme: TypeAlias = Literal["ovr", "ovo"]
ClassAverage: TypeAlias = Literal["macro", "weighted", "micro"] | None

MAX_PAIRED_CLASSES = 200
_CLASS_BYTES, _AUC_BYTES = 150, 50


@dataclass(frozen=True)
class MulticlassAuc(Method):
    scheme: Scheme = "ovr"
    average: ClassAverage = "macro"

    def __post_init__(self) -> None:
        check_choice("scheme", self.scheme, get_args(Scheme))
        check_choice("average", self.average, ("macro", "weighted", "micro", None))
        if self.scheme == "ovo" and self.average == "micro":
            raise InputError('`average="micro"` pools one-vs-rest rows. Use `scheme="ovr"`.')

    @property
    def result(self) -> Declaration:
        return MULTICLASS if self.average else BY_CLASS

    @property
    def max_classes(self) -> int:
        return MAX_PAIRED_CLASSES if self.scheme == "ovo" else MAX_CLASSES

    def check(self, inputs: Inputs) -> None:
        if self.average == "micro":
            threshold_dtype(inputs.scores)
            if len({score.is_lower for score in inputs.scores}) > 1:
                raise InputError('`average="micro"` pools the scores. Give them one `direction`.')

    def records_per_row(self, inputs: Inputs) -> int:
        return len(inputs.scores) if self.average == "micro" else 1

    def views(self, inputs: Inputs) -> list[View]:
        if self.average == "micro":
            return [_Pooled(tuple(inputs.scores))]
        return [_OneClass(s, own, self.scheme == "ovo") for own, s in enumerate(inputs.scores)]

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        [grouping] = groupings
        n_classes = len(grouping.inputs.scores)
        n_aucs = n_classes**2 if self.scheme == "ovo" else n_classes
        return [map(self._rows, grouping.windows(_CLASS_BYTES * n_classes + _AUC_BYTES * n_aucs))]

    def _rows(self, grouping: Grouping) -> ResultRows:
        schema, label = self.result.schema(grouping.inputs), grouping.inputs.label
        by_class = [self._of_class(grouping, view) for view in self.views(grouping.inputs)]
        aucs, sizes = (
            np.stack(np.broadcast_arrays(*arrays), axis=1) for arrays in zip(*by_class, strict=True)
        )
        weight = sizes if self.average == "weighted" else 1.0
        mean = weighted_mean(aucs, weight, partial(np.sum, axis=(1, 2) if self.average else 2))
        if self.average:
            return ResultRows.of(schema, {"auc": mean}, grouping.codes)
        assert isinstance(label, ClassLabel)
        classes = label.classes.gather(np.tile(np.arange(len(label.classes)), grouping.size))
        values: Values = {"class": classes, "auc": mean.ravel()}
        return ResultRows.of(schema, values, grouping.codes.repeat(len(label.classes)))

    def _of_class(self, grouping: Grouping, view: View) -> tuple[Array, Array]:
        """Return a class's AUCs and their sizes, by segment and by what it is held against."""
        if self.scheme == "ovo":
            return _against_each(grouping.ranking(view), len(grouping.inputs.scores))
        [auc] = rank_estimates(grouping.ranking(view), [Auc()])
        return auc.value[:, None], auc.totals.pos[:, None]


@dataclass(frozen=True)
class _OneClass(View):
    """Rank by the score of the class `own`, whose rows are the positives."""

    score: Column
    own: int
    with_classes: bool = False

    def records(self, batch: Batch) -> Records:
        positive, is_known = _rule(batch).is_of(batch.rows, self.own)
        tags: dict[TagName, Array] = {}
        if self.with_classes:
            tags[Tag.CLASS], is_known = _rule(batch).positions(batch.rows)
        return _records(batch, score_keys(batch, self.score), positive, is_known, tags)


@dataclass(frozen=True)
class _Pooled(View):
    scores: tuple[Column, ...]

    def records(self, batch: Batch) -> Records:
        dtype = threshold_dtype(self.scores)
        keys = (score_keys(batch, score, dtype) for score in self.scores)
        flags = (_rule(batch).is_of(batch.rows, own) for own in range(len(self.scores)))
        both = zip(keys, flags, strict=True)
        return Records.concat([_records(batch, key, *flag, {}) for key, flag in both])


def _rule(batch: Batch) -> ClassLabel:
    assert isinstance(batch.inputs.label, ClassLabel)
    return batch.inputs.label


def _records(
    batch: Batch, key: Array, positive: Array, is_known: Array | None, tags: Tags
) -> Records:
    records = Records(batch.codes, key, positive, *batch.rows.amounts(), tags=tags)
    return records if is_known is None else records.take(is_known.nonzero()[0])


class _Wins(NamedTuple):
    doubled: Products
    neg: Array


def _against_each(ranking: Ranking, n_classes: int) -> tuple[Array, Array]:
    """Return, by segment and other class, the positives' AUC against it and the pair's amount."""

    def by_class(block: Block) -> _Wins:
        records = block.records
        cell = (
            block.of_segment(np.arange(len(block.segments)) * n_classes) + records.tags[Tag.CLASS]
        )
        amounts = ~records.positive * (1 if records.amount is None else records.amount)

        def add(values: Array) -> Array:
            sums = np.zeros(len(block.segments) * n_classes, values.dtype)
            np.add.at(sums, cell, values)
            return sums.reshape(-1, n_classes)

        above = block.tp + (block.tp - block.pos)  # Twice the positives that beat a negative here.
        above = block.per_record(block.of_positives(above) if block.is_weighted else above)
        return _Wins(
            Products.of(lambda a, b: add(a * b), amounts, above, most_pairs(block)), add(amounts)
        )

    partials = gather_records(ranking, by_class)
    if partials.is_empty:
        return np.full((ranking.n_segments, 1), np.nan), np.zeros((ranking.n_segments, 1))
    (doubled, neg), pos = partials.sum(by_class), partials.totals.pos[:, None]
    pairs = 2.0 * neg * (pos > 0 if partials.totals.is_weighted else pos)
    return np.minimum(doubled.over(pairs), 1), pos + neg
