"""The function that an estimate minimises, with the derivatives that intervals and tests need.

For Firth's estimate it is f(θ) − ½·ln det I(θ), where f is the summed cross-entropy and I its Hessian. The
second part grows without bound as the fit becomes certain, so a minimum exists even on separated data.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from separatrix.arrays import Floats, Indices
from separatrix.maths.logistic import sigmoid, sigmoid_slope
from separatrix.matrix.chunk import Chunk
from separatrix.training.factoring import Solver, whitener
from separatrix.training.newton import Curvature, Iterate, Minimum, minimise
from separatrix.training.objective import LogisticObjective
from separatrix.training.result import Stop

_MOST_INFLUENTIAL = 300


class Expansion(NamedTuple):
    point: Floats
    value: float
    cost: float  # the value without Firth's penalty
    gradient: Floats
    whitener: Floats  # W, with W·Wᵀ the inverse of the information
    penalty_curvature: Floats | None = None  # as much of it as is known, in the basis W


class Fitted(NamedTuple):
    """The least value that was found among some points. `step` is Newton's next step from there."""

    at: Expansion
    step: Floats
    run: Minimum

    @property
    def has_converged(self) -> bool:
        return self.run.stop == Stop.CONVERGED


def _largest(hats: Floats) -> Indices:
    """The rows that bend the penalty most. Among many rows that all weigh little, its curvature is negligible."""
    heavy = np.flatnonzero(hats > (0.01 if len(hats) > _MOST_INFLUENTIAL else 0))
    return heavy[np.argsort(hats[heavy])[-_MOST_INFLUENTIAL:]]


@dataclass(frozen=True)
class Likelihood:
    objective: LogisticObjective
    firth: bool

    def expand(self, point: Floats) -> Expansion:
        objective = self.objective
        cost, gradient = objective.evaluate(point)
        information = objective.hessian(point)
        # Far out, the information is all underflow. No optimum lies there.
        if not (np.isfinite(information).all() and information.diagonal().all()):
            return Expansion(point, np.inf if self.firth else cost, cost, gradient, np.eye(len(point)))
        root = whitener(objective.hessian_factor(point, information))
        if not self.firth:
            return Expansion(point, cost, cost, gradient, root)
        score, standardization, origin = objective.scorer(point), objective.standardization, objective.origin
        padded_root = objective.padded(root)

        def pull_to_even_odds(chunk: Chunk) -> tuple[Floats, Indices, Floats]:
            # The penalty's gradient is that of a row's hat value in extra observations, half of each class.
            z = score(chunk)
            hat = chunk.weights * sigmoid_slope(z) * chunk.X.leverages(standardization, padded_root)
            pull, largest = hat * (sigmoid(z) - 0.5), _largest(hat)
            sums = np.append(pull.sum(), chunk.X.widened().shifted(origin).column_sums(pull))
            return sums, chunk.start + largest, hat[largest]

        pulls, indices, hats = zip(*objective.rows.map(pull_to_even_odds), strict=True)
        gradient = gradient + objective.standard_gradient(np.sum(pulls, axis=0))
        influential = np.concatenate(indices)[_largest(np.concatenate(hats))]
        curvature = self._penalty_curvature(point, root, influential) if len(influential) else None
        value = cost + float(np.log(root.diagonal()).sum())
        is_sound = np.isfinite(value + gradient.sum() + (0 if curvature is None else curvature.sum()))
        return Expansion(point, value if is_sound else np.inf, cost, gradient, root, curvature if is_sound else None)

    def _penalty_curvature(self, point: Floats, root: Floats, influential: Indices) -> Floats:
        """The Hessian of −½·ln det I, as far as these rows make it. It takes a product for each pair of rows."""
        A = self.objective.row_maker()((chunk := self.objective.rows.take(influential)).X)
        z, white = A @ point, A @ root
        slope, pairs = sigmoid_slope(z), white @ white.T
        first = white * (chunk.weights * slope * (1 - 2 * sigmoid(z)))[:, None]
        second = white * (chunk.weights * slope * (1 - 6 * slope) * pairs.diagonal())[:, None]
        return np.asarray((first.T @ (pairs**2 @ first) - white.T @ second) / 2)

    def minimise(
        self,
        start: Floats,
        held: Floats | None = None,
        tolerance: float = 1e-13,
        max_steps: int = 1000,
        record: bool = False,
    ) -> Fitted:
        """The least value over the points θ where held · θ is as at the start. `held` has a row for each constraint.

        `tolerance` is in log-likelihood units. The run's values are the plain costs, which a cost curve shows.
        """
        with np.errstate(all="ignore"):
            first = latest = self.expand(start)
        if not np.isfinite(first.value):
            return Fitted(first, 0 * start, Minimum(start, [first.cost], Stop.STALLED, [start]))
        costs = {first.value: first.cost}

        def expansion(point: Floats) -> Expansion:
            nonlocal latest
            if point is not latest.point:
                latest = first if point is start else self.expand(point)
                costs[latest.value] = latest.cost
            return latest

        def evaluate(point: Floats) -> tuple[float, Floats]:
            return expansion(point).value, latest.gradient

        def curvature(point: Floats, steps_taken: int) -> Curvature:
            is_partial = self.firth and self.objective.rows.count > _MOST_INFLUENTIAL
            return Curvature(inverse_hessian(expansion(point), held), cost=0, is_rough=is_partial)

        def is_optimal(at: Iterate) -> bool:
            # The score test, on the exact gradient and information: the steps rest on other curvature than this.
            step = inverse_hessian(expansion(at.point)._replace(penalty_curvature=None), held)(at.gradient)
            is_small = at.gradient @ step <= max(10 * tolerance, 1e-8)
            return bool(is_small) and self.objective.is_short_step(at.point, step)

        with np.errstate(all="ignore"):
            run = minimise(evaluate, curvature, is_optimal, start, lambda _: tolerance, max_steps, record)
            found = expansion(run.point)
            step = -inverse_hessian(found, held)(found.gradient)
        return Fitted(found, step, replace(run, values=[costs[value] for value in run.values]))


def hessian_whitener(at: Expansion, held: Floats | None = None) -> Floats:
    """For the Hessian, with the penalty's curvature unless that bends the wrong way in a direction that is free."""
    if at.penalty_curvature is None:
        return at.whitener
    hessian = at.penalty_curvature + np.eye(len(at.point))
    if held is not None:
        across = _orthonormal(held @ at.whitener)
        hessian += 1e4 * across @ across.T
    factor, bends_wrongly = lapack.dpotrf(hessian, lower=True)
    return at.whitener if bends_wrongly else at.whitener @ whitener(factor)


def _orthonormal(rows: Floats) -> Floats:
    """Columns with the same span."""
    return np.asarray(np.linalg.qr(rows.T)[0] if len(rows) > 1 else rows.T / np.hypot.reduce(rows[0]))


def inverse_hessian(at: Expansion, held: Floats | None = None) -> Solver:
    """Turns a gradient into the opposite of Newton's step, among the steps that leave held · θ as it is."""
    root = hessian_whitener(at, held)
    if held is None:
        return lambda gradient: root @ (gradient @ root)
    across = _orthonormal(held @ root)

    def solve(gradient: Floats) -> Floats:
        white = gradient @ root
        for _ in range(2):  # the second round removes what rounding left of a large gradient along `held`
            white = white - across @ (white @ across)
        return np.asarray(root @ white)

    return solve
