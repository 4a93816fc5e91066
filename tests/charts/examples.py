"""One call for each kind of chart."""

import numpy as np
import polars as pl

from tests.helpers import sample


def probabilities(scores):
    named = [(1 / (1 + (-pl.col(name)).exp())).alias(name) for name in np.atleast_1d(scores)]
    return named[0] if isinstance(scores, str) else named


CHARTS = {
    "curve": lambda r, s, o: r.curve("y", s, **o).roc.plot.curve(points=r.threshold("y", s, **o)),
    "log": lambda r, s, o: r.curve("y", s, **o).roc.plot.curve(
        log_fpr=True, band=r.bootstrap("y", s, metric="tpr", max_fpr=[0.1, 0.5], resamples=9, **o)
    ),
    "facet": lambda r, s, o: r.curve("y", s, **o).roc.plot.curve(facet=o["by"]),
    "mean": lambda r, s, o: r.mean_curve("y", s, fold="n", **o).roc.plot.curve(),
    "pr": lambda r, s, o: r.curve("y", s, **o).roc.plot.pr(),
    "det": lambda r, s, o: r.curve("y", s, **o).roc.plot.det(),
    "gains": lambda r, s, o: r.curve("y", s, **o).roc.plot.gains(),
    "scores": lambda r, s, o: r.curve("y", s, **o).roc.plot.scores(),
    "explorer": lambda r, s, o: r.curve("y", s, **o).roc.plot.explorer(),
    "auc": lambda r, s, o: r.summary("y", s, **o).roc.plot.auc(),
    "trend": lambda r, s, o: r.summary("y", s, by=["n", o["by"]]).roc.plot.auc(x="n"),
    "trend along the key": lambda r, s, o: r.auc("y", s, **o).roc.plot.auc(x=o["by"]),
    "compare": lambda r, s, o: r.compare("y", s, baseline="w", **o).roc.plot.diff(),
    "cohorts": lambda r, s, o: r.cohorts("y", s, dimensions=o["by"]).roc.plot.diff(),
    "metric": lambda r, s, o: r.evaluate(
        "y", s, metric=["gini", "fpr"], threshold=0, **o
    ).roc.plot.metric(),
    "metric over time": lambda r, s, o: r.trend("y", s, time="n", **o).roc.plot.metric(),
    "forest": lambda r, s, o: r.evaluate("y", s, by=o["by"]).roc.plot.forest(
        r.evaluate("y", s, group=o["by"])
    ),
    "lift": lambda r, s, o: r.bins("y", s, **o).roc.plot.lift(),
    "calibration": lambda r, s, o: r.bins("y", probabilities(s), **o).roc.plot.calibration(),
    "net benefit": lambda r, s, o: r.curve("y", probabilities(s), **o).roc.plot.net_benefit(),
    "confusion": lambda r, s, o: r.threshold("y", s, **o).roc.plot.confusion(),
}

HOSTILE = '</script><img src onerror="ran=1"><!--'
ODD_COLUMN = 'dose[mg].v2: it\'s "a\\u" </script>'
ODD_VALUES = [HOSTILE, "東京 \\n 'a' \"b\" {c} \\", "constructor"]


def build(kind, frame, scores="s", by="g"):
    return CHARTS[kind](frame.roc, scores, {"by": by, "overall": True})


def odd_names():
    """Data whose key, segments and model are named to break pages and field paths."""
    frame = sample(1, n=600)
    keys = pl.Series(ODD_VALUES).gather(frame["g"])
    return frame.with_columns(keys.alias(ODD_COLUMN), frame["t"].alias("</script>.t[0]\\"))


def rare(n=200_000):
    """Calibrated probabilities of 0.1% positives, with an AUC of 0.97."""
    rng = np.random.default_rng(0)
    y = rng.random(n) < 0.001
    return pl.DataFrame({"y": y, "s": 1 / (1 + 999 * np.exp(3.54 - 2.66 * rng.normal(2.66 * y)))})


def many_points(n=6000):
    rng = np.random.default_rng(0)
    y = rng.random(n) < 0.3
    return pl.DataFrame({"g": np.arange(n) % 3, "y": y, "s": rng.normal(1.5 * y)})
