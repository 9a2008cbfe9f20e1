"""What scores mean. Two classes have one score a row, and more classes have a column of scores each."""

import math

import numpy as np

from separatrix.arrays import Floats, Labels
from separatrix.maths.logistic import cross_entropy, cross_entropy_slope, log_odds, sigmoid
from separatrix.maths.softmax import softmax, softmax_loss_and_slope


def score_count(classes: int) -> int:
    return 1 if classes == 2 else classes


def class_numbers(y: Labels) -> Labels:
    """Fit to be used as indices."""
    return y.view(np.int8) if y.dtype == bool else y


def as_labels(numbers: Labels, classes: int) -> Labels:
    return np.asarray(numbers == 1) if classes == 2 else numbers.astype(np.int32)


def predicted(scores: Floats) -> Labels:
    """One score predicts the positive class from zero up. Of several, the first of the highest wins."""
    return scores >= 0 if scores.ndim == 1 else scores.argmax(axis=1).astype(np.int32)


def probabilities(scores: Floats) -> Floats:
    """A column for each class."""
    if scores.ndim == 2:
        return np.ascontiguousarray(softmax(np.ascontiguousarray(scores.T)).T)
    both = np.empty((len(scores), 2))
    both[:, 1] = positive = sigmoid(scores)
    np.subtract(1, positive, out=both[:, 0])
    return both


def log_probabilities(scores: Floats) -> Floats:
    if scores.ndim == 1:
        return -np.column_stack([cross_entropy(scores, 0), cross_entropy(scores, 1)])
    shifted = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def _losses_and_slopes(scores: Floats, y: Labels) -> tuple[Floats, Floats]:
    return softmax_loss_and_slope(scores.T, np.arange(scores.shape[1])[:, None] == y, 1.0)


def losses(scores: Floats, y: Labels) -> Floats:
    """Each row's cross-entropy."""
    return np.asarray(cross_entropy(scores, y)) if scores.ndim == 1 else _losses_and_slopes(scores, y)[0]


def slopes(scores: Floats, y: Labels) -> Floats:
    """The derivatives of that in the scores."""
    return np.asarray(cross_entropy_slope(scores, y)) if scores.ndim == 1 else _losses_and_slopes(scores, y)[1].T


def margins(scores: Floats, y: Labels) -> Floats:
    """By how much each row's own class leads the best other one."""
    if scores.ndim == 1:
        return np.where(y, scores, -scores)
    is_own = np.arange(scores.shape[1]) == y[:, None]
    return np.asarray(scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1))


def baseline_scores(shares: Floats) -> Floats:
    """The scores of one row under the model that knows only these shares of the classes."""
    if len(shares) == 2:
        return np.array(log_odds(float(shares[1])))
    logarithms = np.log(np.maximum(shares, 1e-300))
    return np.asarray(logarithms - logarithms.mean())


def baseline_loss(shares: Floats) -> float:
    """The mean cross-entropy of that model."""
    return -sum(share * math.log(share) for share in shares.tolist() if share > 0)
