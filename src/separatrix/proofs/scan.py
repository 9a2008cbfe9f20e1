"""Passes over all the rows, to find those that a working set is missing."""

from collections.abc import Callable

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.maths.scores import margins
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import Rows
from separatrix.matrix.standardization import Standardization


def signed_scorer(direction: Floats, standardization: Standardization) -> Callable[[Chunk], Floats]:
    """y·z on a block, for a standardised direction. With a column for each class, the lead of the row's own."""
    origin = standardization.far_centre(1e3)
    coefficients = Standardization(standardization.centre - origin, standardization.scale).to_user_units(direction)
    return lambda chunk: margins(chunk.X.shifted(origin).scores(coefficients[1:]) + coefficients[0], chunk.y)


def lowest_rows(rows: Rows, score: Callable[[Chunk], Floats], below: float, count: int) -> tuple[Indices, Floats]:
    """Up to `count` rows that score below a bar, and their scores, lowest first."""

    def lowest(chunk: Chunk) -> tuple[Indices, Floats]:
        scores = score(chunk)
        chosen = np.flatnonzero(~(scores >= below) & (chunk.weights > 0))
        if len(chosen) > count:
            chosen = chosen[np.argpartition(scores[chosen], count)[:count]]
        return chunk.start + chosen, scores[chosen]

    with np.errstate(all="ignore"):
        indices, scores = map(np.concatenate, zip(*rows.map(lowest), strict=True))
    order = np.argsort(scores, kind="stable")[:count]
    return indices[order], scores[order]
