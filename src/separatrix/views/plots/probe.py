"""A probe's held-out accuracy, layer by layer."""

import numpy as np

from separatrix.views.plots.geometry import level
from separatrix.views.plots.palette import MUTED, NEGATIVE, POSITIVE
from separatrix.views.plots.sample import short_labels
from separatrix.views.plots.scene import Area, Axis, Mark, Markers, Polyline, Scene
from separatrix.views.probe import Figures, Sweep
from separatrix.views.wording import sentences


def probe_scene(sweep: Sweep) -> Scene:
    layers, places = list(sweep.layers.values()), np.arange(len(sweep.layers), dtype=float)
    ticks = tuple(zip(places.tolist(), short_labels([str(each.name) for each in layers], 10), strict=True))
    most_ticks = 60 // (2 + max(len(text) for _, text in ticks))
    x = Axis("layer", -0.4, len(layers) - 0.6, ticks[:: 1 + (len(ticks) - 1) // most_ticks])
    marks: list[Mark] = [
        Polyline(level(100 * sweep.baseline_accuracy, x), MUTED, 0.8, "the largest class", dashed=True)
    ]
    heights = [100 * sweep.baseline_accuracy]

    def draw(figures: list[Figures], colour: str, label: str) -> None:
        middle = np.column_stack([places, [100 * each.accuracy for each in figures]])
        low, high = 100 * np.array([each.accuracy_interval for each in figures]).T
        along, low, high = (
            (places, low, high) if len(places) > 1 else (np.array([-0.1, 0.1]), low.repeat(2), high.repeat(2))
        )
        band = np.vstack([np.column_stack([along, low]), np.column_stack([along, high])[::-1]])
        marks.extend([Area(band, colour), Polyline(middle, colour, 1.8, label), Markers(middle, "dot", colour, 5)])
        heights.extend(band[:, 1])

    draw([each.shuffled for each in layers], MUTED, "shuffled labels")
    draw(list(layers), POSITIVE, "linear probe")
    if better := [(at, 100 * (each.network_accuracy or 0)) for at, each in enumerate(layers) if each.network_is_better]:
        marks.append(Markers(np.array(better), "diamond", NEGATIVE, 6, "a small network"))
        heights.extend(height for _, height in better)
    caption = sentences(
        f"{sweep.title}. The bands are 95% intervals.", "A network is shown where it is clearly better." * bool(better)
    )
    return Scene(
        "What a line can read in each layer",
        caption,
        x,
        Axis.around("held-out accuracy (%)", np.array(heights)),
        tuple(marks),
        shape=0.65,
    )
