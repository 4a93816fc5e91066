"""Whether the models of a tally were scored on the same rows.

A tally no longer has the rows, so the models must agree in the size of each class under each
combination of its keys.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column, Resolver
from polars_roc._inputs.inputs import Inputs
from polars_roc._inputs.tallies import is_tally
from polars_roc._reduce.sums.views import ClassTotals, SumView
from polars_roc._util.text import as_text
from polars_roc.engines.dataset import Dataset
from polars_roc.engines.plan import GroupingPlan, Plan
from polars_roc.errors import InputError


def tally_keys(resolver: Resolver, inputs: Inputs) -> list[Column] | None:
    """Return a tally's keys and label, or None if the call's models need not share their rows."""
    if not inputs.is_tallied or len(inputs.scores) == 1 or inputs.missing == "drop_each":
        return None
    schema = resolver.schema
    names = [name for name, dtype in schema.items() if not is_tally(dtype) and dtype != pl.Object]
    return resolver.many(names, "by")


def class_sizes(keys: Sequence[Column], inputs: Inputs) -> GroupingPlan:
    """Return the grouping that a plan must end in for the functions below."""
    return GroupingPlan.of(keys, [SumView(ClassTotals(score)) for score in inputs.scores])


def first_difference(dataset: Dataset, plan: Plan) -> str | None:
    """Return a description of the first keys under which two models differ in their rows."""
    position, needs, scores = len(plan.groupings) - 1, plan.groupings[-1], plan.inputs.scores
    sizes = np.array([dataset.sums(position, view).rows.sum(axis=(1, 2)) for view in needs.summed])
    if not len(differences := np.argwhere((sizes != sizes[0]).T)):
        return None
    segment, model = differences[0].tolist()
    values = (as_text(key[segment : segment + 1])[0] for key in dataset.segments(position).keys)
    place = ", ".join(f"{key.name}={value}" for key, value in zip(needs.keys, values, strict=True))
    return (
        f"where {place}, {scores[0].name} has {sizes[0, segment]:,} rows and "
        f"{scores[model].name} has {sizes[model, segment]:,}"
    )


def require_same_rows(dataset: Dataset, plan: Plan) -> None:
    if difference := first_difference(dataset, plan):
        raise InputError(
            f"These tallies hold different rows for each model: {difference}. To compare the "
            "models, filter the tallies to the keys under which all were scored. To judge each on "
            'its own rows, pass missing="drop_each".'
        )
