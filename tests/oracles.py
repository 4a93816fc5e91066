"""Slow, literal definitions that share no code with the library."""

import numpy as np


def pair_wins(y, s):
    """For every positive (rows) and negative (columns): 1, 1/2 or 0."""
    y, s = np.asarray(y, bool), np.asarray(s)
    positives, negatives = s[y][:, None], s[~y][None, :]
    return (positives > negatives) * 1.0 + (positives == negatives) * 0.5


def auc(y, s, w=None):
    y = np.asarray(y, bool)
    w = np.ones(len(y)) if w is None else np.asarray(w, float)
    if y.all() or not y.any():
        return None
    return w[y] @ pair_wins(y, s) @ w[~y] / (w[y].sum() * w[~y].sum())


def points(y, s, w=None):
    """(threshold, tp, fp) from the origin down."""
    y, s = np.asarray(y, bool), np.asarray(s)
    w = np.ones(len(y)) if w is None else np.asarray(w)
    flagged = [(t, w[y & (s >= t)].sum(), w[~y & (s >= t)].sum()) for t in np.unique(s)[::-1]]
    return [(None, 0, 0), *flagged]


def influences(y, s, w=None):
    """Each row's placement less the AUC, times its share of its class."""
    y = np.asarray(y, bool)
    w = np.ones(len(y)) if w is None else np.asarray(w, float)
    pos, neg, wins = w[y] / w[y].sum(), w[~y] / w[~y].sum(), pair_wins(y, s)
    result = np.empty(len(y))
    result[y] = pos * (wins @ neg - pos @ wins @ neg)
    result[~y] = neg * (pos @ wins - pos @ wins @ neg)
    return result


def variance(y, influence, cluster=None):
    """Obuchowski's variance, which for one row per cluster is DeLong's."""
    y = np.asarray(y, bool)
    cluster = np.arange(len(y)) if cluster is None else np.asarray(cluster)
    ids = np.unique(cluster)
    pos = np.array([influence[(cluster == i) & y].sum() for i in ids])
    neg = np.array([influence[(cluster == i) & ~y].sum() for i in ids])
    m, n, k = len(set(cluster[y])), len(set(cluster[~y])), len(ids)
    return pos @ pos * m / (m - 1) + neg @ neg * n / (n - 1) + 2 * pos @ neg * k / (k - 1)
