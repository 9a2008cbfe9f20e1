"""The predicted probability along one column, with its band."""

import numpy as np

from separatrix.explain.effects import Curve
from separatrix.tables.quoting import shown
from separatrix.views.plots.geometry import strokes
from separatrix.views.plots.palette import MUTED, class_colour
from separatrix.views.plots.sample import class_name, column_label, short_labels
from separatrix.views.plots.scene import Area, Axis, Mark, Markers, Polyline, Scene
from separatrix.views.summary import Summary
from separatrix.views.wording import number, sentences

_MOST_TICKS = 200  # that show where the rows lie


def effect_scene(summary: Summary, column: str | None = None) -> Scene:
    curve, words = summary.effects.curve(summary.effects.variable(column)), summary.words
    name, has_two = curve.variable.name, summary.has_two_classes
    labels = range(has_two, len(words.labels))
    heights = np.hstack([each[:, labels].ravel() for each in curve.bounds or (curve.probabilities,)])
    y = Axis.around(f"probability of {class_name(words, 1)}" if has_two else "probability", np.append(heights, 0), 0.06)
    is_line = not curve.variable.levels and len(curve.values) > 2
    x, places = _across(curve, is_line)
    marks: list[Mark] = []
    for label in labels:
        colour, text = class_colour(label), short_labels(words.labels, 20)[label] * (not has_two)
        own = places + (0 if is_line or has_two else 0.5 * (label / (len(labels) - 1) - 0.5))
        middle, *ends = (
            np.column_stack([own, each[:, label]]) for each in (curve.probabilities, *(curve.bounds or ()))
        )
        if is_line:
            marks += [
                *([Area(np.vstack([ends[0], ends[1][::-1]]), colour, 0.18)] if ends else []),
                Polyline(middle, colour, 2, text),
            ]
        else:
            marks += [
                Polyline(strokes(map(np.array, zip(*ends, strict=True))), colour, 2),
                Markers(middle, "dot", colour, 6, text),
            ]
    if is_line:
        seen = np.unique(np.quantile(curve.observed, np.linspace(0, 1, _MOST_TICKS), method="nearest"))
        top = y.low + 0.025 * (y.high - y.low)
        marks.append(Polyline(strokes(np.array([[value, y.low], [value, top]]) for value in seen), MUTED, 0.6))
    caption = sentences(
        f"The mean prediction if everyone had that {column_label(name)}, with the other columns as they are.",
        f"{'The band is a' if is_line else 'Each bar is a'} {100 * summary.inference.level:g}% interval."
        * bool(curve.bounds),
        "Ticks show where the data lie." * is_line,
    )
    return Scene(f"The predicted probability by {column_label(name)}", caption, x, y, tuple(marks), shape=0.68)


def _across(curve: Curve, is_line: bool) -> tuple[Axis, np.ndarray]:
    variable, label = curve.variable, column_label(curve.variable.name)
    if is_line:
        axis = Axis.around(label, curve.values, 0.02)
        return axis.as_dates() if variable.kind == "date" else axis, curve.values
    names = [shown(variable.levels[int(value)]) if variable.levels else number(value, 6) for value in curve.values]
    ticks = tuple((float(at), text) for at, text in enumerate(short_labels(names, max(60 // len(names), 4))))
    return Axis(label, -0.5, len(names) - 0.5, ticks), np.arange(len(names), dtype=float)
