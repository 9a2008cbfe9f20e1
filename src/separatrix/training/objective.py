"""The logistic objective: the summed cross-entropy of two classes, plus an L2 penalty if there is one."""

from collections.abc import Callable

import numpy as np

from separatrix.arrays import Floats
from separatrix.matrix.chunk import Chunk
from separatrix.training.factoring import Solver, cholesky, least_novelty, whitener
from separatrix.training.linear import Inverses, LinearObjective, Weigh
from separatrix.training.loss import LogisticLoss
from separatrix.training.preconditioners import sampled_gram


class LogisticObjective(LinearObjective):
    def _curvatures(self, point: Floats) -> Weigh:
        score = self.scorer(point)
        return lambda chunk: LogisticLoss.curvatures(chunk, score(chunk))

    def information(self, point: Floats, share: float = 1.0, exact: bool = True) -> Floats:
        """AᵀWA, with W = weight · σ′(z)."""
        return sampled_gram(self, self._curvatures(point), share, exact)

    def approximate_solver(self, point: Floats, invert: Callable[[LinearObjective, Weigh], Inverses]) -> Solver:
        return invert(self, self._curvatures(point))(1.0)

    def hessian_factor(self, point: Floats, hessian: Floats | None = None) -> Floats:
        """The Cholesky factor of the whole Hessian, which is right even where columns are nearly dependent.

        Squaring the rows squares their condition number. So where the first factor is in doubt, it is used to make
        the columns nearly orthogonal, and corrected by the factor of those (Cholesky QR).
        """
        factor = correction = cholesky(self.hessian(point) if hessian is None else hessian)
        for _ in range(2):
            if least_novelty(correction) > 1e-10:
                break
            factor = factor @ (correction := cholesky(self._hessian_in_basis(point, whitener(factor))))
        return factor

    def _hessian_in_basis(self, point: Floats, basis: Floats) -> Floats:
        gram = self.gram_in_basis(self._curvatures(point), basis)
        return np.asarray(gram + basis.T @ (basis * self.ridge[:, None]))

    def gram_in_basis(self, weigh: Callable[[Chunk], Floats], basis: Floats) -> Floats:
        """BᵀWB, where B holds the standardised rows times `basis`."""
        standardization, padded = self.standardization, self.padded(basis)

        def of_chunk(chunk: Chunk) -> Floats:
            roots, gram = np.sqrt(weigh(chunk)), np.zeros(basis.shape)
            for span, part in chunk.X.in_parts(len(basis)):
                rows = (part.products(standardization, padded[1:]) + padded[0]) * roots[span, None]
                gram += rows.T @ rows
            return gram

        return self.rows.total(of_chunk)

    def is_short_step(self, point: Floats, step: Floats) -> bool:
        bend, move = self._curvatures(point), self.scorer(step)

        def is_short(chunk: Chunk) -> bool:
            short = np.abs(move(chunk)) <= 0.5
            return bool(short.all() or (short | (bend(chunk) == 0)).all())

        return all(self.rows.map(is_short))
