"""Every method, on every engine, under the changes that must not matter."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from polars_roc import threshold_metric
from polars_roc.frame import FrameMethods
from tests.helpers import assert_same, public, repeated, sample


class Case(NamedTuple):
    """A call, and its main column.

    `is_ranked`: the order of the scores is all that counts. `is_exact`: sums are integers.
    `one_class`: whether the main column is defined without both classes.
    """

    headline: str
    options: dict = {}  # noqa: RUF012
    is_ranked: bool = True
    is_exact: bool = False
    one_class: bool = False


PROFIT = threshold_metric("profit", lambda tp, fp, fn, tn: 4 * tp - fp)
LINE = ["calibration_slope", "calibration_intercept"]
CASES = {
    "auc": Case("auc", is_exact=True),
    "partial_auc": Case("partial_auc", {"max_fpr": 0.3}),
    "average_precision": Case("average_precision", is_exact=True),
    "brier": Case("brier", is_ranked=False, one_class=True),
    "log_loss": Case("log_loss", is_ranked=False, one_class=True),
    "curve": Case("auc", is_exact=True),
    "curve thinned": Case("auc", {"max_points": 12}, is_exact=True),
    "curve corners": Case("auc", {"drop_intermediate": True}, is_exact=True),
    "curve hull": Case("auc", {"hull": True}, is_exact=True),
    "bins": Case("lift", {"n": 4}, one_class=True),
    "bins at edges": Case("tpr", {"edges": [0.3, 0.7]}, is_ranked=False, one_class=True),
    "bins clustered": Case("positive_rate_low", {"n": 3, "cluster": "user"}, one_class=True),
    "bins isotonic": Case("lift", {"isotonic": True}, one_class=True),
    "summary": Case("auc_low"),
    "summary clustered": Case("auc_low", {"cluster": "user"}),
    "confusion": Case("mcc", {"threshold": [0.5, 0.7], "level": 0.9}, is_ranked=False),
    "confusion clustered": Case("mcc", {"threshold": 0.7, "level": 0.9, "cluster": "user"}, False),
    "threshold": Case("flag_rate", {"max_fpr": 0.2, "level": 0.9}),
    "threshold for a budget": Case("flag_rate", {"max_flagged": 30}, one_class=True),
    "threshold by costs": Case("flag_rate", {"cost_fp": 1, "cost_fn": "user"}),
    "threshold assured": Case("flag_rate", {"min_precision": 0.2, "confidence": 0.6}),
    "compare": Case("diff", {"baseline": "t"}),
    "compare clustered": Case("diff", {"baseline": "t", "cluster": "user"}),
    "compare at a threshold": Case(
        "diff", {"baseline": "t", "metric": "mcc", "threshold": 0.7, "margin": 0.1}, False
    ),
    "evaluate": Case("low", {"metric": ["gini", "average_precision"], "prevalence": 0.1}),
    "evaluate sums": Case(
        "estimate", {"metric": ["mcc", "lr_pos"], "threshold": 0.7, "cluster": "user"}, False
    ),
    "evaluate means": Case("estimate", {"metric": ["bias", "ece"]}, False, one_class=True),
    "evaluate the line": Case("low", {"metric": LINE}, False),
    "evaluate validation": Case("low", {"metric": ["brier_skill"]}, False),
    "compare the line clustered": Case(
        "diff_low", {"metric": LINE, "baseline": "t", "cluster": "user", "margin": 0.1}, False
    ),
    "compare ratios": Case(
        "diff_low", {"metric": ["observed_expected"], "baseline": "t"}, False, one_class=True
    ),
    "evaluate at budgets": Case("high", {"metric": ["precision", "lift"], "max_flag_rate": 0.3}),
    "evaluate groups": Case("low", {"metric": ["auc", "tpr"], "max_fpr": 0.3, "group": "site"}),
    "evaluate own metrics": Case("low", {"metric": [PROFIT], "max_fpr": 0.3}),
    "compare groups": Case(
        "diff_low",
        {"baseline": "t", "metric": ["auc", "gini"], "group": "site", "average": "equal"},
    ),
    "compare lists": Case(
        "diff_low", {"baseline": "t", "metric": ["auc", "f1", "mcc"], "max_fpr": 0.3, "margin": 0.1}
    ),
    "cohorts of groups clustered": Case(
        "diff_low",
        {"dimensions": ["fold"], "group": "site", "cluster": "user", "average": "positives"},
    ),
    "bootstrap lists": Case("estimate", {"resamples": 6, "metric": ["auc", "ppv"], "max_fpr": 0.3}),
    "trend": Case("diff", {"time": "fold"}),
    "trend clustered": Case(
        "diff", {"time": "fold", "metric": "brier", "cluster": "user"}, False, one_class=True
    ),
    "cohorts": Case("diff", {"dimensions": ["fold"]}),
    "cohorts clustered": Case("diff", {"dimensions": ["fold"], "cluster": "user"}),
    "bootstrap": Case("estimate", {"resamples": 6, "baseline": "t"}),
    "gauc": Case("gauc", {"group": "user"}, is_exact=True),
    "multiclass_auc": Case("auc", is_exact=True),
    "multiclass_auc in pairs": Case("auc", {"scheme": "ovo", "average": None}, is_exact=True),
    "mean_curve": Case("auc", {"fold": "fold", "n_points": 6}),
}
AMOUNTS = pl.selectors.by_name("tp", "fp", "tn", "fn", require_all=False)
SCORES = "threshold", "score_low", "score_high", "mean_score"
each_case = pytest.mark.parametrize("case", CASES)


def test_every_method_takes_part():
    assert {case.split()[0] for case in CASES} | {
        "per_class",
        "stability",
        "tally",
        "weak_spots",
    } == (
        public(
            FrameMethods
        ).keys()  # Those four have results of their own kind, and tests to match.
    )


def data(seed=2):
    probabilities = 1 / (1 + (-pl.col("s", "t")).exp())
    return sample(seed, n=300, segments=2).with_columns(
        probabilities.name.keep(), fold=pl.col("user") % 2, site=pl.col("user") % 3
    )


def evaluate(run, case, frame, **options):
    method = case.split()[0]
    score = {True: "s", False: "t"} if method == "multiclass_auc" else "s"
    options = {"by": "g", "overall": True, **CASES[case].options, **options}
    return run(frame, method, "y", score, **options)


def reference(case, frame, **options):
    return evaluate(
        lambda f, method, *a, **o: getattr(f.roc, method)(*a, **o), case, frame, **options
    )


@each_case
def test_row_order_chunking_and_rescaling(any_run, case):
    frame, power = data(), 3 if CASES[case].is_ranked else 1
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0).with_columns(
        pl.col("s", "t") ** power
    )
    chunked = pl.concat(shuffled.iter_slices(37), rechunk=False)
    found, expected = evaluate(any_run, case, chunked), reference(case, frame)
    assert expected[CASES[case].headline].null_count() == 0
    columns = pl.exclude(*SCORES, "p_jeffreys")
    assert_same(
        found.select(columns), expected.select(columns), 0 if CASES[case].is_exact else 1e-9
    )


def test_stability_under_row_order_chunking_rescaling_and_counts(any_run):
    frame, options = data(), {"time": "site", "by": "g", "overall": True}
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0).with_columns(pl.col("s") ** 3)
    chunked = pl.concat(shuffled.iter_slices(37), rechunk=False)
    expected = repeated(frame).roc.stability("s", **options)
    assert expected["psi"].max() > 0
    assert_same(any_run(chunked, "stability", "s", count="n", **options), expected, 1e-9)


@each_case
def test_count_is_repetition(any_run, case):
    frame = data(1).sort("s")
    assert_same(evaluate(any_run, case, frame, count="n"), reference(case, repeated(frame)), 1e-9)


@each_case
def test_lower_is_the_mirrored_problem_and_trials_are_rows(any_run, case):
    frame = data(1).with_columns((pl.col("s", "t") * 64).round() / 64)  # So that 1 - s is exact.
    mirrored, options = frame.with_columns(s=1 - pl.col("s"), t=1 - pl.col("t")), {}
    for name in {"threshold", "edges"} & CASES[case].options.keys():
        options[name] = 1 - np.array(CASES[case].options[name])
    if "multiclass" not in case:
        keys = pl.exclude("y", "w", "n")
        mirrored = mirrored.group_by(keys).agg(pl.col("y").sum(), n=pl.len())
        options["trials"] = "n"
    found = evaluate(any_run, case, mirrored, direction="lower", **options)
    if "direction" in found:
        assert found.columns[-1] == "direction"
        assert set(found.drop_in_place("direction")) == {"lower"}
        found = found.rename({"score_low": "score_high", "score_high": "score_low"}, strict=False)
        found = found.with_columns(*((1 - pl.col(c)).alias(c) for c in SCORES if c in found))
    expected = reference(case, frame)
    assert_same(found.select(expected.columns), expected, 1e-9)


@pytest.mark.parametrize(
    ("case", "form"),
    [(case, "drop_each") for case in CASES if not re.search("compare|multi|boot", case)]
    + [(c, "tally") for c in CASES if not re.search("compare|multi|boot|clus|sums|cost|gauc", c)],
)
def test_models_with_rows_of_their_own(any_run, case, form):
    options = {"by": "g", "overall": True, **CASES[case].options}
    frame = data(1).with_columns(
        pl.when(pl.int_range(pl.len()) > 90).then("s"), pl.when(pl.col("n") > 1).then("t")
    )
    options |= {"adjust": None} if re.search("trend|cohorts", case) else {}
    method, weight = case.split()[0], {"weight": "w"}
    source = frame
    if form == "tally":
        source = any_run(
            frame, "tally", "y", ["s", "t"], by=["g", "fold", "site"], missing="drop_each", **weight
        )
    found = any_run(
        source,
        method,
        "y",
        ["s", "t"],
        missing="drop_each",
        **options,
        **({} if form == "tally" else weight),
    )
    for score in "st":
        expected = getattr(frame.roc, method)("y", score, missing="drop", **options, **weight)
        assert_same(found.filter(model=score).drop("model"), expected, 1e-9)


@pytest.mark.parametrize("case", [case for case in CASES if "a budget" not in case])
def test_the_scale_of_weights(any_run, case):
    frame = data(0)
    expected = reference(case, frame, weight="w").drop(AMOUNTS)
    for scale in (1e-200, 3e200)[any_run.is_slow :]:
        found = evaluate(any_run, case, frame, weight=pl.col("w") * scale)
        assert_same(found.drop(AMOUNTS), expected, 1e-9)


DEGENERATE = {
    "empty": lambda frame: frame.clear(),
    "one row": lambda frame: frame[:1],
    "one class": lambda frame: frame.with_columns(y=True),
    "constant": lambda frame: frame.with_columns(s=1.0, t=1.0),
    "all missing": lambda frame: frame.with_columns(s=pl.lit(None)),
    "zero weights": lambda frame: frame.with_columns(w=0),
    "one cluster": lambda frame: frame.with_columns(user=0),
}


@pytest.mark.slow
@each_case
@pytest.mark.parametrize("kind", DEGENERATE)
def test_degenerate_input_gives_nulls_and_keeps_its_rows(any_run, case, kind):
    frame = DEGENERATE[kind](data()[:120])
    options = {"missing": "drop", "weight": "w" if kind == "zero weights" else None}
    found = evaluate(any_run, case, frame, **options)
    assert_same(found, reference(case, frame.reverse(), **options), 1e-9)
    assert not any(found.select(pl.selectors.float().is_nan().any()).row(0))
    expected = (
        {*frame["g"], None} if len(frame) or not {"cohort", "slope"} & {*found.columns} else set()
    )
    assert set(found["g"]) == expected
    if kind not in ("constant", "one cluster") and "budgets" not in case:
        is_defined = CASES[case].one_class and kind in ("one row", "one class")
        assert found[CASES[case].headline].null_count() == (0 if is_defined else len(found))


@each_case
@pytest.mark.parametrize("descending", [False, True])
def test_presorted_rows(run, case, descending):
    frame, options = data(0), {"by": None, "weight": "w"}
    found = evaluate(run, case, frame.sort("s", descending=descending), **options)
    assert_same(found, reference(case, frame, **options), 1e-9)
