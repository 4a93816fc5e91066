"""The metrics: for each its name, range and better way, how to compute it, and its influence."""
