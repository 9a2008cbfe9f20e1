"""Cheap first moves for wide data, where each round of the search is expensive."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from separatrix.arrays import Floats, Indices, Mask
from separatrix.maths.logistic import sigmoid
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.sampling import thinned
from separatrix.matrix.stats import ColumnStats
from separatrix.proofs.certificate import Direction, as_floats
from separatrix.proofs.scan import lowest_rows, signed_scorer
from separatrix.training.logistic import linear_objective, quick_minimum


def fitted_direction(rows: Rows, stats: ColumnStats) -> tuple[Floats, bool]:
    """A logistic fit with less and less penalty, in standardised coordinates, and whether it gets every row right."""
    unpenalised, point, earlier = linear_objective(rows, stats), None, np.inf
    for penalty in (1e-3, 1e-5, 1e-7):
        ridge = (unpenalised.free > 0) * penalty * stats.total_weight
        minimum = quick_minimum(replace(unpenalised, ridge=ridge), stats, 1e-4, 100, point, is_estimate=True)
        point = minimum.point
        fitted = unpenalised.padded(unpenalised.shaped(point))
        if not len(lowest_rows(rows, signed_scorer(fitted, stats.standardization), 1e-6, 1)[0]):
            return fitted, True
        if minimum.values[-1] > 0.8 * earlier:
            break
        earlier = minimum.values[-1]
    return fitted, False


def contested_rows(rows: Rows, stats: ColumnStats, fitted: Floats, wanted: int) -> Indices:
    """A sample by the size of the fit's errors. Under those weights all rows cancel, so the sample tends to."""
    score = signed_scorer(fitted, stats.standardization)

    def errors(chunk: Chunk) -> Floats:
        return np.asarray((chunk.weights > 0) * sigmoid(-score(chunk)))

    total = rows.total(lambda chunk: errors(chunk).sum(keepdims=True))[0]

    def chosen(chunk: Chunk) -> Indices:
        size = errors(chunk)
        return chunk.start + np.flatnonzero(thinned(chunk, size, size, wanted * size.mean() / total))

    sampled = rows.vector(chosen)
    # Where few rows are in doubt, their nearest neighbours make up the number.
    return np.union1d(sampled, lowest_rows(rows, score, np.inf, wanted)[0]) if len(sampled) < 0.8 * wanted else sampled


def peel(rows: LocalRows) -> tuple[Indices, Callable[[Direction], Direction]]:
    """Set aside the sparse rows that one column separates by itself, such as a word that only one class uses.

    Returns the rows that are left, and how to extend a direction for them to all the rows.
    """
    whole = rows.whole
    signed = whole.X.values.multiply(whole.signs[:, None]).tocsr()
    helps, hurts = (signed > 0).astype(np.float64), (signed < 0).astype(np.float64)
    left = whole.weights > 0
    stages: list[tuple[Floats, Mask, Floats]] = []
    while len(stages) < 20:
        step = (left @ helps > 0).astype(np.float64) - (left @ hurts > 0)
        gains = signed @ step
        if not (taken := left & (gains > 0)).any():
            break
        stages.append((step, taken, gains))
        left = left & ~taken

    def extend(inner: Direction) -> Direction:
        direction = dict(inner)
        for step, taken, gains in reversed(stages):
            coefficients, unit = as_floats(direction, rows.width + 1), max(map(abs, direction.values()), default=1)
            at_stake = abs(signed) @ np.abs(coefficients[1:]) + abs(coefficients[0])
            factor = (int(2 * np.max(at_stake[taken] / gains[taken])) + 1) * unit
            for column in np.flatnonzero(step).tolist():
                direction[column + 1] = direction.get(column + 1, 0) + factor * int(step[column])
        return {position: value for position, value in direction.items() if value}

    return np.flatnonzero(left), extend
