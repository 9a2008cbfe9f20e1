"""A quick proof of overlap, read off a logistic fit that has converged.

At the optimum the errors λ = |y − p| make the signed rows cancel: g = Σ λ·a is nearly zero. If a direction v
got no row wrong, then g·v = Σ λ·(a·v) ≥ √(vᵀGv), where G = Σ λ²·a·aᵀ over any of the rows. So if G − g·gᵀ is
positive definite, there is no such direction. This proves the verdict but yields no witness.
"""

from functools import partial

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.maths.logistic import sigmoid
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import Rows
from separatrix.matrix.sampling import thinned
from separatrix.matrix.stats import ColumnStats
from separatrix.proofs.problem import ROUNDING, UNDERFLOW
from separatrix.training.factoring import whitener
from separatrix.training.linear import LinearObjective


def proves_overlap(rows: Rows, stats: ColumnStats, coefficients: Floats, free: Indices) -> bool:
    """Whether the rows surely overlap in the `free` parameters. False means only that this test cannot tell."""
    standardization, size = stats.standardization, len(free)
    share = max(6 * size + 500, rows.count / 64) / rows.count
    standard_centre = np.append(0, np.abs(standardization.centre) / standardization.scale)

    def errors(chunk: Chunk) -> Floats:
        return np.asarray(chunk.weights * sigmoid(-chunk.signs * (chunk.X.scores(coefficients[1:]) + coefficients[0])))

    def sums(chunk: Chunk) -> Floats:
        sizes = errors(chunk)
        signed = sizes * chunk.signs
        return np.concatenate([[signed.sum()], chunk.X.column_sums(signed)])

    def squares(chunk: Chunk, favour_rare: bool) -> Floats:
        # Halved, so that it does not matter if a second pass rounds the errors differently.
        squared = errors(chunk) ** 2 / 2
        if share >= 1:
            return squared
        importance = squared * chunk.X.squared_norms(standardization) if favour_rare else squared
        return squared * (thinned(chunk, squared, importance, share) > 0)

    with np.errstate(all="ignore"):
        totals = rows.total(sums)
        gradient = np.append(totals[0], (totals[1:] - totals[0] * standardization.centre) / standardization.scale)[free]
        # Σ λ·|x| / scale is at most total_weight · (1 + |centre| / scale), by Cauchy–Schwarz, as the scale is
        # the root mean square about the centre. This bounds the rounding in g, and that of decimals to floats.
        error_bound = (rows.summed_terms + 8) * ROUNDING * stats.total_weight * (2 + 2 * standard_centre[free])
        for favour_rare in (False, True) if share < 1 else (False,):
            gram = rows.gram(standardization, partial(squares, favour_rare=favour_rare))[np.ix_(free, free)]
            # Rounding in the Gram matrix and in Cholesky's method is within this multiple of the diagonal.
            slack = (
                size * (rows.summed_terms + size + 8) * ROUNDING * np.diag(gram) + 4 * size * error_bound**2 + UNDERFLOW
            )
            try:
                if np.isfinite(np.linalg.cholesky(gram - 4 * np.outer(gradient, gradient) - np.diag(slack))).all():
                    return True
            except np.linalg.LinAlgError:
                continue
    return False


def newton_step_shows_overlap(objective: LinearObjective, point: Floats) -> bool:
    """For several classes. After a short Newton step, the probabilities are positive and make the contrasts cancel.

    It counts only if the rounding in the gradient could not change that step by much.
    """
    with np.errstate(all="ignore"):
        root, gradient = whitener(objective.hessian_factor(point)), objective.evaluate(point)[1]
        error_bound = np.sum(root**2) * objective.rows.total_weight * ROUNDING * objective.size
        return bool(error_bound < 1e-6) and objective.is_short_step(point, root @ (gradient @ root))
