"""Time us beside the peers, after checking that all agree."""

import platform
import tempfile
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl

HEADINGS = "Case", "Way in", "polars_roc", "Fastest peer", "Ratio"
HOPELESS = 1.5  # A peer this many times slower than the best one is not timed again.


def describe_machine(headings):
    print(
        f"Python {platform.python_version()}, Polars {pl.__version__}, NumPy {np.__version__}, "
        f"{pl.thread_pool_size()} threads on {platform.machine()}\n"
    )
    print("|", " | ".join(headings), f"|\n{'|---' * len(headings)}|")


def best_time(function, give_up=np.inf):
    """The shortest of 3 to some 500 runs, as many as fit in 0.6 s, and the result."""
    times = []
    while len(times) < 3 or sum(times) < min(0.6, 500 * times[0]):
        start = perf_counter()
        result = function()
        times.append(perf_counter() - start)
        if times[-1] > max(min(give_up, 3), 0.05):
            break
    return min(times), result


def seconds(value):
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def race(case, ours, peers, *, check=lambda result: result, tolerance=1e-6):
    """Print one row per way in. `check` turns our result into what the peers return.

    A peer whose name starts with `~` does another job and only sets the pace.
    """
    timed = {way: best_time(function) for way, function in ours.items()}
    expected = [np.asarray(check(result), float) for _, result in timed.values()]
    fastest, pace = None, np.inf
    for name, function in peers.items():
        elapsed, result = best_time(function, HOPELESS * pace)
        for values in [] if name.startswith("~") else expected:
            message = f"{name} disagrees on {case}"
            np.testing.assert_allclose(
                np.asarray(result, float), values, tolerance, err_msg=message
            )
        if elapsed < pace:
            fastest, pace = name.lstrip("~"), elapsed
    for way, (elapsed, _) in timed.items():
        cells = case, way, seconds(elapsed), f"{seconds(pace)} {fastest}", f"{pace / elapsed:.1f}x"
        print("|", " | ".join(cells), "|", flush=True)


@contextmanager
def on_disk(frame):
    """A scan of the frame, written as Parquet."""
    with tempfile.TemporaryDirectory() as folder:
        frame.write_parquet(Path(folder, "data.parquet"))
        yield pl.scan_parquet(Path(folder, "data.parquet"))
