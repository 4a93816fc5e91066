"""Vickers and Elkin's net benefit: true positives per row, less false ones at their cost."""

from dataclasses import dataclass, replace
from numbers import Real

from polars_roc._inputs.inputs import Inputs
from polars_roc._metrics.metric import Basis
from polars_roc._metrics.rates import ThresholdMetric
from polars_roc._util.arrays import Array
from polars_roc.errors import InputError


@dataclass(frozen=True)
class _Formula:
    """To act at a risk of p says that a false positive costs `odds = p / (1 - p)` true ones."""

    odds: float

    def __call__(self, tp: Array, fp: Array, fn: Array, tn: Array) -> Array:
        return (tp - self.odds * fp) / ((tp + fp) + (tn + fn))


class _NetBenefit(ThresholdMetric):
    def at_threshold(self, threshold: object) -> ThresholdMetric:
        if (
            isinstance(threshold, bool)
            or not isinstance(threshold, Real)
            or not 0 <= float(threshold) < 1
        ):
            raise InputError(
                "`net_benefit` needs one number as `threshold`: the risk at which you would act, "
                "from 0 to under 1."
            )
        odds = float(threshold) / (1 - float(threshold))
        return replace(self, formula=_Formula(odds), limits=(-odds, 1.0))

    def check(self, inputs: Inputs) -> None:
        if any(score.is_lower for score in inputs.all_scores):
            raise InputError(
                "`net_benefit` takes `threshold` for a risk, so `direction` cannot apply. Pass 1 "
                "less the score."
            )


NET_BENEFIT = _NetBenefit(
    name="net_benefit", title="net benefit", formula=_Formula(0), basis=(Basis.ALL,)
)
