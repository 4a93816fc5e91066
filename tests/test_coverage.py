"""Quick versions of tests/simulations.py, on its hardest designs. Limits allow for the few runs."""

import pytest

from tests import simulations
from tests.designs import Design

pytestmark = pytest.mark.slow

HARD = [
    Design(20, 500, 0.95, spread=2),
    Design(50, 50, 0.99, scores="five grades"),
    Design(100, 300, 0.99, scores="mixture"),
    Design(100, 300, 0.95, sampling="score"),
    Design(300, 900, clusters="giant"),
]
each_design = pytest.mark.parametrize("design", HARD, ids=str)


@each_design
@pytest.mark.thorough
def test_intervals_cover(design):
    found = simulations.coverage(500, [design])
    assert {metric: rate for (metric, _), rate in found.items() if rate < 0.89} == {}


@each_design
def test_equal_models_cohorts_and_periods_are_seldom_called_different(design):
    for part in (simulations.equal_models, simulations.equal_parts):
        found = part(500, [design], ["auc", "tpr"])
        assert {metric: rate for (metric, _), rate in found.items() if rate > 0.085} == {}


def test_a_model_that_is_worse_by_the_margin_seldom_passes():
    designs = [Design(100, 300), Design(300, 600, correlation=0.998)]
    assert 0.002 < max(simulations.passes(1000, designs).values()) <= 0.05


def test_large_samples_get_the_textbook_width():
    designs = [Design(1000, 1000, auc) for auc in (0.6, 0.99)]
    assert all(0.95 < ratio < 1.05 for ratio in simulations.widths(20, designs).values())


@pytest.mark.thorough
def test_a_gain_is_found_nearly_as_often_as_by_delongs_test():
    designs = [Design(30, 300, 0.7), Design(300, 600, 0.9, correlation=0.998)]
    assert min(simulations.power(500, designs).values()) > 0.85


def test_a_steady_fall_is_found():
    assert min(simulations.falls(200, [Design(100, 300)]).values()) > 0.85


def test_coarse_probabilities_that_agree_by_chance_do_not_pass():
    design = Design(100, 300, 0.99, scores="binary", correlation=0.998)
    assert max(simulations.passes(500, [design], ["brier"]).values()) <= 0.05
