"""The logistic loss and its gradient in one pass over the rows."""

from typing import Any

import numpy as np

from separatrix.arrays import Floats, Mask
from separatrix.kernels import kernel, scalar
from separatrix.kernels.rows import add_rows, add_scores, row_at
from separatrix.maths.logistic import cross_entropy_and_slope


@kernel
def add_loss_and_gradient(
    X: Any, y: Mask, row_weights: Floats, weights: Floats, intercept: float, height: int, sums: Floats, gradient: Floats
) -> None:
    """Add the loss to sums[0], its slope in the intercept to sums[1], and its slope in the weights to `gradient`.

    The two products are in the precision of `weights` and `gradient`. They take `height` rows at a time.
    """
    rows, labels, counts = np.empty(height, np.uint32), np.empty(height), np.empty(height)
    scores, errors = np.empty(height), np.empty(height)
    for first in range(0, len(y), height):
        batch = rows[: len(y) - first]
        for at in range(len(batch)):
            batch[at], scores[at] = row_at(X, first + at, len(y)), intercept
        for at, row in enumerate(batch):
            labels[at], counts[at] = y[row], row_weights[row]
        add_scores(X, batch, weights, scores[: len(batch)])
        loss = total_error = 0.0
        for at in range(len(batch)):
            own_loss, slope = cross_entropy_and_slope(scores[at], labels[at], scalar)
            loss += counts[at] * own_loss
            errors[at] = counts[at] * slope
            total_error += errors[at]
        add_rows(X, batch, errors[: len(batch)], gradient)
        sums[0] += loss
        sums[1] += total_error
