"""The same jobs in other libraries. NumPy peers get their arrays outside the timing.

Up to 1,000 rows in memory, where the cost of a call is all there is, scors is left out.
"""

import polarbearings
import polars as pl
import polars_ds
import rapidstats
import scors
from sklearn import metrics


def rank_formula(source, by=None, y=None):
    """Mann-Whitney's U on Polars' own `rank`, and the mean AUC of the segments."""
    y, pos = pl.col("y") if y is None else y, pl.col("pos").cast(pl.Float64)
    sums = {"ranks": pl.col("s").rank().filter(y).sum(), "pos": y.sum(), "rows": pl.len()}
    query = source.lazy().group_by(by).agg(**sums) if by else source.lazy().select(**sums)
    auc = (pl.col("ranks") - pos * (pos + 1) / 2) / (pos * (pl.col("rows") - pos))
    return query.select(auc.fill_nan(None).mean()).collect().item()


def whole_auc(source, y=None, weight=None):
    """Peers on a DataFrame, or on a scan that each must read first."""
    label = pl.col("y") if y is None else y

    def select(expr):
        return lambda: source.lazy().select(expr).collect().item()

    peers = array_peers(source, y, weight, "roc_auc", metrics.roc_auc_score)
    peers["polarbearings"] = select(
        polarbearings.roc_auc(label, "s", weight=weight, pos_label=True)
    )
    if weight is None:
        peers["rank formula"] = lambda: rank_formula(source, y=y)
        peers["polars-ds"] = select(polars_ds.query_roc_auc(label, "s"))
    return peers


def array_peers(source, y, weight, name, sklearn):
    query = source.lazy().select(pl.col("y") if y is None else y, "s", *filter(None, [weight]))
    if isinstance(source, pl.LazyFrame):
        series = lambda: query.collect().get_columns()  # noqa: E731
        arrays = lambda: [column.to_numpy() for column in series()]  # noqa: E731
    else:
        series = query.collect().get_columns
        arrays = [column.to_numpy() for column in series()].copy

    def with_sklearn():
        labels, scores, *weights = arrays()
        return sklearn(labels, scores, sample_weight=weights[0] if weights else None)

    peers = {
        "rapidstats": lambda: getattr(rapidstats.metrics, name)(*series()),
        "scors": lambda: getattr(scors, name)(*arrays()),
        "scikit-learn": with_sklearn,
    }
    is_tiny = isinstance(source, pl.DataFrame) and len(source) <= 1000
    if is_tiny or not query.collect_schema()["s"].is_float():
        del peers["scors"]
    return peers


def grouped_auc(source, by, segments, y=None):
    """The mean AUC of the segments, which stands in for all of them in the check."""
    label = pl.col("y") if y is None else y

    def aggregate(expr):
        return lambda: source.lazy().group_by(by).agg(auc=expr).collect()["auc"].mean()

    peers = {
        "rank formula": lambda: rank_formula(source, by, y),
        "polarbearings": aggregate(polarbearings.roc_auc(label, "s", pos_label=True)),
    }
    # polars-ds runs a query per group, which takes minutes for a million. It also gives
    # one-class groups an AUC, so only its time is compared.
    if segments <= 10_000:
        peers["~polars-ds"] = aggregate(polars_ds.query_roc_auc(label, "s"))
    return peers


def curve(source):
    """Each gives the number of distinct scores."""
    peers = {
        "polarbearings": lambda: len(polarbearings.roc_curve(source, "y", "s").collect()) - 1,
        "~polars-ds": lambda: source.lazy().select(polars_ds.query_tpr_fpr("y", "s")).collect(),
    }
    if isinstance(source, pl.DataFrame):
        arrays = source["y"].to_numpy(), source["s"].to_numpy()
        peers["scikit-learn"] = lambda: (
            len(metrics.roc_curve(*arrays, drop_intermediate=False)[0]) - 1
        )
    return peers
