"""The perceptron. x is one point or a row for each, and y is +1 or −1."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from separatrix.arrays import Floats

DIGITS = 12  # Without rounding, 0.1 + 0.2 − 0.3 is not 0, and a point on the boundary could pass for right.


def score(x: Floats, w: Floats, b: float) -> Any:
    """z = w·x + b"""
    return np.round(x @ w + b, DIGITS)


def is_wrong(x: Floats, y: Any, w: Floats, b: float) -> Any:
    """A point on the boundary is wrong too."""
    return y * score(x, w, b) <= 0


def perceptron_update(x: Floats, y: float, w: Floats, b: float, lr: float = 1.0) -> tuple[Floats, float]:
    """Turn the line towards this point."""
    return np.round(w + lr * y * x, DIGITS), round(b + lr * y, DIGITS)


def train_perceptron(X: ArrayLike, y: ArrayLike, epochs: int = 100, lr: float = 1.0) -> tuple[Floats, float]:
    """w and b, once no point is wrong or the epochs are over. A label of 0 is taken as −1."""
    points, signs = np.asarray(X, float), np.where(np.ravel(y) > 0, 1.0, -1.0)
    w: Floats = np.zeros(points.shape[1])
    b = 0.0
    for _ in range(epochs):
        for x, sign in zip(points, signs.tolist(), strict=True):
            if is_wrong(x, sign, w, b):
                w, b = perceptron_update(x, sign, w, b, lr)
        if not is_wrong(points, signs, w, b).any():
            break
    return w, b
