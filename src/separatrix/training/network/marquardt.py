"""Training a small network with Levenberg–Marquardt steps.

Each step is Newton's for the network made linear in its weights, damped until it really lowers the cost.
"""

from dataclasses import dataclass, replace

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats, Labels
from separatrix.maths.logistic import cross_entropy_slope, sigmoid_slope
from separatrix.maths.scores import losses as row_losses
from separatrix.maths.scores import predicted
from separatrix.maths.softmax import softmax
from separatrix.training.factoring import Solver, solver_for
from separatrix.training.network.layers import Network
from separatrix.training.result import History, Stop, Trained

MAX_STEPS = 300
# The defaults of `n_iter_no_change`. Second-order steps are not noisy, so few of them show that the cost is level.
_MAX_SLOW_STEPS = 4
_MAX_STEPS_WITHOUT_HELD_OUT_GAIN = 10


@dataclass(frozen=True)
class Batch:
    """All the rows, standardised."""

    X: Floats
    y: Labels
    weights: Floats

    def loss(self, scores: Floats) -> float:
        return float(self.weights @ row_losses(scores, self.y))

    def mistakes(self, scores: Floats) -> int:
        return int(np.count_nonzero((predicted(scores) != self.y) & (self.weights > 0)))

    def compute_accuracy(self, network: Network) -> float:
        return float(np.average(predicted(network.scores(self.X)) == self.y, weights=self.weights))

    def least_squares(
        self, network: Network, outputs: list[Floats], is_cautious: bool
    ) -> tuple[Floats, Floats, Floats]:
        """J, r and the roots of the curvatures, such that the loss has the gradient Jᵀr and about the Hessian JᵀJ.

        A row that is confidently wrong has almost no curvature, which would invite a wild step. Caution gives it some.
        """
        scores, weights = outputs[-1], self.weights
        if scores.ndim == 1:
            errors = weights * cross_entropy_slope(scores, self.y)
            bends = np.maximum(weights * sigmoid_slope(scores), is_cautious * np.abs(errors) / (2 + np.abs(scores)))
            roots = np.sqrt(bends + 1e-200)
            return network.jacobian(self.X, outputs, roots), errors / roots, roots
        # The curvature in the scores is Σ p·(e − p)(e − p)ᵀ over the classes' unit vectors e.
        p, units = softmax(scores.T), np.eye(scores.shape[1])
        is_own = units[:, self.y]
        roots = np.sqrt(
            weights * np.maximum(p, is_cautious * is_own * (1 - p) / (2 + row_losses(scores, self.y))) + 1e-200
        )
        parts = [
            network.jacobian(self.X, outputs, root * (unit[:, None] - p))
            for root, unit in zip(roots, units, strict=True)
        ]
        return np.vstack(parts), (-weights * is_own / roots).ravel(), roots.ravel()


def step_work(rows: int, parameters: int) -> float:
    """Rough nanoseconds for one step."""
    smaller = min(rows, parameters)
    return 200_000 + rows * parameters * (6 + smaller / 14) + smaller**3 / 25


def _damped_solver(jacobian: Floats, gram: Floats | None, diagonal: Floats) -> Solver:
    """Solves (JᵀJ + diagonal)·x = g. With fewer rows than weights, Woodbury's identity keeps it small."""
    if gram is not None:
        return solver_for(gram + np.diag(diagonal))
    scaled = jacobian / np.sqrt(diagonal)
    inner = solver_for(scaled @ scaled.T + np.eye(len(jacobian)))
    return lambda gradient: (gradient - inner(jacobian @ (gradient / diagonal)) @ jacobian) / diagonal


def left_out_loss(network: Network, batch: Batch, penalty: float) -> float:
    """The summed loss that each row would have if it were left out of training, as one Newton step estimates it."""
    outputs = network.outputs(batch.X)
    scores, (jacobian, residuals, roots) = outputs[-1], batch.least_squares(network, outputs, is_cautious=False)
    jacobian = jacobian / np.sqrt(penalty * network.is_weight + 1e-3 * penalty)
    rows, count = len(scores), len(roots) // len(scores)
    # For each row, its own block of the hat matrix.
    if len(jacobian) < jacobian.shape[1]:
        pairs = jacobian @ jacobian.T
        hats = np.einsum("kili->ikl", solver_for(pairs + np.eye(len(pairs)))(pairs).reshape(count, rows, count, rows))
    else:
        solved = solver_for(jacobian.T @ jacobian + np.eye(jacobian.shape[1]))(jacobian.T).T
        hats = np.einsum("kip,lip->ikl", jacobian.reshape(count, rows, -1), solved.reshape(count, rows, -1))
    # A weight counts equal rows, of which only one is left out.
    hats = hats / np.maximum(batch.weights, 1)[:, None, None]
    pulls = hats @ residuals.reshape(count, rows).T[:, :, None]
    shifts = np.linalg.solve((1 + 1e-6) * np.eye(count) - hats, pulls)[:, :, 0] / roots.reshape(count, rows).T
    return batch.loss(scores + np.clip(shifts, -100, 100).reshape(scores.shape))


def refine(
    network: Network,
    batch: Batch,
    penalty: float,
    max_steps: int = MAX_STEPS,
    tolerance: float = 1e-4,
    until_right: bool = False,
    held_out: Batch | None = None,
    record: bool = False,
    n_iter_no_change: float | None = None,
) -> Trained[Network]:
    """One run from this start."""
    total_weight = float(batch.weights.sum())
    flat, ridge, outputs = network.flat, penalty * network.is_weight, network.outputs(batch.X)
    losses, path, damping, slow_steps, stop = (
        [batch.loss(outputs[-1])],
        [network],
        0.1 * total_weight,
        0,
        Stop.BUDGET,
    )
    watched = [] if held_out is None else [(held_out.loss(network.scores(held_out.X)), network)]
    for step in range(1, max_steps + 1):
        jacobian, residuals, _ = batch.least_squares(network, outputs, is_cautious=True)
        cost, gradient = losses[-1] + ridge @ flat**2 / 2, residuals @ jacobian + ridge * flat
        gram = jacobian.T @ jacobian if len(flat) <= 1.5 * len(jacobian) else None
        while damping < 1e8 * total_weight:
            trial = flat - _damped_solver(jacobian, gram, ridge + damping)(gradient)
            candidate = network.with_flat(trial)
            outputs = candidate.outputs(batch.X)
            loss = batch.loss(outputs[-1])
            if (gain := cost - loss - ridge @ trial**2 / 2) > 0:
                break
            damping *= 4
        else:
            stop = Stop.CONVERGED
            break
        network, flat, damping = candidate, trial, max(damping / 3, 1e-9)
        losses.append(loss)
        if record:
            path.append(network)
        if until_right and not batch.mistakes(outputs[-1]):
            stop = Stop.NO_MISTAKES
            break
        if held_out is not None:
            watched.append((held_out.loss(network.scores(held_out.X)), network))
            if step - np.argmin([seen for seen, _ in watched]) >= (
                n_iter_no_change or _MAX_STEPS_WITHOUT_HELD_OUT_GAIN
            ):
                stop = Stop.HELD_OUT_LOSS_ROSE
                break
        slow_steps = slow_steps + 1 if gain < tolerance * cost else 0
        if slow_steps == (n_iter_no_change or _MAX_SLOW_STEPS):
            stop = Stop.CONVERGED
            break
        progress.report("Training the network")
    history = History(np.array(losses) / total_weight, stop, len(losses) - 1)
    if held_out is not None:
        network = min(watched, key=lambda entry: entry[0])[1]
        history = replace(
            history,
            held_out_losses=np.array([seen for seen, _ in watched]) / held_out.weights.sum(),
            held_out_accuracies=np.array([held_out.compute_accuracy(step) for _, step in watched[1:]]),
        )
    return Trained(network, history, tuple(path) if record else ())
