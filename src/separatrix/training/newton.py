"""Newton's method, for when the Hessian costs more than the gradient.

Each step solves with the latest Hessian, corrected by how the gradient has changed since (L-BFGS). The Hessian
is renewed when that costs less than the steps it would save: on small data every time, on large data rarely.

That Hessian only steers. Whether a point is the minimum is for a separate test to say.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats
from separatrix.training.factoring import Solver
from separatrix.training.result import Stop

type Evaluate = Callable[[Floats], tuple[float, Floats]]

_REMEMBERED_STEPS = 20
_IDLE_STEPS = 80  # without any decrease, after which the steps only stir the rounding errors
_LONG_STEP = 8
_MOST_TRIALS = 80


class Iterate(NamedTuple):
    point: Floats
    value: float
    gradient: Floats


_Visit = Callable[[Floats], Iterate]


class CurvaturePair(NamedTuple):
    step: Floats
    gradient_change: Floats
    product: Any  # of the two


@dataclass(frozen=True)
class Curvature:
    solve: Solver  # multiplies by an approximate inverse Hessian
    cost: float  # of the next one, in evaluations; 0 asks for a new one at every step
    is_rough: bool = False  # a new one is no better than the curvature pairs, which are then kept


@dataclass(frozen=True)
class Minimum:
    """`point` has been evaluated, and is no worse than the start. The last of `values` is its value."""

    point: Floats
    values: list[float]
    stop: Stop
    path: list[Floats]

    @property
    def steps(self) -> int:
        return len(self.values) - 1


def minimise(
    evaluate: Evaluate,
    curvature_at: Callable[[Floats, int], Curvature],
    is_optimal: Callable[[Iterate], bool],
    start: Floats,
    negligible: Callable[[float], float],
    max_steps: int,
    record: bool = False,
    most_failed_tests: float = math.inf,
) -> Minimum:
    """Asks `is_optimal` once the predicted decrease is `negligible` at that value, or the steps have come to an end.

    `curvature_at` is also told how many steps have been taken, so that it can spend more as they add up.
    """
    # Far from any optimum, each step can need a long line search, so a limit on steps does not bound the time.
    evaluations_left = 3 * max_steps + 100

    def visit(point: Floats) -> Iterate:
        nonlocal evaluations_left
        evaluations_left -= 1
        return Iterate(point, *evaluate(point))

    first = current = visit(start)
    values, path = [current.value], [start]
    curvature, renewed_at = curvature_at(start, 0), 0
    pairs: deque[CurvaturePair] = deque(maxlen=_REMEMBERED_STEPS)
    predictions: list[float] = []
    next_test, tested_at, failed_tests, is_stuck = math.inf, -1, 0, False

    def ended(stop: Stop) -> Minimum:
        # Steps that rounding hides are taken on trust, and could add up to a loss.
        if current.value > first.value:
            return Minimum(start, values[:1], stop, path[:1])
        return Minimum(current.point, values, stop, path)

    while True:
        steps = len(values) - 1
        direction = -corrected(current.gradient, curvature.solve, pairs)
        predicted_decrease = -float(current.gradient @ direction) / 2
        # A negative prediction means that the curvature is wrong.
        is_stuck = is_stuck or not 0 <= predicted_decrease < math.inf
        target = min(negligible(current.value), next_test)
        is_idle = steps > _IDLE_STEPS and values[-_IDLE_STEPS] - current.value <= 1e-15 * abs(current.value)
        is_level = steps > 0 and current.value >= values[-2]
        if tested_at < steps and (predicted_decrease <= target or is_level or is_stuck or steps == max_steps):
            if is_optimal(current):
                return ended(Stop.CONVERGED)
            next_test, tested_at, failed_tests = abs(predicted_decrease) / 10, steps, failed_tests + 1
        if steps == max_steps:
            return ended(Stop.BUDGET)
        has_no_way_on = is_stuck and renewed_at == steps and not pairs
        if is_idle or has_no_way_on or failed_tests > most_failed_tests or evaluations_left <= 0:
            return ended(Stop.STALLED)

        predictions.append(predicted_decrease)
        if is_stuck or (steps > renewed_at and _worth_renewing(curvature.cost, predictions, target)):
            if steps > renewed_at:
                curvature, renewed_at = curvature_at(current.point, steps), steps
            if is_stuck or not curvature.is_rough:
                pairs.clear()
            predictions, is_stuck = [], False
            continue
        found = _long_step(visit, current, direction) if tested_at == steps and not curvature.cost else None
        found = found or _search_line(visit, current, direction, predicted_decrease)
        if found is None:
            is_stuck = True
            continue
        step, change = found.point - current.point, found.gradient - current.gradient
        if (curvature.cost or curvature.is_rough) and (product := float(step @ change)) > 0:
            pairs.append(CurvaturePair(step, change, product))
        current = found
        values.append(current.value)
        if record:
            path.append(current.point)
        progress.report("Fitting")


def corrected(gradient: Floats, solve: Solver, pairs: Sequence[CurvaturePair], dot: Any = np.dot) -> Floats:
    """The two-loop recursion of L-BFGS, with `solve` as its first guess of the inverse Hessian.

    With a `dot` that works row by row, it serves a batch of fits.
    """
    if not pairs:
        return solve(gradient)
    vector: Any = gradient * 1.0
    shares = []
    for step, change, product in reversed(pairs):
        shares.append(dot(step, vector) / product)
        vector -= shares[-1] * change
    _, change, product = pairs[-1]
    vector = solve(vector) * (product / dot(change, solve(change)))
    for step, change, product in pairs:
        vector += (shares.pop() - dot(change, vector) / product) * step
    return cast(Floats, vector)


def _worth_renewing(cost: float, predictions: list[float], target: float) -> bool:
    """Once the steps on this Hessian have cost as much as a new one, and at their pace many more remain."""
    steps = len(predictions) - 1
    if not cost:
        # Not if one more step at the pace of the last would reach the target. A power could raise OverflowError.
        return steps != 1 or not 0 < predictions[1] * predictions[1] <= target * predictions[0]
    if steps < max(cost, 1) or predictions[-1] <= target:
        return False
    recent = min(steps, 3)
    pace = math.log(max(predictions[-1 - recent], 1e-300) / predictions[-1]) / recent
    return math.log(predictions[-1] / max(target, 1e-300)) > pace * (2 * cost + 3)


def _long_step(visit: _Visit, current: Iterate, direction: Floats) -> Iterate | None:
    """A row with a huge value rules the Hessian until its score is far out, and a step moves that score by only 1."""
    trial = visit(current.point + _LONG_STEP * direction)
    return trial if trial.value <= current.value + 1e-13 * abs(current.value) else None


def _search_line(visit: _Visit, current: Iterate, direction: Floats, predicted_decrease: float) -> Iterate | None:
    """The whole step if it delivers some of the predicted decrease, or else a shorter one to where the slope eases.

    A row far from the others can be a wall that the Hessian does not show. Stopping at the wall makes it show.
    """
    size, first_slope = abs(current.value), 2 * predicted_decrease
    length, too_short, too_long, best = 1.0, 0.0, math.inf, None
    for attempt in range(_MOST_TRIALS):
        trial = visit(current.point + length * direction)
        rise, slope = trial.value - current.value, float(trial.gradient @ direction)
        # Near the minimum, rounding drowns the decrease in the value, but the slope still shows it.
        is_lower = rise < -1e-4 * length * first_slope or (rise <= 1e-6 * size and slope <= 0.8 * first_slope)
        if is_lower and (not attempt or abs(slope) <= 0.9 * first_slope):
            return trial
        if is_lower and slope < 0:
            too_short, best = length, trial
        else:
            too_long = length
        if too_short:
            length = math.sqrt(too_short * too_long)
        else:
            # The lowest point of the parabola through what is known, or ever shorter steps where that fails.
            lowest = predicted_decrease * length / (rise + first_slope * length) if rise > 0 else 0.5
            length *= min(max(lowest, 0.1), 0.5) if attempt < 2 and math.isfinite(lowest) else 0.1**attempt / 2
        if not too_short < length < too_long:
            break
    return best
