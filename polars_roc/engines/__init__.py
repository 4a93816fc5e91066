"""Engines decide where blocks and sums come from: memory, a spill file or a Dask cluster."""
