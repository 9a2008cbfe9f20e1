"""What the objectives of two and of several classes share: the coordinates, the penalty and the pass over the rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.maths.scores import baseline_scores
from separatrix.matrix.block import Block
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import Rows
from separatrix.matrix.standardization import Standardization
from separatrix.training.factoring import Solver
from separatrix.training.loss import Loss

type Weigh = Callable[[Chunk], Floats]
# Given a factor, a solver for AᵀDA + factor·ridge. Its argument has the columns along the last axis.
type Inverses = Callable[[float], Solver]


@dataclass(frozen=True)
class LinearObjective(ABC):
    """f(θ) = Σ weight · loss(θ·a, y) + ½ Σ ridge · θ², over the standardised rows a.

    θ holds only the `free` parameters. The others stay at zero, which is how a column or the intercept is left out.
    With several scores a row, θ is flat, and holds each free parameter's entries side by side.
    """

    rows: Rows
    standardization: Standardization
    free: Indices
    ridge: Floats  # for each free parameter
    loss: Loss
    in_float64: bool = False  # whatever the precision of the rows

    @property
    def size(self) -> int:
        return len(self.free) * self.loss.scores

    @property
    def weights(self) -> slice:
        """Where the free parameters are weights, and not the intercept."""
        return slice(int(self.standardization.has_intercept), None)

    @cached_property
    def is_penalised(self) -> bool:
        return len(ridge := self.ridge[self.weights]) > 0 and bool(ridge.all())

    @property
    def is_float32(self) -> bool:
        return self.rows.single_precision and not self.in_float64

    def widened(self) -> Self:
        return replace(self, in_float64=True) if self.is_float32 else self

    @cached_property
    def origin(self) -> Floats:
        """Columns this far from zero are shifted before any product, which would otherwise cancel away."""
        return self.standardization.far_centre(100 if self.rows.single_precision else 1e4)

    @cached_property
    def _near(self) -> Standardization:
        """The same coordinates, for rows that have been shifted to the origin."""
        return Standardization(self.standardization.centre - self.origin, self.standardization.scale)

    @cached_property
    def _shifted(self) -> Callable[[Chunk], Chunk]:
        """It travels to Dask's workers, so it must not refer to the rows."""
        origin, in_float64 = self.origin, self.in_float64
        if not (in_float64 or origin.any()):
            return lambda chunk: chunk
        return lambda chunk: replace(chunk, X=(chunk.X.widened() if in_float64 else chunk.X).shifted(origin))

    @cached_property
    def _passed(self) -> Rows:
        """The rows, as the loss goes through them. That of two classes is one read, unless X is shifted or widened."""
        is_copied = self.origin.any() or (self.in_float64 and self.rows.single_precision)
        return self.rows if is_copied or self.loss.scores > 1 else self.rows.for_one_read

    def shaped(self, point: Floats) -> Floats:
        """With a column for each score, if there are several."""
        return point if self.loss.scores == 1 else point.reshape(-1, self.loss.scores)

    def padded(self, point: Floats) -> Floats:
        """With zeros for the parameters that are not free. Also pads a matrix, by rows."""
        if len(point) > self.rows.width:
            return point
        parameters = np.zeros((self.rows.width + 1, *point.shape[1:]))
        parameters[self.free] = point
        return parameters

    def coefficients(self, point: Floats) -> Floats:
        return self.standardization.to_user_units(self.padded(self.shaped(point)))

    def point_of(self, coefficients: Floats) -> Floats:
        return self.standardization.from_user_units(coefficients)[self.free].ravel()

    def baseline(self) -> Floats:
        """The best model that ignores the columns."""
        point, shares = np.zeros(self.size), self.rows.class_shares
        if self.standardization.has_intercept:
            self.shaped(point)[0] = baseline_scores(np.append(shares, [0.0] * (self.loss.scores - len(shares))))
        return point

    def scorer(self, point: Floats) -> Callable[[Chunk], Floats]:
        return self.scorer_of(self.shaped(point))

    def scorer_of(self, parameters: Floats) -> Callable[[Chunk], Floats]:
        """With a row for each free parameter, and any number of columns."""
        coefficients, shifted = self._near.to_user_units(self.padded(parameters)), self._shifted
        return lambda chunk: shifted(chunk).X.quick_scores(coefficients[1:]) + coefficients[0]

    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        shaped, shifted, loss = self.shaped(point), self._shifted, self.loss
        coefficients = self._near.to_user_units(self.padded(shaped))
        sums = self._passed.total(lambda chunk: loss.value_and_gradient(shifted(chunk), coefficients))
        pull = (self.ridge * shaped.T).T.ravel()
        return float(sums[0] + pull @ point / 2), self.standard_gradient(self.shaped(sums[1:])).ravel() + pull

    def gradients(self, errors: Floats) -> Floats:
        """Aᵀ · errors, where each column of those holds a weighted slope of the loss for every row."""
        shifted = self._shifted

        def of_chunk(chunk: Chunk) -> Floats:
            X, own = shifted(chunk).X, errors[chunk.span]
            return np.vstack([own.sum(axis=0), X.get(X.as_type(X.precision).T @ X.put(own, X.precision))])

        return self.standard_gradient(self.rows.total(of_chunk))

    def standard_gradient(self, shifted_gradient: Floats) -> Floats:
        """It overwrites its argument."""
        weights = shifted_gradient[1:]
        weights -= np.multiply.outer(self._near.centre, shifted_gradient[0])
        np.divide(weights.T, self._near.scale, out=weights.T)
        return shifted_gradient if len(self.free) > self.rows.width else shifted_gradient[self.free]

    def row_maker(self) -> Callable[[Block], Floats]:
        """It gives a block's rows a, dense and in the free parameters."""
        centre, scale, free = self.standardization.centre, self.standardization.scale, self.free

        def standard_rows(block: Block) -> Floats:
            rows = np.ones((block.height, len(scale) + 1), order="F")
            np.divide(block.dense() - centre, scale, out=rows[:, 1:])
            return rows if len(free) > len(scale) else rows[:, free]

        return standard_rows

    @abstractmethod
    def information(self, point: Floats, share: float = 1.0, exact: bool = True) -> Floats:
        """The Hessian of the loss alone, from about this share of the rows: those that bend it most."""

    def hessian(self, point: Floats, share: float = 1.0, exact: bool = True) -> Floats:
        hessian = self.information(point, share, exact)
        hessian.flat[:: len(hessian) + 1] += self.ridge.repeat(self.loss.scores)
        return hessian

    @abstractmethod
    def hessian_factor(self, point: Floats) -> Floats:
        """The Cholesky factor of the whole Hessian."""

    @abstractmethod
    def approximate_solver(self, point: Floats, invert: Callable[[LinearObjective, Weigh], Inverses]) -> Solver:
        """For the Hessian, from a way to invert Gram matrices of the rows."""

    @abstractmethod
    def is_short_step(self, point: Floats, step: Floats) -> bool:
        """Whether it changes no score by more than ½, among the rows that add to the Hessian at this point."""
