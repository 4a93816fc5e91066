"""Real keys, ties and class ratios against scikit-learn, and the helper that scores the data."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import average_precision_score, roc_auc_score

import polars_roc
from examples import real_data

pytestmark = pytest.mark.slow  # The first call trains the models.

# The label, two keys, the number of rows, and the AUCs that docs/contributing.md gives.
SETS = {
    "flights": ("late", ["carrier", "origin"], 327_346, [0.67, 0.72]),
    "stops": ("traffic", ["neighborhood", "precinct"], 51_920, [0.71, 0.79]),
    "ratings": ("liked", ["genre", "decade"], 100_004, [0.64, 0.74]),
}
ORACLES = {"auc": roc_auc_score, "average_precision": average_precision_score}


@pytest.mark.parametrize("crossed", [False, True], ids=["single", "crossed"])
@pytest.mark.parametrize("name", SETS)
def test_segments_match_scikit_learn(name, crossed, tmp_path):
    label, keys, *_ = SETS[name]
    by = keys if crossed else keys[:1]
    rows = getattr(real_data, name)()
    rows.write_parquet(path := tmp_path / "rows.parquet")
    engine = polars_roc.LocalEngine(memory_limit="1MB", spill_dir=tmp_path)
    groups = rows.partition_by(by, as_dict=True)
    # With one class, scikit-learn has conventions of its own.
    mixed = {key: group for key, group in groups.items() if group[label].n_unique() == 2}
    for metric, oracle in ORACLES.items():
        expected = {key: oracle(group[label], group["new"]) for key, group in mixed.items()}
        results = [
            getattr(rows.roc, metric)(label, "new", by=by),
            rows.group_by(by).agg(getattr(pl.col("new").roc, metric)(label).alias(metric)),
            getattr(pl.scan_parquet(path).roc, metric)(label, "new", by=by, engine=engine),
        ]
        for result in results:
            found = {row[:-1]: row[-1] for row in result.lazy().collect()[*by, metric].rows()}
            assert found.keys() == groups.keys()
            assert {key: found[key] for key in mixed} == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("name", SETS)
def test_the_sets_are_as_described(name):
    label, _, size, aucs = SETS[name]
    rows = getattr(real_data, name)()
    assert len(rows) == size
    assert rows["date", label].dtypes == [pl.Date, pl.Boolean]
    assert rows["date"].is_sorted()
    assert not any(rows.null_count().row(0))
    assert [roc_auc_score(rows[label], rows[score]) for score in ("old", "new")] == pytest.approx(
        aucs, abs=0.01
    )


def test_scores_are_seeded_and_blind_to_the_labels_of_their_day():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(
        {"date": np.arange(600) // 30, "x": rng.random(600), "y": rng.random(600) < 0.5}
    )
    today = rows["date"] == 7
    before, after = (
        real_data.cross_fit(real_data.boosting(), frame, "y", ["x"])
        for frame in (rows, rows.with_columns(pl.col("y") ^ today))
    )
    assert before.filter(today).equals(after.filter(today))
    assert not before.equals(after)


def test_the_cache_serves_two_at_once_until_a_version_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(real_data, "CACHE", tmp_path / "cache")
    rows, both, builds = pl.DataFrame({"x": range(100_000)}), Barrier(2, timeout=60), []

    @real_data.cached
    def numbers():
        builds.append(None)
        if len(builds) <= 2:
            both.wait()
        return rows

    with ThreadPoolExecutor(2) as pool:
        for future in [pool.submit(numbers), pool.submit(numbers)]:
            assert_frame_equal(future.result(), rows)
    assert_frame_equal(numbers(), rows)
    assert (len(builds), len(list(real_data.CACHE.iterdir()))) == (2, 1)

    monkeypatch.setattr(real_data, "version", lambda name: "another")
    numbers()
    assert len(builds) == 3
