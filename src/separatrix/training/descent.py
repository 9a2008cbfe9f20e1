"""Plain gradient descent: step against the gradient, by a fixed multiple of it."""

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats
from separatrix.matrix.rows import Rows
from separatrix.matrix.stats import ColumnStats
from separatrix.training.loss import loss_for
from separatrix.training.result import History, Stop, Trained

EPOCHS = 5000


def safe_learning_rate(stats: ColumnStats, penalty: float = 0.0, classes: int = 2) -> float:
    """One over a bound on the curvature, so that no step can raise the cost."""
    with np.errstate(over="ignore"):
        mean_squared_length = min(1 + float(np.sum(stats.mean**2 + stats.deviation**2)), 1e300)
    return 1 / (mean_squared_length / (4 if classes == 2 else 2) + penalty / stats.total_weight)


def train_by_descent(
    rows: Rows,
    stats: ColumnStats,
    learning_rate: float | None = None,
    epochs: int | None = None,
    penalty: float = 0.0,
    tolerance: float | None = None,
    start: Floats | None = None,
    record: bool = False,
) -> Trained[Floats]:
    """Logistic regression on the raw columns, as a textbook does it."""
    classes = len(rows.class_shares)
    learning_rate, loss = learning_rate or safe_learning_rate(stats, penalty, classes), loss_for(classes)
    epochs = EPOCHS if epochs is None else epochs
    spread, shape = stats.standard.scale, (rows.width + 1, classes)[: 1 + (classes > 2)]

    def evaluate(coefficients: Floats) -> tuple[float, Floats]:
        sums = rows.total(lambda chunk: loss.value_and_gradient(chunk, coefficients)) / stats.total_weight
        gradient, decay = sums[1:].reshape(shape), penalty / stats.total_weight
        gradient[0] *= stats.has_intercept
        gradient[1:] += decay * coefficients[1:]
        return sums[0] + decay * np.vdot(coefficients[1:], coefficients[1:]) / 2, gradient

    best = np.zeros(shape) if start is None else start
    costs, path, stop = [], [], Stop.BUDGET
    with np.errstate(over="ignore", invalid="ignore"):
        coefficients = best
        for _ in range(epochs + 1):
            cost, gradient = evaluate(coefficients)
            if not np.isfinite(cost):
                stop = Stop.DIVERGED
                break
            best = coefficients
            costs.append(cost)
            if record:
                path.append(coefficients)
            # In standard units, so that a column of tiny numbers cannot pass for converged.
            slopes = np.append((gradient[1:] - np.multiply.outer(stats.mean, gradient[0])).T / spread, gradient[0])
            if np.abs(slopes).max() <= (1e-7 if tolerance is None else tolerance):
                stop = Stop.CONVERGED
                break
            progress.report("Descending", len(costs) / (epochs + 1))
            coefficients = coefficients - learning_rate * gradient
    return Trained(best, History(np.array(costs), stop, len(costs) - 1, learning_rate), tuple(path))
