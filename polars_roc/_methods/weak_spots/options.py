"""The options of `weak_spots`, and the searches that they come to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from polars_roc._inference.inference import Inference
from polars_roc._inputs.columns import Column, IntoColumns, Resolver
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.options import check_integer_field
from polars_roc._methods.method import Options
from polars_roc._methods.results import WEAK_SPOTS
from polars_roc._methods.weak_spots.features import Feature
from polars_roc._methods.weak_spots.search import Reader, Recoder, Row, Search
from polars_roc._methods.weak_spots.survey import check_feature
from polars_roc._metrics.catalog import IntoGaps, MetricSet
from polars_roc.errors import InputError

MAX_FEATURES = 100
MAX_DEPTH = 3
MAX_TOP = 100


@dataclass(frozen=True)
class WeakSpots(Options):
    metrics: MetricSet
    inference: Inference
    given: IntoColumns
    depth: int = 2
    top: int = 10
    min_gap: IntoGaps = 0.0
    result = WEAK_SPOTS
    relates_segments = True

    def __post_init__(self) -> None:
        check_integer_field(self, "depth", 1, MAX_DEPTH)
        check_integer_field(self, "top", 1, MAX_TOP)
        self.metrics.require_variance()
        self.metrics.require_one_pass("weak_spots")
        self.metrics.gaps("min_gap", self.min_gap, 0)

    def features(self, resolver: Resolver) -> Sequence[Column]:
        """Return them under slots of their own, since they will be replaced by their codes."""
        features = resolve_features(resolver, self.given)
        return [replace(feature, slot=f"f{n}") for n, feature in enumerate(features)]

    def check(self, inputs: Inputs) -> None:
        if inputs.is_tallied:
            name = inputs.scores[0].name
            raise InputError(
                f"`weak_spots` needs each row, and {name!r} is a tally. Use `cohorts`."
            )
        for metric in self.metrics:
            metric.check(inputs)

    def search(
        self,
        read: Reader,
        recode: Recoder,
        inputs: Inputs,
        score: Column,
        features: Sequence[Feature],
        n_areas: int,
    ) -> list[Row]:
        """Return a model's weak spots in one of so many segments, by one metric after another."""
        n_searches = n_areas * len(inputs.scores) * len(self.metrics)
        gaps, depth = self.metrics.gaps("min_gap", self.min_gap, 0), min(self.depth, len(features))
        spots = []
        for metric in self.metrics:
            options = metric, depth, self.top, gaps[metric.name], self.inference, n_searches
            spots += Search(read, recode, inputs, score, features, *options).findings()
        return spots


def resolve_features(resolver: Resolver, given: IntoColumns) -> list[Column]:
    features = resolver.some(given, "features")
    if len(features) > MAX_FEATURES:
        raise InputError(f"There are {len(features):,} `features`; the limit is {MAX_FEATURES}.")
    for feature in features:
        check_feature(feature)
        if resolver.shadows_column(feature):
            raise InputError(
                f"The feature {feature.name!r} is an expression, so a slice of that name would "
                "select other rows. Name it with `alias`."
            )
    return features
