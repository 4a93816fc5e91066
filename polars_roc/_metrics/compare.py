"""Each model against a baseline, on the same rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from polars_roc._inputs.columns import Column
from polars_roc._inputs.rows import Inputs
from polars_roc._metrics import delong
from polars_roc._metrics.delong import ClusterSums, Estimate
from polars_roc._metrics.inference import TEST, VERDICT, Contrast, Inference
from polars_roc._metrics.method import (
    CLASS_SIZES,
    Chunk,
    Method,
    Schema,
    Scope,
    Values,
    floats,
    score_view,
)
from polars_roc._metrics.partials import Partial
from polars_roc._metrics.score_interval import ScoreModel, correlation
from polars_roc._ranking.block import Block
from polars_roc._ranking.layout import Grouped, View
from polars_roc._ranking.records import Records
from polars_roc._util.arrays import Array
from polars_roc.errors import InputError


@dataclass(frozen=True)
class Compare(Method):
    inference: Inference
    with_verdicts: bool = True

    def schema(self, inputs: Inputs) -> Schema:
        tests = floats("auc", "baseline_auc") | TEST
        return tests | VERDICT | CLASS_SIZES if self.with_verdicts else tests

    def records_per_row(self, inputs: Inputs) -> int:
        return 3 if inputs.cluster is None else 7

    def views(self, inputs: Inputs) -> Sequence[View]:
        assert inputs.baseline is not None
        if inputs.cluster:
            return [score_view(s, inputs.cluster) for s in (*inputs.scores, inputs.baseline)]
        return [partial(_baseline_view, inputs.baseline, score) for score in inputs.scores]

    def evaluate(self, scope: Scope) -> Sequence[Iterable[Chunk]]:
        pair = _pair_clusters if scope.inputs.cluster else _pair_rows
        results = [self._test(*pair(scope, model)) for model in range(len(scope.inputs.scores))]
        adjusted = [result["p_value"] for result in results]
        if not scope.is_overall:
            adjusted = self.inference.adjusted(adjusted)

        chunks = []
        for result, p_adjusted in zip(results, adjusted, strict=True):
            verdict = self.inference.verdicts(result["diff"], p_adjusted, "better", "worse")
            values: Values = {**result, "p_adjusted": p_adjusted, "verdict": verdict}
            chunks.append([Chunk.of(self.schema(scope.inputs), values)])
        return chunks

    def _test(self, model: Estimate, baseline: Estimate, variance: Array) -> Partial:
        units, level = model.units.min(axis=0), self.inference.level
        covariance = (model.variance + baseline.variance - variance) / 2
        contrast = Contrast(
            ScoreModel.of(model, level),
            ScoreModel.of(baseline, level),
            variance,
            correlation(model.variance, baseline.variance, covariance, units),
            units,
        )
        sizes = dict(zip(CLASS_SIZES, model.rows, strict=True))
        return (
            {"auc": model.auc, "baseline_auc": baseline.auc} | self.inference.test(contrast) | sizes
        )


def check_baseline(baseline: object) -> None:
    if baseline is None:
        raise InputError("`baseline` is None. Name the score column to compare against.")


def _baseline_view(baseline: Column, score: Column, grouped: Grouped) -> Records:
    return grouped.records(grouped.keys(baseline), grouped.keys(score))


def _pair_rows(scope: Scope, model: int) -> tuple[Estimate, Estimate, Array]:
    """Rank by the baseline with the model's key riding along, then the other way round.

    Each record then knows both its placements, and no row needs an identity.
    """

    def by_model(block: Block) -> Records:
        placed = delong.placements(block).view(np.int64)
        return replace(block.records, key=block.records.tags[0], tags=(placed,))

    ranking = scope.ranking(model)
    baseline, _ = delong.estimate_rows(ranking)
    ranking = scope.dataset.rerank([(ranking, by_model)], ranking.n_segments, whole_ties=False)
    estimate, variance = delong.estimate_rows(ranking, paired_auc=baseline.auc)
    return estimate, baseline, variance


def _pair_clusters(scope: Scope, model: int) -> tuple[Estimate, Estimate, Array]:
    segments = np.arange(scope.segments.size, dtype=np.uint32)
    rankings = scope.ranking(model), scope.ranking(len(scope.inputs.scores))
    by_row = [delong.estimate_rows(ranking)[0] for ranking in rankings]
    feeds = [
        (
            ranking,
            partial(delong.influences, aucs=own.auc, parents=segments, members=2 * segments + side),
        )
        for side, (ranking, own) in enumerate(zip(rankings, by_row, strict=True))
    ]

    def of_difference(sums: ClusterSums) -> Partial:
        # Both models see every cluster, so their sums alternate.
        influence = (sums.influence[:, 0::2] - sums.influence[:, 1::2]).repeat(2, axis=1)
        return {
            f"diff {name}": t for name, t in delong.cluster_terms(influence, sums.share).items()
        }

    sums = delong.sum_clusters(scope, feeds, len(segments), 2 * len(segments), of_difference)

    def clustered(side: int, prefix: str = "") -> Estimate:
        own = {name: sums[prefix + name][side::2] for name in delong.CLUSTER_TERMS}
        return delong.with_clusters(by_row[side], own)

    return clustered(0), clustered(1), clustered(0, "diff ").variance
