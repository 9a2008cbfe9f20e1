"""The search on many columns: an interior-point method, each step of which costs one Gram matrix.

It looks for weights λ ≥ 0 under which the rows cancel, and a direction whose scores s are ≥ 0. Every row has one of
the two above zero, and no row has both. The method keeps all of them positive, and shrinks their products together.
"""

from typing import Any, NamedTuple

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats
from separatrix.matrix.products import gram_matrix
from separatrix.proofs.elimination import Basis
from separatrix.training.factoring import Solver, solver_for

_MOST_STEPS = 60


class Partition(NamedTuple):
    weights: Floats  # above zero for all the rows that cancel
    direction: Floats | None  # if none do: one that scores each row at least 1
    rank: int


def partition(rows: Floats, basis: Basis | None = None) -> Partition:
    if rows.shape[1] > len(rows):
        # The scores of some independent rows serve as the coordinates.
        among_rows = Basis(rows.T)
        coordinates = among_rows.explain(rows[among_rows.free].T)[0][among_rows.pivots].T
        reduced = np.zeros((len(rows), len(among_rows.pivots)))
        reduced[among_rows.pivots, np.arange(reduced.shape[1])], reduced[among_rows.free] = 1, coordinates
        found = partition(reduced)
        if found.direction is None:
            return found
        return found._replace(direction=rows.T @ among_rows.solve(reduced @ found.direction))
    basis = basis or Basis(rows)
    kept = np.sort(basis.pivots)

    def padded(vector: Floats) -> Floats:
        whole = np.zeros(rows.shape[1])
        whole[kept] = vector
        return whole

    A = basis.rows[:, kept] if len(basis.free) else basis.rows
    weights, direction = _follow_the_path(A, lambda vector: basis.solve(padded(vector))[kept])
    return Partition(weights, None if direction is None else padded(direction), len(kept))


def _follow_the_path(A: Any, solve: Solver) -> tuple[Floats, Floats | None]:
    """Mehrotra's predictor and corrector. It stops as soon as one whole step would settle the question."""
    weights, slacks, direction = np.ones(A.shape[0]), np.ones(A.shape[0]), np.zeros(A.shape[1])
    for steps in range(_MOST_STEPS):
        progress.report("Looking for a proof")
        ratios, gap = weights / slacks, float(np.mean(weights * slacks))
        if gap < 1e-12:
            break
        if steps:
            roots = np.sqrt(ratios)[:, None]
            solve = solver_for(gram_matrix(A * roots if isinstance(A, np.ndarray) else A.multiply(roots).tocsr()))
        # These two changes, each by itself, would make the weights cancel and the scores equal their slacks.
        misfit = slacks - A @ direction
        to_cancel, to_fit = solve(A.T @ weights), solve(A.T @ (ratios * misfit))
        cancelling, scores = weights - ratios * (A @ to_cancel), slacks - misfit + A @ to_fit
        if (scores > 0.01 * slacks).all():
            return 0 * weights, (direction + to_fit) / scores.min()
        if (cancelling > 0.01 * weights).all() and gap > 1e-8:
            return cancelling - ratios * (A @ solve(A.T @ cancelling)), None

        weight_step, slack_step = -ratios * scores, scores - slacks
        centring = (1 - _longest(weights, weight_step, slacks, slack_step)) ** 3
        wanted = (centring * gap - weight_step * slack_step) / slacks - weights
        step = solve(A.T @ wanted) + (1 - centring) * (to_cancel + to_fit)
        slack_step = A @ step - (1 - centring) * misfit
        weight_step = wanted - ratios * slack_step
        length = 0.99 * _longest(weights, weight_step, slacks, slack_step)
        if not length > 1e-4:
            break
        weights, slacks = weights + length * weight_step, slacks + length * slack_step
        direction += length * step
    return np.where(weights > slacks, weights, 0), None


def _longest(weights: Floats, weight_step: Floats, slacks: Floats, slack_step: Floats) -> float:
    """The share of a step, up to all of it, that takes nothing below zero."""
    return 1 / float(max(1, (-weight_step / weights).max(), (-slack_step / slacks).max()))
