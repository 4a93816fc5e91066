"""Choose the few points of a curve that keep its shape.

A curve's progress from (0, 0) to (1, 1) is measured on the linear and the logarithmic scale of
both rates at once, and divided into equal cells. The logarithms keep a log FPR axis accurate,
and precision with it, since its logit is log(tp) - log(fp). The first point of each cell is
kept. Where one step skips a cell, the point before it is kept too, in the skipped cell's place.
Each point's cell follows from the point alone, so blocks and engines cannot change the choice.
"""

import numpy as np

from polars_roc._util.arrays import Array

# The shares of a curve's progress. The linear one counts for each rate, so that they sum to 1.
_LINEAR, _LOG_FPR, _LOG_TPR = 0.3, 0.25, 0.15


def cells(fpr: Array, tpr: Array, n_neg: Array, n_pos: Array, n_cells: int) -> Array:
    """Return each point's cell: 0 at the origin, and below `n_cells` everywhere."""
    progress = _LINEAR * (fpr + tpr)
    progress += np.log1p(fpr * n_neg) * (_LOG_FPR / np.log1p(np.maximum(n_neg, 1)))
    progress += np.log1p(tpr * n_pos) * (_LOG_TPR / np.log1p(np.maximum(n_pos, 1)))
    progress *= n_cells
    return np.minimum(progress.astype(np.int32), n_cells - 1)


def select(advance: Array) -> Array:
    """Return a mask of the points to keep, given by how many cells each one advances."""
    keep: Array = advance > 0
    keep[:-1] |= advance[1:] > 1
    return keep
