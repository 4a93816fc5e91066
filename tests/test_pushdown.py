"""A filter pushed into the source, or a split into parts, gives what collecting first does."""

import itertools

import numpy as np
import polars as pl
import pytest

import polars_roc
from polars_roc import InputError
from tests import oracles
from tests.helpers import assert_same, close, sample

KEYS = "user", "g", "n"


def expression(rng, column):
    """Return a positive expression of `column`, which mostly needs other rows."""
    value, key = pl.col(column), str(rng.choice(KEYS))
    forms = [
        value - value.mean().over(key),
        value / pl.len().over(key),
        value.rank().over(key),
        value.rank(),
        value - value.max(),
        value + value.shift(fill_value=0),
        value + value.shift(fill_value=0).over(key),
        value.cum_sum(),
        value.cum_max().over(key) - value,
        value + pl.int_range(pl.len()) / 100,
        value + pl.col(key).is_first_distinct(),
        value * 2,
    ]
    return (forms[rng.integers(len(forms))].abs().round(6) + 0.1).alias(column)


def check_drawn_calls(seeds, engine):
    methods = {"auc": {}, "summary": {}, "confusion": {"threshold": 1.0}, "gauc": {"group": "n"}}
    for seed in seeds:
        rng = np.random.default_rng(seed)
        frame = sample(seed, n=200).with_columns(pl.col("user") % 7)
        frame = frame.select(rng.permutation(frame.columns).tolist())
        score, weight = expression(rng, "s"), expression(rng, "w") if rng.random() < 0.5 else None
        key = [pl.col("g"), pl.col("user"), (pl.col("t") > pl.col("t").mean().over("n")) * 1][
            seed % 3
        ]
        by = key.alias("k") if rng.random() < 0.5 else key
        k = pl.col(by.meta.output_name())
        wanted = [k == 1, k > 0, k.is_in([0, 2]), k >= k.mean(), k.rank() == 1][rng.integers(5)]
        method = str(rng.choice(list(methods)))

        plain = frame.with_columns(score, by, *([] if weight is None else [weight]))
        options = {"by": k, "weight": None if weight is None else "w", **methods[method]}
        expected = getattr(plain.roc, method)("y", "s", **options).filter(wanted)

        cuts = [0, *np.sort(rng.integers(0, 200, rng.integers(3))).tolist(), 200]
        parts = [frame[start:stop].lazy() for start, stop in itertools.pairwise(cuts)]
        options |= {"by": by, "weight": weight, "engine": engine}
        found = getattr(polars_roc.roc(parts), method)("y", score, **options).filter(wanted)
        assert_same(found.collect(), expected)


def test_drawn_expressions_orders_filters_and_parts():
    check_drawn_calls(range(150), None)


def test_drawn_calls_on_a_cluster(client):
    check_drawn_calls(range(150, 162), polars_roc.DaskEngine(client))


def test_a_window_over_the_first_column(any_run):
    frame = sample(0).select("user", "y", "s", "g")
    score, weight = pl.col("s") - pl.col("s").mean().over("user"), 1 / pl.len().over("user")
    rows = frame.with_columns(s=score, w=weight).filter(g=1)
    result = polars_roc.roc(any_run.wrap(frame)).auc(
        "y", score, weight=weight, by="g", engine=any_run.engine
    )
    found = result.lazy().filter(g=1).collect()["auc"].item()
    assert found == close(oracles.auc(rows["y"], rows["s"], rows["w"]))


def test_the_value_beside_a_named_positive_is_checked_over_all_rows():
    rows = pl.LazyFrame({"g": [0, 0, 1, 1], "y": [0, 1, 1, 2], "s": [1, 2, 3, 4]})
    with pytest.raises(InputError, match="more than two values"):
        rows.roc.auc("y", "s", by="g", positive=1).filter(g=1).collect()


def test_rows_that_a_filter_keeps_from_being_read_are_not_checked():
    rows = pl.LazyFrame({"g": [0, 0, 1, 1], "y": [0, 1, 1, 2], "s": [1, 2, None, 4]})
    assert rows.roc.auc("y", "s", by="g").filter(g=0).collect()["auc"].item() == 1
