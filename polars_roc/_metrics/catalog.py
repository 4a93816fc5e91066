"""The metrics by name, and what the option `metric` and those that go with it come to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from polars_roc._inputs.options import check_choice, check_number
from polars_roc._metrics import means, rates
from polars_roc._metrics.auc import Auc, Gini
from polars_roc._metrics.average_precision import AveragePrecision
from polars_roc._metrics.ece import ECE
from polars_roc._metrics.metric import Metric
from polars_roc._metrics.partial_auc import PartialAuc
from polars_roc._metrics.tpr_at_fpr import TprAtFpr
from polars_roc.errors import InputError

_DECLARED: list[Metric] = [
    Auc(),
    Gini(),
    AveragePrecision(),
    PartialAuc(max_fpr=1),
    ECE,
    *(value for value in (vars(rates) | vars(means)).values() if isinstance(value, Metric)),
]
METRICS = {metric.name: metric for metric in _DECLARED}


@dataclass(frozen=True)
class MetricSet(Sequence[Metric]):
    """The metrics of one call. `is_list` says whether they were given as a list, even of one."""

    metrics: Sequence[Metric]
    is_list: bool = False

    def __getitem__(self, position: Any) -> Any:
        return self.metrics[position]

    def __len__(self) -> int:
        return len(self.metrics)

    @staticmethod
    def of(
        given: str | Sequence[str],
        threshold: object,
        max_fpr: float | None,
        min_tpr: float | None,
    ) -> MetricSet:
        """Return the metrics with their options. One that none of them takes is refused."""
        is_list = isinstance(given, list | tuple)
        metrics = list(map(_look_up, given if is_list else [given]))
        if not metrics:
            raise InputError("`metric` is empty. Name at least one.")
        for metric in metrics:
            if threshold is None and "threshold" in metric.takes:
                raise InputError(
                    f"`{metric.name}` needs a `threshold`: a value, or the result of "
                    "`.roc.threshold(...)`, which can choose one for a `max_fpr`."
                )
        options = {"max_fpr": max_fpr, "min_tpr": min_tpr}
        for option, value in {"threshold": threshold, **options}.items():
            if value is not None and not any(option in metric.takes for metric in metrics):
                takers = [name for name, metric in METRICS.items() if option in metric.takes]
                raise InputError(
                    f"`{option}` does not apply to {_names(metrics)}, only to {', '.join(takers)}. "
                    "Leave it out, or set `metric`."
                )
        return MetricSet([_with_options(metric, options) for metric in metrics], is_list)

    def at_prevalence(self, prevalence: float | None) -> MetricSet:
        if prevalence is None:
            return self
        check_number("prevalence", prevalence, 0, 1, ends="()")
        restated = [metric.at_prevalence(prevalence) for metric in self]
        if restated == self.metrics:
            raise InputError(f"`prevalence` does not change {_names(restated)}. Leave it out.")
        return replace(self, metrics=restated)

    def check_gap(self, option: str, gap: float | None) -> None:
        """Refuse a `margin` or `min_gap` beyond the range of a metric."""
        for metric in self if gap is not None else ():
            check_number(option, gap, 0, metric.limits[1] - metric.limits[0])

    def require_variance(self) -> None:
        for metric in self:
            if not metric.has_variance:
                raise InputError(
                    f'`{metric.name}` has no interval, and so no test. Use "bias" or "brier", or '
                    "take its value from `evaluate`."
                )


def resampled(
    name: str, threshold: object, max_fpr: Sequence[float] | None, min_tpr: float | None
) -> MetricSet:
    """Return the metrics of `bootstrap`: one for each `max_fpr`, which also applies to TPR."""
    if max_fpr is not None and name == "tpr" and threshold is None and min_tpr is None:
        return MetricSet([TprAtFpr(max_fpr=cap) for cap in max_fpr])
    caps = [None] if max_fpr is None else max_fpr
    metrics = MetricSet([m for cap in caps for m in MetricSet.of(name, threshold, cap, min_tpr)])
    metrics.require_variance()
    return metrics


def _look_up(name: object) -> Metric:
    if name == "ks":
        raise InputError('`metric="ks"` has no interval or test. `summary` has its value.')
    check_choice("metric", name, list(METRICS))
    return METRICS[str(name)]


def _with_options(metric: Metric, options: dict[str, Any]) -> Metric:
    taken = {option: value for option, value in options.items() if option in metric.takes}
    return replace(metric, **taken) if taken else metric


def _names(metrics: Sequence[Metric]) -> str:
    return ", ".join(metric.name for metric in metrics)
