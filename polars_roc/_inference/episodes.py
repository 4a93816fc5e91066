"""The shape of a change that the tests have found: from when to when, and a step or a slide."""

import numpy as np

from polars_roc._util.arrays import Array


def runs(is_chosen: Array) -> list[tuple[int, int]]:
    """Return the first and last position of each run of chosen periods."""
    edges = np.flatnonzero(np.diff(is_chosen, prepend=False, append=False)).tolist()
    return [(first, stop - 1) for first, stop in zip(edges[::2], edges[1::2], strict=True)]


def widened(is_bad: Array, values: Array, sizes: Array) -> Array:
    """Return `is_bad`, extended to neighbours that are nearer to the bad level than the usual.

    Alone, such a period may be too small for a significant test.
    """
    is_bad = is_bad.copy()
    for _ in range(2 if is_bad.any() else 0):
        if is_bad.all():
            break
        bad, usual = _levels(is_bad, values, sizes)
        evidence = sizes * (values - (bad + usual) / 2) * (bad - usual)
        for first, last in runs(~is_bad):
            gap = np.arange(first, last + 1)
            sides = [gap] if first > 0 else []
            for side in sides + ([gap[::-1]] if last < len(values) - 1 else []):
                is_bad[side[: np.append(0, evidence[side].cumsum()).argmax()]] = True
    return is_bad


def is_step(is_bad: Array, values: Array, sizes: Array) -> bool:
    """Return whether two levels fit better than a line, with a penalty for choosing the break."""
    if not is_bad.any() or is_bad.all():
        return False
    places = np.arange(len(values))
    line = np.polyval(np.polyfit(places, values, 1, w=np.sqrt(sizes)), places)
    steps = np.where(is_bad, *_levels(is_bad, values, sizes))
    by_line, by_steps = (sizes @ (values - fit) ** 2 for fit in (line, steps))
    return bool(by_steps * (1 + 4 / len(values)) < by_line)


def _levels(is_bad: Array, values: Array, sizes: Array) -> tuple[float, float]:
    """Return the mean of the bad periods, and that of the others."""
    bad, others = (np.average(values[mask], weights=sizes[mask]) for mask in (is_bad, ~is_bad))
    return float(bad), float(others)
