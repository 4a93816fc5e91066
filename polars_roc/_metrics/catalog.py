"""The metrics by name, and what the option `metric` and those that go with it come to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from polars_roc._inputs.options import check_choice, check_number, only_one
from polars_roc._metrics import calibration, means, rates
from polars_roc._metrics.at_budget import at_budget
from polars_roc._metrics.auc import Auc, Gini
from polars_roc._metrics.average_precision import AveragePrecision
from polars_roc._metrics.ece import ECE
from polars_roc._metrics.metric import Metric
from polars_roc._metrics.net_benefit import NET_BENEFIT
from polars_roc._metrics.partial_auc import PartialAuc
from polars_roc._metrics.rates import ThresholdMetric
from polars_roc._metrics.threshold_rule import Rule
from polars_roc.errors import InputError

IntoMetrics: TypeAlias = str | Metric | Sequence[str | Metric]
IntoGaps: TypeAlias = float | Mapping[str, float] | Mapping[str | Metric, float]

_DECLARED: list[Metric] = [
    Auc(),
    Gini(),
    AveragePrecision(),
    PartialAuc(max_fpr=1),
    ECE,
    NET_BENEFIT,
    *(
        m
        for module in (rates, means, calibration)
        for m in vars(module).values()
        if isinstance(m, Metric)
    ),
]
METRICS = {metric.name: metric for metric in _DECLARED}
# The latest metric that a user declared under each name. Results name their metric, so this is how
# a chart learns which way is better.
USER_METRICS: dict[str, Metric] = {}

_ALIASES = {"recall": "tpr", "sensitivity": "tpr", "ppv": "precision"}
_AT_A_BUDGET = "a metric at a threshold, in place of `threshold`"
_TAKERS = {
    "threshold": "a metric at a threshold, such as tpr or precision",
    "max_fpr": f"partial_auc, and to {_AT_A_BUDGET}",
    "max_flag_rate": _AT_A_BUDGET,
    "max_flagged": _AT_A_BUDGET,
    "min_tpr": "partial_auc",
}


@dataclass(frozen=True)
class MetricSet(Sequence[Metric]):
    """The metrics of one call. `is_list` says whether they were given as a list, even of one."""

    metrics: Sequence[Metric]
    is_list: bool = False

    def __getitem__(self, position: Any) -> Any:
        return self.metrics[position]

    def __len__(self) -> int:
        return len(self.metrics)

    @property
    def name(self) -> str | None:
        """The name of the one metric, after which result columns are called. A list has none."""
        return None if self.is_list else self.metrics[0].name

    @staticmethod
    def of(
        given: IntoMetrics,
        threshold: object,
        max_fpr: float | None,
        max_flag_rate: float | None,
        max_flagged: float | None,
        min_tpr: float | None,
    ) -> MetricSet:
        """Return the metrics with their options. One that none of them takes is refused."""
        metrics = list(map(look_up, given if isinstance(given, list | tuple) else [given]))
        if not metrics:
            raise InputError("`metric` is empty. Name at least one.")
        if len({metric.name for metric in metrics}) < len(set(metrics)):
            raise InputError(f"Two of the metrics {_names(metrics)} share a name. Rename one.")
        ranges: dict[str, Any] = {"max_fpr": max_fpr, "min_tpr": min_tpr}
        budgets: dict[str, Any] = {"max_flag_rate": max_flag_rate, "max_flagged": max_flagged}
        options, taken = (
            {"threshold": threshold, **ranges, **budgets},
            {o for m in metrics for o in m.takes},
        )
        rule = None
        if threshold is None and "threshold" in taken:
            # Beside a budget of alerts, `max_fpr` can only be the range of a partial AUC.
            if only_one(**budgets) is None or "max_fpr" not in taken:
                budgets["max_fpr"] = max_fpr
            rule, taken = Rule(**budgets), taken | budgets.keys()
        for option in (option for option in options if options[option] is not None):
            if option not in taken:
                raise InputError(
                    f"`{option}` does not apply to {_names(metrics)}, only to {_TAKERS[option]}. "
                    "Leave it out, or set `metric`."
                )
        with_options = [
            _with_options(metric.at_threshold(threshold), ranges, rule) for metric in metrics
        ]
        return MetricSet(with_options, isinstance(given, list | tuple))

    def at_prevalence(self, prevalence: float | None) -> MetricSet:
        if prevalence is None:
            return self
        check_number("prevalence", prevalence, 0, 1, ends="()")
        restated = [metric.at_prevalence(prevalence) for metric in self]
        if restated == self.metrics:
            raise InputError(f"`prevalence` does not change {_names(restated)}. Leave it out.")
        return replace(self, metrics=restated)

    def gaps(self, option: str, given: IntoGaps, default: float | None = None) -> dict[str, float]:
        """Return a `margin` or `min_gap` by the name of each metric."""
        names = [metric.name for metric in self]
        gaps: dict[str, Any] = dict.fromkeys(
            names, default if isinstance(given, Mapping) else given
        )
        if isinstance(given, Mapping):
            gaps |= {
                _ALIASES.get(str(key), getattr(key, "name", key)): gap for key, gap in given.items()
            }
        if len(gaps) > len(set(names)) or None in gaps.values():
            raise InputError(f"`{option}` is {given!r}. Give a number for each of {_names(self)}.")
        for metric in self:
            check_number(option, gaps[metric.name], 0, metric.limits[1] - metric.limits[0])
        return gaps

    def require_variance(self) -> None:
        for metric in self:
            if not metric.has_variance:
                raise InputError(
                    f'`{metric.name}` has no interval, and so no test. Use "bias" or "brier", or '
                    "take its value from `evaluate`."
                )

    def require_one_pass(self, method: str) -> None:
        for metric in self:
            if metric.is_fitted:
                raise InputError(
                    f"`{metric.name}` is fitted in several passes, which `{method}` cannot repeat "
                    'so often. Use "observed_expected" here, or `evaluate` and `cohorts`.'
                )


def look_up(given: object) -> Metric:
    if isinstance(given, Metric):
        return given
    if isinstance(given, str) and given == "ks":
        raise InputError('`metric="ks"` has no interval or test. `summary` has its value.')
    check_choice("metric", given, [*METRICS, *_ALIASES])
    return METRICS[_ALIASES.get(str(given), str(given))]


def _with_options(metric: Metric, ranges: dict[str, Any], budget: Rule | None) -> Metric:
    if budget and isinstance(metric, ThresholdMetric):
        if budget.option is None:
            raise InputError(
                f"`{metric.name}` needs a `threshold`, or a budget to choose one for: `max_fpr`, "
                "`max_flag_rate` or `max_flagged`."
            )
        return at_budget(metric, budget)
    return replace(metric, **ranges) if metric.uses_max_fpr else metric


def _names(metrics: Sequence[Metric]) -> str:
    return ", ".join(metric.name for metric in metrics)
