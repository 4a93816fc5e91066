"""Every metric of this folder, by name, and the options that go with it."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from polars_roc._inputs.options import check_choice, check_number
from polars_roc._metrics.metric import DECLARED, Metric
from polars_roc._metrics.tpr_at_fpr import TprAtFpr
from polars_roc.errors import InputError


@cache
def all_metrics() -> Mapping[str, type[Metric]]:
    for module in iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    return dict(sorted(DECLARED.items()))


def named(name: str, threshold: object, max_fpr: float | None, min_tpr: float | None) -> Metric:
    """Return the metric of a test, or of a method that is all about its interval."""
    [metric] = all_named([name], threshold, max_fpr, min_tpr)
    if not metric.has_variance:
        raise InputError(
            f'`{name}` has no interval, and so no test. Use "bias" or "brier", or take its value '
            "from `evaluate`."
        )
    return metric


def all_named(
    names: Sequence[str],
    threshold: object,
    max_fpr: float | None,
    min_tpr: float | None,
    prevalence: float | None = None,
) -> list[Metric]:
    """An option that none of the metrics takes is refused: it would be ignored."""
    if not names:
        raise InputError("`metric` is empty. Name at least one.")
    for name in names:
        if name == "ks":
            raise InputError('`metric="ks"` has no interval or test. `summary` has its value.')
        check_choice("metric", name, list(all_metrics()))
    kinds = [all_metrics()[name] for name in names]
    if threshold is None and (needy := [kind.name for kind in kinds if "threshold" in kind.takes]):
        raise InputError(
            f"`{needy[0]}` needs a `threshold`: a value, or the result of `.roc.threshold(...)`, "
            "which can choose one for a `max_fpr`."
        )
    options = {"max_fpr": max_fpr, "min_tpr": min_tpr}
    for option, value in {"threshold": threshold, **options}.items():
        if value is not None and not any(option in kind.takes for kind in kinds):
            takers = [name for name, kind in all_metrics().items() if option in kind.takes]
            raise InputError(
                f"`{option}` does not apply to {', '.join(names)}, only to {', '.join(takers)}. "
                "Leave it out, or set `metric`."
            )
    metrics = [kind(**{o: v for o, v in options.items() if o in kind.takes}) for kind in kinds]
    if prevalence is None:
        return metrics
    check_number("prevalence", prevalence, 0, 1, ends="()")
    restated = [metric.at_prevalence(prevalence) for metric in metrics]
    if restated == metrics:
        raise InputError(f"`prevalence` does not change {', '.join(names)}. Leave it out.")
    return restated


def resampled(
    name: str, threshold: object, max_fpr: Sequence[float] | None, min_tpr: float | None
) -> list[Metric]:
    """The metrics of `bootstrap`: one for each `max_fpr`, which also applies to TPR."""
    if max_fpr is None:
        return [named(name, threshold, None, min_tpr)]
    if name == "tpr" and threshold is None and min_tpr is None:
        return [TprAtFpr(cap) for cap in max_fpr]
    return [named(name, threshold, cap, min_tpr) for cap in max_fpr]
