"""The step of proximal Newton: the least point of a quadratic model plus the L1 penalty, by coordinate descent."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from separatrix.arrays import Floats, Indices
from separatrix.kernels import helper, kernel
from separatrix.kernels.rows import SparseRows, kernel_view
from separatrix.maths.logistic import sigmoid
from separatrix.maths.softmax import softmax
from separatrix.matrix.block import WIDE
from separatrix.matrix.layouts import block_of
from separatrix.training.factoring import solver_for
from separatrix.training.linear import LinearObjective

_WIDEST_GRAM = 3000
WIDEST_SPARSE_GRAM = 300
_FEW_PARAMETERS = 100
_SAMPLED_ROWS = 6  # for each parameter
_MOST_CONJUGATE_STEPS = 15
_ENOUGH = 1e-4  # a sweep that adds less than this share to the decrease is the last


class Penalty(NamedTuple):
    """Σ l1·|θ| + ½ Σ ridge·θ², with an entry for each parameter."""

    l1: Floats
    ridge: Floats

    def value(self, point: Floats) -> float:
        return float(self.l1 @ np.abs(point) + self.ridge @ point**2 / 2)

    def rise(self, point: Floats, target: Floats) -> float:
        """Entry by entry, as the difference of two values would lose a small one."""
        return float(
            self.l1 @ (np.abs(target) - np.abs(point)) + self.ridge @ ((target - point) * (target + point)) / 2
        )

    def violations(self, point: Floats, gradient: Floats) -> Floats:
        """How far the loss's gradient is from what the penalty can balance. At the optimum, all are zero."""
        pull = gradient + self.ridge * point
        return np.where(point == 0, np.maximum(np.abs(pull) - self.l1, 0), np.abs(pull + self.l1 * np.sign(point)))


@helper
def _best_value(value: float, slope: float, curvature: float, l1: float, ridge: float) -> float:
    """The soft threshold: this is where exact zeros come from."""
    pull = value * curvature - slope
    return 0.0 if abs(pull) <= l1 else (pull - l1 if pull > 0 else pull + l1) / (curvature + ridge)


@kernel
def _sweep_gram(gram: Floats, penalty: Penalty, point: Floats, slopes: Floats, sweeps: int) -> tuple[float, float]:
    """Moves `point`, and keeps `slopes` the model's gradient there. Returns the gain in all, and in the last sweep."""
    total = gain = 0.0
    for _ in range(sweeps):
        gain = 0.0
        for at in range(len(point)):
            curvature = gram[at, at] + 1e-300
            change = _best_value(point[at], slopes[at], curvature, penalty.l1[at], penalty.ridge[at]) - point[at]
            if change != 0:
                point[at] += change
                gain += curvature * change * change
                for other in range(len(point)):
                    slopes[other] += change * gram[at, other]
        total += gain
        if gain <= _ENOUGH * total:
            break
    return total, gain


@kernel
def _sweep_columns(
    columns: SparseRows,
    chances: Floats,
    bends: Floats,
    diagonal: Floats,
    penalty: Penalty,
    point: Floats,
    slopes: Floats,
) -> float:
    """One sweep without a Gram matrix, which leaves `slopes` as it is. `bends` are the chances times the weights."""
    scores, gain = len(chances), 0.0
    # How each score has moved, and the mean of those moves under the row's probabilities.
    moves, mean_move = np.zeros(chances.shape), np.zeros(chances.shape[1])
    for at in range(len(point)):
        if point[at] == 0 and abs(slopes[at]) <= penalty.l1[at]:
            continue
        p, bend, own, slope = chances[at % scores], bends[at % scores], moves[at % scores], slopes[at]
        first, end = columns.row_starts[at // scores], columns.row_starts[at // scores + 1]
        for entry in range(first, end):
            row = columns.columns[entry]
            slope += columns.values[entry] * bend[row] * (own[row] - mean_move[row])
        change = _best_value(point[at], slope, diagonal[at], penalty.l1[at], penalty.ridge[at]) - point[at]
        if change != 0:
            point[at] += change
            gain += diagonal[at] * change * change
            for entry in range(first, end):
                row = columns.columns[entry]
                own[row] += change * columns.values[entry]
                mean_move[row] += change * columns.values[entry] * p[row]
    return gain


class QuadraticModel(ABC):
    """Coordinate descent finds the signs quickly, but among correlated columns the values slowly.

    So it takes turns with a Newton step that keeps the signs.
    """

    def __init__(self, objective: LinearObjective) -> None:
        self._objective = objective

    def least_point(self, point: Floats, gradient: Floats, penalty: Penalty) -> Floats:
        self._prepare(point)
        point, slopes, total = point.copy(), gradient.copy(), 0.0
        for _ in range(self._most_turns):
            gain, last_gain = self._sweep(penalty, point, slopes)
            if last_gain <= _ENOUGH * (total := total + gain):
                break
            # Among dependent columns each step can drop just one weight, which the next sweep would bring back.
            for _ in range(len(point) if len(point) <= _FEW_PARAMETERS else 1):
                used = np.count_nonzero(point)
                total += self._newton_step(penalty, point, slopes)
                if np.count_nonzero(point) == used:
                    break
        return point

    def _newton_step(self, penalty: Penalty, point: Floats, slopes: Floats) -> float:
        """A weight that would change its sign stops at zero, and the others are solved for again."""
        signs, is_used = np.sign(point), (point != 0) | (penalty.l1 == 0)
        pull, steps = slopes + penalty.ridge * point + penalty.l1 * signs, list[Floats]()
        step, residual = np.zeros_like(point), pull
        for _ in range(3):
            step = step.copy()
            step[is_used] -= self._solve(np.flatnonzero(is_used), penalty.ridge, residual[is_used])
            crosses = (signs * (point + step) < 0) & (penalty.l1 > 0)
            if not steps and crosses.any():
                # As far as the first change of sign, the value surely falls.
                reach = np.where(crosses, -point / np.where(crosses, step, 1), 1)
                steps.append(np.where(reach == reach.min(), -point, reach.min() * step))
            steps.append(step := np.where(crosses, -point, step))
            if not crosses.any():
                break
            is_used &= ~crosses
            residual = pull + self._product(step) + penalty.ridge * step
        changes = list(map(self._product, steps))
        gains = [
            -penalty.rise(point, point + step) - float((slopes + change / 2) @ step)
            for step, change in zip(steps, changes, strict=True)
        ]
        if not gains[best := int(np.argmax(gains))] > 0:
            return 0.0
        point += steps[best]
        slopes += changes[best]
        return gains[best]

    _most_turns: int

    @abstractmethod
    def _prepare(self, point: Floats) -> None: ...

    @abstractmethod
    def _sweep(self, penalty: Penalty, point: Floats, slopes: Floats) -> tuple[float, float]: ...

    @abstractmethod
    def _product(self, step: Floats) -> Floats:
        """With the Hessian of the loss."""

    @abstractmethod
    def _solve(self, used: Indices, ridge: Floats, vector: Floats) -> Floats:
        """With those rows and columns of the Hessian, the ridge's included."""

    @abstractmethod
    def learn(self, step: Floats, gradient_change: Floats, is_slow: bool) -> None:
        """From a step that was taken."""


class GramModel(QuadraticModel):
    """The Hessian of a sample, which each step corrects (BFGS). It is renewed once slow steps have cost as much."""

    _most_turns = 30

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        self._gram: Floats = np.empty((0, 0))
        self._sample_size, self._credit = _SAMPLED_ROWS * objective.size + 2000, 0.0

    def _prepare(self, point: Floats) -> None:
        if not self._gram.size:
            share = self._sample_size / self._objective.rows.count
            self._gram = np.ascontiguousarray(self._objective.information(point, 1 if share > 0.5 else share, False))
            self._gram.flat[:: len(point) + 1] *= 1 + (
                1e-6 if self._objective.is_float32 or len(point) > WIDE else 1e-12
            )

    def _sweep(self, penalty: Penalty, point: Floats, slopes: Floats) -> tuple[float, float]:
        return _sweep_gram(
            self._gram, penalty, point, slopes, 8 + len(point) // 80 if len(point) > _FEW_PARAMETERS else 50
        )

    def _product(self, step: Floats) -> Floats:
        return np.asarray(blas.dsymv(1.0, self._gram.T, step))

    def _solve(self, used: Indices, ridge: Floats, vector: Floats) -> Floats:
        curvature = self._gram.take(used, axis=0).take(used, axis=1)
        curvature.flat[:: len(used) + 1] += ridge[used]
        return solver_for(curvature)(vector) if len(used) else vector

    def learn(self, step: Floats, gradient_change: Floats, is_slow: bool) -> None:
        rows, size, scores = self._objective.rows, len(step), self._objective.loss.scores
        self._credit += is_slow * (rows.cells * scores**0.5 + 30 * size**2 + 100_000)
        if self._credit > min(self._sample_size, rows.count) * size**2 / 20:
            self._gram, self._credit, self._sample_size = np.empty((0, 0)), 0.0, min(2 * self._sample_size, rows.count)
            return
        expected = self._product(step)
        if (seen := float(step @ gradient_change)) > 0.05 * (predicted := float(step @ expected)) > 0:
            for vector, factor in ((gradient_change, 1 / seen), (expected, -1 / predicted)):
                blas.dger(factor, vector, vector, a=self._gram.T, overwrite_a=True)


class ColumnModel(QuadraticModel):
    """The exact Hessian, seen through the columns themselves: for sparse ones, or too many for a Gram matrix."""

    _most_turns = 2

    def __init__(self, objective: LinearObjective) -> None:
        from scipy import sparse

        super().__init__(objective)
        rows = objective.rows
        X = block_of(rows.take(np.arange(rows.count)).X.on_host()).standardised(objective.standardization, np.float64)
        ones = [sparse.csr_array(np.ones((1, rows.count)))] * objective.standardization.has_intercept
        self._columns = sparse.vstack([*ones, sparse.csr_array(X.T)], format="csr")
        self._squares = self._columns.power(2)

    def _prepare(self, point: Floats) -> None:
        rows = self._objective.rows
        scores = rows.vector(self._objective.scorer(point))
        # Of two classes, either's probability gives the same curvature, and the smaller one keeps its digits.
        p = sigmoid(-np.minimum(np.abs(scores), 30))[None, :] if scores.ndim == 1 else softmax(scores.T.copy())
        self._chances, self._bends = p, p * rows.weights
        self._diagonal = (self._squares @ (self._bends * (1 + 1e-12 - p)).T).ravel() + 1e-300

    def _sweep(self, penalty: Penalty, point: Floats, slopes: Floats) -> tuple[float, float]:
        start, columns = point.copy(), kernel_view(self._columns)
        gain = _sweep_columns(columns, self._chances, self._bends, self._diagonal, penalty, point, slopes)
        slopes += self._product(point - start)
        return gain, gain

    def _product(self, step: Floats) -> Floats:
        moves = (self._columns.T @ step.reshape(-1, len(self._chances))).T
        return np.asarray(self._columns @ (self._bends * (moves - (self._chances * moves).sum(axis=0))).T).ravel()

    def _solve(self, used: Indices, ridge: Floats, vector: Floats) -> Floats:
        from scipy.sparse.linalg import LinearOperator, cg

        step, unit = np.zeros(len(ridge)), (self._diagonal + ridge)[used] ** -0.5

        def product(scaled: Floats) -> Floats:
            step[used] = scaled * unit
            return np.asarray((self._product(step) + ridge * step)[used] * unit)

        system = LinearOperator((len(used), len(used)), product, dtype=np.float64)
        return np.asarray(cg(system, vector * unit, rtol=0.1, maxiter=_MOST_CONJUGATE_STEPS)[0] * unit)

    def learn(self, step: Floats, gradient_change: Floats, is_slow: bool) -> None:
        """Its Hessian is new at every point."""


def quadratic_model(objective: LinearObjective) -> QuadraticModel:
    is_narrow = objective.size <= (WIDEST_SPARSE_GRAM if objective.rows.is_sparse else _WIDEST_GRAM)
    return GramModel(objective) if is_narrow else ColumnModel(objective)
