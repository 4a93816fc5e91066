"""Seeded data, and comparisons of result frames."""

import inspect
import logging
import time
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_roc

AMOUNTS = [{}, {"weight": "w"}, {"count": "n"}, {"weight": "w", "count": "n"}]
each_amount = pytest.mark.parametrize("amounts", AMOUNTS, ids=lambda a: "+".join(a) or "plain")


@dataclass
class Runner:
    wrap: object
    engine: object
    is_slow: bool = False

    def __call__(self, frame, method, /, *columns, **options):
        namespace = polars_roc.roc(self.wrap(frame))
        result = getattr(namespace, method)(*(columns or ("y", "s")), engine=self.engine, **options)
        return result.lazy().collect()


def sample(seed, n=400, segments=3):
    """Labels `y`, scores `s` and `t`, weights `w`, counts `n`, segments `g`, clusters `user`.

    The seed also picks how the scores tie: not at all, often, or mostly at one value.
    """
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.4
    s = rng.normal(y * 1.0)
    t = 0.6 * s + rng.normal(size=n)
    if seed % 3 == 1:
        s, t = s.round(1), t.round(0)
    elif seed % 3 == 2:
        s = np.where(rng.random(n) < 0.7, 0.25, s)
    columns = {
        "y": y,
        "s": s,
        "t": t,
        "w": rng.lognormal(size=n),
        "n": rng.integers(1, 4, n),
        "g": rng.integers(0, segments, n),
        "user": rng.integers(0, max(2, n // 4), n),
    }
    return pl.DataFrame(columns)


def public(namespace):
    """A class's public methods by name."""
    return {n: f for n, f in inspect.getmembers(namespace, inspect.isfunction) if n[0] != "_"}


def mass(frame, amounts):
    """Each row's weight times its count."""
    return np.prod([np.ones(len(frame)), *(frame[c].to_numpy() for c in amounts.values())], axis=0)


def repeated(frame, count="n"):
    return frame[np.arange(len(frame)).repeat(frame[count].to_numpy())]


def segments(frame, by="g"):
    return frame.sort(by, maintain_order=True).partition_by(by)


def close(expected, tolerance=1e-12):
    if isinstance(expected, list | tuple):
        return type(expected)(close(value, tolerance) for value in expected)
    if expected is None or isinstance(expected, str):
        return expected
    return pytest.approx(expected, rel=tolerance, abs=tolerance)


def assert_same(left, right, tolerance=1e-11):
    assert_frame_equal(left, right, rel_tol=tolerance, abs_tol=tolerance)


@contextmanager
def local_cluster(n_workers=2, **options):
    from distributed import Client, LocalCluster

    options |= {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # Any free port.
    with (
        LocalCluster(n_workers=n_workers, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()
