"""Rows as marks: × for the negative class and ○ for the positive one. More classes get more shapes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from separatrix.arrays import Floats, Indices, Mask
from separatrix.views.plots.palette import INK, class_colour
from separatrix.views.plots.sample import Sample, short_labels
from separatrix.views.plots.scene import Axis, Mark, Markers, Note, Shape

# Their number shares no factor with that of the colours, so 84 classes all look different.
_SHAPES: tuple[Shape, ...] = ("cross", "circle", "triangle", "square", "plus", "wedge", "lozenge")
MOST_NAMED_CLASSES = 30
_MOST_COUNTED_PLACES = 16
_CROWD = 60
_LETTER_WIDTH, _NOTE_HEIGHT = 0.02, 0.14  # as shares of the picture


def _size_for(points: Floats) -> float:
    """The more places are marked, the smaller the marks."""
    return float(np.interp(np.log10(len(_places(points)) or 1), [0.7, 2, 3], [11, 5.5, 3.6]))


def _distinct_points(points: Floats) -> tuple[Floats, Indices]:
    """The places that differ by more than rounding, and each point's among them: −1 if it has a gap."""
    is_whole = np.isfinite(points.sum(axis=1))
    whole, place_of = points[is_whole], np.full(len(points), -1)
    if len(whole):
        cells = np.rint((whole - whole.min(axis=0)) / (np.ptp(whole, axis=0) + 1e-300) * 1e7)
        _, first, place_of[is_whole] = np.unique(cells @ np.array([1, 1j]), return_index=True, return_inverse=True)
        whole = whole[first]
    return whole, place_of


def _places(points: Floats) -> Floats:
    """Each place once, so that a heap of equal rows does not turn into a blot."""
    return _distinct_points(points)[0]


def row_marks(sample: Sample, points: Floats, highlighted: Mask | None = None) -> list[Mark]:
    """With `highlighted`, the other rows fade into the background."""
    size = _size_for(points)
    marks: list[Mark] = []
    strong, strong_size, count = np.ones(len(points), bool), size, len(sample.words.labels)
    names = list(map(sample.class_name, (0, 1))) if count == 2 else short_labels(sample.words.labels, 20)

    def markers(chosen: Mask, label: int, size: float, name: str = "", opacity: float = 1.0) -> Markers:
        places = _places(points[chosen & (sample.y == label)])
        return Markers(places, _SHAPES[label % len(_SHAPES)], class_colour(label), size, name, opacity)

    if highlighted is not None:
        strong, strong_size = highlighted, max(size, min(_size_for(points[highlighted]), size + 3))
        marks += [markers(~strong, label, size, opacity=0.33) for label in range(count)]
    own = [
        markers(strong, label, strong_size, name * (count <= MOST_NAMED_CLASSES)) for label, name in enumerate(names)
    ]
    if count == 2 and len(own[1].points) > _CROWD:
        # Half of the lower class is drawn again on top, so that neither hides the other.
        own.append(replace(own[0], points=own[0].points[::2], label=""))
    return [*marks, *own]


def ring_marks(points: Floats, ringed: Mask, label: str) -> list[Mark]:
    if not ringed.any():
        return []
    opacity = 0.9 if ringed.sum() < 60 else 0.5
    return [Markers(_places(points[ringed]), "ring", INK, 1.9 * _size_for(points), label, opacity)]


def count_marks(sample: Sample, points: Floats) -> list[Mark]:
    """Where rows are heaped on a few places, as categories are, how many of each class lie on each."""
    places, place_of = _distinct_points(points)
    if len(places) > _MOST_COUNTED_PLACES or len(sample.words.labels) > 4:
        return []
    counts = {
        (x, y, label): sample.weights[(place_of == place) & (sample.y == label)].sum()
        for place, (x, y) in enumerate(places.tolist())
        for label in range(len(sample.words.labels))
    }
    return [
        Note((x, y), f"{count:,.6g}", (11, 12 * label - 6 * (len(sample.words.labels) - 1)), class_colour(label))
        for (x, y, label), count in counts.items()
        if count not in (0, 1)
    ]


def name_marks(points: Floats, x: Axis, y: Axis, name: Callable[[Mask], str]) -> list[Mark]:
    """Points that lie close together share a note. It faces away from the others, if there is room."""
    shares = (points - [x.low, y.low]) / [x.high - x.low, y.high - y.low]
    widths = _LETTER_WIDTH * np.array([len(name(own)) for own in np.eye(len(points), dtype=bool)])
    across, down = np.abs(shares[:, None] - shares).T
    near = (across < (widths[:, None] + widths) / 2) & (down < _NOTE_HEIGHT)
    leaders = np.linalg.matrix_power(near, len(points)).argmax(axis=1)  # a neighbour's neighbour joins too
    notes: list[Mark] = []
    for leader in np.unique(leaders):
        own, height = leaders == leader, shares[leader, 1]
        goes_above = height < 0.1 or (height < 0.9 and height >= shares[:, 1].mean())
        anchor = points[own, 0].mean(), points[own, 1].max() if goes_above else points[own, 1].min()
        notes.append(Note(anchor, name(own), (0, 14 if goes_above else -14), INK))
    return notes
