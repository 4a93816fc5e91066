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
    """Calibrated models `a` and `b`, and the words that an alarm must then hold."""
    rng = np.random.default_rng(seed)
    y, g, week = rng.random(n) < rate, rng.integers(0, n_segments, n), rng.integers(0, N_WEEKS, n)
    model, place, start = (
        rng.choice(["a", "b"]),
        rng.integers(n_segments),
        rng.integers(1, N_WEEKS - 3),
    )
    is_out, common = (week >= start) & (week < start + 3), rng.normal(size=n)
    gain, words = {
        "outage": (
            np.where(is_out, 0.2, 1),
            f"of {model} was clearly low from {start} to {start + 2}",
        ),
        "outage in a segment": (
            np.where(is_out & (g == place), -0.3, 1),
            f"In g {place}, the .* of {model} .*clearly low",
        ),
        "slow fall": (1 - week / N_WEEKS / 4, f"of {model} fell by"),
        "dead segment": (g != place, f"{model} .* than elsewhere in g {place} "),
        "shifted segment": (1, f"{model} finds less than elsewhere in g {place} .recall 0.0%"),
        "reversed": (-1, f"{model} points the wrong way"),
        "miscalibrated": (1, f"{model} runs too high"),
        "overconfident": (1, f"As a probability, {model} "),
        "crossing curves": (1, f"curves cross: {model} has the higher AUC"),
    }.get(fault, (1, None))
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
    return pl.DataFrame(frame), words


def report(frame, budget):
    return frame.roc.report("y", ["a", "b"], by="g", time="week", max_fpr=budget)


if __name__ == "__main__":
    import re

    print("| Fault | Design | Budget | Reports with the alarm |\n" + "|---" * 4 + "|")
    designs = {}, {"n": 200_000, "rate": 0.005}, {"n": 20_000, "n_segments": 40}
    cells = [(None, design, 40) for design in designs] + [(fault, {}, 6) for fault in FAULTS]
    for fault, design, runs in cells:
        for budget in (None, 0.02):
            made = (planted(fault, seed, **design) for seed in range(100, 100 + runs))
            found = [
                any(re.search(words or "", text) for text in report(frame, budget).alarms)
                for frame, words in made
            ]
            print(f"| {fault} | {design or ''} | {budget} | {sum(found)} of {runs} |", flush=True)
