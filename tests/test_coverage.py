"""Quick versions of tests/simulations.py."""

import pytest

from tests import simulations

pytestmark = pytest.mark.slow


def test_small_cohorts_are_covered_where_delongs_interval_fails():
    assert min(map(min, simulations.grid_coverage(2000).values())) >= 0.90
    assert min(map(min, simulations.grid_coverage(200, "delong").values())) < 0.5


def test_weights_and_repeat_users():
    for design, coverages in simulations.design_coverage(1000).items():
        assert all(0.92 <= coverage <= 0.98 for coverage in coverages), design


def test_large_samples_get_delongs_width():
    assert all(0.95 < ratio < 1.05 for ratio in simulations.width_ratios(5))


def test_equal_models_are_seldom_called_different():
    assert max(simulations.false_differences(2500).values()) <= 0.06


def test_equal_cohorts_are_seldom_flagged_and_a_weak_one_is_found():
    assert simulations.flagged_cohorts(100)[0] <= 0.10
    assert simulations.flagged_cohorts(20, weakest=0.7)[1] >= 0.9
