"""The softmax loss and its slopes in the scores, for many rows at once."""

from typing import Any

import numpy as np

from separatrix.arrays import Floats
from separatrix.kernels import helper, kernel, scalar


@helper
def scores_to_slopes(scores: Floats, labels: Any, row_weights: Floats) -> float:
    """`scores` has a row for each class. Each becomes the weighted loss's slope in it. Returns that loss, summed.

    Every loop runs along the rows of X, so that the compiler can take several at a time.
    """
    count = scores.shape[1]
    highest, own, others, loss = scores[0].copy(), np.zeros(count), np.zeros(count), 0.0
    for label in range(1, len(scores)):
        for row in range(count):
            highest[row] = max(highest[row], scores[label, row])
    least = -60.0 if scores.itemsize == 4 else -700.0  # anything smaller would be subnormal, and very slow
    for label in range(len(scores)):
        for row in range(count):
            shifted = np.float64(scores[label, row] - highest[row])
            power = scalar.exp(max(shifted, least)) if labels[row] != label else 0.0
            own[row] += shifted if labels[row] == label else 0.0
            others[row] += power
            scores[label, row] = power
    for row in range(count):
        total = others[row] + scalar.exp(max(own[row], -700.0))
        near_one = scalar.log1p(min(others[row], 1.0))
        loss += row_weights[row] * (near_one if own[row] == 0 and others[row] <= 1 else np.log(total) - own[row])
        own[row] = row_weights[row] / total
    for label in range(len(scores)):
        for row in range(count):
            scores[label, row] = own[row] * (scores[label, row] if labels[row] != label else -others[row])
    return loss


@kernel
def add_intercepts_and_find_slopes(scores: Floats, intercepts: Floats, labels: Any, row_weights: Floats) -> float:
    for label in range(len(scores)):
        for row in range(scores.shape[1]):
            scores[label, row] += intercepts[label]
    return scores_to_slopes(scores, labels, row_weights)
