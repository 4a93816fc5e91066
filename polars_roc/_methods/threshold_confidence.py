"""Choose a point whose bound holds on new data too, with a given confidence.

A rate that only grows as the threshold falls needs one exact binomial test, by the theory of order
statistics. Precision can rise and fall, so its points are tested in sequence, up to the first that
fails. The sequence starts where a test that allows for all points at once has passed.
"""

import numpy as np

from polars_roc._methods.threshold_choice import At, Choice, choose
from polars_roc._metrics.threshold_rule import Rule
from polars_roc._reduce.ranking.ranking import Ranking
from polars_roc._util.arrays import Array

_START_SHARE = 0.25  # The share of the risk that is spent on finding the sequence's start.


def choose_with_confidence(ranking: Ranking, rule: Rule, row_amount: Array) -> Choice | None:
    """Return each segment's best point among those that meet the bound with `rule.confidence`.

    `row_amount` is, per segment, the amount that is as informative as one independent row.
    """
    assert rule.confidence is not None
    risk, is_cap = 1 - rule.confidence, str(rule.option).startswith("max")
    floor = 1 - rule.bound if is_cap else rule.bound

    def trials(tp: Array, fp: Array, pos: Array, neg: Array, at: At) -> tuple[Array, Array]:
        part, whole = rule.fraction(tp, fp, pos, neg)
        hits, n = np.broadcast_arrays(
            (whole - part if is_cap else part) / at(row_amount), whole / at(row_amount)
        )
        return hits, n

    def by_one_test(tp: Array, fp: Array, pos: Array, neg: Array, at: At) -> Array:
        is_safe = (tp + fp == 0) & (rule.option != "min_tpr")  # Then the rate is certain.
        return rule.merit_where(
            is_safe | _passes(*trials(tp, fp, pos, neg, at), floor, risk), tp, fp
        )

    if rule.option != "min_precision":
        return choose(
            ranking,
            by_one_test,
            prefers_lowest=rule.prefers_lowest,
            needs_both_classes=not rule.is_alert_budget,
        )

    def may_start(tp: Array, fp: Array, pos: Array, neg: Array, at: At) -> Array:
        hits, n = trials(tp, fp, pos, neg, at)
        needed = np.log(np.sqrt(np.maximum(n, 1)) / (risk * _START_SHARE))
        return rule.merit_where(_log_likelihood_ratio(hits, n, floor) >= needed, tp, fp)

    def fails(tp: Array, fp: Array, pos: Array, neg: Array, at: At) -> Array:
        passes = _passes(*trials(tp, fp, pos, neg, at), floor, risk * (1 - _START_SHARE))
        return np.where((tp + fp > at(first)) & ~passes, -(tp + fp), -np.inf)

    def in_sequence(tp: Array, fp: Array, pos: Array, neg: Array, at: At) -> Array:
        return rule.merit_where((tp + fp >= at(first)) & ~(tp + fp >= at(failed)), tp, fp)

    first = _flagged(choose(ranking, may_start))
    failed = _flagged(choose(ranking, fails))
    return choose(ranking, in_sequence)


def _flagged(choice: Choice | None) -> Array:
    return np.zeros(0) if choice is None else choice.tp + choice.fp


def _passes(hits: Array, n: Array, floor: float, risk: float) -> Array:
    """Return whether Clopper and Pearson's test shows a share to be above `floor`.

    Chernoff's bound settles most points, which spares them the exact test.
    """
    from scipy.special import betainc

    evidence = _log_likelihood_ratio(hits, n, floor)
    passes = evidence >= -np.log(risk)
    close = np.flatnonzero((evidence > 0) & ~passes)
    passes[close] = betainc(hits[close], n[close] - hits[close] + 1, floor) <= risk
    return passes | (floor == 0)


def _log_likelihood_ratio(hits: Array, n: Array, floor: float) -> Array:
    """Return the log likelihood ratio against a share of `floor`, or 0 if it is not above that."""
    from scipy.special import rel_entr

    evidence, above = np.zeros(len(hits)), np.flatnonzero(hits > n * floor)
    hits, n = hits[above], n[above]
    evidence[above] = rel_entr(hits, n * floor) + rel_entr(np.maximum(n - hits, 0), n * (1 - floor))
    return evidence
