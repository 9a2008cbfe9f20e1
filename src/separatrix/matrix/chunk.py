"""A block of X, together with the targets and weights of its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix.arrays import Floats, Indices, Labels, Matrix
from separatrix.matrix.block import Block
from separatrix.matrix.layouts import block_of


@dataclass(frozen=True)
class Chunk:
    X: Block
    y: Labels
    weights: Floats
    start: int = 0  # the index of its first row
    resident: tuple[Any, Any] | None = None  # y and the weights on X's device, so that no pass has to send them

    def beside_X(self) -> tuple[Any, Any]:
        """The labels, as whole numbers, and the weights."""
        return self.resident or (self.X.put(self.y, self.X.xp.int32), self.X.put(self.weights, self.X.xp.float64))

    @property
    def span(self) -> slice:
        """Where these rows lie among all the rows."""
        return slice(self.start, self.start + len(self.y))

    @property
    def signs(self) -> Floats:
        """The labels of two classes as +1 and −1."""
        return 2.0 * self.y - 1

    def take(self, indices: Indices) -> Chunk:
        return Chunk(self.X.take(indices), self.y[indices], self.weights[indices])


def chunk_of(X: Matrix, y: Labels, weights: Floats | None = None, start: int = 0) -> Chunk:
    return Chunk(block_of(X), y, np.broadcast_to(1.0, len(y)) if weights is None else weights, start)
