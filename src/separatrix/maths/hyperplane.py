"""A linear decision boundary."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from separatrix.arrays import Floats


def default_names(width: int) -> tuple[str, ...]:
    return tuple(f"x{column + 1}" for column in range(width))


def beside_intercept(names: Sequence[str]) -> tuple[str, ...]:
    """The names of the intercept and the columns. A column that is itself called "intercept" gives way."""
    spare = next(name for number in count(2) if (name := f"intercept_{number}") not in names)
    return ("intercept", *(spare if name == "intercept" else name for name in names))


@dataclass(frozen=True, eq=False)
class Hyperplane:
    """The points where z = weights · x + intercept is zero. The positive class lies where z ≥ 0."""

    weights: Floats
    intercept: float
    names: tuple[str, ...] = ()

    @classmethod
    def from_coefficients(cls, coefficients: Floats, names: Sequence[str] = ()) -> Self:
        """From one vector that holds the intercept and then the weights."""
        return cls(coefficients[1:], float(coefficients[0]), tuple(names))

    @property
    def threshold(self) -> float:
        """The value that weights · x must reach for the positive class."""
        return -self.intercept

    @property
    def _length(self) -> float:
        length = math.hypot(*self.weights)
        if not length:
            raise ValueError("Every weight is zero, so there is no boundary: all points get the same score.")
        return length

    @property
    def unit_normal(self) -> Floats:
        """The direction straight across the boundary, towards the positive class."""
        return self.weights / self._length

    def score(self, X: ArrayLike) -> Floats:
        return np.asarray(X, np.float64) @ self.weights + self.intercept

    def signed_distance(self, X: ArrayLike) -> Floats:
        """From a point, or each row, to the boundary: positive on the positive side."""
        return self.score(X) / self._length

    def equation(self, digits: int = 4, most_terms: int | None = None) -> str:
        """Such as `2·x1 − 0.5·x2 + 1 = 0`."""
        names = self.names or default_names(len(self.weights))
        used = np.flatnonzero(self.weights)
        parts = [(self.weights[column], f"·{names[column]}") for column in used[:most_terms]]
        pieces = [f"{'−' if value < 0 else '+'} {abs(value):.{digits}g}{name}" for value, name in parts]
        if len(parts) < len(used):
            pieces.append(f"+ … ({len(used) - len(parts):,} more terms)")
        if self.intercept or not pieces:
            pieces.append(f"{'−' if self.intercept < 0 else '+'} {abs(self.intercept):.{digits}g}")
        text = " ".join(pieces)
        return (text[2:] if text[0] == "+" else f"−{text[2:]}") + " = 0"

    def __str__(self) -> str:
        return self.equation()
