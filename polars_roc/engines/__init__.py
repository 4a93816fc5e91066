"""Engines decide where sorted blocks come from: memory, spill files or a Dask cluster."""
