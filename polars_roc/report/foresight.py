"""The gap that each weak spot would show if the model's probabilities were exactly right."""

from collections.abc import Sequence
from functools import reduce
from operator import mul

import polars as pl

from polars_roc._inputs.thresholds import Thresholds
from polars_roc._methods.evaluate import Evaluate
from polars_roc._query.call import Call
from polars_roc._query.frame import MethodQuery
from polars_roc._query.source import Source
from polars_roc._util.series import literal_column
from polars_roc.engines.base import Engine, Frame
from polars_roc.report.evaluation import Evaluation


def foreseen_gaps(
    evaluation: Evaluation,
    parts: Sequence[Frame],
    method: Evaluate,
    thresholds: Thresholds | None,
    engine: Engine,
) -> pl.DataFrame:
    """Return the column `foreseen`, which is null for a model that gives no probabilities.

    Each row counts as a positive by its probability, and as a negative by the rest.
    """
    request, gaps = evaluation.request, list[float | None]()
    call = request.call
    factors = [literal_column(str(c)) for c in (call.count, call.trials, call.weight) if c]
    amount = reduce(mul, (factor.cast(pl.Float64) for factor in factors), pl.lit(1.0))
    for model, condition in evaluation["weak_spots"]["model", "slice"].rows():
        if model not in evaluation.probabilities:
            gaps.append(None)
            continue
        score = literal_column(model).cast(pl.Float64).clip(0, 1)
        probability = 1 - score if request.score(model).is_lower else score
        inside = pl.sql_expr(condition).fill_null(False)
        label, weight, key = (max(request.columns, key=len) + end for end in "ywk")
        both: list[Frame] = [
            part.lazy().with_columns(
                pl.when(literal_column(str(call.label)).is_not_null())
                .then(is_positive)
                .alias(label),
                (amount * share).alias(weight),
                inside.alias(key),
            )
            for is_positive, share in ((True, probability), (False, 1 - probability))
            for part in parts
        ]
        expected = Call(label, model, direction=call.direction, weight=weight, missing=call.missing)
        expected = expected.measuring([], thresholds)
        values = MethodQuery(method, Source(both), expected, key, False, engine).collect()[
            "estimate"
        ]
        gaps.append(values.diff()[-1])
    return pl.DataFrame({"foreseen": gaps}, {"foreseen": pl.Float64})
