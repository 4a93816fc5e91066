"""The same jobs in other libraries. NumPy peers get their arrays outside the timing."""

import polarbearings
import polars as pl
import polars_ds
import rapidstats
import scors
from sklearn import metrics


def rank_formula(y=None):
    """Mann-Whitney's U on Polars' own `rank`."""
    y = pl.col("y") if y is None else y
    pos = y.sum().cast(pl.Float64)
    wins = pl.col("s").rank().filter(y).sum() - pos * (pos + 1) / 2
    return (wins / (pos * (pl.len() - pos))).fill_nan(None)


def auc_expressions(y=None, weight=None):
    y = pl.col("y") if y is None else y
    found = {"polarbearings": polarbearings.roc_auc(y, "s", weight=weight, pos_label=True)}
    if weight is None:
        found = {
            "rank formula": rank_formula(y),
            "polars-ds": polars_ds.query_roc_auc(y, "s"),
        } | found
    return found


def whole_auc(source, y=None, weight=None):
    """Peers on a DataFrame, or on a scan that each must read first."""
    peers = {
        name: lambda expr=expr: source.lazy().select(expr).collect().item()
        for name, expr in auc_expressions(y, weight).items()
    }
    return array_peers(source, y, weight, "roc_auc", metrics.roc_auc_score) | peers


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
    if not query.collect_schema()["s"].is_float():
        del peers["scors"]
    return peers


def grouped_auc(source, by, y=None, only=None):
    """The mean AUC of the segments, which stands in for all of them in the check."""
    expressions = auc_expressions(y)
    # polars-ds gives one-class groups an AUC, so only its time can be compared.
    expressions["~polars-ds"] = expressions.pop("polars-ds")
    return {
        name: lambda e=expr: source.lazy().group_by(by).agg(auc=e).collect()["auc"].mean()
        for name, expr in expressions.items()
        if only is None or name in only
    }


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
