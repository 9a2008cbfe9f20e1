"""The sigmoid and the cross-entropy, as functions of the score z = w·x + b and the label y in {0, 1}."""

import math
from typing import Any

import numpy as np


def sigmoid(z: Any, xp: Any = np) -> Any:
    """σ(z) = 1 / (1 + e^−z), arranged so that the exponential never exceeds 1."""
    decay = xp.exp(-xp.abs(z))
    return xp.maximum(decay, xp.sign(z)) / (1 + decay)  # the numerator is 1 from z = 0 up


def sigmoid_slope(z: Any, xp: Any = np) -> Any:
    """σ′(z) = σ(z)·(1 − σ(z)). This is also the second derivative of the cross-entropy."""
    decay = xp.exp(-xp.abs(z))
    return decay / (1 + decay) ** 2


def cross_entropy(z: Any, y: Any, xp: Any = np) -> Any:
    """−y·ln σ(z) − (1 − y)·ln(1 − σ(z)).

    That equals ln(1 + e^z) − y·z, which is finite for every score, so no epsilon has to guard a logarithm.
    """
    _, miss, decay = _parts(z, y, xp)
    return _loss(z, miss, decay, xp)


def cross_entropy_slope(z: Any, y: Any, xp: Any = np) -> Any:
    """The derivative of the cross-entropy in z: σ(z) − y, the predicted probability minus the label."""
    side, miss, decay = _parts(z, y, xp)
    return _slope(side, miss, decay)


def cross_entropy_and_slope(z: Any, y: Any, xp: Any = np) -> tuple[Any, Any]:
    """Both, for the price of one exponential."""
    side, miss, decay = _parts(z, y, xp)
    return _loss(z, miss, decay, xp), _slope(side, miss, decay)


def _parts(z: Any, y: Any, xp: Any) -> tuple[Any, Any, Any]:
    """The sign of z; the predicted class minus y; and e^−|z|.

    A right row has a `miss` of exactly 0, so its small loss and slope are not rounded away, as σ(z) − 1 would be.
    """
    side = xp.sign(z)
    return side, 0.5 * side + (0.5 - y), xp.exp(-xp.abs(z))


def _loss(z: Any, miss: Any, decay: Any, xp: Any) -> Any:
    return miss * z + xp.log1p(decay)


def _slope(side: Any, miss: Any, decay: Any) -> Any:
    return miss - side * (decay / (1 + decay))


def log_odds(share: float) -> float:
    """The inverse of the sigmoid. A share that has been rounded to 0 or 1 counts as the nearest one short of it."""
    share = min(max(share, math.ulp(0)), math.nextafter(1, 0))
    return math.log(share) - math.log1p(-share)


def entropy(share: float) -> float:
    """The mean cross-entropy of always guessing the class share: ln 2 for balanced classes."""
    return -sum(part * math.log(part) for part in (share, 1 - share) if part > 0)
