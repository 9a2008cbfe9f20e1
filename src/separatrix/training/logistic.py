"""The logistic fit: quick steps on samples and in the rows' own precision, then careful ones if those fall short."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.matrix.rows import Rows
from separatrix.matrix.sampling import pilot_size, representative
from separatrix.matrix.stats import ColumnStats
from separatrix.training.curvature import Curvatures
from separatrix.training.linear import LinearObjective
from separatrix.training.loss import loss_for
from separatrix.training.newton import Curvature, Iterate, Minimum, minimise
from separatrix.training.objective import LogisticObjective
from separatrix.training.optimality import duality_gap
from separatrix.training.result import History, Stop, Trained
from separatrix.training.softmax import SoftmaxObjective

MAX_STEPS = 10_000
_MOST_QUICK_STEPS = 200
PROVED_GAP = 1e-7  # of the value; or 100 times the tolerance, if that is more


def linear_objective(
    rows: Rows, stats: ColumnStats, penalty: float = 0.0, free: Indices | None = None, units: float | Floats = 1.0
) -> LinearObjective:
    """The penalty is ½·penalty·Σ (weight·unit)². With units of 1, `penalty` is scikit-learn's 1 / C."""
    stiffness = np.sqrt(penalty) * units
    # A column whose weight the penalty holds down is measured in the penalty's units, however tiny its own.
    scale = np.hypot(stats.standardization.scale, stiffness / np.sqrt(stats.total_weight))
    ridge = np.concatenate([[0.0], (stiffness / scale) ** 2])
    free = np.arange(rows.width + 1) if free is None else free
    free, loss = free if stats.has_intercept else free[free > 0], loss_for(len(rows.class_shares))
    kind = LogisticObjective if loss.scores == 1 else SoftmaxObjective
    objective = kind(rows, replace(stats.standardization, scale=scale), free, ridge[free], loss)
    # In a float32 sum, a few very heavy rows would drown all the others.
    return objective.widened() if stats.total_weight > 10 * stats.typical_weight * stats.counted_rows else objective


def logistic_objective(
    rows: Rows, stats: ColumnStats, penalty: float = 0.0, free: Indices | None = None, units: float | Floats = 1.0
) -> LogisticObjective:
    """The same, for rows that are known to have two classes."""
    return cast(LogisticObjective, linear_objective(rows, stats, penalty, free, units))


def train_logistic(
    objective: LinearObjective,
    stats: ColumnStats,
    max_steps: int | None = None,
    tolerance: float | None = None,
    start: Floats | None = None,
    record: bool = False,
) -> Trained[Floats]:
    point = None if start is None else objective.point_of(start)
    max_steps = max_steps or MAX_STEPS
    minimum = quick_minimum(objective, stats, tolerance, min(max_steps, _MOST_QUICK_STEPS), point, record)
    if minimum.stop != Stop.CONVERGED and minimum.steps < max_steps:
        minimum = _careful_minimum(objective, stats, tolerance, max_steps, minimum, record)
    return as_trained(minimum, objective, stats)


def least_cost(rows: Rows, stats: ColumnStats, l2: float = 0.0) -> float:
    """The minimum of the mean loss plus ½·l2·‖w‖². Without `l2`, a tiny penalty makes sure that there is one."""
    units = 1.0 if l2 else stats.standard.scale
    objective = linear_objective(rows, stats, (l2 or 1e-10) * stats.total_weight, units=units)
    return float(train_logistic(objective, stats, tolerance=1e-7).history.losses[-1])


def as_trained(minimum: Minimum, objective: LinearObjective, stats: ColumnStats) -> Trained[Floats]:
    losses = np.array(minimum.values) / stats.total_weight
    path = tuple(map(objective.coefficients, minimum.path)) if len(minimum.path) > 1 else ()
    return Trained(objective.coefficients(minimum.point), History(losses, minimum.stop, max(minimum.steps, 1)), path)


def quick_minimum(
    objective: LinearObjective,
    stats: ColumnStats,
    tolerance: float | None = None,
    max_steps: int = MAX_STEPS,
    start: Floats | None = None,
    record: bool = False,
    is_estimate: bool = False,
) -> Minimum:
    """On tall data, a fit to a sample supplies the start and the first Hessian, and a few passes finish it.

    With `is_estimate`, the caller needs only a good point: nothing is proved, and the stop reason means nothing.
    """
    pilot = _pilot(objective, stats) if start is None and not record else None
    shares = objective.rows.class_shares
    stretches = pilot is None and start is None and shares.min() * len(shares) > 0.4
    if pilot:
        rough = 0.1 * objective.size / pilot_size(objective.rows)
        start = quick_minimum(pilot, stats, rough, max_steps=50, is_estimate=True).point
    elif start is None:
        start = objective.baseline()
    curvatures = Curvatures(objective, pilot)
    tolerance = _usual_tolerance(curvatures) if tolerance is None else tolerance
    is_optimal = (lambda _: True) if is_estimate else _test(curvatures, stats, tolerance)
    with np.errstate(all="ignore"):
        return minimise(
            objective.evaluate,
            _with_longer_first_step(curvatures, stats) if stretches else curvatures,
            is_optimal,
            start,
            _share(tolerance, stats),
            max_steps,
            record,
            most_failed_tests=4,
        )


def _with_longer_first_step(curvatures: Curvatures, stats: ColumnStats) -> Callable[[Floats, int], Curvature]:
    """From the baseline, Newton's step is a least-squares fit, which is too short.

    Divided by 1 − R² it becomes Fisher's discriminant, which for classes of similar size is close to the optimum.
    """
    contrasts = max(curvatures.objective.loss.scores - 1, 1)

    def curvature_at(point: Floats, steps_taken: int) -> Curvature:
        curvature = curvatures(point, steps_taken)

        def solve(gradient: Floats) -> Floats:
            step = curvature.solve(gradient)
            return step / max(1 - float(gradient @ step) / stats.total_weight / contrasts, 0.4)

        return curvature if steps_taken or curvature.cost else replace(curvature, solve=solve)

    return curvature_at


def _careful_minimum(
    objective: LinearObjective,
    stats: ColumnStats,
    tolerance: float | None,
    max_steps: int,
    earlier: Minimum,
    record: bool,
) -> Minimum:
    """Goes on from the earlier run, in float64 and with the Hessian of all the rows."""
    curvatures = Curvatures(objective := objective.widened(), is_careful=True)
    tolerance = _usual_tolerance(curvatures) if tolerance is None else tolerance
    test, negligible, steps = _test(curvatures, stats, tolerance), _share(tolerance, stats), max_steps - earlier.steps
    with np.errstate(all="ignore"):
        later = minimise(objective.evaluate, curvatures, test, earlier.point, negligible, steps, record)
    return replace(later, values=earlier.values[:-1] + later.values, path=earlier.path[:-1] + later.path)


def _pilot(objective: LinearObjective, stats: ColumnStats) -> LinearObjective | None:
    rows, wanted = objective.rows, pilot_size(objective.rows)
    if wanted < max(30 * objective.size, 1000):
        return None
    sample = representative(rows, stats, wanted)[1]
    if not 0 < sample.count < rows.count / 4:  # very uneven weights can leave a sample nearly as large as the whole
        return None
    # A sample can be separable where the whole is not. A prior worth a tenth of a row keeps its fit finite.
    prior = 0.1 * stats.typical_weight * stats.counted_rows / wanted
    return replace(objective, rows=sample, ridge=objective.ridge + prior)


def _usual_tolerance(curvatures: Curvatures) -> float:
    """Weights are found to about the square root of this. Digits are dropped only where each costs real time."""
    objective = curvatures.objective
    if objective.is_float32 or objective.size > 2000:
        return 1e-8
    return 1e-16 if curvatures.is_small else 1e-10 if objective.ridge.any() else 1e-14


def _share(share: float, stats: ColumnStats) -> Callable[[float], float]:
    """Of a value, but not of the part that a few very heavy rows add: the other rows must still count."""
    return lambda value: share * min(value, stats.typical_weight * stats.counted_rows)


def _test(curvatures: Curvatures, stats: ColumnStats, tolerance: float) -> Callable[[Iterate], bool]:
    allowed = _share(max(PROVED_GAP, 100 * tolerance), stats)
    return lambda at: any(
        duality_gap(curvatures.objective, at, *part) <= allowed(at.value) for part in curvatures.parts_to_test()
    )


def is_proved(objective: LinearObjective, stats: ColumnStats, at: Iterate, gap: float) -> bool:
    """Whether a point that was reached some other way is within this share of the minimum."""
    return _test(Curvatures(objective), stats, gap / 100)(at)
