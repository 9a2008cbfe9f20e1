"""Solving with a symmetric matrix that should be positive definite, and that rounding may have made less so."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from separatrix.arrays import Floats

type Solver = Callable[[Floats], Floats]


def cholesky(matrix: Floats) -> Floats:
    """The lower factor, after the least damping that rounding errors make necessary."""
    damping = 1e-14
    factor, failed = lapack.dpotrf(matrix.T, lower=True)
    while failed:
        if damping > 1e6:
            raise np.linalg.LinAlgError("The curvature is not finite.")
        damped = matrix + np.diag(damping * (np.abs(np.diag(matrix)) + damping * np.abs(matrix).max()) + 1e-290)
        factor, failed = lapack.dpotrf(damped.T, lower=True, overwrite_a=True)
        damping *= 100
    return np.asarray(factor)


def least_novelty(factor: Floats) -> float:
    """The smallest share of any column's squared length that the earlier columns leave unexplained.

    The factor loses about as many digits as this has leading zeros.
    """
    return float((factor.diagonal() ** 2 / np.vecdot(factor, factor)).min())


def solver_from(factor: Floats) -> Solver:
    return lambda vector: lapack.dpotrs(factor, vector, lower=True)[0]


def solver_for(matrix: Floats) -> Solver:
    return solver_from(cholesky(matrix))


def whitener(factor: Floats) -> Floats:
    """W with W·Wᵀ the inverse of the matrix that has this factor."""
    return np.asarray(lapack.dtrtri(factor, lower=True)[0].T)
