import io
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from polars_roc._inputs.examples import Examples
from polars_roc._inputs.segments import encode
from polars_roc._reduce.ranking.keys import from_keys, sortable, to_keys
from polars_roc._reduce.ranking.packing import Packing
from polars_roc._reduce.ranking.records import Records, Tag
from polars_roc._reduce.ranking.sort import argsort, sort, sorted_pieces
from polars_roc._reduce.ranking.ties import merge_common_ties, merge_in_table, merge_ties
from polars_roc._util.arrays import constant, group_cumsum
from polars_roc._util.series import to_array

N = 3000
SHAPES = {
    "probabilities": lambda rng: rng.random(N),
    "ascending": lambda rng: np.sort(rng.random(N)),
    "descending": lambda rng: -np.sort(rng.random(N)),
    "nearly ascending": lambda rng: np.append(np.sort(rng.random(N - 1)), 0.5),
    "logits": lambda rng: rng.normal(size=N),
    "float32": lambda rng: rng.normal(size=N).astype(np.float32),
    "float16": lambda rng: rng.normal(size=N).astype(np.float16),
    "once float32": lambda rng: rng.normal(size=N).astype(np.float32).astype(float),
    "once float32 but one": lambda rng: np.append(rng.random(N - 1, np.float32), 0.1),
    "rounded": lambda rng: rng.normal(size=N).round(1),
    "repeated rows": lambda rng: rng.choice(rng.normal(size=N // 2), N),
    "colliding": lambda rng: (
        rng.choice([-1e200, 0.5, 3], N) * (1 + rng.integers(0, 9, N) * 2.0**-52)
    ),
    "colliding twice": lambda rng: (
        rng.choice([-(2**62), 0, 2**62], N) + (rng.integers(0, 2, N) << rng.integers(0, 40, N))
    ),
    "zeros": lambda rng: rng.choice([-0.0, 0.0], N),
    "multiples": lambda rng: ~(rng.integers(-3, 3, N) << 61),
    "crowded": lambda rng: np.where(rng.random(N) < 0.01, 0, 1 - rng.random(N) * 1e-13),
    "all magnitudes": lambda rng: rng.normal(size=N) * 10.0 ** rng.integers(-320, 300, N),
    "extremes": lambda rng: rng.choice([-np.inf, -5e-324, -0.0, 0.0, 5e-324, np.inf], N),
    "int64": lambda rng: rng.integers(-(2**63), 2**63, N),
    "uint64": lambda rng: rng.integers(0, 2**64, N, np.uint64),
    "int8": lambda rng: rng.integers(-128, 128, N, np.int8),
    "two values": lambda rng: rng.integers(0, 2, N) * 2**40,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n_segments", [1, 5, 7, 1000])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("tiny", [False, True])
def test_pieces_are_the_lexicographic_order(shape, n_segments, weighted, tiny, request):
    if tiny:
        request.getfixturevalue("tiny_pieces")
    rng = np.random.default_rng(n_segments)
    scores, positive = SHAPES[shape](rng), rng.random(N) < 0.5
    segment = (
        (rng.random(N) ** 4 * n_segments).astype(np.uint16) if n_segments > 1 else constant(0, N)
    )
    segment = np.sort(segment) + 300 if n_segments == 7 else segment  # Rows that come grouped.
    mass = rng.integers(1, 1000, N).astype(float) if weighted else None

    records = Records(segment, sortable(pl.Series(scores)), positive, weight_sum=mass)
    pieces = [piece.to_records() for piece in sorted_pieces(merge_common_ties(records))]

    found = Records.concat(pieces)
    rows = np.arange(len(found)).repeat(1 if found.count is None else found.count)
    order = np.lexsort((positive, -np.unique(scores, return_inverse=True)[1], segment))
    assert (found.segment[rows] == segment[order]).all()
    assert (found.positive[rows] == positive[order]).all()
    assert (from_keys(found.key, pl.Series(scores).dtype).to_numpy()[rows] == scores[order]).all()
    if weighted:
        # Rows that tie may come in any order, or merged: each tie's total weight is what counts.
        sorted_rows = segment[order], scores[order], positive[order]
        is_last = np.append(np.any([c[1:] != c[:-1] for c in sorted_rows], axis=0), True)
        assert (found.weight_sum.cumsum()[rows][is_last] == mass[order].cumsum()[is_last]).all()
    for before, after in zip(pieces, pieces[1:], strict=False):  # noqa: RUF007
        assert (before.segment[-1], before.key[-1]) != (after.segment[0], after.key[0])


@pytest.mark.parametrize("order", ["mixed", "grouped", "in runs", "half in runs"])
@pytest.mark.parametrize("seed", range(12))
def test_buckets_keep_segments_and_ties_apart(seed, order, tiny_pieces, monkeypatch):
    """Few distinct scores, so that the last word of a bucket often equals the first of the next."""
    rng = np.random.default_rng(seed)
    monkeypatch.setattr("polars_roc._reduce.ranking.packing._BUCKET_ROWS", 0)
    scores = rng.choice(np.append(rng.random(seed % 3 * 20), [1 / 3, 10.0 ** -(seed * 5 + 2)]), N)
    codes = rng.choice(1 << 12, 1 + seed**3) + seed * 1000
    segment = rng.choice(np.append(codes, [seed * 1000, seed * 1000 + 4095]), N).astype(np.uint16)
    in_runs = segment[::20].repeat(20)
    segment = {
        "mixed": segment,
        "grouped": np.sort(segment),
        "in runs": in_runs,
        "half in runs": np.where(np.arange(N) < N // 2, in_runs, segment),
    }[order]
    segment[[0, -1]] = seed * 1000, seed * 1000 + 4095
    records = Records(segment, scores, rng.random(N) < 0.5)
    assert len(Packing.of(records).buckets) > 1

    pieces = sorted_pieces(records)
    found = Records.concat([piece.to_records() for piece in pieces])
    expected = records.take(np.lexsort((records.positive, -scores, segment)))
    assert np.array_equal(found.segment, expected.segment)
    assert np.array_equal(found.positive, expected.positive)
    assert np.array_equal(from_keys(found.key, pl.Float64()), expected.key)
    n_ties = sum(len(p) if p.starts is None else p.starts[:-1].sum() for p in pieces)
    assert n_ties == len(set(zip(segment, scores, strict=True)))


@pytest.mark.parametrize(
    "ascending",
    [
        pl.Series([False, True]),
        pl.Series([0, 1, 2**127, 2**128 - 1], dtype=pl.UInt128),
        pl.Series([-(2**127), -(2**64), -1, 0, 255, 256, 2**64, 2**127 - 1], dtype=pl.Int128),
        pl.Series([Decimal("-1.5"), Decimal("0.01"), Decimal("7")], dtype=pl.Decimal(5, 2)),
        pl.Series([Decimal("-1e-30"), Decimal("99999999." + "9" * 30)], dtype=pl.Decimal(38, 30)),
        pl.Series(["low", "mid", "high"], dtype=pl.Enum(["low", "mid", "high"])),
    ],
    ids=lambda series: str(series.dtype),
)
def test_keys_descend_and_round_trip(ascending):
    keys = to_keys(ascending)
    assert (keys[:-1] > keys[1:]).all()
    assert from_keys(keys, ascending.dtype).equals(ascending, check_dtypes=True)


@pytest.mark.parametrize("n", [0, 50, 60_000])
@pytest.mark.parametrize(
    "key",
    [
        pl.col("i") - 7,
        pl.col("i") * 10**12,
        pl.col("i").cast(pl.Int128),
        (pl.col("i") % 256 - 128).cast(pl.Int8),
        pl.col("i") % 2 == 0,
        pl.col("i").cast(pl.Date),
        pl.col("i").cast(pl.String),
        pl.col("i").cast(pl.String).cast(pl.Categorical),
        pl.when(pl.col("i") > 9).then(pl.col("i") / 3).otherwise(np.nan),
        pl.struct("i"),
        pl.concat_list("i", "j"),
    ],
    ids=str,
)
def test_segment_codes_follow_polars_sort(key, n):
    rng = np.random.default_rng(n)
    frame = pl.DataFrame({"i": rng.integers(0, n // 2 + 1, n), "j": rng.integers(0, 3, n)})
    frame = frame.select(pl.when(pl.col("i") != 5).then(key).alias("key"), "j")
    for names in (["key"], ["j", "key"]):
        codes, distinct = encode([frame[name] for name in names])
        found = pl.DataFrame(dict(zip(names, distinct, strict=True))).cast(frame[names].schema)
        assert found[np.asarray(codes)].equals(frame[names])
        assert found.equals(frame[names].unique().sort(names, nulls_last=True))


def through_parquet(keys):
    """Long strings then share their views within each chunk."""
    file = io.BytesIO()
    keys.to_frame().write_parquet(file, row_group_size=len(keys) // 3)
    return pl.read_parquet(file.getvalue()).to_series()


FORMS = {
    "one chunk": lambda keys: keys.rechunk(),
    "from Parquet": through_parquet,
    "from Python": lambda keys: pl.Series(keys.to_list(), dtype=keys.dtype),
    "sliced": lambda keys: pl.concat([keys[:7], keys], rechunk=True)[7:],
    "sorted": lambda keys: keys.sort(),
    "masked": lambda keys: pl.select(
        pl.when(pl.int_range(len(keys)) % 3 > 0).then(keys)
    ).to_series(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("slot_bits", [3, 15])
@pytest.mark.parametrize(
    "key",
    [
        pl.col("i").cast(pl.String).str.slice(1),
        pl.format("a long shared start {}", "i"),
        pl.format("{}", "i").cast(pl.Binary),
        pl.col("i") * 10**15,
        (pl.col("i") * 10**9).cast(pl.Datetime("us", "Asia/Tokyo")),
        pl.col("i").cast(pl.Float32).replace({1: -0.0, 2: np.nan}),
    ],
    ids=range(6),
)
def test_examples_stand_for_exactly_their_keys(key, slot_bits, form, monkeypatch):
    """With few slots most rows collide, and go round again."""
    monkeypatch.setattr("polars_roc._inputs.examples._SLOT_BITS", slot_bits)
    number = (np.random.default_rng(slot_bits).random(70_000) ** 8 * 500).astype(np.int64)
    distinct = pl.DataFrame({"i": np.arange(500)}).select(key).to_series()
    keys = FORMS[form](distinct.gather(number))
    if form != "from Python" and slot_bits == 15:
        assert len(Examples.of(keys).rows) < 3000
    codes, [found] = encode([keys])
    assert found.gather(codes).equals(keys)
    assert found.equals(keys.unique().sort(nulls_last=True))


def test_a_light_group_survives_a_heavy_one():
    sums = group_cumsum(np.array([1e200, 1e200, 1.0, 2.0]), np.array([0, 2, 4]))
    assert sums.tolist() == [1e200, 2e200, 1.0, 3.0]


@pytest.mark.parametrize("bits", [34, 40])
@pytest.mark.parametrize("shape", SHAPES)
def test_forced_collisions_are_separated(monkeypatch, tiny_pieces, bits, shape):
    """With a short word, nearly every shortened key is shared."""
    monkeypatch.setattr("polars_roc._reduce.ranking.packing.WORD_BITS", bits)
    rng = np.random.default_rng(bits)
    scores, positive = SHAPES[shape](rng), rng.random(N) < 0.5
    segment = rng.integers(0, 3, N).astype(np.uint32) << 17
    order = argsort(segment, sortable(pl.Series(scores)), positive)
    expected = np.lexsort((positive, -np.unique(scores, return_inverse=True)[1], segment))
    assert sorted(order) == list(range(N))
    assert all((column[order] == column[expected]).all() for column in (segment, scores, positive))


@pytest.mark.parametrize("start", [0, 3, 8])
def test_labels_come_from_any_offset_of_a_bitmap(tiny_pieces, start):
    labels = np.random.default_rng(0).random(100) < 0.5
    column = pl.concat([pl.Series(labels[:40]), pl.Series(labels[40:])], rechunk=False)
    for values in (column, column.rechunk()):
        assert np.array_equal(to_array(values[start:]), labels[start:])


@pytest.mark.parametrize("seed", range(8))
def test_a_table_merges_ties_as_the_sort_does(seed):
    rng, low = np.random.default_rng(seed), [-128, 100][seed % 2]
    key, tag = (rng.integers(low, low + 5, N).astype(np.int8), rng.integers(-9, -2, N) + 2**40)
    count, weight, value = rng.integers(1, 4, N), rng.lognormal(size=N), rng.normal(size=N)
    amounts = count if seed & 2 else None, weight if seed & 4 else None, None
    segment = rng.integers(7, 10, N).astype(np.uint8)
    records = Records(segment, key, rng.random(N) < 0.3, *amounts, value, {Tag.CLUSTER: tag})
    merged = merge_in_table(records)
    assert len(merged) <= 210
    found, expected = merge_ties(sort(merged)), merge_ties(sort(records))
    for name in ("segment", "key", "positive", "count", "weight_sum", "mean_weight", "value"):
        if getattr(expected, name) is not None:
            np.testing.assert_allclose(getattr(found, name), getattr(expected, name))
    assert np.array_equal(found.tags[Tag.CLUSTER], expected.tags[Tag.CLUSTER])
