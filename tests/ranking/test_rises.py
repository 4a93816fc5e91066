"""The steps with a positive, found from positions alone, are those of the full block."""

import numpy as np
import pytest

from polars_roc._reduce.ranking.ranking import MemoryRanking
from polars_roc._reduce.ranking.records import Records
from polars_roc._reduce.ranking.ties import merge_common_ties
from polars_roc._util.arrays import changes, constant


def rising(steps):
    segment = steps.segments.repeat(np.diff(steps.offsets))
    table = np.column_stack([segment, steps.pos, steps.neg, steps.tp, steps.fp])
    return table[steps.pos > 0]


@pytest.mark.parametrize("seed", range(60))
def test_rises_match_a_count_of_the_rows(seed, tiny_pieces):
    rng = np.random.default_rng(seed)
    n, distinct, n_segments = 600, rng.choice([3, 100, 500, 10**6]), rng.choice([1, 3, 200])
    key, positive = rng.integers(0, distinct, n), rng.random(n) < rng.choice([0.02, 0.5, 0.98])
    segment = rng.integers(0, n_segments, n, np.uint8)

    def amounts(g, k, order):
        rows = positive[(segment == g) & order(key, k)]
        return rows.sum(), (~rows).sum()

    points = sorted(set(zip(segment[positive], key[positive], strict=True)))
    expected = [(g, *amounts(g, k, np.equal), *amounts(g, k, np.less_equal)) for g, k in points]
    ranking = MemoryRanking(Records(segment, key, positive), n_segments)
    for steps in (ranking.map_rises(rising), ranking.map(rising)):
        assert np.array_equal(np.concatenate(list(steps)), expected)


@pytest.mark.parametrize("slots", [2, 16, 1 << 16])
@pytest.mark.parametrize("n_segments", [1, 4])
def test_counting_ties_loses_no_row_when_slots_collide(monkeypatch, tiny_pieces, slots, n_segments):
    monkeypatch.setattr("polars_roc._reduce.ranking.ties._SLOTS", slots)
    rng = np.random.default_rng(slots)
    key, positive = rng.choice([0.0, 0.25, -3, 7, 1e9], 2000), rng.random(2000) < 0.5
    segment = rng.integers(0, n_segments, 2000, np.uint8) if n_segments > 1 else constant(2, 2000)
    found = merge_common_ties(Records(segment, key, positive))
    assert len(found) < len(key)
    rows = found.take(np.arange(len(found)).repeat(found.count))
    assert sorted(zip(rows.segment, rows.key, rows.positive, strict=True)) == sorted(
        zip(segment, key, positive, strict=True)
    )


def test_scores_of_four_decimals_are_counted_before_the_sort():
    rng, n = np.random.default_rng(0), 500_000
    found = merge_common_ties(Records(constant(0, n), rng.random(n).round(4), rng.random(n) < 0.5))
    assert len(found) < n / 5
    assert found.count.sum() == n


@pytest.mark.parametrize("length", [1, 2, 32, 33, 34, 65, 1000])
@pytest.mark.parametrize("rate", [0, 0.01, 0.5])
def test_changes_finds_the_start_of_every_value(length, rate):
    values = (np.random.default_rng(length).random(length) < rate).cumsum()
    distinct, starts = np.unique(values, return_index=True)
    np.testing.assert_array_equal(changes(values.take, length), [starts, distinct])
