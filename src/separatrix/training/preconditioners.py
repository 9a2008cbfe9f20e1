"""Three ways to invert AᵀDA + ridge, where A holds the standardised rows and D their curvatures."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from separatrix.arrays import Floats
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.sampling import thinned
from separatrix.training.factoring import Solver, cholesky, solver_for
from separatrix.training.linear import Inverses, LinearObjective, Weigh


def sampled_gram(objective: LinearObjective, weigh: Weigh, share: float, exact: bool) -> Floats:
    """AᵀDA, from about this share of the rows: those that add most to it."""
    standardization, free = objective.standardization, objective.free

    def sampled(chunk: Chunk) -> Floats:
        weights = weigh(chunk)
        # Wide rows all have much the same length, so it is not worth a pass to learn it.
        lengths = chunk.X.squared_norms(standardization) if len(standardization.scale) < 500 else 1.0
        return thinned(chunk, weights, weights * lengths, share)

    gram = objective.rows.gram(standardization, weigh if share >= 1 else sampled, exact)
    return gram[np.ix_(free, free)] if len(free) < len(gram) else gram


def by_gram(objective: LinearObjective, weigh: Weigh, share: float, exact: bool) -> Inverses:
    gram = sampled_gram(objective, weigh, share, exact)

    def solver(factor: float) -> Solver:
        matrix = gram.copy()
        matrix.flat[:: len(matrix) + 1] += factor * objective.ridge
        solve = solver_for(matrix)
        return lambda gradient: solve(gradient.T).T

    return solver


def by_diagonal(objective: LinearObjective, weigh: Weigh) -> Inverses:
    """As if the columns, once centred, were uncorrelated."""
    standardization, own = objective.standardization, objective.weights

    def sums(chunk: Chunk) -> Floats:
        weights = weigh(chunk)
        return np.hstack([np.full((2, 1), weights.sum()), chunk.X.moments(standardization, weights)])

    moments = objective.rows.total(sums)
    total, (firsts, seconds) = max(moments[0, 0], 1e-300), moments[:, objective.free[own]]
    mean = firsts / total * standardization.has_intercept
    variance = np.maximum(seconds - firsts * mean, 1e-14 * seconds)

    def solver(factor: float) -> Solver:
        inverse = 1 / (variance + factor * objective.ridge[own])
        return _with_intercept(objective, total, mean, lambda centred: centred * inverse)

    return solver


def by_low_rank(objective: LinearObjective, weigh: Weigh, share: float) -> Inverses:
    """By Woodbury's identity, from a sample B of fewer rows than columns."""

    def sampled(chunk: Chunk) -> Floats:
        weights = weigh(chunk) + 1e-300
        return weights if share >= 1 else thinned(chunk, weights, weights, share)

    rows, standardization, own = objective.rows, objective.standardization, objective.weights
    weights = rows.vector(sampled)
    chosen = np.flatnonzero(weights)
    weights, total, unit = weights[chosen], weights[chosen].sum(), 1 / np.sqrt(objective.ridge[own])
    columns = slice(None) if len(unit) == rows.width else objective.free[own] - 1
    B, scale = rows.take(chosen).X.dense()[:, columns], standardization.scale[columns]
    raw_mean = weights @ B / total * standardization.has_intercept
    mean = (raw_mean - standardization.centre[columns]) / scale
    B -= raw_mean
    B *= np.sqrt(weights)[:, None]
    B *= unit / scale
    pairs = B @ B.T

    def solver(factor: float) -> Solver:
        floor = factor
        if share < 1:
            # The rows that were not drawn bend the other directions about as much as one row's part that is new.
            floor += 1 / np.median(np.diag(lapack.dpotri(cholesky(pairs + factor * np.eye(len(B))), lower=True)[0]))
        inner = solver_for(pairs + floor * np.eye(len(B)))

        def solve(centred: Floats) -> Floats:
            centred = centred * unit
            return np.asarray((centred - inner(B @ centred.T).T @ B) * (unit / floor))

        return _with_intercept(objective, total, mean, solve)

    return solver


def _with_intercept(
    objective: LinearObjective, total: float, mean: Floats, solve_centred: Callable[[Floats], Floats]
) -> Solver:
    """Centring the columns under the curvatures parts the intercept from the weights."""
    if not objective.standardization.has_intercept:
        return solve_centred

    def solve(gradient: Floats) -> Floats:
        step = np.empty_like(gradient)
        step[..., 1:] = weights = solve_centred(gradient[..., 1:] - np.multiply.outer(mean, gradient[..., 0]).T)
        step[..., 0] = gradient[..., 0] / total - weights @ mean
        return step

    return solve
