"""Logistic regression. X has a row for each example, and y holds 0 or 1."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from separatrix.arrays import Floats
from separatrix.maths import logistic


def sigmoid(z: ArrayLike) -> Any:
    """1 / (1 + e^−z)"""
    return logistic.sigmoid(np.asarray(z, float))


def predict(X: ArrayLike, W: ArrayLike, b: ArrayLike) -> Any:
    """σ(XW + b): each example's probability of being positive."""
    return sigmoid(np.asarray(X, float) @ np.asarray(W, float) + b)


def compute_cost(X: ArrayLike, y: ArrayLike, W: ArrayLike, b: ArrayLike) -> float:
    """The mean of −y·ln(p) − (1 − y)·ln(1 − p), where p is the prediction."""
    return float(np.mean(logistic.cross_entropy(*_scores_and_labels(X, y, W, b))))


def compute_gradient(X: ArrayLike, y: ArrayLike, W: ArrayLike, b: ArrayLike) -> tuple[Floats, float]:
    """The cost's slope in W and in b: Xᵀ·err / m and the mean of err, where err = σ(XW + b) − y."""
    errors = logistic.cross_entropy_slope(*_scores_and_labels(X, y, W, b))
    return np.asarray(X, float).T @ errors / len(errors), float(np.mean(errors))


def gradient_descent(
    X: ArrayLike, y: ArrayLike, W: ArrayLike, b: ArrayLike, epochs: int, lr: float
) -> tuple[Floats, float]:
    """W and b after `epochs` steps against the gradient, each `lr` times its size. Prints every 100th."""
    weights, intercept = np.array(W, float), np.asarray(b, float).item()
    for epoch in range(epochs):
        if epoch % 100 == 0:
            cost = compute_cost(X, y, weights, intercept)
            print(f"epoch {epoch:5d}  W = {np.round(weights.ravel(), 4)}  b = {intercept:.4f}  cost = {cost:.6f}")
        slope_in_W, slope_in_b = compute_gradient(X, y, weights, intercept)
        weights = weights - lr * slope_in_W
        intercept = intercept - lr * slope_in_b
    return weights, intercept


def _scores_and_labels(X: ArrayLike, y: ArrayLike, W: ArrayLike, b: ArrayLike) -> tuple[Floats, Floats]:
    """In the same shape, or a column against a row would broadcast to a square without complaint."""
    scores, labels = np.asarray(X, float) @ np.asarray(W, float) + b, np.asarray(y, float)
    if labels.size != scores.size or not np.all((labels >= 0) & (labels <= 1)):
        raise ValueError("y must hold a 0 or a 1 for each row of X.")
    return scores, labels.reshape(scores.shape)
