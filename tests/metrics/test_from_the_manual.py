"""The default interval of the AUC, rebuilt from the formulas in docs/statistics.md alone."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

from tests import oracles
from tests.designs import Design
from tests.helpers import close


def default_interval(y, s, level):
    a, m, n = oracles.auc(y, s), y.sum(), (~y).sum()
    z, u = norm.ppf((1 + level) / 2), min(m, n)

    def v(t):
        return t * (1 - t) * (1 + ((m + n) / 2 - 1) * ((1 - t) / (2 - t) + t / (1 + t))) / (m * n)

    c = oracles.variance(y, oracles.influences(y, s)) / v(a) if 0 < a < 1 and u > 1 else 1
    c += max(1 - c, 0) / (1 + (u / 60) ** 3)
    k = 3 * (z / norm.ppf(0.975)) ** 2 * (1 / 3 + (2 / 3) / (1 + (u / 600) ** 6))
    roots = [
        brentq(lambda t: abs(a - t) - z * np.sqrt(c * v(t)), end, a + (end - a) * 1e-12, xtol=1e-14)
        if a != end
        else end
        for end in (0, 1)
    ]
    return min(roots[0], a - a * k / (u + k)), max(roots[1], a + (1 - a) * k / (u + k))


@pytest.mark.parametrize("level", [0.8, 0.95, 0.99])
def test_the_formulas_give_the_default_interval(level):
    for design in [
        Design(5, 200),
        Design(10, 10, 0.99),
        Design(50, 50, 0.95, scores="five grades"),
        Design(100, 300, 0.995),
        Design(700, 900, 0.999),
        Design(1500, 1500, 0.7),
    ]:
        for rows in design.draw(4).partition_by("run"):
            found = rows.roc.summary("y", "s", level=level)["auc_low", "auc_high"].row(0)
            assert found == close(
                default_interval(rows["y"].to_numpy(), rows["s"].to_numpy(), level), 1e-6
            )
