"""Put a change that the tests have found into words: a slide or a step, and from when to when."""

from itertools import groupby

import numpy as np
import polars as pl

from polars_roc._util.arrays import Array
from polars_roc.report.words import against, figure, listing


def story(series: pl.DataFrame, metric: str) -> str:
    """Return the rest of a sentence about a change, such as "fell by 2 points a period".

    `series` has a row for each period, with its `estimate`, its `size` and whether it `is_bad`.
    """
    values, sizes = series["estimate"].to_numpy(), series["size"].to_numpy().clip(1)
    verb, level = ("rose", "high") if metric == "fpr" else ("fell", "low")
    is_bad = _widened(series["is_bad"].to_numpy(), values, sizes)
    if series["is_sliding"][0] and not _is_step(is_bad, values, sizes):
        slope, n = abs(series["slope"][0]), -(-len(values) // 4)
        step = f"{slope:.2g}" if metric == "auc" else f"{slope * 100:.2g} points"
        first, last = (
            figure(metric, np.average(values[quarter], weights=sizes[quarter]))
            for quarter in (slice(n), slice(-n, None))
        )
        ends = (f"first {n} periods", f"last {n}") if n > 1 else ("first period", "last")
        levels = f"from {first} in the {ends[0]} to {last} in the {ends[1]}"
        return f"{verb} by {step} a period on average, {levels}"
    figures = against(metric, *_levels(is_bad, values, sizes))
    return f"was clearly {level} {spans(series['period'], is_bad)}: {figures} in the other periods"


def spans(periods: pl.Series, is_chosen: Array) -> str:
    """Return the runs of chosen periods in words, such as "from 3 to 5 and in 8"."""
    texts = []
    for chosen, run in groupby(zip(periods, is_chosen, strict=True), lambda pair: pair[1]):
        names = [name for name, _ in run]
        is_open = names[-1] == periods[-1]
        if chosen and names[1:]:
            texts.append(f"from {names[0]} " + ("on" if is_open else f"to {names[-1]}"))
        elif chosen:
            texts.append(f"in {names[0]}" + (", the latest period" if is_open else ""))
    return listing(texts, 3)


def _levels(is_bad: Array, values: Array, sizes: Array) -> tuple[float, float]:
    """Return the mean of the bad periods, and that of the others."""
    bad, others = (np.average(values[mask], weights=sizes[mask]) for mask in (is_bad, ~is_bad))
    return float(bad), float(others)


def _widened(is_bad: Array, values: Array, sizes: Array) -> Array:
    """Return `is_bad`, extended to neighbours that are nearer to the bad level than the usual.

    Alone, such a period may be too small for a significant test.
    """
    is_bad = is_bad.copy()
    for _ in range(2 if is_bad.any() else 0):
        bad, usual = _levels(is_bad, values, sizes)
        evidence = sizes * (values - (bad + usual) / 2) * (bad - usual)
        for gap in np.split(np.arange(len(values)), np.diff(is_bad).nonzero()[0] + 1):
            sides = [gap] * int(gap[0] > 0) + [gap[::-1]] * int(gap[-1] < len(values) - 1)
            for side in [] if is_bad[gap[0]] else sides:
                is_bad[side[: np.append(0, evidence[side].cumsum()).argmax()]] = True
    return is_bad


def _is_step(is_bad: Array, values: Array, sizes: Array) -> bool:
    """Return whether two levels fit better than a line, with a penalty for choosing the break."""
    if not is_bad.any():
        return False
    places = np.arange(len(values))
    line = np.polyval(np.polyfit(places, values, 1, w=np.sqrt(sizes)), places)
    steps = np.where(is_bad, *_levels(is_bad, values, sizes))
    by_line, by_steps = (sizes @ (values - fit) ** 2 for fit in (line, steps))
    return bool(by_steps * (1 + 4 / len(values)) < by_line)
