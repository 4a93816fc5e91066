import numpy as np
import polars as pl
import pytest
from polars import selectors as cs

from polars_roc import InputError, roc
from polars_roc._query import expression
from tests import oracles
from tests.helpers import assert_same, close, sample, segments

pytestmark = pytest.mark.parametrize("engine", ["in-memory", "streaming"])
AUC = pl.col("s").roc.auc("y")


def ragged(seed):
    """A frame whose columns are chunked and sliced."""
    frame = sample(seed, n=330)
    return pl.concat([frame[:100], frame[100:101], frame[101:]], rechunk=False).slice(7, 300)


def exact(frame):
    return oracles.auc(frame["y"], frame["s"])


@pytest.mark.parametrize("seed", range(3))
def test_every_context(engine, seed):
    frame = ragged(seed).with_row_index("i").cast({"i": pl.Int64})
    by_segment = [exact(part) for part in segments(frame)]

    def scores(query):
        return query.collect(engine=engine)["s"].to_list()

    lazy = frame.lazy()
    assert scores(lazy.select(AUC)) == close([exact(frame)])
    assert scores(lazy.with_columns(AUC)) == close([exact(frame)] * 300)
    assert scores(lazy.group_by("g").agg(AUC).sort("g")) == close(by_segment)
    assert scores(lazy.select(AUC.over("g"))) == close([by_segment[g] for g in frame["g"]])
    dynamic = lazy.group_by_dynamic("i", every="50i", period="80i").agg(AUC)
    assert scores(dynamic) == close([exact(frame[i : i + 80]) for i in range(0, 300, 50)])
    rolling = lazy.rolling("i", period="20i").agg(AUC)
    assert scores(rolling) == close([exact(frame[max(0, i - 19) : i + 1]) for i in range(300)])


def test_selectors_expand_and_keep_their_names(engine):
    frame = ragged(0)
    expected = frame.roc.auc("y", ["s", "t"], by="g").pivot("model", index="g", values="auc")
    for scores in (pl.col("s", "t"), cs.by_name("s", "t"), pl.col("^[st]$")):
        query = frame.lazy().group_by("g").agg(roc(scores).auc("y")).sort("g")
        assert_same(query.collect(engine=engine), expected)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("curve", {}),
        ("curve", {"max_points": 10}),
        ("summary", {"cluster": "user"}),
        ("confusion", {"threshold": 0.5, "level": 0.9}),
        ("threshold", {"min_tpr": 0.5}),
        ("compare", {"baseline": "t", "weight": "w"}),
    ],
)
def test_structs_hold_the_frame_methods_columns(engine, method, options):
    frame = ragged(1).with_columns(s=pl.when(pl.col("g") != 1).then("s"))
    options = {"missing": "drop", **options}
    expr = getattr(pl.col("s").roc, method)("y", **options)
    for by in ([], ["g"]):
        query = frame.lazy().group_by(by).agg(expr).sort(by) if by else frame.lazy().select(expr)
        found = query.collect(engine=engine)
        assert found.schema == query.collect_schema()
        found = (found.explode("s") if by and method == "curve" else found).unnest("s")
        expected = getattr(frame.roc, method)("y", "s", by=by, **options)
        assert_same(found, expected[:, : found.width] if method == "compare" else expected)


def test_literals_and_aggregates_are_broadcast(engine):
    frame = ragged(0).lazy()
    expected = frame.group_by("g").agg(AUC).sort("g").collect()
    for weight in (pl.lit(2), 1 / pl.len()):
        query = frame.group_by("g").agg(pl.col("s").roc.auc("y", weight=weight)).sort("g")
        assert_same(query.collect(engine=engine), expected)


@pytest.mark.parametrize("method", ["auc", "curve", "summary"])
def test_groups_may_be_taken_a_few_at_a_time(engine, method, monkeypatch):
    frame = sample(1, segments=30).lazy().group_by("g")
    query = frame.agg(getattr(pl.col("s").roc, method)("y", weight=pl.lit(2))).sort("g")
    expected = query.collect(engine=engine)
    monkeypatch.setattr(expression, "_ROWS_AT_ONCE", 40)
    assert_same(query.collect(engine=engine), expected)


def test_filtered_arguments_must_agree(engine):
    frame, keep = ragged(0), (pl.col("n") > 1) & (pl.col("g") > 0)
    both = pl.col("s").filter(keep).roc.auc(pl.col("y").filter(keep))
    found = frame.lazy().group_by("g").agg(both).sort("g").collect(engine=engine)
    assert found["s"].to_list() == close([None, *map(exact, segments(frame.filter(keep)))])
    for lopsided in (pl.col("s").filter(keep), pl.col("s").head(1)):
        with pytest.raises(InputError, match="Filter the frame"):
            frame.lazy().group_by("g").agg(lopsided.roc.auc("y")).collect(engine=engine)


def test_empty_input(engine):
    empty = sample(0).clear().lazy()
    assert empty.select(AUC).collect(engine=engine).rows() == [(None,)]
    assert (
        empty.group_by("g").agg(AUC, c=pl.col("s").roc.curve("y")).collect(engine=engine).is_empty()
    )


def test_one_python_call_serves_all_groups(engine, monkeypatch):
    calls, evaluate = [], expression._Kernel.__call__
    monkeypatch.setattr(
        expression._Kernel, "__call__", lambda self, lists: calls.append(1) or evaluate(self, lists)
    )
    frame = sample(0, n=300_000).with_columns(g=np.arange(300_000) % 1000).lazy()
    frame.group_by("g").agg(AUC).collect(engine=engine)
    frame.with_columns(AUC).collect(engine=engine)
    assert len(calls) <= 2 * pl.thread_pool_size()


def test_inside_lists(engine):
    lists = pl.LazyFrame({"s": [[1.0, 2.0, 3.0], [5.0, 6.0]]})
    query = lists.select(pl.col("s").list.eval(pl.element().roc.auc(pl.element() > 2)))
    assert query.collect(engine=engine)["s"].to_list() == [[1.0], [None]]
