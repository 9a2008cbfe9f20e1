"""The loss as the solvers see it: its value, slope and curvature in the scores, summed over a chunk of rows."""

from dataclasses import dataclass

import numpy as np

from separatrix.arrays import Floats
from separatrix.kernels.logistic import add_loss_and_gradient
from separatrix.kernels.rows import batch_height, kernel_view, read_only
from separatrix.kernels.softmax import add_intercepts_and_find_slopes
from separatrix.maths.logistic import cross_entropy_and_slope, sigmoid_slope
from separatrix.maths.softmax import softmax_loss_and_slope
from separatrix.matrix.chunk import Chunk


class LogisticLoss:
    """The cross-entropy of one score a row."""

    scores = 1

    @staticmethod
    def value_and_gradient(chunk: Chunk, coefficients: Floats) -> Floats:
        """The summed loss, then its slope in each coefficient. The intercept comes first."""
        X, intercept, sums = chunk.X, float(coefficients[0]), np.zeros(len(coefficients) + 1)
        xp, weights = X.xp, X.put(coefficients[1:], X.precision)
        if X.compiled:
            y, row_weights, gradient = read_only(chunk.y), read_only(chunk.weights), np.zeros(X.width, X.precision)
            view, batch = kernel_view(X.values), batch_height(X.values)
            add_loss_and_gradient(view, y, row_weights, read_only(weights), intercept, batch, sums, gradient)
            sums[2:] = gradient
            return sums
        labels, row_weights = chunk.resident or (chunk.y, chunk.weights)
        values, y = X.as_type(X.precision), xp.astype(labels, xp.float64)
        losses, errors = cross_entropy_and_slope(xp.astype(values @ weights, xp.float64, copy=False) + intercept, y, xp)
        errors *= row_weights
        sums[0] = float(row_weights @ losses)
        sums[1] = float(xp.sum(errors))
        sums[2:] = X.get(values.T @ xp.astype(errors, X.precision, copy=False))
        return sums

    @staticmethod
    def curvatures(chunk: Chunk, scores: Floats) -> Floats:
        """Each row's weight · σ′(z). A very wrong row keeps a trace of it, or Newton's step would be infinite."""
        if np.abs(scores).max(initial=0) > 30:
            scores = np.maximum(chunk.signs * scores, -30)
        return np.asarray(chunk.weights * sigmoid_slope(scores))


@dataclass(frozen=True)
class SoftmaxLoss:
    """The cross-entropy of one score a class."""

    scores: int

    def value_and_gradient(self, chunk: Chunk, coefficients: Floats) -> Floats:
        """`coefficients` has a column for each class. The slopes follow the loss row by row, the intercepts' first."""
        X, xp, sums = chunk.X, chunk.X.xp, np.zeros(1 + coefficients.size)
        weights, intercepts = X.put(coefficients[1:], X.precision), X.put(coefficients[0], X.precision)
        slopes, is_small = sums[1:].reshape(coefficients.shape), xp is not np or len(chunk.y) * self.scores < 2**20
        all_labels, all_counts = chunk.beside_X()
        for span, part in [(slice(None), X)] if is_small else X.in_parts(self.scores):
            errors = part.transposed_product(weights)
            labels, counts = all_labels[span], all_counts[span]
            if X.compiled:
                sums[0] += add_intercepts_and_find_slopes(errors, intercepts, read_only(labels), read_only(counts))
            else:
                is_own = X.put(np.arange(self.scores)[:, None], xp.int32) == labels
                losses, errors = softmax_loss_and_slope(errors + intercepts[:, None], is_own, counts, xp)
                sums[0] += float(counts @ losses)
            slopes[0] += X.get(xp.sum(errors, axis=1))
            slopes[1:] += X.get(part.as_type(X.precision).T @ errors.T)
        return sums


type Loss = LogisticLoss | SoftmaxLoss


def loss_for(classes: int) -> Loss:
    return LogisticLoss() if classes == 2 else SoftmaxLoss(classes)
