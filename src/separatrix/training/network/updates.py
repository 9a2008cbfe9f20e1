"""The update of a network's weights after a mini-batch, by Adam or by momentum, as compiled code."""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.kernels import helper
from separatrix.kernels.turns import end_task, take_task

PARAMETERS, MEAN, SQUARE, PENALTY, GRADIENTS = range(5)  # the rows of the state; each part of a batch has a gradient


class Schedule(NamedTuple):
    adam: bool = True
    learning_rate: float = 0.003
    momentum: float = 0.9  # Adam's β₁
    batch_size: int = 200
    nesterov: bool = False  # for plain momentum
    beta_2: float = 0.999
    epsilon: float = 1e-8


@helper
def _update(state: Floats, part: int, parts: int, schedule: Schedule, step: float) -> None:
    """Of this part of the parameters."""
    first, end = part * state.shape[1] // parts, (part + 1) * state.shape[1] // parts
    parameters, penalties = state[PARAMETERS][first:end], state[PENALTY][first:end]
    mean, square, gradient = state[MEAN][first:end], state[SQUARE][first:end], state[GRADIENTS + part][first:end]
    for offset in range(1, parts):
        other = state[GRADIENTS + (part + offset) % parts][first:end]
        for index in range(len(gradient)):
            gradient[index] += other[index]
    f = np.float32
    adam, rate, momentum, beta_2 = schedule.adam, schedule.learning_rate, schedule.momentum, schedule.beta_2
    keep, tiny, epsilon = f(momentum), f(1e-30), f(schedule.epsilon)
    # Adam's averages start at zero, and this undoes their bias towards it.
    pace = f(rate * np.sqrt(1 - beta_2**step) / (1 - momentum**step) if adam else rate)
    for index in range(len(parameters)):
        slope = gradient[index] + penalties[index] * parameters[index]
        average = keep * mean[index] + (f(1) - keep if adam else f(1)) * slope
        # Numbers that fade towards zero end up subnormal, where arithmetic is a hundred times slower.
        mean[index] = average if abs(average) > tiny else f(0)
        square[index] = f(beta_2) * square[index] + f(1 - beta_2) * slope * slope + tiny
        velocity = keep * average + slope if schedule.nesterov else average
        moved = parameters[index] - pace * (average / (np.sqrt(square[index]) + epsilon) if adam else velocity)
        parameters[index] = moved if not abs(moved) < f(1e-15) else f(0)


@helper
def next_batch_part(
    counters: Indices, thread: int, parts: int, batches: int, state: Floats, schedule: Schedule, steps_before: int
) -> tuple[int, int]:
    """The batch and the part of it whose gradient this thread should find, or a negative batch if there is none.

    Rounds of gradients and of updates take turns. This does the updates that are due first.
    """
    patience = 1_000_000 + schedule.batch_size * state.shape[1] // 8
    while True:
        task = take_task(counters, thread, 2 * batches, patience)
        batch, part = task // (2 * parts), task % parts
        if task < 0 or task // parts % 2 == 0:
            return batch, part
        _update(state, part, parts, schedule, steps_before + batch + 1.0)
        end_task(counters)
