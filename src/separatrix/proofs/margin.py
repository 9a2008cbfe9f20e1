"""The separating hyperplane that lies farthest from the nearest rows, in the user's own units."""

from dataclasses import dataclass

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.maths.hyperplane import Hyperplane
from separatrix.matrix.rows import Rows
from separatrix.matrix.standardization import Standardization
from separatrix.proofs.floating import Inconclusive, nearest_point
from separatrix.proofs.scan import lowest_rows, signed_scorer

_MOST_WORK = 2e10
_SLACK = 1e-6


@dataclass(frozen=True)
class Margin:
    """`hyperplane` has weights of length 1, and `margin` is its measured distance to the nearest row.

    `is_widest` is false where floating point could not find the widest, as when units differ by many orders of
    magnitude. The hyperplane then is the best one found, and still separates.
    """

    hyperplane: Hyperplane
    margin: float
    support: Indices  # the rows at that distance
    radius: float  # R: the greatest length of a row (1, x)
    is_widest: bool

    @property
    def mistake_bound(self) -> float:
        """(R/γ)², the most updates that a perceptron makes on the raw rows.

        The perceptron learns the intercept as one more weight, so γ is the margin among the rows (1, x).
        """
        with np.errstate(all="ignore"):
            return float((self.radius * np.hypot(1, self.hyperplane.intercept) / np.float64(self.margin)) ** 2)


def widest_margin(rows: Rows, separating: Floats, centre: Floats, names: tuple[str, ...] = ()) -> Margin:
    """Starts from any separating line, given as intercept and weights."""
    shifted = Standardization(centre, np.ones(rows.width))
    batch = 2 * rows.width + 50

    def nearest(coefficients: Floats) -> tuple[Indices, Floats]:
        return lowest_rows(rows, signed_scorer(coefficients, shifted), np.inf, batch)

    best = shifted.from_user_units(separating)
    best /= np.hypot.reduce(best[1:])
    closest, distances = nearest(best)
    working, coefficients, is_widest = np.union1d(closest, _one_of_each_class(rows)), best, False
    for _ in range(100):
        if len(working) * rows.width * min(len(working), rows.width) > _MOST_WORK:
            break
        chunk = rows.take(working)
        try:
            coefficients, at_most = _widest_on(chunk.X.dense() - centre, chunk.y)
        except Inconclusive:
            break
        indices, scores = nearest(coefficients)
        if scores[0] > distances[0]:
            best, distances = coefficients, scores
        is_widest = bool(distances[0] >= at_most * (1 - _SLACK))
        if is_widest or np.isin(indices[scores < at_most], working).all():
            break
        working = np.union1d(working, indices)
    origin = Standardization(np.zeros(rows.width), shifted.scale)
    radius = np.sqrt(max(rows.map(lambda chunk: chunk.X.squared_norms(origin)[chunk.weights > 0].max(initial=0))))
    margin = max(float(distances[0]), 0.0)
    support = np.sort(
        lowest_rows(rows, signed_scorer(best, shifted), distances[0] + margin * 10 * _SLACK + 1e-300, rows.count)[0]
    )
    return Margin(
        Hyperplane.from_coefficients(shifted.to_user_units(best), names), margin, support, float(radius), is_widest
    )


def _one_of_each_class(rows: Rows) -> Indices:
    return rows.vector(
        lambda chunk: (
            chunk.start + np.flatnonzero(chunk.weights)[np.unique(chunk.y[chunk.weights > 0], return_index=True)[1]]
        )
    )


def _widest_on(X: Floats, y: np.ndarray) -> tuple[Floats, float]:
    """The widest line for these rows, and a margin that no line can exceed: half the gap between their hulls.

    The hull of the signed rows gives the widest line if the intercept counts towards the length. That charge
    vanishes when the origin lies on the line, so the origin is moved there and the problem solved again.
    """
    signs, origin = np.where(y, 1.0, -1.0), (X[y].mean(axis=0) + X[~y].mean(axis=0)) / 2
    reach = np.abs(X - origin).max() * np.sqrt(X.shape[1])
    for _ in range(8):
        weights, direction = nearest_point(signs[:, None] * np.column_stack([np.ones(len(X)), (X - origin) / reach]))
        if direction is None or not weights[y].any() or not weights[~y].any():
            raise Inconclusive
        normal = direction[1:] / np.linalg.norm(direction[1:])
        positive, negative = (weights[side] @ X[side] / weights[side].sum() for side in (y, ~y))
        along = X @ normal
        upper, lower = along[y].min(), along[~y].max()
        at_most, origin = float(np.linalg.norm(positive - negative)) / 2, (positive + negative) / 2
        if (upper - lower) / 2 >= at_most * (1 - _SLACK / 10):
            break
    return np.append(-(upper + lower) / 2, normal), at_most
