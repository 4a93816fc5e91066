"""From a metric's influences to variances, intervals, tests and resamples."""
