"""Lines, bands and hulls in the plane."""

from collections.abc import Iterable

import numpy as np
from contourpy import contour_generator

from separatrix.arrays import Floats
from separatrix.views.plots.scene import Axis


def grid_points(x: Axis, y: Axis, count: int) -> Floats:
    """`count` rows of `count` points, with the bottom row first."""
    return np.column_stack([each.ravel() for each in np.meshgrid(x.spaced(count), y.spaced(count))])


def strokes(pieces: Iterable[Floats]) -> Floats:
    """Several runs of points as one, with the pen lifted between them."""
    gap = np.full((1, 2), np.nan)
    return np.vstack([gap, *(part for piece in pieces for part in (piece, gap))])[1:-1]


def level_curve(x: Axis, y: Axis, values: Floats, level: float = 0.0) -> Floats:
    """Where a grid of values crosses `level`. For a linear function this is exact on any grid."""
    rows, columns = values.shape
    contours = contour_generator(x.spaced(columns), y.spaced(rows), values, line_type="Separate")
    return strokes(map(np.asarray, contours.lines(level)))


def vertical_line(position: float, y: Axis) -> Floats:
    return np.array([[position, y.low], [position, y.high]])


def level(height: float, x: Axis) -> Floats:
    return np.array([[x.low, height], [x.high, height]])


def convex_hull(points: Floats) -> Floats:
    """The corners, by Andrew's chain. Unlike Qhull, it accepts a single point or a straight run."""
    ordered = [complex(*point) for point in np.unique(points, axis=0)]

    def chain(run: list[complex]) -> list[complex]:
        kept: list[complex] = []
        for point in run:
            while len(kept) > 1 and ((kept[-1] - kept[-2]).conjugate() * (point - kept[-1])).imag <= 0:
                kept.pop()
            kept.append(point)
        return kept[:-1]

    corners = chain(ordered) + chain(ordered[::-1]) or ordered
    return np.array([[corner.real, corner.imag] for corner in corners])
