"""Data with one planted fault, or none, for the report: python -m tests.faults."""

import numpy as np
import polars as pl

import polars_roc  # noqa: F401

N_SEGMENTS, N_WEEKS = 8, 16
FAULTS = (
    "outage",
    "outage in a segment",
    "slow fall",
    "dead segment",
    "shifted segment",
    "reversed",
    "miscalibrated",
    "overconfident",
    "crossing curves",
)


def planted(fault, seed, n=60_000, rate=0.1, n_segments=N_SEGMENTS):
    """Calibrated models `a` and `b`, and what the columns of a finding must then hold."""
    rng = np.random.default_rng(seed)
    y, g, week = rng.random(n) < rate, rng.integers(0, n_segments, n), rng.integers(0, N_WEEKS, n)
    model, place, start = (
        rng.choice(["a", "b"]),
        rng.integers(n_segments),
        rng.integers(1, N_WEEKS - 3),
    )
    is_out, common = (week >= start) & (week < start + 3), rng.normal(size=n)
    in_outage = {"kind": "change", "start": start, "end": start + 2}
    gain, columns = {
        "outage": (np.where(is_out, 0.2, 1), in_outage),
        "outage in a segment": (np.where(is_out & (g == place), -0.3, 1), in_outage | {"g": place}),
        "slow fall": (1 - week / N_WEEKS / 4, {"kind": "drift"}),
        "dead segment": (g != place, {"kind": "weak segment", "g": place, "metric": "auc"}),
        "shifted segment": (1, {"kind": "weak segment", "g": place, "estimate": 0}),
        "reversed": (-1, {"kind": "reversed"}),
        "miscalibrated": (1, {"kind": "calibration"}),
        "overconfident": (1, {"kind": "calibration"}),
        "crossing curves": (1, {"kind": "crossing"}),
    }.get(fault, (1, {}))
    frame = {"y": y, "g": g, "week": week}
    for name in "ab":
        z = 0.8 * common + 0.6 * rng.normal(size=n) + 1.8 * y * (gain if name == model else 1)
        if name == model and fault == "crossing curves":  # Better but for a few sure mistakes.
            z = np.where(~y & (rng.random(n) < 0.025), 9, z + 0.9 * y) + rng.normal(0, 0.01, n)
        logit = 1.8 * z - 1.62 + np.log(rate / (1 - rate))
        if name == model:
            changed = {
                "shifted segment": logit - 30 * (g == place),
                "miscalibrated": logit + 0.4,
                "overconfident": 1.5 * logit + 0.6,
            }
            logit = changed.get(fault, logit)
        frame[name] = 1 / (1 + np.exp(-logit))
    return pl.DataFrame(frame), columns | {"model": str(model)}


def report(frame, budget):
    return frame.roc.report("y", ["a", "b"], by="g", time="week", max_fpr=budget)


if __name__ == "__main__":
    print(
        "| Fault | Design | Budget | Reports with the finding, or any alarm |\n" + "|---" * 4 + "|"
    )
    designs = {}, {"n": 200_000, "rate": 0.005}, {"n": 20_000, "n_segments": 40}
    cells = [(None, design, 15) for design in designs] + [(fault, {}, 3) for fault in FAULTS]
    for fault, design, runs in cells:
        for budget in (None, 0.02):
            made = (planted(fault, seed, **design) for seed in range(100, 100 + runs))
            found = [
                len(
                    report(frame, budget)
                    .tables["findings"]
                    .filter(**columns if fault else {"is_alarm": True})
                )
                > 0
                for frame, columns in made
            ]
            print(f"| {fault} | {design or ''} | {budget} | {sum(found)} of {runs} |", flush=True)
