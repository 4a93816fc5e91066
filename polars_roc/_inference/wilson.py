"""Wilson intervals for TPR, FPR and precision, at the effective sample size."""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from polars_roc._dataset.dataset import Dataset
from polars_roc._ranking.block import Block
from polars_roc._ranking.partials import gather_records
from polars_roc._ranking.ranking import Ranking
from polars_roc._ranking.records import Records, Tag
from polars_roc._sums.cells import Cells
from polars_roc._sums.sums import Sums, over_cells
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


class CellProducts(NamedTuple):
    """Sums over the independent units of products of their shares of the segment in two cells."""

    squares: Cells
    tpr: Array
    fpr: Array
    precision: Array


def rate_intervals(cells: Cells, products: CellProducts | None, level: float) -> dict[str, Array]:
    """The columns of the bounds. Without `products`, the amounts count independent rows."""
    total, bounds = sum(cells), dict[str, Array]()
    for name, pair in _RATES.items():
        a, b = (getattr(cells, cell) for cell in pair)
        rate, inverse_size = ratio(a, a + b), ratio(1.0, np.where(a + b > 0, a + b, np.nan))
        if products:
            aa, bb = (getattr(products.squares, cell) for cell in pair)
            ab = getattr(products, name)
            inverse_size = _inverse_size(ratio(a, total), ratio(b, total), aa, ab, bb)
        low, high = wilson(rate, z_value(level) ** 2 * inverse_size)
        bounds |= {f"{name}_low": low, f"{name}_high": high}
    return bounds


def row_products(sums: Sums) -> CellProducts | None:
    """A row is in one cell, so there are no cross terms."""
    if sums.mass is None or sums.moments is None:
        return None
    total = over_cells(sums.mass)[:, None, None]
    squares = Cells.of(share(sums.mass, total) * share(sums.moments.grain, total))
    return CellProducts(squares, *np.zeros((3, 1)))


def cluster_products(
    dataset: Dataset, ranking: Ranking, bins: Callable[[Block], Array], n_cuts: int
) -> CellProducts | None:
    """By segment and threshold. Threshold `j` flags the records with `bins <= j`."""

    def by_cluster(block: Block) -> Records:
        records = block.records
        shares = records.shares(block.of_segment(block.totals.pos + block.totals.neg))
        cluster, tags = records.tags[Tag.CLUSTER], {Tag.BIN: bins(block)}
        return Records(records.segment, cluster, records.positive, mass=shares, tags=tags)

    def products(block: Block) -> CellProducts:
        records, n_clusters = block.records, len(block.pos)
        cluster = block.per_record(np.arange(n_clusters))
        sums = np.empty((7, len(block.segments), n_cuts))
        for cut in range(n_cuts):
            cell = 4 * cluster + 2 * (records.tags[Tag.BIN] > cut) + records.positive
            fp, tp, tn, fn = np.bincount(cell, records.mass, 4 * n_clusters).reshape(-1, 4).T
            terms = tp**2, fp**2, tn**2, fn**2, tp * fn, fp * tn, tp * fp
            sums[:, :, cut] = [block.sum(term) for term in terms]
        return CellProducts(Cells(*sums[:4]), *sums[4:])

    clusters = dataset.rerank([(ranking, by_cluster)], ranking.n_segments, whole_ties=True)
    partials = gather_records(clusters, products)
    return None if partials.is_empty else partials.sum(products)


def _inverse_size(a: Array, b: Array, aa: Array, ab: Array, bb: Array) -> Array:
    """One over the number of independent rows that would give the rate the same variance."""
    kish = ratio(aa + 2 * ab + bb, (a + b) ** 2)
    variance = ratio(b**2 * aa - 2 * a * b * ab + a**2 * bb, (a + b) ** 4)
    observed = np.maximum(share(variance * (a + b) ** 2, a * b), 0)
    rarer_cell = np.minimum(share(a**2, aa), share(b**2, bb))
    return with_floor(observed, kish, rarer_cell, _RELIABLE_UNITS)
