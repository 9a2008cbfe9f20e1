"""The softmax objective: the summed cross-entropy of several classes, plus an L2 penalty if there is one.

Adding the same weights to every class changes no probability. The fit stays where the classes' weights sum to zero,
which is where an L2 penalty puts them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import lapack

from separatrix.arrays import Floats
from separatrix.maths.softmax import softmax
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.sampling import thinned
from separatrix.training.factoring import Solver, cholesky
from separatrix.training.linear import Inverses, LinearObjective, Weigh

_ALIKE = 4.0  # curvatures within this factor share one factorisation


def class_curvature(chunk: Chunk, probabilities: Any) -> Floats:
    """Σ weight · (diag p − p·pᵀ). The diagonal comes from the rest, as p − p² would lose a small curvature."""
    curvature = -chunk.X.get((probabilities * chunk.beside_X()[1]) @ probabilities.T)
    np.fill_diagonal(curvature, 0)
    np.fill_diagonal(curvature, -curvature.sum(axis=1))
    return curvature


def row_curvatures(probabilities: Floats) -> Floats:
    """The trace of each row's part of that."""
    return np.asarray(np.maximum(1 - np.einsum("ki,ki->i", probabilities, probabilities), 1e-14))


class SoftmaxObjective(LinearObjective):
    def probabilities(self, point: Floats) -> Callable[[Chunk], Any]:
        """In float64, with a row for each class. They stay where X lives."""
        coefficients, shifted = self._near.to_user_units(self.padded(self.shaped(point))), self._shifted

        def of_chunk(chunk: Chunk) -> Any:
            X, xp = shifted(chunk).X, chunk.X.xp
            scores = xp.astype(X.transposed_product(X.put(coefficients[1:], X.precision)), xp.float64, copy=False)
            return softmax(scores + X.put(coefficients[0, :, None], xp.float64), xp)

        return of_chunk

    def information(self, point: Floats, share: float = 1.0, exact: bool = True) -> Floats:
        chances, size, classes = self.probabilities(point), self.size, self.loss.scores
        standard_rows = self.row_maker()

        def of_chunk(chunk: Chunk) -> Floats:
            p, weights = chunk.X.get(chances(chunk)), chunk.weights
            if share < 1:
                kept = np.flatnonzero(weights := thinned(chunk, weights, weights * row_curvatures(p), share))
                chunk, p, weights = chunk.take(kept), p[:, kept], weights[kept]
            roots, total = p * np.sqrt(weights), np.zeros((size, size))
            for span, part in chunk.X.in_parts(2 * size):
                products = (standard_rows(part).T[:, None, :] * roots[:, span]).reshape(size, -1)
                total -= products @ products.T
            return total

        blocks = self.rows.total(of_chunk).reshape(len(self.free), classes, len(self.free), classes)
        within = np.einsum("akbk->akb", blocks)  # views, which can be written to
        within[:] = 0
        within[:] = -blocks.sum(axis=3)
        return blocks.reshape(size, size)

    def hessian(self, point: Floats, share: float = 1.0, exact: bool = True) -> Floats:
        """With some curvature along the directions that change no probability, so that it can be inverted."""
        hessian, classes = super().hessian(point, share, exact), self.loss.scores
        own = np.einsum("akal->akl", hessian.reshape(len(self.free), classes, len(self.free), classes))
        own += np.einsum("akk->a", own)[:, None, None] / classes**2
        return hessian

    def hessian_factor(self, point: Floats) -> Floats:
        return cholesky(self.hessian(point))

    def approximate_solver(self, point: Floats, invert: Callable[[LinearObjective, Weigh], Inverses]) -> Solver:
        """As if each row's curvature were a multiple of one matrix M. The Hessian is then AᵀDA ⊗ M + ridge.

        Along each eigenvector of M, that is the Hessian of a fit of two classes.
        """
        chances = self.probabilities(point)

        def of_chunk(chunk: Chunk) -> tuple[Floats, Floats]:
            return chunk.weights * row_curvatures(chunk.X.get(p := chances(chunk))), class_curvature(chunk, p)

        by_row, by_class = zip(*self.rows.map(of_chunk), strict=True)
        curvatures, classes = np.concatenate(by_row), self.loss.scores
        inverses = invert(self, lambda chunk: curvatures[chunk.span])
        # The added constant moves the direction that changes nothing to the last place, where it is left out.
        sizes, axes = np.linalg.eigh(sum(by_class) / curvatures.sum() + 2 / classes)
        sizes, axes = np.maximum(sizes[:-1], 1e-9 / classes), axes[:, :-1]
        bands = np.floor(np.log(sizes.max() / sizes) / np.log(_ALIKE))
        members = [np.flatnonzero(bands == band) for band in np.unique(bands)]
        parts = [(inverses(1 / sizes[own].mean()), axes[:, own], (axes[:, own] / sizes[own]).T) for own in members]

        def solve(gradient: Floats) -> Floats:
            steps = [invert_band((self.shaped(gradient) @ into).T).T @ back for invert_band, into, back in parts]
            return np.ravel(sum(steps[1:], steps[0]))

        return solve

    def is_short_step(self, point: Floats, step: Floats) -> bool:
        chances, move = self.probabilities(point), self.scorer(step)

        def is_short(chunk: Chunk) -> bool:
            p, moves = chunk.X.get(chances(chunk)), move(chunk).T
            return bool(((np.abs(moves - (p * moves).sum(axis=0)) <= 0.5) | (p * chunk.weights == 0)).all())

        return all(self.rows.map(is_short))

    def gap_from_penalty(self, point: Floats, gradient: Floats) -> float:
        """A duality gap that needs no Hessian: the rows balance the intercepts' gradient, and the penalty the rest."""
        rest, moved = self.shaped(gradient), 0.0
        if self.standardization.has_intercept:
            chances, classes = self.probabilities(point), self.loss.scores
            curvature = self.rows.total(lambda chunk: class_curvature(chunk, chances(chunk)))
            _, shift, is_singular = lapack.dposv(curvature + np.trace(curvature) / classes**2, rest[0])
            if is_singular or not np.ptp(shift) <= 1:
                return np.inf
            standardization = self.standardization

            def pulled(chunk: Chunk) -> Floats:
                X, p, own_shift = chunk.X, chances(chunk), chunk.X.put(shift, chunk.X.xp.float64)
                changes = p.T * (own_shift - (own_shift @ p)[:, None]) * chunk.beside_X()[1][:, None]
                return X.get(X.standardised(standardization, X.xp.float64).T @ changes)

            rest, moved = rest[1:] - self.rows.total(pulled)[self.free[1:] - 1], abs(float(shift @ rest[0]))
        return moved + float(np.sum(np.vecdot(rest, rest) / self.ridge[self.weights])) / 2
