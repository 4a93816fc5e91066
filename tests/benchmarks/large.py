"""Parquet larger than the memory limit. Each contestant runs in a process of its own.

The files go to the folder that POLARS_ROC_BENCH_DIR names, or else to a temporary one.
"""

import multiprocessing
import os
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl

import polars_roc
from tests.benchmarks import data, real
from tests.benchmarks.timing import seconds

ROWS_PER_FILE = 5_000_000
FOLDER = os.environ.get("POLARS_ROC_BENCH_DIR")


def cases(n):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        files = partial(write_files, Path(FOLDER or scratch), n)
        flights = partial(write_flights, Path(FOLDER or scratch), n)
        yield "flights: AUC", against_peers, flights, None
        yield "flights: AUC by carrier", against_peers, flights, "g"
        yield "flights on Dask: AUC by carrier", on_dask, flights
        for name, (method, options) in {
            "alone: AUC": ("auc", {}),
            "alone: AUC, 100 segments": ("auc", {"by": "g"}),
            "alone: weighted AUC, 100 segments": ("auc", {"by": "g", "weight": "w"}),
            "alone: weighted thinned curve": ("curve", {"max_points": 300, "weight": "w"}),
            "alone: thinned curves, 100 segments": ("curve", {"by": "g", "max_points": 300}),
            "alone: confusion, 100 segments": ("confusion", {"by": "g", "threshold": 0.5}),
            "alone: AUC, 2 million segments": ("auc", {"by": "user"}),
        }.items():
            yield name, alone, files, method, options
        half = lambda: files()[: len(files()) // 2]  # noqa: E731
        yield "half the rows: summary", alone, half, "summary", {}
        yield "half the rows: compare", alone, half, "compare", {"baseline": "t"}
        yield "half the rows: clustered summary", alone, half, "summary", {"cluster": "user"}
        clustered = {"baseline": "t", "cluster": "user"}
        yield "half the rows: clustered compare", alone, half, "compare", clustered
        yield "five times the rows: AUC", scaling, files, None
        yield "five times the rows: AUC, 100 segments", scaling, files, "g"
        yield "past 2^32 rows", past_32_bits


def write_files(folder, n):
    paths = [folder / f"{number}.parquet" for number in range(n // ROWS_PER_FILE)]
    folder.mkdir(exist_ok=True)
    for number, path in enumerate(paths):
        if not path.exists():
            g = data.keys(ROWS_PER_FILE, 100, seed=1000 + number)
            user = data.keys(ROWS_PER_FILE, 2_000_000, seed=2000 + number)
            frame = data.scored(ROWS_PER_FILE, number).drop("logit").with_columns(g, user=user)
            frame.write_parquet(path)
    return paths


def write_flights(folder, n):
    """Files of the flights times 30, each with its scores scaled a little more."""
    frame = real.flights(30).select("y", "s", g="carrier")
    paths = [folder / f"flights-{number}.parquet" for number in range(round(n / len(frame)))]
    for number, path in enumerate(paths):
        if not path.exists():
            frame.with_columns(pl.col("s") * (1 - number * 1e-5)).write_parquet(path)
    return paths


def isolated(function, *arguments):
    """Seconds, peak memory as text, and the result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured, function, *arguments).result()


def median_run(*arguments):
    """Page faults make one run of ours vary by a third."""
    return sorted((isolated(ours, *arguments) for _ in range(3)), key=lambda r: r[0])[1]


def cached(paths):
    """The paths, after a read: the peers' memory use pushes them out of the page cache."""
    pl.scan_parquet(paths).select(pl.max("y", "s", "g")).collect()
    return paths


def measured(function, *arguments):
    start = perf_counter()
    result = function(*arguments)
    return perf_counter() - start, f"{peak_bytes() / 1e6:,.0f} MB", result


def peak_bytes():
    status = Path("/proc/self/status")  # On Linux, `getrusage` would count the parent's peak.
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def report(case, way, ours, peer="", ratio=""):
    print(f"| {case} | {way} | {seconds(ours[0])}, {ours[1]} | {peer} | {ratio} |", flush=True)


def ours(paths, method, options, memory_limit="500MB"):
    engine = polars_roc.LocalEngine(memory_limit=memory_limit)
    call = getattr(pl.scan_parquet(paths).roc, method)
    return call("y", "s", engine=engine, **options).collect()


def polars_query(paths, by):
    keys = [by] if by else []
    tally = pl.scan_parquet(paths).group_by(*keys, "s").agg(pos=pl.sum("y"), rows=pl.len())
    pos, neg = pl.col("pos").cast(pl.Float64), (pl.col("rows") - pl.col("pos")).cast(pl.Float64)
    auc = ((pos * (neg.cum_sum() - neg / 2)).sum() / (pos.sum() * neg.sum())).alias("auc")
    ordered = tally.sort("s")
    return (ordered.group_by(by).agg(auc) if by else ordered.select(auc)).collect()["auc"].mean()


def polars_rank(paths, by):
    from tests.benchmarks.peers import rank_formula

    return rank_formula(pl.scan_parquet(paths), by)


def bearings(paths, by):
    import polarbearings

    scan, auc = pl.scan_parquet(paths), polarbearings.roc_auc("y", "s").alias("auc")
    return (scan.group_by(by).agg(auc) if by else scan.select(auc)).collect()["auc"].mean()


def duck(paths, by):
    import duckdb

    query = f"""
        with tally as (
            select {by or 0} as g, s, sum(y::int)::double as pos, sum(1 - y::int)::double as neg
            from read_parquet($paths) group by all),
        placed as (
            select *, sum(neg) over (partition by g order by s) - neg / 2 as below from tally)
        select avg(auc) from (
            select sum(pos * below) / (sum(pos) * sum(neg)) as auc from placed group by g)
    """
    with tempfile.TemporaryDirectory(dir="/var/tmp") as spill:
        connection = duckdb.connect(config={"temp_directory": spill, "memory_limit": "12GB"})
        connection.execute("set enable_progress_bar = false")
        return connection.execute(query, {"paths": list(map(str, paths))}).fetchone()[0]


def against_peers(case, files, by):
    own = median_run(cached(files()), "auc", {"by": by})
    report(case, "scan, default limit", median_run(files(), "auc", {"by": by}, None))
    peers = {"Polars group-by": polars_query, "rank formula": polars_rank}
    for name, peer in (peers | {"polarbearings": bearings, "DuckDB": duck}).items():
        elapsed, memory, result = isolated(peer, cached(files()), by)
        np.testing.assert_allclose(result, own[2]["auc"].mean(), 1e-9, err_msg=name)
        report(
            case, "scan", own, f"{seconds(elapsed)}, {memory} {name}", f"{elapsed / own[0]:.1f}x"
        )


def alone(case, files, method, options):
    report(case, "scan", isolated(ours, files(), method, options))


def scaling(case, files, by):
    """Reads each file five times, which gives the same AUC."""
    once, five = (isolated(ours, files() * copies, "auc", {"by": by}) for copies in (1, 5))
    np.testing.assert_allclose(five[2]["auc"], once[2]["auc"], 1e-15)
    report(
        case, "scan", five, f"{seconds(once[0])} for a fifth", f"{five[0] / once[0]:.1f}x as long"
    )


def generated_stream():
    frame = pl.DataFrame(
        {"y": np.repeat([1, 1, 0, 0], [3, 1, 1, 3]) > 0, "s": [1, 1, 1, 0, 1, 0, 0, 0]}
    )
    batch, repeats = frame[np.tile(np.arange(8), 2**19)], 2**11 + 1
    scan = pl.io.plugins.register_io_source(lambda *_: iter([batch] * repeats), schema=batch.schema)
    engine = polars_roc.LocalEngine(memory_limit="500MB")
    found = scan.roc.auc("y", "s", engine=engine).collect().row(0)
    assert found == (0.75, 2**32 + 2**21, 2**32 + 2**21), found


def past_32_bits(case):
    report(case, "stream", isolated(generated_stream))


def dask_query(paths):
    from distributed import Client, LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1.5GB"}
    with (
        LocalCluster(
            host="127.0.0.1", dashboard_address=None, env={"POLARS_MAX_THREADS": "1"}, **settings
        ) as cluster,
        Client(cluster) as client,
    ):
        parts, engine = [pl.scan_parquet(path) for path in paths], polars_roc.DaskEngine(client)
        client.run(import_module, "polars_roc.engines._worker")
        start = perf_counter()
        result = polars_roc.roc(parts).auc("y", "s", by="g", engine=engine).collect()
        return perf_counter() - start, result


def on_dask(case, files):
    local = median_run(cached(files()), "auc", {"by": "g"})
    _, memory, (elapsed, result) = isolated(dask_query, files())
    assert result.equals(local[2])
    ratio = f"{elapsed / local[0]:.1f}x as long"
    report(
        case, "2 workers", (elapsed, f"{memory} in the client"), f"{seconds(local[0])} local", ratio
    )
