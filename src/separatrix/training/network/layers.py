"""A feed-forward network as a plain record, and its derivatives by backpropagation."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from separatrix.arrays import Floats, Matrix
from separatrix.maths.activations import ACTIVATIONS, activate, activation_slope
from separatrix.matrix.standardization import Standardization


@dataclass(frozen=True)
class Network:
    """Each layer is a matrix with a column for each unit: its intercept, then its weights on the layer before.

    The last layer gives the scores: one for two classes, or else one for each. A linear model has only that layer.
    """

    layers: tuple[Floats, ...]
    activation: str

    @classmethod
    def random(
        cls, inputs: int, hidden: tuple[int, ...], activation: str, random: np.random.Generator, scores: int = 1
    ) -> Self:
        """Weights that give standardised inputs a score of about unit size in every layer."""
        gain = {"tanh": 1.0, "relu": 1.4, "identity": 1.0}.get(activation, 2.0)
        layers = []
        for before, units in pairwise((inputs, *hidden, scores)):
            layer = random.normal(size=(before + 1, units)) * gain / np.sqrt(before)
            layer[0] = random.normal(size=units) * 0.5 * gain
            layers.append(layer)
        layers[-1][0] = 0
        layers[-1] *= 0.5
        return cls(tuple(layers), activation)

    @classmethod
    def linear(cls, coefficients: Floats) -> Self:
        """From the intercept and then the weights."""
        return cls((coefficients.reshape(len(coefficients), -1),), "tanh")

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(layer.shape[1] for layer in self.layers[:-1])

    @property
    def last_layer(self) -> Floats:
        """A vector if it has one unit."""
        return self.layers[-1][:, 0] if self.layers[-1].shape[1] == 1 else self.layers[-1]

    @property
    def flat(self) -> Floats:
        return np.concatenate([layer.ravel() for layer in self.layers])

    @property
    def is_weight(self) -> Floats:
        """1 for each weight in `flat` and 0 for each intercept, which no penalty touches."""
        return np.concatenate([np.arange(layer.size) >= layer.shape[1] for layer in self.layers]).astype(float)

    def with_flat(self, flat: Floats) -> Self:
        layers, first = [], 0
        for layer in self.layers:
            layers.append(flat[first : first + layer.size].reshape(layer.shape))
            first += layer.size
        return type(self)(tuple(layers), self.activation)

    def in_user_units(self, standardization: Standardization) -> Self:
        return type(self)((standardization.to_user_units(self.layers[0]), *self.layers[1:]), self.activation)

    def standardised(self, standardization: Standardization) -> Self:
        """The inverse of `in_user_units`."""
        return type(self)((standardization.from_user_units(self.layers[0]), *self.layers[1:]), self.activation)

    def outputs(self, X: Matrix) -> list[Floats]:
        """What each hidden layer puts out for each row, and last the scores."""
        kind, outputs, values = ACTIVATIONS[self.activation], [], X
        for layer in self.layers[:-1]:
            values = activate(kind, values @ layer[1:] + layer[0])
            outputs.append(values)
        return [*outputs, values @ (last := self.last_layer)[1:] + last[0]]

    def scores(self, X: Matrix) -> Floats:
        return self.outputs(X)[-1]

    def jacobian(self, X: Floats, outputs: list[Floats], row_factors: Floats) -> Floats:
        """How each row's scores, times their factors, change with each number in `flat`. A row of factors a score."""
        kind, end = ACTIVATIONS[self.activation], sum(layer.size for layer in self.layers)
        # Built parameter by parameter, so that NumPy's inner loops run along the rows.
        jacobian, slopes = np.empty((end, len(X))), np.atleast_2d(row_factors)
        for layer, inputs in reversed(list(zip(self.layers, [X, *outputs], strict=False))):
            part = jacobian[end - layer.size : end].reshape(*layer.shape, len(X))
            across = np.ascontiguousarray(inputs.T)
            part[0] = slopes
            np.multiply(across[:, None, :], slopes, out=part[1:])
            end -= layer.size
            if end:
                slopes = (layer[1:] @ slopes) * activation_slope(kind, across)
        return jacobian.T
