"""The path without a sort: sums by segment, bin and class."""
