"""Following a message's advice gives the right number."""

import re

import numpy as np
import polars as pl
import pytest

from polars_roc import InputError
from tests import oracles
from tests.helpers import close, sample

Y, S = pl.col("y"), pl.col("s")


def advice(function, *arguments, **options):
    """The message, and the code that it quotes."""
    with pytest.raises(InputError) as error:
        function(*arguments, **options)
    assert "== value" not in str(error.value)
    return str(error.value), re.findall("`(.*?)`", str(error.value))


def test_padding(call):
    frame = pl.DataFrame({"y": [1, 0, -100, 1, 0, -100], "s": [5, 4, 9, 3, 1, 8]})
    _, [code] = advice(call, frame, "auc")
    assert call(eval(f"frame{code}"), "auc")["auc"][0] == 3 / 4
    assert call(frame, "auc", weight=Y != -100)["auc"][0] == 3 / 4
    assert call(frame, "auc", count=Y != -100)["auc"][0] == 3 / 4


def test_soft_labels(call):
    y, s = [1, 0.5, 0.75, 0, 0.25, 0], [0.9, 0.8, 0.6, 0.5, 0.3, 0.1]
    frame = pl.DataFrame({"y": np.array(y), "s": s})
    message, weights = advice(call, frame, "auc")
    assert "two weighted rows" in message
    rows = [frame.with_columns(w=eval(w), y=c) for w, c in zip(weights, (True, False), strict=True)]
    expected = oracles.auc([1] * 6 + [0] * 6, s * 2, [*y, *(1 - np.array(y))])
    assert call(pl.concat(rows), "auc", weight="w")["auc"][0] == close(expected)


def test_clicks_among_impressions(call):
    frame = pl.DataFrame({"y": [0, 2, 3, 5], "shown": [100, 60, 20, 14], "s": [1, 2, 3, 4]})
    assert "`trials='shown'`" in advice(call, frame, "auc", count="shown")[0]
    expected = oracles.auc([1] * 4 + [0] * 4, [1, 2, 3, 4] * 2, [0, 2, 3, 5, 100, 58, 17, 9])
    assert call(frame, "auc", trials="shown")["auc"][0] == close(expected)
    for trials, cause in (pl.lit(4), "5 positives among 4"), (pl.col("shown") / 3, "whole numbers"):
        with pytest.raises(InputError, match=cause):
            call(frame, "auc", trials=trials)


@pytest.mark.parametrize("label", [Y, Y.cast(int), Y.cast(pl.String)], ids=str)
@pytest.mark.parametrize("score", [S, 1 / (1 + S.exp()), (S * 10).cast(int)], ids=str)
def test_swapped_arguments(call, label, score):
    message, _ = advice(call, sample(0).select(y=score, s=label), "auc")
    assert "order of the arguments" in message


@pytest.mark.parametrize("dtype", [pl.Array(pl.Float64, 2), pl.List(pl.Float64)], ids=str)
def test_an_array_of_probabilities(dtype):
    frame = sample(0).with_columns(p=pl.concat_list(-S, S).cast(dtype))
    _, [code] = advice(frame.roc.auc, "y", "p")
    assert frame.roc.auc("y", eval(code)).equals(frame.roc.auc("y", "s"))


@pytest.mark.parametrize("dtype", [pl.String, pl.Enum(["a", "b"])], ids=str)
def test_columns_that_are_not_named_as_their_classes(dtype):
    frame = pl.DataFrame({"y": list("ab"), "prob_a": [2, 1], "prob_b": [1, 2]}).cast({"y": dtype})
    _, codes = advice(frame.roc.multiclass_auc, "y", ["prob_a", "prob_b"])
    assert "{class: column}" in codes


@pytest.mark.slow
def test_gaps_in_many_scores():
    rng = np.random.default_rng(0)
    frame = sample(0).select(
        "y", *(pl.when(rng.random(400) > 0.02).then(S).alias(f"f{i}") for i in range(200))
    )
    message, _ = advice(frame.roc.auc, "y", frame.columns[1:])
    assert "only the rows that all 200 scores have" in message
    assert 'missing="drop_each"' in message
    own = frame["y", "f7"].drop_nulls()
    assert frame.roc.auc("y", frame.columns[1:], missing="drop_each")["auc"][7] == close(
        oracles.auc(own["y"], own["f7"])
    )


def test_a_continuous_dimension():
    frame = sample(0, n=5000)
    _, [*_, code, _] = advice(frame.roc.cohorts, "y", "s", dimensions="w")
    assert frame.roc.cohorts("y", "s", dimensions=eval(code)).height == 5
    assert frame.roc.cohorts("y", "s", dimensions=pl.col("user").cast(float)).height > 1000


@pytest.mark.parametrize("method", ["compare", "bootstrap"])
@pytest.mark.parametrize("number", [pl.lit(0.78), pl.lit(0.7) + 0.08, S.mean()], ids=str)
def test_a_number_is_no_score(method, number):
    frame = sample(0)
    with pytest.raises(InputError, match="`baseline` is one value"):
        getattr(frame.lazy().roc, method)("y", "s", baseline=number)
    with pytest.raises(InputError, match="`score` is one value"):
        getattr(frame.lazy().roc, method)("y", number, baseline="t")
    for by in (pl.lit(0), "g"):
        with pytest.raises(InputError, match="`baseline` is one value"):
            frame.group_by(by).agg(S.roc.compare("y", baseline=number))


def test_only_scores_may_be_several():
    frame = sample(0).select(y_b=~Y, y_a=Y, p_a=S, p_b=-S)
    scores = pl.col("^p_.*$").roc
    with pytest.raises(InputError, match=r"`label` must be one column.*'y_b', 'y_a'"):
        frame.select(scores.auc(pl.col("^y_.*$")))
    with pytest.raises(InputError, match="`weight` must be one column"):
        frame.select(scores.auc("y_a", weight=pl.col("y_a", "y_b")))
    assert frame.select(scores.auc(pl.col("^y_a.*$"))).equals(frame.select(scores.auc("y_a")))


@pytest.mark.parametrize("role", ["weight", "by"])
@pytest.mark.parametrize(
    "other", [pl.col("n").head(1), pl.col("n").filter(Y), pl.lit(pl.Series("n", [1, 2]))], ids=str
)
def test_an_argument_of_another_length(any_run, role, other):
    with pytest.raises(InputError, match=rf"{role} 'n' has \d+ values for 400 rows"):
        any_run(sample(0), "auc", **{role: other})


def test_an_argument_whose_length_is_not_known_in_advance(any_run):
    frame = sample(0)
    found = any_run(frame, "auc", weight=pl.lit(frame["w"]))
    assert found["auc"][0] == close(oracles.auc(frame["y"], frame["s"], frame["w"]))
