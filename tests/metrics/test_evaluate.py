"""Every metric's estimate against scikit-learn, and its standard error against a jackknife."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import polars_roc
from polars_roc._metrics.catalog import METRICS
from tests.helpers import assert_same, close, each_amount, mass, sample, segments

CUT = 0.6


def at_cut(function, **options):
    return lambda y, s, sample_weight: function(y, s >= CUT, sample_weight=sample_weight, **options)


def flag_rate(y, s, sample_weight):
    return np.average(s >= CUT, weights=sample_weight)


def ece(y, s, sample_weight):
    bins = np.minimum(s * 10, 9).astype(int)
    return np.abs(np.bincount(bins, (s - y) * sample_weight)).sum() / sample_weight.sum()


def calibration_slope(y, s, sample_weight):
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-14)
    return model.fit(logit(s)[:, None], y, sample_weight).coef_.item()


def calibration_intercept(y, s, sample_weight):
    return brentq(lambda a: sample_weight @ (y - expit(a + logit(s))), -20, 20, xtol=1e-14)


def net_benefit(y, s, sample_weight):
    return np.average((s >= CUT) * np.where(y, 1, -CUT / (1 - CUT)), weights=sample_weight)


def brier_skill(y, s, sample_weight):
    guess = np.full(len(y), np.average(y, weights=sample_weight))
    own, of_guess = (sk.brier_score_loss(y, p, sample_weight=sample_weight) for p in (s, guess))
    return 1 - own / of_guess


ORACLES = {
    "auc": sk.roc_auc_score,
    "gini": lambda *a, **o: 2 * sk.roc_auc_score(*a, **o) - 1,
    "average_precision": sk.average_precision_score,
    "partial_auc": lambda *a, **o: sk.roc_auc_score(*a, **o, max_fpr=0.3),
    "tpr": at_cut(sk.recall_score),
    "fpr": lambda *a, **o: 1 - at_cut(sk.recall_score, pos_label=False)(*a, **o),
    "specificity": at_cut(sk.recall_score, pos_label=False),
    "precision": at_cut(sk.precision_score),
    "npv": at_cut(sk.precision_score, pos_label=False),
    "f1": at_cut(sk.f1_score),
    "accuracy": at_cut(sk.accuracy_score),
    "balanced_accuracy": at_cut(sk.balanced_accuracy_score),
    "mcc": at_cut(sk.matthews_corrcoef),
    "flag_rate": flag_rate,
    "lift": lambda *a, **o: at_cut(sk.recall_score)(*a, **o) / flag_rate(*a, **o),
    "lr_pos": lambda *a, **o: at_cut(sk.class_likelihood_ratios)(*a, **o)[0],
    "lr_neg": lambda *a, **o: at_cut(sk.class_likelihood_ratios)(*a, **o)[1],
    "brier": sk.brier_score_loss,
    "log_loss": sk.log_loss,
    "bias": lambda y, s, sample_weight: np.average(s - y, weights=sample_weight),
    "observed_expected": lambda y, s, sample_weight: (sample_weight @ y) / (sample_weight @ s),
    "brier_skill": brier_skill,
    "net_benefit": net_benefit,
    "calibration_slope": calibration_slope,
    "calibration_intercept": calibration_intercept,
    "ece": ece,
}
ALL = {"metric": list(ORACLES), "threshold": CUT, "max_fpr": 0.3}
RESTATED = [name for name in ORACLES if not METRICS[name].is_fitted]


def data(seed, n=400, **options):
    return sample(seed, n, **options).with_columns(
        (1 / (1 + (0.013 - pl.col("s", "t")).exp())).name.keep()
    )


def expected(frame, weights):
    y, s = frame["y"].to_numpy(), frame["s"].to_numpy()
    return [oracle(y, s, sample_weight=weights) for oracle in ORACLES.values()]


def test_every_metric_has_an_oracle():
    assert ORACLES.keys() == METRICS.keys()


@each_amount
@pytest.mark.parametrize("seed", range(3))
def test_estimates_match_scikit_learn(run, seed, amounts):
    frame = data(seed, segments=2)
    found = run(frame, "evaluate", by="g", **ALL, **amounts)
    assert found["metric"].to_list() == list(ORACLES) * 2
    values = [value for part in segments(frame) for value in expected(part, mass(part, amounts))]
    assert found["estimate"].to_list() == close(values, 1e-9)
    bounded = found.filter(pl.col("metric") != "ece")
    assert bounded.select(
        pl.col("estimate").is_between("low", "high").all(ignore_nulls=False)
    ).item()
    assert found.filter(metric="ece")["se", "low", "high"].rows() == [(None, None, None)] * 2


def test_prevalence_reweights_the_classes(run):
    frame = data(1)
    y, w = frame["y"].to_numpy(), frame["w"].to_numpy()
    weights = np.where(y, 0.03 * w / w[y].sum(), 0.97 * w / w[~y].sum())
    found = run(frame, "evaluate", weight="w", prevalence=0.03, **ALL | {"metric": RESTATED})
    values = dict(zip(ORACLES, expected(frame, weights), strict=True))
    assert found["estimate"].to_list() == close([values[name] for name in RESTATED], 1e-9)


def jackknife(frame, unit, evaluate):
    """The standard errors from leaving out each unit in turn."""
    units = frame.select(left_out=pl.col(unit).unique())
    copies = frame.join(units, how="cross").filter(pl.col(unit) != pl.col("left_out"))
    return evaluate(copies).std(axis=0) * np.sqrt(len(units) - 1)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster": "user"},
        {"weight": "w"},
        {"prevalence": 0.2},
        {"max_fpr": None, "min_tpr": 0.6},
    ],
    ids=str,
)
def test_standard_errors_match_a_jackknife(seed, options):
    frame = data(seed, 1200).with_row_index("row").with_columns(pl.col("w").sqrt())
    options = (
        ALL | {"metric": list(RESTATED if "prevalence" in options else ORACLES)[:-1]} | options
    )

    def estimates(copies):
        found = copies.roc.evaluate("y", "s", by="left_out", **options | {"cluster": None})
        return found["estimate"].to_numpy().reshape(-1, len(options["metric"]))

    errors = jackknife(frame, options.get("cluster", "row"), estimates)
    found = frame.roc.evaluate("y", "s", **options)
    for (metric, se), error in zip(found["metric", "se"].rows(), errors, strict=True):
        # The few highest rows sway average precision, which inflates its jackknife at this size.
        assert se == pytest.approx(error, 0.08 if metric == "average_precision" else 0.03), metric


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("bound", [{}, {"max_fpr": None, "min_tpr": 0.6}], ids=str)
def test_standard_errors_are_the_same_in_any_blocks(request, seed, bound):
    frame, options = data(seed), ALL | {"by": "g", "weight": "w"} | bound
    whole = frame.roc.evaluate("y", "s", **options)
    request.getfixturevalue("tiny_pieces")
    assert_same(frame.roc.evaluate("y", "s", **options), whole, 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("cluster", [None, "user"])
@pytest.mark.parametrize(
    "metric",
    [
        "average_precision",
        "tpr",
        "precision",
        "mcc",
        "log_loss",
        "observed_expected",
        "brier_skill",
        "calibration_slope",
    ],
)
def test_paired_standard_errors_match_a_jackknife(metric, cluster):
    frame = data(0, 1000).with_row_index("row")
    options = {"metric": metric} | ({"threshold": CUT} if METRICS[metric].takes else {})

    def differences(copies):
        found = copies.roc.evaluate("y", ["s", "t"], by="left_out", **options)
        return found["estimate"].to_numpy().reshape(-1, 2) @ [1, -1]

    found = frame.roc.compare("y", "s", baseline="t", cluster=cluster, **options)
    assert found["diff_se"][0] == pytest.approx(
        jackknife(frame, cluster or "row", differences), 0.03
    )


@pytest.mark.parametrize("metric", ["gini", "brier", "f1"])
def test_the_expressions_agree_with_the_frame_methods(call, metric):
    frame = data(1)
    options = {"by": "g", "metric": metric, "threshold": CUT if metric == "f1" else None}
    for method, own in {"evaluate": {}, "compare": {"baseline": "t", "margin": 0.2}}.items():
        found = call(frame, method, **options, **own)
        assert_same(found, getattr(frame.roc, method)("y", "s", **options, **own)[found.columns])


def test_each_model_and_segment_takes_its_own_stored_threshold(any_run):
    frame, options = data(0), {"by": "g"}
    chosen = frame.roc.threshold("y", ["s", "t"], max_fpr=0.2, **options)
    found = any_run(
        frame, "evaluate", "y", ["s", "t"], metric="tpr", threshold=chosen[:4], **options
    )
    assert found["estimate"].to_list() == close([*chosen["tpr"][:4], None, None])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "hits"}, "`metric`.*tpr"),
        ({"metric": []}, "`metric` is empty"),
        ({"metric": "tpr"}, "needs a `threshold`"),
        ({"metric": "tpr", "threshold": [0.1, 0.2]}, "takes one `threshold`"),
        ({"metric": "auc", "threshold": 0.5}, "does not apply to auc"),
        ({"metric": "auc", "max_fpr": 0.5}, "only to partial_auc"),
        ({"metric": "partial_auc"}, "max_fpr"),
        ({"metric": "auc", "prevalence": 1}, "`prevalence`"),
        ({"metric": "brier"}, "'s'"),
    ],
    ids=str,
)
def test_options_that_do_not_fit_are_refused(options, message):
    with pytest.raises(polars_roc.InputError, match=message):
        sample(0).roc.evaluate("y", "s", **options)
