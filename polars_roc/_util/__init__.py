"""Helpers that know nothing of ROC curves: arrays, series, threads, text, unstable Polars calls."""
