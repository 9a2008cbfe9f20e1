"""The losses of many fits on the same rows. Each score is overwritten by the weighted loss's slope in it.

Fit k takes its labels from row `targets[k]` of their table, and its weights from row `folds[k]` of theirs. The scores
are those of the rows of X from `first` on.
"""

from typing import Any

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.kernels import kernel, scalar
from separatrix.kernels.softmax import scores_to_slopes
from separatrix.maths.logistic import cross_entropy_and_slope


@kernel
def find_logistic_slopes(
    scores: Floats, intercepts: Floats, labels: Any, weights: Floats, targets: Indices, folds: Indices, first: int
) -> Floats:
    losses, end = np.empty(len(targets)), first + scores.shape[1]
    for fit in range(len(targets)):
        own, y, counts, loss = scores[fit], labels[targets[fit], first:end], weights[folds[fit], first:end], 0.0
        intercept = np.float64(intercepts[fit])
        for row in range(len(own)):
            own_loss, slope = cross_entropy_and_slope(own[row] + intercept, np.float64(y[row]), scalar)
            loss += counts[row] * own_loss
            error = counts[row] * slope
            own[row] = error if abs(error) > 1e-30 else 0.0  # products with subnormal numbers are very slow
        losses[fit] = loss
    return losses


@kernel
def find_softmax_slopes(
    scores: Floats, intercepts: Floats, labels: Any, weights: Floats, targets: Indices, folds: Indices, first: int
) -> Floats:
    losses, end, classes = np.empty(len(targets)), first + scores.shape[1], len(scores) // len(targets)
    for at in range(len(scores)):
        for row in range(scores.shape[1]):
            scores[at, row] += intercepts[at]
    for fit in range(len(targets)):
        own = scores[fit * classes : (fit + 1) * classes]
        losses[fit] = scores_to_slopes(own, labels[targets[fit], first:end], weights[folds[fit], first:end])
    return losses
