"""The two ways from rows to numbers: a ranking, which sorts, and sums, which do not."""
