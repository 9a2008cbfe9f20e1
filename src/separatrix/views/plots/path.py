"""Each weight along a path of C."""

from dataclasses import replace

import numpy as np

from separatrix.inference.estimate import penalty_name
from separatrix.models.path import LogisticPath
from separatrix.views.plots.forest import ratio_ticks
from separatrix.views.plots.geometry import level, strokes
from separatrix.views.plots.palette import FAINT, MUTED, class_colour
from separatrix.views.plots.sample import short_labels
from separatrix.views.plots.scene import Axis, Mark, Polyline, Scene
from separatrix.views.wording import as_column, sentences

_MOST_NAMED, _MOST_DRAWN = 8, 300


def path_scene(path: LogisticPath) -> Scene:
    """Weights are shown for one standard deviation, so that columns in different units can be compared."""
    order = np.argsort(path.Cs)
    along, curves = np.log(path.Cs[order]), (path.coefs[order] * path.spreads).reshape(len(order), -1).T
    used = np.flatnonzero(curves.any(axis=1))
    # Those that leave zero first, and of those the largest.
    ranked = used[np.lexsort((-np.abs(curves[used]).sum(axis=1), (curves[used] != 0).argmax(axis=1)))]

    def name(at: int) -> str:
        label, column = divmod(at, len(path.names))
        return f"{path.classes[label]}: " * (path.coefs.ndim == 3) + as_column(path.names[column])

    x = Axis.around("C (logarithmic scale): the penalty weakens to the right", along, 0.03)
    y = Axis.around("weight for one standard deviation", np.append(curves[ranked[:_MOST_DRAWN]], 0))
    named, others = ranked[:_MOST_NAMED].tolist(), ranked[_MOST_NAMED:_MOST_DRAWN]
    marks: list[Mark] = [
        Polyline(strokes(np.column_stack([along, curves[at]]) for at in others), FAINT, 0.8),
        Polyline(level(0, x), MUTED, 0.8, dashed=True),
    ]
    for number, (at, label) in enumerate(zip(named, short_labels(list(map(name, named)), 24), strict=True)):
        marks.append(Polyline(np.column_stack([along, curves[at]]), class_colour(number), 1.8, label))
    which = "that leave zero first" if path.l1_ratio else "that are largest"
    caption = sentences(
        f"At the largest C, {np.count_nonzero(curves[:, -1]):,} of {len(curves):,} weights are not zero.",
        f"The {len(named)} {which} are named." * bool(len(others)),
        f"Only {_MOST_DRAWN} are drawn." * (len(ranked) > _MOST_DRAWN),
    )
    penalty = penalty_name(path.l1_ratio)
    return Scene(f"The path of the {penalty}", caption, replace(x, ticks=ratio_ticks(x)), y, tuple(marks), shape=0.7)
