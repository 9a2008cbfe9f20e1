"""Proving that a point is close to the minimum of the logistic objective, however it was reached.

Take any of the rows, with H their Hessian plus the penalty's, and g the gradient of the whole objective. Let
d = H⁻¹g. If d changes no score of those rows by more than 1, then their probabilities p − σ′·(a·d) still lie
between 0 and 1, and they balance g exactly. That is a solution of the dual problem, and its duality gap shows that
the objective is at most g·d above its minimum.

Fewer rows give a looser bound, and never a false one. So a small part of the rows is tried first.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from separatrix.arrays import Floats
from separatrix.matrix.rows import Rows
from separatrix.training.factoring import least_novelty, solver_from
from separatrix.training.linear import LinearObjective
from separatrix.training.newton import Iterate
from separatrix.training.preconditioners import by_low_rank
from separatrix.training.softmax import SoftmaxObjective


def duality_gap(objective: LinearObjective, at: Iterate, part: Rows, is_cheap: bool = False) -> float:
    """A bound on how far the value is above the minimum, from these of the objective's rows. It may be infinite.

    A cheap bound leans on the penalty in place of the Hessian.
    """
    own, is_float32 = replace(objective, rows=part).widened(), objective.is_float32
    if is_float32 and _has_cancelling_weights(objective, at.point):
        return math.inf
    if is_cheap and isinstance(own, SoftmaxObjective):
        return own.gap_from_penalty(at.point, at.gradient)
    if own.loss.scores == 1 and part.count < own.size and own.is_penalised:
        step = own.approximate_solver(at.point, partial(by_low_rank, share=1))(at.gradient)
    else:
        factor = own.hessian_factor(at.point)
        # Along nearly dependent columns, a float32 gradient is all rounding.
        if is_float32 and least_novelty(factor) < 1e-6:
            return math.inf
        step = solver_from(factor)(at.gradient)
    return abs(float(at.gradient @ step)) if own.is_short_step(at.point, step) else math.inf


def _has_cancelling_weights(objective: LinearObjective, point: Floats) -> bool:
    """So large that float32 scores keep fewer than four decimals."""
    centre, scale = objective.standardization.centre - objective.origin, objective.standardization.scale
    weights = objective.padded(objective.shaped(point))[1:].T
    return bool(np.linalg.norm(weights * (1 + np.abs(centre) / scale), axis=-1).max() > 1000)
