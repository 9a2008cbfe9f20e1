"""Steps on mini-batches, with Adam or with momentum. A whole run of batches is one compiled call.

Threads share each batch: first each finds the gradient of a part of its rows, and then each updates a part of the
weights. The parts depend on the sizes alone, so the number of threads changes no result.
"""

from typing import Any

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.kernels.rows import kernel_view, read_only
from separatrix.kernels.turns import new_counters
from separatrix.maths.activations import ACTIVATIONS
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.standardization import Standardization
from separatrix.matrix.threads import in_order
from separatrix.training.network.backpropagation import Examples, layout_of, new_workspace, run_batches
from separatrix.training.network.layers import Network
from separatrix.training.network.updates import GRADIENTS, MEAN, PARAMETERS, PENALTY, SQUARE, Schedule

# Work is counted as rows × weights.
_WORK_PER_CALL = 2e9  # after which the kernel returns, so that Ctrl-C is heard
_WORK_FOR_THREADS = 5e6
_ROWS_PER_PART, _MOST_PARTS = 96, 4  # a matrix product of fewer rows is slow


class MiniBatchLearner:
    """A network in training, in standardised coordinates. `decay` is the L2 penalty on the mean loss."""

    def __init__(self, start: Network, standardization: Standardization, schedule: Schedule, decay: float) -> None:
        self._shape, self.standardization, self.schedule = start, standardization, schedule
        self._state = np.zeros((GRADIENTS + _parts_of(schedule.batch_size), len(start.flat)), np.float32)
        self._state[PARAMETERS], self._state[PENALTY] = start.flat, decay * start.is_weight
        sizes = len(standardization.scale), *start.hidden, start.layers[-1].shape[1]
        self._layout, self.step_count = layout_of(sizes, ACTIVATIONS[start.activation]), 0

    @property
    def network(self) -> Network:
        return self._shape.with_flat(self._state[PARAMETERS].astype(np.float64))

    @property
    def moments(self) -> Floats:
        """The optimizer's running averages of the gradient and of its square."""
        return self._state[[MEAN, SQUARE]]

    def restore_optimizer(self, moments: Floats, step_count: int) -> None:
        self._state[[MEAN, SQUARE]] = moments
        self.step_count = step_count

    def visit(self, chunk: Chunk, order: Indices, mean_weight: float = 1.0) -> float:
        """Learn from these rows of the block, in batches. Returns their summed loss."""
        is_dense, centre = isinstance(chunk.X.values, np.ndarray), self.standardization.centre
        X = kernel_view(chunk.X.values if is_dense else chunk.X.shifted(centre).values)
        weights = (chunk.weights if chunk.weights.strides[0] else chunk.weights[:1]) / mean_weight
        examples = Examples(read_only(chunk.y), weights, np.array([centre, 1 / self.standardization.scale]))
        # In the same types every time, or the kernel would be compiled again.
        schedule = Schedule._make(type(usual)(value) for usual, value in zip(Schedule(), self.schedule, strict=True))
        schedule = schedule._replace(batch_size=min(schedule.batch_size, len(order)))
        height = schedule.batch_size * (int(_WORK_PER_CALL / (schedule.batch_size * self._state.shape[1])) + 1)
        return mean_weight * sum(
            self._run(X, examples, order[first : first + height], schedule) for first in range(0, len(order), height)
        )

    def _run(self, X: Any, examples: Examples, order: Indices, schedule: Schedule) -> float:
        is_dense, scores, layout = isinstance(X, np.ndarray), int(self._layout.sizes[-1]), self._layout
        parts = min(_parts_of(schedule.batch_size), len(self._state) - GRADIENTS)
        losses, counters = np.zeros(parts), new_counters(parts)
        by_type = X if is_dense else None, None if is_dense else X, None if scores == 1 else scores

        shared = self._state, losses, counters

        def work(thread: int) -> None:
            space = new_workspace(layout, -(-schedule.batch_size // parts), is_dense)
            run_batches(*by_type, examples, order, layout, schedule, self.step_count, *shared, thread, space)

        list(in_order(work, range(parts if len(order) * self._state.shape[1] > _WORK_FOR_THREADS else 1)))
        self.step_count += -(-len(order) // schedule.batch_size)
        return float(losses.sum()) * schedule.batch_size


def _parts_of(batch_size: int) -> int:
    """A power of two, so that the usual numbers of cores share them evenly."""
    return min(1 << max(int(batch_size // _ROWS_PER_PART).bit_length() - 1, 0), _MOST_PARTS)
