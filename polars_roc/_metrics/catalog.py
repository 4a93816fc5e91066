"""Every metric of this folder, by name."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from polars_roc._inputs.options import check_choice
from polars_roc._metrics.auc import Auc
from polars_roc._metrics.average_precision import AveragePrecision
from polars_roc._metrics.metric import DECLARED, Metric, RankMetric
from polars_roc._metrics.partial_auc import PartialAuc
from polars_roc._metrics.tpr_at_fpr import TprAtFpr
from polars_roc.errors import InputError


def resampled(name: str, max_fpr: Sequence[float] | None) -> list[RankMetric[Any]]:
    """The metrics behind the options of `bootstrap`."""
    check_choice("metric", name, ("auc", "average_precision", "tpr"))
    if max_fpr is None:
        if name == "tpr":
            raise InputError('`metric="tpr"` is the TPR at an FPR. Pass `max_fpr`.')
        return [Auc() if name == "auc" else AveragePrecision()]
    if name == "average_precision":
        raise InputError("`max_fpr` does not apply to average precision. Leave it out.")
    return [(TprAtFpr if name == "tpr" else PartialAuc)(cap) for cap in max_fpr]


@cache
def all_metrics() -> Mapping[str, type[Metric]]:
    for module in iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    return dict(sorted(DECLARED.items()))
