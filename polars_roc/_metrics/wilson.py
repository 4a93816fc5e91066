"""Wilson intervals for TPR, FPR and precision, at the effective sample size."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from polars_roc._metrics.method import Scope
from polars_roc._metrics.partials import Partial, gather_records
from polars_roc._metrics.rates import Cells
from polars_roc._ranking.block import Block
from polars_roc._ranking.ranking import Ranking
from polars_roc._ranking.records import Records
from polars_roc._util.arrays import Array, ratio, share

# Each rate is a / (a + b), for these two cells.
_RATES = {"tpr": ("tp", "fn"), "fpr": ("fp", "tn"), "precision": ("tp", "fp")}
_RELIABLE_UNITS = 8


def z_value(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def wilson(rate: Array, scale: Array) -> tuple[Array, Array]:
    """The two solutions p of `(rate - p)**2 == scale * p * (1 - p)`."""
    reach = np.sqrt(scale * (rate * (1 - rate) + scale / 4)) + scale / 2
    # Written as quotients, the bounds are exactly 0 and 1 where the rate is.
    return share(rate**2, rate + reach), 1 - share((1 - rate) ** 2, 1 - rate + reach)


def with_floor(estimate: Array, floor: Array, units: Array, reliable: float) -> Array:
    """Raise a variance towards a model's, fully with few units and hardly at all with many."""
    return estimate + np.maximum(floor - estimate, 0) / (1 + (units / reliable) ** 3)


def rate_intervals(
    scope: Scope, ranking: Ranking, bins: Callable[[Block], Array], cells: Cells, level: float
) -> dict[str, Array]:
    """Bounds per segment and threshold. Threshold `j` flags the records with `bins <= j`."""
    total, n_cuts = sum(cells), cells.tp.shape[1]
    if scope.inputs.cluster:
        products = _cluster_products(scope, ranking, bins, n_cuts)
    elif scope.inputs.weight:
        products = _row_products(ranking, bins, n_cuts)
    else:
        products = {}

    bounds: dict[str, Array] = {}
    for name, (first, second) in _RATES.items():
        a, b = getattr(cells, first), getattr(cells, second)
        rate, inverse_size = ratio(a, a + b), ratio(1.0, np.where(a + b > 0, a + b, np.nan))
        if products:
            sums = (
                products.get(pair, np.zeros(1)) for pair in (first * 2, first + second, second * 2)
            )
            inverse_size = _inverse_size(ratio(a, total), ratio(b, total), *sums)
        low, high = wilson(rate, z_value(level) ** 2 * inverse_size)
        bounds |= {f"{name}_low": low, f"{name}_high": high}
    return bounds


def _inverse_size(a: Array, b: Array, aa: Array, ab: Array, bb: Array) -> Array:
    """One over the number of independent rows that would give the rate the same variance."""
    kish = ratio(aa + 2 * ab + bb, (a + b) ** 2)
    variance = ratio(b**2 * aa - 2 * a * b * ab + a**2 * bb, (a + b) ** 4)
    observed = np.maximum(share(variance * (a + b) ** 2, a * b), 0)
    rarer_cell = np.minimum(share(a**2, aa), share(b**2, bb))
    return with_floor(observed, kish, rarer_cell, _RELIABLE_UNITS)


def _segment_totals(block: Block) -> Array:
    return block.of_segment(block.total_pos + block.total_neg)


def _row_products(ranking: Ranking, bins: Callable[[Block], Array], n_cuts: int) -> Partial:
    """Each cell's sum of squared shares. A row is in one cell, so there are no cross terms."""

    def by_bin(block: Block) -> Partial:
        segment = block.of_segment(np.arange(len(block.segments)))
        cell = (2 * segment + block.records.positive) * (n_cuts + 1) + bins(block)
        squares = block.records.squared_shares(_segment_totals(block))
        sums = np.bincount(cell, squares, len(block.segments) * 2 * (n_cuts + 1))
        return {"squares": sums.reshape(-1, 2, n_cuts + 1)}

    partials = gather_records(ranking, by_bin)
    if "squares" not in partials:
        return {}
    table = partials.sum("squares")
    flagged, missed = (
        table.cumsum(axis=2)[:, :, :-1],
        table[:, :, ::-1].cumsum(axis=2)[:, :, -2::-1],
    )
    return {
        "tptp": flagged[:, 1],
        "fpfp": flagged[:, 0],
        "fnfn": missed[:, 1],
        "tntn": missed[:, 0],
    }


def _cluster_products(
    scope: Scope, ranking: Ranking, bins: Callable[[Block], Array], n_cuts: int
) -> Partial:
    """The sums over clusters of the products of their shares in two cells."""
    pairs = {pair for a, b in _RATES.values() for pair in ((a, a), (a, b), (b, b))}

    def by_cluster(block: Block) -> Records:
        records = block.records
        shares = records.shares(_segment_totals(block))
        return Records(
            records.segment, records.tags[0], records.positive, mass=shares, tags=(bins(block),)
        )

    def products(block: Block) -> Partial:
        records, n_clusters = block.records, len(block.pos)
        cluster = block.per_record(np.arange(n_clusters))
        sums = {a + b: np.empty((len(block.segments), n_cuts)) for a, b in pairs}
        for cut in range(n_cuts):
            cell = 4 * cluster + 2 * (records.tags[0] > cut) + records.positive
            table = np.bincount(cell, records.mass, 4 * n_clusters).reshape(-1, 4).T
            cells = dict(zip(("fp", "tp", "tn", "fn"), table, strict=True))
            for a, b in pairs:
                sums[a + b][:, cut] = block.sum(cells[a] * cells[b])
        return sums

    clusters = scope.dataset.rerank([(ranking, by_cluster)], ranking.n_segments, whole_ties=True)
    partials = gather_records(clusters, products)
    return {a + b: partials.sum(a + b) for a, b in pairs if a + b in partials}
