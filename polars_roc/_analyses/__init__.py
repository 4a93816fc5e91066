"""The methods that take any metric, and name none."""
