"""The gradients of a network's mini-batches, as compiled code.

Values are float32 and stored unit by unit, a row for each unit and a column for each example, below a row of
ones that stands for the intercept. So every loop runs along the batch, however narrow the layer.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from separatrix.arrays import Floats, Indices, Labels
from separatrix.kernels import helper, kernel, scalar
from separatrix.kernels.rows import row_prefetch
from separatrix.kernels.softmax import scores_to_slopes
from separatrix.kernels.turns import end_task
from separatrix.maths.activations import RELU, SIGMOID, TANH, activate, activation_slope
from separatrix.maths.logistic import cross_entropy_and_slope
from separatrix.training.network.updates import GRADIENTS, PARAMETERS, Schedule, next_batch_part


class Layout(NamedTuple):
    sizes: Indices  # of the input, each hidden layer and the output
    layer_at: Indices  # where each layer starts among the parameters
    row_at: Indices  # and among the rows of `Workspace.values`
    activation: int


def layout_of(sizes: tuple[int, ...], activation: int) -> Layout:
    parameters = [0, *((before + 1) * units for before, units in pairwise(sizes))]
    rows = [0, *(units + 1 for units in sizes[1:])]
    return Layout(np.array(sizes, np.int64), np.cumsum(parameters), np.cumsum(rows), activation)


class Examples(NamedTuple):
    """All but X, whose layout is a matter of its type."""

    y: Labels
    weights: Floats  # one for each row, or one for all
    frame: Floats  # the columns' centres, above their inverse scales


class Workspace(NamedTuple):
    """Each thread has its own."""

    inputs: Floats
    values: Floats
    slopes: Floats  # of the loss, in each unit's score
    labels: Floats
    counts: Floats


def new_workspace(layout: Layout, height: int, is_dense: bool) -> Workspace:
    inputs = np.empty((layout.sizes[0] + 1) * height * is_dense, np.float32)
    values, slopes = np.empty((2, layout.row_at[-1] * height), np.float32)
    return Workspace(inputs, values, slopes, np.empty(height), np.empty(height))


@helper
def _matrix(flat: Floats, first: int, height: int, width: int) -> Floats:
    return flat[first : first + height * width].reshape((height, width))


@helper
def _activate_all(kind: int, values: Floats) -> None:
    # With the kind fixed in each loop, the compiler can run it several numbers at a time.
    if kind == TANH:
        for index in range(len(values)):
            values[index] = activate(TANH, values[index], scalar)
    elif kind == RELU:
        for index in range(len(values)):
            values[index] = activate(RELU, values[index], scalar)
    elif kind == SIGMOID:
        for index in range(len(values)):
            values[index] = activate(SIGMOID, values[index], scalar)


@helper
def _first_layer(
    dense: Any, sparse: Any, batch: Indices, frame: Floats, layer: Floats, inputs: Floats, out: Floats
) -> None:
    """out = layerᵀ · (the batch's standardised rows). `frame` holds the centre above the inverse scale."""
    if dense is not None:
        for example in range(len(batch)):
            row_prefetch(dense, batch[min(example + 12, len(batch) - 1)])
            source, target = dense[batch[example]], inputs[example]
            target[0] = 1
            for column in range(len(source)):
                target[column + 1] = (source[column] - frame[0, column]) * frame[1, column]
        np.dot(layer.T, inputs.T, out)
    if sparse is not None:
        sums = np.empty(len(out), np.float32)
        for example in range(len(batch)):
            for unit in range(len(sums)):
                sums[unit] = layer[0, unit]
            for entry in range(sparse.row_starts[batch[example]], sparse.row_starts[batch[example] + 1]):
                place = np.int64(sparse.columns[entry])
                value, weights = np.float32(sparse.values[entry] * frame[1, place]), layer[place + 1]
                for unit in range(len(sums)):
                    sums[unit] += value * weights[unit]
            for unit in range(len(sums)):
                out[unit, example] = sums[unit]


@helper
def _first_gradient(
    dense: Any, sparse: Any, batch: Indices, frame: Floats, inputs: Floats, slopes: Floats, gradient: Floats
) -> None:
    if dense is not None:
        np.dot(inputs.T, slopes.T, gradient)
    if sparse is not None:
        gradient.fill(0)
        own = np.empty(len(slopes), np.float32)
        for example in range(len(batch)):
            for unit in range(len(own)):
                own[unit] = slopes[unit, example]
                gradient[0, unit] += own[unit]
            for entry in range(sparse.row_starts[batch[example]], sparse.row_starts[batch[example] + 1]):
                place = np.int64(sparse.columns[entry])
                value, target = np.float32(sparse.values[entry] * frame[1, place]), gradient[place + 1]
                for unit in range(len(own)):
                    target[unit] += value * own[unit]


@helper
def _one_output(
    kind: int, weights: Floats, last: Floats, space: Workspace, last_slopes: Floats, gradient: Floats
) -> float:
    """The loss, its gradient in the output's weights, and its slope in the last hidden layer's scores.

    With one output, plain loops are faster than matrix products.
    """
    count, loss = last.shape[1], 0.0
    scores, errors = space.values[len(space.values) - count :], space.slopes[len(space.slopes) - count :]
    scores.fill(0)
    for unit in range(len(last)):
        weight = weights[unit]
        for example in range(count):
            scores[example] += weight * last[unit, example]
    for example in range(count):
        own_loss, slope = cross_entropy_and_slope(np.float64(scores[example]), space.labels[example], scalar)
        loss += space.counts[example] * own_loss
        errors[example] = space.counts[example] * slope
    for unit in range(len(last)):
        weight, total = weights[unit], np.float32(0)
        for example in range(count):
            total += errors[example] * last[unit, example]
            last_slopes[unit, example] = weight * errors[example] * activation_slope(kind, last[unit, example], scalar)
        gradient[unit] = total
    return loss


@kernel
def run_batches(
    dense: Any,
    sparse: Any,
    classes: int | None,
    examples: Examples,
    order: Indices,
    layout: Layout,
    schedule: Schedule,
    steps_before: int,
    state: Floats,
    losses: Floats,
    counters: Indices,
    thread: int,
    space: Workspace,
) -> None:
    """Adds to each part's entry in `losses` its share of the batches' mean losses, each from before its update.

    One of `dense` and `sparse` is X, and the other None. `classes` is None for two. The loop's body is not a function
    of its own, because Numba would then optimise it twice.
    """
    (sizes, layer_at, row_at, kind), values, slopes = layout, space.values, space.slopes
    depth, parts, height, parameters = len(sizes) - 1, len(losses), schedule.batch_size, state[PARAMETERS]
    batches = (len(order) + height - 1) // height
    while True:
        number, part = next_batch_part(counters, thread, parts, batches, state, schedule, steps_before)
        if number < 0:
            return
        first, size = number * height, min(height, len(order) - number * height)
        batch = order[first + part * size // parts : first + (part + 1) * size // parts]
        count, gradient = len(batch), state[GRADIENTS + part]
        inputs = _matrix(space.inputs, 0, count, sizes[0] + 1 if sparse is None else 0)
        for example in range(count):
            space.labels[example] = examples.y[batch[example]]
            space.counts[example] = examples.weights[batch[example] if len(examples.weights) > 1 else 0] / height

        # Forwards through the hidden layers.
        for layer in range(depth - 1):
            weights = _matrix(parameters, layer_at[layer], sizes[layer] + 1, sizes[layer + 1])
            start, end = (row_at[layer] + 1) * count, row_at[layer + 1] * count
            out = _matrix(values, start, sizes[layer + 1], count)
            if layer == 0:
                _first_layer(dense, sparse, batch, examples.frame, weights, inputs, out)
            else:
                np.dot(weights.T, _matrix(values, row_at[layer - 1] * count, sizes[layer] + 1, count), out)
            values[start - count : start].fill(1)
            _activate_all(kind, values[start:end])

        # The output layer.
        last = _matrix(values, row_at[depth - 2] * count, sizes[depth - 1] + 1, count)
        last_slopes, at = _matrix(slopes, row_at[depth - 2] * count, len(last), count), layer_at[depth - 1]
        if classes is None:
            loss = _one_output(kind, parameters[at:], last, space, last_slopes, gradient[at:])
        else:
            weights = _matrix(parameters, at, len(last), classes)
            errors = _matrix(slopes, (row_at[depth - 1] + 1) * count, classes, count)
            np.dot(weights.T, last, errors)
            loss = scores_to_slopes(errors, space.labels, space.counts)
            np.dot(last, errors.T, _matrix(gradient, at, len(last), classes))
            np.dot(weights, errors, last_slopes)

        # Backwards through the hidden layers.
        for layer in range(depth - 2, -1, -1):
            start, end = (row_at[layer] + 1) * count, row_at[layer + 1] * count
            if layer < depth - 2 or classes is not None:
                own, outputs = slopes[start:end], values[start:end]
                for index in range(len(own)):
                    own[index] *= activation_slope(kind, outputs[index], scalar)
            after = _matrix(slopes, start, sizes[layer + 1], count)
            target = _matrix(gradient, layer_at[layer], sizes[layer] + 1, sizes[layer + 1])
            if layer == 0:
                _first_gradient(dense, sparse, batch, examples.frame, inputs, after, target)
            else:
                weights = _matrix(parameters, layer_at[layer], sizes[layer] + 1, sizes[layer + 1])
                np.dot(_matrix(values, row_at[layer - 1] * count, sizes[layer] + 1, count), after.T, target)
                np.dot(weights, after, _matrix(slopes, row_at[layer - 1] * count, sizes[layer] + 1, count))
        losses[part] += loss
        end_task(counters)
