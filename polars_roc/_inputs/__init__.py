"""The rules for labels, scores, weights, segments and options."""
