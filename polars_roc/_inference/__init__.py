"""Estimates with their covariance, and the intervals, tests and resamples that follow."""
