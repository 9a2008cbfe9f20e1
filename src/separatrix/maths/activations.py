"""What a hidden unit does to its score. Slopes are written in terms of the unit's output."""

from typing import Any

import numpy as np

from separatrix.maths.logistic import sigmoid

# Activations go by number, which compiled code can branch on.
TANH, RELU, SIGMOID, IDENTITY = range(4)
ACTIVATIONS = {"tanh": TANH, "relu": RELU, "sigmoid": SIGMOID, "logistic": SIGMOID, "identity": IDENTITY}


def activate(kind: int, z: Any, xp: Any = np) -> Any:
    if kind == TANH:
        return xp.tanh(z)
    if kind == RELU:
        return xp.where(z > 0, z, xp.zeros_like(z))
    if kind == IDENTITY:
        return z
    return sigmoid(z, xp)


def activation_slope(kind: int, output: Any, xp: Any = np) -> Any:
    one = xp.ones_like(output)
    if kind == TANH:
        return one - output * output
    if kind == RELU:
        return xp.where(output > 0, one, xp.zeros_like(output))
    if kind == IDENTITY:
        return one
    return output * (one - output)
