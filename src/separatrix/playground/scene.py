"""What the page draws of a model at one moment: its field, its units' maps, its hidden space, its costs."""

import base64
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix import textbook
from separatrix.arrays import Floats, Mask
from separatrix.maths.logistic import cross_entropy, log_odds, sigmoid
from separatrix.playground import limits
from separatrix.playground.inputs import INPUTS, PLANE, input_matrix
from separatrix.playground.setup import Setup, require
from separatrix.playground.stepping import RunState, Step, Update, layers_json
from separatrix.training.network.layers import Network

_FIELD_SIDE = 81
_MAP_STRIDE = 4  # a unit's small map shows every fourth row and column of the field
_MOST_MARKED_POINTS = 50
_LARGEST_DRAWN = 1e30


@dataclass(frozen=True)
class View:
    """The part of the plane that the page shows."""

    left: float
    right: float
    bottom: float
    top: float

    def __post_init__(self) -> None:
        reach = 10 * limits.MAX_COORDINATE
        require(
            -reach < self.left < self.right < reach and -reach < self.bottom < self.top < reach,
            "The view is damaged.",
        )

    def grid(self) -> Floats:
        """Evenly spaced places, row by row from the top left, as an image holds its pixels."""
        x1, x2 = np.meshgrid(
            np.linspace(self.left, self.right, _FIELD_SIDE), np.linspace(self.top, self.bottom, _FIELD_SIDE)
        )
        return np.column_stack([x1.ravel(), x2.ravel()])


def scene(setup: Setup, step: Step, view: View) -> dict[str, Any]:
    network, grid = step.progress.network, view.grid()
    grid_inputs, point_inputs = setup.inputs_at(grid), setup.inputs_at(setup.points.places)
    *grid_hidden, grid_scores = _quick_outputs(network, grid_inputs)
    *point_hidden, point_scores = network.outputs(point_inputs)
    if setup.settings.model == "perceptron":
        # Only the sign of its score means anything, and the size may not fit the numbers that the page gets.
        grid_scores, shades = _within_one(grid_scores), None
        point_scores = textbook.score(point_inputs, *step.progress.line)
    else:
        shades = _packed(2 * sigmoid(grid_scores) - 1)
    unit_maps = [_coarse(outputs) for outputs in grid_hidden]
    if setup.settings.activation == "relu":
        unit_maps = list(map(_within_one, unit_maps))
    return {
        "progress": step.progress.to_json(),
        "epoch": step.progress.epochs(setup),
        "stop": step.stop and {"reason": step.stop.value, "sentence": step.stop.sentence},
        "update": step.update and _update_json(setup, step.update),
        "metrics": _metrics(setup, point_scores) if setup.can_train else None,
        "scores": _packed(grid_scores),
        "shades": shades,
        "input_maps": _packed(_input_maps(_coarse(grid)).T),
        "unit_maps": [_packed(maps.T) for maps in unit_maps],
        "hidden_space": _hidden_space(
            network, [point_inputs, *point_hidden][-1], _coarse([grid_inputs, *grid_hidden][-1])
        ),
        "plane": _plane(setup),
    }


def _quick_outputs(network: Network, inputs: Floats) -> list[Floats]:
    """Single precision is enough for a picture of a network, and several times faster."""
    if not network.hidden:
        return network.outputs(inputs)
    return network.with_flat(network.flat.astype(np.float32)).outputs(inputs.astype(np.float32))


def _packed(values: Floats) -> str:
    """As little-endian float32 in base64, which is many times quicker to write and read than JSON numbers."""
    drawable = np.clip(np.nan_to_num(values), -_LARGEST_DRAWN, _LARGEST_DRAWN)
    return base64.b64encode(drawable.astype("<f4").tobytes()).decode()


def _coarse(values: Floats) -> Floats:
    square = values.reshape(_FIELD_SIDE, _FIELD_SIDE, -1)
    return square[::_MAP_STRIDE, ::_MAP_STRIDE].reshape(-1, square.shape[2])


def _within_one(values: Floats) -> Floats:
    largest = np.abs(values).max(axis=0)
    return values / np.where(largest > 0, largest, 1)


def _input_maps(places: Floats) -> Floats:
    """Every input, used or not, spread over the colour scale so that its shape shows in any units."""
    values = input_matrix(list(INPUTS), places)
    return _within_one(values - (values.min(axis=0) + values.max(axis=0)) / 2)


def _plane(setup: Setup) -> dict[str, list[float]] | None:
    """Where the weight vector starts, and its units, if the model is a line in the plane that is drawn."""
    if setup.settings.hidden_layers or setup.settings.inputs != PLANE:
        return None
    return {"origin": setup.standardization.centre.tolist(), "scale": setup.standardization.scale.tolist()}


def _update_json(setup: Setup, update: Update) -> dict[str, Any]:
    batch = setup.training.take(update.rows)
    marked = update.rows if len(update.rows) <= _MOST_MARKED_POINTS else update.rows[:0]
    shown = {
        "before": layers_json(update.before),
        "batch_size": len(update.rows),
        "learning_rate": setup.settings.learning_rate,
        "l2": setup.settings.l2,
        "places": setup.training_places[marked].tolist(),
    }
    if update.gradient:
        return shown | {"gradient": layers_json(update.gradient)}
    return shown | {
        "number": int(setup.points.numbers[~setup.points.is_test][update.rows[0]]),
        "inputs": batch.X.values[0].tolist(),
        "sign": float(batch.signs[0]),
        "score": float(np.nan_to_num(textbook.score(batch.X.values[0], *RunState(update.before).line))),
    }


def _metrics(setup: Setup, scores: Floats) -> dict[str, Any]:
    """The cost is the mean cross-entropy, or for the perceptron the share of points that its rule counts as wrong."""
    points, is_perceptron = setup.points, setup.settings.model == "perceptron"
    scores, share = np.clip(np.nan_to_num(scores), -1e300, 1e300), float(setup.training.y.mean())

    def figures(z: Floats, y: Mask) -> tuple[float, float]:
        accuracy = float(np.mean(np.where(y, z, -z) > 0 if is_perceptron else (z >= 0) == y))
        return accuracy, 1 - accuracy if is_perceptron else float(np.mean(cross_entropy(z, y * 1.0)))

    parts: dict[str, Any] = {"test": None}
    for name, members in (("training", ~points.is_test), ("test", points.is_test)):
        if members.any():
            guess = np.full(members.sum(), log_odds(share) or 1e-300)
            found = (*figures(scores[members], points.y[members]), *figures(guess, points.y[members]))
            parts[name] = dict(zip(("accuracy", "cost", "baseline_accuracy", "baseline_cost"), found, strict=True))
    return parts


def _hidden_space(network: Network, points: Floats, grid: Floats) -> dict[str, Any] | None:
    """The points and the grid as the output unit sees them, and its boundary, which is straight there."""
    line = network.layers[-1][:, 0]
    if not len(points) or not np.isfinite(np.square(points).sum() + line @ line):
        return None
    if len(line) <= 3:
        projection = np.eye(len(line) - 1, 2)
    else:
        # Across the boundary, then the longest way along it: no point changes sides in this projection.
        across = line[1:] / np.linalg.norm(line[1:]) if line[1:] @ line[1:] else np.eye(len(line) - 1)[0]
        rest = points - points.mean(axis=0)
        rest -= np.outer(rest @ across, across)
        along = np.linalg.eigh(rest.T @ rest).eigenvectors[:, -1]
        along -= (along @ across) * across
        # An eigenvector's sign is arbitrary, and the picture would flicker with it.
        projection = np.column_stack([across, along * np.copysign(1, along.sum())])
    return {
        "points": _packed(points @ projection),
        "grid": _packed(grid @ projection),
        "line": [float(line[0]), *(line[1:] @ projection).tolist()],
    }
