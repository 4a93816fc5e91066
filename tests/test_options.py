"""An option is honoured or refused, never accepted and ignored.

The options come from the signatures, so a new one fails here until `OTHER` has a value for it.
"""

import inspect
import re
from datetime import date
from functools import partial

import numpy as np
import polars as pl
import pytest

import polars_roc
from polars_roc import ExprNamespace, FrameNamespace, InputError, LocalEngine
from tests.helpers import public


def _rows(n=600):
    """Probabilities `s` and `t`. The first fails where both `g` and `h` are 0, and on one day."""
    rng, i = np.random.default_rng(0), np.arange(n)
    y, g, h, day = rng.random(n) < 0.4, i % 2, i // 2 % 2, i // 4 % 3
    strength = np.where(g + h == 0, -1.0, 3.0) - 2.5 * (day == 2)
    s, t = (1 / (1 + np.exp(1 - rng.normal(y * own))) for own in (strength, 1.0))
    return pl.DataFrame(
        {"y": y * 1, "s": s.round(3), "t": t.round(3), "g": g, "h": h}
        | {"day": pl.Series([date(2024, 1, 1 + 4 * d) for d in day]), "user": i // 3}
        | {"w": rng.lognormal(0, 0.3, n), "n": rng.integers(1, 4, n)}
        | {"kind": rng.choice(3, n, p=[0.6, 0.3, 0.1]), "gaps": np.where(i % 50, 1, np.nan)}
    )


ROWS = _rows()

# For each option, a value that is neither its default nor in `BASE`.
OTHER = {
    "adjust": None,
    "average": "equal",
    "band": ROWS.roc.bootstrap("y", "s", metric="tpr", max_fpr=[0.2, 0.5], resamples=20),
    "baseline": "w",
    "by": "h",
    "classes": [2, 0, 1],
    "cluster": "user",
    "confidence": 0.999,
    "cost_fn": 20,
    "cost_fp": 20,
    "count": "n",
    "depth": 1,
    "dimensions": "day",
    "direction": "lower",
    "drop_intermediate": True,
    "edges": [0.3, 0.6],
    "engine": None,  # It changes no result, so `_fault` passes one that records its use.
    "every": "1w",
    "facet": "h",
    "features": "g",
    "fold": "day",
    "group": "day",
    "hull": True,
    "isotonic": True,
    "level": 0.8,
    "log_fpr": True,
    "margin": 0.01,
    "max_flag_rate": 0.1,
    "max_flagged": 30,
    "max_fpr": 0.3,
    "max_points": 5,
    "method": "delong",
    "metric": "average_precision",
    "min_gap": 0.9,
    "min_precision": 0.5,
    "min_specificity": 0.5,
    "min_tpr": 0.9,
    "missing": "drop",
    "n": 3,
    "n_points": 5,
    "overall": True,
    "points": ROWS.roc.threshold("y", "s"),
    "pos_label": 0,
    "positive": 0,
    "prevalence": 0.01,
    "probability": False,
    "reference": 0,
    "resamples": 30,
    "rule": "eer",
    "sample_weight": "w",
    "scheme": "ovo",
    "seed": 1,
    "since": date(2024, 1, 9),
    "standardize": False,
    "start": 0.9,
    "threshold": 0.7,
    "time": pl.col("day").dt.week(),
    "title": "Another title",
    "tolerance": 0.1,
    "top": 1,
    "trials": "n",
    "weight": "w",
    "x": "h",
}
# Where a method means something else by the name.
OWN = {
    ("report", "overall"): False,
    ("report", "margin"): {"auc": 0.01},
    ("report", "min_gap"): {"bias": 0.9},
    ("multiclass_auc", "average"): "weighted",
    ("stability", "reference"): pl.col("day").dt.day() > 1,
    ("trend", "reference"): pl.col("day").dt.day() > 1,
}

# What a method is called with, beside the label `y` and the score `s`.
CLASSES = {"label": "kind", "score": pl.concat_arr("s", "t", "w")}
BASE = {
    "bootstrap": {"resamples": 20},
    "cohorts": {"dimensions": ["g", "kind"]},
    "compare": {"baseline": "t"},
    "confusion": {"threshold": 0.5},
    "gauc": {"group": "kind"},
    "mean_curve": {"fold": "g"},
    "multiclass_auc": CLASSES,
    "partial_auc": {"max_fpr": 0.5},
    "per_class": CLASSES,
    "stability": {"time": "day"},
    "trend": {"time": "day"},
    "weak_spots": {"features": ["g", "h", "day"]},
}

# What an option needs beside it. There it must be honoured; alone it may also be refused.
NEEDS = {
    "average": {"group": "kind"},
    "cluster": {"level": 0.9},
    "confidence": {"max_fpr": 0.1},
    "cost_fn": {"cost_fp": 1, "cost_fn": 1},
    "cost_fp": {"cost_fp": 1, "cost_fn": 1},
    "every": {"time": "day"},
    "max_fpr": {"metric": "partial_auc", "max_fpr": 0.5},
    "max_flag_rate": {"metric": "precision", "max_flag_rate": 0.5},
    "max_flagged": {"metric": "precision", "max_flagged": 99},
    "min_tpr": {"metric": "partial_auc", "max_fpr": None, "min_tpr": 0.5},
    "prevalence": {"metric": "average_precision"},
    "since": {"time": "day"},
    "threshold": {"metric": "accuracy", "threshold": 0.5},
}
# What an option needs of the data to make a difference, which the call cannot know.
SHOWN_BY = {"adjust": {"by": "h"}, "overall": {"by": "h"}, "missing": {"weight": "gaps"}}

# The method whose result a chart draws, if not `curve`.
DRAWS = {
    "auc": "summary",
    "calibration": "bins",
    "confusion": "threshold",
    "diff": "compare",
    "forest": "evaluate",
    "lift": "bins",
    "metric": "evaluate",
}


class RecordingEngine(LocalEngine):
    was_used = False

    def open(self, *arguments):
        self.was_used = True
        return super().open(*arguments)


def _frame(name, **arguments):
    columns = {"score": "s"} if name == "stability" else {"label": "y", "score": "s"}
    result = getattr(ROWS.roc, name)(**columns | arguments)
    if name == "report":
        return repr(result), [table.write_json() for table in result.tables.values()]
    return sorted(result.write_ndjson().splitlines())  # Another order is no other result.


def _expression(name, **arguments):
    return ROWS.select(getattr(pl.col("s").roc, name)("y", **arguments)).write_json()


def _arrays(name, **arguments):
    columns = {o: ROWS[v] for o, v in arguments.items() if isinstance(v, str) and v in ROWS}
    return getattr(polars_roc, name)(ROWS["y"], ROWS["s"], **arguments | columns)


def _chart(name, **arguments):
    method = DRAWS.get(name, "curve")
    result = getattr(ROWS.roc, method)("y", "s", **BASE.get(method, {}))
    if name == "forest":
        arguments["mean"] = ROWS.roc.evaluate("y", "s", metric="auc", group="day")
    # A chart does not take a float that tells no series apart for a key, unless it is told to.
    chart = getattr(result.with_columns(h=0.5).roc.plot, name)(**arguments)
    return re.sub(r"(roc_[a-z]+)_\d+", r"\1", chart.to_json(validate=False))  # Serial numbers.


FUNCTIONS = {
    n: f
    for n, f in public(polars_roc).items()
    if n
    in {*polars_roc.__all__} - {"roc", "sample_size", "save", "mean_metric", "threshold_metric"}
}
WAYS = {
    "frame": (_frame, public(FrameNamespace), BASE),
    "expression": (_expression, public(ExprNamespace), BASE),
    "arrays": (_arrays, FUNCTIONS, BASE),
    "chart": (_chart, public(type(ROWS.roc.plot)), {}),
}


def _options(function):
    return [
        n for n, p in inspect.signature(function).parameters.items() if p.kind == p.KEYWORD_ONLY
    ]


def _outcome(call, arguments):
    try:
        return call(**arguments)
    except InputError as error:
        return error


def _fault(call, arguments, before, option, value, *, may_refuse):
    """What is wrong with adding the option to a call that had the outcome `before`, if anything."""
    if option == "engine":
        call(**arguments, engine=(engine := RecordingEngine()))
        return None if engine.was_used else "ignored"
    after = _outcome(call, arguments | {option: value})
    if isinstance(after, InputError):
        return None if may_refuse and option in str(after) else f"refused with: {after}"
    if isinstance(before, InputError) != (option == "missing"):
        return f"without it, the call gave: {before}"
    return "ignored" if after == before else None


@pytest.mark.parametrize(("way", "name"), [(way, name) for way in WAYS for name in WAYS[way][1]])
def test_every_option_is_honoured_or_refused(way, name):
    through, functions, bases = WAYS[way]
    call, base, options = partial(through, name), bases.get(name, {}), _options(functions[name])
    assert not set(options) - set(OTHER), "Give these options a value in OTHER."
    plain = call(**base)
    assert call(**base) == plain, "Any option would pass, as the same call gives another result."

    faults = []
    for option in options:
        value = OWN.get((name, option), OTHER[option])
        shown_by, needs = (
            {o: v for o, v in table.get(option, {}).items() if o in options}
            for table in (SHOWN_BY, NEEDS)
        )
        for beside, may_refuse in [(shown_by, True), *([(needs, False)] if needs else [])]:
            arguments = base | beside
            before = _outcome(call, arguments) if beside else plain
            if fault := _fault(call, arguments, before, option, value, may_refuse=may_refuse):
                faults.append(f"`{option}` beside {arguments}: {fault}")
    assert not faults, "\n".join([f"{way} {name}:", *faults])


def test_the_tables_name_only_what_exists():
    methods = [pair for _, functions, _ in WAYS.values() for pair in functions.items()]
    taken = {(name, option) for name, function in methods for option in _options(function)}
    assert {*OTHER, *NEEDS, *SHOWN_BY} == {option for _, option in taken}
    assert set(OWN) <= taken
