"""Where a network's last hidden layer puts the rows. There, its boundary is straight."""

from dataclasses import replace

import numpy as np

from separatrix.arrays import Floats
from separatrix.errors import InputError
from separatrix.training.network.layers import Network
from separatrix.views.plots.boundary import RESOLUTION, boundary_scene
from separatrix.views.plots.geometry import strokes
from separatrix.views.plots.palette import MUTED
from separatrix.views.plots.points import name_marks
from separatrix.views.plots.sample import Sample
from separatrix.views.plots.scene import Axis, Mark, Note, Polyline, Scene
from separatrix.views.plots.scorer import Scorer
from separatrix.views.wording import number, sentences

_MOST_NAMED_ROWS = 4
_GRID_LINES = 11


def hidden_scene(network: Network, sample: Sample, resolution: int = RESOLUTION) -> Scene:
    if not network.hidden:
        raise InputError("This network has no hidden layer.")
    units, output = network.hidden[-1], network.last_layer
    moved = network.outputs(sample.X)[-2]
    scorer = Scorer("The hidden space", lambda H: H @ output[1:] + output[0], True, is_linear=True)
    names = [f"hidden unit {unit + 1}" for unit in range(units)]
    shown = replace(sample.with_columns(moved, names), noun="hidden units")
    if units != 2 or sample.width != 2:
        return boundary_scene(scorer, shown, resolution=resolution)

    is_small = len(moved) <= _MOST_NAMED_ROWS
    x, y = (Axis.around(names[unit], moved[:, unit], 0.3 if is_small else 0.1) for unit in (0, 1))
    scene = boundary_scene(scorer, replace(shown, axes={0: x, 1: y}), resolution=resolution)
    marks: list[Mark] = [_bent_grid(network, sample.X), *scene.marks]
    if is_small:  # the rows are named instead of counted
        marks = [mark for mark in marks if not isinstance(mark, Note)]
        marks += name_marks(moved, x, y, lambda own: _origins(sample.X[own]))
    caption = sentences(scene.caption, "A square grid over the inputs is bent into the grey lines.")
    return replace(scene, caption=caption, marks=tuple(marks))


def _bent_grid(network: Network, X: Floats) -> Polyline:
    low, size, along = X.min(axis=0), np.ptp(X, axis=0), np.linspace(0, 1, 80)
    across = [np.column_stack([along, np.full_like(along, at)]) for at in np.linspace(0, 1, _GRID_LINES)]
    lines = [*across, *(line[:, ::-1] for line in across)]
    return Polyline(strokes(network.outputs(low + size * line)[-2] for line in lines), MUTED, 0.6, opacity=0.4)


def _origins(rows: Floats) -> str:
    return " and ".join(f"({', '.join(number(value, 3) for value in row)})" for row in rows)
