"""Each model against a baseline, on the same rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from polars_roc._dataset.grouping import Grouping
from polars_roc._inference.estimates import Pair, estimate_pair, pair_views
from polars_roc._inference.inference import Contrast, Inference, Test
from polars_roc._inference.score_interval import ScoreModel, correlation
from polars_roc._inputs.rows import Inputs
from polars_roc._metrics.metric import Metric
from polars_roc._results import declarations
from polars_roc._results.method import Method, Views
from polars_roc._results.rows import ResultRows, Values, row_counts
from polars_roc.errors import InputError

_VERDICTS = {"higher": ("better", "worse"), "lower": ("worse", "better"), None: ("higher", "lower")}


@dataclass(frozen=True)
class Compare(Method):
    metric: Metric
    inference: Inference
    with_verdicts: bool = True

    @property
    def result(self) -> declarations.Declaration:
        declare = declarations.comparison if self.with_verdicts else declarations.paired_test
        return declare(self.metric.name)

    @property
    def relates_segments(self) -> bool:
        return self.inference.adjust is not None

    def check(self, inputs: Inputs) -> None:
        self.metric.check(inputs)

    def copies(self, inputs: Inputs) -> int:
        return 3 if inputs.cluster is None else 7

    def views(self, inputs: Inputs) -> Views:
        return (view for score in inputs.scores for view in pair_views(self.metric, score, inputs))

    def evaluate(self, groupings: Sequence[Grouping]) -> Sequence[Iterable[ResultRows]]:
        [grouping], name = groupings, self.metric.name
        pairs = [estimate_pair(grouping, self.metric, score) for score in grouping.inputs.scores]
        tests = [self._test(pair) for pair in pairs]
        adjusted = [test.p_value for test in tests]
        if not grouping.is_overall:
            adjusted = self.inference.adjusted(adjusted)

        results = []
        for pair, test, p_adjusted in zip(pairs, tests, adjusted, strict=True):
            values: Values = {
                name: pair.model.value,
                f"baseline_{name}": pair.baseline.value,
                **test._asdict(),
                "p_adjusted": p_adjusted,
                "verdict": self.inference.verdicts(
                    test.diff, p_adjusted, *_VERDICTS[self.metric.better]
                ),
                **row_counts(pair.model.totals, grouping),
            }
            results.append([ResultRows.of(self.result.schema(grouping.inputs), values)])
        return results

    def _test(self, pair: Pair) -> Test:
        model, baseline, variance = pair
        units, level = model.units.min(axis=0), self.inference.level
        covariance = (model.variance + baseline.variance - variance) / 2
        contrast = Contrast(
            ScoreModel.of(model, level),
            ScoreModel.of(baseline, level),
            variance,
            correlation(model.variance, baseline.variance, covariance, units),
            units,
        )
        return self.inference.test(contrast)


def check_baseline(baseline: object) -> None:
    if baseline is None:
        raise InputError("`baseline` is None. Name the score column to compare against.")
