from datetime import date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest
from polars import selectors as cs

from polars_roc import InputError, roc
from polars_roc._util.unstable import is_row_by_row
from tests.helpers import assert_same, sample


def test_a_lazy_result_reads_once_when_collected_and_only_what_it_needs():
    reads = []

    def source(columns, *_):
        reads.append(sorted(columns))
        yield sample(0).select(columns)

    scan = pl.io.plugins.register_io_source(source, schema=sample(0).schema)
    query = scan.roc.auc("y", ["s", "t"], by="g", overall=True)
    schema = query.collect_schema()
    assert reads == []
    assert query.collect().schema == schema
    assert reads == [["g", "s", "t", "y"]]


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    "chain",
    [
        lambda result: result.filter(pl.col("tpr") > 0.5).select("fpr", "g"),
        lambda result: result.head(200).filter(pl.col("g") == 1),
        lambda result: result.filter(pl.col("g") == 1).head(5),
        lambda result: result.slice(150, 20),
        lambda result: result.tail(3),
        lambda result: result.select(pl.len()),
        lambda result: result.join(result.group_by("g").agg(m=pl.max("tp")), on="g").sort(
            "g", "tp", "fp"
        ),
    ],
)
def test_lazy_results_chain(engine, chain):
    frame = sample(0)
    found = chain(frame.lazy().roc.curve("y", "s", by="g")).collect(engine=engine)
    assert_same(found, chain(frame.roc.curve("y", "s", by="g")))


@pytest.mark.parametrize(
    "keys",
    [
        pl.Series([date(2024, 1, 2), date(1960, 1, 1), None]),
        pl.Series([datetime(2024, 1, 2), datetime(2020, 1, 1), None]).dt.replace_time_zone(
            "Asia/Tokyo"
        ),
        pl.Series([timedelta(2), timedelta(-1), None]),
        pl.Series([Decimal("1.5"), Decimal("-2"), None]),
        pl.Series([float("nan"), 0.0, None]),
        pl.Series([True, False, None]),
        pl.Series(["b", "a", None], dtype=pl.Categorical),
        pl.Series(["a", "z", None], dtype=pl.Enum(["z", "a"])),
        pl.Series([b"b", b"", None]),
        pl.Series([[1, 2], [], None]),
        pl.Series([{"a": 2}, {"a": 1}, None]),
    ],
    ids=lambda keys: str(keys.dtype),
)
def test_keys_of_any_dtype_sort_with_nulls_last(run, keys):
    frame = sample(0).sort("g", descending=True)
    expected = frame.roc.auc("y", "s", by="g").with_columns(g=keys)[[1, 0, 2]]
    assert_same(run(frame.with_columns(g=keys.gather(frame["g"])), "auc", by="g"), expected)
    assert run(frame.with_columns(g=keys.gather(frame["g"])), "cohorts", dimensions="g").height == 3


@pytest.mark.parametrize("name", ["m.v2", "dose[mg]", "it's", "*", "^s$", "", "c0", "k0", "model"])
def test_odd_column_names(run, name):
    frame = sample(0)
    expected = frame.roc.auc("y", "s", by="g")
    renamed = pl.DataFrame({"y": frame["y"], "s": frame["s"], name: frame["g"]})
    found = run(renamed, "auc", by=name)
    assert (found.columns[0], found.rows()) == (name, expected.rows())
    renamed = pl.DataFrame({"y": frame["y"], name: frame["s"], "g": frame["g"]})
    assert_same(run(renamed, "auc", "y", name, by="g"), expected)


def test_expressions_and_selectors_as_columns(run):
    frame = sample(0)
    by = [cs.by_name("g"), (pl.col("n") > 1).alias("many")]
    found = run(frame, "auc", ~pl.col("y"), -pl.col("s", "t"), by=by)
    expected = frame.with_columns(many=pl.col("n") > 1).roc.auc("y", ["s", "t"], by=["g", "many"])
    assert_same(found.drop("n_pos", "n_neg"), expected.drop("n_pos", "n_neg"))
    assert "model" in run(frame, "auc", "y", cs.by_name("s")).columns


def test_overall_without_keys_is_one_row():
    assert sample(0).roc.auc("y", "s", overall=True)["is_overall"].to_list() == [True]


def test_parts_may_differ_in_laziness_dtype_and_column_order():
    frame = sample(0).with_columns(pl.col("s").cast(pl.Float32).cast(pl.Float64))
    narrow = frame[150:].cast({"s": pl.Float32, "g": pl.Int8}).select("g", "s", "y")
    expected = frame.roc.curve("y", "s", by="g")
    assert_same(roc([frame[:150], narrow]).curve("y", "s", by="g"), expected)
    assert_same(
        roc([frame[:150], frame.clear(), narrow.lazy()]).curve("y", "s", by="g").collect(), expected
    )
    with pytest.raises(InputError, match="column 's' different dtypes"):
        roc([frame, frame.cast({"s": pl.String})]).auc("y", "s")


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    "use",
    [
        lambda r: [r.join(r.select(pl.max("auc")), on="auc")],
        lambda r: [pl.concat([r.filter(pl.col("auc") > 0.7), r.filter(pl.col("n_pos") < 50)])],
        lambda r: [r.select("auc"), r.sort("n_pos")],
    ],
)
def test_a_lazy_result_that_is_used_twice_is_computed_once(engine, use):
    frame, reads = sample(0), []

    def source(columns, *_):
        reads.append(1)
        yield frame.select(columns)

    scan = pl.io.plugins.register_io_source(source, schema=frame.schema)
    found = pl.collect_all(use(scan.roc.auc("y", "s", by="g")), engine=engine)
    assert len(reads) == 1
    for result, expected in zip(found, use(frame.roc.auc("y", "s", by="g")), strict=True):
        assert_same(result, expected)


G = pl.col("g")


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    ("method", "options", "is_pruned"),
    [
        ("auc", {}, True),
        ("curve", {"by": ["g", (pl.col("n") > 1).alias("many")]}, True),
        ("gauc", {"group": "user"}, True),
        ("compare", {"baseline": "t", "adjust": None}, True),
        ("compare", {"baseline": "t"}, False),
        ("cohorts", {"dimensions": "n"}, False),
        ("auc", {"overall": True}, False),
        ("auc", {"weight": pl.col("w").rank()}, False),
    ],
)
def test_a_filter_on_a_key_skips_partitions_where_it_changes_nothing(
    tmp_path, engine, method, options, is_pruned
):
    frame, options = sample(0).sort("g", maintain_order=True), {"by": "g", **options}
    frame.write_parquet(tmp_path, partition_by="g")
    result = getattr(pl.scan_parquet(tmp_path).roc, method)("y", "s", **options)
    keep = (G == 0) & (pl.nth(-1) >= 0)
    expected = getattr(frame.roc, method)("y", "s", **options).filter(keep)
    assert_same(result.filter(keep).collect(engine=engine), expected)
    if is_pruned:
        next((tmp_path / "g=2").iterdir()).write_text("damaged")
        assert_same(result.filter(keep).collect(engine=engine), expected)


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    "chain",
    [
        lambda r: r.filter(G == 4),
        lambda r: r.filter(G.mean() < G),
        lambda r: r.head(2).filter(G > 0),
        lambda r: r.filter((G == 0) | (pl.col("auc") > 0.5)),
        lambda r: r.filter(G.is_in([2, 4]), pl.col("n") == 1),
        lambda r: r.sort("g", "n", descending=True).head(2),
        lambda r: r.join(r.filter(G == 2).select("n"), on="n").sort("g", "n"),
    ],
)
def test_a_filter_on_a_computed_key(engine, chain):
    frame, by = sample(0), [G * 2, "n"]
    found = chain(frame.lazy().roc.auc("y", "s", by=by)).collect(engine=engine)
    assert_same(found, chain(frame.roc.auc("y", "s", by=by)))


def test_different_results_in_one_query_stay_apart():
    scan = sample(0).lazy()
    both = pl.concat([scan.roc.auc("y", "s"), scan.roc.auc("y", "t")]).collect()
    assert both["auc"].equals(sample(0).roc.auc("y", ["s", "t"])["auc"])


def test_wide_integers_beside_floats(run):
    frame = sample(0).with_columns(t=(pl.col("t") * 100).cast(pl.Int64))
    floats = frame.cast({"t": pl.Float64})
    for method in ("curve", "threshold"):
        assert_same(run(frame, method, "y", ["s", "t"]), run(floats, method, "y", ["s", "t"]))
        with pytest.raises(InputError, match=r"'t' has integers from 2\^53"):
            run(frame.with_columns(pl.col("t") + 2**53), method, "y", ["s", "t"])
    assert_same(roc([frame[:99], floats[99:]]).curve("y", "t"), floats.roc.curve("y", "t"))


def test_parts_may_disagree_on_a_column_that_is_not_used():
    frame = sample(0)
    parts = [frame[:200].with_columns(z=1), frame[200:].with_columns(z=pl.lit("a"))]
    assert_same(roc(parts).auc("y", "s"), frame.roc.auc("y", "s"))


def test_classes_may_map_to_expressions_of_one_column():
    found = sample(0).roc.multiclass_auc("y", {True: pl.col("s"), False: -pl.col("s")})
    assert found.item() == sample(0).roc.auc("y", "s")["auc"][0]


def test_only_an_expression_of_one_row_at_a_time_may_be_split():
    a, schema = pl.col("a"), pl.Schema({"a": pl.Float64, "g": pl.Int64})
    whole = [a - a.mean(), a.rank() * 2, a.shift() + 1, a / a.max().over("g"), a.mean(), a.sort()]
    whole += [pl.int_range(pl.len()) % 2, a.filter(a > 0) * 2, a.map_batches(abs, pl.Float64)]
    single = [a.is_in([1.0]), pl.when(a > 1).then(1).otherwise(0), pl.selectors.float() * 2]
    single += [pl.lit(1), a.exp() / (1 + a.exp()), pl.struct(pl.all() * 2).struct[1]]
    assert [str(e) for e in whole if is_row_by_row(e, schema)] == []
    assert [str(e) for e in single if not is_row_by_row(e, schema)] == []
