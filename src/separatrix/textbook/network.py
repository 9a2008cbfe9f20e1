"""A network, trained by backpropagation. Without a hidden layer, it is logistic regression. y holds 0 or 1."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from separatrix.arrays import Floats
from separatrix.textbook.logistic import sigmoid

type Layers = list[tuple[Floats, Floats]]  # (W, b) for each layer. W has a column for each unit.

# What a hidden unit does to its score z, and the slope of that in terms of the unit's output h.
ACTIVATIONS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "tanh": (np.tanh, lambda h: 1 - h**2),
    "relu": (lambda z: np.maximum(z, 0), lambda h: np.sign(h)),
    "sigmoid": (sigmoid, lambda h: h * (1 - h)),
}


def forward(X: ArrayLike, layers: Layers, activation: str = "tanh") -> tuple[list[Floats], Floats]:
    """What each layer is given, which is X and then each h; and the output's score z."""
    given = [np.asarray(X, float)]
    for W, b in layers[:-1]:
        given.append(ACTIVATIONS[activation][0](given[-1] @ W + b))
    v, c = layers[-1]
    return given, (given[-1] @ v + c).ravel()


def backpropagate(X: ArrayLike, y: ArrayLike, layers: Layers, activation: str = "tanh") -> Layers:
    """The slope of the cost J in each W and b: the chain rule, from the output back."""
    given, z = forward(X, layers, activation)
    slope = (sigmoid(z) - np.ravel(y))[:, None] / len(z)  # ∂J/∂z = (p − y) / m
    gradient: Layers = []
    for (W, _), h in zip(reversed(layers), reversed(given), strict=True):
        gradient.insert(0, (h.T @ slope, slope.sum(axis=0)))
        slope = (slope @ W.T) * ACTIVATIONS[activation][1](h)  # ∂J/∂z of the layer before
    return gradient


def descend(layers: Layers, gradient: Layers, lr: float, l2: float = 0.0) -> Layers:
    """One step against the gradient. The penalty `l2` pulls each W towards zero."""
    return [(W - lr * (dW + l2 * W), b - lr * db) for (W, b), (dW, db) in zip(layers, gradient, strict=True)]


def random_layers(inputs: int, hidden: Sequence[int], activation: str = "tanh", seed: int = 0) -> Layers:
    """Equal weights would make all units learn the same. These give scores of about unit size."""
    random, gain = np.random.default_rng(seed), {"tanh": 1.0, "relu": 1.4, "sigmoid": 2.0}[activation]
    layers = []
    for before, units in pairwise((inputs, *hidden, 1)):
        W = random.normal(size=(before + 1, units))[1:] * gain / np.sqrt(before)
        layers.append((W, random.normal(size=units) * gain / 2))
    return [*layers[:-1], (layers[-1][0] / 2, np.zeros(1))]


def train_network(
    X: ArrayLike, y: ArrayLike, layers: Layers, epochs: int, lr: float, activation: str = "tanh"
) -> Layers:
    """The layers after `epochs` steps, each on all the points."""
    for _ in range(epochs):
        layers = descend(layers, backpropagate(X, y, layers, activation), lr)
    return layers
